"""What a result depends on. A stored result is reused only while all of it is unchanged."""

import hashlib
import os
import platform
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from llpbench import __version__
from llpbench.files import PACKAGE

_LIBRARIES = ["numpy", "scipy", "pandas", "scikit-learn", "numba", "lightgbm"]
_COMPUTING_CODE = [
    "bags.py",
    "data/**/*.py",
    "solvers/**/*.py",
    "methods/**/*.py",
    "selection/**/*.py",
    "experiment/folds.py",
    "experiment/job.py",
    "experiment/metrics.py",
]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def of_files(paths: Iterable[Path]) -> str:
    def content(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    return digest([content(path) for path in sorted(paths) if path.is_file()])


def of_data(path: Path) -> str:
    if not path.is_dir():
        return of_files([path])
    files = sorted(path.rglob("*"))  # the names of image folders are the labels
    return digest(of_files(files), [file.relative_to(path).as_posix() for file in files])


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


@cache
def of_own_code() -> str:
    return digest(versions(), of_files(p for code in _COMPUTING_CODE for p in PACKAGE.glob(code)))


def environment() -> dict[str, object]:
    return {
        "llpbench": __version__,
        "python": platform.python_version(),
        **versions(),
        "system": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
    }
