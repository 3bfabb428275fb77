"""Neighbouring rows that are alike in everything grow trees as one weighted row. That is faster,
and it makes weights give the same trees as the rows written out."""

from dataclasses import replace
from typing import Any

import numpy as np

from llpbench.arrays import Array
from llpbench.bags import Bags

_IN_ROWS = {"min_data_in_leaf": 20, "min_data_per_group": 100, "cat_smooth": 10}  # the defaults


def merged(bags: Bags, *alike: Array) -> tuple[Bags, Array, Array]:
    """The merged bags; the first row of each run; and the run of each row. Rows must also be equal
    in the (m, k) arrays `alike`."""
    every = np.arange(len(bags.index))
    same = every[:0] if bags.survey else every[1:]
    for table in bags.tables:
        same = same[table.index[same] == table.index[same - 1]]
    for values in (bags.X, *alike):
        same = same[np.ravel((values[same] != values[same - 1]).sum(axis=1)) == 0]
    if not len(same):
        return bags, every, every
    first = np.delete(every, same)
    run = first.searchsorted(every, "right") - 1
    weights = np.bincount(run, bags.weights).astype(float)
    leading, *others = (replace(t, index=t.index[first], weights=weights) for t in bags.tables)
    return Bags.over(bags.X[first], leading, others), first, run


def for_weights(params: dict[str, Any], bags: Bags) -> dict[str, Any]:
    """LightGBM counts rows, and not what they stand for."""
    each = 1 if bags.repeats is None else bags.repeats.mean()
    return params | {k: int(np.ceil(params.get(k, usual) / each)) for k, usual in _IN_ROWS.items()}
