"""Read a table of counts or shares for each bag, and join it to the rows."""

from collections.abc import Callable, Iterable

import pandas as pd

from llpbench.aggregates import ROUNDING, Totals
from llpbench.errors import InputError, quoted
from llpbench.features.cells import CellReader
from llpbench.features.spellings import named
from llpbench.io.tables import column_key, find_column, source_of

_NOISY = " If the counts have noise added, say so with --noisy."


def with_named_index(table: pd.DataFrame, wanted: Iterable[str | None]) -> pd.DataFrame:
    """The table with a column for each wanted name that only its index has, as after a groupby."""
    names = [name for name in wanted if name and name in table.index.names and name not in table]
    return table.assign(**{name: table.index.get_level_values(name) for name in names})


def bag_ids(column: pd.Series) -> pd.Series:
    """The ids as text."""
    ids = named(column).str.removesuffix(" 00:00:00")  # workbooks and Parquet give a day a time
    if (ids == "").any():
        raise InputError(
            f"{source_of(column)}, row {ids.index[ids == ''][0]}: {column.name!r} is empty. "
            "Name the row's bag, or delete the row."
        )
    ids.attrs = column.attrs
    return ids


def read_totals(table: pd.DataFrame, ids: pd.Series, noisy: bool) -> Totals:
    """The totals of the rows whose bags are `ids`."""
    path, rows_path = source_of(table), source_of(ids)
    table = with_named_index(table, [ids.name])
    table = table if table.index.is_unique else table.reset_index(drop=True)
    column = find_column(table, ids.name, path)
    listed = bag_ids(table[column])
    table = table.drop(columns=column)

    def require(right: pd.Series, complaint: Callable[[int], str]) -> None:
        """Fail at the first row of the file where `right` is false."""
        if not right.all():
            wrong = right.index[~right]
            more = f" {len(wrong) - 1:,} more bags are like it." if len(wrong) > 1 else ""
            raise InputError(
                f"{path}, row {wrong[0]}, bag {quoted([listed[wrong[0]]])}: "
                f"{complaint(wrong[0])}{more}"
            )

    require(~listed.duplicated(), lambda _: "it is listed twice. Keep one row for each bag.")
    sizes = ids.value_counts(sort=False)
    unlisted, unused = sizes.index.difference(listed), listed[~listed.isin(sizes.index)]
    if len(unlisted):
        spelt = (
            f" It does have {quoted(unused, 3)}: ids must be spelt alike." if len(unused) else ""
        )
        raise InputError(
            f"{path} has no bag {quoted(unlisted)}, which {rows_path} names in row "
            f"{ids.index[ids == unlisted[0]].min()}. Add it, or delete its rows.{spelt}"
        )
    require(
        listed.isin(sizes.index),
        lambda _: f"{rows_path} has no rows in it. Add them, or delete this row.",
    )
    shares = _Shares(table, listed.map(sizes), rows_path, noisy, require).read()
    totals = Totals.of(ids, shares.set_axis(listed))
    return totals if noisy else totals.unrounded()


class _Shares:
    """The three layouts of the table, each turned into shares."""

    def __init__(
        self,
        table: pd.DataFrame,
        sizes: pd.Series,
        rows_path: str,
        noisy: bool,
        require: Callable[[pd.Series, Callable[[int], str]], None],
    ) -> None:
        self.path, self.table, self.sizes, self.rows_path = (
            source_of(table),
            table,
            sizes,
            rows_path,
        )
        self.noisy, self.require, self.reader = noisy, require, CellReader(table)
        self.named = {column_key(name): name for name in table}
        # Columns without any number hold names, dates or notes.
        self.amounts = {
            name: pd.Series(parsed.any_values, table.index)
            for name in table
            if (parsed := self.reader.parse(table[name])) and parsed.kind == "number"
            if pd.notna(parsed.any_values).any()
        }

    def read(self) -> pd.DataFrame:
        sizes = self.sizes
        if "count" in self.named and self._numbers(self.named["count"]).eq(sizes).all():
            self.named["size"] = self.named.pop("count")  # it counts all the rows
        for key in {"size", "total"} & set(self.named):
            self._require_size(self._numbers(self.named.pop(key)))
        if single := {"count", "proportion"} & set(self.named):
            self._require_no_classes_beside([self.named[key] for key in sorted(single)])
        if "count" in self.named:
            shares = self._counts(self.named["count"]) / sizes
            if "proportion" in self.named:
                agree = (self._shares(self.named["proportion"]) - shares).abs() <= ROUNDING
                self.require(agree, lambda _: "`count` and `proportion` disagree. Keep one column.")
            return shares.to_frame()
        if "proportion" in self.named:
            return self._shares(self.named["proportion"]).to_frame()
        return self._by_class()

    def _amounts_left(self) -> list[str]:
        return [name for _, name in sorted(self.named.items()) if name in self.amounts]

    def _require_no_classes_beside(self, single: list[str]) -> None:
        """`count` may well be a bag's size, and `proportion` its share of all the rows."""
        others = [name for name in self._amounts_left() if name not in single]
        if len(others) < 2:
            return
        total = sum((self.amounts[name] for name in others), 0 * self.sizes)
        if min((total / whole - 1).abs().median() for whole in (self.sizes, 1)) < 0.05:
            raise InputError(
                f"{self.path} has {quoted(single)}, but {quoted(others, 9)} add up like classes. "
                "Keep only the columns that say how each bag's rows divide."
            )

    def _require_size(self, stated: pd.Series) -> None:
        self.require(
            stated == self.sizes,
            lambda row: (
                f"its {stated.name} is {stated[row]:.10g}, but {self.rows_path} has "
                f"{self.sizes[row]:,} rows in it. Correct one, or give shares and no size."
            ),
        )

    def _by_class(self) -> pd.DataFrame:
        classes = self._amounts_left()
        if len(classes) < 2:
            raise InputError(
                f"{self.path} needs a `proportion` column, a `count` column, or one column for "
                f"each class. Besides the bags it has: {quoted(self.table) or 'nothing'}."
            )
        totals = sum(map(self._numbers, classes), 0 * self.sizes)
        as_counts, as_shares = ((totals / whole - 1).abs().median() for whole in (self.sizes, 1))
        listing = quoted(classes, 9)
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
        values = pd.Series(self.reader.numbers(self.table[name]), self.table.index, name=name)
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
