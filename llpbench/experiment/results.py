"""Read a run folder. docs/formats.md describes it."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from llpbench.errors import InputError, quoted
from llpbench.experiment.measures import MEASURES, SCORES
from llpbench.experiment.report_settings import ReportSettings
from llpbench.files import RUNS
from llpbench.text import from_spreadsheet

FORMAT = 1
MANIFEST, RESULTS, JOURNAL = OWN_FILES = "run.json", "results.csv", "journal.jsonl"
CELL = ["dataset", "bagging"]
JOB = [*CELL, "method", "repeat", "fold"]
SCORED = ["ok", "constant"]  # the statuses of jobs that have scores
OF_BAGS = ["rows", "bags", "entropy", "heterogeneity"]
NUMBERS = [*MEASURES, *OF_BAGS]
COLUMNS = [*JOB, "status", *MEASURES, "params", "select", *OF_BAGS, "message", "key"]


@dataclass(frozen=True, eq=False)
class Run:
    """The results of a run, which may be partial."""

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

    @classmethod
    def load(cls, folder: str | Path) -> Run:
        """Only results.csv is needed; run.json adds what is still to run, and the layout."""
        folder = Path(folder).parent if Path(folder).name == RESULTS else Path(folder)
        manifest, results = read_manifest(folder), _read_results(folder / RESULTS)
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
            ReportSettings(**manifest.get("config", {}).get("report", {})),
            manifest.get("environment", {}),
            manifest.get("own_runs", {}),
        )

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The results that have scores. Leaving out constant models would flatter their method."""
        return self.results[self.results.status.isin(SCORED)]

    def planned(self, dataset: str, method: str) -> int:
        """The number of jobs in each of a dataset's cells; 0 if the method is not run there."""
        own = self.own_runs.get(dataset)
        return self.runs_per_cell if own is None else own.get(method, 0)

    @property
    def metric(self) -> str:
        """The main score."""
        named = [name for name in self.settings.tables if name in SCORES] + SCORES
        return next((name for name in named if self.results[name].notna().any()), named[0])

    def table(self, metric: str | None = None, statistic: str = "mean") -> pd.DataFrame:
        """A row for each (dataset, bagging) and a column for each method. A value is missing
        unless all of its folds and repeats succeeded, so no mean hides a failure."""
        groups = self.scored.groupby([*CELL, "method"])[metric or self.metric]
        counts = groups.count()
        planned = [self.planned(dataset, method) for dataset, _, method in counts.index]
        values = groups.agg(statistic).where(counts >= planned)
        index = pd.MultiIndex.from_tuples(self.cells, names=CELL)
        return values.unstack().reindex(index=index, columns=self.methods).astype(float)


def matching(names: Iterable[str], patterns: list[str]) -> list[bool]:
    """Whether each name fits one of the shell-style patterns. With none, all do."""
    return [not patterns or any(fnmatchcase(name, one) for one in patterns) for name in names]


def read_manifest(folder: Path, damaged_ok: bool = False) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        newer = manifest["format"] > FORMAT
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, KeyError, TypeError, RecursionError):
        if damaged_ok:
            return {}
        raise InputError(
            f"{folder / MANIFEST} is damaged. Run the config again to mend it."
        ) from None
    if newer:
        raise InputError(f"{folder} has format {manifest['format']}: it needs a newer llpbench.")
    return manifest


def latest_run() -> Path:
    found = list(RUNS.glob(f"*/{RESULTS}"))
    if not found:
        raise InputError(
            f"There is no run in {RUNS}. Name its folder, or `llpbench run quickstart`."
        )
    return max(found, key=lambda path: path.stat().st_mtime_ns).parent


def _read_results(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise InputError(f"{path.parent} is not a run folder: it has no {RESULTS}.")
    try:
        text = path.read_text("utf-8-sig")
        table = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Run the config again to mend it.") from None
    if missing := [name for name in [*CELL, "method", "status"] if name not in table]:
        raise InputError(
            f"{path} has no column {quoted(missing)}. Run the config again to mend it."
        )
    if not text.endswith("\n") and "key" in table and len(table) and not table.key.iloc[-1]:
        table = table.iloc[:-1]  # a run is writing this line, or died while it did
    table = table.reindex(columns=list(dict.fromkeys([*COLUMNS, *table])), fill_value="")
    for name in [*CELL, "method", "message"]:
        table[name] = table[name].astype(str).map(from_spreadsheet)
    for name in [*NUMBERS, "repeat", "fold"]:
        table[name] = pd.to_numeric(table[name], errors="coerce")
    return table[table.status != ""]
