"""Train a model from a table of rows and tables of their bags' totals."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from llpbench.aggregates import Totals
from llpbench.analysis.layout import Layout, Names, split_names
from llpbench.analysis.model import TableModel
from llpbench.analysis.rows import Rows, key_levels, require_no_weights_among, with_named_index
from llpbench.analysis.tables import listed_keys, listed_tables, read_tables
from llpbench.analysis.training import learner_of, trained
from llpbench.analysis.trust import Trust, assess
from llpbench.arrays import Array
from llpbench.bags import Bags, by_rank
from llpbench.console import never_silent, say
from llpbench.errors import InputError, NoSignalError, quoted
from llpbench.features.contents import Contents
from llpbench.features.images import holds_images
from llpbench.features.schema import Schema
from llpbench.io.attached import with_images
from llpbench.io.readers import Paths, read_table, read_totals_files
from llpbench.io.tables import as_table, column_key, find_columns, listed, source_of
from llpbench.methods.adapter import Learner
from llpbench.methods.base import require_usable

UNTESTED = "The model's test on held-out bags was interrupted. Fit it again before you rely on it."
_HEADINGS = {
    "number": "Numbers",
    "date": "Dates",
    "category": "Categories",
    "text": "Texts",
    "image": "Images",
}


def fit_files(
    rows: str | Path,
    bag: Names,
    proportions: Paths,
    *,
    images: str | Path | None = None,
    encoding: str = "utf-8",
    **options: Any,
) -> tuple[TableModel, Trust]:
    """What `llpbench fit` does: `fit_table` on files, which share one text encoding."""
    tables = read_totals_files(proportions, encoding)
    totals = tables[0] if isinstance(proportions, str | Path) else tables

    def read() -> pd.DataFrame:
        table = read_table(Path(rows), encoding)
        (table,) = with_images([table], Path(images)) if images else [table]
        return table

    return fit_table(read, bag, totals, **options)


@never_silent()
def fit_table(
    rows: pd.DataFrame | Callable[[], pd.DataFrame],
    bag: Names,
    proportions: pd.DataFrame | Sequence[pd.DataFrame],
    *,
    id: str | None = None,
    method: str = "auto",
    weight: str | None = None,
    survey_weight: str | None = None,
    labels: str | None = None,
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    numeric: Sequence[str] = (),
    text: Sequence[str] = (),
    embed: bool | str = False,
    seed: int = 0,
    before_test: Callable[[TableModel], object] | None = None,
    **layout: Any,
) -> tuple[TableModel, Trust]:
    """Train a classifier of rows from their bags' totals: the model, and how far to trust it.

    Parameters
    ----------
    rows : a pandas, polars or Arrow table with a row for each individual; or a function that reads
        one, so that its text need not stay in memory.
    bag : the key that names the bags in both tables: a column, or a list of them. With several
        tables, a list of their keys.
    proportions : a table with a line for each bag, or a list of such tables.
    embed : whether a pretrained model encodes the texts and images; or that model's name or folder.
    before_test : is given the model as soon as it is fitted, since its test can take longer.
    layout : `count`, `classes`, `long`, `size`, `where`, `noise`, `noisy` and `suppressed`.

    Those, and the other parameters, are the options of `llpbench fit`.

    Examples
    --------
    >>> model, trust = fit_table(voters, "precinct", precincts, id="voter")
    >>> print(model.schema, trust)
    >>> fit_table(clicks, ["day", ["country", "device"]], [by_day, by_place], noise="laplace:10")
    """
    meaning, tables = Layout.among(layout), listed_tables(proportions)
    learner = learner_of(method, seed, meaning.has_unknown_noise)
    table = as_table(rows() if callable(rows) else rows, "rows")
    del rows
    keys = listed_keys(bag, proportions, [*table, *table.index.names])
    table = with_named_index(table, [*chain(*keys), id, weight, survey_weight, labels])
    found = partial(find_columns, [*table], where=source_of(table))
    keys = [found(key) for key in keys]
    id, weights, labels = (one and found([one])[0] for one in (id, weight or survey_weight, labels))
    key_columns = [*dict.fromkeys(chain(*keys))]
    kept = found([name for one in listed(keep) for name in split_names(one, table)])
    files = table.attrs.get("names_images", [])
    id = id or next((name for name in files if name not in key_columns), None)
    aside = {*found(listed(drop)), *files, *(keys[0] if len(keys) == 1 else ())} - {*kept}
    # One order for any order of the table's columns.
    features = sorted({*table} - aside - {id, weights, labels}, key=column_key)
    features = _beside_images(table, features, learner, embed)
    numeric, categorical, text = (
        [*{*found(listed(names))} & {*features}] for names in (numeric, categorical, text)
    )

    described = Rows(table, weight, survey_weight, labels)
    individuals = len(table) if described.weights is None else float(described.weights.sum())
    table, totals, known = _told(described, tables, keys, meaning)
    del described
    require_usable(learner.cls, Bags.of_tables(None, totals, known))
    schema, typed = Schema.fit(
        table[features],
        say,
        numeric=numeric,
        categorical=categorical,
        text=text,
        contents=Contents(embed, learner.has("takes_images")),
        keys=[*key_columns, *kept],
        totals=Bags.over(None, totals[0], totals[1:]),
    )
    if embed and not any(column.step for column in schema.used):
        raise InputError("No column holds text or images to embed. Name one with --text.")
    if not weights:
        numbers = typed[[column.name for column in schema.used if column.is_number]]
        require_no_weights_among(numbers, [*numeric, *key_columns, *kept], source_of(table))
    order = _one_order(typed, table[sorted(key_columns, key=column_key)], known, totals[0])
    del table
    totals = [one.of_rows(order) for one in totals]
    bags = Bags.of_tables(typed.iloc[order], totals, known[order])
    ranked = [keys[j] for j in by_rank(totals)]
    del typed, totals
    say(_summary(schema))

    say(f"Fitting {method}...")
    train = partial(trained, schema=schema, method=method, learner=learner)
    model = replace(
        train(bags).with_threshold(bags),
        keys=keys,
        layout=meaning,
        id_column=id,
        weight_column=weights,
        survey=bool(survey_weight),
        label_column=labels,
        individuals=individuals,
    )
    if before_test:
        before_test(replace(model, warning=UNTESTED))
    say("Testing it on held-out bags...")
    trust = assess(model, train, bags, ranked, seed)
    return replace(model, warning=trust.warning), trust


def _beside_images(
    table: pd.DataFrame, features: list[Any], learner: Learner, embed: bool | str
) -> list[Any]:
    """The features that can be used, since a network takes an image or else a table."""
    images = [name for name in features if holds_images(table[name])]
    if not images or embed:
        return features
    if not learner.has("takes_images"):
        say("Bare pixels are weak features. Try --embed, or a network: --method count.")
        return features
    if others := [name for name in features if name != images[0]]:
        say(
            f"Left out {quoted(others)}: a network sees only the image. --embed would use them all."
        )
    return images[:1]


def _told(
    rows: Rows, tables: list[pd.DataFrame], keys: list[list[Any]], layout: Layout
) -> tuple[pd.DataFrame, list[Totals], Array]:
    """The rows that anything is known of, their totals, and their known labels."""
    rows = rows.without_nobody()
    table, (totals, labels) = (
        rows.table,
        read_tables(tables, keys, rows, layout.for_each([[*one] for one in tables])),
    )
    told = reduce(np.logical_or, (one.covered[one.index] for one in totals), labels >= 0)
    if not told.any():
        raise NoSignalError("The totals say nothing about any bag. Check their ranges.")
    if not told.all():
        table, labels = table[told], labels[told]
        totals = [one.of_rows(np.flatnonzero(told)).unrounded() for one in totals]
    try:
        Bags.of_tables(None, totals, labels).require_signal()
    except NoSignalError as error:
        sources = ", ".join(map(source_of, tables[:5]))
        raise NoSignalError(f"{sources} cannot support a model. {error}") from None

    labelled = f", {np.sum(labels >= 0):,} of them labelled," if (labels >= 0).any() else ""
    bags = f"{sum(one.covered.sum() for one in totals):,} bags"
    bags += f" of {len(totals)} tables" if len(totals) > 1 else ""
    say(f"Read {len(table):,} rows{labelled} in {bags}. Classes: {quoted(totals[0].classes, 9)}.")
    return table, totals, labels


def _one_order(typed: pd.DataFrame, keys: pd.DataFrame, labels: Array, totals: Totals) -> Array:
    """One order for any order of the table, whose own may follow the class."""
    ids = pd.DataFrame(
        {j: pd.Categorical.from_codes(*key_levels(keys[name])) for j, name in enumerate(keys)}
    )
    hashes = [
        pd.util.hash_pandas_object(part, index=False) for part in (typed, ids.squeeze(axis=1))
    ]
    return np.lexsort([totals.row_weights, labels, *hashes])


def _summary(schema: Schema) -> str:
    names: dict[str, list[str]] = {kind: [] for kind in _HEADINGS}
    for column in schema.used:
        levels = f" ({len(column.levels):,})" if column.kind == "category" else ""
        names[column.kind].append(f"{column.name}{levels}")
    headings = zip(_HEADINGS.values(), names.values(), strict=True)
    return " ".join(f"{heading}: {quoted(own, 20)}." for heading, own in headings if own)
