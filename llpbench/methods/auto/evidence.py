"""Bayesian logistic regression on counts, with prior variances chosen by the evidence:

    k_j ~ Normal(sum_{i in bag j} sigmoid(x_i.w + b), noise_j),
    w_f ~ Normal(0, s_f exp(h_all + h_kind(f) + h_column(f))),        h ~ Normal(0, SPREADS^2).

Each round linearises the counts in w and solves that linear model, a Gauss-Newton step. It then
takes a scoring step in h and in the noise, up the linear model's marginal likelihood. Few bags
leave h near 0; many single out the columns that matter. Classes are fitted against the rest, and
share h and the noise.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.special import expit, log_expit, log_softmax, logit

from llpbench.aggregates import Totals
from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.features.repeats import drawn
from llpbench.likelihood.link import probabilities
from llpbench.likelihood.noise import Noise
from llpbench.likelihood.tilt import posteriors
from llpbench.methods.auto.design import BinnedDesign
from llpbench.methods.auto.prior import EFFECT, starting_point
from llpbench.methods.auto.problem import Problem, Whitened

SPREADS = 1.3, 0.7, 1.3  # of h_all, h_kind and h_column
SCALE = 0.7  # the prior median of noise that is not stated
NOISE_SPREADS = np.array([1.0, 3.0])  # of their log-variances
TABLE_SPREAD = 1.5  # of the log-variance of a further table's effect
ROUNDS = 8
SETTLED = 0.3  # in logits: after the second round with every bag, a shorter step is the last
# The prior is chosen on this many bags, or with other tables on as many as fit in a Jacobian of
# this many entries. The last rounds then use all of them.
TUNING_BAGS, MOST_ENTRIES = 5000, 60_000_000
STEP_ROWS = 2000  # on which a step is measured
LONGEST_STEP = 1.5  # in logits or log-variances; the linearisation holds no further


@dataclass
class Fit:
    weights: Array  # (d + 1, outputs), the intercept last; one output for two classes
    fold_weights: Array  # (folds, d + 1, outputs): each had one fold of bags been left out
    noise: Noise
    sd: Array  # (d + 1,) of the weights' prior


def logits(design: BinnedDesign, codes: Array, weights: Array) -> Array:
    return design.times(codes, weights[:-1]) + weights[-1]


def class_logits(design: BinnedDesign, codes: Array, weights: Array) -> Array:
    """(m, outputs), for a softmax. Each class's own were against the rest."""
    own = logits(design, codes, weights)
    return own if own.shape[1] == 1 else log_softmax(log_expit(own), axis=1)


def fit_counts(
    design: BinnedDesign,
    codes: Array,
    bags: Bags,
    fold: Array,
    noisy: bool = False,
    keyed: Collection[Totals] = (),
) -> Fit:
    """`fold` gives each bag's fold, from 0, or -1 for none. The bags of the `keyed` tables are
    the levels of a column, so they have no effect beside that of their level."""
    problem = Problem(design, codes, bags, keyed)
    most = MOST_ENTRIES // (len(design.mean) + 1) if problem.others else TUNING_BAGS
    fit = _fitted(problem, fold, SCALE if noisy or not bags.are_whole else 0.0, most)
    if len(bags.others) > (len(problem.others) if len(fold) <= most else 0):
        # Too many to be solved together, so all of them are heard through the rows' posteriors.
        start = probabilities(class_logits(design, codes, fit.weights))
        rows = bags.row_by_row(posteriors(start, bags.tables, fit.noise.scale))
        no_folds = np.full(len(codes), -1)
        weights = _fitted(Problem(design, codes, rows, ()), no_folds, 0.0, TUNING_BAGS).weights
        fit = replace(fit, weights=weights, fold_weights=fit.fold_weights + weights - fit.weights)
    return fit


def _fitted(problem: Problem, fold: Array, scale: float, most_bags: int) -> Fit:
    variances = problem.design.variances(problem.codes, problem.bags.repeats)
    if len(fold) <= most_bags:
        return _tuned(problem, variances, fold, scale)
    # Not every k-th bag, since their order may have a period.
    chosen = np.sort(np.random.default_rng(0).choice(len(fold), most_bags, replace=False))
    fit = _tuned(_of_bags(problem, chosen), variances, np.full(most_bags, -1), scale)
    fit.fold_weights = np.zeros((fold.max() + 1, *fit.weights.shape))
    return _with_every_bag(problem, fold, fit, most_bags)


def _tuned(problem: Problem, variances: Array, fold: Array, scale: float) -> Fit:
    design, codes, bags = problem.design, problem.codes, problem.bags
    # Several tables could each be met by their key alone, so their columns are told apart less.
    spreads = (*SPREADS[:2], SPREADS[1]) if len({*problem.keyed}) > 1 else SPREADS
    width, effects = len(design.mean) + 1, _effects(design, spreads)
    median, prior = starting_point(problem, variances, scale)
    h, g = np.zeros(effects.shape[1]), np.zeros(2)  # of the prior, and of the noise
    e = np.zeros(len(problem.others))  # of the other tables' effects
    rows, counts = bags.sizes.sum(), bags.counts[:, problem.classes].sum(axis=0)
    weights = np.zeros((width, len(counts)))
    weights[-1] = logit((counts.clip(0, rows) + 0.5) / (rows + 1))
    fold_weights = np.zeros((fold.max() + 1, *weights.shape))
    steps = _Steps(problem, weights)

    for turn in range(ROUNDS):
        sd = np.sqrt(prior * np.exp(effects @ h))
        noise = _scaled(median, NOISE_SPREADS * g)
        # The first linearisation, about w = 0, is too poor to judge the prior by.
        tunes = 0 < turn < ROUNDS - 1
        prior_slope, noise_slope = EvidenceSlope(width), EvidenceSlope(2)
        effect_slope = EvidenceSlope(len(e))
        for c, p in enumerate(expit(logits(design, codes, weights)).T):
            counted = problem.whitened(c, p, noise, EFFECT * np.exp(TABLE_SPREAD * e))
            z = counted.residual + counted.J @ weights[:, c]
            counted.J *= sd
            model = _LinearModel(counted.J, z)
            steps.towards(sd * model.u, c)
            if tunes:
                prior_slope.add_prior(model.u, model.covariance)
                _add_noise_slope(noise_slope, noise, counted, len(fold), model)
                _add_effect_slope(effect_slope, counted, model)
            elif turn > 0:
                for f in range(len(fold_weights)):
                    left_out = np.flatnonzero(fold == f)
                    fold_weights[f, :, c] = weights[:, c] - sd * model.owed_to(left_out)
        if tunes:
            h += prior_slope.step(effects, h)
            g += noise_slope.step(sparse.csr_array(np.diag(NOISE_SPREADS)), g)
            e += effect_slope.step(TABLE_SPREAD * sparse.eye_array(len(e), format="csr"), e)
    return Fit(weights, fold_weights, noise, sd)


def _with_every_bag(problem: Problem, fold: Array, fit: Fit, batch: int) -> Fit:
    """More Gauss-Newton steps on the leading table, with the prior and the noise held. A `batch` of
    bags at a time is added to the normal equations of its fold."""
    design, sd = problem.design, fit.sd
    weights, fold_weights, size = fit.weights.copy(), fit.fold_weights.copy(), len(sd)
    parts = [
        (f, _of_bags(problem, chosen))
        for f in np.unique(fold)
        for chosen in np.array_split(np.flatnonzero(fold == f), np.sum(fold == f) // batch + 1)
    ]
    steps = _Steps(problem, weights)
    for turn, c in product(range(ROUNDS), range(weights.shape[1])):
        if turn > 1 and _length(steps.last[c]) < SETTLED:
            continue
        grams, pulls = np.zeros((fold.max() + 2, size, size)), np.zeros((fold.max() + 2, size))
        for f, part in parts:
            p = expit(logits(design, part.codes, weights[:, [c]]))[:, 0]
            counted = part.whitened(c, p, fit.noise, np.empty(0))
            z = counted.residual + counted.J @ weights[:, c]
            grams[f] += counted.J.T @ counted.J
            pulls[f] += z @ counted.J
        # Without each fold in turn, and last with all.
        grams, pulls = (both.sum(axis=0) - [*both[:-1], 0 * both[0]] for both in (grams, pulls))
        grams = sd * grams * sd[:, None] + np.eye(size)
        solved = sd * np.linalg.solve(grams, (sd * pulls)[..., None])[..., 0]
        steps.towards(solved[-1], c)
        fold_weights[:, :, c] = weights[:, c] + solved[:-1] - solved[-1]
    return Fit(weights, fold_weights, fit.noise, sd)


def _of_bags(problem: Problem, chosen: Array) -> Problem:
    """Some bags of the leading table, in the given order, and no other table."""
    bags = problem.bags
    rows = bags.membership[chosen].indices
    part = bags.of_rows(rows)
    keyed = [part] if bags in problem.keyed else []
    return Problem(problem.design, problem.codes[rows], part, keyed)


class _Steps:
    """Damped steps, which change the given weights in place."""

    def __init__(self, problem: Problem, weights: Array) -> None:
        rows = drawn(len(problem.codes), problem.bags.repeats, STEP_ROWS, np.random.default_rng(0))
        self._design, self._codes, self._weights = problem.design, problem.codes[rows], weights
        self.last = np.zeros((weights.shape[1], len(rows)))  # how each output's logits last moved

    def towards(self, goal: Array, output: int) -> None:
        """A step that undoes some of the last is cut to where that oscillation would end."""
        step, last = goal - self._weights[:, output], self.last[output]
        move = logits(self._design, self._codes, step[:, None])[:, 0]
        undone = -(move @ last) / (last @ last + 1e-300)
        share = 1 / max(1, _length(move) / LONGEST_STEP, 1 + undone)
        self._weights[:, output] += share * step
        self.last[output] = share * move


def _length(move: Array) -> float:
    return float(np.sqrt(np.mean(move**2)))


class _LinearModel:
    """The posterior of u in z = J u + e, where u and e are both standard normal."""

    def __init__(self, J: Array, z: Array) -> None:
        self.J, (n, d) = J, J.shape
        if 2 * n < d:  # Woodbury's identity
            self.covariance = np.eye(d) - J.T @ (_inverse(J @ J.T + np.eye(n)) @ J)
        else:
            self.covariance = _inverse(J.T @ J + np.eye(d))
        self.u = self.covariance @ (J.T @ z)
        self.residual = z - J @ self.u

    def owed_to(self, bags: Array) -> Array:
        """The part of u that would be lost with some of the bags."""
        others = np.delete(self.J, bags, axis=0)
        precision = others.T @ others + np.eye(len(self.u))
        return np.linalg.solve(precision, self.J[bags].T @ self.residual[bags])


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
        return step / max(1, np.abs(effects @ step).max(initial=0) / LONGEST_STEP)


def _effects(design: BinnedDesign, spreads: Sequence[float]) -> sparse.csr_array:
    """(d + 1, groups): how each standardised h moves each weight's log-variance."""
    features = np.arange(len(design.kind))
    groups = zip(spreads, [0 * features, design.kind, design.column], strict=True)
    blocks = [sparse.csr_array((np.full(len(at), sd), (features, at))) for sd, at in groups]
    effects = sparse.hstack(blocks, format="csr")
    effects.resize(len(features) + 1, effects.shape[1])  # the intercept's prior is fixed
    return effects


def _scaled(median: Noise, logs: Array) -> Noise:
    """The median, with its two variances multiplied by exp(logs)."""
    effect, added = np.exp(logs)
    return Noise(float(median.effect * effect), float(median.scale * np.sqrt(added)))


def _add_noise_slope(
    slope: EvidenceSlope, noise: Noise, counted: Whitened, n: int, model: _LinearModel
) -> None:
    """Of both parts of the leading table's noise, by finite differences."""
    noises = [noise, *(_scaled(noise, nudge) for nudge in np.eye(2) / 100)]
    counts = [counted.counts(one) for one in noises]
    mean, variance = np.stack([np.array(one.reported[:2])[:, :, 0] for one in counts], 1)
    whole = counts[0].variance[:, 0]  # that of a range is more than that of its count
    pulls, slopes = (
        (mean[1:] - mean[0]) / np.sqrt(whole),
        np.log1p((variance[1:] - variance[0]) / whole),
    )
    slope.add_noise(100 * pulls, 100 * slopes, model.residual[:n], model.J[:n], model.covariance)


def _add_effect_slope(slope: EvidenceSlope, counted: Whitened, model: _LinearModel) -> None:
    """Of the other tables' effects: each bag tells of its own, in the direction that it moves."""
    for table, moves in enumerate(counted.moves):
        slopes, lines = np.zeros((len(counted.moves), moves.shape[1])), slice(-len(moves), None)
        slopes[table] = (moves**2).sum(axis=0)
        along = (moves / np.sqrt(slopes[table] + 1e-300)).T
        own = along @ model.residual[lines], along @ model.J[lines], model.covariance
        slope.add_noise(0 * slopes, slopes, *own)


def _inverse(matrix: Array) -> Array:
    """Of a positive definite matrix, in a third of the general routine's time."""
    lower = lapack.dpotri(np.linalg.cholesky(matrix), lower=True)[0]
    return lower + np.tril(lower, -1).T
