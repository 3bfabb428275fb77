"""Kernel matrices, as far as the SVM solver needs them.

They are centred: K is that of the rows less their mean in feature space. `plain` turns a model
K weights + bias, whose weights sum to zero, into one of rows that are not centred.
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import safe_sparse_dot

from llpbench.arrays import Array, Matrix
from llpbench.jit import FLOAT, INT, compiled, reads, writes
from llpbench.methods.svm.primal import Rows

MOST_STORED = 2000  # rows of a linear kernel; it then takes 32 MB
# Past this many rows Newton's method is faster than SMO. On wide sparse rows it is so much sooner.
MOST_FOR_SMO, WIDE = 12_000, 1000


class Block(NamedTuple):
    """The matrix K[at][:, at] * (signs' signs). SMO reads few rows, so it is not built."""

    K: Array
    at: Array
    signs: Array = np.empty((0, 0))  # (T, rows), or none


class Kernel(Protocol):
    def block(self, rows: Array) -> Block:
        """K[rows][:, rows], for rising rows."""

    def times(self, values: Array, rows: Array | None = None) -> Array:
        """K[:, rows] @ values, for values of one or two dimensions. By default, all rows."""

    def by_rows(self) -> Rows | None:
        """The rows, where an SVM is solved faster in the primal."""


class Stored:
    def by_rows(self) -> None:
        return None

    def __init__(self, K: Array) -> None:
        """K is centred in place."""
        self._means = K.mean(axis=0)
        self.K = _centred(K, self._means - self._means.mean() / 2)

    def plain(self, weights: Array, bias: float) -> tuple[Array, float]:
        """The weights of the kernel's values, and the intercept."""
        return weights, float(bias - weights @ self._means)

    def block(self, rows: Array) -> Block:
        return Block(self.K, rows)

    def times(self, values: Array, rows: Array | None = None) -> Array:
        if rows is None or values.ndim == 2:
            return (values.T @ (self.K if rows is None else self.K[rows])).T
        total = np.zeros(len(self.K))
        _add_rows(self.K, rows, values, total)
        return total


class Linear:
    """K = X X'. Products go through X. Blocks do too, unless K is small enough to keep."""

    def __init__(self, X: Matrix) -> None:
        self._centre = np.asarray(X.mean(axis=0))
        self.X = X if sparse.issparse(X) else X - self._centre  # a sparse X is centred on the way
        self._mean = self._centre * sparse.issparse(X)
        self._offset = self.X @ self._mean - self._mean @ self._mean / 2
        self._stored = Stored(_products(self.X)) if X.shape[0] <= MOST_STORED else None
        most = MOST_STORED if sparse.issparse(X) and X.shape[1] > WIDE else MOST_FOR_SMO
        self._rows = Rows.of(self.X, self._mean) if X.shape[0] > most else None
        self._cheap_rows = np.inf if sparse.issparse(X) else X.shape[1]

    def by_rows(self) -> Rows | None:
        return self._rows

    def plain(self, weights: Array, bias: float) -> tuple[Array, float]:
        """The coefficients of the features, and the intercept."""
        coef = weights @ self.X - weights.sum() * self._mean
        return coef, float(bias - coef @ self._centre)

    def block(self, rows: Array) -> Block:
        if self._stored:
            return self._stored.block(rows)
        return Block(_centred(_products(self.X[rows]), self._offset[rows]), np.arange(len(rows)))

    def times(self, values: Array, rows: Array | None = None) -> Array:
        if self._stored and len(values) < self._cheap_rows:
            return self._stored.times(values, rows)
        weights = (self.X if rows is None else self.X[rows]).T @ values
        weights -= np.multiply.outer(self._mean, values.sum(axis=0))
        return self.X @ weights - self._mean @ weights


def _centred(K: Array, offset: Array) -> Array:
    K -= offset
    K -= offset[:, None]
    return K


def _products(X: Matrix) -> Array:
    return np.ascontiguousarray(safe_sparse_dot(X, X.T, dense_output=True))


@compiled(reads(FLOAT, 2), reads(INT), reads(FLOAT), writes(FLOAT))
def _add_rows(K: Array, rows: Array, values: Array, total: Array) -> None:
    for i in range(len(rows)):
        row, value = K[rows[i]], values[i]
        for j in range(len(total)):
            total[j] += value * row[j]
