"""Join the lines of a totals file to the rows' bags."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from llpbench.analysis.layout import Layout
from llpbench.analysis.rows import Rows, key_levels, with_named_index
from llpbench.arrays import Array
from llpbench.console import say
from llpbench.errors import InputError, quoted, suggest
from llpbench.features.spellings import loosely, named
from llpbench.io.tables import find_column, find_columns, source_of
from llpbench.keyed import combined

MOST_UNMATCHED = 0.1  # of the rows
TOTAL = re.compile(r"(?i)\W*((grand|sub)[ -]?)?(totals?|sum)\b.*|.*\btotals?\W*|all|overall")


@dataclass
class Matched:
    """The lines of a totals file that have rows."""

    lines: pd.DataFrame  # without the key
    bag: pd.Series  # of each line
    index: Array  # (m,) the bag of each row. Not every bag has a line
    ids: pd.Index  # of the bags, as text
    parts: pd.DataFrame  # the columns of --where, which may split a bag into several lines
    beside: Sequence[Any] = ()  # columns of a long table that are no classes

    @classmethod
    def of(cls, table: pd.DataFrame, key: Sequence[Any], rows: Rows, layout: Layout) -> Matched:
        source, table = source_of(table), with_named_index(table, key)
        table = table if table.index.is_unique else table.reset_index(drop=True)
        own = find_columns(table, key, source)
        if layout.long and table[own].isna().any(axis=1).mean() > 0.4:
            table[own] = table[own].ffill()  # merged cells name a bag on its first line only
        table = _wanted(table, layout)
        if (repeated := table.astype("str").duplicated()).any():
            say(f"{source}: {repeated.sum():,} lines repeat others exactly, and count once.")
            table = table[~repeated]

        levels = [rows.levels(name) for name in key]
        index = combined([codes for codes, _ in levels])
        example = np.empty(index.max() + 1, int)
        example[index] = np.arange(len(index))
        of_bags = [codes[example] for codes, _ in levels]
        of_lines = [
            _positions(table[name], names) for name, (_, names) in zip(own, levels, strict=True)
        ]
        bag = pd.MultiIndex.from_arrays(of_bags).get_indexer(pd.MultiIndex.from_arrays(of_lines))
        ids = _joined([pd.Index(names)[at] for (_, names), at in zip(levels, of_bags, strict=True)])

        lines, spare = table.drop(columns=own), table[bag < 0]
        spare_ids = _joined([pd.Index(named(spare[name])) for name in own])
        found = pd.Series(bag, table.index)[bag >= 0]
        asked = table[bag >= 0][find_columns(table, layout.wanted_values, source)]
        self = cls(
            lines[bag >= 0].drop(columns=asked.columns, errors="ignore"), found, index, ids, asked
        )
        self._require_most_rows(rows, spare_ids, source)
        # Totals, notes at the foot and empty units were never meant to have rows.
        counted = lines[bag < 0].astype("str").apply(lambda cells: cells.str.contains("[1-9]"))
        if skipped := [
            one
            for one in spare_ids[counted.any(axis=1)].unique()
            if one.strip(", ") and not TOTAL.fullmatch(one)
        ]:
            say(f"{source}: skipped {quoted(skipped)}, which {rows.source} has no rows in.")
        return self

    def _require_most_rows(self, rows: Rows, spare_ids: pd.Index, source: str) -> None:
        missing = ~np.isin(np.arange(len(self.ids)), self.bag)
        lost = missing[self.index] & ~rows.is_labelled
        if not lost.any() and len(self.bag):
            return
        share = np.average(lost, weights=rows.weights)
        absent = f"{source} has no bag {quoted(self.ids[missing])}"
        if share > MOST_UNMATCHED or not len(self.bag):
            spelt = f" It does have {quoted(spare_ids.unique(), 3)}: ids must be spelt alike."
            raise InputError(
                f"{absent}, which {rows.source} names from row {rows.table.index[lost.argmax()]}. "
                f"That is {share:.0%} of the rows. Add the bags (with * for a count that is not "
                "known), or delete their rows." + (spelt if len(spare_ids) else "")
            )
        say(f"{absent}, so it says nothing of their {lost.sum():,} rows.")

    def require(self, right: pd.Series, complaint: str | Callable[[Any], str]) -> None:
        """Fail at the first line where `right` is false. The complaint may depend on that line."""
        if not right.all():
            wrong = right.index[~right]
            more = f" {len(wrong) - 1:,} more bags are like it." if len(wrong) > 1 else ""
            raise InputError(
                f"{source_of(self.lines)}, row {wrong[0]}, bag {self.ids[self.bag[wrong[0]]]!r}: "
                f"{complaint(wrong[0]) if callable(complaint) else complaint}{more}"
            )

    def require_once(self, classes: pd.Series | None = None, but: Sequence[Any] = ()) -> None:
        """Lines that `--where` has asked for are added up. Any other repeat could be a mistake."""
        identity = pd.concat([self.bag, classes, self.parts], axis=1, ignore_index=True)
        if not (again := identity.duplicated()).any():
            return
        # What tells the lines apart has few values, where a count has many.
        own = self.lines[self.bag == self.bag[again.idxmax()]].drop(columns=[*but])
        varied = self.lines[own.columns[own.nunique() > 1]].nunique()
        remedy = "Keep one line for each bag."
        for name in varied[varied <= len(own) * 2].nsmallest(1).index if again.mean() > 0.2 else ():
            remedy = f"Choose lines with --where {name}=VALUE; those that it names are added up."
            if classes is None:
                remedy += f" If {name!r} names the classes, give --long {name},COUNT_COLUMN."
        self.require(~again, f"it is listed twice. {remedy}")


def _wanted(table: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    for name, values in layout.wanted_values.items():
        cells = named(table[find_column(table, name, source_of(table))])
        spelt = cells.map({one: loosely(one) for one in cells.unique()})
        for value in values:
            if not (spelt == loosely(value)).any():
                raise InputError(
                    f"{source_of(table)} has no {name} {value!r}. {suggest(value, cells.unique())}"
                )
        table = table[spelt.isin([*map(loosely, values)])]
    return table


def _positions(cells: pd.Series, names: list[str]) -> Array:
    """Each cell's place among the names, or -1. Ids that have no exact partner may differ in
    letter case or leading zeros, if that leaves no doubt."""
    codes, own = key_levels(cells)
    place = {name: j for j, name in enumerate(names) if name}
    spare = [
        pd.Series(left, [loosely(one).lstrip("0") for one in left], dtype=object)
        for left in (sorted({*own} - {*names, ""}), sorted({*names} - {*own, ""}))
    ]
    mine, theirs = (one[~one.index.duplicated(keep=False)] for one in spare)
    place |= {mine[key]: place[theirs[key]] for key in mine.index.intersection(theirs.index)}
    return np.array([place.get(name, -1) for name in own])[codes]


def _joined(parts: list[pd.Index]) -> pd.Index:
    return parts[0].str.cat(parts[1:], sep=", ") if parts[1:] else parts[0]
