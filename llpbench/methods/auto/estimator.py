"""The automatic method: logit = linear + share (boosted - linear).

The linear part is a Bayesian additive model whose prior is tuned by the marginal likelihood of the
counts. The boosted part, and its share, are chosen on left-out bags. See docs/auto.md.
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags
from llpbench.errors import InputError, warn_of_column
from llpbench.features.bins import MOST_CODES
from llpbench.features.schema import Schema
from llpbench.io.tables import as_table, listed
from llpbench.keyed import in_pandas
from llpbench.likelihood.counts import CountLikelihood
from llpbench.likelihood.link import base_logits, probabilities
from llpbench.methods.auto import evidence, problem
from llpbench.methods.auto.basis import Basis
from llpbench.methods.auto.levels import LevelEffects, categories_of, common_levels, keys_among
from llpbench.methods.base import LLPClassifier, Seed, estimator
from llpbench.methods.trees import boosting
from llpbench.methods.trees.refinement import refine

FEWEST_BAGS = 40  # with fewer, left-out bags cannot tell a gain from luck
MOST_KEY_LEVELS = 20  # in the additive model
HEAD_START = 0.5  # trees start from this much of the linear logits, so they can undo its errors
SHARES = np.linspace(0, 1, 5)
BOOST = boosting.Settings(rounds=100, rate=0.1, leaves=24, fastest=1.5)


Names = list[str | int] | tuple[str | int, ...] | str


@estimator
class AutoLLP(LLPClassifier):
    """Learns from any bags, with nothing to tune.

    X may be a raw pandas, polars or Arrow table, with text, dates, missing values and row ids; or
    an array or sparse matrix. Columns are read as `llpbench fit` reads them, and one that is left
    out gives a `ColumnWarning`. Counts that are not whole are taken to be noisy.

    Parameters
    ----------
    boost : whether trees may refine the additive model. Without them a fit is several times faster.
    noisy : whether the counts have noise even though they are whole.
    numeric : columns that are features and numbers, whatever they look like. True keeps every
        column of numbers.
    categorical : columns whose numbers are codes.
    text : columns of free text, if they are too short or too alike to be found by themselves.
    extrapolate : whether to predict although a column lies almost wholly outside what was fitted.
    random_state : chooses the kernel's landmarks, the folds of bags and the trees' columns.

    Attributes
    ----------
    schema_ : what was made of each column; print it. None for a sparse matrix.
    noise_ : `effect` is the variance of a bag's unexplained shift in log-odds, and `scale` that of
        the Laplace noise found in the counts.
    tree_share_ : from 0 to 1, the weight of the boosted model.

    Examples
    --------
    >>> model = AutoLLP().fit(voters[["age", "county"]], voters.precinct, shares)
    >>> model.predict_proba(new_voters)  # (rows, classes)
    """

    boost: bool = True
    noisy: bool = False
    numeric: Names | bool = ()
    categorical: Names = ()
    text: Names = ()
    extrapolate: bool = False
    random_state: Seed = 0

    encodes: ClassVar[bool] = True
    calibrated: ClassVar[bool] = True
    fits_counts: ClassVar[bool] = True

    def _fit(self, bags: Bags) -> None:
        bags, random = bags.unrounded(), np.random.default_rng(self.random_state)
        keys, few_tables = keys_among(bags), len(bags.tables) <= problem.MOST_TABLES
        # A key of many levels is left to the end. Until then its effects are those of its bags,
        # which no other column may be bent to explain.
        most = MOST_KEY_LEVELS if few_tables else MOST_CODES
        late = [c for c, table in keys.items() if len(table.proportions) > most]
        late = late if len(late) < bags.X.shape[1] else []
        keyed = [table for c, table in keys.items() if c not in late]
        # Trees add interactions, and a single column has none. Nor can left-out bags judge them
        # if each has a level of its own.
        has_trees = self.boost and bags.X.shape[1] > 1
        boosts = has_trees and bags.effective_bags >= FEWEST_BAGS and bags not in keyed
        # The left-out bags of a sample would favour flat models, since their rows are inexact.
        boosts &= few_tables and bags.population is None
        self.basis_, codes = Basis.fit(bags.X, random, bags.repeats, late)
        fold = bags.bag_folds(boosting.FOLDS, random) if boosts else np.full(len(bags.sizes), -1)
        fit = evidence.fit_counts(self.basis_.design, codes, bags, fold, self.noisy, keyed)
        self.weights_, self.noise_ = fit.weights, fit.noise
        self.base_, self.head_start_ = base_logits(bags), HEAD_START
        self.trees_, self.tree_share_ = boosting.Trees([], 0 * self.base_), 0.0
        self.level_effects_: list[LevelEffects] = []
        self.refinement_: boosting.Trees | None = None
        if boosts:
            self._boost(bags, codes, late, fold, fit.fold_weights, random)
        for c, names in self._levels_left(bags, late).items():
            noise = replace(fit.noise, effect=0) if c in keys else fit.noise
            counts = self._logits(bags.X, codes), keys.get(c, bags), noise
            self.level_effects_.append(LevelEffects.fit(bags.X, c, names, *counts, random))
        if has_trees and bags.others:
            rows, start = bags.with_rows(self._tree_columns(codes)), self._logits(bags.X, codes)
            self.refinement_ = refine(rows, start, fit.noise, random, self.basis_.binner.categories)

    def _levels_left(self, bags: Bags, late: list[int]) -> dict[int, list[str]]:
        """By column: those of the late keys, and those of an id that have no code in the bins."""
        left = {}
        for c, column in categories_of(bags).items():
            if c in late or len(column.cat.categories) > MOST_CODES + 1:
                coded = () if c in late else {*self.basis_.binner.encoder.levels[str(c)]}
                left[c] = [one for one in common_levels(column, bags.repeats) if one not in coded]
        return {c: names for c, names in left.items() if names}

    def _boost(
        self,
        bags: Bags,
        codes: Array,
        late: list[int],
        fold: Array,
        fold_weights: Array,
        random: np.random.Generator,
    ) -> None:
        # Each fold starts from a linear model that has not seen its bags either. Otherwise that
        # model would look better on them than it is, and boosting would stop too soon.
        linear = [self._linear(codes, weights) for weights in fold_weights]
        columns = self._tree_columns(codes).copy()
        columns[:, late] = 0
        self.trees_, boosted = boosting.boost(
            bags.with_rows(columns),
            fold,
            [self._head_start(logits) for logits in linear],
            self.noise_,
            BOOST,
            random,
            self.basis_.binner.categories,
        )
        alone = np.choose(fold[bags.index, None], linear)
        blends = (alone + share * (boosted - alone) for share in SHARES)
        counts = CountLikelihood(bags, self.noise_)
        likelihoods = [counts.of_held_out(probabilities(blend)) for blend in blends]
        self.tree_share_ = float(softmax(likelihoods) @ SHARES)

    def _scores(self, X: Matrix) -> Array:
        logits = self._logits(X, self.basis_.codes(X))
        return logits[:, 0] if logits.shape[1] == 1 else logits

    def _logits(self, X: Matrix, codes: Array) -> Array:
        logits = self._linear(codes, self.weights_)
        if self.tree_share_ > 0:
            trees = self.trees_.logits_of_codes(self._tree_columns(codes))
            boosted = self._head_start(logits) + trees
            logits += self.tree_share_ * (boosted - logits)
        if self.refinement_:
            logits += self.refinement_.logits_of_codes(self._tree_columns(codes))
        return logits + sum(effects.logits(X) for effects in self.level_effects_)

    def _linear(self, codes: Array, weights: Array) -> Array:
        return evidence.class_logits(self.basis_.design, codes, weights)

    def _head_start(self, logits: Array) -> Array:
        return self.base_ + self.head_start_ * (logits - self.base_)

    def _tree_columns(self, codes: Array) -> Array:
        return codes[:, : len(self.basis_.binner.edges)]

    @property
    def holds_rows(self) -> bool:
        return hasattr(self, "basis_") and self.basis_.components.landmarks_are_rows

    def _prepared(self, checked: Bags) -> Bags:
        self.schema_: Schema | None = None
        if sparse.issparse(checked.X):
            return checked
        self.check_params()
        self.schema_, typed = Schema.fit(
            checked.X,
            warn_of_column,
            numeric=[] if isinstance(self.numeric, bool) else listed(self.numeric),
            categorical=listed(self.categorical),
            text=listed(self.text),
            trust_numbers=self.numeric is True,
            totals=None if self.numeric is True else checked,
        )
        return checked.with_rows(typed)

    def _checked_rows(self, X: Matrix, reset: bool) -> Matrix:
        """Finite CSR, if the model is fitted to that. Else a DataFrame: raw in a fit, or typed."""
        if sparse.issparse(X) if reset else self.schema_ is None:
            return sparse.csr_array(super()._checked_rows(X, reset))
        X = X.toarray() if sparse.issparse(X) else in_pandas(X)
        if np.ndim(X) != 2:
            raise InputError("X must be a table: one row for each case, one column a feature.")
        named = isinstance(X, pd.DataFrame)
        X = as_table(X if named else pd.DataFrame(X, copy=False), "X")
        if reset:
            try:
                return validate_data(self, X, skip_check_array=True)
            except TypeError as error:
                raise InputError(str(error).splitlines()[0]) from None
        assert self.schema_
        names = [column.name for column in self.schema_.columns]
        if not (named and (hasattr(self, "feature_names_in_") or {*names} <= {*X.columns})):
            if X.shape[1] != len(names):
                raise InputError(f"X has {X.shape[1]:,} columns, but the fit had {len(names):,}.")
            X = X.set_axis(names, axis=1)
        return self.schema_.read(X, warn_of_column, self.extrapolate)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags
