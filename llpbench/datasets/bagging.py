"""How an experiment cuts rows into bags, and what it tells a method about them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from llpbench.aggregates import Totals
from llpbench.arrays import Array, Matrix
from llpbench.calls import asked_for, imported
from llpbench.counting import AddedNoise, totals_of_counts
from llpbench.datasets import schemes
from llpbench.errors import InputError
from llpbench.keyed import combined

TABLE_BINS = 8  # for a key of numbers
_PHRASES = {"depends_on": "on {}", "bins": "{} bins", "keep": "kept", "limits": "{} rows"}
_HEADINGS = {
    "feature": "{}",
    "random": "size {}",
    "kmeans": "{} clusters",
    "dirichlet": "Dirichlet, size {}",
    "range": "size {}",
    "dependent": "{}",
    "tables": "tables: {}",
    "labels": "{}",
}


class BaggingName(NamedTuple):
    """The parts of `Bagging.name`, which is all that a run's results keep of a bagging."""

    scheme: str
    setting: str  # with the noise, if any

    @classmethod
    def parse(cls, name: str) -> BaggingName:
        return cls(*name.partition(":")[::2])

    @property
    def number(self) -> int:
        """Of rows in a bag, or of bags: the first setting. 0 where that is no one number."""
        counted = re.match(r"\d+(?![\d-])", self.setting)
        return int(counted[0]) if counted and self.counts else 0

    @property
    def counts(self) -> str:
        """What `number` is of."""
        if self.scheme in ("random", "dirichlet", "range"):
            return "Rows in a bag"
        return "Number of bags" if self.scheme in ("kmeans", "dependent") else ""

    @property
    def heading(self) -> str:
        """In words, for a reader who has not seen the config."""
        first, rest = re.split(r"(?=, |~|<\d| with \d+ labels$|$)", self.setting, maxsplit=1)
        if self.scheme == "dependent":
            first, rest = f"{first} bags", rest.replace(", on ", " by ")
        elif self.scheme == "tables":
            first = first.replace(",", ", ")
        rest = re.sub(r"~([a-z]+):", lambda kind: f", {kind[1].capitalize()} noise ", rest)
        rest = rest.replace("~", ", noise ").replace("<", ", hidden under ")
        rest = rest.replace(", alpha ", ", \N{GREEK SMALL LETTER ALPHA} = ")
        return (_HEADINGS.get(self.scheme, self.scheme + ", {}").format(first) + rest).strip(", ")


@dataclass(frozen=True)
class Bagging:
    scheme: str
    keys: tuple[tuple[str, ...], ...] = ()  # for each table, the columns whose values name its bags
    number: schemes.Size = 0  # of bags, or of rows in one
    each: str = ""  # a table for each column, or for each pair
    settings: tuple[tuple[str, Any], ...] = ()  # the scheme's others
    # A plain number is the scale of Laplace noise that is clipped, and that no method is told of.
    noise: float | AddedNoise = 0
    suppress: int = 0  # counts under this are hidden
    labels: int = 0  # rows whose class is given
    function: str = ""  # the user's own scheme
    label: str = ""  # the config's spelling, where the data spells the columns otherwise

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that leave the features. The keys of the `tables` scheme stay."""
        leaves = self.scheme == "feature" and ("keep", True) not in self.settings
        return self.keys[0] if leaves else ()

    @property
    def references(self) -> tuple[str, ...]:
        """What it imports beyond llpbench."""
        return (self.function,) if self.function else ()

    @property
    def partition(self) -> str:
        each = f"each {self.each}" if self.each else ""
        first = ",".join(map("+".join, self.keys)) or each or _spelt(self.number or "only")
        others = [
            _PHRASES.get(key, key + " {}").format(_spelt(value))
            for key, value in self.settings
            if (key, value) != ("keep", False)
        ]
        if self.function:
            return f"{self.function.partition(':')[2]}:{', '.join(others)}".removesuffix(":")
        return self.label or ", ".join([f"{self.scheme}:{first}", *others])

    @property
    def name(self) -> str:
        noise = self.noise if isinstance(self.noise, AddedNoise) else f"{self.noise:g}"
        parts = [f"~{noise}", f"<{self.suppress}", f" with {self.labels} labels"]
        return self.partition + "".join(compress(parts, [self.noise, self.suppress, self.labels]))

    def table_keys(self, columns: list[str]) -> list[tuple[str, ...]]:
        if self.each:
            return list(combinations(columns, 1 if self.each == "column" else 2))
        return list(self.keys)

    def assign(
        self, table: pd.DataFrame, X: Matrix, labels: Array, classes: int, seed: int
    ) -> Iterator[Array]:
        """For each table, the bag of each row, or -1. `table` holds the typed rows, and X the
        encoded ones."""
        settings = dict(self.settings)
        if self.scheme == "tables":
            bins = settings.get("bins", TABLE_BINS)
            codes = {name: schemes.coarsened(column, bins) for name, column in table.items()}
            for key in self.table_keys(list(table)):
                bags = combined([codes[name] for name in key])
                yield bags.astype(np.min_scalar_type(-bags.max() - 1))
            return
        given = table, X, labels, classes, np.random.default_rng(seed), seed
        offered = dict(zip(schemes.INPUTS, given, strict=True))
        if self.function:
            yield _users_bags(self.function, offered, settings)
            return
        function = schemes.SCHEMES[self.scheme]
        offered |= {"size": self.number, "bags": self.number, "key": self.keys and self.keys[0]}
        yield function(**asked_for(function, offered | settings))

    def within_limits(self, bags: Array) -> Array:
        """The rows that are in a bag of an allowed size."""
        least, most = dict(self.settings).get("limits", (1, len(bags)))
        sizes = np.bincount(bags.astype(np.int64) + 1)[bags.astype(np.int64) + 1]
        return np.flatnonzero((bags >= 0) & (least <= sizes) & (sizes <= most))

    def publish(self, tables: list[Array], labels: Array, classes: int, seed: int) -> list[Totals]:
        """The totals of rows with these labels, in the bags of each table."""
        random = np.random.default_rng([seed, 1])
        numbered = (bags if np.bincount(bags).all() else pd.factorize(bags)[0] for bags in tables)
        return [self._totals(bags, labels, classes, random) for bags in numbered]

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


def _spelt(value: object) -> str:
    if isinstance(value, tuple):
        return "-".join(map(_spelt, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _users_bags(reference: str, offered: dict[str, Any], settings: dict[str, Any]) -> Array:
    function, rows = imported(reference), len(offered["labels"])
    # Copies, so that a function which writes to them cannot change the next job.
    asked = {
        name: value.copy() if hasattr(value, "copy") else value
        for name, value in asked_for(function, offered).items()
    }
    ids = function(**asked, **{key: one for key, one in settings.items() if key != "limits"})
    if np.shape(ids) != (rows,):
        raise InputError(
            f"{reference} must give a bag for each of the {rows:,} rows, not the shape "
            f"{np.shape(ids)}. None leaves a row out."
        )
    if isinstance(ids, pd.Series) and ids.index.sort_values().equals(pd.RangeIndex(rows)):
        ids = ids.sort_index()  # as the table's rows, which the function may have sorted
    return pd.factorize(pd.Series(ids))[0]
