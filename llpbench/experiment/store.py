"""Write a run folder. `llpbench.experiment.layout` describes the format and reads it.

The journal is the record: every result ever computed here, under its fingerprint. It is only
appended to, and a torn line is passed over. results.csv shows the part that fits today's config.
"""

import codecs
import csv
import errno
import hashlib
import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from llpbench.console import say
from llpbench.errors import InputError
from llpbench.experiment.layout import (
    CELL,
    FORMAT,
    JOURNAL,
    KEPT,
    MANIFEST,
    NUMBERS,
    RESULTS,
    SCORED,
    Row,
    columns,
    read_manifest,
)
from llpbench.files import atomic, write_text
from llpbench.text import for_spreadsheet

_NO_LOCKS = errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL


def read_journal(folder: Path) -> tuple[list[Row], int]:
    """The results, oldest first, and the number of damaged lines."""
    rows, damaged = [], 0
    with suppress(FileNotFoundError), (folder / JOURNAL).open("rb") as journal:
        for line in filter(bytes.strip, journal):
            try:
                rows.append(_checked(json.loads(line)))
            except ValueError, LookupError, TypeError, AttributeError, RecursionError:
                damaged += 1
    return rows, damaged


def _checked(row: Row) -> Row:
    texts = [row[name] for name in (*CELL, "method", "key")] + [*row.get("imports", {}).values()]
    numbers = [row["repeat"], row["fold"], *(row.get(name, 0) for name in NUMBERS)]
    if row["status"] in SCORED:
        numbers += [row["accuracy"], row["fit_seconds"]]
    elif row["status"] not in ("failed", "skipped"):
        raise ValueError
    if {*map(type, texts)} != {str} or not {*map(type, numbers)} <= {int, float}:
        raise TypeError
    return row


def require_ours(folder: Path) -> None:
    """Refuse a folder in which a run would replace another tool's files."""
    starts = {MANIFEST: b'{"format":', RESULTS: b"dataset,bagging,", JOURNAL: b'{"dataset":'}
    ours = {}
    for name, start in starts.items():
        with suppress(FileNotFoundError, NotADirectoryError), (folder / name).open("rb") as file:
            if head := b"".join(file.read(100).removeprefix(codecs.BOM_UTF8).split()):
                ours[name] = head.startswith(start)
    with suppress(OSError, ValueError, RecursionError):  # whole JSON is not ours but damaged
        manifest = json.loads((folder / MANIFEST).read_bytes())
        ours[MANIFEST] = isinstance(manifest, dict) and {"format", "cells"} <= manifest.keys()
        ours = ours if ours[MANIFEST] else {MANIFEST: False}
    if ours and not any(ours.values()):
        raise InputError(f"{folder / min(ours)} is not from llpbench. Give another --out.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder. The system frees the lock if the process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or give another --out."
        ) from None
    except (NotImplementedError, OSError) as error:  # as on some network file systems
        if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
            raise
        say(f"{folder} is on a file system without locks. Start no second run on it.")
    try:
        yield
    finally:
        lock.release()


def begin(folder: Path, manifest: dict[str, Any], rows: list[Row], own: list[str]) -> Path | None:
    """Start results.csv from the rows that are reused. If that would drop a result, the old
    files are first copied to a folder of their own, which is returned.
    `own` names the config's metrics."""
    read_manifest(folder, damaged_ok=True)  # refuses a newer format
    archive = None
    if _holds_other_results(folder / RESULTS, {row.get("key") for row in rows}):
        archive = folder / "superseded" / f"{datetime.now():%Y%m%d-%H%M%S-%f}"
        for name in (RESULTS, MANIFEST):
            if (folder / name).exists():
                write_text(archive / name, (folder / name).read_text("utf-8", "replace"))
    write_text(folder / MANIFEST, json.dumps({"format": FORMAT, **manifest}, indent=1) + "\n")
    write_results(folder, rows, own)
    return archive


def append(folder: Path, rows: list[Row], own: list[str]) -> None:
    """Each row's `files` are written first, and give way to their names. A name is a digest of the
    content, so it stays right for every result in the journal."""
    for row in rows:
        for kind, content in row.pop("files", {}).items():
            column, subfolder, ending = KEPT[kind]
            row[column] = f"{subfolder}/{hashlib.sha256(content).hexdigest()[:16]}{ending}"
            with atomic(folder / row[column]) as temporary:
                temporary.write_bytes(content)
    with (folder / JOURNAL).open("a", encoding="utf-8") as journal:
        # The line break first ends any torn line.
        journal.writelines("\n" + json.dumps(row) for row in rows)
    with (folder / RESULTS).open("a", encoding="utf-8", newline="") as results:
        results.write(_lines(rows, own))


def write_results(folder: Path, rows: Iterable[Row], own: list[str]) -> None:
    write_text(folder / RESULTS, ",".join(columns(own)) + "\n" + _lines(rows, own))


def _lines(rows: Iterable[Row], own: list[str]) -> str:
    def cell(value: object) -> object:
        if isinstance(value, float):
            return f"{value:.6g}" if value == value else ""
        return for_spreadsheet(" ".join(value.splitlines())) if isinstance(value, str) else value

    text, names = io.StringIO(), columns(own)
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([cell(row.get(column)) for column in names] for row in rows)
    return text.getvalue()


def _holds_other_results(path: Path, keys: set[Any]) -> bool:
    if not path.exists():
        return False
    known = {*keys, None}  # a torn line has no key
    text = path.read_text("utf-8", "replace").replace("\0", "")
    return any(
        row.get("status") not in ("failed", "skipped") and row.get("key", "?") not in known
        for row in csv.DictReader(io.StringIO(text))
    )
