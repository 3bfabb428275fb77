"""A folder or an archive of picture files, as a table of their `file`, `folder` and `image`."""

import io
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from llpbench.console import say
from llpbench.errors import InputError, quoted

FILE, FOLDER, IMAGE = "file", "folder", "image"
ENDINGS = {
    ".jpg",
    ".jpeg",
    ".jfif",
    ".ppm",
    ".pgm",
    ".avif",
    ".png",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
}
MOST_BYTES = 8 * 2**30  # of all the images, which are held in memory


@dataclass(frozen=True, slots=True, repr=False)
class Picture:
    """A file's bytes. It is decoded only when it is used, at the size that is needed."""

    name: str
    content: bytes

    def opened(self) -> Any:
        from PIL import Image, ImageOps

        try:
            return ImageOps.exif_transpose(Image.open(io.BytesIO(self.content)))
        except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
            raise InputError(f"Cannot read the image {self.name}. Replace or remove it.") from None


def holds_pictures(path: Path) -> bool:
    """Whether most of its files are. A table may come with a logo, and pictures with a README."""
    if _is_tar(path) or (path.is_file() and _is_picture(path.name)):
        return True
    if path.is_dir():
        names = [file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()]
    elif path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/")]
    else:
        return False
    return 2 * sum(map(_is_picture, names)) > sum(not _is_hidden(name) for name in names)


def read(path: Path) -> pd.DataFrame:
    found, room, others = {}, MOST_BYTES, []
    for name, size, content in _files(path):
        if not _is_picture(name):
            others += [] if _is_hidden(name) else [name]
            continue
        if (room := room - size) < 0:
            raise InputError(f"{path} holds over {MOST_BYTES >> 30} GB of images. Shrink them.")
        found[name] = Picture(f"{path}/{name}", content())
    if not found:
        raise InputError(f"{path} holds no images: no {', '.join(sorted(ENDINGS))}.")
    if others:
        say(f"Passed over {len(others):,} files in {path} that are no images: {quoted(others)}.")
    names = sorted(found)
    paths = [*map(PurePosixPath, names)]
    # An archive's one top folder is no part of the names, so that they are those of the folder.
    tops = {one.parent.parts[:1] for one in paths}
    top = 0 if path.is_dir() or len(tops) > 1 else len(tops.pop())
    columns = {
        FILE: ["/".join(one.parts[top:]) for one in paths],
        FOLDER: [one.parent.name for one in paths],
        IMAGE: pd.array([found[name] for name in names], object),
    }
    return pd.DataFrame(columns, range(1, len(names) + 1))


def _files(path: Path) -> Iterator[tuple[str, int, Any]]:
    """Each file's name and size, and a function that reads it."""
    if path.is_dir():
        for file in path.rglob("*"):
            if file.is_file():
                yield file.relative_to(path).as_posix(), file.stat().st_size, file.read_bytes
    elif _is_picture(path.name):
        yield path.name, path.stat().st_size, path.read_bytes
    elif _is_tar(path):
        with tarfile.open(path) as archive:
            for member in archive:
                if member.isfile():
                    yield member.name, member.size, archive.extractfile(member).read  # type: ignore[union-attr]
    else:
        with zipfile.ZipFile(path) as zipped:
            for one in zipped.infolist():
                if not one.is_dir():
                    yield one.filename, one.file_size, partial(zipped.read, one)


def _is_tar(path: Path) -> bool:
    return path.name.lower().endswith((".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"))


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)


def _is_picture(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in ENDINGS and not _is_hidden(name)
