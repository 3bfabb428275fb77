"""From a typed table to one byte a cell: a number's bin, or a category's level.

Code 0 is a missing number, or a level that has no code of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import gen_batches
from sklearn.utils.extmath import randomized_svd

from llpbench.arrays import Array, Matrix
from llpbench.errors import InputError
from llpbench.features.column import FEWEST_SHARING
from llpbench.features.encoder import Encoder, is_numeric
from llpbench.features.repeats import drawn, tally, total

# The solver's cost is cubic in the number of features, so these bound it.
MOST_COLUMNS = 600  # a wider table is replaced by its leading singular directions
DIRECTIONS = 200
WIDEST = 2**21  # columns; their directions take up to 3.4 GB
MOST_CODES, LEVELS_IN_ALL = 254, 1200  # of one category, and of all

RANK_BINS, RANGE_BINS = 190, 60  # together they leave the codes within a byte


@dataclass
class Binner:
    """Fitted on training rows. Columns are known by position."""

    encoder: Encoder  # knows the levels; encodes the whole of a table that is too wide
    projection: Array | None  # (encoded columns, directions) for such a table
    edges: list[Array | None]  # a number's cuts between bins; None for a category

    @classmethod
    def fit(
        cls, X: pd.DataFrame | Matrix, random: np.random.Generator, repeats: Array | None = None
    ) -> Binner:
        if X.shape[1] > WIDEST:
            raise InputError(
                f"auto takes at most {WIDEST:,} columns; there are {X.shape[1]:,}. Use LMM or AMM."
            )
        table, projection = _by_position(X), None
        if X.shape[1] > MOST_COLUMNS:
            encoder = Encoder.fit(table, repeats=repeats)
            rows = drawn(X.shape[0], repeats, 5000, random)
            sample = encoder.transform(table[rows] if sparse.issparse(X) else table.iloc[rows])
            projection = _directions(sample, int(random.integers(2**32)))
        else:
            encoder = _commonest_levels(table, repeats)
        binner = cls(encoder, projection, [])
        binner.edges = [
            _edges(numbers(column), repeats) if is_numeric(column) else None
            for column in binner.columns(X)
        ]
        return binner

    @property
    def categories(self) -> list[int]:
        return [c for c, edges in enumerate(self.edges) if edges is None]

    def columns(self, X: pd.DataFrame | Matrix) -> Iterator[pd.Series]:
        """The columns that are binned, one at a time, so that a sparse X stays sparse."""
        table = _by_position(X)
        if self.projection is not None:
            rows = table if sparse.issparse(table) else table.iloc
            batches = gen_batches(X.shape[0], 10_000)
            parts = [self.encoder.transform(rows[batch]) @ self.projection for batch in batches]
            table = pd.DataFrame(np.concatenate(parts), copy=False)
        if sparse.issparse(table):
            table = sparse.csc_array(table)
            return (pd.Series(table[:, [c]].toarray().ravel()) for c in range(table.shape[1]))
        return (column for _, column in table.items())

    def transform(self, X: pd.DataFrame | Matrix) -> Array:
        """(m, columns) codes."""
        codes = np.empty((X.shape[0], len(self.edges)), np.uint8)
        for c, (column, edges) in enumerate(zip(self.columns(X), self.edges, strict=True)):
            if edges is None:
                codes[:, c] = self.encoder.codes(column) + 1
                continue
            values = numbers(column)
            codes[:, c] = np.where(np.isnan(values), 0, np.searchsorted(edges, values) + 1)
        return codes


def _directions(sample: Matrix, seed: int) -> Array:
    """(columns, directions). Only the columns that the sample fills take time or memory."""
    used = np.union1d(sample.indices, 0) if sparse.issparse(sample) else slice(None)
    vectors = randomized_svd(sample[:, used], DIRECTIONS, n_iter=3, random_state=seed)[2]
    projection = np.zeros((sample.shape[1], len(vectors)))
    projection[used] = vectors.T
    return projection


def numbers(column: pd.Series) -> Array:
    return column.to_numpy(float, na_value=np.nan)


def soft_ranks(counts: Array) -> Array:
    """Ranks in (0, 1) that count a tie by its square root. A column that is nearly all zeros then
    keeps room for its other values."""
    weights = np.sqrt(counts)
    return (np.cumsum(weights) - weights / 2) / weights.sum()


def _by_position(X: pd.DataFrame | Matrix) -> pd.DataFrame | Matrix:
    return X if sparse.issparse(X) else X.set_axis([*map(str, range(X.shape[1]))], axis=1)


def _commonest_levels(table: pd.DataFrame | Matrix, repeats: Array | None) -> Encoder:
    """An encoder of the categories alone, cut to the levels that hold most rows."""
    if sparse.issparse(table):
        return Encoder.fit(table)
    text = table[[name for name, column in table.items() if not is_numeric(column)]]
    encoder = Encoder.fit(text, repeats=repeats)
    sizes = np.array([len(levels) for levels in encoder.levels.values()])
    most = next(n for n in range(MOST_CODES, 1, -1) if np.minimum(sizes, n).sum() <= LEVELS_IN_ALL)
    for name, levels in encoder.levels.items():
        if len(levels) > most:
            counts = np.bincount(encoder.codes(text[name]) + 1, repeats, len(levels) + 1)[1:]
            encoder.levels[name] = [levels[j] for j in np.argsort(-counts, kind="stable")[:most]]
    return encoder


def _edges(values: Array, repeats: Array | None) -> Array:
    """Cuts that are fine both in rank and in value, so that the bulk and the tails are resolved.
    A bin of few rows would give their values away, so it joins its neighbour."""
    distinct, counts = tally(values, repeats)
    halves = distinct / 2  # so that no sum or difference overflows
    gaps = np.arange(len(distinct) - 1)
    if len(distinct) > RANK_BINS + RANGE_BINS:
        by_rank = np.floor(soft_ranks(counts) * RANK_BINS)
        by_value = np.floor((halves - halves[0]) / (halves[-1] - halves[0]) * RANGE_BINS)
        gaps = gaps[np.diff(by_rank + by_value) > 0]
    fewest = min(FEWEST_SHARING, total(len(values), repeats) // 10)
    known, kept, done = counts.sum(), [], 0
    for gap, below in zip(gaps.tolist(), np.cumsum(counts)[gaps].tolist(), strict=True):
        if min(below - done, known - below) >= fewest:
            kept.append(gap)
            done = below
    return (halves[:-1] + halves[1:])[kept]
