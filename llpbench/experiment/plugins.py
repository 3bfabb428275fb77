"""Import a plug-in from the folder of its config."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def import_from(folder: Path) -> None:
    """Files in the folder come first, as for a script there. None is compiled to disk, since
    Python would not notice an edit made within the same second."""
    if sys.path[:1] != [str(folder)]:
        sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()


@contextmanager
def isolated(estimator: str | None, folder: Path) -> Iterator[set[Path]]:
    """Let the block import afresh from the folder, and leave no trace for the next config.

    When the block ends, the yielded set holds the source files that the plug-in may depend on.
    """
    if estimator is None:  # one of our own
        yield set()
        return
    top = estimator.partition(":")[0].partition(".")[0]
    path, bytecode, before = sys.path.copy(), sys.dont_write_bytecode, sys.modules.copy()
    for name in _local_modules(folder):
        if name.partition(".")[0] == top:
            del sys.modules[name]
    import_from(folder)
    files = {*folder.glob("*.py")}
    try:
        yield files
        for module in (sys.modules[name] for name in {top, *_local_modules(folder)}):
            files |= {
                file for one in getattr(module, "__path__", []) for file in Path(one).rglob("*.py")
            }
            files |= {Path(file) for file in [getattr(module, "__file__", None)] if file}
    finally:
        for name in _local_modules(folder):
            del sys.modules[name]
        sys.modules.update(before)
        sys.path[:], sys.dont_write_bytecode = path, bytecode


def _local_modules(folder: Path) -> list[str]:
    """The imported modules whose names the folder could supply."""
    own = {file.stem for file in folder.glob("*.py")} | {
        file.parent.name for file in folder.glob("*/*.py")
    }
    return [name for name in sys.modules if name.partition(".")[0] in own - {"llpbench"}]
