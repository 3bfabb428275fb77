"""From the rows' logits to their probabilities and the moments of their bags' counts, and back."""

import numpy as np
from scipy.special import softmax

from llpbench.aggregates import Totals
from llpbench.arrays import Array
from llpbench.jit import FLOAT, INT, compiled, reads, writes

FLOOR = 1e-12  # a model that rules a class out must still yield to a count that includes it


def base_logits(totals: Totals) -> Array:
    """(outputs,) the logits of the overall class shares. Two classes have one output."""
    logs = np.log(totals.counts.sum(axis=0).clip(0) + 0.5)
    return logs[1:] - logs[0] if len(logs) == 2 else logs


def probabilities(logits: Array) -> Array:
    """(m, K), from (m, outputs) logits."""
    if logits.shape[1] > 1:
        return softmax(logits, axis=1)
    p, odds = np.empty((len(logits), 2)), np.negative(logits[:, 0], dtype=float)
    with np.errstate(over="ignore"):
        _fill_probabilities(np.exp(odds, out=odds), p)
    return p


def moments(p: Array, totals: Totals) -> tuple[Array, Array]:
    """(n, classes) each: the mean and the variance of the counts."""
    mean, variance = np.zeros((2, len(totals.proportions), p.shape[1]))
    index = totals.index.astype(np.int64, copy=False)
    _add_moments(np.ascontiguousarray(p), index, totals.row_weights, mean, variance)
    return mean, variance


def logit_gradient(p: Array, totals: Totals, slopes: Array) -> Array:
    """(m, K): the gradient in the logits, of a function with (n, K) slopes in the mean counts."""
    gradient = np.empty(p.shape)
    _chain(np.ascontiguousarray(p), totals.index, np.ascontiguousarray(slopes), gradient)
    return totals.weighted(gradient)


@compiled(reads(FLOAT), writes(FLOAT, 2))
def _fill_probabilities(odds_against: Array, p: Array) -> None:
    for i in range(len(p)):
        p[i, 1] = 1 / (1 + odds_against[i])
        p[i, 0] = 1 - p[i, 1]


@compiled(reads(FLOAT, 2), reads(INT), reads(FLOAT), writes(FLOAT, 2), writes(FLOAT, 2))
def _add_moments(p: Array, index: Array, weights: Array, mean: Array, variance: Array) -> None:
    for i in range(len(p)):
        for c in range(p.shape[1]):
            mean[index[i], c] += weights[i] * p[i, c]
            variance[index[i], c] += weights[i] * p[i, c] * (1 - p[i, c])


@compiled(reads(FLOAT, 2), reads(INT), reads(FLOAT, 2), writes(FLOAT, 2))
def _chain(p: Array, index: Array, slopes: Array, gradient: Array) -> None:
    for i in range(len(p)):
        average = 0.0
        for c in range(p.shape[1]):
            average += p[i, c] * slopes[index[i], c]
        for c in range(p.shape[1]):
            gradient[i, c] = p[i, c] * (slopes[index[i], c] - average)
