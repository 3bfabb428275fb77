"""From a config to its jobs. Every mistake that can be seen before fitting is raised here."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress, product
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from llpbench.bags import MOST_TABLES
from llpbench.datasets.bagging import Bagging
from llpbench.datasets.source import Dataset, Source, load
from llpbench.errors import InputError, UnavailableError, suggest
from llpbench.experiment import fingerprint, plugins, yaml_file
from llpbench.experiment.config import (
    Config,
    DatasetSpec,
    MethodSpec,
    Split,
    find_config,
    load_config,
)
from llpbench.experiment.folds import FoldId, seed_from
from llpbench.experiment.job import Job, Row
from llpbench.experiment.results import matching
from llpbench.files import PUBLISHED
from llpbench.io.tables import column_key, find_columns
from llpbench.methods.adapter import Learner, grid_points

MOST_JOBS = 1_000_000
MOST_GRID_POINTS = 100_000
Only = Mapping[str, Sequence[str]]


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
        for key in ("datasets", "methods"):
            names = [item.name for item in getattr(self.config, key)]
            for position, name in enumerate(names):
                if name in names[:position]:
                    with self._at(key, position):
                        raise InputError(f"{name!r} is listed twice. Give each its own `name`.")
        self._check_report()
        self.ceilings: list[str] = []
        self._file_key = cache(lambda name: fingerprint.of_files([self.folder / name]))
        self._method_keys = {
            spec.name: self._method_key(position, spec)
            for position, spec in enumerate(self.config.methods)
        }
        self.tasks = list(self._tasks())
        self._choose(only)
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

    def _check_report(self) -> None:
        report, methods = self.config.report, [spec.name for spec in self.config.methods]
        named: list[tuple[yaml_file.Place, str | None, list[str]]] = [
            (("published",), report.published, [path.stem for path in PUBLISHED.glob("*.csv")])
        ]
        for j, figure in enumerate(report.figures or []):
            named.append((("figures", j), figure.relative_to, methods))
        for place, name, known in named:
            with self._at("report", *place):
                if name and name not in known:
                    raise InputError(f"there is no {name!r}. {suggest(name, known)}")

    def _method_key(self, position: int, spec: MethodSpec) -> str:
        method = spec.resolve()
        with self._at("methods", position), plugins.isolated(spec.estimator, self.folder) as files:
            try:
                cls = method.load()
            except Exception as error:  # importing a plug-in runs its code
                raise InputError(
                    f"cannot load {method.estimator}: {type(error).__name__}: {error}. "
                    "The module must be installed, or be a file beside the config."
                ) from None
            if method.points > MOST_GRID_POINTS:
                raise InputError(f"a grid may have at most {MOST_GRID_POINTS:,} points.")
            grid = grid_points(method.grid)
            Learner(cls, dict(method.params)).check(grid)
            Learner(cls, {**method.params, **spec.search.params}).check(grid[:1])
        if getattr(cls, "supervised", False):
            self.ceilings.append(spec.name)
        return fingerprint.digest(
            spec, method, fingerprint.of_files(files), fingerprint.of_own_code()
        )

    def _tasks(self) -> Iterator[Task]:
        config, protocol, count = self.config, self.config.protocol, 0
        split = Split(holdout=protocol.holdout) if protocol.holdout else Split(folds=protocol.runs)
        for position, spec in enumerate(config.datasets):
            baggings = [one for each in spec.bagging or config.bagging for one in each.expand()]
            with self._at("datasets", position):
                repeats, methods = spec.repeats or protocol.repeats, _methods_on(spec, config)
                count += len(baggings) * repeats * split.runs * len(methods)
                if not baggings:
                    raise InputError("no `bagging` is given, here or at the top level.")
                if count > MOST_JOBS:
                    raise InputError(f"a config may have at most {MOST_JOBS:,} jobs. Split it.")
            for bagging in dict.fromkeys(baggings):
                fields = spec.model_dump(include=set(Source.model_fields))
                if spec.path:  # ids in a file are text: bag 007 is not bag 7
                    fields["path"] = self.folder / spec.path.expanduser()
                    fields["categorical"] = [*spec.categorical, *bagging.columns]
                source, scaling = Source(**fields), spec.scaling or protocol.scaling
                for repeat, fold in product(range(repeats), range(split.runs)):
                    where = FoldId(config.seed, spec.name, bagging, split, scaling, repeat, fold)
                    for method in methods:
                        yield Task(
                            Job(where, method, protocol, self.folder), source, position, True
                        )

    def _choose(self, only: Only) -> None:
        rows = [task.job.row("") for task in self.tasks]
        keys = [key for key in rows[0] if key != "status"]
        for key, values in only.items():
            if key not in keys:
                raise InputError(f"--only has no key {key!r}. {suggest(key, keys)}")
            present = dict.fromkeys(str(row[key]) for row in rows)
            for value in values:
                if value not in present:
                    raise InputError(
                        f"The config has no {key} {value!r}. {suggest(value, present)}"
                    )
            for task, row in zip(self.tasks, rows, strict=True):
                task.wanted &= str(row[key]) in values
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
            described = source.model_dump(exclude={"path"}), source.entry
            data = fingerprint.digest(fingerprint.of_data(path), described, settings)
            for task in group:
                method = self._method_keys[task.job.method.name]
                task.key = fingerprint.digest(data, task.job.where, method)


def _methods_on(dataset: DatasetSpec, config: Config) -> list[MethodSpec]:
    names = [method.name for method in config.methods]
    for pattern in dataset.methods:
        if not any(matching(names, [pattern])):
            raise InputError(f"the config has no method {pattern!r}. {suggest(pattern, names)}")
    return list(compress(config.methods, matching(names, dataset.methods)))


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
    held = protocol.holdout or 1 / protocol.runs
    if m * min(held, 1 - held) < 2 or np.bincount(dataset.labels).max() < protocol.runs:
        raise InputError(f"{name} has {m} rows, too few for this protocol's split.")
    if max(bagging.number, bagging.labels) > m * (1 - held) - 1:
        raise InputError(
            f"{bagging.name} needs more than the {int(m * (1 - held)):,} training rows of {name}."
        )
    columns = list(features) if isinstance(features, pd.DataFrame) else []
    where = f"{name}, without its target and dropped columns,"
    found = replace(
        bagging, keys=tuple((*find_columns(columns, key, where),) for key in bagging.keys)
    )
    if found.columns and len(set(map(column_key, found.columns))) == len(columns):
        raise InputError(f"{bagging.name} would leave {name} with no features.")
    if bagging.each and not 0 < len(bagging.table_keys(columns[: MOST_TABLES + 1])) <= MOST_TABLES:
        raise InputError(f"{bagging.name} must make from 1 to {MOST_TABLES:,} tables of {name}.")
    return replace(found, label=bagging.partition)


def _cost(job: Job, dataset: Dataset) -> float:
    method = job.method.resolve()
    fits = 1 + (method.points > 1) * method.points * job.inner.runs
    return fits * method.effort * (dataset.features.size + 20_000)
