"""A start for linear SVR on many rows of few features, where SMO alone zigzags for long.

It takes proximal steps on the dual of `svm`. Each is a smooth problem in the weights w and bias b,

    |w|^2 / 2 + max over beta of
        beta.(target - Xw - b) - tube.|beta| - |beta - before|^2 / (2 sigma),

which Newton's method solves with a d x d system (the semismooth Newton method of Li et al. 2018).
"""

import numpy as np

from llpbench.arrays import Array
from llpbench.methods.svm.smo import TOLERANCE


def near_optimal_dual(X: Array, target: Array, cost: float, tube: Array) -> Array:
    """For a centred X."""
    rows = np.c_[X, np.ones(len(X))]
    ridge = np.r_[np.ones(X.shape[1]), 0]
    weights, beta = np.zeros(len(ridge)), np.zeros(len(X))
    for sigma in cost * 4.0 ** np.arange(12):
        before = beta
        weights, beta = _proximal_step(rows, ridge, target, cost, tube, sigma, before, weights)
        if np.abs(beta - before).max() / sigma < TOLERANCE / 4:
            break
    return beta


def _proximal_step(
    rows: Array,
    ridge: Array,
    target: Array,
    cost: float,
    tube: Array,
    sigma: float,
    before: Array,
    weights: Array,
) -> tuple[Array, Array]:
    def evaluate(weights: Array) -> tuple[float, Array]:
        residual = target - rows @ weights
        moved = before + sigma * residual
        beta = np.sign(moved) * (np.abs(moved) - sigma * tube).clip(0, cost)
        inner = (
            beta @ residual - tube @ np.abs(beta) - (beta - before) @ (beta - before) / (2 * sigma)
        )
        return float(ridge @ weights**2 / 2 + inner), beta

    value, beta = evaluate(weights)
    for _ in range(50):
        gradient = ridge * weights - beta @ rows
        free = rows[(beta != 0) & (np.abs(beta) < cost)]
        step = -np.linalg.solve(np.diag(ridge + 1e-6) + sigma * (free.T @ free), gradient)
        if -gradient @ step < 1e-13 * (1 + abs(value)):
            break
        for length in 0.5 ** np.arange(40):
            trial = evaluate(weights + length * step)
            if trial[0] <= value + 1e-4 * length * (gradient @ step):
                break
        weights, (value, beta) = weights + length * step, trial
    return weights, beta
