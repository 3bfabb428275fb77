"""Where the prior starts, given how the bags differ in their columns.

Bags that differ in no column by more than chance are unlikely to differ in anything else, so their
counts can be taken at face value. Other bags differ in ways that have nothing to do with the class,
and most in the features that are closest to whatever formed them. Those get less of the prior.
"""

import numpy as np

from llpbench.arrays import Array
from llpbench.likelihood.linearised import noise_found
from llpbench.likelihood.link import base_logits, probabilities
from llpbench.likelihood.noise import Noise
from llpbench.methods.auto.basis import KERNEL, LEVEL, LINE
from llpbench.methods.auto.problem import Problem

INTERCEPT_VARIANCE = 25.0
EFFECT = 0.05  # the median variance of an uneven bag's unexplained shift in log-odds
UNEVEN = 0.005  # bags that explain this share of the features' variance are halfway to uneven
IF_RANDOM = 2.0  # on every variance, since random bags confound nothing with the class
# On the kernel's variance in uneven bags, times this power of the share of columns that are
# numbers. Distances between categories mostly tell who was asked which question.
KERNEL_IF_NUMBERS, KERNEL_POWER = 4.0, 4
CAUTION = 0.25  # on the prior, where bags differ by chance in the columns and by more in the counts
USUAL_SHIFT = 0.5  # a feature's variance is divided by this plus its shift, whose mean is 1


def starting_point(problem: Problem, variances: Array, scale: float) -> tuple[Noise, Array]:
    """The prior medians of the noise, and of the (d + 1,) weights' variances.
    `variances` are the features' own. A sample would not do for them: it misses rare levels."""
    design, bags = problem.design, problem.bags
    sums = design.bag_sums(problem.codes, np.ones(len(problem.codes)), bags)
    means, own = sums[:, :-1] / sums[:, -1:], design.kind <= LEVEL
    between = bags.sizes @ means**2 / bags.sizes.sum()
    excess = max(between.sum() / variances.sum() - (len(means) - 1) / bags.sizes.sum(), 0)
    uneven = max(excess / (excess + UNEVEN), 0.01)

    noise = Noise(EFFECT * uneven, scale)
    if uneven < 0.5 and scale == 0:
        overall = np.tile(probabilities(base_logits(bags)[None]), (len(bags.index), 1))
        # Bags may be alike in every column and yet differ, as campaigns do. Those are not random.
        if (effect := noise_found(overall, bags).effect) > noise.effect:
            return Noise(effect), np.r_[np.full(len(own), CAUTION), INTERCEPT_VARIANCE]

    numbers = np.sum(design.kind == LINE) / len(np.unique(design.column[own]))
    if_uneven = np.where(design.kind == KERNEL, KERNEL_IF_NUMBERS * numbers**KERNEL_POWER, 1) + 1e-6
    if not problem.keyed:  # a key is meant to differ between its bags
        if_uneven *= _for_shifts(between / variances, variances * own)
    # Noise of an unknown scale would be mistaken for the larger weights.
    prior = (1 if scale else IF_RANDOM) ** (1 - uneven) * if_uneven**uneven
    return noise, np.r_[prior, INTERCEPT_VARIANCE]


def _for_shifts(shifts: Array, importance: Array) -> Array:
    """(d,) factors that fall with the share of a feature's variance that lies between the bags.
    Their mean by `importance` is 1."""
    factors = 1 / (USUAL_SHIFT + shifts / (np.average(shifts, weights=importance) + 1e-6))
    return np.asarray(factors / np.average(factors, weights=importance))
