"""How far a reported count strays from its expectation mu = sum_i p_i:

    variance = f v + u s + effect v^2 + noise,    v = sum_i p_i (1 - p_i),  s = sum_i (p_i - mean)^2

The sums are over a bag's rows, with their weights. Where those rows are the whole bag, f = 1 and
u = 0. Where they are a share f of it, its own randomness counts for less, and the sample's error is
added: u = 1 - f, and more for unequal survey weights. `effect` is the variance of a shift in all
the bag's logits, for whatever bags differ in that the columns do not show. The noise was added to
the count on purpose.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from llpbench.aggregates import Totals
from llpbench.arrays import Array

LEAST_VARIANCE = 0.02  # no count is so certain that one wrong row could dominate a fit
ALL = slice(None)


class Reported(NamedTuple):
    """The distribution of some counts as they are reported. Each field is (n, classes)."""

    mean: Array
    variance: Array
    slope: Array  # of that mean in mu
    of_rows: Array  # the part of the variance that tables over the same rows have in common


@dataclass
class Noise:
    """The parts of the variance that are fitted."""

    effect: float = 0.0
    scale: float = 0.0  # of Laplace noise, where a table does not state its own

    def reported(self, totals: Totals, mu: Array, v: Array, classes: slice = ALL) -> Reported:
        sizes, (coverage, spread) = totals.sizes[:, None], sampling(totals)
        of_rows = v
        if totals.population is not None:
            of_rows = coverage * v + spread * (mu * (1 - mu / sizes) - v).clip(0)
        variance, mean, slope = of_rows + self.effect * v**2, mu, np.ones_like(mu)
        stated = np.nan if totals.added is None else totals.added[:, classes] * sizes**2
        if self.scale > 0 and totals.population is None and totals.proportions.min() >= 0:
            clipped = self.if_clipped(sizes, mu, variance)
            mean, variance, slope = np.where(np.isnan(stated), clipped, (mu, variance, slope))
        elif self.scale > 0:
            variance = variance + np.isnan(stated) * 2 * (self.scale * coverage) ** 2
        least = LEAST_VARIANCE * np.minimum(coverage, 1) ** 2
        return Reported(mean, variance + np.nan_to_num(stated) + least, slope, of_rows)

    def if_clipped(self, sizes: Array, mu: Array, variance: Array) -> tuple[Array, Array, Array]:
        """The mean, variance and slope of a noisy count that was clipped to 0..size, as is assumed
        if none lies outside. That pulls it towards the middle, and flattens its response to mu."""
        # Noise passes 0 with probability exp(-k / scale) / 2; `low` is twice the mean of that over
        # a Poisson true count k, and `high` is the same for the other end.
        rate = -np.expm1(-1 / self.scale)
        low, high = np.exp(-rate * mu), np.exp(-rate * (sizes - mu))
        bias, slope = self.scale * (low - high) / 2, 1 - self.scale * rate * (low + high) / 2
        tails = (1 - rate) * (low * mu + high * (sizes - mu))
        added = self.scale**2 * (2 - low - high) - self.scale * tails - bias**2
        return mu + bias, slope**2 * variance + np.maximum(added, 0), slope


def sampling(totals: Totals) -> tuple[Array, Array]:
    """(n, 1) each, or (1, 1): f and u."""
    if totals.population is None:
        return np.ones((1, 1)), np.zeros((1, 1))
    coverage, inequality = totals.sizes / totals.population, np.ones(1)
    if totals.survey and totals.weights is not None:
        inequality = np.bincount(totals.index, totals.weights**2) / totals.sizes
    return coverage[:, None], np.abs(inequality - coverage)[:, None]
