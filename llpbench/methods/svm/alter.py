"""alter-pSVM (Yu et al. 2013)."""

import math
from collections import defaultdict
from collections.abc import Hashable
from functools import partial
from typing import NamedTuple

import numpy as np

from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.jit import FLOAT, INT, compiled, reads, writes
from llpbench.methods.base import Count, Positive, Seed, estimator
from llpbench.methods.labels import top_labels
from llpbench.methods.svm import kernels, smo
from llpbench.methods.svm.base import KernelMachine

# The annealing of the cost: from 1e-5 C up to C, by factors of 1.5.
STAGES = np.minimum(1e-5 * 1.5 ** np.arange(1, 30), 1)
# A stage ends when the objective gains less than this, or no more than one label in so many moves.
SETTLED, UNSETTLED_IN = 1e-4, 2000
# At a small cost, an SVM with a bias answers uneven labels with a constant. So each restart holds
# the boundary at the rows' mean until a stage in this range, 0.002 C to 0.25 C. That gives lower
# objectives, and varied restarts: the first stages alone lead all to the same two states.
HELD_STAGES = 12, 24
ON_THE_WAY = 0.3  # the tolerance before the last stage; a tighter one ends at no lower objective
KEPT_STATES = 3


@estimator
class AlterPSVM(KernelMachine):
    """Minimises |w|^2/2 + C sum_i hinge(y_i f(x_i)) + Cp sum_j |q_j(y) - p_j| over w, b and the
    labels y, where q_j is bag j's share of positives, by alternating between an SVM and the labels.

    Parameters
    ----------
    C, Cp : the costs of the hinge loss and of the proportions' error.
    weighted : whether to weight each bag's error by its size, as the authors' code does.
    restarts : the number of random first labelings. The lowest objective wins.
    kernel, gamma : `linear`, or `rbf` with this gamma.
    rescale : whether to standardise features that are far from unit size.
    """

    C: Positive = 1.0
    Cp: Positive = 10.0
    weighted: bool = False
    restarts: Count = 10
    random_state: Seed = 0

    def _fit_binary(self, bags: Bags) -> tuple[Array, float]:
        counts = bags.positive * bags.sizes
        counts = np.where(np.abs(counts - counts.round()) < 1e-9, counts.round(), counts)
        kernel = self._kernel_of(bags)
        but_for_price = self.kernel, self.gamma, self.C, self.weighted
        restarts = bags.shared(_restarts, self.restarts, self.random_state, *but_for_price)
        first, *others = restarts[counts.tobytes()]
        best = self._anneal(kernel, bags, counts, first, np.inf)
        for restart in others:
            end = self._anneal(kernel, bags, counts, restart, best.objective)
            if max(end.objective, end.peak) < best.objective:
                best = end
        return kernel.plain(best.dual.beta, best.dual.bias)

    def _anneal(
        self, kernel: kernels.Kernel, bags: Bags, counts: Array, restart: _Restart, to_beat: float
    ) -> _State:
        """Each SVM starts from the last. The objective rises with the cost, so a restart is given
        up once it has passed `to_beat`."""
        price = self.Cp / (np.ones(len(counts)) if self.weighted else bags.sizes)
        stage, cost, labels, dual, objective, least_price, peak = state = restart.furthest(self.Cp)
        while stage < len(STAGES) and peak < to_beat:
            previous_cost, cost = cost or self.C * STAGES[0], self.C * STAGES[stage]
            alpha, norm, growth = np.abs(dual.beta), dual.beta @ dual.scores, cost / previous_cost
            if alpha.sum() > norm * (1 + growth) / 2:  # growing with the box improves the dual
                alpha = np.where(alpha < previous_cost, np.minimum(alpha * growth, cost), cost)
                dual = smo.Dual(growth * dual.beta, growth * dual.scores, dual.bias)
            objective, tol = np.inf, ON_THE_WAY if cost < self.C else smo.TOLERANCE
            while True:
                dual = smo.classify(kernel, labels, cost, alpha, stage >= restart.held, tol, dual)
                alpha, f = np.abs(dual.beta), dual.scores + dual.bias
                gain = f + np.minimum(np.maximum(f, -1), 1)  # hinge(-f) - hinge(f)
                old, labels = labels, top_labels(gain, bags, counts, price / cost)
                hinge, error, regret = _costs(labels, f, gain, bags.index, counts.copy(), price)
                before, objective = objective, dual.beta @ dual.scores / 2 + cost * hinge + error
                least_price = max(least_price, np.inf if error else regret * cost * self.Cp)
                moved = np.count_nonzero(old != labels)
                if before - objective < SETTLED or moved <= len(labels) // UNSETTLED_IN:
                    break
            if restart.held <= stage < len(STAGES) - 1:  # a held boundary overstates the objective
                peak = max(peak, objective)
            stage = stage + 1 if moved else _next_stage(stage, restart.held, f)
            restart.keep(state := _State(stage, cost, labels, dual, objective, least_price, peak))
        return state


def _next_stage(stage: int, held: int, f: Array) -> int:
    """Without a bias, a higher cost only scales the model, until a score f reaches the margin."""
    if stage + 2 >= held:
        return stage + 1
    inside = np.count_nonzero(STAGES[:held] * np.abs(f).max() < STAGES[stage])
    return max(stage + 1, int(inside) - 1)


@compiled(*[reads(FLOAT)] * 3, reads(INT), writes(FLOAT), reads(FLOAT))
def _costs(
    labels: Array, f: Array, gain: Array, index: Array, missing: Array, price: Array
) -> tuple[float, float, float]:
    """The hinge loss, the price of the counts that are `missing` after the labels, and the most
    that a row would gain by changing its label, in units of its price."""
    hinge = error = regret = 0.0
    for i in range(len(labels)):
        hinge += max(1 - labels[i] * f[i], 0.0)
        missing[index[i]] -= labels[i] > 0
        regret = max(regret, -labels[i] * gain[i] / price[index[i]])
    for j in range(len(missing)):
        error += price[j] * abs(missing[j])
    return hinge, error, regret


class _State(NamedTuple):
    stage: int  # the next
    cost: float  # in the last
    labels: Array
    dual: smo.Dual
    objective: float
    least_price: float  # at any greater Cp, all the labels so far would have met the counts
    peak: float = 0  # the highest objective on the way


class _Restart:
    """While no label would rather miss its bag's count, Cp makes no difference. So the points of a
    grid that differ only in Cp share those stages, which are nearly all."""

    def __init__(self, labels: Array, held: int) -> None:
        self.held = held  # the stages without a bias
        self._start = _State(0, 0, labels, smo.Dual(0 * labels, 0 * labels, 0.0), np.inf, 1e-300)
        self._kept: dict[float, _State] = {}  # the last in each power of ten of the least price

    def keep(self, state: _State) -> None:
        if state.least_price < np.inf:
            self._kept[math.ceil(math.log10(state.least_price))] = state
            self._kept = dict(sorted(self._kept.items())[-KEPT_STATES:])

    def furthest(self, price: float) -> _State:
        usable = [state for state in self._kept.values() if state.least_price < price * (1 - 1e-9)]
        return max([self._start, *usable], key=lambda state: state.stage)


def _restarts(
    bags: Bags, count: int, seed: int | None, *_: Hashable
) -> dict[bytes, list[_Restart]]:
    """By the counts, so that each class against the rest has its own."""
    return defaultdict(partial(_fresh, len(bags.index), count, seed))


def _fresh(rows: int, count: int, seed: int | None) -> list[_Restart]:
    random, restarts = np.random.default_rng(seed), []
    for held in np.linspace(*HELD_STAGES, math.ceil(count / 2), dtype=int):
        # A start's mirror image tends to find the same split with the classes swapped.
        labels = random.choice([-1.0, 1.0], rows)
        restarts += [_Restart(labels, held), _Restart(-labels, held)]
    return restarts[:count]
