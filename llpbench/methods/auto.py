"""The automatic method: logit = linear + share (boosted - linear).

The linear part is a Bayesian additive model whose prior is tuned by the marginal likelihood of the
counts. The boosted part, and its share, are chosen on left-out bags. See docs/auto.md.
"""

from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import log_expit, log_softmax, softmax
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from llpbench.bags import Array, Bags, Matrix
from llpbench.errors import InputError, some
from llpbench.methods.base import LLPClassifier, Seed, estimator
from llpbench.solvers import boosting, evidence
from llpbench.solvers.basis import Basis
from llpbench.solvers.counts import base_logits
from llpbench.solvers.noise import unrounded

FEWEST_BAGS = 40  # with fewer, left-out bags cannot tell a gain from luck
HEAD_START = 0.6  # trees start from this much of the linear logits, so they can undo its errors
SHARES = np.linspace(0, 1, 5)
BOOST = boosting.Settings(rounds=200, rate=0.05, leaves=31)


@estimator
class AutoLLP(LLPClassifier):
    """Learns from any bags, with nothing to tune.

    X may be a raw DataFrame, with text, missing values and row ids; or an array or sparse matrix.
    Counts that are not whole are taken to be noisy, and the noise's scale is estimated.

    Parameters
    ----------
    boost : whether trees may refine the additive model. Without them a fit is several times faster.
    noisy : whether the counts have noise even though they are whole.
    random_state : chooses the kernel's landmarks, the folds of bags and the trees' columns.

    Attributes
    ----------
    noise_ : `effect` is the variance of a bag's unexplained shift in log-odds, and `scale` that of
        the Laplace noise found in the counts.
    tree_share_ : from 0 to 1, the weight of the boosted model.
    """

    boost: bool = True
    noisy: bool = False
    random_state: Seed = 0

    encodes: ClassVar[bool] = True
    calibrated: ClassVar[bool] = True

    def _fit(self, bags: Bags) -> None:
        bags, random = unrounded(bags), np.random.default_rng(self.random_state)
        # This is n for equal bags, and far less when a few bags hold most of the rows.
        effective_bags = np.sqrt(bags.sizes).sum() ** 2 / len(bags.index)
        # Trees add interactions, and a single column has none.
        boosts = self.boost and effective_bags >= FEWEST_BAGS and bags.X.shape[1] > 1
        self.basis_, codes = Basis.fit(bags.X, random)
        fold = boosting.bag_folds(bags, random) if boosts else np.full(len(bags.sizes), -1)
        fit = evidence.fit_counts(self.basis_.lookup, codes, bags, fold, self.noisy)
        self.weights_, self.noise_ = fit.weights, fit.noise
        self.base_ = base_logits(bags)
        self.trees_, self.tree_share_ = boosting.Trees([], 0 * self.base_), 0.0
        if boosts:
            self._boost(bags, codes, fold, fit.without, random)

    def _boost(
        self, bags: Bags, codes: Array, fold: Array, without: Array, random: np.random.Generator
    ) -> None:
        # Each fold starts from a linear model that has not seen its bags either. Otherwise that
        # model would look better on them than it is, and boosting would stop too soon.
        linear = [self._linear(codes, weights) for weights in without]
        self.trees_, boosted = boosting.boost(
            bags.with_rows(self._tree_columns(codes)),
            fold,
            [self._head_start(logits) for logits in linear],
            self.noise_,
            BOOST,
            random,
            self.basis_.binner.categories,
        )
        alone = np.choose(fold[bags.index, None], linear)
        blends = (alone + share * (boosted - alone) for share in SHARES)
        likelihoods = [boosting.log_likelihood(blend, bags, self.noise_) for blend in blends]
        self.tree_share_ = float(softmax(likelihoods) @ SHARES)

    def _scores(self, X: Matrix) -> Array:
        codes = self.basis_.codes(X)
        logits = self._linear(codes, self.weights_)
        if self.tree_share_ > 0:
            trees = self.trees_.logits_of_codes(self._tree_columns(codes))
            boosted = self._head_start(logits) + trees
            logits += self.tree_share_ * (boosted - logits)
        return logits[:, 0] if logits.shape[1] == 1 else logits

    def _linear(self, codes: Array, weights: Array) -> Array:
        logits = evidence.logits(self.basis_.lookup, codes, weights)
        return logits if logits.shape[1] == 1 else log_softmax(log_expit(logits), axis=1)

    def _head_start(self, logits: Array) -> Array:
        return self.base_ + HEAD_START * (logits - self.base_)

    def _tree_columns(self, codes: Array) -> Array:
        return codes[:, : len(self.basis_.binner.edges)]

    def _checked_rows(self, X: Matrix, reset: bool) -> Matrix:
        """A DataFrame with the training columns in their order, or finite CSR."""
        if sparse.issparse(X):
            return super()._checked_rows(X, reset)
        if not isinstance(X, pd.DataFrame):
            if np.ndim(X) != 2:
                raise InputError("X must be a table: one row for each case, one column a feature.")
            X = pd.DataFrame(X, copy=False)
        elif not reset and hasattr(self, "feature_names_in_"):
            if absent := [name for name in self.feature_names_in_ if name not in X.columns]:
                raise InputError(f"The model was fitted with column {some(absent)}. Add it to X.")
            X = X[self.feature_names_in_]
        if 0 in X.shape:
            raise InputError(f"X has {X.shape[0]:,} rows and {X.shape[1]:,} columns: it is empty.")
        if X.columns.has_duplicates:
            twice = X.columns[X.columns.duplicated()]
            raise InputError(f"X has two columns named {some(twice)}. Rename or drop one.")
        try:
            validate_data(self, X, reset=reset, skip_check_array=True)
        except (TypeError, ValueError) as error:
            raise InputError(str(error).splitlines()[0]) from None
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags
