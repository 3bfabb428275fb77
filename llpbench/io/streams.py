"""From a path to the bytes of one file: in a pipe, compressed, or inside an archive."""

import bz2
import gzip
import lzma
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

from llpbench.errors import InputError, quoted, suggest

LONGEST_LINE = 2**22  # characters
PARQUET = b"PAR1"
_DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_NOT_DATA = re.compile(r"(?i)(^|/)(\.[^./]|__MACOSX/|(readme|licen[cs]e)(\.(md|txt|pdf))?$)|/$")


def split_part(path: Path) -> tuple[Path, str]:
    """`data.zip/rows.csv` and `book.xlsx/Sheet2` each name a file, and a part of it."""
    file = next((parent for parent in path.parents if parent.is_file()), None)
    return (file, path.relative_to(file).as_posix()) if file else (path, "")


def only_part(names: list[str], asked: str, file: Path) -> str:
    """The file in an archive, or the sheet in a workbook. Taking the first would lose the rest."""
    if asked and asked not in names:
        raise InputError(f"{file} holds no {asked!r}. {suggest(asked, names)}")
    if not names:
        raise InputError(f"{file} is empty. Export it again.")
    if not asked and len(names) > 1:
        raise InputError(
            f"{file} holds {len(names)} tables: {quoted(names)}. Join them into one, or name one "
            f"as in '{file}/{names[0]}'."
        )
    return asked or names[0]


@contextmanager
def opened(file: Path, part: str = "") -> Iterator[tuple[IO[bytes], list[str]]]:
    """A stream that can be rewound, and the suffixes that tell its format."""
    with ExitStack() as stack:
        stream: Any = stack.enter_context(file.open("rb"))
        suffixes = _suffixes(file.name)
        if not stream.seekable():
            pipe, stream = stream, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, stream)
            stream.seek(0)
        if suffixes[-1] == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(stream))
            names = [name for name in archive.namelist() if part or not _NOT_DATA.search(name)]
            name = only_part(names, part, file)
            stream, suffixes = stack.enter_context(archive.open(name)), _suffixes(name)
        # In a name such as x.parquet.gz, the compression is Parquet's own.
        if suffixes[-1] in _DECOMPRESSORS and not is_parquet(stream):
            stream = stack.enter_context(_DECOMPRESSORS[suffixes[-1]](stream))
        yield stream, suffixes


def is_parquet(stream: IO[bytes]) -> bool:
    start = stream.read(len(PARQUET) + 1)
    stream.seek(0)
    return start == PARQUET + b"\x15"  # a header could begin with the letters alone


def lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE:
            raise ValueError(f"a line has over {LONGEST_LINE:,} characters. Is it a table?")
        yield line


def _suffixes(name: str) -> list[str]:
    return PurePath(name.lower()).suffixes[-2:] or [""]
