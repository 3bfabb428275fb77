"""Model files: a zip of `model.json` and plain .npy arrays. docs/formats.md describes them.

Loading runs no code from the file, and builds only the classes that are listed here.
"""

import json
import zipfile
import zlib
from dataclasses import fields, is_dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from scipy import sparse

from llpbench import __version__
from llpbench.errors import InputError
from llpbench.files import atomic
from llpbench.methods.base import LLPClassifier
from llpbench.methods.names import METHODS

FORMAT = 1
MOST_BYTES = 8 * 2**30  # unpacked

# A file names a class without its module, so the code can move.
_CLASSES = {
    path.partition(":")[2]: path
    for path in [
        *(method.estimator for method in METHODS.values()),
        "llpbench.analysis.model:TableModel",
        "llpbench.data.encoding:Encoder",
        "llpbench.methods.rescaling:Rescaling",
        "llpbench.solvers.basis:Basis",
        "llpbench.solvers.basis:Components",
        "llpbench.solvers.binning:Binner",
        "llpbench.solvers.boosting:Trees",
        "llpbench.solvers.lookup:Lookup",
        "llpbench.solvers.noise:Noise",
    ]
}


def save(model: Any, path: str | Path) -> None:
    """Write a fitted estimator, or a model from `llpbench.fit_files`, atomically."""
    arrays: list[np.ndarray] = []
    content = {"format": FORMAT, "llpbench": __version__, "model": _packed(model, arrays)}
    with (
        atomic(Path(path)) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as file,
    ):
        with file.open("model.json", "w") as member:
            member.write(json.dumps(content).encode())
        for number, array in enumerate(arrays):
            with file.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | Path) -> Any:
    try:
        with zipfile.ZipFile(path) as file:
            if sum(member.file_size for member in file.infolist()) > MOST_BYTES:
                raise InputError(f"{path} unpacks to more than {MOST_BYTES >> 30} GB.")
            content = json.loads(file.read("model.json"))
            if content["format"] > FORMAT:
                raise InputError(
                    f"{path} has format {content['format']}: it needs a newer llpbench."
                )
            return _unpacked(content["model"], file)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError):
        raise InputError(f"{path} is damaged, or is not a model that llpbench saved.") from None


def _packed(value: Any, arrays: list[np.ndarray]) -> Any:
    """JSON in which anything but a plain value or a list is {kind: content}."""

    def each(items: Any) -> list[Any]:
        return [_packed(item, arrays) for item in items]

    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return each(value)
    if isinstance(value, tuple):
        return {"tuple": each(value)}
    if isinstance(value, dict):
        return {"dict": each(map(list, value.items()))}
    if sparse.issparse(value):
        value = sparse.csr_array(value)
        return {"csr": each([value.data, value.indices, value.indptr, value.shape])}
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return {"objects": each(value)}
        arrays.append(value)
        return {"array": len(arrays) - 1}

    name = type(value).__name__
    if (
        not is_dataclass(value)
        or name not in _CLASSES
        or resolve_name(_CLASSES[name]) is not type(value)
    ):
        raise InputError(f"A model file cannot hold a {name}: only llpbench's own models.")
    state = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, LLPClassifier):
        state |= {key: item for key, item in vars(value).items() if key.endswith("_")}
    return {name: dict(zip(state, each(state.values()), strict=True))}


def _unpacked(value: Any, file: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [_unpacked(item, file) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "array":
        with file.open(f"{content}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)
    if kind in _CLASSES:
        instance = object.__new__(resolve_name(_CLASSES[kind]))
        vars(instance).update({key: _unpacked(item, file) for key, item in content.items()})
        return instance
    items = _unpacked(content, file)
    if kind == "csr":
        matrix = sparse.csr_array(tuple(items[:3]), items[3])
        matrix.check_format()
        return matrix
    return (
        np.array(items, object)
        if kind == "objects"
        else {"tuple": tuple, "dict": dict}[kind](items)
    )
