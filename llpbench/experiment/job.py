"""One job: a method on a fold. Select, refit, score."""

from __future__ import annotations

import json
import traceback
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path
from time import perf_counter
from typing import Any

import joblib
import numpy as np

from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags
from llpbench.errors import ConstantModelWarning, InputError, UnusableError
from llpbench.experiment import metrics
from llpbench.experiment.config import MethodSpec, Protocol, Split
from llpbench.experiment.folds import Fold, FoldId, splits
from llpbench.experiment.plugins import Imports
from llpbench.files import PACKAGE
from llpbench.methods import adapter
from llpbench.methods.adapter import Learner
from llpbench.methods.base import CONSTANT, LLPClassifier, Params, is_constant, require_usable
from llpbench.selection import search
from llpbench.selection.splits import holds_out_whole_bags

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
        if not self.method.estimator:
            self.method.resolve().load()
            return
        # `run` reports a failure.
        with suppress(Exception), _imports(self.method.estimator, self.folder).active():
            self.method.resolve().load()

    def run(self, data: Path) -> Row:
        """The job's row of results. `data` holds the dumped Dataset."""
        try:
            fold = _fold(data, self.where)
            if not self.method.estimator:
                return _evaluate(self, fold)
            with (imports := _imports(self.method.estimator, self.folder)).active():
                row = _evaluate(self, fold)
            return row | {"imports": dict(imports.files)}
        except UnusableError as error:
            return self.row("skipped", message=str(error))
        except InputError as error:
            return self.row("failed", message=str(error))
        except Exception as error:  # a plug-in can raise anything, and the other jobs go on
            frames = traceback.extract_tb(error.__traceback__)
            outside = [frame for frame in frames if frame.filename.startswith(str(self.folder))]
            frame = ([f for f in outside if PACKAGE not in Path(f.filename).parents] or frames)[-1]
            place = f"{Path(frame.filename).name}, line {frame.lineno}"
            return self.row("failed", message=f"{type(error).__name__}: {error} ({place})")


@cache
def _imports(estimator: str, folder: Path) -> Imports:
    """A worker keeps each plug-in's modules for its next job."""
    return Imports(folder)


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
    require_usable(learner.cls, bags)
    classes = len(bags.classes)

    began = perf_counter()
    with warnings.catch_warnings(action="ignore"):  # only the final fit's warnings matter
        select, point = _select(job, learner, bags, fold.train_labels)
    selected = perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore", ConstantModelWarning)  # tested below, for plug-ins too
        model = learner.fit(bags, point)
    fitted = perf_counter()

    row: Row = {
        "accuracy": _score("accuracy", test, fold.test_labels, classes, model),
        "train_accuracy": _score("accuracy", train, fold.train_labels, classes, model),
        "fit_seconds": fitted - selected,
        "search_seconds": selected - began,
        "params": json.dumps(learner.params | point, default=str),
        "select": select,
    }
    if adapter.ranks_rows(model):
        row["auc"] = _score("auc", test, fold.test_labels, classes, model)
    if isinstance(model, LLPClassifier):
        row["calibration"] = metrics.calibration_error(fold.test_labels, model.predict_proba(test))
    constant = is_constant(model, lambda X: adapter.scores(model, X, classes), train)
    if constant and np.isfinite(row.get("auc", np.nan)):
        row["auc"] = 0.5  # any other value would only rank its rounding errors
    if constant or caught:
        row["message"] = CONSTANT if constant else str(caught[0].message)
    return job.row("constant" if constant else "ok", **row, **fold.description)


def _select(job: Job, learner: Learner, bags: Bags, labels: Array) -> tuple[str, Params]:
    """How the hyper-parameters were chosen, and what they are."""
    grid = adapter.grid_points(job.method.resolve().grid)
    if len(grid) == 1:
        return "none", grid[0]
    learner = replace(learner, params=learner.params | job.method.search.params)
    if job.protocol.select == "labels" or learner.has("supervised"):
        trials = _label_trials(job, learner, bags, labels)
        return "labels", grid[int(search.totals(learner, grid, trials).round(12).argmax())]
    folds = max(2, round(1 / job.inner.holdout)) if job.inner.holdout else job.inner.runs
    whole = job.protocol.whole_bags or holds_out_whole_bags(len(bags.sizes))
    errors = search.held_out_errors(learner, grid, bags, folds, job.inner.runs, whole)
    return f"proportions ({'whole' if whole else 'split'} bags)", grid[int(errors.argmin())]


def _label_trials(job: Job, learner: Learner, bags: Bags, labels: Array) -> Iterator[search.Trial]:
    """As the papers did: the inner bags' proportions, and the score, come from the true labels."""
    classes = len(bags.classes)
    for train, held in splits(labels, job.inner, learner.seed):
        part = bags.take(train)
        if not (job.where.bagging.noise or job.where.bagging.suppress):
            truth = np.eye(classes)[labels[train]]
            leading, *others = (replace(t, proportions=t.mean(truth)) for t in part.tables)
            part = Bags.over(part.X, leading, others)
        metric = job.protocol.metric if np.ptp(labels[held]) else "accuracy"
        yield part, partial(_score, metric, bags.rows_of_X(held), labels[held], classes)


def _score(metric: str, X: Matrix, labels: Array, classes: int, model: Any) -> float:
    """Where a model has no AUC, its accuracy stands in, so that it can still be tuned."""
    if metric == "auc" and adapter.ranks_rows(model):
        return metrics.auc(labels, adapter.scores(model, X, classes))
    return float(np.mean(adapter.predictions(model, X, classes) == labels))
