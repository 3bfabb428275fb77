"""How a column of texts or of images becomes columns of numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from llpbench.arrays import Array
from llpbench.features.embedding import Embedding
from llpbench.features.images import Hog, Pixels
from llpbench.features.words import Words

Step = Words | Pixels | Hog | Embedding
SIDE_FOR_A_NETWORK, SIDE_FOR_COLUMNS = 64, 32  # the longest that images keep
SAMPLE = 5000


@dataclass(frozen=True)
class Contents:
    embed: bool | str = False  # by the default encoders, or by this one
    for_a_network: bool = False

    def step(self, kind: str, cells: pd.Series) -> Step | None:
        if self.embed:
            return Embedding.of(kind, self.embed)
        if kind == "text":
            return Words.fit(cells)
        return Pixels.fit(cells, SIDE_FOR_A_NETWORK if self.for_a_network else SIDE_FOR_COLUMNS)


def names_of(column: Any, step: Step) -> list[str]:
    return [f"{column}[{name}]" for name in step.names]


def expanded(cells: pd.Series, step: Step) -> pd.DataFrame:
    values = step(cells)
    return pd.DataFrame(values, columns=names_of(cells.name, step), copy=False)


@dataclass
class Resemblance:
    """How far the fitted images or embeddings lay from their mean, and how much contrast each had.
    Inverted or rescaled images, or texts of another kind, fall outside that."""

    mean: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, values: Array) -> Resemblance:
        sample = values[:: max(1, len(values) // SAMPLE)]
        self = cls(sample.mean(axis=0), *np.zeros((2, 2)))
        low, high = np.quantile(self._sizes(sample), [0.01, 0.99], axis=0)
        self.low, self.high = low * [0, 0.8], high * [1, 1.25]
        return self

    def __call__(self, values: Array) -> Array:
        """(m,) whether each row is like the fitted ones."""
        parts = (
            self._sizes(values[start : start + SAMPLE]) for start in range(0, len(values), SAMPLE)
        )
        return np.concatenate(
            [((self.low <= one) & (one <= self.high * 1.001)).all(axis=1) for one in parts]
        )

    def _sizes(self, values: Array) -> Array:
        return np.c_[np.linalg.norm(values - self.mean, axis=1), values.std(axis=1)]


@dataclass
class Expansion:
    """In an `Encoder`'s place, for a table that still has its texts and images."""

    steps: dict[Any, Step | None]  # None for a column that is left out
    encoder: Any

    def transform(self, table: pd.DataFrame) -> Any:
        table = with_numbers(table, self.steps)
        return self.encoder.transform(table) if self.encoder else table


def with_numbers(table: pd.DataFrame, steps: dict[Any, Step | None]) -> pd.DataFrame:
    blocks = [
        expanded(table[name], step).set_axis(table.index) for name, step in steps.items() if step
    ]
    return pd.concat([table.drop(columns=[*steps]), *blocks], axis=1) if steps else table


@dataclass
class ImageStack:
    """In an `Encoder`'s place: it puts a typed table's pixels back together for a network."""

    column: Any
    pixels: Pixels

    def transform(self, typed: pd.DataFrame) -> Array:
        values = typed[names_of(self.column, self.pixels)].to_numpy(np.uint8)
        return values.reshape(-1, *self.pixels.shape)
