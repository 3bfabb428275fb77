"""What a job does with its fold: select, refit, score."""

import json
import traceback
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags
from llpbench.errors import ConstantModelWarning
from llpbench.experiment import kept, metrics
from llpbench.experiment.folds import Fold, splits
from llpbench.experiment.held_out import HeldOut
from llpbench.experiment.layout import Row
from llpbench.methods import adapter
from llpbench.methods.adapter import Learner
from llpbench.methods.base import CONSTANT, Params, is_constant, require_usable
from llpbench.methods.objects import grid_points, point_name
from llpbench.selection import search
from llpbench.selection.splits import holds_out_whole_bags
from llpbench.threshold import ShareThreshold

if TYPE_CHECKING:
    from llpbench.experiment.job import Job


def evaluate(job: Job, fold: Fold, on_failure: Callable[[BaseException], object]) -> Row:
    """`on_failure` is told of the first grid point that is passed over."""
    method = job.method.resolve()
    learner = Learner(method.load(), dict(method.params), fold.seed)
    train, test, encoder = fold.features(job.contents, learner.has("encodes"))
    bags = fold.labelled_rows(train) if learner.has("supervised") else fold.bags(train)
    require_usable(learner.cls, bags)
    grid, failures = grid_points(method.grid), search.Failures()

    began = perf_counter()
    with warnings.catch_warnings(action="ignore"):  # only the final fit's warnings matter
        select, point = _select(job, learner, grid, bags, fold.train_labels, failures)
    selected = perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore", ConstantModelWarning)  # tested below, for plug-ins too
        model = _refit(learner, bags, point)
    fitted = perf_counter()

    constant = is_constant(model, lambda X: adapter.scores(model, X, len(fold.classes)), train)
    held, train_accuracy = _held_out(model, fold, bags, test, constant)
    row: Row = {
        **{name: held.measured(one) for name, one in metrics.MEASURES.items() if one.function},
        "train_accuracy": train_accuracy,
        "fit_seconds": fitted - selected,
        "search_seconds": selected - began,
        "params": json.dumps(learner.params | point, default=str),
        "select": select,
        "files": {"predictions": held.packed()},
    }
    if "models" in job.keep:
        row["files"]["models"] = kept.packed_model(model, encoder)
    if "bags" in job.keep:
        row["files"]["bags"] = kept.packed_bags(
            fold.bags(None), fold.train_rows, fold.train_labels, fold.classes
        )
    messages = [CONSTANT] if constant else [str(one.message) for one in caught[:1]]
    if failures:
        on_failure(next(iter(failures.values())))
        messages.append(failures.summary(grid))
        logs = ("".join(traceback.format_exception(error)) for error in failures.values())
        row["files"]["traceback"] = "\n".join(logs).encode(errors="replace")
    if messages:
        row["message"] = " ".join(messages)
    return job.row("constant" if constant else "ok", **row, **fold.description)


def _refit(learner: Learner, bags: Bags, point: Params) -> Any:
    try:
        return learner.fit(bags, point)
    except Exception as error:
        if point:
            error.add_note(f"In the final fit, at the grid point {point_name(point)}.")
        raise


def _held_out(
    model: Any, fold: Fold, bags: Bags, test: Matrix, constant: bool
) -> tuple[HeldOut, float]:
    """And the accuracy on the training rows."""
    classes = len(fold.classes)
    seen = adapter.outputs(model, bags.X, classes, with_probabilities=False)
    predicted, scores, probabilities = adapter.outputs(model, test, classes)
    at_share = predicted
    if scores is not None and constant:  # any other would only rank its rounding errors
        scores = 0 * scores + scores.mean(axis=0)
    elif scores is not None and seen.scores is not None:
        at_share = ShareThreshold.fit(seen.scores, bags.overall).predict(scores)
    rows = fold.test_rows, fold.test_labels, fold.test_bags
    held = HeldOut(fold.classes, *rows, predicted, at_share, scores, probabilities)
    return held, metrics.accuracy(fold.train_labels, seen.predictions)


def _select(
    job: Job,
    learner: Learner,
    grid: list[Params],
    bags: Bags,
    labels: Array,
    failures: search.Failures,
) -> tuple[str, Params]:
    """How the hyper-parameters were chosen, and what they are."""
    if len(grid) == 1:
        return "none", grid[0]
    learner = replace(learner, params=learner.params | job.method.search.params)
    if job.protocol.select == "labels" or learner.has("supervised"):
        scores = search.totals(learner, grid, _label_trials(job, learner, bags, labels), failures)
        return "labels", grid[np.nanargmax(scores.round(12))]
    folds = max(2, round(1 / job.inner.holdout)) if job.inner.holdout else job.inner.runs
    whole = job.protocol.whole_bags or holds_out_whole_bags(len(bags.sizes))
    errors = search.held_out_errors(learner, grid, bags, folds, job.inner.runs, whole, failures)
    return f"proportions ({'whole' if whole else 'split'} bags)", grid[np.nanargmin(errors)]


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
    return metrics.accuracy(labels, adapter.predictions(model, X, classes))
