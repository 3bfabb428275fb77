"""Score rows. A file is read in batches, so memory does not grow with it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from llpbench.aggregates import Totals
from llpbench.analysis.layout import Layout, Names, positions_of
from llpbench.analysis.model import TableModel
from llpbench.analysis.rows import Rows, is_called_weight, with_named_index
from llpbench.analysis.tables import listed_tables
from llpbench.arrays import Array
from llpbench.console import never_silent, say
from llpbench.errors import InputError
from llpbench.features.schema import Reading
from llpbench.io.attached import with_images
from llpbench.io.pictures import FILE
from llpbench.io.readers import Paths, read_batches, read_totals_files
from llpbench.io.tables import (
    as_table,
    column_if_any,
    column_key,
    find_columns,
    listed,
    source_of,
)

# Columns that are carried along, and the (m, K) probabilities of their rows.
Scored = tuple[pd.DataFrame, Array]


def predict_file(
    model: TableModel,
    rows: str | Path,
    *,
    proportions: Paths | None = None,
    images: str | Path | None = None,
    encoding: str = "utf-8",
    **options: Any,
) -> Iterator[pd.DataFrame]:
    """What `llpbench predict` writes: `predict_table` on files, in batches."""
    tables = read_totals_files(proportions, encoding) if proportions else []
    batches = read_batches(Path(rows), encoding)
    batches = with_images(batches, Path(images)) if images else batches
    yield from _predictions(model, batches, tables, **options)


@never_silent()
def predict_table(
    model: TableModel,
    rows: pd.DataFrame,
    *,
    proportions: pd.DataFrame | Sequence[pd.DataFrame] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Each row's id, `prediction` and `probability`, under the rows' own index.

    Parameters
    ----------
    model : from `fit_table` or `llpbench fit`.
    rows : a pandas, polars or Arrow table.
    proportions : the rows' own totals, in one table or several. Each probability is then the
        posterior given them.
    options : those of `llpbench predict`, such as `id` and `extrapolate`. With `by`, a list of
        columns, the result has the `rows` and the `rate` of each of their groups.
    """
    table = as_table(rows, "rows")
    index, table = table.index, with_named_index(table, table.index.names)
    tables = [] if proportions is None else listed_tables(proportions)
    (result,) = _predictions(model, [table.reset_index(drop=True)], tables, **options)
    return result if options.get("by") else result.set_axis(index)


def _predictions(
    model: TableModel,
    batches: Iterable[pd.DataFrame],
    tables: list[pd.DataFrame],
    *,
    id: str | None = None,
    by: Sequence[str] = (),
    among: Names = (),
    bag: Names = (),
    weight: str | None = None,
    survey_weight: str | None = None,
    level: float = 0.95,
    threshold: str = "model",
    extrapolate: bool = False,
    **layout: Any,
) -> Iterator[pd.DataFrame]:
    meaning, classes = Layout.among(layout), positions_of(among, model.classes)
    if threshold == "share" and tables:
        raise InputError("--threshold share is for rows whose totals are unknown. Give only one.")
    by = [*{column_key(name): name for name in listed(by)}.values()]
    of_pictures = FILE if any(column.kind == "image" for column in model.schema.used) else None
    shown = by or [*filter(None, [id or model.id_column, None if id else of_pictures])]
    survey = bool(survey_weight) or (model.survey and not weight)
    weights = weight or survey_weight or model.weight_column
    keys: list[list[Any]] = []
    totals: list[Totals] = []
    if tables:
        from llpbench.analysis import given  # only this needs the compiled likelihood

        keys = given.keys_of(model, tables, bag)
    # New rows may lack the columns that only the fit has named.
    needed = [*filter(None, [id, weight, survey_weight]), *by, *chain(*keys)]
    optional = [
        *filter(None, [model.id_column, of_pictures, model.weight_column, model.label_column])
    ]
    optional += model.keys[0] if by and model.keys else []
    scored = _scored(
        model, batches, needed, optional, extrapolate, bool(by or id), bool(by) and not weights
    )

    if tables:  # a bag may be spread over the file, so this holds all the rows' probabilities
        parts, priors = zip(*scored, strict=True)
        table = pd.concat(parts)
        weighted, labels = (column_if_any(table, name) for name in (weights, model.label_column))
        rows = Rows(table, None if survey else weighted, weighted if survey else None, labels)
        keys = [find_columns(table, key, rows.source) for key in keys]
        posterior, totals = given.conditioned(
            model, np.concatenate(priors), rows, tables, keys, meaning
        )
        scored = iter([(table, posterior)])
    if by:
        from llpbench.analysis.rates.groups import Grouping

        grouping = Grouping(model, by, weights, survey)
        yield grouping.rates(scored, totals, classes, level)
        return
    for kept, probabilities in scored:
        chosen = probabilities[:, classes]
        chosen = chosen / chosen.sum(axis=1, keepdims=True).clip(1e-300) if among else chosen
        result = model.by_class(classes, {"probability": chosen})
        best = model.likeliest(probabilities, threshold, classes)
        result.insert(0, "prediction", pd.Index(model.classes)[classes].take(best))
        ids = [*filter(None, (column_if_any(kept, name) for name in shown))][:1]
        yield pd.concat([kept[ids].reset_index(drop=True), result], axis=1)


def _scored(
    model: TableModel,
    batches: Iterable[pd.DataFrame],
    needed: list[str],
    optional: list[str],
    extrapolate: bool,
    has_ids: bool,
    unweighted: bool,
) -> Iterator[Scored]:
    reading, held, first = Reading(model.schema, extrapolate), [], None
    for raw in batches:
        _require_no_total_row(raw)
        source = source_of(raw)
        if first is None and unweighted:
            for name in {*filter(is_called_weight, raw)} - {c.name for c in model.schema.columns}:
                say(f"Each row counts once. If {name!r} is its weight, give --weight {name}.")
        wanted = [*find_columns(raw, needed, source), *(column_if_any(raw, n) for n in optional)]
        carried = [*dict.fromkeys(name for name in wanted if name is not None)]
        held.append((raw[carried], model.of_typed(reading.typed(raw))))
        first = raw.index[0] if first is None else first
        # A sorted file may only begin oddly, so rows wait until the doubt passes or is final.
        if not reading.doubts():
            yield from held
            held.clear()
    reading.finish(say)
    yield from held
    has_ids = has_ids or column_if_any(raw, model.id_column) is not None
    if not has_ids and (empty := raw.index[-1] - first + 1 - reading.rows):
        say(f"Skipped {empty:,} empty rows of {source}. To match predictions to rows, give --id.")
    for name, rows in (+reading.unseen).items():
        say(
            f"In {rows:,} of {reading.rows:,} rows, {name!r} has a level that was rare or absent "
            "in the fit."
        )


def _require_no_total_row(rows: pd.DataFrame) -> None:
    """A spreadsheet's last line would be scored as one more individual."""
    first = rows.iloc[-100:, 0].astype("str")
    totals = first.str.fullmatch("(?i)(grand )?(totals?|sum):?")
    if totals.iloc[-1] and totals.sum() == 1:
        raise InputError(
            f"{source_of(rows)}, row {rows.index[-1]} begins {first.iloc[-1]!r}, so it is no "
            "individual. Delete it."
        )
