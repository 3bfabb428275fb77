"""The feature matrix of a linear model, in the form in which Newton's method is cheapest.

A design holds a matrix S, of shape (m, r), whose coordinates u give the same scores as the
coefficients t of the user's features and intercept: S u = [X, 1] t, and u' P u = |t|^2.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack, solve
from scipy.sparse.linalg import LinearOperator, cg

from llpbench.arrays import Array, Matrix
from llpbench.jit import CSR, FLOAT, INT, compiled, csr_arrays, reads, writes
from llpbench.methods.mean_map.sparsify import sparsify

Inverse = Callable[[Array], Array]

# Past this many features, factoring the Hessian costs more than conjugate gradients.
MOST_FACTORED = 1200
# Above this share of non-zero entries, BLAS on the full matrix beats loops over the sparse one.
DENSE_SHARE = 0.3


def make_design(X: Matrix, intercept: bool) -> Design:
    m, d = X.shape
    if not sparse.issparse(X):
        sample = X[:: max(1, m // 1000)]
        if d <= MOST_FACTORED and m > 2000 and np.count_nonzero(sample) < DENSE_SHARE * sample.size:
            X = sparse.csr_array(X)
    if d > MOST_FACTORED:
        return WideDesign(_with_ones(X, intercept))
    if sparse.issparse(X) and X.nnz < DENSE_SHARE * m * d:
        return SparseDesign(*sparsify(X, intercept))
    return Design(_with_ones(X.toarray() if sparse.issparse(X) else X, intercept))


def _with_ones(X: Matrix, intercept: bool) -> Matrix:
    if not intercept:
        return X
    ones = np.ones((X.shape[0], 1))
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_array(ones)], format="csr")
    return np.hstack([X, ones])


class Design:
    """Dense features, in the user's own coordinates."""

    def __init__(self, S: Matrix) -> None:
        self.S = S
        self.shape = S.shape

    def scores(self, u: Array) -> Array:
        """S u"""
        return np.asarray(self.S @ u)

    def weighted_sum(self, weights: Array) -> Array:
        """S' weights"""
        return np.asarray(weights @ self.S)

    def penalty(self, u: Array) -> Array:
        """P u"""
        return u

    def coefficients(self, u: Array) -> Array:
        return u

    def inverse(self, weights: Array, lam: float) -> Inverse:
        """A function that multiplies by roughly (S' diag(weights) S + lam P)^-1.

        Rows whose weight is small beside the ridge and beside the other rows are thinned to a
        sample. In a confident model that is nearly all of them.
        """
        floor = min(lam / 2, weights.sum() / (20 * self.shape[1])) + 1e-300
        hessian = self._hessian(*_thin(weights, floor), lam)
        diagonal = hessian.T.reshape(-1)[:: len(hessian) + 1]
        diagonal *= 1 + 1e-11  # collinear columns stay factorable when lam is lost in rounding
        factor = lapack.dpotrf(hessian, lower=True, clean=False, overwrite_a=True)[0]
        return lambda right: lapack.dpotrs(factor, right, lower=True)[0]

    def _hessian(self, rows: Array, weights: Array, lam: float) -> Array:
        """The lower triangle, in Fortran order."""
        hessian = np.eye(self.shape[1], order="F")
        hessian *= lam
        for start in range(0, len(rows), 4096):  # blocks that stay in the cache
            block = self.S[rows[start : start + 4096]]
            block *= np.sqrt(weights[start : start + 4096, None])
            hessian = blas.dsyrk(1.0, block.T, 1.0, hessian, lower=True, overwrite_c=True)
        return hessian


class SparseDesign(Design):
    """Sparse features after `sparsify`: [X, 1] = S A, so u = A t and P = (A A')^-1."""

    def __init__(self, S: Matrix, A: Array) -> None:
        # With rows of equal length together, the processor foresees where each ends: twice as fast.
        self._rows = np.argsort(np.diff(S.indptr).astype(np.uint16), kind="stable")
        super().__init__(S[self._rows])
        self._A, self._arrays = A, csr_arrays(self.S)
        self._P = np.asfortranarray(solve(A @ A.T, np.eye(len(A)), assume_a="pos"))

    def scores(self, u: Array) -> Array:
        z = np.empty(self.shape[0])
        _dot_rows(*self._arrays, self._rows, u, z)
        return z

    def weighted_sum(self, weights: Array) -> Array:
        total = np.zeros(self.shape[1])
        _add_rows(*self._arrays, self._rows, weights, total)
        return total

    def inverse(self, weights: Array, lam: float) -> Inverse:
        return super().inverse(weights[self._rows], lam)

    def penalty(self, u: Array) -> Array:
        return np.asarray(self._P @ u)

    def coefficients(self, u: Array) -> Array:
        return np.asarray(self.penalty(u) @ self._A)

    def _hessian(self, rows: Array, weights: Array, lam: float) -> Array:
        hessian = lam * self._P
        _add_outer_products(*self._arrays, rows, weights, hessian.T)
        return hessian


class WideDesign(Design):
    """Too many features for a Hessian: conjugate gradients need only products with it."""

    def inverse(self, weights: Array, lam: float) -> Inverse:
        rows = np.flatnonzero(weights > 1e-4 * min(lam, weights.mean()))
        S, weights, shape = self.S[rows], weights[rows], (self.shape[1], self.shape[1])
        hessian = LinearOperator(shape, lambda v: S.T @ (weights * (S @ v)) + lam * v, dtype=float)
        jacobi = sparse.diags_array(1 / (weights @ (S * S) + lam))
        return lambda right: cg(hessian, right, rtol=0.03, maxiter=200, M=jacobi)[0]


def _thin(weights: Array, floor: float) -> tuple[Array, Array]:
    rows, kept = np.empty(len(weights), np.int64), np.empty(len(weights))
    size = _sample_light_rows(weights, floor, rows, kept)
    return rows[:size], kept[:size]


@compiled(reads(FLOAT), FLOAT, writes(INT), writes(FLOAT))
def _sample_light_rows(weights: Array, floor: float, rows: Array, kept: Array) -> int:
    """Keep rows of at least `floor`, and one lighter row whenever the lighter ones add up to it."""
    size, owed = 0, floor / 2
    for i in range(len(weights)):
        owed += min(weights[i], floor)
        if owed >= floor:
            owed -= floor
            rows[size], kept[size] = i, max(weights[i], floor)
            size += 1
    return size


@compiled(*CSR, reads(INT), reads(FLOAT), writes(FLOAT))
def _dot_rows(indptr: Array, indices: Array, data: Array, rows: Array, u: Array, z: Array) -> None:
    for i in range(len(rows)):
        total = 0.0
        for a in range(indptr[i], indptr[i + 1]):
            total += data[a] * u[indices[a]]
        z[rows[i]] = total


@compiled(*CSR, reads(INT), reads(FLOAT), writes(FLOAT))
def _add_rows(
    indptr: Array, indices: Array, data: Array, rows: Array, weights: Array, total: Array
) -> None:
    for i in range(len(rows)):
        weight = weights[rows[i]]
        for a in range(indptr[i], indptr[i + 1]):
            total[indices[a]] += weight * data[a]


@compiled(*CSR, reads(INT), reads(FLOAT), writes(FLOAT, 2))
def _add_outer_products(
    indptr: Array, indices: Array, data: Array, rows: Array, weights: Array, upper: Array
) -> None:
    for k in range(len(rows)):
        end = indptr[rows[k] + 1]
        for a in range(indptr[rows[k]], end):
            column, scale = indices[a], weights[k] * data[a]
            for b in range(a, end):
                upper[column, indices[b]] += scale * data[b]
