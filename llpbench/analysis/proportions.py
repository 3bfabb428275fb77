"""Read a file of counts or shares for each bag, and join it to the rows."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from llpbench.bags import ROUNDING, Bags, Matrix
from llpbench.data.cells import Typer
from llpbench.data.encoding import factorize, is_numeric
from llpbench.data.readers import column_key, find_column, read_table
from llpbench.errors import InputError, some
from llpbench.solvers.noise import unrounded

_NOISY = " If the counts have noise added, say so with --noisy."


def bag_ids(column: pd.Series, path: Path) -> pd.Series:
    """The ids as text, by row number."""
    codes, names = factorize(column)
    ids = pd.Series(pd.Index(names, dtype="str").take(codes), column.index, name=column.name)
    if (ids == "").any():
        raise InputError(
            f"{path}, row {ids.index[ids == ''][0]}: {column.name!r} is empty. "
            "Name the row's bag, or delete the row."
        )
    return ids


def join(X: Matrix, ids: pd.Series, rows_path: Path, path: Path, noisy: bool) -> Bags:
    """The rows, whose bags are `ids`, with the proportions in the file at `path`."""
    bag = str(ids.name)
    table = read_table(path, text=[bag])
    column = find_column(table, bag, path)
    listed = bag_ids(table[column], path)
    table = table.drop(columns=column)

    def require(right: pd.Series, complaint: Callable[[int], str]) -> None:
        """Fail at the first row of the file where `right` is false."""
        if not right.all():
            wrong = right.index[~right]
            more = f" {len(wrong) - 1:,} more bags are like it." if len(wrong) > 1 else ""
            raise InputError(
                f"{path}, row {wrong[0]}, bag {some([listed[wrong[0]]])}: "
                f"{complaint(wrong[0])}{more}"
            )

    require(~listed.duplicated(), lambda _: "it is listed twice. Keep one row for each bag.")
    sizes = ids.value_counts(sort=False)
    unlisted, unused = sizes.index.difference(listed), listed[~listed.isin(sizes.index)]
    if len(unlisted):
        spelt = f" It does have {some(unused, 3)}: ids must be spelt alike." if len(unused) else ""
        raise InputError(
            f"{path} has no bag {some(unlisted)}, which {rows_path} names in row "
            f"{ids.index[ids == unlisted[0]].min()}. Add it, or delete its rows.{spelt}"
        )
    require(
        listed.isin(sizes.index),
        lambda _: f"{rows_path} has no rows in it. Add them, or delete this row.",
    )
    shares = _Shares(path, table, listed.map(sizes), rows_path, noisy, require).read()
    bags = Bags.build(X, ids, shares.set_axis(listed))
    return bags if noisy else unrounded(bags)


class _Shares:
    """The three layouts of the file, each turned into shares."""

    def __init__(
        self,
        path: Path,
        table: pd.DataFrame,
        sizes: pd.Series,
        rows_path: Path,
        noisy: bool,
        require: Callable[[pd.Series, Callable[[int], str]], None],
    ) -> None:
        self.path, self.table, self.sizes, self.rows_path = path, table, sizes, rows_path
        self.noisy, self.require = noisy, require
        self.named = {column_key(name): name for name in table}

    def read(self) -> pd.DataFrame:
        sizes = self.sizes
        if "count" in self.named and self._numbers(self.named["count"]).eq(sizes).all():
            self.named["size"] = self.named.pop("count")  # it counts all the rows
        for key in {"size", "total"} & set(self.named):
            self._require_size(self._numbers(self.named.pop(key)))
        if "count" in self.named:
            shares = self._counts(self.named["count"]) / sizes
            if "proportion" in self.named:
                agree = (self._shares(self.named["proportion"]) - shares).abs() <= ROUNDING
                self.require(agree, lambda _: "`count` and `proportion` disagree. Keep one column.")
            return shares.to_frame()
        if "proportion" in self.named:
            return self._shares(self.named["proportion"]).to_frame()
        return self._by_class()

    def _require_size(self, stated: pd.Series) -> None:
        self.require(
            stated == self.sizes,
            lambda row: (
                f"its {stated.name} is {stated[row]:.10g}, but {self.rows_path} has "
                f"{self.sizes[row]:,} rows in it. Correct one, or give shares and no size."
            ),
        )

    def _by_class(self) -> pd.DataFrame:
        # A column without any number holds names or notes.
        classes = [
            name
            for _, name in sorted(self.named.items())
            if self.table[name].notna().any()
            if is_numeric(self.table[name]) or self.table[name].str.match(r"[\d.,]+%?$").any()
        ]
        if len(classes) < 2:
            raise InputError(
                f"{self.path} needs a `proportion` column, a `count` column, or one column for "
                f"each class. Besides the bags it has: {some(self.table) or 'nothing'}."
            )
        totals = sum(map(self._numbers, classes), 0 * self.sizes)
        as_counts, as_shares = ((totals / whole - 1).abs().median() for whole in (self.sizes, 1))
        listing = some(classes, 9)
        # Noise moves single totals, but not the typical one: that takes a wrong column.
        plausible = min(abs((totals / whole).median() - 1) for whole in (self.sizes, 1)) < 0.4
        excused, hint = self.noisy and plausible, _NOISY * bool(plausible)
        if as_counts < as_shares or (totals > 1.5).mean() > 0.5:
            counts = pd.concat(map(self._counts, classes), axis=1)
            self.require(
                (totals == self.sizes) | excused,
                lambda row: (
                    f"the counts of {listing} sum to {totals[row]:.10g}, but "
                    f"{self.rows_path} has {self.sizes[row]:,} rows in it. Give every class and "
                    f"no other numbers, or shares such as 0.35 or 35%.{hint}"
                ),
            )
            return self._normalised(counts)
        shares = pd.concat(map(self._shares, classes), axis=1)
        self.require(
            ((totals - 1).abs() <= ROUNDING * len(classes) + 1e-9) | excused,
            lambda row: (
                f"the shares of {listing} sum to {totals[row]:.4g}, not 1. Correct them, or "
                "add the missing class."
            ),
        )
        return self._normalised(shares)

    def _numbers(self, name: str) -> pd.Series:
        values = Typer(self.path).typed(self.table[[name]], (), [name])[name].astype(float)
        self.require(values.notna(), lambda _: f"{name!r} is empty. Fill it in, or delete the bag.")
        return values

    def _counts(self, name: str) -> pd.Series:
        counts = self._numbers(name)
        self.require(
            counts.between(0, self.sizes) & (counts % 1 == 0) | self.noisy,
            lambda row: (
                f"{name!r} is {counts[row]:.10g}, but must be a whole number from 0 to the "
                f"bag's size, {self.sizes[row]:,} rows in {self.rows_path}. Correct it.{_NOISY}"
            ),
        )
        return counts.clip(0, self.sizes)

    def _shares(self, name: str) -> pd.Series:
        shares = self._numbers(name)
        # Noise does not explain a column that is mostly above 1: that is percentages.
        excused = self.noisy and shares.median() <= 1.5
        self.require(
            shares.between(0, 1) | excused,
            lambda row: (
                f"{name!r} is {shares[row]:.10g}, but must be from 0 to 1. Write 35% or "
                f"0.35, not 35.{_NOISY}"
            ),
        )
        return shares.clip(0, 1)

    def _normalised(self, amounts: pd.DataFrame) -> pd.DataFrame:
        amounts = amounts.add(amounts.sum(axis=1) == 0, axis=0)  # noise can erase every count
        return amounts.div(amounts.sum(axis=1), axis=0)
