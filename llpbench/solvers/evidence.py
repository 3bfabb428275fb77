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

from llpbench.bags import Array, Bags
from llpbench.solvers.lookup import Lookup
from llpbench.solvers.noise import Noise, is_noisy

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
MOST_ENTRIES = 60_000_000  # of the Jacobian. Beyond it there are bags to spare, and some are left


@dataclass
class Fit:
    weights: Array  # (d + 1, outputs), the intercept last; one output for two classes
    without: Array  # (folds, d + 1, outputs): the weights had each fold of bags been left out
    noise: Noise


def logits(lookup: Lookup, codes: Array, weights: Array) -> Array:
    return lookup.times(codes, weights[:-1]) + weights[-1]


def fit_counts(lookup: Lookup, codes: Array, bags: Bags, fold: Array, noisy: bool = False) -> Fit:
    """`fold` gives each bag's fold, from 0, or -1 for none."""
    counts = bags.counts[:, 1:] if len(bags.classes) == 2 else bags.counts
    width = len(lookup.mean) + 1
    chosen = _spread(len(counts), MOST_ENTRIES // width)
    sizes, fold = bags.sizes[chosen], fold[chosen]
    probe = codes[_spread(len(codes), 2000)]
    effects = _effects(lookup)
    uneven = _unevenness(lookup, codes, bags, chosen)
    median = Noise(EFFECT * uneven, SCALE * (noisy or is_noisy(bags)))
    prior = np.r_[np.array(IF_RANDOM)[lookup.kind] ** (1 - uneven), INTERCEPT_VARIANCE]
    h, g = np.zeros(effects.shape[1]), np.zeros(2)
    weights = np.zeros((width, counts.shape[1]))
    weights[-1] = logit((counts.sum(axis=0) + 0.5) / (len(codes) + 1))
    without = np.zeros((fold.max() + 1, *weights.shape))

    for turn in range(ROUNDS):
        sd = np.sqrt(prior * np.exp(effects @ h))
        noise = _noise(median, NOISE_SPREADS * g)
        prior_score, noise_score = Score(width), Score(2)
        for c, p in enumerate(expit(logits(lookup, codes, weights)).T):
            J = lookup.bag_sums(codes, p * (1 - p), bags, chosen)
            sums = sizes, (bags.membership @ p)[chosen], J[:, -1].copy()
            mean, variance, slope = noise.moments(*sums)
            # Whitened, the linear model is z = J u + e with u and e both standard normal.
            J *= (slope / np.sqrt(variance))[:, None]
            z = (counts[chosen, c] - mean) / np.sqrt(variance) + J @ weights[:, c]
            J *= sd
            precision, target = J.T @ J + np.eye(width), J.T @ z
            covariance = _inverse(precision)
            u = covariance @ target

            step = sd * u - weights[:, c]
            length = np.sqrt(np.mean(logits(lookup, probe, step[:, None]) ** 2))
            weights[:, c] += step / max(1, length / LONGEST_STEP)
            if turn == ROUNDS - 1:
                for f in range(len(without)):
                    out, left = J[fold == f], (z - J @ u)[fold == f]
                    change = np.linalg.solve(precision - out.T @ out, out.T @ left)
                    without[f, :, c] = weights[:, c] - sd * change
            elif turn > 0:  # the first linearisation, about w = 0, is too poor to judge by
                prior_score.add_prior(u, covariance)
                noise_score.add_noise(*_sensitivities(noise, *sums), z - J @ u, J, covariance)
        if 0 < turn < ROUNDS - 1:
            h += prior_score.step(effects, h)
            g += noise_score.step(sparse.csr_array(np.diag(NOISE_SPREADS)), g)
    return Fit(weights, without, noise)


class Score:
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


def _effects(lookup: Lookup) -> sparse.csr_array:
    """(d + 1, groups): how each standardised h moves each weight's log-variance."""
    features = np.arange(len(lookup.kind))
    groups = zip(SPREADS, [0 * features, lookup.kind, lookup.column], strict=True)
    blocks = [sparse.csr_array((np.full(len(at), sd), (features, at))) for sd, at in groups]
    effects = sparse.hstack(blocks, format="csr")
    effects.resize(len(features) + 1, effects.shape[1])  # the intercept's prior is fixed
    return effects


def _noise(median: Noise, logs: Array) -> Noise:
    """The median, with its two variances multiplied by exp(logs)."""
    effect, added = np.exp(logs)
    return Noise(float(median.effect * effect), float(median.scale * np.sqrt(added)))


def _sensitivities(noise: Noise, sizes: Array, mu: Array, v: Array) -> tuple[Array, Array]:
    """(2, n) each: the derivatives of each count's whitened mean, and of its log-variance, in the
    logs of the noise's two variances. By finite differences."""
    mean, variance, _ = noise.moments(sizes, mu, v)
    nudged = [_noise(noise, nudge).moments(sizes, mu, v) for nudge in np.eye(2) / 100]
    means, variances, _ = np.stack(nudged, axis=1)
    return 100 * (means - mean) / np.sqrt(variance), 100 * np.log(variances / variance)


def _unevenness(lookup: Lookup, codes: Array, bags: Bags, chosen: Array) -> float:
    """Near 0 if the bags look like random draws, and near 1 if not. Bags that differ in no column
    by more than chance are unlikely to differ in anything else."""
    sums = lookup.bag_sums(codes, np.ones(len(codes)), bags, chosen)
    sizes = sums[:, -1]
    between = np.einsum("jf,jf,j->", sums[:, :-1], sums[:, :-1], 1 / sizes)
    total = np.mean(lookup.rows(codes[_spread(len(codes), 2000)]) ** 2, axis=0).sum()
    excess = max(between / total - (len(sizes) - 1), 0) / sizes.sum()
    return float(max(excess / (excess + UNEVEN), 0.01))


def _spread(size: int, most: int) -> Array:
    """At most `most` of 0..size-1, evenly spaced."""
    return np.arange(min(size, most)) * size // min(size, most)


def _inverse(matrix: Array) -> Array:
    """Of a positive definite matrix, in a third of the general routine's time."""
    lower = lapack.dpotri(np.linalg.cholesky(matrix), lower=True)[0]
    return lower + np.tril(lower, -1).T
