"""Features in raw units, such as incomes beside ages, and how to standardise them.

Penalties, kernel widths and random weights all assume features of about unit size. Far from that,
a model falls to chance, or its solver runs for hours.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis

from llpbench.arrays import Array, Matrix

# What a scaled feature can look like, whether it is standardised or mapped onto a range.
LARGEST_MEAN, LARGEST_SD, NARROWEST_RANGE = 10, 5, 0.1
ROUNDING = 1e-12  # a range within this share of the values' size is no variation at all
SAMPLE = 256  # rows; only if these look unscaled are all the rows read


@dataclass
class Rescaling:
    shift: Array
    scale: Array

    @classmethod
    def needed_by(cls, X: Matrix) -> Rescaling | None:
        """None if X looks scaled. One column that does not shows that the others are raw too."""
        if not _Columns(X[:: max(1, X.shape[0] // SAMPLE)]).unscaled.any():
            return None
        columns = _Columns(X)
        if not columns.unscaled.any():
            return None
        # Indicators and word counts stay as they are, and so does a column of ones.
        moved = columns.unscaled | (columns.filled & columns.varies)
        return cls(
            np.where(moved & columns.filled, columns.mean, 0),
            np.where(moved & columns.varies, columns.sd, 1),
        )

    def apply(self, X: Matrix) -> Matrix:
        if not sparse.issparse(X):
            return (X - self.shift) / self.scale
        shifts = sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(self.shift[None])
        return sparse.csr_array((X - shifts).multiply(1 / self.scale)).sorted_indices()


class _Columns:
    """Facts about each column of X."""

    def __init__(self, X: Matrix) -> None:
        if sparse.issparse(X):
            (self.mean, variance), (low, high) = mean_variance_axis(X, 0), min_max_axis(X, 0)
            nonzero = np.bincount(X.indices, X.data != 0, X.shape[1])
        else:
            self.mean, variance, low, high = X.mean(0), X.var(0), X.min(0), X.max(0)
            nonzero = np.count_nonzero(X, axis=0)
        self.sd = np.sqrt(variance)
        self.filled = nonzero > X.shape[0] / 2
        self.varies = high - low > ROUNDING * np.maximum(np.abs(self.mean), 1)
        narrow = self.filled & self.varies & (high - low < NARROWEST_RANGE)
        self.unscaled = (np.abs(self.mean) > LARGEST_MEAN) | (self.sd > LARGEST_SD) | narrow
