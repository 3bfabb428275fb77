"""Columns that pass for features but are none: row ids, and the answer itself."""

import re

import numpy as np
import pandas as pd

from llpbench.aggregates import WHOLE, Totals
from llpbench.arrays import Array
from llpbench.keyed import ROUNDING

_ID_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|key|row|line|serial|nr|no|number)\.?|^(row.?)?index)$|[a-z]I[dD]$"
)
_RANK_NAME = re.compile(r"(?i)rank|score|percentile|quantile|.index")
FEWEST_ROWS = 20  # in fewer, any column may be all distinct
SPARE_BAGS = 6  # beyond the number of classes, before a straight line through them is no accident
EXPLAINED = 0.98  # of a column's variance by the shares


def are_distinct(cells: pd.Series) -> bool:
    """Whether over 90% of the rows have a value of their own."""
    sample = cells.iloc[:: max(1, len(cells) // 5000)].dropna()
    if len(sample) < FEWEST_ROWS or sample.nunique() < 0.9 * len(sample):
        return False
    return bool(cells.nunique() >= 0.9 * len(cells))


def is_called_id(name: object) -> bool:
    return bool(re.search(r"(?i:(^|[^a-z])id)$|[a-z]I[dD]$", str(name)))


def numbers_rows(name: object, values: Array, totals: Totals | None) -> bool:
    """Whether numbers name the rows. Such a column can leak how a file was sorted."""
    if (
        not _are_whole(values[:100])
        or not are_distinct(pd.Series(values))
        or not _are_whole(values)
    ):
        return False
    if _ID_NAME.search(str(name)):
        return True
    steps = np.diff(np.unique(values[~np.isnan(values)]))
    if np.mean(steps == steps.min()) <= 0.8 or _RANK_NAME.search(str(name)):
        return False
    return not (totals and _is_a_rank(values, totals))


def _are_whole(values: Array) -> bool:
    return not (values % 1 > 0).any()


def _is_a_rank(values: Array, totals: Totals) -> bool:
    """Evenly spaced numbers are a feature if they go with the bags' proportions, and were not
    simply handed out in the order of the rows, the bags or the classes."""
    ranks = pd.Series(values).rank(method="first", na_option="top").to_numpy()
    m, by_bag = len(ranks), pd.Series(ranks).groupby(totals.index)
    in_row_order = np.mean(np.abs(np.diff(ranks)) == 1) > 0.5
    in_bag_order = totals.sizes.mean() >= 2 and (by_bag.max() - by_bag.min()).sum() < m
    class_sizes = totals.counts.sum(axis=0).round()
    cuts = (1 + (ranks > cut) for cut in {*class_sizes, *(m - class_sizes)})
    if in_row_order or in_bag_order or any(adds_up_to_totals(cut, totals) for cut in cuts):
        return False
    # Were the ranks dealt at random, this would be standard normal for each class.
    shares = totals.proportions[totals.index] - class_sizes / m
    z = (ranks - ranks.mean()) @ shares / (ranks.std() * np.linalg.norm(shares, axis=0) + WHOLE)
    return bool(np.abs(z).max() > 4)


def repeats_totals(values: Array, totals: Totals) -> bool:
    """Whether a column gives each row its own bag's share or count of a class, or something made
    of them, such as a margin. A model that has that needs no other feature to fit the totals."""
    own = np.full(len(totals.sizes), np.nan)
    for rows in (slice(1000), slice(None)):  # nearly all columns stop at the first
        filled = ~np.isnan(values[rows])
        bag, value = totals.index[rows][filled], values[rows][filled]
        own[bag] = value
        if (own[bag] != value).any():
            return False
    known = ~np.isnan(own) & totals.covered  # a merge may have missed some bags
    own, shares, sizes = own[known], totals.proportions[known], totals.denominators[known]
    if known.mean() < 0.5 or own.min() == own.max():
        return False
    for amounts, slack in [(1, ROUNDING), (100, 100 * ROUNDING), (sizes[:, None], 0.5)]:
        if (np.abs(own[:, None] - amounts * shares) <= slack + WHOLE).all(axis=0).any():
            return True
    if len(own) < len(totals.classes) + SPARE_BAGS or sizes.mean() < 2:
        return False
    ranks = pd.DataFrame(np.c_[own, shares]).rank().to_numpy()  # for odds, and their logarithm
    by_rank = (np.c_[ranks[:, k], np.ones(len(own))] for k in range(1, ranks.shape[1]))
    return (
        _explains(shares, own)
        or _explains(shares, own / sizes)
        or any(_explains(line, ranks[:, 0]) for line in by_rank)
    )


def _explains(X: Array, y: Array) -> bool:
    y = y / np.abs(y).max()
    left = y - X @ np.linalg.lstsq(X, y)[0]
    return bool(y.var() > 1e-12 and left.var() < (1 - EXPLAINED) * y.var())


def adds_up_to_totals(codes: Array, totals: Totals) -> bool:
    """Whether the rows of some level make up a class's count in every bag. Code 0 is a missing
    cell, which may be of any class."""
    levels, n = int(codes.max()) + 1, len(totals.sizes)
    if not 3 <= levels <= 2 * len(totals.classes) + 20 or n < 3 or np.mean(codes == 0) > 0.05:
        return False
    cells = totals.index.astype(np.int64) * levels + codes
    counts = np.bincount(cells, totals.weights, n * levels).reshape(n, levels)
    shares = counts / totals.sizes[:, None]
    slack = ROUNDING + WHOLE + shares[:, :1]
    return any(
        (np.abs(shares[:, 1:] - share[:, None]) <= slack).all(axis=0).any()
        for share in totals.proportions.T
        if np.ptp(share) > 4 * ROUNDING
    )
