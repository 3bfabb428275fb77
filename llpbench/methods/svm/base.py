"""What the three SVM methods share: a kernel, and a score that is a weighted sum of it."""

from typing import Literal

from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags
from llpbench.methods import rbf
from llpbench.methods.base import Positive, estimator
from llpbench.methods.linear import OneAgainstRest
from llpbench.methods.svm import kernels


def _kernel(bags: Bags, name: str, gamma: float) -> kernels.Stored | kernels.Linear:
    return kernels.Linear(bags.X) if name == "linear" else kernels.Stored(rbf.gram(bags, gamma))


@estimator
class KernelMachine(OneAgainstRest):
    """f(x) = sum_i weight_i k(x_i, x) + b. With the RBF kernel, `coef_` holds those weights and
    `landmarks_` the rows; with the linear one, `coef_` weights the features."""

    kernel: Literal["linear", "rbf"] = "linear"
    gamma: Positive = 0.1

    def _kernel_of(self, bags: Bags) -> kernels.Stored | kernels.Linear:
        return bags.shared(_kernel, self.kernel, self.gamma)

    def _fit(self, bags: Bags) -> None:
        super()._fit(bags)
        if self.kernel == "rbf":
            self.landmarks_ = bags.X.copy()

    def _scores(self, X: Matrix) -> Array:
        if self.kernel == "linear":
            return super()._scores(X)
        return rbf.expand(X, self.landmarks_, self.gamma, self.coef_.T) + self.intercept_
