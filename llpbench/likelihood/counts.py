"""The likelihood of the bags' counts, given each row's probabilities p.

Rows are independent draws, so a bag's counts are Poisson-multinomial. That is solved by
`conditioning` where the counts are exact, and by `tilt` where tables overlap. Inexact counts and
large bags take the normal approximation of `linearised`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import rel_entr

from llpbench.aggregates import Totals
from llpbench.arrays import Array
from llpbench.likelihood.conditioning import condition, is_solvable
from llpbench.likelihood.linearised import Linearised
from llpbench.likelihood.link import FLOOR, base_logits, logit_gradient, moments, probabilities
from llpbench.likelihood.noise import LEAST_VARIANCE, Noise
from llpbench.likelihood.tilt import Tilt

# Where a step is taken at every tree: past these, the exact solver costs time and gains nothing.
LARGEST_EXACT, MOST_STATES_IN_A_STEP = 48, 200
MOST_STATES_FOR_A_NETWORK = 16_384  # any 16 rows of 10 classes; it costs less than their pass
SHORT_TILT = 0.1
SWEEPS_IN_A_STEP, SWEEPS_IN_A_SEARCH = 3, 30


@dataclass(frozen=True)
class CountLikelihood:
    """Each method takes the (m, K) probabilities of the rows. Gradients are in their logits."""

    totals: Totals
    noise: Noise = field(default_factory=Noise)

    @property
    def is_exact(self) -> bool:
        return self.totals.is_exact and len(self.totals.tables) == 1

    def exact(self, p: Array) -> tuple[float, Array]:
        """The log-likelihood of one table of exact counts, and its (m, K) gradient.

        A bag too large to solve contributes -KL(q || p), the leading term. Its gradient is q - p
        as well, so the two agree closely enough for a line search.
        """
        q, solved = condition(p, self.totals)
        tilted = np.isnan(solved)[self.totals.index]
        divergence = self.totals.weighted(rel_entr(q, np.maximum(p, FLOOR)))[tilted].sum()
        return float(np.nansum(solved) - divergence), self.totals.weighted(q - p)

    def in_full(self, p: Array) -> tuple[float, Array]:
        """The same as `exact`, of any one table, for a model that is free to be sure of every row.

        The leading term alone would flatten such a model, so a bag too large to solve is normal,
        with the variance that p gives it. Inexact counts have theirs held, as in `near`.
        """
        totals = self.totals
        if not self.is_exact:
            return self.near(p)(p)
        small = is_solvable(totals, MOST_STATES_FOR_A_NETWORK)
        mu, v = moments(p, totals)
        variance, weights = v + LEAST_VARIANCE, self._free_share / 2 * ~small[:, None]
        pull = (totals.counts - mu) / variance
        value = -np.sum(weights * (pull**2 * variance + np.log(2 * np.pi * variance)))
        in_mu, in_v = 2 * weights * pull, weights * (pull**2 - 1 / variance)
        slopes = in_mu[totals.index] + in_v[totals.index] * (1 - 2 * p)
        gradient = p * (slopes - np.sum(p * slopes, axis=1, keepdims=True))
        if len(rows := np.flatnonzero(small[totals.index])):
            q, solved = condition(p[rows], totals.of_rows(rows), MOST_STATES_FOR_A_NETWORK)
            value, gradient[rows] = value + np.nansum(solved), q - p[rows]
        return float(value), totals.weighted(gradient)

    def near(self, start: Array) -> Callable[[Array], tuple[float, Array]]:
        """The same as `exact`, of any tables, with their variances held at those of `start`."""
        totals = self.totals
        if len(totals.tables) > 1:
            self._aim(start)

            def tilted(p: Array) -> tuple[float, Array]:
                q = self._tilt(p, SWEEPS_IN_A_SEARCH)
                return self._tilt.log_likelihood(p, q), totals.weighted(q - p) * self._tilt.scale

            return tilted
        mu, v = moments(start, totals)
        residual, variance, _ = Linearised.of(totals, mu, v, self.noise)

        def normal(p: Array) -> tuple[float, Array]:
            gaps = mu + residual - moments(p, totals)[0]
            pulls = gaps / variance * self._free_share
            return -float(np.sum(gaps * pulls)) / 2, logit_gradient(p, totals, pulls)

        return normal

    def _aim(self, p: Array, share: float = 1) -> None:
        self._tilt.aim(p, [self.noise] * len(self.totals.tables), True, share)

    def gradient(self, p: Array) -> Array:
        """(m, K), under the noise, and by the cheapest approximation that will do."""
        totals = self.totals
        if len(totals.tables) > 1:
            # A full tilt curves, which flattens a model in small bags. A short one is straight.
            self._aim(p, SHORT_TILT)
            return totals.weighted(self._tilt(p, SWEEPS_IN_A_STEP) - p) * self._tilt.scale
        mu, v = moments(p, totals)
        if self._has_small_exact_counts:
            trust = 1 / (1 + self.noise.effect * v.mean(axis=1, keepdims=True))
            q = condition(p, totals, MOST_STATES_IN_A_STEP)[0]
            return totals.weighted((q - p) * trust[totals.index])
        pull = Linearised.of(totals, mu, v, self.noise).pull
        return logit_gradient(p, totals, pull * self._free_share)

    def of_held_out(self, p: Array) -> float:
        """The leading table's log-likelihood, up to a constant, by which to compare models on
        unseen bags. The variance is that at the overall shares, so that a model gains only by
        better means."""
        totals, sizes = self.totals, self.totals.sizes[:, None]
        mean = self.noise.reported(totals, *moments(p, totals)).mean
        residual = totals.nearest(mean / sizes) * sizes - mean
        normal = -(residual**2 / self._usual_variance).sum(axis=1) * self._free_share / 2
        if not self._has_small_exact_counts:
            return float(normal.sum())
        solved = condition(p, totals, MOST_STATES_IN_A_STEP)[1]
        return float(np.where(np.isnan(solved), normal, solved).sum())

    @cached_property
    def _usual_variance(self) -> Array:
        shares = probabilities(base_logits(self.totals)[None])
        mu = self.totals.sizes[:, None] * shares
        # The rows of a sample differ, so some of their variance is that of the sample.
        v = mu * (1 - shares) * (1 if self.totals.population is None else 0.8)
        return self.noise.reported(self.totals, mu, v).variance

    @cached_property
    def _tilt(self) -> Tilt:
        return Tilt(self.totals.tables)

    @cached_property
    def _has_small_exact_counts(self) -> bool:
        small = float(self.totals.sizes.mean()) <= LARGEST_EXACT
        return small and self.totals.is_exact and self.noise.scale == 0

    @property
    def _free_share(self) -> float:
        """Only K - 1 of a bag's K counts are free, so a sum over all K is scaled by this."""
        return 1 - 1 / len(self.totals.classes)
