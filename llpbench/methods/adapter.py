"""Use any class with `fit(X, bags, proportions)`, ours or a plug-in, in one way.

Here bags and classes are numbered from 0, and proportions are a plain array.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags
from llpbench.calls import asked_for, require_parameters
from llpbench.errors import InputError
from llpbench.methods import objects
from llpbench.methods.base import LLPClassifier, Params, likeliest, require_usable

MOST_DENSE = 200_000_000  # entries that are made dense for a class that does not say it takes CSR
# For our estimators, since the rows that they get here are read, checked and scaled already.
PREPARED = {"rescale": False, "numeric": True, "extrapolate": True}
SCORERS = "decision_function", "predict_proba"


@dataclass(frozen=True)
class Learner:
    """An estimator class with its fixed parameters."""

    cls: Any
    params: Params
    seed: int = 0

    def has(self, trait: str) -> bool:
        """See the class variables of `LLPClassifier`."""
        return bool(getattr(self.cls, trait, False))

    def make(self, point: Params) -> Any:
        offered: Params = {"random_state": self.seed}
        if self._is_a(LLPClassifier):
            offered |= PREPARED
        return self.cls(**asked_for(self.cls, offered) | objects.built(self.params | point))

    def check(self, grid: Sequence[Params]) -> None:
        """Raise InputError for what can be seen to be wrong before any fit."""
        scorers = (*SCORERS, "predict")
        if not hasattr(self.cls, "fit") or not any(hasattr(self.cls, name) for name in scorers):
            raise InputError(f"needs a `fit` method and one of {', '.join(scorers)}.")
        require_parameters(self.cls, (key.partition(".")[0] for key in chain(self.params, *grid)))
        for point in grid:
            try:
                if isinstance(model := self.make(point), LLPClassifier):
                    model.check_params()
            except (TypeError, ValueError) as error:
                raise InputError(str(error)) from None

    def fit(self, bags: Bags, point: Params) -> Any:
        model = self.make(point)
        np.random.seed(self.seed)  # for classes that draw from NumPy's global generator
        if self._is_own():
            return next(model.fit_bags(_numbered(bags), [{}]))[1]
        model.fit(*self._arguments(bags))
        return model

    def fit_grid(self, bags: Bags, grid: Sequence[Params]) -> Iterator[tuple[Params, Any]]:
        """The models in the grid's order. Points cannot share work if they hold objects."""
        has_objects = any(objects.references([self.params, [*grid]]))
        if has_objects or not hasattr(self.cls, "fit_grid"):
            return ((point, self.fit(bags, point)) for point in grid)
        if self._is_own():
            return self.make(grid[0]).fit_bags(_numbered(bags), grid)
        return self.make(grid[0]).fit_grid(*self._arguments(bags), grid)

    def _is_own(self) -> bool:
        """A plug-in may build on one of our estimators, and yet have a `fit` of its own."""
        names = "fit", "fit_grid"
        return all(getattr(self.cls, name, None) is getattr(LLPClassifier, name) for name in names)

    def _is_a(self, kind: type) -> bool:
        return isinstance(self.cls, type) and issubclass(self.cls, kind)

    def _arguments(self, bags: Bags) -> tuple[Matrix, Array, Array]:
        require_usable(self.cls, bags)
        proportions = bags.in_range()[:, 1 if len(bags.classes) == 2 else slice(None)]
        # A plug-in gets copies, so that one which writes to them cannot change the next job.
        return _rows_for(self.cls, bags.X).copy(), bags.index.copy(), proportions.copy()


def _numbered(bags: Bags) -> Bags:
    """With classes from 0, and bags in the order of their first rows, as `fit` would have them."""
    leading = replace(
        bags.of_rows(np.arange(len(bags.index))), classes=np.arange(len(bags.classes))
    )
    return Bags.over(bags.X, leading, bags.others)


def _rows_for(cls: Any, X: Matrix) -> Matrix:
    if not sparse.issparse(X) or getattr(cls, "takes_sparse", False):
        return X
    return X.toarray() if X.shape[0] * X.shape[1] <= MOST_DENSE else X


def ranks_rows(model: Any) -> bool:
    """Whether a model gives scores. Predicted classes alone have no AUC."""
    return any(hasattr(model, name) for name in SCORERS)


def scores(model: Any, X: Matrix, classes: int) -> Array:
    """(m,) scores of the positive class, or (m, K). Without any, 1 for the predicted class."""
    name = next((name for name in SCORERS if hasattr(model, name)), None)
    if name is None:
        values = np.eye(classes)[predictions(model, X, classes)]
    else:
        values = getattr(model, name)(_rows_for(model, X))
    return _checked(values, str(name), X.shape[0], classes)


def _checked(values: Any, name: str, rows: int, classes: int) -> Array:
    values = np.asarray(values, float).reshape(len(values), -1)
    if len(values) != rows or values.shape[1] not in (classes, 1 if classes == 2 else 0):
        raise ValueError(f"{name} gave shape {values.shape} for {rows} rows of {classes} classes")
    if np.isnan(values).any():
        raise ValueError(f"{name} gave NaN")
    return values[:, -1] if classes == 2 else values


def predictions(model: Any, X: Matrix, classes: int) -> Array:
    """(m,) classes. Of two, a plug-in may call the negative one 0 or -1."""
    if not hasattr(model, "predict"):
        values = scores(model, X, classes)
        return likeliest(values if hasattr(model, "decision_function") else values - 0.5)
    labels = np.ravel(model.predict(_rows_for(model, X)))
    labels = np.where(labels == -1, 0, labels) if classes == 2 else labels
    if len(labels) != X.shape[0] or not np.isin(labels, np.arange(classes)).all():
        raise ValueError(f"predict must give one class in 0..{classes - 1} for each row")
    return labels.astype(int)


class Outputs(NamedTuple):
    predictions: Array
    scores: Array | None  # None where the model gives none
    probabilities: Array | None  # laid out like the scores


def outputs(model: Any, X: Matrix, classes: int, with_probabilities: bool = True) -> Outputs:
    """All that a model says of some rows. Ours need only one pass over them."""
    ranked = scores(model, X, classes) if ranks_rows(model) else None
    names = "predict", "predict_proba"
    is_own = all(getattr(type(model), name, 0) is getattr(LLPClassifier, name) for name in names)
    predicted = likeliest(ranked) if is_own else predictions(model, X, classes)
    if not with_probabilities or not hasattr(model, "predict_proba"):
        return Outputs(predicted, ranked, None)
    given = model._probabilities(ranked) if is_own else model.predict_proba(_rows_for(model, X))
    probabilities = _checked(given, "predict_proba", X.shape[0], classes)
    in_range = probabilities.min() >= -1e-6 and probabilities.max() <= 1 + 1e-6
    if not in_range:
        return Outputs(predicted, ranked, None)
    if classes > 2:  # as of one class against the rest; a log loss would reward a sum over 1
        probabilities = probabilities + 1e-300
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    return Outputs(predicted, ranked, probabilities.clip(0, 1))


def memberships(model: Any, X: Matrix, classes: int) -> Array:
    """(m, K) weights whose mean over rows estimates the rows' class shares: probabilities where
    the model's are calibrated, else its predicted classes."""
    if getattr(model, "calibrated", False):
        return model.predict_proba(X)
    if isinstance(model, LLPClassifier):  # its classes may have names
        return 1.0 * (model.predict(X)[:, None] == model.classes_)
    return np.eye(classes)[predictions(model, X, classes)]
