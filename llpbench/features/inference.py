"""Decide what each column is. Python, `fit` and configs all decide here."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from llpbench.aggregates import Totals
from llpbench.arrays import Array
from llpbench.errors import InputError
from llpbench.features import suspects
from llpbench.features.cells import CellReader, Parsed, as_text
from llpbench.features.column import FEWEST_SHARING, OTHER, Column, Kind
from llpbench.features.contents import Contents, Resemblance, expanded
from llpbench.features.images import holds_images
from llpbench.features.spellings import commonest_spellings, factorize
from llpbench.features.words import Words, is_prose

MANY_NUMBERS = 20  # distinct ones; words among so many are mistakes, and not further levels
LONGEST_NUMBER = 15  # digits; a float would make longer ones collide, so they are ids
MOST_SPELLINGS_SHOWN = 5
_NAMES_ROWS = "it only names its rows"
_CHOOSE = (
    "Correct or empty it, or name the column as numeric (words are then missing) or categorical"
)


@dataclass
class Inference:
    """Turns each column's cells into its `Column` and its values, which are None if it is left
    out. `Schema.fit` explains the fields."""

    reader: CellReader
    numeric: Collection[Any]
    categorical: Collection[Any]
    text: Collection[Any]
    keys: Collection[Any]
    trust_numbers: bool
    fewest: int
    totals: Totals | None
    say: Callable[[str], object]

    def parse(self, cells: pd.Series) -> Parsed | Kind:
        """The numbers; or else whether it is a category, text or an image."""
        if holds_images(cells):
            return "image"
        if cells.name in self.text:
            return "text"
        if parsed := self._numbers_in(cells):
            return parsed
        is_settled = cells.name in self.categorical or cells.name in self.keys
        return "text" if not is_settled and is_prose(cells) else "category"

    def column(
        self, cells: pd.Series, parsed: Parsed | Kind, how: Contents | None
    ) -> tuple[Column, Any]:
        if isinstance(parsed, Parsed):
            return self._numbers(cells, parsed)
        return self._category(cells) if parsed == "category" else self._contents(cells, parsed, how)

    def _contents(self, cells: pd.Series, kind: Kind, how: Contents | None) -> tuple[Column, Any]:
        """Without `how`, the cells stay as they are."""
        if how is None:
            return Column(cells.name, kind), cells.array
        if (step := how.step(kind, cells)) is None:
            reason = f"none of its words is in {FEWEST_SHARING} different texts"
            return self._left_out(
                cells.name, reason, " If they are levels, name it as categorical."
            )
        column, values = Column(cells.name, kind, step=step), expanded(cells, step)
        if isinstance(step, Words):
            column.known = float(step.knows(cells.iloc[:: max(1, len(cells) // 2000)]).mean())
        else:
            column.resembles = Resemblance.of(values.to_numpy())
        return column, values

    def _numbers_in(self, cells: pd.Series) -> Parsed | None:
        if cells.dtype == object and any(map(pd.api.types.is_list_like, cells.dropna()[:10])):
            raise InputError(f"Column {cells.name!r} holds lists or records. Flatten or drop it.")
        if cells.name in self.numeric:
            return self.reader.parse(cells, force=True)
        if cells.name in self.categorical or isinstance(cells.dtype, pd.CategoricalDtype):
            return None
        parsed = self.reader.parse(cells)
        if parsed is None or self._holds_words(cells, parsed) or self._holds_codes(cells, parsed):
            return None
        return None if self._names_groups(cells, parsed) else parsed

    def _names_groups(self, cells: pd.Series, parsed: Parsed) -> bool:
        """Whole numbers that are keys, or are called an id and yet are shared by rows."""
        is_id = suspects.is_called_id(cells.name) and not self.trust_numbers
        if not (is_id or cells.name in self.keys) or parsed.kind != "number":
            return False
        return not (parsed.any_values % 1 > 0).any() and not self._names_rows(cells)

    def _names_rows(self, cells: pd.Series) -> bool:
        """A row that stands for many is no individual, so its values are shared."""
        return not self._are_grouped and suspects.are_distinct(cells)

    @property
    def _repeats(self) -> Array | None:
        return self.totals.repeats if self.totals else None

    @property
    def _are_grouped(self) -> bool:
        return self._repeats is not None and float(self._repeats.mean()) > 2

    def _holds_words(self, cells: pd.Series, parsed: Parsed) -> bool:
        """A few words among many numbers must not make thousands of levels of them."""
        if parsed.odd is None:
            return False
        numbers, words = pd.Series(parsed.any_values).nunique(), cells[parsed.odd].nunique()
        measured = numbers > 3 * words or (parsed.any_values % 1 > 0).any()  # unlike mixed ids
        if (parsed.odd.sum() == 1 and numbers > 1) or (numbers > MANY_NUMBERS and measured):
            what = "date" if parsed.kind == "date" else "number"
            raise self.reader.error(cells, parsed.odd, f"is not a {what} like the rest. {_CHOOSE}")
        return True

    def _holds_codes(self, cells: pd.Series, parsed: Parsed) -> bool:
        """Zero-padded digits are postal codes and the like. One such cell proves nothing."""
        if (
            parsed.kind != "number"
            or pd.api.types.is_numeric_dtype(cells)
            or "" not in parsed.options
        ):
            return False
        text = as_text(cells)
        lengths = (
            pc.if_else(pc.utf8_is_digit(text), pc.utf8_length(text), 0).fill_null(0).to_numpy()
        )
        if lengths.max() > LONGEST_NUMBER:
            return True
        zero_first = pc.starts_with(text, "0").fill_null(False).to_numpy(zero_copy_only=False)
        padded = zero_first & (lengths > 1) & (parsed.any_values != 0)
        if not padded.any():
            return False
        same_width = np.ptp(lengths[lengths > 0]) == 0
        if padded.mean() > 0.01 or (same_width and padded.sum() > 1):
            return True
        raise self.reader.error(
            cells,
            padded,
            "begins with a zero as a code would, unlike the rest. Correct it, or name the column "
            "as numeric or categorical",
        )

    def _numbers(self, cells: pd.Series, parsed: Parsed) -> tuple[Column, Array | None]:
        name = cells.name
        values, convention = self.reader.values(cells, parsed)
        column = Column.of_numbers(name, "date" if parsed.kind == "date" else "number", values)
        column.convention = convention
        if parsed.odd is not None:
            if not column.known:
                raise self.reader.error(cells, parsed.odd, "is not a number, and nor is any other")
            column.skips_words = True
            self.say(
                f"In {name!r}, {parsed.odd.sum():,} cells are not numbers, and count as missing."
            )
        if self.trust_numbers or name in self.numeric:
            return column, values

        keep = " To use it, name it as numeric."
        if not column.known:
            return self._left_out(name, "it is empty")
        if parsed.kind == "number" and suspects.numbers_rows(name, values, self.totals):
            return self._left_out(name, _NAMES_ROWS, keep)
        tables = self.totals.tables if self.totals and name not in self.keys else ()
        if any(suspects.repeats_totals(values, table) for table in tables):
            reason = "it repeats the bags' own totals, which would hide what sets rows apart"
            return self._left_out(name, reason, keep)
        if not (values[:100] % 1 > 0).any():
            column = self._checked_for_label(column, pd.factorize(values)[0] + 1)
        return column, values

    def _category(self, cells: pd.Series) -> tuple[Column, pd.Categorical | None]:
        name = cells.name
        if name not in self.categorical and self._names_rows(cells):
            has_words = cells[:100].astype("str").str.contains(" ").mean() > 0.5
            remedy = " To use its words, name it as text." if has_words else ""
            return self._left_out(name, _NAMES_ROWS, remedy)
        codes, names = factorize(cells)
        counts = np.bincount(codes, self._repeats, len(names)).astype(int)
        rows = counts.sum()
        merged = commonest_spellings(names, counts)
        respelt = [(old, new) for old, new in zip(names, merged, strict=True) if old.strip() != new]
        for old, new in respelt[:MOST_SPELLINGS_SHOWN]:
            self.say(f"In {name!r}, {old!r} is read as {new!r}.")

        sizes = pd.Series(counts).groupby(merged).sum().drop(["", OTHER], errors="ignore")
        common = sizes[sizes >= self.fewest]
        if common.empty and self.fewest > 1:
            empty = counts[-1] == rows
            reason = "it is empty" if empty else f"none of its values has {self.fewest} rows"
            return self._left_out(name, reason)
        column = Column(name, "category", known=common.sum() / rows, levels=[*common.index])
        if (pooled := sizes.sum() - common.sum()) > rows / 2:
            self.say(
                f"In {pooled:,} of {rows:,} rows, {name!r} has a level that fewer than "
                f"{self.fewest} rows share, and so says nothing. Is it meant as a category?"
            )
        values = column.categorical(codes, merged)
        return self._checked_for_label(column, values.codes + np.int64(1)), values

    def _checked_for_label(self, column: Column, codes: Array) -> Column:
        if not self.totals or not suspects.adds_up_to_totals(codes, self.totals):
            return column
        self.say(
            f"{column.name!r} looks like the label itself: in every bag, its rows add up to the "
            "totals. If it is, drop it, or the model will only copy it."
        )
        return replace(column, note="it looks like the label")

    def _left_out(self, name: Any, reason: str, remedy: str = "") -> tuple[Column, None]:
        self.say(f"Left out {name!r}: {reason}.{remedy}")
        return Column(name, "left out", reason), None
