"""How an experiment cuts training rows into bags, and what it tells a method about them."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, compress, product
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, model_validator

from llpbench.aggregates import Totals
from llpbench.arrays import Array, Matrix
from llpbench.counting import AddedNoise, totals_of_counts
from llpbench.features.bins import soft_ranks
from llpbench.features.encoder import is_numeric
from llpbench.keyed import combined
from llpbench.strict import Listed, Strict

_SETTINGS = {
    "feature": ["column"],
    "kmeans": ["bags"],
    "random": ["size"],
    "tables": ["column", "each"],
    "labels": [],
}
TABLE_BINS = 8  # for a key of numbers

Noise = Annotated[float, Field(ge=0)] | AddedNoise
Amounts = Annotated[list[Annotated[int, Field(ge=0)]], Listed, Field(min_length=1)]


def _noise(value: object) -> object:
    return AddedNoise.parse(value) if isinstance(value, str) else value


class BaggingSpec(Strict):
    """A scheme with one or more settings, each of which is a bagging of its own."""

    scheme: Literal["feature", "kmeans", "random", "tables", "labels"]
    column: Annotated[list[Annotated[list[str], Listed, Field(min_length=1)]], Listed] = []
    bags: Annotated[list[Annotated[int, Field(ge=2)]], Listed] = []
    size: Annotated[list[Annotated[int, Field(ge=1)]], Listed] = []
    each: Annotated[list[Literal["column", "pair"]], Listed] = []
    noise: Annotated[
        list[Annotated[Noise, BeforeValidator(_noise)]], Listed, Field(min_length=1)
    ] = [0]
    suppress: Amounts = [0]
    labels: Amounts = [0]

    @model_validator(mode="after")
    def _has_its_setting(self) -> Self:
        allowed, keys = _SETTINGS[self.scheme], ["column", "bags", "size", "each"]
        given = [key for key in keys if getattr(self, key)]
        if self.scheme == "labels":
            if given or not all(self.labels) or any(self.noise) or any(self.suppress):
                raise ValueError("the labels scheme needs `labels`, and takes nothing else.")
        elif len(given) != 1 or given[0] not in allowed:
            needed = " or ".join(f"`{key}`" for key in allowed)
            others = " or ".join(f"`{key}`" for key in keys if key not in allowed)
            raise ValueError(f"the {self.scheme} scheme needs {needed}, and takes no {others}.")
        return self

    def expand(self) -> list[Bagging]:
        keys, blank = tuple(map(tuple, self.column)), Bagging(self.scheme)
        together = [keys] if self.scheme == "tables" and keys else [(key,) for key in keys]
        partitions = [replace(blank, keys=own) for own in together]
        partitions += [replace(blank, number=number) for number in self.bags + self.size]
        partitions += [replace(blank, each=each) for each in self.each]
        return [
            replace(one, noise=noise, suppress=suppress, labels=labels)
            for one, noise, suppress, labels in product(
                partitions or [blank], self.noise, self.suppress, self.labels
            )
        ]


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
    keys: tuple[tuple[str, ...], ...] = ()  # for each table, the columns whose values name its bags
    number: int = 0  # of k-means bags, or of rows in a random bag
    each: str = ""  # a table for each column, or for each pair
    # A plain number is the scale of Laplace noise that is clipped, and that no method is told of.
    noise: float | AddedNoise = 0
    suppress: int = 0  # counts under this are hidden
    labels: int = 0  # rows whose class is given
    label: str = ""  # the config's spelling, where the data spells the columns otherwise

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that leave the features. The keys of the `tables` scheme stay."""
        return self.keys[0] if self.scheme == "feature" else ()

    @property
    def partition(self) -> str:
        each = f"each {self.each}" if self.each else ""
        setting = ",".join(map("+".join, self.keys)) or each or self.number or "only"
        return self.label or f"{self.scheme}:{setting}"

    @property
    def name(self) -> str:
        noise = self.noise if isinstance(self.noise, AddedNoise) else f"{self.noise:g}"
        parts = [f"~{noise}", f"<{self.suppress}", f" with {self.labels} labels"]
        return self.partition + "".join(compress(parts, [self.noise, self.suppress, self.labels]))

    def table_keys(self, columns: list[str]) -> list[tuple[str, ...]]:
        if self.each:
            return list(combinations(columns, 1 if self.each == "column" else 2))
        return list(self.keys)

    def publish(
        self, table: pd.DataFrame, X: Matrix, labels: Array, classes: int, seed: int
    ) -> list[Totals]:
        """The totals of rows with these labels. `table` holds the raw rows, X the encoded ones."""
        random = np.random.default_rng([seed, 1])
        return [
            self._totals(bags, labels, classes, random) for bags in self._assign(table, X, seed)
        ]

    def _assign(self, table: pd.DataFrame, X: Matrix, seed: int) -> Iterator[Array]:
        """For each table, the bag of each row, in 0..n-1."""
        if self.scheme == "tables":
            codes = {name: _coarsened(column) for name, column in table.items()}
            for key in self.table_keys(list(table)):
                bags = combined([codes[name] for name in key])
                yield bags.astype(np.min_scalar_type(-bags.max() - 1))
        else:
            yield self._partition(table, X, seed)

    def _partition(self, table: pd.DataFrame, X: Matrix, seed: int) -> Array:
        m = X.shape[0]
        if self.scheme == "labels":
            return np.arange(m)
        if self.scheme == "feature":
            return combined([pd.factorize(table[name])[0] + 1 for name in self.columns])
        if self.scheme == "random":
            return np.random.default_rng(seed).permutation(m) // self.number
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning

        with warnings.catch_warnings():  # duplicate rows can leave fewer bags; results record it
            warnings.simplefilter("ignore", ConvergenceWarning)
            clusters = KMeans(self.number, n_init=1, random_state=seed).fit_predict(X)
        return pd.factorize(clusters)[0]

    def _totals(
        self, bags: Array, labels: Array, classes: int, random: np.random.Generator
    ) -> Totals:
        """Of two classes, only the positive count is published."""
        cells, n = bags.astype(np.int64) * classes + labels, int(bags.max()) + 1
        counts = np.bincount(cells, minlength=n * classes).reshape(n, classes).astype(float)
        sizes, stated = counts.sum(axis=1), self.noise if isinstance(self.noise, tuple) else None
        if self.noise:
            noise = (
                self.noise if isinstance(self.noise, tuple) else AddedNoise("laplace", self.noise)
            )
            added = noise.drawn(counts.shape, random)
            counts += added[:, 1:] * [-1, 1] if classes == 2 else added
        if not stated:
            counts = counts.clip(1e-12) if self.noise else counts
            shares = counts / counts.sum(axis=1, keepdims=True)
            if not self.suppress:
                return Totals(bags, shares, np.arange(classes))
            counts = shares * sizes[:, None] if self.noise else counts
        hidden = (counts < self.suppress) & bool(self.suppress)
        low, high = np.where(hidden, 0, counts), np.where(hidden, self.suppress - 1, counts)
        if classes == 2:
            low[:, 0], high[:, 0] = -np.inf, np.inf
        return totals_of_counts(bags, low, high, sizes, np.arange(classes), stated)


def _coarsened(column: pd.Series) -> Array:
    """A category's levels, or a number's bins. Ties count for little, so that a column that is
    nearly all zeros still has bins for its other values. Missing is a value of its own."""
    codes = pd.factorize(column, sort=True)[0] + 1
    if not is_numeric(column) or codes.max() <= TABLE_BINS:
        return codes
    return np.append(0, 1 + soft_ranks(np.bincount(codes)[1:]) * TABLE_BINS).astype(int)[codes]
