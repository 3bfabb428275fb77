"""Inverse calibration (Rueping 2010)."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import logit

from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags
from llpbench.methods import rbf
from llpbench.methods.base import NonNegative, Positive, estimator
from llpbench.methods.svm import kernels, primal, smo
from llpbench.methods.svm.base import KernelMachine

NARROW = 1500  # features; below it, a d x d system is cheap


def _is_tall(means: Matrix) -> bool:
    n, d = means.shape
    return not sparse.issparse(means) and n > 100 and d < min(n, NARROW)


def _kernel_of_means(bags: Bags, name: str, gamma: float) -> kernels.Stored | kernels.Linear:
    if name == "rbf":
        means = bags.mean(bags.mean(rbf.gram(bags, gamma)).T)
        return kernels.Stored(np.ascontiguousarray(means))
    means = bags.mean(bags.X)
    n, d = means.shape
    fill = sparse.issparse(means) and means.nnz > (0.02 if d < NARROW else 0.2) * n * d
    return kernels.Linear(means.toarray() if fill else means)


@estimator
class InvCal(KernelMachine):
    """Support-vector regression of logit(p_j) on the bag means, in the kernel's feature space.

    Parameters
    ----------
    Cp : the cost of a bag outside its tube.
    eps : the tolerated error in a proportion. Bag j's tube holds the logits of p_j ± eps.
    kernel, gamma : `linear`, or `rbf` with this gamma.
    rescale : whether to standardise features that are far from unit size.
    """

    Cp: Positive = 1.0
    eps: NonNegative = 0.01

    def _fit_binary(self, bags: Bags) -> tuple[Array, float]:
        # The paper's tube, eps / (p (1 - p)), is this one's linearisation. In a pure bag that one
        # grows with the rows, until a constant fits inside all of them.
        margin = 1 / max(len(bags.index), 3)
        ends = bags.positive + np.array([[-self.eps], [self.eps]])
        low, high = logit(ends.clip(margin, 1 - margin))
        target, tube = (low + high) / 2, (high - low) / 2
        kernel = bags.shared(_kernel_of_means, self.kernel, self.gamma)
        start = np.zeros(len(target))
        if isinstance(kernel, kernels.Linear) and _is_tall(kernel.X):
            # On many bags of few features, SMO alone zigzags for long.
            rows = primal.Rows.of(kernel.X, np.zeros(kernel.X.shape[1]))
            rows = replace(rows, bias=True, most_factored=NARROW)
            limits = primal.Limits(target, -self.Cp, self.Cp, tube)
            start = primal.solve(rows, limits, start, start, 0.0, smo.TOLERANCE / 10)[0]
        dual = smo.solve(kernel, target, -self.Cp, self.Cp, tube, start)
        coef, intercept = kernel.plain(dual.beta, dual.bias)
        return coef if self.kernel == "linear" else (coef / bags.sizes)[bags.index], intercept
