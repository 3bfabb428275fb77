"""The likelihood of the bags' counts, given each row's probabilities p.

Rows are independent draws, so a bag's counts are Poisson-multinomial. That is solved by
`conditioning` where the counts are exact. Noisy counts and large bags take the normal
approximation instead, whose mean and variance come from `noise`.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from llpbench.aggregates import Totals
from llpbench.arrays import Array
from llpbench.likelihood.conditioning import FLOOR, condition
from llpbench.likelihood.link import base_logits, logit_gradient, moments, probabilities
from llpbench.likelihood.noise import Noise

# Where a step is taken at every tree: past these, the exact solver costs time and gains nothing.
LARGEST_EXACT, MOST_STATES_IN_A_STEP = 48, 200


class Linearised(NamedTuple):
    """The normal approximation to some counts, about the sums mu of their rows' probabilities."""

    residual: Array  # the count, minus its mean
    variance: Array
    slope: Array  # of that mean in mu

    @classmethod
    def of(cls, counts: Array, sizes: Array, mu: Array, v: Array, noise: Noise) -> "Linearised":
        """`v` holds the sums of p (1 - p)."""
        mean, variance, slope = noise.moments(sizes, mu, v)
        return cls(counts - mean, variance, slope)


@dataclass(frozen=True)
class CountLikelihood:
    """Each method takes the (m, K) probabilities of the rows. Gradients are in their logits."""

    totals: Totals
    noise: Noise = field(default_factory=Noise)

    def exact(self, p: Array) -> tuple[float, Array]:
        """The log-likelihood of counts without noise, and its (m, K) gradient.

        A bag too large to solve contributes -KL(q || p), the leading term. Its gradient is q - p
        as well, so the two agree closely enough for a line search.
        """
        q, solved = condition(p, self.totals)
        tilted = np.isnan(solved)[self.totals.index]
        divergence = rel_entr(q[tilted], np.maximum(p[tilted], FLOOR)).sum()
        return float(np.nansum(solved) - divergence), q - p

    def gradient(self, p: Array) -> Array:
        """(m, K), under the noise, and by the cheaper of the two approximations that will do."""
        mu, v = moments(p, self.totals)
        if self._has_small_exact_counts:
            trust = 1 / (1 + self.noise.effect * v.mean(axis=1, keepdims=True))
            q = condition(p, self.totals, MOST_STATES_IN_A_STEP)[0]
            return (q - p) * trust[self.totals.index]
        residual, variance, slope = self._linearised(mu, v)
        return logit_gradient(p, self.totals, residual * slope / variance * self._free_share)

    def of_held_out(self, p: Array) -> float:
        """The log-likelihood, up to a constant, by which to compare models on unseen bags. The
        variance is that at the overall shares, so that a model gains only by better means."""
        sizes, shares = self.totals.sizes[:, None], probabilities(base_logits(self.totals)[None])
        residual = self._linearised(*moments(p, self.totals)).residual
        variance = self._linearised(sizes * shares, sizes * shares * (1 - shares)).variance
        normal = -(residual**2 / variance).sum(axis=1) * self._free_share / 2
        if not self._has_small_exact_counts:
            return float(normal.sum())
        solved = condition(p, self.totals, MOST_STATES_IN_A_STEP)[1]
        return float(np.where(np.isnan(solved), normal, solved).sum())

    def _linearised(self, mu: Array, v: Array) -> Linearised:
        return Linearised.of(self.totals.counts, self.totals.sizes[:, None], mu, v, self.noise)

    @property
    def _has_small_exact_counts(self) -> bool:
        return self.noise.scale == 0 and self.totals.sizes.mean() <= LARGEST_EXACT

    @property
    def _free_share(self) -> float:
        """Only K - 1 of a bag's K counts are free, so a sum over all K is scaled by this."""
        return 1 - 1 / len(self.totals.classes)
