"""One fold of one dataset under one bagging: split, encoded and bagged, alike for every method."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags
from llpbench.datasets.bagging import Bagging
from llpbench.datasets.source import Dataset
from llpbench.experiment import metrics
from llpbench.experiment.config import Split
from llpbench.features.encoder import Encoder, Scaling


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


class Fold:
    def __init__(self, dataset: Dataset, where: FoldId) -> None:
        bagging, features = where.bagging, dataset.features
        split_seed = seed_from(where.seed, where.dataset, where.repeat)
        train, test = list(splits(dataset.labels, where.split, split_seed))[where.fold]
        if bagging.scheme == "labels":
            train = train[: bagging.labels]
        self.seed = seed_from(split_seed, bagging.partition, where.fold)
        self.train_labels, self.test_labels = dataset.labels[train], dataset.labels[test]

        if isinstance(features, pd.DataFrame):
            table, left_out = features.iloc[train], list(bagging.columns)
            parts = table, features.iloc[test]
            self.raw = [part.drop(columns=left_out).reset_index(drop=True) for part in parts]
        else:
            table, self.raw = None, [features[train], features[test]]
        encoder = Encoder.fit(self.raw[0], where.scaling)
        self.encoded = [encoder.transform(part) for part in self.raw]

        self._classes = np.arange(len(dataset.classes))
        tables = bagging.publish(
            table, self.encoded[0], self.train_labels, len(self._classes), self.seed
        )
        # The training rows are shuffled, so the first are a random few, alike for every bagging.
        known = np.where(np.arange(len(train)) < bagging.labels, self.train_labels, -1)
        self._bags = Bags.of_tables(None, tables, known if bagging.scheme != "labels" else None)

    def bags(self, X: Matrix) -> Bags:
        """What an LLP method sees."""
        return self._bags.with_rows(X)

    def labelled_rows(self, X: Matrix) -> Bags:
        """What a supervised ceiling sees: a bag for each row."""
        return self.bags(X).row_by_row(np.eye(len(self._classes))[self.train_labels])

    @cached_property
    def description(self) -> dict[str, float]:
        bags = self.bags(self.encoded[0])
        return {
            "rows": len(bags.index),
            "bags": sum(len(table.proportions) for table in bags.tables),
            "entropy": metrics.gini_entropy(bags),
            "heterogeneity": metrics.heterogeneity(bags, self.train_labels),
        }
