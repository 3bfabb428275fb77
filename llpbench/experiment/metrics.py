"""Scores against true labels, and measures of how hard a bagging is."""

import numpy as np
from sklearn.utils.extmath import row_norms

from llpbench.arrays import Array
from llpbench.bags import Bags


def auc(labels: Array, scores: Array) -> float:
    """The area under the ROC curve; for (m, K) scores, its mean over each class that is present
    against the rest. scikit-learn's takes longer than the fits that it would score."""
    if scores.ndim == 2:
        return float(np.mean([auc(labels == k, scores[:, k]) for k in np.unique(labels)]))
    positives, negatives = np.sort(scores[labels == 1]), np.sort(scores[labels == 0])
    if not len(positives) or not len(negatives):
        return float("nan")
    below = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(below.mean() / (2 * len(negatives)))


def calibration_error(labels: Array, probabilities: Array, bins: int = 10) -> float:
    """The mean gap between probability and frequency, over bins of equal size. For two classes
    the probability is the positive class's; for more, the predicted class's."""
    binary = probabilities.shape[1] == 2
    claimed = probabilities[:, 1] if binary else probabilities.max(axis=1)
    happened = labels == (1 if binary else probabilities.argmax(axis=1))
    gaps = (claimed - happened)[np.argsort(claimed, kind="stable")]
    return float(sum(abs(part.sum()) for part in np.array_split(gaps, bins)) / len(gaps))


def gini_entropy(bags: Bags) -> float:
    """0 for pure bags and 1 for evenly mixed ones; for two classes, 4 E_j[p_j (1 - p_j)]."""
    classes = len(bags.classes)
    return float((1 - (bags.proportions**2).sum(axis=1)).mean() * classes / (classes - 1))


def heterogeneity(bags: Bags, labels: Array) -> float:
    """How far the bags' class means are from the overall ones (Frobenius norm). MM assumes 0."""
    total = 0.0
    for k in np.unique(labels):
        part = bags.take(np.flatnonzero(labels == k))
        means = part.mean(part.X)
        overall = part.sizes @ means / part.sizes.sum()
        total += (row_norms(means, squared=True) - 2 * (means @ overall) + overall @ overall).sum()
    return float(np.sqrt(max(total, 0)))
