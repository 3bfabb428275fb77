"""Format 1 as format 2. Each object is migrated after those inside it.

Format 1 named private classes, had no schema, and left one of `auto`'s constants to the code.
"""

from typing import Any

from llpbench.features.column import Column
from llpbench.features.schema import Schema

Fields = dict[str, Any]

_KINDS = {
    "TableModel": "table model",
    "Encoder": "encoder",
    "Basis": "basis",
    "Components": "components",
    "Binner": "bins",
    "Lookup": "binned design",
    "Trees": "trees",
    "Noise": "noise",
}
_HEAD_START = 0.6
_SECONDS_IN_A_DAY = 86_400  # `auto` counted a timestamp's seconds, where `fit` counted its days


def migrated(kind: str, fields: Fields) -> tuple[str, Fields]:
    if kind == "Basis":
        fields["design"] = fields.pop("lookup")
    elif kind == "Components":
        fields["landmarks_are_rows"] = True
    elif kind == "AutoLLP" and "basis_" in fields:
        fields |= {"head_start_": _HEAD_START, "schema_": _schema_of_auto(fields)}
        fields |= {"level_effects_": [], "refinement_": None}
    elif kind == "TableModel":
        encoder = fields["encoder"]
        fields |= {"keys": [[fields.pop("bag_column")]], "layout": None}
        fields["schema"] = Schema([_column(name, name, encoder) for name in encoder.columns])
        if fields["estimator"].encodes:
            fields["encoder"] = None
    return _KINDS.get(kind, kind), fields


def _schema_of_auto(fields: Fields) -> Schema | None:
    """Its bins knew a column by its position among all; now it is among those that are used."""
    bins = fields["basis_"].binner
    kept, encoder = [*map(str, vars(bins).pop("kept"))], bins.encoder
    if len(encoder.scale) and not encoder.numbers:  # fitted to a sparse matrix
        return None
    names = fields.get("feature_names_in_", range(fields["n_features_in_"]))
    position = {old: str(new) for new, old in enumerate(kept)}
    columns = [
        _column(name, str(j), encoder, _SECONDS_IN_A_DAY)
        if str(j) in position
        else Column(name, "left out", "it only names its rows")
        for j, name in enumerate(names)
    ]
    encoder.numbers = [position[old] for old in encoder.numbers]
    encoder.levels = {position[old]: levels for old, levels in encoder.levels.items()}
    return Schema(columns)


def _column(name: Any, key: str, encoder: Any, day: float = 1) -> Column:
    """It has no record of the fitted values, so new rows are never found to be unlike them."""
    if key in encoder.levels:
        return Column(name, "category", levels=[level for level in encoder.levels[key] if level])
    return Column(name, "number", day=day)
