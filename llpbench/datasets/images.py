"""HOG features of a folder or archive of images, with one sub-folder for each class."""

import io
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePath

import numpy as np
import pandas as pd

from llpbench.datasets.catalogue import TARGET
from llpbench.errors import InputError, UnavailableError

SIDE = 128  # images are resized to this square; cells of 32 pixels then give 324 features
PICTURES = {".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"}


def holds_images(path: Path) -> bool:
    if path.is_dir():
        return any(_is_picture(file.name) for file in path.rglob("*"))
    if path.name.lower().endswith((".tar", ".tar.gz", ".tgz")):
        return True
    if not zipfile.is_zipfile(path) or path.suffix.lower() != ".zip":
        return False
    with zipfile.ZipFile(path) as archive:
        return any(map(_is_picture, archive.namelist()))


def read_images(path: Path) -> pd.DataFrame:
    try:
        from PIL import Image
        from skimage.feature import hog
    except ImportError:
        raise UnavailableError("Images need scikit-image: install the `images` extra.") from None
    features, name = {}, path.name
    try:
        for name, content in _pictures(path):
            grey = Image.open(io.BytesIO(content)).convert("L").resize((SIDE, SIDE))
            features[name] = hog(np.asarray(grey), pixels_per_cell=(32, 32), cells_per_block=(2, 2))
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile, Image.DecompressionBombError):
        raise InputError(f"{path}: cannot read {name}. Replace or remove it.") from None
    if not features:
        raise InputError(f"{path} holds no images. Put them in one sub-folder for each class.")
    names = sorted(features)
    table = pd.DataFrame([features[name] for name in names]).add_prefix("hog")
    return table.assign(**{TARGET: [PurePath(name).parent.name for name in names]})


def _is_picture(name: str) -> bool:
    return PurePath(name).suffix.lower() in PICTURES and not PurePath(name).name.startswith(".")


def _pictures(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.is_dir():
        for file in path.rglob("*"):
            if _is_picture(file.name):
                yield str(file), file.read_bytes()
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            yield from (
                (name, zipped.read(name)) for name in filter(_is_picture, zipped.namelist())
            )
    else:
        with tarfile.open(path) as archive:
            for member in archive:
                if member.isfile() and _is_picture(member.name):
                    yield member.name, archive.extractfile(member).read()  # type: ignore[union-attr]
