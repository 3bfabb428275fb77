"""What a job is measured by. Each entry of `MEASURES` is a column of the results, and a table of
the report.

A metric is a function that asks by name for some of `INPUTS`, which are of the held-out rows and
laid out as scikit-learn's metrics take them.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from llpbench.arrays import Array
from llpbench.calls import asked_for, parameters
from llpbench.threshold import Threshold

INPUTS = "y_true", "y_pred", "y_score", "y_proba", "bags", "rows", "classes"
LEAST_PROBABILITY = 1e-7  # in the log loss; stored probabilities resolve no less


def auc(y_true: Array, y_score: Array) -> float:
    """scikit-learn's takes longer than the fits that it would score."""
    if y_score.ndim == 2:
        return _mean_against_rest(auc, y_true, y_score)
    positives, negatives = np.sort(y_score[y_true == 1]), np.sort(y_score[y_true == 0])
    if not len(positives) or not len(negatives):
        return float("nan")
    below = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(below.mean() / (2 * len(negatives)))


def average_precision(y_true: Array, y_score: Array) -> float:
    if y_score.ndim == 2:
        return _mean_against_rest(average_precision, y_true, y_score)
    positives = np.sort(y_score[y_true == 1])
    if not len(positives):
        return float("nan")
    hits, called = (len(one) - one.searchsorted(positives) for one in (positives, np.sort(y_score)))
    return float(np.mean(hits / called))


def _mean_against_rest(metric: Callable[..., float], y_true: Array, y_score: Array) -> float:
    return float(np.mean([metric(y_true == k, y_score[:, k]) for k in np.unique(y_true)]))


def accuracy(y_true: Array, y_pred: Array) -> float:
    return float(np.mean(y_true == y_pred))


def balanced_accuracy(y_true: Array, y_pred: Array) -> float:
    hits, present = np.bincount(y_true, y_true == y_pred), np.bincount(y_true)
    return float(np.mean(hits[present > 0] / present[present > 0]))


def f1(y_true: Array, y_pred: Array, classes: int) -> float:
    """Of the positive class; or the mean over the classes that are present or predicted."""
    hits = np.bincount(y_true, y_true == y_pred, classes)
    both = np.bincount(np.append(y_true, y_pred), minlength=classes)
    counted = [1] if classes == 2 else both > 0
    return float(np.mean(2 * hits[counted] / np.maximum(both[counted], 1)))


def log_loss(y_true: Array, y_proba: Array) -> float:
    of_truth = _by_class(y_proba)[np.arange(len(y_true)), y_true]
    return float(-np.log(of_truth.clip(LEAST_PROBABILITY)).mean())


def calibration_error(y_true: Array, y_proba: Array, bins: int = 10) -> float:
    """The mean gap between probability and frequency, over bins of equal size. For two classes
    the probability is the positive class's; for more, the predicted class's."""
    p = _by_class(y_proba)
    claimed = p[:, 1] if p.shape[1] == 2 else p.max(axis=1)
    happened = y_true == (1 if p.shape[1] == 2 else p.argmax(axis=1))
    gaps = (claimed - happened)[np.argsort(claimed, kind="stable")]
    return float(sum(abs(part.sum()) for part in np.array_split(gaps, bins)) / len(gaps))


def proportion_error(
    y_true: Array, y_pred: Array, bags: Array, classes: int, y_proba: Array | None = None
) -> float:
    """The share of rows that would have to change class for every bag's proportions to be right.
    Probabilities are added up if there are any, and else predicted classes."""
    estimates = np.eye(classes)[y_pred] if y_proba is None else _by_class(y_proba)
    gaps, bagged = estimates - np.eye(classes)[y_true], bags >= 0
    total = sum(np.abs(np.bincount(bags[bagged], gap)).sum() for gap in gaps[bagged].T)
    return float(total / 2 / bagged.sum()) if bagged.any() else float("nan")


def _by_class(y_proba: Array) -> Array:
    return np.c_[1 - y_proba, y_proba] if y_proba.ndim == 1 else y_proba


class Measure(NamedTuple):
    name: str
    function: Callable[..., float] | None = None  # None where the job notes the value itself
    lowest_wins: bool = False
    percent: bool = True  # it runs from 0 to 1, and is printed times 100
    threshold: Threshold = "model"
    rows: str = "held-out rows"  # on which it is taken; empty for a time

    @property
    def sign(self) -> int:
        """Times this, higher is better."""
        return -1 if self.lowest_wins else 1

    @property
    def label(self) -> str:
        return self.name + (" × 100" if self.percent else "")

    @property
    def title(self) -> str:
        cut = ", cut at the overall shares" if self.threshold == "share" else ""
        return f"{self.label} on {self.rows}{cut}" if self.rows else self.label

    def of(self, inputs: Mapping[str, Any]) -> float:
        """NaN if the function needs an input that the method does not give."""
        assert self.function
        asked, known = asked_for(self.function, inputs), parameters(self.function)
        if any(value is None and known[name].default is not None for name, value in asked.items()):
            return float("nan")
        return float(self.function(**asked))


_OF_CLASSES = {
    "accuracy": Measure("Accuracy", accuracy),
    "balanced_accuracy": Measure("Balanced accuracy", balanced_accuracy),
    "f1": Measure("F1", f1),
}
MEASURES = {
    "auc": Measure("AUC", auc),
    **_OF_CLASSES,
    **{f"{key}_at_share": one._replace(threshold="share") for key, one in _OF_CLASSES.items()},
    "average_precision": Measure("Average precision", average_precision),
    "train_accuracy": Measure("Accuracy", rows="the training rows"),
    "calibration": Measure("Calibration error", calibration_error, lowest_wins=True),
    "log_loss": Measure("Log loss", log_loss, lowest_wins=True, percent=False),
    "proportion_error": Measure("Bag-proportion error", proportion_error, lowest_wins=True),
    "fit_seconds": Measure("Seconds for one fit", None, True, False, rows=""),
    "search_seconds": Measure("Seconds for the hyper-parameter search", None, True, False, rows=""),
}
SCORES = [name for name, measure in MEASURES.items() if measure.percent]
SUMMARIES = ["wins", "leaderboard", "inverted", "spread"]  # the tables that are of no one measure
