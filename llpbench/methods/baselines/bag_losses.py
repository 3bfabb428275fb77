"""Linear models that minimise  loss(counts, softmax(X W + b)) + (lam/2) |W|^2  by L-BFGS.

With one row a bag, either loss is logistic regression at scikit-learn's C = 1 / lam. The intercept
is not penalised.
"""

from typing import ClassVar

import numpy as np
from scipy.optimize import minimize

from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags
from llpbench.likelihood.conditioning import FLOOR
from llpbench.likelihood.counts import CountLikelihood
from llpbench.likelihood.link import base_logits, logit_gradient, probabilities
from llpbench.methods.base import Count, Positive, ScaleSensitive, estimator


@estimator
class _BagLoss(ScaleSensitive):
    lam: Positive = 1.0
    tol: Positive = 1e-9
    max_iter: Count = 500

    calibrated: ClassVar[bool] = True

    def _likelihood(self, p: Array, bags: Bags) -> tuple[float, Array]:
        """Minus the loss, and its (m, K) gradient in the logits."""
        raise NotImplementedError

    def _fit(self, bags: Bags) -> None:
        X, start = bags.X, base_logits(bags)
        shape = X.shape[1] + 1, len(start)
        mean = np.asarray(X.mean(axis=0))  # centring unties the intercept from the weights

        def objective(flat: Array) -> tuple[float, Array]:
            W, b = flat.reshape(shape)[:-1], flat.reshape(shape)[-1]
            value, gradient = self._likelihood(probabilities(X @ W + (b - mean @ W)), bags)
            gradient = gradient[:, -len(b) :]
            total = gradient.sum(axis=0)
            slopes = np.vstack([self.lam * W - X.T @ gradient + np.outer(mean, total), -total])
            return self.lam / 2 * np.sum(W**2) - value, slopes.ravel()

        first = np.vstack([np.zeros((X.shape[1], len(start))), start]).ravel()
        options = {"ftol": self.tol, "maxiter": self.max_iter, "maxcor": 30}
        best = minimize(objective, first, jac=True, method="L-BFGS-B", options=options).x
        W, b = best.reshape(shape)[:-1], best.reshape(shape)[-1]
        b = b - mean @ W
        self.coef_ = W[:, 0] if len(b) == 1 else W.T
        self.intercept_ = float(b[0]) if len(b) == 1 else b

    def _scores(self, X: Matrix) -> Array:
        return np.asarray(X @ self.coef_.T + self.intercept_)


class PropMatch(_BagLoss):
    """Proportion matching: loss = sum_j m_j KL(bag j's proportions || its mean probabilities).

    Parameters
    ----------
    lam : the ridge penalty.
    tol, max_iter : L-BFGS stops at this relative gain, or after this many steps.
    rescale : whether to standardise features that are far from unit size.
    """

    def _likelihood(self, p: Array, bags: Bags) -> tuple[float, Array]:
        ratio = bags.proportions / np.maximum(bags.mean(p), FLOOR)
        value = -np.sum(bags.counts * np.log(np.maximum(ratio, FLOOR)))
        return float(value), logit_gradient(p, bags, ratio)


class CountLinear(_BagLoss):
    """The count likelihood: loss = -sum_j log P(bag j's counts), its rows being independent.

    The parameters are those of `PropMatch`.
    """

    def _likelihood(self, p: Array, bags: Bags) -> tuple[float, Array]:
        return CountLikelihood(bags).exact(p)
