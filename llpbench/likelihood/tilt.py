"""Condition rows on several tables at once, or on counts that are not exact.

Each bag tilts its rows' logits by some t: q_i = softmax(log p_i + the t of i's bags). The tilts
are those at which every bag has

    sum_i q_i + slack t = its count.

An exact count has no slack. A table that only repeats what the others say needs no tilt of its
own, so no row is counted twice. This is the saddle point of the counts' joint distribution.
"""

from collections.abc import Sequence

import numpy as np

from llpbench.aggregates import Totals
from llpbench.arrays import Array
from llpbench.jit import FLOAT, INT, compiled, reads, writes
from llpbench.likelihood.linearised import Linearised, noise_found
from llpbench.likelihood.link import FLOOR, moments
from llpbench.likelihood.noise import Noise, sampling

SETTLED = 0.01  # standard deviations between any count and its rows
MOST_SWEEPS, FEWEST_SWEEPS = 200, 12
MOST_VISITS = 3000  # of a table: with more tables, one sweep visits each margin more often


class Tilt:
    """Solved one table at a time, and from where the last call left off."""

    def __init__(self, tables: Sequence[Totals]) -> None:
        self.tables, self.tilts = tables, [np.zeros(t.proportions.shape) for t in tables]
        self._weights = tables[0].row_weights
        self._free_share = 1 - 1 / len(tables[0].classes)  # of K counts, K - 1 are free
        self.scale = 1.0

    def aim(
        self, p: Array, noises: Sequence[Noise], effects_are_noise: bool, share: float = 1
    ) -> None:
        """Set each count and its slack, as they are near these probabilities. A bag's unexplained
        effect is noise to a model's fit, but does belong to the bag's rows. Only a `share` of
        each residual is aimed at."""
        self._counts, self._slacks, scales = [], [], []
        for table, noise in zip(self.tables, noises, strict=True):
            mu, v = moments(p, table)
            residual, variance, reported = Linearised.of(table, mu, v, noise)
            variance, v = variance / reported.slope**2, v + FLOOR
            if effects_are_noise:
                signal = reported.of_rows + FLOOR
            else:
                signal = sampling(table)[0].clip(max=1) * v + noise.effect * v**2
            self._counts.append(mu + share * residual / reported.slope)
            self._slacks.append(v * (variance / signal - 1).clip(0) / self._free_share)
            scales.append(v.sum() / signal.sum())
        self.scale = float(np.mean(scales)) / share  # from q - p to the likelihood's gradient

    def __call__(self, p: Array, sweeps: int = 0) -> Array:
        """(m, K) posteriors."""
        q = np.maximum(p, FLOOR, order="C")
        for table, tilt in zip(self.tables, self.tilts, strict=True):
            if tilt.any():
                self._move(q, table, tilt, table)
        last, step = self.tables[0], 0 * self.tilts[0]
        for _ in range(
            sweeps or np.clip(MOST_VISITS // len(self.tables), FEWEST_SWEEPS, MOST_SWEEPS)
        ):
            worst = 0.0
            for table, tilt, count, slack in self._each():
                mu, v = self._move(q, last, step, table)
                gap, variance = count - mu - slack * tilt, v + self._free_share * slack + FLOOR
                # Newton's step x in the log-odds, cut to log(1 + x), can never overshoot.
                last, step = table, self._free_share * np.sign(gap) * np.log1p(abs(gap) / variance)
                tilt += step
                worst = max(worst, (gap**2 / variance).max())
            if worst < SETTLED**2:
                break
        self._move(q, last, step, last)
        return q

    def log_likelihood(self, p: Array, q: Array) -> float:
        """Up to a constant. `q` is what the last call gave for `p`. The sum is of the dual's terms,
        whose error is second order in that of the tilts."""
        likeliest = np.arange(len(q)), q.argmax(axis=1)
        value = self._weights @ np.log(np.maximum(p[likeliest], FLOOR) / q[likeliest])
        for table, tilt, count, slack in self._each():
            value += self._weights @ tilt[table.index, likeliest[1]]
            value -= np.sum(tilt * (count - slack * tilt / 2))
        return float(value * self.scale)

    def _each(self) -> zip[tuple[Totals, Array, Array, Array]]:
        return zip(self.tables, self.tilts, self._counts, self._slacks, strict=True)

    def _move(self, q: Array, table: Totals, step: Array, onward: Totals) -> Array:
        """Tilt q by one table's step. In the same pass, sum its moments for the next table."""
        sums = np.zeros((2, *onward.proportions.shape))
        factors = np.exp((step - step.max(axis=1, keepdims=True)).clip(-30))
        bags, onward_bags = (t.index.astype(np.int64, copy=False) for t in (table, onward))
        _scale_and_sum(q, bags, factors, onward_bags, self._weights, *sums)
        return sums


def posteriors(p: Array, tables: Sequence[Totals], scale: float | None = 0) -> Array:
    """(m, K): what the rows' classes are likely to be, given all the counts. `scale` is that of any
    noise that the tables do not state, or None if it has to be found.

    An inexact table pulls harder if its bags clearly differ in ways that p does not show.
    """
    noises = [Noise() if t.is_exact and scale == 0 else noise_found(p, t, scale) for t in tables]
    tilt = Tilt(tables)
    tilt.aim(p, noises, effects_are_noise=False)
    return tilt(p)


@compiled(
    *(writes(FLOAT, 2), reads(INT), reads(FLOAT, 2), reads(INT), reads(FLOAT)),
    *(writes(FLOAT, 2), writes(FLOAT, 2)),
)
def _scale_and_sum(
    q: Array, bags: Array, factors: Array, onward: Array, weights: Array, mu: Array, v: Array
) -> None:
    for i in range(len(q)):
        bag, into, total = np.uint64(bags[i]), np.uint64(onward[i]), 0.0
        for c in range(q.shape[1]):
            total += q[i, c] * factors[bag, c]
        for c in range(q.shape[1]):
            share = q[i, c] = max(q[i, c] * factors[bag, c] / total, 1e-100)
            mu[into, c] += weights[i] * share
            v[into, c] += weights[i] * share * (1 - share)
