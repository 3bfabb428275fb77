"""Linear SVMs and SVR, by the augmented Lagrangian with Newton's method (Yan and Li 2020).

Each round rounds off the hinge's corner around the last multipliers. In terms of the scores f,

    beta = clip(last beta + stiffness (y - f)),    and the optimum has  w = sum_i beta_i x_i.

SVR's tube first shrinks beta towards 0. Only rows whose beta is neither clipped nor shrunk to 0
give curvature, so a step needs only those. The number of steps hardly grows with the rows, which
makes the time linear in them.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import row_norms

from llpbench.arrays import Array, Matrix

CORNER = 0.3  # its width in the first round, in margins. Each further round has a third of the last
MOST_ROUNDS, MOST_STEPS = 20, 200
SLACK = 3  # on a tolerance that is meant for the dual's worst row


@dataclass
class Rows:
    """The features (x_i - mean) (x) signs_i, and a 1 if there is a bias. Weights have its last."""

    X: Matrix
    mean: Array
    signs: Array  # (m, T), or (1, 1) for plain rows
    length: float  # of a usual row
    bias: bool = False
    most_factored: int = 100  # dense features; past them, a step is found by conjugate gradients

    @classmethod
    def of(cls, X: Matrix, mean: Array) -> Rows:
        squares = row_norms(X, squared=True).mean() - mean @ mean
        return cls(X, mean, np.ones((1, 1)), float(np.sqrt(max(squares, 0))))

    def take(self, rows: Array) -> Rows:
        signs = self.signs[rows] if len(self.signs) > 1 else self.signs
        return Rows(self.X[rows], self.mean, signs, self.length, self.bias, self.most_factored)

    def scores(self, w: Array) -> Array:
        W = w[:-1].reshape(len(self.mean), -1)
        return np.einsum("it,it->i", self.X @ W - self.mean @ W, self.signs) + w[-1]

    def sum(self, beta: Array) -> Array:
        signed = beta[:, None] * self.signs
        W = self._transposed @ signed - self.mean[:, None] * signed.sum(axis=0)
        return np.append(W, beta.sum() * self.bias)

    def written_out(self) -> Array:
        """For a dense X."""
        features = (self.X - self.mean)[:, :, None] * self.signs[:, None]
        width = features.shape[1] * features.shape[2]
        return np.column_stack([features.reshape(-1, width), np.full(len(self.X), self.bias)])

    def squares(self) -> Array:
        """Each feature's sum of squares, roughly."""
        X = self.X
        own = np.bincount(X.indices, X.data**2, X.shape[1]) if sparse.issparse(X) else (X**2).sum(0)
        return np.append(own[:, None] * (self.signs[:1] ** 2).sum(axis=0), X.shape[0])

    @cached_property
    def _transposed(self) -> Matrix:
        return self.X.T


class Limits(NamedTuple):
    """The dual's terms beside the kernel, as in `smo`."""

    target: Array
    low: Array | float
    high: Array | float
    tube: Array | None = None

    @property
    def cost(self) -> float:
        return float(max(np.max(self.high), -np.min(self.low)))

    def beta(self, free: Array, stiffness: float) -> tuple[Array, Array]:
        """The multipliers, and which of them move with `free`."""
        if self.tube is None:
            return (beta := free.clip(self.low, self.high)), beta == free
        shrunk = free - free.clip(-stiffness * self.tube, stiffness * self.tube)
        return (beta := shrunk.clip(self.low, self.high)), (beta == shrunk) & (beta != 0)


def solve(
    rows: Rows, limits: Limits, beta: Array, near: Array, bias: float, tol: float
) -> tuple[Array, Array, float]:
    """The optimal beta, its scores without the bias, and that. It starts from the multipliers
    `beta`, and from the model of the multipliers `near` and the `bias`."""
    stiffness, w = limits.cost / CORNER, np.append(rows.sum(near)[:-1], bias * rows.bias)
    for _ in range(MOST_ROUNDS):
        last, (beta, summed) = beta, _round(rows, limits, beta, stiffness, w, SLACK * tol)
        if np.abs(beta - last).max() <= stiffness * SLACK * tol * (1 + 1e-9):
            break
        stiffness *= 3
    else:
        warnings.warn("The SVM did not converge: scale X.", ConvergenceWarning, stacklevel=2)
    return beta, rows.scores(np.append(summed[:-1], 0)), float(w[-1])


def _round(
    rows: Rows, limits: Limits, last: Array, stiffness: float, w: Array, tol: float
) -> tuple[Array, Array]:
    """Move w to the optimum. Returns its beta, and their sum of the rows."""
    penalty, cost = np.append(np.ones(len(w) - 1), 0), limits.cost
    free = last + stiffness * (limits.target - rows.scores(w))
    beta, curved = limits.beta(free, stiffness)
    summed = rows.sum(beta)
    for _ in range(MOST_STEPS):
        gradient = penalty * w - summed
        off = np.linalg.norm(gradient[:-1]) * rows.length  # the most that a usual score can be
        if off < 2 * tol and abs(gradient[-1]) < cost * tol / SLACK:
            break
        step = _newton(rows.take(np.flatnonzero(curved)), stiffness, gradient)
        move = rows.scores(step)
        slopes = gradient @ step, (penalty * w) @ step, (penalty * step) @ step
        share = _share_of_step(free, move, limits, stiffness, *slopes)
        w += share * step
        free -= share * stiffness * move
        before, (beta, curved) = beta, limits.beta(free, stiffness)
        change = beta - before
        changed = np.flatnonzero(change != 0)
        few = len(changed) < len(beta) / 4
        summed += rows.take(changed).sum(change[changed]) if few else rows.sum(change)
    return beta, summed


def _newton(curved: Rows, stiffness: float, gradient: Array) -> Array:
    own = np.append(np.ones(len(gradient) - 1), stiffness / 100)  # no row may hold the bias
    if len(own) <= curved.most_factored and not sparse.issparse(curved.X):
        Z = curved.written_out()
        return np.linalg.solve(np.diag(own) + stiffness * (Z.T @ Z), -gradient)
    shape, diagonal = (len(own),) * 2, own + stiffness * curved.squares()
    hessian = LinearOperator(
        shape, lambda v: own * v + stiffness * curved.sum(curved.scores(v)), dtype=float
    )
    scaling = LinearOperator(shape, lambda v: v / diagonal, dtype=float)
    return cg(hessian, -gradient, rtol=0.1, maxiter=100, M=scaling)[0]


def _share_of_step(
    free: Array,
    move: Array,
    limits: Limits,
    stiffness: float,
    first: float,
    of_norm: float,
    bend: float,
) -> float:
    """Where the slope along a step is a tenth of its `first`. The norm's part of that slope starts
    at `of_norm`, and rises by `bend`."""
    share, low, high = 1.0, 0.0, np.inf
    for _ in range(50):
        beta, curved = limits.beta(free - share * stiffness * move, stiffness)
        slope = of_norm + share * bend - beta @ move
        if abs(slope) <= abs(first) / 10:
            break
        low, high = (share, high) if slope < 0 else (low, share)
        share -= slope / (bend + stiffness * np.sum(move[curved] ** 2) + 1e-300)
        if not low < share < min(high, 100 * low + 1):
            share = min((low + high) / 2, 100 * low + 1)
    return share
