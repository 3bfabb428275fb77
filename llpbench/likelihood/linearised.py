"""A table's counts as normal observations of the sums of their rows' probabilities."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from llpbench.aggregates import Totals
from llpbench.arrays import Array
from llpbench.likelihood.link import moments
from llpbench.likelihood.noise import ALL, Noise, Reported

LEAST_INFORMATION = 1e-12  # of a range, beside 1 for an exact count
EFFECTS = 0.0, 0.01, 0.03, 0.1, 0.3, 1.0
CLEARLY = 12  # in chi-squared: what an effect must gain to be found at all


class Linearised(NamedTuple):
    """Each field is (n, classes)."""

    residual: Array  # the count, minus its mean
    variance: Array
    reported: Reported

    @classmethod
    def of(
        cls, totals: Totals, mu: Array, v: Array, noise: Noise, classes: slice = ALL
    ) -> Linearised:
        """About the sums mu of the rows' probabilities p, and v of p (1 - p).

        A range stands as the one normal observation that has the same pull on mu, and the same
        information about it. So, for its pull, does a count with Laplace noise.
        """
        reported = noise.reported(totals, mu, v, classes)
        residual, variance = totals.counts[:, classes] - reported.mean, reported.variance.copy()
        if totals.laplace and totals.added is not None:
            added = totals.added[:, classes] * totals.sizes[:, None] ** 2
            at = (
                added > 0
                if totals.low is None
                else (added > 0) & (totals.low == totals.high)[:, classes]
            )
            variance[at] = _under_laplace(residual[at], (variance - added)[at], added[at])
        if totals.low is not None and totals.high is not None:
            low, high = totals.low[:, classes], totals.high[:, classes]
            # A range that ends at 4 holds what rounds to 4. One that starts at 0 holds all below.
            half, sizes = 0.5 / totals.denominators[:, None], totals.sizes[:, None]
            at, sd = low < high, np.sqrt(variance)
            ends = np.where(low > 0, low - half, -np.inf), np.where(high < 1, high + half, np.inf)
            shift, information = _within(
                *(((end * sizes - reported.mean) / sd)[at] for end in ends)
            )
            residual[at], variance[at] = sd[at] * shift / information, variance[at] / information
        return cls(residual, variance, reported)

    @property
    def pull(self) -> Array:
        """The slope of the log-likelihood in mu."""
        return self.residual * self.reported.slope / self.variance


def noise_found(p: Array, totals: Totals, scale: float | None = 0) -> Noise:
    """The likeliest effect in a table, given its rows' (m, K) probabilities; and the likeliest
    scale of its noise too, if that is None."""
    mu, v = moments(p, totals)

    def misfit(noise: Noise) -> float:
        mean, variance = noise.reported(totals, mu, v)[:2]
        residual = totals.nearest(mean / totals.sizes[:, None]) * totals.sizes[:, None] - mean
        deviance = (residual**2 / variance + np.log(variance))[totals.covered].mean(axis=1).sum()
        return float(deviance + CLEARLY * (noise.effect > 0))

    scales = np.geomspace(0.1, totals.denominators.max() + 1, 20) if scale is None else [scale]
    return min((Noise(effect, float(one)) for effect in EFFECTS for one in scales), key=misfit)


def _under_laplace(residual: Array, normal: Array, added: Array) -> Array:
    """The variance at which a normal error would pull as hard as this one does, whose two parts
    have the given variances. Laplace noise is often near 0, so it hides only half as much."""
    sd, scale = np.sqrt(normal.clip(1e-9 * added)), np.sqrt(added / 2)
    size = np.maximum(np.abs(residual), 1e-3 * sd)
    odds = log_ndtr(size / sd - sd / scale) - log_ndtr(-size / sd - sd / scale) - 2 * size / scale
    mixed = np.maximum(size * scale / np.tanh(odds / 2).clip(1e-12), normal)
    return np.where(sd < 30 * scale, mixed, normal + added)  # beyond that, rounding would decide


def _within(low: Array, high: Array) -> tuple[Array, Array]:
    """A standard normal that lies in a range: its mean, and 1 minus its variance."""
    sign = np.where(low > -high, -1, 1)  # mirrored into the lower tail, where logs are precise
    low, high = np.sort([sign * low, sign * high], axis=0).clip(-1e4, 1e4)
    log_mass = log_ndtr(high) + np.log(-np.expm1(log_ndtr(low) - log_ndtr(high) - 1e-15))
    at_low, at_high = np.exp(-(np.array([low, high]) ** 2) / 2 - log_mass) / np.sqrt(2 * np.pi)
    mean = at_low - at_high
    information = mean**2 + high * at_high - low * at_low
    return sign * mean, information.clip(LEAST_INFORMATION, 1)
