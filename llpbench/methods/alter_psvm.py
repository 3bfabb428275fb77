"""alter-pSVM (Yu et al. 2013)."""

import numpy as np

from llpbench.bags import Array, Bags
from llpbench.methods.base import Count, Positive, Seed, estimator
from llpbench.methods.svm_base import KernelMachine
from llpbench.solvers import svm
from llpbench.solvers.labels import top_labels

# The annealing of the cost: from 1e-5 C up to C, by factors of 1.5.
STAGES = np.minimum(1e-5 * 1.5 ** np.arange(1, 30), 1)
SETTLED = 1e-4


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
    """

    C: Positive = 1.0
    Cp: Positive = 10.0
    weighted: bool = False
    restarts: Count = 10
    random_state: Seed = 0

    def _fit_weights(self, bags: Bags) -> tuple[Array, float]:
        random = np.random.default_rng(self.random_state)
        starts = (random.choice([-1.0, 1.0], len(bags.index)) for _ in range(self.restarts))
        _, dual = min((self._anneal(bags, labels) for labels in starts), key=lambda run: run[0])
        return dual.beta, dual.bias

    def _anneal(self, bags: Bags, labels: Array) -> tuple[float, svm.Dual]:
        """One restart. Each SVM starts from the multipliers of the one before."""
        kernel, counts = self._kernel_of(bags), bags.positive * bags.sizes
        price = np.full(len(counts), float(self.Cp)) / (1 if self.weighted else bags.sizes)
        alpha, norm, previous_cost = np.zeros(len(labels)), 0.0, self.C * STAGES[0]
        for cost in self.C * STAGES:
            growth = cost / previous_cost
            if alpha.sum() > norm * (1 + growth) / 2:  # growing with the box improves the dual
                alpha = np.where(alpha < previous_cost, np.minimum(alpha * growth, cost), cost)
            previous_cost, objective = cost, np.inf
            tol = svm.ROUGH if cost < self.C else svm.TOLERANCE
            while True:
                dual = svm.classify(kernel, labels, cost, alpha, tol=tol)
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
