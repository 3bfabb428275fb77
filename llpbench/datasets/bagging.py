"""How an experiment cuts training rows into bags, and what it tells a method about them."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from llpbench.arrays import Array, Matrix
from llpbench.strict import Listed, Strict

_SETTING = {"feature": "column", "kmeans": "bags", "random": "size"}


class BaggingSpec(Strict):
    """A scheme with one or more settings, each of which is a bagging of its own."""

    scheme: Literal["feature", "kmeans", "random"]
    column: Annotated[list[Annotated[list[str], Listed, Field(min_length=1)]], Listed] = []
    bags: Annotated[list[Annotated[int, Field(ge=2)]], Listed] = []
    size: Annotated[list[Annotated[int, Field(ge=1)]], Listed] = []
    noise: Annotated[list[Annotated[float, Field(ge=0)]], Listed, Field(min_length=1)] = [0]

    @model_validator(mode="after")
    def _has_its_setting(self) -> Self:
        needed = _SETTING[self.scheme]
        if [key for key in _SETTING.values() if getattr(self, key)] != [needed]:
            others = " or ".join(f"`{key}`" for key in _SETTING.values() if key != needed)
            raise ValueError(f"the {self.scheme} scheme needs `{needed}`, and takes no {others}.")
        return self

    def expand(self) -> list[Bagging]:
        settings = [(tuple(names), 0) for names in self.column]
        settings += [((), number) for number in self.bags + self.size]
        return [Bagging(self.scheme, *one, noise) for one in settings for noise in self.noise]


class BaggingName(NamedTuple):
    """The parts of `Bagging.name`, which is all that a run's results keep of a bagging."""

    scheme: str
    setting: str  # with the noise, if any

    @classmethod
    def parse(cls, name: str) -> BaggingName:
        return cls(*name.partition(":")[::2])

    @property
    def is_noisy(self) -> bool:
        return "~" in self.setting

    @property
    def number(self) -> int:
        """Of k-means bags, or of rows in a random one. 0 for other schemes, and with noise."""
        counted = self.scheme in ("kmeans", "random") and self.setting.isdecimal()
        return int(self.setting) if counted else 0


@dataclass(frozen=True)
class Bagging:
    scheme: str
    columns: tuple[str, ...] = ()  # their values name the bags, and they leave the features
    number: int = 0  # of k-means bags, or of rows in a random bag
    noise: float = 0  # the scale of the Laplace noise on each count
    label: str = ""  # the config's spelling, where the data spells the columns otherwise

    @property
    def partition(self) -> str:
        return self.label or f"{self.scheme}:{'+'.join(self.columns) or self.number}"

    @property
    def name(self) -> str:
        return self.partition + (f"~{self.noise:g}" if self.noise else "")

    def assign(self, table: pd.DataFrame, X: Matrix, seed: int) -> Array:
        """The bag of each row, in 0..n-1. `table` holds the raw rows, and X the encoded ones."""
        m = X.shape[0]
        if self.scheme == "feature":
            groups = table.groupby(list(self.columns), dropna=False, observed=True, sort=False)
            return groups.ngroup().to_numpy()
        if self.scheme == "random":
            return np.random.default_rng(seed).permutation(m) // self.number
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning

        with warnings.catch_warnings():  # duplicate rows can leave fewer bags; results record it
            warnings.simplefilter("ignore", ConvergenceWarning)
            clusters = KMeans(self.number, n_init=1, random_state=seed).fit_predict(X)
        return pd.factorize(clusters)[0]

    def proportions(self, bags: Array, labels: Array, classes: int, seed: int) -> Array:
        """(n, K) shares. Noise is added to each count (of two classes, to the positive one), and
        the result is brought back into range."""
        counts = np.zeros((bags.max() + 1, classes))
        np.add.at(counts, (bags, labels), 1)
        if self.noise:
            noise = np.random.default_rng([seed, 1]).laplace(np.zeros_like(counts), self.noise)
            counts = (counts + (noise[:, 1:] * [-1, 1] if classes == 2 else noise)).clip(1e-12)
        return counts / counts.sum(axis=1, keepdims=True)
