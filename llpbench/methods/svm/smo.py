"""One dual solver for SVMs and SVR. Over beta, with f = K beta + b, it minimises

    beta' K beta / 2 - target . beta + tube . |beta|,     low <= beta <= high,  sum(beta) = 0.

An SVM has target y, no tube, and the box between 0 and C y. SVR has the box [-C, C].
The rows that are furthest from optimal form a working set, which SMO solves on its small kernel.
"""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from llpbench.arrays import Array
from llpbench.jit import FLOAT, INT, compiled, reads, writes
from llpbench.methods.ranks import select
from llpbench.methods.svm import primal
from llpbench.methods.svm.kernels import Kernel

WORKING_SET = 128  # new rows in a set
KEPT = 256  # the most rows that stay from the set before
MOST_SETS = 100_000
TOLERANCE = 1e-3  # the largest violation of the optimality conditions, as in LIBSVM
ROUGH = 0.1  # LIBLINEAR's; enough for a step on the way

# The rows of the (5, m) state that the compiled loops work on.
BETA, GRADIENT, LOW, HIGH, TUBE = range(5)
LARGEST = 2**63 - 1


class Dual(NamedTuple):
    beta: Array
    scores: Array  # K beta, without the bias
    bias: float


def classify(
    kernel: Kernel,
    y: Array,
    C: float,
    alpha: Array,
    bias: bool = True,
    tol: float = TOLERANCE,
    near: Dual | None = None,
) -> Dual:
    """The SVM for labels y in {-1, 1}, warm-started from the multipliers `alpha`."""
    low, high = np.minimum(C * y, 0), np.maximum(C * y, 0)
    if rows := kernel.by_rows():
        start = (near.beta, near.bias) if near else (alpha * y, 0.0)
        limits = primal.Limits(y, low, high)
        return Dual(*primal.solve(replace(rows, bias=bias), limits, alpha * y, *start, tol))
    return solve(kernel, y, low, high, 0.0, alpha * y, bias, tol, near)


def solve(
    kernel: Kernel,
    target: Array,
    low: Array | float,
    high: Array | float,
    tube: Array | float,
    start: Array,
    bias: bool = True,
    tol: float = TOLERANCE,
    near: Dual | None = None,
) -> Dual:
    """`near` is any point with its scores. Only where `start` differs from it is K consulted."""
    m = len(target)
    # Without a bias, one more variable, free and absent from the objective, soaks up the sum.
    size = m + (not bias)
    state = np.zeros((5, size))
    state[LOW], state[HIGH] = -np.inf, np.inf
    beta, gradient = state[BETA, :m], state[GRADIENT, :m]
    beta[:], state[LOW, :m], state[HIGH, :m], state[TUBE, :m] = start, low, high, tube
    if near is None:
        gradient[:] = kernel.times(beta) - target
    else:
        (rows,) = (np.abs(beta - near.beta) > 1e-12 * np.abs(beta)).nonzero()
        gradient[:] = near.scores - target + kernel.times(beta[rows] - near.beta[rows], rows)
    if bias and abs(beta.sum()) > 1e-9 * np.abs(beta).max():
        rows, values = _balanced(beta, gradient)
        gradient += kernel.times(values - beta[rows], rows)
        beta[rows] = values

    (costs, work), room, count = np.empty((2, 2, size)), np.empty(m, int), 0
    for _ in range(MOST_SETS):
        _, rise, fall = _worst_pair(state, costs)
        if -(rise + fall) < tol:
            break
        rows = room[: (count := _working_set(costs, room, count, work))]
        part = state.take(rows if bias else np.append(rows, m), axis=1)
        # Solving a set much further than the rows outside it are solved would be wasted.
        enough = tol / 2 if count == m else max(tol / 2, -(rise + fall) / 10)
        _smo(*kernel.block(rows), part, enough)
        change, beta[rows] = part[BETA, :count] - beta[rows], part[BETA, :count]
        (moved,) = change.nonzero()
        gradient += kernel.times(change[moved], rows[moved])
    else:
        warnings.warn("The SVM did not converge: scale X.", ConvergenceWarning, stacklevel=2)
    ends = [end for end in (-rise, fall) if abs(end) < np.inf]  # one class alone bounds one side
    return Dual(beta, gradient + target, sum(ends) / len(ends) if bias else 0.0)


def _balanced(beta: Array, gradient: Array) -> tuple[Array, Array]:
    """The entries whose shrinking costs least, and the values that restore sum(beta) = 0."""
    sign, excess = np.sign(beta.sum()), abs(beta.sum())
    rows = np.flatnonzero(sign * beta > 0)
    rows = rows[np.argsort(-sign * gradient[rows])]
    sizes = sign * beta[rows]
    left = np.cumsum(sizes) - excess
    return rows[left < sizes], sign * left[left < sizes].clip(0)


@compiled(reads(FLOAT, 2), writes(INT), INT, writes(FLOAT, 2))
def _working_set(costs: Array, rows: Array, count: int, work: Array) -> int:
    """Replaces the first `count` of `rows`, and returns how many there now are. They are the rows
    that are furthest from optimal, and those of the last set that are at no bound: without them,
    successive sets undo each other."""
    m, chosen, kept = len(rows), work[1], 0
    for k in range(m):
        chosen[k] = m <= 2 * WORKING_SET
    for k in rows[:count]:
        if costs[0, k] + costs[1, k] < np.inf and kept < KEPT:
            chosen[k], kept = 1, kept + 1
    for side in range(2 if m > 2 * WORKING_SET else 0):
        for k in range(m):
            work[0, k] = -costs[side, k]
        cut, ties = select(work[0], m, WORKING_SET // 2)
        for k in range(m):
            if -costs[side, k] > cut or (-costs[side, k] == cut and ties > 0):
                chosen[k], ties = 1, ties - (-costs[side, k] == cut)
    count = 0
    for k in range(m):
        rows[count] = k
        count += chosen[k] > 0
    return count


@compiled(writes(FLOAT))
def _argmin(values: Array) -> int:
    """The compiler vectorises a minimum of integers but not of floats, so this compares the
    floats' bits, flipped where they are negative."""
    bits, least = values.view(np.int64), LARGEST
    for k in range(len(bits)):
        least = min(least, bits[k] ^ (bits[k] >> 63 & LARGEST))
    least ^= least >> 63 & LARGEST
    first = len(bits)
    for k in range(len(bits)):
        first = min(first, k if bits[k] == least else len(bits))
    return first


@compiled(writes(FLOAT, 2), writes(FLOAT, 2))
def _worst_pair(state: Array, costs: Array) -> tuple[int, float, float]:
    """Fill in the objective's slope on raising (row 0) and on lowering (row 1) each beta; infinite
    at a bound. Returns the best beta to raise, and the least slope of each kind. The point is
    optimal when their sum is not negative."""
    rises, falls = costs[0], costs[1]
    beta, gradient, low, high, tube = (
        state[BETA],
        state[GRADIENT],
        state[LOW],
        state[HIGH],
        state[TUBE],
    )
    for k in range(len(beta)):
        rise = gradient[k] + (tube[k] if beta[k] >= 0 else -tube[k])
        rises[k] = rise if beta[k] < high[k] else np.inf
    for k in range(len(beta)):
        fall = -gradient[k] + (tube[k] if beta[k] <= 0 else -tube[k])
        falls[k] = fall if beta[k] > low[k] else np.inf
    i = _argmin(rises)
    return i, rises[i], falls[_argmin(falls)]


@compiled(reads(FLOAT, 2), reads(INT), reads(FLOAT, 2), INT, writes(FLOAT))
def _fill_row(whole: Array, at: Array, signs: Array, i: int, row: Array) -> None:
    """Row i of a `Block`. The variable that stands in for a bias has only zeros."""
    for k in range(len(row)):
        row[k] = 0.0
    if i == len(at):
        return
    for t in range(len(signs)):
        for k in range(len(at)):
            row[k] += signs[t, i] * signs[t, k]
    source = whole[at[i]]
    for k in range(len(at)):
        row[k] = source[np.uint32(at[k])] * (row[k] if len(signs) else 1.0)


@compiled(reads(FLOAT, 2), reads(INT), reads(FLOAT, 2), writes(FLOAT, 2), FLOAT, allocates=True)
def _smo(whole: Array, at: Array, signs: Array, state: Array, tol: float) -> None:
    """Raise one beta and lower another, the pair chosen by second-order gain (Fan et al. 2005)."""
    size = state.shape[1]
    K, is_filled = np.empty((size, size)), np.zeros(size)
    costs, changes, diagonal = np.empty((2, size)), np.empty(size), np.zeros(size)
    for k in range(len(at)):
        diagonal[k] = whole[at[k], at[k]]  # the signs' squares sum to 1
    for _ in range(50 * size):
        i, rise, fall = _worst_pair(state, costs)
        if -(rise + fall) < tol:
            return
        if not is_filled[i]:
            is_filled[i] = 1
            _fill_row(whole, at, signs, i, K[i])
        for k in range(size):
            slope, bend = rise + costs[1, k], diagonal[i] + diagonal[k] - 2 * K[i, k]
            changes[k] = slope * abs(slope) / (abs(bend) + 1e-12)
        j = _argmin(changes)
        if not is_filled[j]:
            is_filled[j] = 1
            _fill_row(whole, at, signs, j, K[j])

        # A step ends at a bound, or at 0, where the tube changes the slope.
        old_i, old_j = state[BETA, i], state[BETA, j]
        top, bottom = 0.0 if old_i < 0 else state[HIGH, i], 0.0 if old_j > 0 else state[LOW, j]
        step = min(changes[j] / (rise + costs[1, j]), top - old_i, old_j - bottom)
        state[BETA, i] = top if step == top - old_i else old_i + step
        state[BETA, j] = bottom if step == old_j - bottom else old_j - step
        for k in range(size):
            state[GRADIENT, k] += step * (K[i, k] - K[j, k])
