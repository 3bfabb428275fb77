"""From a config to its jobs. Every mistake that can be seen before fitting is raised here."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress, product
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from llpbench.bags import MOST_TABLES
from llpbench.calls import imported, require_callable
from llpbench.datasets import schemes
from llpbench.datasets.bagging import Bagging
from llpbench.datasets.source import Dataset, Source, load
from llpbench.datasets.views import with_views
from llpbench.errors import InputError, UnavailableError, suggest
from llpbench.experiment import fingerprint, metrics, plugins, yaml_file
from llpbench.experiment.choosing import Only, Sweep, chosen, matching
from llpbench.experiment.config import (
    Config,
    DatasetSpec,
    MethodSpec,
    Split,
    find_config,
    load_config,
)
from llpbench.experiment.folds import FoldId, seed_from
from llpbench.experiment.job import Job
from llpbench.experiment.layout import JOB, Row, columns
from llpbench.experiment.metrics import MEASURES, SUMMARIES
from llpbench.features.contents import Contents
from llpbench.files import PUBLISHED
from llpbench.io.tables import column_key, find_columns
from llpbench.methods.adapter import Learner
from llpbench.methods.objects import grid_points

MOST_JOBS = 1_000_000
MOST_GRID_POINTS = 100_000


@dataclass
class Task:
    """A job, and what the runner needs to know about it."""

    job: Job
    source: Source
    position: int  # of the dataset in the config
    wanted: bool  # by `--only`
    key: str = ""  # the fingerprint of all that the result depends on; empty without the data
    unavailable: str = ""  # why there is no data
    data: Path = Path()
    cost: float = 0


class Plan:
    def __init__(self, config: str | Path, only: Only, say: Callable[[str], None], fetch: bool):
        self.path = find_config(config)
        self.config: Config = load_config(self.path)
        self.folder, self._say = self.path.parent.resolve(), say
        points = [(j, *one) for j, spec in enumerate(self.config.methods) for one in spec.points()]
        self.methods = [spec for _, spec, _ in points]
        self.sweeps = {
            spec.name: Sweep(self.config.methods[j].name, point)
            for j, spec, point in points
            if point
        }
        for key in "datasets", "metrics":
            self._require_distinct(key, enumerate(getattr(self.config, key)))
        self._require_distinct("methods", (one[:2] for one in points))
        self._check_report()
        self.ceilings: list[str] = []
        self._contents: dict[str, Contents] = {}
        self._file_key = cache(lambda name: fingerprint.of_files([self.folder / name]))
        self._method_keys = {spec.name: self._method_key(j, spec) for j, spec, _ in points}
        self._bagging_keys: dict[Bagging, str] = {}
        self.tasks = list(self._tasks())
        self._choose(only)
        self.data_keys: dict[str, str] = {}
        self._find_data(fetch)

    def still_holds(self, row: Row) -> bool:
        """Whether the files that a stored job's plug-in imported are unchanged."""
        return all(self._file_key(name) == key for name, key in row.get("imports", {}).items())

    def stage(self, tasks: list[Task], folder: Path) -> None:
        """Read and check the tasks' data, and dump it in `folder` for the workers to map."""
        for number, (source, group) in enumerate(_by_source(tasks)):
            with self._at("datasets", group[0].position):
                seed = seed_from(self.config.seed, source.name, group[0].job.where.repeat, "rows")
                dataset = load(source, self._say, seed)
                dataset = with_views(dataset, source, (task.job.contents for task in group))
                baggings = {task.job.where.bagging for task in group}
                checked = {b: _checked(b, dataset, source.name, self.config) for b in baggings}
            joblib.dump(dataset, folder / str(number))
            for task in group:
                job = task.job
                task.job = replace(
                    job, where=replace(job.where, bagging=checked[job.where.bagging])
                )
                task.data, task.cost = folder / str(number), _cost(job, dataset)

    @contextmanager
    def _at(self, *place: str | int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(yaml_file.mistake(self.path, place, str(error))) from None

    def _require_distinct(self, key: str, items: Iterable[tuple[int, Any]]) -> None:
        seen = {*columns(), *SUMMARIES} if key == "metrics" else set()
        for position, item in items:
            if item.name in seen:
                with self._at(key, position):
                    taken = "is taken" if key == "metrics" else "is listed twice"
                    raise InputError(f"{item.name!r} {taken}. Give each its own `name`.")
            seen.add(item.name)

    def _check_report(self) -> None:
        report, methods = self.config.report, [spec.name for spec in self.methods]
        measures = [*MEASURES, *(spec.name for spec in self.config.metrics)]
        swept = [key for sweep in self.sweeps.values() for key in sweep.point]
        named: list[tuple[yaml_file.Place, str | None, list[str]]] = [
            (("published",), report.published, [path.stem for path in PUBLISHED.glob("*.csv")])
        ]
        for j, figure in enumerate(report.figures or []):
            named.append((("figures", j), figure.relative_to, methods))
            named.append((("figures", j), figure.metric, measures))
            named.append((("figures", j), figure.parameter, swept))
        named += [(("tables",), name, measures + SUMMARIES) for name in report.tables]
        for place, name, known in named:
            with self._at("report", *place):
                if name and name not in known:
                    raise InputError(f"there is no {name!r}. {suggest(name, known)}")
        for j, spec in enumerate(self.config.metrics):
            with self._at("metrics", j), plugins.isolated([spec.function], self.folder):
                require_callable(imported(spec.function), metrics.INPUTS, spec.params)

    def _bagging_key(self, bagging: Bagging) -> str:
        """Of a user's own function, which is checked too."""
        if bagging.function and bagging not in self._bagging_keys:
            with self._at("bagging"), plugins.isolated(bagging.references, self.folder) as files:
                given = dict(bagging.settings).keys() - {"limits"}
                require_callable(imported(bagging.function), schemes.INPUTS, given)
            self._bagging_keys[bagging] = fingerprint.of_files(files)
        return self._bagging_keys.get(bagging, "")

    def _method_key(self, position: int, spec: MethodSpec) -> str:
        method = spec.resolve()
        with self._at("methods", position), plugins.isolated(spec.references, self.folder) as files:
            cls = imported(method.estimator)
            if method.points > MOST_GRID_POINTS:
                raise InputError(f"a grid may have at most {MOST_GRID_POINTS:,} points.")
            grid = grid_points(method.grid)
            Learner(cls, dict(method.params)).check(grid)
            Learner(cls, {**method.params, **spec.search.params}).check(grid[:1])
        if getattr(cls, "supervised", False):
            self.ceilings.append(spec.name)
        embed, more = spec.embed, []
        if isinstance(embed, str) and (local := self.folder / Path(embed).expanduser()).is_dir():
            embed, more = str(local), [fingerprint.of_data(local)]
        is_network = getattr(cls, "takes_images", False)
        self._contents[spec.name] = Contents(embed, is_network and not embed)
        if embed or is_network:
            more.append(str(fingerprint.neural_versions()))
        return fingerprint.digest(
            spec, method, fingerprint.of_files(files), fingerprint.of_own_code(), *more
        )

    def _tasks(self) -> Iterator[Task]:
        config, protocol, count = self.config, self.config.protocol, 0
        split = Split(holdout=protocol.holdout) if protocol.holdout else Split(folds=protocol.runs)
        for position, spec in enumerate(config.datasets):
            baggings = [one for each in spec.bagging or config.bagging for one in each.expand()]
            with self._at("datasets", position):
                repeats, methods = spec.repeats or protocol.repeats, self._methods_on(spec)
                folds = 1 if spec.has_test_split else split.runs
                count += len(baggings) * repeats * folds * len(methods)
                if not baggings:
                    raise InputError("no `bagging` is given, here or at the top level.")
                if count > MOST_JOBS:
                    raise InputError(f"a config may have at most {MOST_JOBS:,} jobs. Split it.")
            for bagging in dict.fromkeys(baggings):
                source, scaling = spec.source(self.folder), spec.scaling or protocol.scaling
                if spec.path and "bins" not in dict(bagging.settings):
                    # Ids in a file are text: bag 007 is not bag 7.
                    coded = [*spec.categorical, *bagging.columns]
                    source = source.model_copy(update={"categorical": coded})
                for repeat, fold in product(range(repeats), range(folds)):
                    where = FoldId(config.seed, spec.name, bagging, split, scaling, repeat, fold)
                    for method in methods:
                        keep, contents = tuple(config.keep), self._contents[method.name]
                        job = Job(where, method, protocol, self.folder, keep, contents)
                        yield Task(job, source, position, True)

    def _methods_on(self, dataset: DatasetSpec) -> list[MethodSpec]:
        names = [method.name for method in self.methods]
        for pattern in dataset.methods:
            if not any(matching(names, [pattern], self.sweeps)):
                raise InputError(f"the config has no method {pattern!r}. {suggest(pattern, names)}")
        return list(compress(self.methods, matching(names, dataset.methods, self.sweeps)))

    def _choose(self, only: Only) -> None:
        rows = [task.job.row("") for task in self.tasks]
        present = {key: [row[key] for row in rows] for key in JOB}
        allowed = chosen(present, only, self.sweeps, "The config")
        for task, row in zip(self.tasks, rows, strict=True):
            task.wanted = all(row[key] in values for key, values in allowed.items())
        if not any(task.wanted for task in self.tasks):
            raise InputError(
                "No job matches all of the --only values. See `--dry-run` without them."
            )

    def _find_data(self, fetch: bool) -> None:
        settings = self.config.protocol.model_dump(exclude={"repeats"})
        for source, group in _by_source(self.tasks):
            spec = self.config.datasets[group[0].position]
            wanted = any(task.wanted for task in group)
            with self._at("datasets", group[0].position):
                try:
                    path = source.locate(fetch and wanted, self._say)
                except UnavailableError as error:
                    if wanted and not spec.optional and (fetch or source.path):
                        raise
                    for task in group:
                        task.unavailable = str(error)
                    continue
            files = self.data_keys[source.name] = fingerprint.of_source(source, path)
            described = source.model_dump(exclude={"path", "test"}), source.entry
            data = fingerprint.digest(files, described, settings)
            for task in group:
                where, method = task.job.where, self._method_keys[task.job.method.name]
                task.key = fingerprint.digest(data, where, self._bagging_key(where.bagging), method)


def _by_source(tasks: list[Task]) -> list[tuple[Source, list[Task]]]:
    """The tasks in groups that share their rows."""
    groups: dict[tuple[object, ...], list[Task]] = {}
    for task in tasks:
        source = task.source
        draw = task.job.where.repeat if source.redrawn else 0
        groups.setdefault((source.name, *source.categorical, draw), []).append(task)
    return [(group[0].source, group) for group in groups.values()]


def _checked(bagging: Bagging, dataset: Dataset, name: str, config: Config) -> Bagging:
    """The bagging, with its columns spelt as in the data."""
    protocol, features, m = config.protocol, dataset.features, len(dataset.labels)
    held = dataset.test_rows or m * (protocol.holdout or 1 / protocol.runs)
    if min(held, m - held) < 2 or np.bincount(dataset.labels).max() < protocol.runs:
        raise InputError(f"{name} has {m} rows, too few for this protocol's split.")
    if bagging.scheme == "range" and len(dataset.classes) != 2:
        raise InputError(f"{bagging.name} is for two classes. Give `positive`, or use dirichlet.")
    if max(np.min(bagging.number), bagging.labels) > m - held - 1:
        raise InputError(
            f"{bagging.name} needs more than the {int(m - held):,} training rows of {name}."
        )
    names = list(features) if isinstance(features, pd.DataFrame) else []
    where = f"{name}, without its target and dropped columns,"
    found = replace(
        bagging, keys=tuple((*find_columns(names, key, where),) for key in bagging.keys)
    )
    if found.columns and len(set(map(column_key, found.columns))) == len(names):
        raise InputError(f"{bagging.name} would leave {name} with no features.")
    if bagging.each and not 0 < len(bagging.table_keys(names[: MOST_TABLES + 1])) <= MOST_TABLES:
        raise InputError(f"{bagging.name} must make from 1 to {MOST_TABLES:,} tables of {name}.")
    return replace(found, label=bagging.partition)


def _cost(job: Job, dataset: Dataset) -> float:
    method = job.method.resolve()
    fits = 1 + (method.points > 1) * method.points * job.inner.runs
    return fits * method.effort * (dataset.features.size + 20_000)
