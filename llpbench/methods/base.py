"""What every estimator shares: checked parameters and input, and grids.

An estimator is a dataclass (see `estimator`) whose annotations state its parameters' ranges.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import (
    Annotated,
    Any,
    ClassVar,
    Self,
    cast,
    dataclass_transform,
    get_type_hints,
)

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field, TypeAdapter, ValidationError
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data
from threadpoolctl import ThreadpoolController

from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags, require_paired
from llpbench.errors import ConstantModelWarning, InputError, UnusableError, quoted
from llpbench.keyed import Proportions, in_pandas
from llpbench.methods import sklearn_guard

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)] | None
Params = dict[str, Any]

CONSTANT = "The model gives every row the same score, so it has learnt nothing about single rows."


@dataclass_transform(kw_only_default=True, eq_default=False)
def estimator[C](cls: type[C]) -> type[C]:
    """Make the annotated attributes of a class its scikit-learn parameters."""
    return dataclass(kw_only=True, eq=False, repr=False)(cls)


@cache
def _checkers(cls: type) -> dict[str, TypeAdapter[Any]]:
    hints = get_type_hints(cls, include_extras=True)
    return {name: TypeAdapter(hints[name]) for name in cls().get_params(deep=False)}


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def is_constant(model: object, scores: Callable[[Matrix], Array], X: Matrix) -> bool:
    """Whether a model scores all rows the same, but for rounding and for what its solver leaves
    unresolved. A few rows nearly always show that it does not."""
    slack = getattr(model, "score_precision", 1e-9)

    def same(rows: Matrix) -> bool:
        values = scores(rows)
        return bool(np.allclose(values, values[0], rtol=1e-9, atol=slack))

    return same(X[:: max(1, X.shape[0] // 8)]) and same(X)


def likeliest(scores: Any) -> Array:
    """(m,) positions of classes, from the scores of a `decision_function`."""
    return (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)


def require_usable(cls: Any, bags: Bags) -> None:
    if unmet := cls.cannot_use(bags) if hasattr(cls, "cannot_use") else bags.needs:
        raise UnusableError(
            f"{getattr(cls, '__name__', cls)} cannot use {' or '.join(unmet)}. auto, CountLinear "
            "and CountBoost can."
        )


class LLPClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of rows, trained on the class proportions of bags.

    A subclass implements `_fit` and `_scores`. Fitted attributes end in an underscore, and hold
    only what a model file can store: see `llpbench.modelfile`.
    """

    encodes: ClassVar[bool] = False  # takes a raw DataFrame, and does its own encoding
    supervised: ClassVar[bool] = False  # a ceiling: experiments give it one bag for each row
    calibrated: ClassVar[bool] = False  # a bag's mean probability estimates its proportion
    takes_sparse: ClassVar[bool] = True
    takes_images: ClassVar[bool] = False  # as (m, h, w, channels), where others get features
    fits_counts: ClassVar[bool] = False  # by their likelihood, so they may be published in any form
    _FLOATS: ClassVar[Any] = float  # the types in which it takes X

    @property
    def holds_rows(self) -> bool:
        """Whether the fitted model keeps training rows, as one with an RBF kernel must."""
        return hasattr(self, "landmarks_")

    @classmethod
    def cannot_use(cls, bags: Bags) -> list[str]:
        """Those of the bags' `needs` that the method does not meet."""
        return [] if cls.fits_counts else bags.needs

    def storable(self) -> LLPClassifier:
        """Itself, without any parameter that a model file cannot hold."""
        return self

    def _prepared(self, bags: Bags) -> Bags:
        """The checked bags, as `_fit` takes them."""
        return bags

    def _fit(self, bags: Bags) -> None:
        raise NotImplementedError

    def _scores(self, X: Matrix) -> Array:
        """(m,) for two classes, positive for the second; else (m, K)."""
        raise NotImplementedError

    def _threads(self, bags: Bags) -> int | None:
        """The most BLAS threads for a fit. NumPy and SciPy each have a pool that spins after a
        call, so going back and forth between them is up to 25 times faster on one thread. Threads
        also reorder sums, and discrete choices would magnify the last digit."""
        return 1

    def _probabilities(self, scores: Array) -> Array:
        """(m, K), from log-odds or from logits."""
        if scores.ndim == 1:
            return np.column_stack([expit(-scores), expit(scores)])
        return np.asarray(softmax(scores, axis=1))

    def fit(
        self,
        X: Matrix,
        bags: ArrayLike,
        proportions: Proportions,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit to rows X, the bag id of each row, and the proportions keyed by bag id.

        `sample_weight` says how many like it each row stands for; `AutoLLP` and the count methods
        take it. `llpbench.fit_table` takes totals in all their other forms.
        Gives a `ConstantModelWarning` if the model scores all of these rows the same.
        """
        checked = self.checked_bags(X, bags, proportions, sample_weight)
        self._fit_checked(checked)
        if is_constant(self, self._checked_scores, checked.X):
            remedy = "Try other parameters or another method; the bags may also be too few."
            warnings.warn(f"{CONSTANT} {remedy}", ConstantModelWarning, stacklevel=2)
        return self

    def fit_grid(
        self, X: Matrix, bags: ArrayLike, proportions: Proportions, grid: Iterable[Params]
    ) -> Iterator[tuple[Params, Self]]:
        """Yield `(params, model)` for each point. Each model equals its own single fit.

        Neighbouring points share all the work that does not depend on what differs between them.
        """
        template = type(self)(**self.get_params(deep=False))
        yield from template._fit_points(template.checked_bags(X, bags, proportions), grid)

    def fit_bags(self, bags: Bags, grid: Iterable[Params]) -> Iterator[tuple[Params, Self]]:
        """`fit_grid`, for rows that are joined to their totals already."""
        template = type(self)(**self.get_params(deep=False))
        rows = template._checked_rows(bags.X, reset=True)
        return template._fit_points(template._usable(bags.with_rows(rows)), grid)

    def _fit_points(self, bags: Bags, grid: Iterable[Params]) -> Iterator[tuple[Params, Self]]:
        for params in grid:
            model = type(self)(**self.get_params(deep=False) | params)
            model.__dict__ = vars(self) | vars(model)  # with the features that were seen
            yield params, model._fit_checked(bags)

    def decision_function(self, X: Matrix) -> Array:
        """Real-valued scores: (m,) for two classes, positive for the second; else (m, K)."""
        if not hasattr(self, "classes_"):
            raise NotFittedError(f"Call fit on this {type(self).__name__} first.")
        return self._checked_scores(self._checked_rows(X, reset=False))

    def predict_proba(self, X: Matrix) -> Array:
        """(m, K) probabilities, in the order of `classes_`."""
        return self._probabilities(self.decision_function(X))

    def predict_proba_given(self, X: Matrix, bags: ArrayLike, proportions: Proportions) -> Array:
        """(m, K) posteriors of rows whose bags' proportions are known. X must hold whole bags.
        Counts are taken to be noisy if the model is `noisy`, or they are far from whole."""
        from llpbench.likelihood.conditioning import count_posteriors

        require_paired(X, bags)
        prior = self.predict_proba(X)
        given = Bags.build(prior, bags, proportions)
        given.require_classes(self.classes_)
        noisy = getattr(self, "noisy", False) or not given.could_be_whole
        return count_posteriors(prior, given, noisy)

    def predict(self, X: Matrix) -> Array:
        best = likeliest(self.decision_function(X))
        return np.asarray(self.classes_[best])

    def score(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on true labels y. Without labels, use `llpbench.proportion_scorer`."""
        require_paired(X, y, "y")
        predicted, labels = self.predict(X), np.ravel(y)
        foreign = ~pd.Series(labels.tolist(), dtype=object).isin(self.classes_.tolist())
        if foreign.mean() > 0.1:  # a few may be of a rare class that no bag held
            raise InputError(
                f"score needs true labels, but y holds {quoted(pd.unique(labels[foreign]), 3)}, "
                f"and the classes are {quoted(self.classes_)}. {sklearn_guard.REMEDY}"
            )
        from sklearn.metrics import accuracy_score  # slow to import, and `predict` has no need

        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def check_params(self) -> None:
        """Raise InputError if a parameter is out of range."""
        for name, checker in _checkers(cast(type, type(self))).items():
            value = getattr(self, name)
            try:
                plain = value.item() if isinstance(value, np.generic) else value
                checker.validate_python(plain, strict=True)
            except ValidationError as error:
                reason = (
                    error.errors()[0]["msg"].removeprefix("Input ").removeprefix("Value error, ")
                )
                raise InputError(f"{name} {reason}, not {value!r}.") from None

    def checked_bags(
        self, X: Matrix, bags: ArrayLike, proportions: Proportions, weights: Any = None
    ) -> Bags:
        """The arguments of `fit`, validated and joined."""
        sklearn_guard.refuse_scoring_against(bags)
        require_paired(X, bags)
        checked = Bags.build(self._checked_rows(X, reset=True), bags, proportions)
        if weights is not None:
            require_paired(X, weights, "sample_weight")
            checked = checked.repeated(weights)
        return self._usable(checked)

    def _usable(self, bags: Bags) -> Bags:
        require_usable(type(self), bags)
        bags.require_signal()
        if not self.fits_counts and bags.proportions.min() < 0:
            bags = replace(bags, proportions=bags.in_range())
        return self._prepared(bags)

    def _fit_checked(self, bags: Bags) -> Self:
        self.check_params()
        with _blas().limit(limits=self._threads(bags)):
            self._fit(bags)
        self.classes_ = bags.classes
        return self

    def _checked_scores(self, X: Matrix) -> Array:
        return self._scores(X)

    def _checked_rows(self, X: Matrix, reset: bool) -> Matrix:
        """Finite rows of floats: a C-ordered array, or CSR with sorted indices."""
        X = in_pandas(X)
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_") and not reset:
            X = X[self.feature_names_in_] if set(self.feature_names_in_) <= set(X.columns) else X
        try:
            X = validate_data(
                self, X, reset=reset, accept_sparse="csr", dtype=self._FLOATS, order="C"
            )
        except ValueError as error:
            raise InputError(
                f"{type(self).__name__} needs the same finite numeric features in fit and predict; "
                f"AutoLLP also takes text and missing values. {str(error).splitlines()[0]}"
            ) from None
        if sparse.issparse(X):
            X = sparse.csr_array(X, copy=not X.has_canonical_format)
            X.sum_duplicates()
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
