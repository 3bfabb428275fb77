"""From a typed table to a matrix: numbers filled and scaled, categories one-hot."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from llpbench.arrays import Array, Matrix
from llpbench.features.spellings import factorize

Scaling = Literal["standard", "range", "none"]

MOST_LEVELS = 1000  # in a column with more, only levels that hold 1 row in this many are kept
MOST_DENSE = 500_000  # entries; a larger matrix is sparse if that makes it smaller


def is_numeric(column: pd.Series) -> bool:
    return bool(pd.api.types.is_numeric_dtype(column))


@dataclass
class Encoder:
    """Fitted on training rows. A missing number becomes the mean; a missing category is a level
    of its own; a level that was not seen in training has no column."""

    numbers: list[str]
    fill: Array
    shift: Array
    scale: Array
    levels: dict[str, list[str]]

    @classmethod
    def fit(
        cls,
        table: pd.DataFrame | Matrix,
        scaling: Scaling = "standard",
        repeats: Array | None = None,
        most_levels: float = MOST_LEVELS,
    ) -> Encoder:
        """`standard` gives numbers mean 0 and variance 1, and `range` maps them onto [-1, 1].
        A sparse matrix is only divided by each column's largest size, so it stays sparse."""
        if sparse.issparse(table):
            size = abs(table).max(axis=0).toarray().ravel() * (scaling != "none")
            return cls([], np.zeros(0), np.zeros(0), np.where(size > 0, size, 1), {})
        numbers = [name for name, column in table.items() if is_numeric(column)]
        values = _values(table, numbers)
        missing = np.isnan(values)
        each = 1 if repeats is None else repeats[:, None]
        fill = np.nansum(values * each, axis=0) / np.maximum((~missing * each).sum(axis=0), 1)
        values = np.where(missing, fill, values)
        low, high = values.min(axis=0), values.max(axis=0)
        if scaling == "standard":
            spread = np.average((values - fill) ** 2, axis=0, weights=repeats) if numbers else fill
            shift, scale = np.where(low < high, fill, low), np.sqrt(spread)
        elif scaling == "range":
            shift, scale = (low + high) / 2, (high - low) / 2
        else:
            shift, scale = np.zeros(len(numbers)), np.ones(len(numbers))
        levels = {
            name: _levels_of(column, repeats, most_levels)
            for name, column in table.items()
            if not is_numeric(column)
        }
        return cls(numbers, fill, shift, np.where(low < high, scale, 1), levels)

    @property
    def columns(self) -> list[str]:
        return [*self.numbers, *self.levels]

    def codes(self, column: pd.Series) -> Array:
        """The position of each row's level among the column's known ones, or -1."""
        position = {level: j for j, level in enumerate(self.levels[column.name])}
        codes, names = factorize(column)
        return np.array([position.get(name, -1) for name in names], np.int32)[codes]

    def transform(self, table: pd.DataFrame | Matrix) -> Matrix:
        """Numbers first, then each category's levels. An array, or CSR where that is smaller."""
        if sparse.issparse(table):
            return sparse.csr_array(table.multiply(1 / self.scale))
        values = _values(table, self.numbers)
        values = (np.where(np.isnan(values), self.fill, values) - self.shift) / self.scale
        m, width = values.shape
        if not self.levels:
            return np.ascontiguousarray(values)

        # One entry for each row and source column, so the CSR arrays can be written directly.
        indices = np.empty((len(self.columns), m), np.int32)
        indices[:width] = np.arange(width)[:, None]
        for j, (name, known) in enumerate(self.levels.items(), width):
            codes = self.codes(table[name])
            indices[j] = np.where(codes < 0, -1, width + codes)
            width += len(known)
        indices = np.ascontiguousarray(indices.T)
        data = (indices >= 0).astype(float)
        data[:, : len(self.numbers)] = values
        indptr = np.arange(m + 1, dtype=np.int32) * np.int32(len(self.columns))
        X = sparse.csr_array((data.ravel(), indices.ravel(), indptr), (m, width))
        X.eliminate_zeros()
        return X.toarray() if m * width <= max(MOST_DENSE, 2 * X.nnz) else X


def _values(table: pd.DataFrame, names: list[str]) -> Array:
    return table[names].to_numpy(dtype=float, na_value=np.nan)


def _levels_of(column: pd.Series, repeats: Array | None, most: float) -> list[str]:
    codes, names = factorize(column)
    counts = np.bincount(codes, repeats, len(names))
    least = counts.sum() / most if len(names) > most else 1
    return sorted({names[j] for j in np.flatnonzero(counts >= max(least, 1))})
