"""Train a model from a table of rows and a table of their bags' totals."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from llpbench.analysis.model import TableModel, learner_of
from llpbench.analysis.proportions import bag_ids, read_totals, with_named_index
from llpbench.analysis.trust import Trust, assess
from llpbench.bags import Bags
from llpbench.console import say
from llpbench.errors import NoSignalError, quoted
from llpbench.features.schema import Schema
from llpbench.io.readers import read_table
from llpbench.io.tables import as_table, column_key, find_columns, listed, source_of

UNTESTED = "The model's test on held-out bags was interrupted. Fit it again before you rely on it."


def fit_files(
    rows: str | Path, bag: str, proportions: str | Path, *, encoding: str = "utf-8", **options: Any
) -> tuple[TableModel, Trust]:
    """What `llpbench fit` does: `fit_table` on two files, which share one text encoding."""
    return fit_table(
        partial(read_table, Path(rows), encoding),
        bag,
        read_table(Path(proportions), encoding),
        **options,
    )


def fit_table(
    rows: pd.DataFrame | Callable[[], pd.DataFrame],
    bag: str,
    proportions: pd.DataFrame,
    *,
    id: str | None = None,
    method: str = "auto",
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    numeric: Sequence[str] = (),
    noisy: bool = False,
    seed: int = 0,
    before_test: Callable[[TableModel], object] | None = None,
) -> tuple[TableModel, Trust]:
    """Train a classifier of rows from their bags' totals: the model, and how far to trust it.

    Parameters
    ----------
    rows : a pandas, polars or Arrow table with a row for each individual; or a function that reads
        one, so that its text need not stay in memory.
    bag : the column, in both tables, that names the bags.
    proportions : a row for each bag, with a `proportion`, a `count`, or a column for each class.
    before_test : is given the model as soon as it is fitted, since its test can take longer.

    The other parameters are the options of `llpbench fit`.

    Examples
    --------
    >>> model, trust = fit_table(voters, "precinct", precincts, id="voter")
    >>> print(model.schema, trust)
    """
    learner = learner_of(method, seed, noisy)
    rows = with_named_index(as_table(rows() if callable(rows) else rows, "rows"), [bag, id])
    proportions = as_table(proportions, "proportions")
    named = find_columns(rows, [bag, *filter(None, [id]), *listed(drop)], source_of(rows))
    ids = bag_ids(rows[named[0]])
    totals = read_totals(proportions, ids, noisy)
    try:
        totals.require_signal()
    except NoSignalError as error:
        raise NoSignalError(f"{source_of(proportions)} cannot support a model. {error}") from None
    classes = quoted(totals.classes, 9)
    say(f"Read {len(ids):,} rows in {len(totals.sizes):,} bags. Classes: {classes}.")

    # One order for any order of the table, whose own order may follow the class.
    features = sorted(rows.columns.drop(named), key=column_key)
    numeric, categorical = (
        [name for name in find_columns(rows, listed(names), source_of(rows)) if name not in named]
        for names in (numeric, categorical)
    )
    schema, typed = Schema.fit(
        rows[features], say, numeric=numeric, categorical=categorical, totals=totals
    )
    del rows
    order = np.lexsort([pd.util.hash_pandas_object(part, index=False) for part in (typed, ids)])
    bags = Bags.over(typed, totals).take(order)
    del typed, ids
    say(_summary(schema))

    say(f"Fitting {method}...")
    train = partial(TableModel.train, schema=schema, method=method, learner=learner)
    model = replace(train(bags), bag_column=named[0], id_column=id and named[1])
    if before_test:
        before_test(replace(model, warning=UNTESTED))
    say("Testing it on held-out bags...")
    trust = assess(model, train, bags, seed)
    return replace(model, warning=trust.warning), trust


def _summary(schema: Schema) -> str:
    names: dict[str, list[str]] = {"number": [], "date": [], "category": []}
    for column in schema.used:
        levels = f" ({len(column.levels):,})" if column.kind == "category" else ""
        names[column.kind].append(f"{column.name}{levels}")
    headings = zip(["Numbers", "Dates", "Categories"], names.values(), strict=True)
    return " ".join(f"{heading}: {quoted(own, 20)}." for heading, own in headings if own)
