"""alter-pSVM (Yu et al. 2013)."""

import numpy as np

from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.methods.base import Count, Positive, Seed, estimator
from llpbench.methods.labels import top_labels
from llpbench.methods.svm import kernels, smo
from llpbench.methods.svm.base import KernelMachine

# The annealing of the cost: from 1e-5 C up to C, by factors of 1.5.
STAGES = np.minimum(1e-5 * 1.5 ** np.arange(1, 30), 1)
SETTLED = 1e-4
# At a small cost, an SVM with a bias answers uneven labels with a constant. So each restart holds
# the boundary at the rows' mean until a stage drawn from this range, 0.002 C to 0.1 C. That gives
# lower objectives, and varied restarts: the first stages alone lead all to the same two states.
HELD_STAGES = 12, 24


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
        random, m = np.random.default_rng(self.random_state), len(bags.index)
        kernel, runs = self._kernel_of(bags), []
        for restart in range(self.restarts):
            # A start's mirror image tends to find the same split with the classes swapped.
            if restart % 2 == 0:
                labels = random.choice([-1.0, 1.0], m)
            held = int(random.integers(*HELD_STAGES))
            runs.append(self._anneal(kernel, bags, labels * (-1) ** restart, held))
        _, dual = min(runs, key=lambda run: run[0])
        return kernel.plain(dual.beta, dual.bias)

    def _anneal(
        self, kernel: kernels.Kernel, bags: Bags, labels: Array, held: int
    ) -> tuple[float, smo.Dual]:
        """One restart, with no bias in the first `held` stages. Each SVM starts from the last."""
        counts = bags.positive * bags.sizes
        price = np.full(len(counts), float(self.Cp)) / (1 if self.weighted else bags.sizes)
        dual = smo.Dual(np.zeros(len(labels)), np.zeros(len(labels)), 0.0)
        alpha, norm, previous_cost = dual.beta, 0.0, self.C * STAGES[0]
        for stage, cost in enumerate(self.C * STAGES):
            growth = cost / previous_cost
            if alpha.sum() > norm * (1 + growth) / 2:  # growing with the box improves the dual
                alpha = np.where(alpha < previous_cost, np.minimum(alpha * growth, cost), cost)
                dual = smo.Dual(growth * dual.beta, growth * dual.scores, dual.bias)
            previous_cost, objective = cost, np.inf
            tol = smo.ROUGH if cost < self.C else smo.TOLERANCE
            while True:
                dual = smo.classify(kernel, labels, cost, alpha, stage >= held, tol, dual)
                alpha, norm = np.abs(dual.beta), float(dual.beta @ dual.scores)
                f = dual.scores + dual.bias
                gain = f + f.clip(-1, 1)  # hinge(-f) - hinge(f)
                old, labels = labels, top_labels(gain, bags, counts, price / cost)
                errors = np.abs(np.bincount(bags.index, labels > 0) - counts)
                hinge = np.maximum(1 - labels * f, 0).sum()
                before, objective = objective, norm / 2 + cost * hinge + price @ errors
                if before - objective < SETTLED or (old == labels).all():
                    break
        return objective, dual
