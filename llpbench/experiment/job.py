"""One job: a method on a fold. Select, refit, score."""

from __future__ import annotations

import json
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from time import perf_counter
from typing import Any

import joblib
import numpy as np

from llpbench.bags import Array, Bags, Matrix
from llpbench.errors import InputError
from llpbench.experiment import metrics
from llpbench.experiment.config import MethodSpec, Protocol, Split
from llpbench.experiment.folds import Fold, FoldId, splits
from llpbench.experiment.plugins import import_from
from llpbench.files import PACKAGE
from llpbench.methods import adapter, selection
from llpbench.methods.adapter import Learner
from llpbench.methods.base import LLPClassifier, Params

Row = dict[str, Any]


@dataclass(frozen=True)
class Job:
    where: FoldId
    method: MethodSpec
    protocol: Protocol
    folder: Path  # the config's, where plug-ins are found

    def row(self, status: str, **fields: Any) -> Row:
        return {
            "dataset": self.where.dataset,
            "bagging": self.where.bagging.name,
            "method": self.method.name,
            "repeat": self.where.repeat,
            "fold": self.where.fold,
            "status": status,
            **fields,
        }

    @property
    def inner(self) -> Split:
        return self.method.search.inner or self.protocol.inner or self.where.split

    def prepare(self) -> None:
        """Import the method, which is not part of the job's time."""
        if self.method.estimator:
            import_from(self.folder)
        self.method.resolve().load()

    def run(self, data: Path) -> Row:
        """The job's row of results. `data` holds the dumped Dataset."""
        try:
            return self.row("ok", **_evaluate(self, _fold(data, self.where)))
        except InputError as error:
            return self.row("failed", message=str(error))
        except Exception as error:  # a plug-in can raise anything, and the other jobs go on
            frames = traceback.extract_tb(error.__traceback__)
            outside = [frame for frame in frames if frame.filename.startswith(str(self.folder))]
            frame = ([f for f in outside if PACKAGE not in Path(f.filename).parents] or frames)[-1]
            place = f"{Path(frame.filename).name}, line {frame.lineno}"
            return self.row("failed", message=f"{type(error).__name__}: {error} ({place})")


@lru_cache(maxsize=1)
def _dataset(data: Path) -> Any:
    return joblib.load(data, mmap_mode="r")  # so that all workers share one copy


@lru_cache(maxsize=1)
def _fold(data: Path, where: FoldId) -> Fold:
    return Fold(_dataset(data), where)


def _evaluate(job: Job, fold: Fold) -> Row:
    method = job.method.resolve()
    learner = Learner(method.load(), dict(method.params), fold.seed)
    train, test = fold.raw if learner.has("encodes") else fold.encoded
    bags = fold.labelled_rows(train) if learner.has("supervised") else fold.bags(train)
    classes = len(bags.classes)

    began = perf_counter()
    select, point = _select(job, learner, bags, fold.train_labels)
    selected = perf_counter()
    model = learner.fit(bags, point)
    fitted = perf_counter()

    row = {
        "auc": _score("auc", test, fold.test_labels, classes, model),
        "accuracy": _score("accuracy", test, fold.test_labels, classes, model),
        "train_accuracy": _score("accuracy", train, fold.train_labels, classes, model),
        "fit_seconds": fitted - selected,
        "search_seconds": selected - began,
        "params": json.dumps(learner.params | point, default=str),
        "select": select,
    }
    if isinstance(model, LLPClassifier):
        row["calibration"] = metrics.calibration_error(fold.test_labels, model.predict_proba(test))
    return row | fold.description


def _select(job: Job, learner: Learner, bags: Bags, labels: Array) -> tuple[str, Params]:
    """How the hyper-parameters were chosen, and what they are."""
    grid = adapter.grid_points(job.method.resolve().grid)
    if len(grid) == 1:
        return "none", grid[0]
    learner = replace(learner, params=learner.params | job.method.search.params)
    if job.protocol.select == "labels" or learner.has("supervised"):
        trials = _label_trials(job, bags, labels, learner.seed)
        return "labels", grid[int(selection.totals(learner, grid, trials).round(12).argmax())]
    folds = max(2, round(1 / job.inner.holdout)) if job.inner.holdout else job.inner.runs
    whole = job.protocol.whole_bags or selection.has_many_bags(bags)
    point = selection.by_proportions(learner, grid, bags, folds, job.inner.runs, whole)
    return f"proportions ({'whole' if whole else 'split'} bags)", point


def _label_trials(job: Job, bags: Bags, labels: Array, seed: int) -> Iterator[selection.Trial]:
    """As the papers did: the inner bags' proportions, and the score, come from the true labels."""
    classes = len(bags.classes)
    for train, held in splits(labels, job.inner, seed):
        part = bags.take(train)
        if not job.where.bagging.noise:
            part = replace(part, proportions=part.mean(np.eye(classes)[labels[train]]))
        metric = job.protocol.metric if np.ptp(labels[held]) else "accuracy"
        yield part, partial(_score, metric, bags.take(held).X, labels[held], classes)


def _score(metric: str, X: Matrix, labels: Array, classes: int, model: Any) -> float:
    if metric == "auc":
        return metrics.auc(labels, adapter.scores(model, X, classes))
    return float(np.mean(adapter.predictions(model, X, classes) == labels))
