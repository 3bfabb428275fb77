"""Bayesian logistic regression on counts, with prior variances chosen by the evidence:

    k_j ~ Normal(sum_{i in bag j} sigmoid(x_i.w + b), noise_j),
    w_f ~ Normal(0, s_f exp(h_all + h_kind(f) + h_column(f))),        h ~ Normal(0, SPREADS^2).

Each round linearises the counts in w and solves that linear model, a Gauss-Newton step. It then
takes a scoring step in h and in the noise, up the linear model's marginal likelihood. Few bags
leave h near 0; many single out the columns that matter. Classes are fitted against the rest, and
share h and the noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.special import expit, logit

from llpbench.aggregates import Totals
from llpbench.arrays import Array
from llpbench.likelihood.counts import Linearised
from llpbench.likelihood.noise import Noise
from llpbench.methods.auto.design import BinnedDesign

INTERCEPT_VARIANCE = 25.0
# Random bags confound nothing with the class, so they can afford a wider prior. These multiply the
# variances of lines, curves, levels, principal components and kernel components.
IF_RANDOM = 1.5, 8.0, 1.5, 12.0, 1.0
SPREADS = 1.0, 0.7, 1.5  # of h_all, h_kind and h_column
EFFECT, SCALE = 0.1, 0.7  # the prior medians of the noise's two parts
NOISE_SPREADS = np.array([1.0, 3.0])  # of their log-variances
UNEVEN = 0.005  # bags that explain this share of the features' variance are halfway to uneven
ROUNDS = 8
LONGEST_STEP = 1.5  # in logits or log-variances; the linearisation holds no further
MOST_ENTRIES = 60_000_000  # of the Jacobian. Bags past it are not used in this part of the fit


@dataclass
class Fit:
    weights: Array  # (d + 1, outputs), the intercept last; one output for two classes
    fold_weights: Array  # (folds, d + 1, outputs): each had one fold of bags been left out
    noise: Noise


def logits(design: BinnedDesign, codes: Array, weights: Array) -> Array:
    return design.times(codes, weights[:-1]) + weights[-1]


def fit_counts(
    design: BinnedDesign, codes: Array, bags: Totals, fold: Array, noisy: bool = False
) -> Fit:
    """`fold` gives each bag's fold, from 0, or -1 for none."""
    problem = _Problem(design, codes, bags)
    width, effects, uneven = len(design.mean) + 1, _effects(design), problem.unevenness()
    median = Noise(EFFECT * uneven, SCALE if noisy or not bags.are_whole else 0.0)
    prior = np.r_[np.array(IF_RANDOM)[design.kind] ** (1 - uneven), INTERCEPT_VARIANCE]
    h, g = np.zeros(effects.shape[1]), np.zeros(2)  # of the prior, and of the noise
    weights = np.zeros((width, problem.counts.shape[1]))
    weights[-1] = logit((problem.counts.sum(axis=0) + 0.5) / (len(codes) + 1))
    fold_weights = np.zeros((fold.max() + 1, *weights.shape))

    for turn in range(ROUNDS):
        sd = np.sqrt(prior * np.exp(effects @ h))
        noise = _scaled(median, NOISE_SPREADS * g)
        # The first linearisation, about w = 0, is too poor to judge the prior by.
        tunes = 0 < turn < ROUNDS - 1
        prior_slope, noise_slope = EvidenceSlope(width), EvidenceSlope(2)
        for c, p in enumerate(expit(logits(design, codes, weights)).T):
            sums, model = problem.linear_model(c, p, weights[:, c], sd, noise)
            weights[:, c] += problem.shortened(sd * model.u - weights[:, c])
            if tunes:
                prior_slope.add_prior(model.u, model.covariance)
                pulls, slopes = _sensitivities(noise, *sums)
                noise_slope.add_noise(pulls, slopes, model.residual, model.J, model.covariance)
            elif turn > 0:
                for f, own in enumerate(fold_weights):
                    own[:, c] = weights[:, c] - sd * model.owed_to(fold[problem.used] == f)
        if tunes:
            h += prior_slope.step(effects, h)
            g += noise_slope.step(sparse.csr_array(np.diag(NOISE_SPREADS)), g)
    return Fit(weights, fold_weights, noise)


class _LinearModel:
    """The posterior of u in z = J u + e, where u and e are both standard normal."""

    def __init__(self, J: Array, z: Array) -> None:
        self.J, self.precision = J, J.T @ J + np.eye(J.shape[1])
        self.covariance = _inverse(self.precision)
        self.u = self.covariance @ (J.T @ z)
        self.residual = z - J @ self.u

    def owed_to(self, bags: Array) -> Array:
        """The part of u that would be lost with some of the bags."""
        J = self.J[bags]
        return np.linalg.solve(self.precision - J.T @ J, J.T @ self.residual[bags])


class _Problem:
    """The rows and the counts, which no round changes."""

    def __init__(self, design: BinnedDesign, codes: Array, bags: Totals) -> None:
        self.design, self.codes, self.bags = design, codes, bags
        self.counts = bags.counts[:, 1:] if len(bags.classes) == 2 else bags.counts
        self.used = _spread(len(self.counts), MOST_ENTRIES // (len(design.mean) + 1))
        self.sample = codes[_spread(len(codes), 2000)]

    def linear_model(
        self, c: int, p: Array, weights: Array, sd: Array, noise: Noise
    ) -> tuple[tuple[Array, ...], _LinearModel]:
        """Class c's counts, linearised at these weights and whitened, in u = weights / sd.
        With it come the sums that `Linearised.of` took."""
        used = self.used
        J = self.design.bag_sums(self.codes, p * (1 - p), self.bags, used)
        mu = (self.bags.membership @ p)[used]
        sums = self.counts[used, c], self.bags.sizes[used], mu, J[:, -1].copy()
        residual, variance, slope = Linearised.of(*sums, noise)
        J *= (slope / np.sqrt(variance))[:, None]
        z = residual / np.sqrt(variance) + J @ weights
        J *= sd
        return sums, _LinearModel(J, z)

    def shortened(self, step: Array) -> Array:
        length = np.sqrt(np.mean(logits(self.design, self.sample, step[:, None]) ** 2))
        return step / max(1, length / LONGEST_STEP)

    def unevenness(self) -> float:
        """Near 0 if the bags look like random draws, and near 1 if not. Bags that differ in no
        column by more than chance are unlikely to differ in anything else."""
        sums = self.design.bag_sums(self.codes, np.ones(len(self.codes)), self.bags, self.used)
        sizes = sums[:, -1]
        between = np.einsum("jf,jf,j->", sums[:, :-1], sums[:, :-1], 1 / sizes)
        total = np.mean(self.design.rows(self.sample) ** 2, axis=0).sum()
        excess = max(between / total - (len(sizes) - 1), 0) / sizes.sum()
        return float(max(excess / (excess + UNEVEN), 0.01))


class EvidenceSlope:
    """The gradient and the curvature of the log-evidence in some log-variances. The curvature is
    Fisher's, raised where the data are larger than expected, since a step would overshoot there."""

    def __init__(self, size: int) -> None:
        self.gradient, self.curvature = np.zeros(size), np.zeros((size, size))

    def add_prior(self, u: Array, covariance: Array) -> None:
        learnt = np.eye(len(u)) - covariance
        excess = u**2 - np.diag(learnt)
        self.gradient += excess / 2
        self.curvature += learnt**2 / 2 + np.diag(np.maximum(excess, 0) / 4)

    def add_noise(
        self, pulls: Array, slopes: Array, residual: Array, J: Array, covariance: Array
    ) -> None:
        """`pulls` and `slopes` (2, n) are the derivatives of each bag's mean and log-variance."""
        if len(J) <= 4 * len(covariance):
            free = 1 - np.sum(J @ covariance * J, axis=1)
        else:  # every leverage is small, so their mean will do
            free = np.full(len(J), 1 - (len(covariance) - np.trace(covariance)) / len(J))
        self.gradient += pulls @ residual + slopes @ (residual**2 - free) / 2
        absorbed = pulls @ J  # the weights would take up this much of a move in the means
        self.curvature += pulls @ pulls.T - absorbed @ covariance @ absorbed.T
        self.curvature += slopes * free * np.maximum(free, residual**2) @ slopes.T / 2

    def step(self, effects: sparse.csr_array, h: Array) -> Array:
        """Newton's step in h ~ Normal(0, I), where the log-variances are `effects @ h`."""
        curvature = effects.T @ (effects.T @ self.curvature).T + np.eye(len(h))
        step = np.linalg.solve(curvature, effects.T @ self.gradient - h)
        return step / max(1, np.abs(effects @ step).max() / LONGEST_STEP)


def _effects(design: BinnedDesign) -> sparse.csr_array:
    """(d + 1, groups): how each standardised h moves each weight's log-variance."""
    features = np.arange(len(design.kind))
    groups = zip(SPREADS, [0 * features, design.kind, design.column], strict=True)
    blocks = [sparse.csr_array((np.full(len(at), sd), (features, at))) for sd, at in groups]
    effects = sparse.hstack(blocks, format="csr")
    effects.resize(len(features) + 1, effects.shape[1])  # the intercept's prior is fixed
    return effects


def _scaled(median: Noise, logs: Array) -> Noise:
    """The median, with its two variances multiplied by exp(logs)."""
    effect, added = np.exp(logs)
    return Noise(float(median.effect * effect), float(median.scale * np.sqrt(added)))


def _sensitivities(noise: Noise, *sums: Array) -> tuple[Array, Array]:
    """(2, n) each: the derivatives of each count's whitened mean, and of its log-variance, in the
    logs of the noise's two variances. By finite differences."""
    counts, sizes, mu, v = sums
    noises = [noise, *(_scaled(noise, nudge) for nudge in np.eye(2) / 100)]
    residual, variance, _ = np.stack([Linearised.of(counts, sizes, mu, v, n) for n in noises], 1)
    pulls = (residual[0] - residual[1:]) / np.sqrt(variance[0])
    return 100 * pulls, 100 * np.log(variance[1:] / variance[0])


def _spread(size: int, most: int) -> Array:
    """At most `most` of 0..size-1, evenly spaced."""
    return np.arange(min(size, most)) * size // min(size, most)


def _inverse(matrix: Array) -> Array:
    """Of a positive definite matrix, in a third of the general routine's time."""
    lower = lapack.dpotri(np.linalg.cholesky(matrix), lower=True)[0]
    return lower + np.tril(lower, -1).T
