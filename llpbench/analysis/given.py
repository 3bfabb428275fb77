"""Condition rows' probabilities on their own published totals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from llpbench.aggregates import Totals
from llpbench.analysis.layout import Layout, Names
from llpbench.analysis.model import TableModel
from llpbench.analysis.rows import Rows
from llpbench.analysis.tables import listed_keys, read_tables
from llpbench.arrays import Array
from llpbench.bags import Bags, by_rank
from llpbench.errors import InputError
from llpbench.io.tables import column_key, source_of
from llpbench.likelihood.conditioning import count_posteriors


def keys_of(model: TableModel, tables: Sequence[pd.DataFrame], bag: Names) -> list[list[Any]]:
    """Unless they are given, each table has the longest key of the fit whose columns it holds."""
    if bag:
        return listed_keys(bag, tables, [name for table in tables for name in table])

    def fit_of(table: pd.DataFrame, key: list[str]) -> int:
        present = {*map(column_key, [*table, *table.index.names])}
        return len(key) * present.issuperset(map(column_key, key))

    return [max(model.keys, key=lambda key: fit_of(table, key)) for table in tables]


def conditioned(
    model: TableModel,
    prior: Array,
    rows: Rows,
    tables: Sequence[pd.DataFrame],
    keys: Sequence[list[Any]],
    layout: Layout,
) -> tuple[Array, list[Totals]]:
    """(m, K) posteriors, and the totals of the rows that have any weight. What `fit` was told of
    its tables holds for these too."""
    layouts = layout.for_each(columns := [[*table] for table in tables])
    earlier = (model.layout or Layout()).for_each(columns)
    layouts = [*map(Layout.over, layouts, earlier, columns, strict=True)]
    counted = np.ones(len(prior), bool) if rows.weights is None else rows.weights > 0
    totals, labels = read_tables(tables, keys, rows.without_nobody(), layouts)
    noisy = layouts[0].has_unknown_noise
    for table, own in zip(tables, totals, strict=True):
        own.require_classes(model.classes)
        if not noisy and not own.could_be_whole:
            raise InputError(
                f"The shares in {source_of(table)} cannot be those of the rows in {rows.source}: "
                "some give a fraction of a row. Conditioning needs every row of each bag, or else "
                "--size for a sample, or --noisy."
            )
    bags, p = Bags.of_tables(None, totals, labels), prior[counted]
    q = count_posteriors(p, bags, noisy)
    q[labels >= 0] = np.eye(q.shape[1])[labels[labels >= 0]]
    posterior = prior.copy()
    posterior[counted] = q
    return posterior, [totals[j] for j in by_rank(totals)]
