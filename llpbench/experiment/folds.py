"""One fold of one dataset under one bagging: split, encoded and bagged, alike for every method."""

import hashlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.extmath import row_norms

from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags
from llpbench.datasets.bagging import Bagging
from llpbench.datasets.source import Dataset
from llpbench.datasets.views import View, text_columns
from llpbench.errors import UnusableError
from llpbench.experiment.config import Split
from llpbench.features.contents import Contents, Expansion, ImageStack, with_numbers
from llpbench.features.encoder import Encoder, Scaling
from llpbench.features.words import Words


def seed_from(*names: object) -> int:
    """Seeds come from names, never from the order of the jobs."""
    return int.from_bytes(hashlib.sha256(repr(names).encode()).digest()[:4]) >> 1


def splits(labels: Array, split: Split, seed: int) -> Iterator[tuple[Array, Array]]:
    """Stratified training and test rows. They are shuffled, so that the order of a file that is
    sorted by class cannot reach a method."""
    order = np.random.default_rng(seed).permutation(len(labels))
    if split.holdout:
        by_class = order[np.argsort(labels[order], kind="stable")]
        held = np.zeros(len(labels), bool)
        held[by_class] = np.diff(np.floor(np.arange(len(labels) + 1) * split.holdout + 0.5)) > 0
        yield order[~held[order]], order[held[order]]
        return
    with warnings.catch_warnings():  # a class with fewer rows than folds is simply absent from some
        warnings.simplefilter("ignore", UserWarning)
        parts = list(StratifiedKFold(split.runs).split(order, labels[order]))
    yield from ((order[train], order[test]) for train, test in parts)


@dataclass(frozen=True)
class FoldId:
    seed: int
    dataset: str
    bagging: Bagging
    split: Split
    scaling: Scaling
    repeat: int
    fold: int


class _Prepared(NamedTuple):
    """Each list has the training rows, and then the test rows."""

    typed: list[Any]
    raw: list[Matrix]  # without the bags' columns, and with words for the texts
    encoded: list[Matrix]
    encoder: Encoder
    steps: dict[Any, Any]


class Fold:
    def __init__(self, dataset: Dataset, where: FoldId) -> None:
        self.classes, self._bagging = np.array(dataset.classes), where.bagging
        bagging, classes = where.bagging, len(dataset.classes)
        split_seed = seed_from(where.seed, where.dataset, where.repeat)
        self.seed = seed_from(split_seed, bagging.partition, where.fold)
        train, test = _rows_of(dataset, where, split_seed)
        if bagging.scheme == "labels":
            train = train[: bagging.labels]

        self._encode(dataset, train, test, where.scaling)
        labels = dataset.labels[train]
        tables = [*bagging.assign(self._typed[0], self.encoded[0], labels, classes, self.seed)]
        if len(kept := bagging.within_limits(tables[0])) < len(train):
            if not len(kept):
                raise UnusableError(f"{bagging.name} leaves no row of {where.dataset} in a bag.")
            train, tables = train[kept], [bags[kept] for bags in tables]
            self._encode(dataset, train, test, where.scaling)
        self.train_rows, self.train_labels = train, dataset.labels[train]
        self.test_rows, self.test_labels = test, dataset.labels[test]
        # The held-out rows, cut by the same scheme. They serve only to score.
        held = self._typed[1], self.encoded[1], self.test_labels
        self.test_bags = next(bagging.assign(*held, classes, self.seed))

        totals = bagging.publish(tables, self.train_labels, classes, self.seed)
        # The training rows are shuffled, so the first are a random few, alike for every bagging.
        known = np.where(np.arange(len(train)) < bagging.labels, self.train_labels, -1)
        self._bags = Bags.of_tables(None, totals, known if bagging.scheme != "labels" else None)

    def _encode(self, dataset: Dataset, train: Array, test: Array, scaling: Scaling) -> None:
        self._views, self._rows, self._scaling = dataset.views, (train, test), scaling
        self._plain = self._prepared(dataset.views.get(Contents(), View(dataset.features, {})))
        self._typed, self.raw, self.encoded = self._plain[:3]

    def _prepared(self, view: View) -> _Prepared:
        if isinstance(view.features, pd.DataFrame):
            typed = [view.features.iloc[rows].reset_index(drop=True) for rows in self._rows]
            raw = [part.drop(columns=[*self._bagging.columns]) for part in typed]
            words: Any = {name: Words.fit(raw[0][name]) for name in text_columns(raw[0])}
            raw = [with_numbers(part, words) for part in raw]
        else:
            typed, raw, words = [None, None], [view.features[rows] for rows in self._rows], {}
        encoder = Encoder.fit(raw[0], self._scaling)
        return _Prepared(typed, raw, [*map(encoder.transform, raw)], encoder, view.steps | words)

    def features(self, contents: Contents, encodes: bool) -> tuple[Matrix, Matrix, Any]:
        """The training and the test rows as a method takes them; and what makes such rows of the
        dataset's own, if they need anything."""
        view = self._views.get(contents if contents != Contents() else None)
        if isinstance(view, str):
            raise UnusableError(view)
        if view and isinstance(view.features, np.ndarray):
            stack = Expansion(view.steps, ImageStack(*next(iter(view.steps.items()))))
            return view.features[self._rows[0]], view.features[self._rows[1]], stack
        own = self._prepared(view) if view else self._plain
        (train, test), encoder = (own.raw, None) if encodes else (own.encoded, own.encoder)
        return train, test, Expansion(own.steps, encoder) if own.steps else encoder

    def bags(self, X: Matrix) -> Bags:
        """What an LLP method sees."""
        return self._bags.with_rows(X)

    def labelled_rows(self, X: Matrix) -> Bags:
        """What a supervised ceiling sees: a bag for each row."""
        return self.bags(X).row_by_row(np.eye(len(self.classes))[self.train_labels])

    @cached_property
    def description(self) -> dict[str, Any]:
        bags = self.bags(self.encoded[0])
        return {
            "rows": len(bags.index),
            "bags": sum(len(table.proportions) for table in bags.tables),
            "entropy": gini_entropy(bags),
            "heterogeneity": heterogeneity(bags, self.train_labels),
            "split": self._digest(),
        }

    def _digest(self) -> str:
        """Equal for two jobs that have the same rows, labels and bags, whatever their features."""
        parts = [self.train_rows, self.train_labels, self.test_rows, self.test_labels]
        parts += [self._bags.index, *(table.proportions.round(9) for table in self._bags.tables)]
        digest = hashlib.sha256()
        for part in parts:
            digest.update(np.ascontiguousarray(part, float).data)
        return "s" + digest.hexdigest()[:11]  # a letter, or a spreadsheet might read a number


def _rows_of(dataset: Dataset, where: FoldId, seed: int) -> tuple[Array, Array]:
    if not dataset.test_rows:
        return list(splits(dataset.labels, where.split, seed))[where.fold]
    end = len(dataset.labels) - dataset.test_rows
    return np.random.default_rng(seed).permutation(end), np.arange(end, len(dataset.labels))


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
