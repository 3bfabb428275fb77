"""One job: a method on a fold. Whatever goes wrong in it becomes its row of the results."""

import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import joblib

from llpbench.errors import InputError, UnusableError
from llpbench.experiment.config import MethodSpec, Protocol, Split
from llpbench.experiment.evaluation import evaluate
from llpbench.experiment.folds import Fold, FoldId
from llpbench.experiment.layout import Row
from llpbench.experiment.plugins import Imports
from llpbench.features.contents import Contents
from llpbench.files import PACKAGE


@dataclass(frozen=True)
class Job:
    where: FoldId
    method: MethodSpec
    protocol: Protocol
    folder: Path  # the config's, where plug-ins are found
    keep: tuple[str, ...]
    contents: Contents  # how the method takes texts and images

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

    @property
    def references(self) -> tuple[str, ...]:
        return self.method.references + self.where.bagging.references

    def prepare(self) -> None:
        """Import the method, which is not part of the job's time."""
        with suppress(Exception), self._using(self.method.references):  # `run` reports a failure
            self.method.resolve().load()

    def run(self, data: Path, on_failure: Callable[[BaseException], object] = id) -> Row:
        """The job's row of results, with the `files` to keep. `data` holds the dumped Dataset."""
        groups = self.where.bagging.references, self.method.references
        try:
            with self._using(groups[0]):
                fold = _fold(data, self.where)
            with self._using(groups[1]):
                row = evaluate(self, fold, on_failure)
        except UnusableError as error:
            return self.row("skipped", message=str(error))
        except (Exception, SystemExit) as error:  # whatever a plug-in does, the others go on
            on_failure(error)
            log = "".join(traceback.format_exception(error)).encode(errors="replace")
            return self.row(
                "failed", message=explained(error, self.folder), files={"traceback": log}
            )
        used = [_imports(group, self.folder).files for group in groups if group]
        return row | ({"imports": {k: v for one in used for k, v in one.items()}} if used else {})

    def _using(self, references: tuple[str, ...]) -> AbstractContextManager[None]:
        return _imports(references, self.folder).active() if references else nullcontext()


def explained(error: BaseException, folder: Path) -> str:
    """With its last line in the user's own code, if it passed through any."""
    message = str(error)
    if not isinstance(error, InputError):
        frames = traceback.extract_tb(error.__traceback__)
        outside = [frame for frame in frames if frame.filename.startswith(str(folder))]
        frame = ([f for f in outside if PACKAGE not in Path(f.filename).parents] or frames)[-1]
        place = f"{Path(frame.filename).name}, line {frame.lineno}"
        message = f"{type(error).__name__}: {message} ({place})."
    return " ".join([message, *getattr(error, "__notes__", [])])


def forget() -> None:
    """Drop what was kept for the next job, in a process that outlives the run."""
    for remembered in _imports, _dataset, _fold:
        remembered.cache_clear()


@cache
def _imports(references: tuple[str, ...], folder: Path) -> Imports:
    """A worker keeps each plug-in's modules for its next job."""
    return Imports(folder)


@lru_cache(maxsize=1)
def _dataset(data: Path) -> Any:
    return joblib.load(data, mmap_mode="r")  # so that all workers share one copy


@lru_cache(maxsize=1)
def _fold(data: Path, where: FoldId) -> Fold:
    return Fold(_dataset(data), where)
