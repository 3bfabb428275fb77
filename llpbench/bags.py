"""Bags: the rows' features together with their totals. This is all that a method sees."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sized
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pandas as pd
from numpy.typing import ArrayLike

from llpbench.aggregates import Proportions, Totals
from llpbench.arrays import Array, Matrix
from llpbench.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Bags(Totals):
    X: Matrix  # (m, d), or a DataFrame for a method that does its own encoding
    _memo: dict[Callable[..., Any], tuple[Any, Any]] = field(default_factory=dict, repr=False)

    @classmethod
    def build(cls, X: Matrix, bags: ArrayLike, proportions: Proportions) -> Bags:
        """The arguments after X are those of `Totals.of`."""
        if isinstance(bags, Sized) and len(bags) != X.shape[0]:
            raise InputError(f"X has {X.shape[0]:,} rows, but bags has {len(bags):,} ids.")
        return cls.over(X, Totals.of(bags, proportions))

    @classmethod
    def over(cls, X: Matrix, totals: Totals) -> Bags:
        return cls(totals.index, totals.proportions, totals.classes, X)

    def with_rows(self, X: Matrix) -> Bags:
        """The same bags over other features."""
        return Bags.over(X, self)

    def take(self, rows: Array) -> Bags:
        """Some of the rows. A bag that is cut keeps its proportions."""
        X = self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows]
        return Bags.over(X, self.of_rows(rows))

    def shared(self, compute: Callable[..., T], *settings: Hashable) -> T:
        """`compute(self, *settings)`, remembered for the latest settings.

        This is how the points of a grid, and the classes of one against the rest, share work.
        `compute` may read the rows and their bags, but not the proportions.
        """
        if compute not in self._memo or self._memo[compute][0] != settings:
            self._memo.pop(compute, None)  # free the old value first
            self._memo[compute] = settings, compute(self, *settings)
        value: T = self._memo[compute][1]
        return value


def require_paired(X: object, bags: object, name: str = "bags") -> None:
    """Rows and bag ids are paired by position, which two different indexes would contradict."""
    if not isinstance(X, pd.DataFrame) or not isinstance(bags, pd.Series):
        return
    if len(X) != len(bags) or X.index.equals(bags.index):
        return
    # A fresh 0..m-1 beside other labels, as after a scaler, leaves only the position to go by.
    fresh = any(one.index.equals(pd.RangeIndex(len(X))) for one in (X, bags))
    if not fresh or X.index.isin(bags.index).all():
        raise InputError(
            f"X and {name} have different indexes, so their rows may not be in one order. Give "
            f"{name}.loc[X.index] to pair them by label, or {name}.to_numpy() to go by position."
        )
