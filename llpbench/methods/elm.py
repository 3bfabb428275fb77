"""LLP-ELM (Zhang et al. 2019)."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from scipy.linalg import blas, cho_factor, cho_solve
from scipy.special import softmax

from llpbench.bags import Array, Bags, Matrix
from llpbench.errors import InputError
from llpbench.methods.base import Count, LLPClassifier, Positive, Seed, estimator

BLOCK = 2**18  # entries of the hidden layer that are held at once, so that they stay in the cache
BAGS_AT_ONCE = 512
MOST_WEIGHTS = 500_000_000  # 2 GB
MOST_SYSTEM = 20_000  # unknowns; 3.2 GB


@estimator
class LLPELM(LLPClassifier):
    """An extreme learning machine fitted to the bags' class counts.

    The hidden layer h(x) = g(Wx + c) is random. Row j of H is the sum of h over bag j, row j of T
    holds its counts, and the scores are h(x) beta, with

        beta = (I/C + H'H)^-1 H'T = H'(I/C + HH')^-1 T.

    The hidden layer is computed in single precision, a block of rows at a time.

    Parameters
    ----------
    hidden : the number of hidden nodes.
    C : the inverse of the ridge penalty.
    activation : g. Features should lie in [-1, 1].
    form : `primal` solves the first system, `dual` the second, and `auto` the smaller.
    """

    hidden: Count = 3000
    C: Positive = 0.1
    activation: Literal["sigmoid", "tanh", "relu", "sine"] = "sigmoid"
    form: Literal["auto", "primal", "dual"] = "auto"
    random_state: Seed = 0

    def _fit(self, bags: Bags) -> None:
        n, d = len(bags.sizes), bags.X.shape[1]
        dual = self.form == "dual" or (self.form == "auto" and n < self.hidden)
        if d * self.hidden > MOST_WEIGHTS or (n if dual else self.hidden) > MOST_SYSTEM:
            raise InputError(
                f"{self.hidden:,} hidden nodes on {d:,} features and {n:,} bags would not fit in "
                "memory. Use fewer nodes and form='auto', or a linear method."
            )
        random = np.random.default_rng(self.random_state)
        self.weights_ = random.random((d, self.hidden), np.float32)
        self.weights_ *= 2
        self.weights_ -= 1
        self.offsets_ = random.random(self.hidden, np.float32)

        if dual:
            H = np.concatenate([H for _, H in self._bag_sums(bags)])
            self.beta_ = H.T @ self._solve(blas.dsyrk(1.0, H.T, trans=True), bags.counts)
            return
        gram, right = np.zeros((self.hidden, self.hidden), order="F"), 0.0
        for first, H in self._bag_sums(bags):
            gram = blas.dsyrk(1.0, H.T, 1.0, gram, overwrite_c=True)
            right = right + H.T @ bags.counts[first : first + len(H)]
        self.beta_ = self._solve(gram, right)

    def _solve(self, gram: Array, right: Array | float) -> Array:
        gram[np.diag_indices(len(gram))] += 1 / self.C + 1e-15 * gram.diagonal().max()
        return cho_solve(cho_factor(gram, overwrite_a=True, check_finite=False), right)

    def _hidden(self, X: Matrix) -> Array:
        """h(X); but for the sigmoid, 2 h - 1 = tanh(z / 2), which is faster and loses no digits."""
        z = X.astype(np.float32) @ self.weights_
        z += self.offsets_
        if self.activation == "relu":
            return np.maximum(z, 0, out=z)
        if self.activation == "sigmoid":
            z *= 0.5
        return np.sin(z, out=z) if self.activation == "sine" else np.tanh(z, out=z)

    def _restored(self, sums: Array, totals: Array) -> Array:
        """Weighted sums of h, from those of `_hidden` and the totals of their weights."""
        return (sums + totals) / 2 if self.activation == "sigmoid" else sums

    def _bag_sums(self, bags: Bags) -> Iterator[tuple[int, Array]]:
        """H, a few bags at a time, each piece with the number of its first bag."""
        step = max(1, BLOCK // self.hidden)
        for first in range(0, len(bags.sizes), BAGS_AT_ONCE):
            starts = bags.starts[first : first + BAGS_AT_ONCE + 1]
            H = np.zeros((len(starts) - 1, self.hidden))
            for start in range(starts[0], starts[-1], step):
                rows = bags.order[start : min(start + step, starts[-1])]
                index = bags.index[rows] - first
                present = np.arange(index[0], index[-1] + 1)
                member = (present[:, None] == index).astype(np.float32)
                H[index[0] : index[-1] + 1] += member @ self._hidden(bags.X[rows])
            yield first, self._restored(H, np.diff(starts)[:, None])

    def _outputs(self, X: Matrix) -> Array:
        step = max(1, BLOCK // self.hidden)
        blocks = [self._hidden(X[i : i + step]) @ self.beta_ for i in range(0, X.shape[0], step)]
        return self._restored(np.concatenate(blocks), self.beta_.sum(axis=0))

    def _scores(self, X: Matrix) -> Array:
        outputs = self._outputs(X)
        return outputs[:, 1] - outputs[:, 0] if outputs.shape[1] == 2 else outputs

    def _probabilities(self, scores: Array) -> Array:
        # The outputs estimate the class indicators. This is the softmax that agrees with them, to
        # first order, where all classes are equally likely.
        outputs = np.c_[np.zeros(len(scores)), scores] if scores.ndim == 1 else scores
        return softmax(outputs * outputs.shape[1], axis=1)
