"""Images as numbers: their pixels at one size, or their HOG features."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from llpbench import extras
from llpbench.arrays import Array
from llpbench.console import Progress
from llpbench.errors import InputError
from llpbench.io.pictures import Picture
from llpbench.io.pixels import as_bytes

SAMPLE = 200  # images, from which the size is chosen


def holds_images(cells: pd.Series) -> bool:
    if cells.dtype != object or cells[:100].dropna().empty:
        return False
    first = cells[:100].dropna().iloc[0]
    is_array = isinstance(first, np.ndarray) and first.ndim > 1
    return is_array or isinstance(first, Picture) or hasattr(first, "getpixel")


def opened(cell: Any) -> Any:
    """A file's picture, an array or a PIL image, as a PIL image in grey or RGB."""
    from PIL import Image

    if isinstance(cell, np.ndarray):
        pixels = as_bytes(cell[None], "an image")[0]
        cell = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    image = cell.opened() if isinstance(cell, Picture) else cell
    if not hasattr(image, "getpixel"):
        raise InputError(f"A row has {cell!r:.40} in place of its image. Mend or delete it.")
    if image.mode.startswith("I;16"):  # PIL would clip it
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode in ("I", "F"):
        return opened(np.asarray(image))
    if image.has_transparency_data:  # what is hidden may have any colour
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("L" if image.mode in ("1", "L") else "RGB")


def _each(cells: pd.Series) -> Iterator[Any]:
    progress = Progress("Images read", len(cells))
    for cell in cells:
        yield cell
        progress()


@dataclass
class Pixels:
    shape: tuple[int, int, int]  # height, width, channels

    @classmethod
    def fit(cls, cells: pd.Series, longest: int) -> Pixels:
        """The images' own size, if they have one and it is small enough; in colour if any is."""
        sample = [*map(opened, cells.iloc[:: max(1, len(cells) // SAMPLE)])]
        width, height = np.median([image.size for image in sample], axis=0)
        shrunk = min(1, longest / max(width, height))
        colour = any(np.ptp(np.asarray(one), axis=2).any() for one in sample if one.mode == "RGB")
        return cls(
            (max(1, round(height * shrunk)), max(1, round(width * shrunk)), 3 if colour else 1)
        )

    @property
    def names(self) -> Iterable[int]:
        return range(int(np.prod(self.shape)))

    def __call__(self, cells: pd.Series) -> Array:
        (height, width, channels), rows = self.shape, []
        for cell in _each(cells):
            if not (
                isinstance(cell, np.ndarray) and (cell.shape, cell.dtype) == (self.shape, np.uint8)
            ):
                cell = opened(cell).convert("RGB" if channels == 3 else "L").resize((width, height))
            rows.append(np.ravel(cell))
        return np.array(rows)


@dataclass
class Hog:
    side: int = 128
    cell: int = 32

    @property
    def names(self) -> Iterable[int]:
        return range(36 * (self.side // self.cell - 1) ** 2)

    def __call__(self, cells: pd.Series) -> Array:
        extras.require("skimage", "HOG")
        from skimage.feature import hog

        greys = (opened(one).convert("L").resize((self.side,) * 2) for one in _each(cells))
        blocks = {"pixels_per_cell": (self.cell,) * 2, "cells_per_block": (2, 2)}
        return np.array([hog(np.asarray(one), **blocks) for one in greys])
