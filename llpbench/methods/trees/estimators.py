"""Boosted trees: logit = sum of trees, fitted to the count likelihood or to true labels."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse

from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags
from llpbench.likelihood.link import base_logits
from llpbench.likelihood.noise import Noise
from llpbench.methods.base import Count, LLPClassifier, Positive, Seed, estimator
from llpbench.methods.trees import boosting


@estimator
class _Boosted(LLPClassifier):
    rounds: Count = 100
    rate: Positive = 0.1
    leaves: Annotated[int, Field(ge=2, le=4096)] = 31
    random_state: Seed = 0

    calibrated: ClassVar[bool] = True

    def _grow(
        self, bags: Bags, settings: boosting.Settings, random: np.random.Generator
    ) -> boosting.Trees:
        raise NotImplementedError

    def _fit(self, bags: Bags) -> None:
        random = np.random.default_rng(self.random_state)
        self.intercept_ = base_logits(bags)
        settings = boosting.Settings(self.rounds, self.rate, self.leaves)
        self.trees_ = self._grow(bags.with_rows(_for_lightgbm(bags.X)), settings, random)

    def _scores(self, X: Matrix) -> Array:
        logits = self.intercept_ + self.trees_.logits(_for_lightgbm(X))
        return logits[:, 0] if logits.shape[1] == 1 else logits


@estimator
class CountBoost(_Boosted):
    """LightGBM on the count likelihood, stopped on left-out bags. It needs many bags.

    Parameters
    ----------
    rounds : the most trees, for each class.
    rate : the learning rate for bags of one row; it grows with the root of the bag size.
    leaves : of each tree.
    random_state : chooses the folds of bags, and each tree's columns.
    """

    rounds: Count = 300

    fits_counts: ClassVar[bool] = True

    def _grow(
        self, bags: Bags, settings: boosting.Settings, random: np.random.Generator
    ) -> boosting.Trees:
        fold = bags.bag_folds(boosting.FOLDS, random)
        starts = [np.tile(self.intercept_, (len(bags.index), 1))] * (fold.max() + 1)
        return boosting.boost(bags, fold, starts, Noise(), settings, random, [])[0]


class OracleBoost(_Boosted):
    """The supervised ceiling: LightGBM at its defaults. Give it one bag for each row, whose
    proportion is the label. The parameters are those of `CountBoost`, but every round is kept."""

    supervised: ClassVar[bool] = True

    def _grow(
        self, bags: Bags, settings: boosting.Settings, random: np.random.Generator
    ) -> boosting.Trees:
        labels = bags.proportions.argmax(axis=1)[bags.index]
        return boosting.supervised(bags.X, labels, self.intercept_, settings, random)


def _for_lightgbm(X: Matrix) -> Matrix:
    """LightGBM takes sparse matrices, but not yet sparse arrays."""
    return sparse.csr_matrix(X) if sparse.issparse(X) else X
