"""conv-pSVM (Yu et al. 2013)."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA, KernelPCA

from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.methods import rbf
from llpbench.methods.base import NonNegative, Positive, estimator
from llpbench.methods.labels import top_labels
from llpbench.methods.svm import descent, kernels, smo
from llpbench.methods.svm.base import KernelMachine
from llpbench.methods.svm.primal import Rows

ROUNDS, SETTLED = 10, 0.01
MKL_ROUNDS, MKL_SETTLED = 20, 1e-3
SPECTRUM, MOST_COMPONENTS = 0.9, 100
EXACT_ROWS, EXACT_FEATURES = 2000, 1000  # past these, the components are found by iteration


@estimator
class ConvPSVM(KernelMachine):
    """The convex relaxation of proportion-SVM, on centred data, with no bias of its own:

        min over u in the simplex, max over 0 <= a <= C, of
            sum(a) - a'(sum_t u_t K * y_t y_t')a / 2,

    where the y_t are labelings within eps of every proportion, found by cutting planes.

    Parameters
    ----------
    C : the cost of the hinge loss.
    eps : the tolerated error in a proportion.
    kernel, gamma : `linear`, or `rbf` with this gamma.
    rescale : whether to standardise features that are far from unit size.
    """

    C: Positive = 1.0
    eps: NonNegative = 0.01

    def _fit_binary(self, bags: Bags) -> tuple[Array, float]:
        # In small bags, different eps allow the same labelings.
        allowed = np.array(_allowed(bags, self.eps)).tobytes(), bags.positive.tobytes()
        fits = bags.shared(_no_fits, self.kernel, self.gamma, self.C)
        if allowed not in fits:
            fits[allowed] = self._by_cutting_planes(bags)
        return fits[allowed]

    def _by_cutting_planes(self, bags: Bags) -> tuple[Array, float]:
        m, kernel = len(bags.index), self._kernel_of(bags)
        features = bags.shared(_components, self.kernel, self.gamma)
        mixed = _Mixed(kernel, m)
        alpha, objective = np.full(m, min(1 / m, self.C)), np.inf
        for _ in range(ROUNDS):
            labels = most_violated(features, alpha, bags, self.eps)
            if (np.abs(labels @ mixed.Y) == m).any():  # y and -y give the same kernel
                break
            mixed.add(labels)
            before, (alpha, objective) = objective, self._learn_mixture(mixed, alpha)
            if before - objective < SETTLED * objective:
                break

        vectors, values, _ = np.linalg.svd(mixed.Y * np.sqrt(mixed.u), full_matrices=False)
        weights = alpha * vectors[:, 0] * values[0]
        weights -= weights.mean()  # the centred kernel's scores stay as they are
        sign, threshold = _orient(kernel.times(weights), bags)
        return kernel.plain(sign * weights, -threshold)

    def _learn_mixture(self, mixed: _Mixed, alpha: Array) -> tuple[Array, float]:
        """Multiple-kernel learning: alternate an SVM with the closed-form update of u."""
        objective, near = np.inf, None
        for _ in range(MKL_ROUNDS):
            dual = self._svm(mixed, alpha, near)
            alpha, parts = dual.beta, mixed.parts(dual.beta)
            before, objective = objective, alpha.sum() - alpha @ dual.scores / 2
            norms = mixed.u * np.sqrt(np.maximum(alpha @ parts, 0))
            if len(norms) == 1 or before - objective < MKL_SETTLED * objective or not norms.any():
                break
            mixed.u = norms / norms.sum()
            near = smo.Dual(alpha, parts @ mixed.u, 0.0)
        return alpha, objective

    def _svm(self, mixed: _Mixed, alpha: Array, near: smo.Dual | None) -> smo.Dual:
        if (rows := mixed.by_rows()) and sparse.issparse(rows.X):
            return smo.Dual(*descent.solve(rows, self.C, alpha, smo.ROUGH), 0.0)
        return smo.classify(mixed, np.ones(len(alpha)), self.C, alpha, False, smo.ROUGH, near)


def _no_fits(*_: object) -> dict[tuple[bytes, bytes], tuple[Array, float]]:
    return {}


def _orient(scores: Array, bags: Bags) -> tuple[int, float]:
    """The sign and threshold, which the relaxation leaves open, from the proportions: the threshold
    gives the right number of positives overall, and the sign the smaller error in the bags."""
    negatives = 1 - bags.positive @ bags.sizes / len(scores)

    def outcome(sign: int) -> tuple[float, float, int, float]:
        threshold = float(np.quantile(sign * scores, negatives))
        error = np.abs(bags.mean(1.0 * (sign * scores > threshold)) - bags.positive) @ bags.sizes
        agreement = sign * (scores - scores.mean()) @ bags.positive[bags.index]
        return round(error, 6), -float(agreement), sign, threshold

    return min(outcome(1), outcome(-1))[2:]


class _Mixed:
    """The kernel sum_t u_t K * y_t y_t'."""

    def __init__(self, kernel: kernels.Kernel, m: int) -> None:
        self.kernel, self.Y, self.u = kernel, np.empty((m, 0)), np.empty(0)

    def add(self, labels: Array) -> None:
        self.Y = np.c_[self.Y, labels]
        self.u = np.r_[self.u * len(self.u), 1] / (len(self.u) + 1)

    def parts(self, values: Array, rows: Array | None = None) -> Array:
        """(m, T): each labeling's kernel times the values."""
        signed = values[:, None] * (self.Y if rows is None else self.Y[rows])
        return self.Y * self.kernel.times(signed, rows)

    def times(self, values: Array, rows: Array | None = None) -> Array:
        return self.parts(values, rows) @ self.u

    def by_rows(self) -> Rows | None:
        plain = self.kernel.by_rows()
        return plain and replace(plain, signs=self.Y * np.sqrt(self.u))

    def block(self, rows: Array) -> kernels.Block:
        signs = np.ascontiguousarray((self.Y[rows] * np.sqrt(self.u)).T)
        return self.kernel.block(rows)._replace(signs=signs)


def _components(bags: Bags, name: str, gamma: float) -> Array:
    """(features, m): the principal components that hold most of the centred kernel's spectrum."""
    X, m = bags.X, len(bags.index)
    if name == "rbf":
        solver = "dense" if m <= EXACT_ROWS else "randomized"
        size = min(MOST_COMPONENTS, m)
        pca = KernelPCA(size, kernel="precomputed", eigen_solver=solver, random_state=0)
        X = rbf.gram(bags, gamma)
    else:
        X = X[:, np.union1d(X.indices, 0)] if sparse.issparse(X) else X - X.mean(axis=0)
        solver = "covariance_eigh" if X.shape[1] <= EXACT_FEATURES else "arpack"
        pca = PCA(min(MOST_COMPONENTS, m - 1, X.shape[1]), svd_solver=solver, random_state=0)
    with np.errstate(invalid="ignore"):  # constant features have no spectrum to share out
        Z = pca.fit_transform(X)
    spectrum = np.cumsum((Z**2).sum(axis=0))
    return Z[:, : np.searchsorted(spectrum, SPECTRUM * spectrum[-1]) + 1].T.copy()


def _allowed(bags: Bags, eps: float) -> tuple[Array, Array]:
    """The fewest and the most positives in each bag."""
    counts, slack = bags.positive * bags.sizes, eps * bags.sizes + 1e-9
    fewest = np.minimum(np.ceil(counts - slack), counts.round())
    return fewest + 0.0, np.maximum(np.floor(counts + slack), counts.round())  # never -0


def most_violated(features: Array, alpha: Array, bags: Bags, eps: float) -> Array:
    """The labeling within eps of each proportion that maximises |sum_i alpha_i y_i z_ic| over the
    features c."""
    (fewest, most), bounds = _allowed(bags, eps), np.abs(features) @ alpha
    best, winner = -np.inf, np.empty(0)
    for c in np.argsort(-bounds, kind="stable"):
        if bounds[c] <= best:  # even unconstrained labels could not win
            break
        for gain in (alpha * features[c], -alpha * features[c]):
            labels = top_labels(gain, bags, np.bincount(bags.index, gain > 0).clip(fewest, most))
            if gain @ labels > best:
                best, winner = gain @ labels, labels
    return winner
