"""A run, as Python sees it."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from llpbench.calls import require_callable
from llpbench.errors import InputError, suggest
from llpbench.experiment.choosing import Only, Sweep, chosen
from llpbench.experiment.held_out import HeldOut
from llpbench.experiment.layout import (
    CELL,
    JOB,
    MANIFEST,
    RESULTS,
    SCORED,
    find_run,
    kept_file,
    read_manifest,
    read_results,
)
from llpbench.experiment.metrics import INPUTS, MEASURES, Measure
from llpbench.experiment.report_settings import MetricSpec, ReportSettings
from llpbench.threshold import Threshold, require_threshold

if TYPE_CHECKING:
    from llpbench.experiment.kept import KeptModel


@dataclass(frozen=True, eq=False)
class Run:
    """The results of a run, which may be partial, or of several together.

    Where a method takes `**only`, that chooses jobs as `--only` does: by `dataset`, `bagging`,
    `method`, `repeat` or `fold`, each with a value, a pattern or a list.
    """

    folder: Path
    name: str
    results: pd.DataFrame  # a row for each job that has ended
    methods: list[str]
    ceilings: list[str]  # the methods that were trained on true labels
    cells: list[tuple[str, str]]  # every (dataset, bagging) of the config
    runs_per_cell: int
    settings: ReportSettings
    environment: dict[str, Any]
    own_runs: dict[str, dict[str, int]]  # by method, for datasets with their own methods or repeats
    measures: dict[str, Measure]
    sweeps: dict[str, Sweep]  # of the methods that are points of one
    manifest: dict[str, Any]
    joined: tuple[Path, ...] = ()  # the folders of the other runs
    notes: list[str] = field(default_factory=list)  # of how they were joined

    @classmethod
    def load(cls, folder: str | Path, *others: str | Path, only: Only | None = None) -> Run:
        """Open a run folder, or several as one. Their methods are compared only in cells where
        the splits and the bags are the same. The first folder's report settings hold."""
        from llpbench.experiment.joining import joined

        runs, only = [cls._read(find_run(Path(one))) for one in (folder, *others)], dict(only or {})
        # The runs within a cell are chosen first, since they decide what can be paired.
        if within := {key: only.pop(key) for key in JOB[-2:] if key in only}:
            runs = [run._narrowed(_allowed(runs, within)) for run in runs]
        run = joined(runs).only(**only)
        if only and run.results.empty:
            raise InputError("No job that has ended matches all of the --only values.")
        return run

    @classmethod
    def _read(cls, folder: Path) -> Run:
        """Only results.csv is needed; run.json adds what is still to run, and the layout."""
        manifest = read_manifest(folder)
        try:
            config = manifest.get("config", {})
            settings = ReportSettings(**config.get("report", {}))
            own = {one["name"]: MetricSpec(**one).measure for one in config.get("metrics", [])}
        except ValidationError, TypeError, KeyError, AttributeError:
            raise InputError(f"{folder / MANIFEST} is damaged. Run the config again.") from None
        results = read_results(folder / RESULTS, [*own])
        methods = list(dict.fromkeys([*manifest.get("methods", []), *results.method]))
        cells = [
            *map(tuple, manifest.get("cells", [])),
            *zip(results.dataset, results.bagging, strict=True),
        ]
        longest = results.groupby([*CELL, "method"]).size().max() if len(results) else 1
        return cls(
            folder,
            manifest.get("name", folder.resolve().name),
            results,
            methods,
            manifest.get("ceilings", [name for name in methods if name.startswith("Oracle")]),
            list(dict.fromkeys(cells)),
            manifest.get("runs_per_cell", int(longest)),
            settings,
            manifest.get("environment", {}),
            manifest.get("own_runs", {}),
            MEASURES | own,
            {name: Sweep(*one) for name, one in manifest.get("sweeps", {}).items()},
            manifest,
        )

    def only(self, **only: Any) -> Run:
        """A part of the run, as if it were the whole."""
        return self._narrowed(_allowed([self], only)) if only else self

    def _narrowed(self, allowed: dict[str, set[Any]]) -> Run:
        def allows(**values: Any) -> bool:
            return all(value in allowed.get(key, [value]) for key, value in values.items())

        fits = [self.results[key].isin(values) for key, values in allowed.items()]
        results, own_runs = self.results[np.all(fits, axis=0)], self.own_runs
        cells = [(d, b) for d, b in self.cells if allows(dataset=d, bagging=b)]
        methods = [name for name in self.methods if allows(method=name)]
        if allowed.keys() & {"repeat", "fold"}:
            left = results.drop_duplicates(["dataset", "repeat", "fold"]).dataset.value_counts()
            own_runs = {
                dataset: {
                    m: min(self.planned(dataset, m), int(left.get(dataset, 0))) for m in methods
                }
                for dataset, _ in cells
            }
        return replace(self, results=results, cells=cells, methods=methods, own_runs=own_runs)

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The results that have scores. Leaving out constant models would flatter their method."""
        return self.results[self.results.status.isin(SCORED)]

    def planned(self, dataset: str, method: str) -> int:
        """The number of jobs in each of a dataset's cells; 0 if the method is not run there."""
        own = self.own_runs.get(dataset)
        return self.runs_per_cell if own is None else own.get(method, 0)

    @property
    def _scores(self) -> list[str]:
        """The measures that are not times."""
        return [name for name, measure in self.measures.items() if measure.rows]

    @cached_property
    def metric(self) -> str:
        """The main score."""
        named = [name for name in self.settings.tables if name in self._scores] + self._scores
        return next((name for name in named if self.results[name].notna().any()), named[0])

    def judged_by(self, metric: str | None) -> Run:
        """With another main score, whose table takes the place of the present one's."""
        if metric is None:
            return self
        if metric not in self._scores:
            raise InputError(f"There is no score {metric!r}. {suggest(metric, self._scores)}")
        if self.results[metric].isna().all():
            raise InputError(f"No job of {self.name} has a value of {metric}. Run it again.")
        others = [name for name in self.settings.tables if name not in (self.metric, metric)]
        return replace(
            self, settings=self.settings.model_copy(update={"tables": [metric, *others]})
        )

    def table(
        self, metric: str | Callable[..., float] | None = None, statistic: str = "mean"
    ) -> pd.DataFrame:
        """A row for each (dataset, bagging) and a column for each method. A value is missing
        unless all of its folds and repeats succeeded, so no mean hides a failure.

        `metric` is a column of the results, or a function as for `score`.
        """
        if not callable(metric) and metric and metric not in self.results:
            raise InputError(f"There is no metric {metric!r}. {suggest(metric, self.measures)}")
        scores = self.score(metric) if callable(metric) else self.scored[metric or self.metric]
        groups = scores.groupby([self.scored[key] for key in [*CELL, "method"]])
        counts = groups.count()
        planned = [self.planned(dataset, method) for dataset, _, method in counts.index]
        values = groups.agg(statistic).where(counts >= planned)
        index = pd.MultiIndex.from_tuples(self.cells, names=CELL)
        return values.unstack().reindex(index=index, columns=self.methods).astype(float)

    def score(self, function: Callable[..., float], threshold: Threshold = "model") -> pd.Series:
        """A metric of each job in `scored`, from its kept predictions. The function asks by name
        for any of `y_true`, `y_pred`, `y_score`, `y_proba`, `bags`, `rows` and `classes`."""
        require_callable(function, INPUTS)
        require_threshold(threshold)
        measure = Measure("", function, threshold=threshold)
        scores = [held.measured(measure) for _, held in self._kept("predictions", HeldOut.read)]
        return pd.Series(scores, self.scored.index, float)

    def predictions(self, *, threshold: Threshold = "model", **only: Any) -> pd.DataFrame:
        """A line for each held-out row of each job.

        After the job's columns come `row` (its position in `data`), `label` and `prediction`
        (positions in `classes`), `score` and `probability`. With over two classes, each of the last
        two is a column for each class. `threshold="share"` predicts each class as often as the
        training bags hold it.
        """
        require_threshold(threshold)
        jobs = self.only(**only)._kept("predictions", HeldOut.read)
        return _stacked((job, held.table(threshold)) for job, held in jobs)

    def classes(self, dataset: str) -> list[str]:
        """The names of a dataset's classes. Of two, the second is the positive one."""
        jobs = self.only(dataset=dataset)._kept("predictions", HeldOut.read)
        return list(next(jobs)[1].classes.tolist())

    def data(self, dataset: str) -> pd.DataFrame:
        """A dataset's features, read again from its source, with `row` as the index."""
        from llpbench.datasets.source import load
        from llpbench.experiment.config import DatasetSpec
        from llpbench.experiment.fingerprint import of_source

        specs = {one["name"]: one for one in self.manifest.get("config", {}).get("datasets", [])}
        if dataset not in specs:
            raise InputError(f"{self.name} has no dataset {dataset!r}. {suggest(dataset, specs)}")
        folder = self.folder.resolve() / self.manifest.get("config_folder", "")
        source = DatasetSpec(**specs[dataset] | {"bagging": []}).source(folder)
        if self.manifest.get("data", {}).get(dataset) not in (
            None,
            of_source(source, source.locate()),
        ):
            raise InputError(
                f"The data of {dataset} has changed, so `row` no longer fits. Run again."
            )
        if source.redrawn or not isinstance(table := load(source).features, pd.DataFrame):
            raise InputError(f"{dataset} is no one table: it is sparse, or drawn for each repeat.")
        return table.reset_index(drop=True).rename_axis("row")

    def bags(self, **only: Any) -> pd.DataFrame:
        """A line for each training row of each fold, with its `bag` and that bag's published
        `proportion`. It needs `keep: bags` in the config."""
        from llpbench.experiment.kept import read_bags

        run = self.only(**only)
        folds = replace(run, results=run.scored.drop_duplicates([*CELL, "repeat", "fold"]))
        return _stacked(folds._kept("bags", read_bags)).drop(columns="method")

    def model(self, *, trust: bool = False, **only: Any) -> KeptModel:
        """One job's fitted `estimator`, and the `encoder` of its rows. It needs `keep: models` in
        the config. A plug-in's is a pickle, which is opened only with `trust`."""
        from llpbench.experiment.kept import read_model

        if len((run := self.only(**only)).scored) != 1:
            raise InputError(f"{len(run.scored):,} jobs match. Name one, by {', '.join(JOB)}.")
        return next(run._kept("models", lambda path: read_model(path, trust)))[1]

    def _kept(self, kind: str, read: Callable[[Path], Any]) -> Iterator[tuple[Any, Any]]:
        """Each job that has scores, with what its file holds."""
        if self.scored.empty:
            raise InputError("No job that has scores matches.")
        for job in self.scored.to_dict("records"):
            remedy = "" if kind == "predictions" else f", with `keep: {kind}`"
            if not (path := kept_file([self.folder, *self.joined], job, kind)):
                raise InputError(
                    f"{self.name} has not kept the {kind} of {job['method']} on {job['dataset']}. "
                    f"Run its config again{remedy}."
                )
            try:
                content = read(path)
            except InputError:
                raise
            except ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error:
                raise InputError(
                    f"{path} is damaged. Delete it, and run the config again."
                ) from None
            yield job, content


def _allowed(runs: list[Run], only: Only) -> dict[str, set[Any]]:
    present = {key: [one for run in runs for one in run.results[key].tolist()] for key in JOB}
    present["method"] += [name for run in runs for name in run.methods]
    for key, names in zip(
        CELL, zip(*(c for run in runs for c in run.cells), strict=True), strict=False
    ):
        present[key] += names
    sweeps = {name: sweep for run in runs for name, sweep in run.sweeps.items()}
    return chosen(present, only, sweeps, runs[0].name if len(runs) == 1 else "The report")


def _stacked(parts: Iterator[tuple[Any, pd.DataFrame]]) -> pd.DataFrame:
    """The jobs' tables under each other, after the jobs' own columns."""
    jobs, tables = zip(*parts, strict=True)
    own = pd.DataFrame(jobs)[JOB]
    own = own.iloc[np.repeat(np.arange(len(own)), [*map(len, tables)])].reset_index(drop=True)
    return pd.concat([own, pd.concat(tables, ignore_index=True)], axis=1)
