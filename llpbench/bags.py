"""Bags: the rows' features together with their totals. This is all that a method sees."""

from collections.abc import Callable, Hashable, Sequence, Sized
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from llpbench.aggregates import Totals
from llpbench.arrays import Array, Matrix
from llpbench.errors import InputError
from llpbench.keyed import Proportions

MOST_TABLES = 2000


@dataclass(frozen=True, eq=False)
class Bags(Totals):
    """Its own counts are those of the leading table: of several, the one with the most bags."""

    X: Matrix  # (m, d), or a DataFrame for a method that does its own encoding
    others: tuple[Totals, ...] = ()  # further tables over the same rows
    _memo: dict[Callable[..., Any], tuple[Any, Any]] = field(default_factory=dict, repr=False)

    @classmethod
    def build(cls, X: Matrix, bags: ArrayLike, proportions: Proportions) -> Bags:
        """The arguments after X are those of `Totals.of`."""
        if isinstance(bags, Sized) and len(bags) != X.shape[0]:
            raise InputError(f"X has {X.shape[0]:,} rows, but bags has {len(bags):,} ids.")
        return cls.over(X, Totals.of(bags, proportions))

    @classmethod
    def over(cls, X: Matrix, leading: Totals, others: Sequence[Totals] = ()) -> Bags:
        own = leading.parts()
        own["index"] = leading.index.astype(np.int64, copy=False)
        return cls(**own, X=X, others=tuple(map(_compact, others)))

    @classmethod
    def of_tables(cls, X: Matrix, tables: Sequence[Totals], labels: Array | None = None) -> Bags:
        """`labels` holds each row's class as a number, or -1 where that is not known."""
        tables = [tables[j] for j in by_rank(tables)]
        if labels is not None and (labels >= 0).any():
            tables = [_with_labels(table, labels, j == 0) for j, table in enumerate(tables)]
        return cls.over(X, tables[0], tables[1:])

    @property
    def tables(self) -> tuple[Totals, ...]:
        return (self, *self.others)

    @property
    def needs(self) -> list[str]:
        """What a method must be able to use, beyond one table of shares."""
        features = {
            "several tables": bool(self.others),
            "weights": self.weights is not None,
            "suppressed counts": self.low is not None,
        }
        return [name for name, present in features.items() if present]

    def with_rows(self, X: Matrix) -> Bags:
        """The same bags over other features."""
        return Bags.over(X, self, self.others)

    def row_by_row(self, labels: Array) -> Bags:
        """A bag for each row, with (m, K) soft labels for its proportions."""
        rows = np.arange(len(labels))
        return Bags(rows, labels, self.classes, self.X, weights=self.weights, survey=self.survey)

    def repeated(self, weights: ArrayLike) -> Bags:
        """With each row standing for a number like it. Those that stand for none are gone."""
        counts = pd.to_numeric(np.ravel(weights), errors="coerce").astype(float)
        if counts.shape != self.index.shape or not ((counts >= 0) & (counts % 1 == 0)).all():
            raise InputError(
                "sample_weight must hold a whole number for each row: how many it stands for. "
                "For a survey's weights, use fit_table's survey_weight."
            )
        if not counts.any():
            raise InputError("sample_weight is zero for every row.")
        weighted = replace(self, weights=counts)
        return weighted if counts.all() else weighted.take(np.flatnonzero(counts))

    def rows_of_X(self, rows: Array) -> Matrix:
        return self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows]

    def take(self, rows: Array) -> Bags:
        """Some of the rows. A bag that is cut keeps its proportions, so to hold bags out of
        several tables, use `Holdout` instead."""
        others = [table.of_rows(rows) for table in self.others]
        return Bags.over(self.rows_of_X(rows), self.of_rows(rows), others)

    def shared[T](self, compute: Callable[..., T], *settings: Hashable) -> T:
        """`compute(self, *settings)`, remembered for the latest settings.

        This is how the points of a grid, and the classes of one against the rest, share work.
        `compute` may read the rows and their bags. The proportions, it must get as a setting.
        """
        if compute not in self._memo or self._memo[compute][0] != settings:
            self._memo.pop(compute, None)  # free the old value first
            self._memo[compute] = settings, compute(self, *settings)
        value: T = self._memo[compute][1]
        return value


def by_rank(tables: Sequence[Totals]) -> list[int]:
    """Their positions, with the leading table's first."""
    return sorted(range(len(tables)), key=lambda j: -tables[j].effective_bags)


def _compact(table: Totals) -> Totals:
    """A hundred tables over a million rows would take 800 MB in 64 bits."""
    kind = np.min_scalar_type(-len(table.proportions))
    return table if table.index.dtype == kind else replace(table, index=table.index.astype(kind))


def _with_labels(table: Totals, labels: Array, leads: bool) -> Totals:
    """Labelled rows leave their bags, and their counts with them, so that none is counted twice.
    In the leading table each is a bag of its own. The others say no more about them."""
    rows = np.flatnonzero(labels >= 0)
    known = np.eye(len(table.classes))[labels[rows]]
    seen = np.ones(len(rows)) if table.repeats is None else table.repeats[rows]
    taken = np.zeros(table.proportions.shape)
    np.add.at(taken, table.index[rows], known * seen[:, None])
    # A table that counted fewer than the rows may have missed these.
    rest = table.less(taken * np.minimum(table.denominators / table.sizes, 1)[:, None])
    if rest.survey and rest.weights is not None:
        rest = replace(rest, weights=np.where(labels >= 0, 1.0, rest.weights))
    if leads:
        return rest.with_bags(rows, np.arange(len(rows)), known, known)
    return _compact(rest.with_bags(rows, 0 * rows, 0 * known[:1], 0 * known[:1] + 1))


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
