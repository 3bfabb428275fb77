"""A run folder's files and columns, and reading them. docs/formats.md describes them.

Format 1 lacks some columns and the kept files, and so is read like format 2.
"""

import io
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from llpbench.errors import InputError, quoted
from llpbench.experiment.metrics import MEASURES
from llpbench.files import REFERENCE, RUNS
from llpbench.text import from_spreadsheet

Row = dict[str, Any]

FORMAT = 2
MANIFEST, RESULTS, JOURNAL = OWN_FILES = "run.json", "results.csv", "journal.jsonl"
CELL = ["dataset", "bagging"]
JOB = [*CELL, "method", "repeat", "fold"]
SCORED = ["ok", "constant"]  # the statuses of jobs that have scores
OF_BAGS = ["rows", "bags", "entropy", "heterogeneity"]
NUMBERS = [*MEASURES, *OF_BAGS]
# For each kind of kept file: the column that names it, its folder and its ending.
KEPT = {
    "predictions": ("predictions_file", "predictions", ".npz"),
    "models": ("model_file", "models", ".model"),
    "bags": ("bags_file", "bags", ".npz"),
    "traceback": ("traceback_file", "tracebacks", ".txt"),
}
_FIRST = "auc", "accuracy", "train_accuracy", "calibration", "fit_seconds", "search_seconds"


def columns(own_metrics: Iterable[str] = ()) -> list[str]:
    """Format 1's keep their places, but for `key`: a line that lacks its last cell is torn."""
    first = [*JOB, "status", *_FIRST, "params", "select", *OF_BAGS, "message"]
    files = [column for column, _, _ in KEPT.values()]
    return [*dict.fromkeys([*first, *MEASURES, *own_metrics, "split", *files, "key"])]


def kept_file(folders: Iterable[Path], row: Any, kind: str) -> Path | None:
    """A job's file of this kind, if it is there. Superseded results share those of their run."""
    column, subfolder, ending = KEPT[kind]
    name = str(row.get(column))
    if not re.fullmatch(rf"{subfolder}/[0-9a-f]+{re.escape(ending)}", name):
        return None
    homes = (one.parents[1] if one.parent.name == "superseded" else one for one in folders)
    return next((home / name for home in homes if (home / name).is_file()), None)


def read_manifest(folder: Path, damaged_ok: bool = False) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        newer = manifest["format"] > FORMAT
    except FileNotFoundError, NotADirectoryError:
        return {}
    except ValueError, KeyError, TypeError, RecursionError:
        if damaged_ok:
            return {}
        raise InputError(
            f"{folder / MANIFEST} is damaged. Run the config again to mend it."
        ) from None
    if newer:
        raise InputError(f"{folder} has format {manifest['format']}: it needs a newer llpbench.")
    return manifest


def find_run(name: Path) -> Path:
    """A run's folder, from its path, or the bare name of a run or of a reference run."""
    if name.name == RESULTS:
        return name.parent
    places = [name, *(home / name for home in (RUNS, REFERENCE) if len(name.parts) == 1)]
    return next((place for place in places if (place / RESULTS).is_file()), name)


def latest_run() -> Path:
    found = list(RUNS.glob(f"*/{RESULTS}"))
    if not found:
        raise InputError(
            f"There is no run in {RUNS}. Name its folder, or `llpbench run quickstart`."
        )
    return max(found, key=lambda path: path.stat().st_mtime_ns).parent


def read_results(path: Path, own_metrics: Iterable[str] = ()) -> pd.DataFrame:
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
    table = table.reindex(
        columns=list(dict.fromkeys([*columns(own_metrics), *table])), fill_value=""
    )
    for name in [*CELL, "method", "message"]:
        table[name] = table[name].astype(str).map(from_spreadsheet)
    for name in [*NUMBERS, *own_metrics, "repeat", "fold"]:
        table[name] = pd.to_numeric(table[name], errors="coerce")
    return table[table.status != ""]
