"""The one fitted description of a table's columns, and reading new rows by it.

A typed table has a float or a pandas category for each column that is used, and many numbers for a
text or an image. Everything that encodes rows starts from one.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from llpbench.aggregates import Totals
from llpbench.arrays import Array
from llpbench.errors import InputError, NoSignalError, quoted
from llpbench.features.cells import CellReader, Parsed
from llpbench.features.column import FEWEST_SHARING, Column
from llpbench.features.contents import Contents, expanded, names_of
from llpbench.features.images import holds_images
from llpbench.features.inference import Inference
from llpbench.io.tables import find_columns, source_of

ALMOST_ALL = 0.9
FEWEST_TO_STOP = 10  # rows; fewer may all be unusual by chance, so they get only a message
PLAIN = Contents()

Say = Callable[[str], object]


@dataclass
class Schema:
    """What a model made of each column. Print it, or look a column up by its name."""

    columns: list[Column]

    @classmethod
    def fit(
        cls,
        table: pd.DataFrame,
        say: Say,
        *,
        numeric: Iterable[Any] = (),
        categorical: Iterable[Any] = (),
        text: Iterable[Any] = (),
        contents: Contents | None = PLAIN,
        keys: Iterable[Any] = (),
        trust_numbers: bool = False,
        fewest: int = FEWEST_SHARING,
        totals: Totals | None = None,
    ) -> tuple[Schema, pd.DataFrame]:
        """The schema, and the typed table.

        Parameters
        ----------
        say : is told of each column that is left out or doubtful.
        numeric, categorical, text : columns whose kind the user has settled.
        contents : how texts and images become numbers. With None they stay as they are.
        keys : columns that name bags, so that whole numbers in them are codes.
        trust_numbers : no column of numbers is left out, whatever it looks like.
        fewest : the rows that a level needs to be kept by name.
        totals : of the rows' bags, for their weights, and to find columns that give the answer.
        """
        source = source_of(table)
        named = [{*find_columns(table, names, source)} for names in (numeric, categorical, text)]
        for one, other in combinations(
            zip(["numeric", "categorical", "text"], named, strict=True), 2
        ):
            if both := one[1] & other[1]:
                raise InputError(f"{quoted(both)} is named as both {one[0]} and {other[0]}.")
        reader = CellReader(table)
        infer = Inference(
            reader, named[0], named[1], named[2], {*keys}, trust_numbers, fewest, totals, say
        )
        cells = _columns(table)
        parsed = [*map(infer.parse, cells)]
        columns, typed = [], {}
        for column, values in map(partial(infer.column, how=contents), cells, parsed, strict=True):
            columns.append(column)
            if values is not None:
                typed[column.name] = values
        if not typed:
            reasons = "".join(f" {c.name!r} is left out: {c.note}." for c in columns[:5])
            raise NoSignalError(
                f"{source} has no feature columns.{reasons} Add columns that describe each row."
            )
        return cls(columns), _joined(typed)

    @property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.kind != "left out"]

    def read(self, table: pd.DataFrame, say: Say, extrapolate: bool = False) -> pd.DataFrame:
        """New rows as a typed table. Unless it may `extrapolate`, this raises InputError if a
        column lies almost wholly outside what was fitted."""
        reading = Reading(self, extrapolate)
        typed = reading.typed(table)
        reading.finish(say)
        return typed

    def typed_names(self) -> dict[Any, list[Any]]:
        """For each column that is used, those that it became in a typed table."""
        return {c.name: names_of(c.name, c.step) if c.step else [c.name] for c in self.used}

    def __getitem__(self, name: Any) -> Column:
        return {column.name: column for column in self.columns}[name]

    def __repr__(self) -> str:
        return "\n".join(map(str, self.columns))


class Reading:
    """One file of new rows, in any number of batches. It counts the cells unlike those of the fit,
    because other units, or an empty column, would give every row a confident wrong answer."""

    def __init__(self, schema: Schema, extrapolate: bool) -> None:
        self._columns, self._extrapolate = schema.used, extrapolate
        self._reader: CellReader | None = None
        self.rows = 0
        self.unseen: Counter[Any] = Counter()  # levels, by column
        self._empty: Counter[Any] = Counter()
        self._outside: Counter[Any] = Counter()
        self._zeros: Counter[Any] = Counter()  # they are the same in any unit

    def typed(self, table: pd.DataFrame) -> pd.DataFrame:
        reader = self._reader = self._reader or CellReader(table)
        names = [column.name for column in self._columns]
        if "absent" in table.attrs:  # a sparse file need not mention a column of zeros
            absent = pd.Index(names).difference(table.columns)
            table = table.assign(**dict.fromkeys(absent[absent.str.match(r"f\d+$")], 0.0))
        cells = _columns(table[find_columns(table, names, reader.source)])
        parsed = [
            reader.parse(own, force=True) if column.is_number else None
            for column, own in zip(self._columns, cells, strict=True)
        ]
        self.rows += len(table)
        typed = {
            column.name: self._numbers(column, own, one, reader)
            if one
            else self._contents(column, own)
            if column.step
            else self._levels(column, own)
            for column, own, one in zip(self._columns, cells, parsed, strict=True)
        }
        return _joined(typed)

    def doubts(self) -> list[str]:
        """A sentence for each column whose rows so far are almost all unlike those of the fit."""
        if self._extrapolate:
            return []
        doubts = []
        for column in self._columns:
            name, filled = column.name, self.rows - self._empty[column.name]
            outside, telling = self._outside[name], filled - self._zeros[name]
            expected = column.known > 0.5 or column.known * self.rows >= FEWEST_TO_STOP
            fewest_known = (1 - ALMOST_ALL) * column.known
            if expected and filled <= fewest_known * self.rows:
                lack = "has hardly a word from the fit" if column.kind == "text" else "is empty"
                doubts.append(f"{name!r} {lack} in {self._empty[name]:,} of {self.rows:,} rows.")
            elif column.known > 0.5 and filled - self.unseen[name] <= fewest_known * filled:
                doubts.append(
                    f"In {self.unseen[name]:,} of {self.rows:,} rows, {name!r} has none of the "
                    f"fitted levels, such as {quoted(column.levels, 3)}. Is it coded otherwise?"
                )
            elif column.resembles and outside >= ALMOST_ALL * self.rows:
                doubts.append(
                    f"In {outside:,} of {self.rows:,} rows, {name!r} is unlike the {column.kind}s "
                    "of the fit. Is it from another source, or stored otherwise?"
                )
            elif column.usual and outside >= ALMOST_ALL * max(
                telling, min(filled, FEWEST_TO_STOP), 1
            ):
                ends = (
                    pd.to_datetime(column.usual, unit="D").date
                    if column.kind == "date"
                    else column.usual
                )
                doubts.append(
                    f"In {outside:,} of {self.rows:,} rows, {name!r} is unlike its values in the "
                    f"fit, which ran from about {ends[0]} to {ends[1]}. Is it in other units?"
                )
        return doubts

    def finish(self, say: Say) -> None:
        if not (doubts := " ".join(self.doubts()[:5])):
            return
        if self.rows < FEWEST_TO_STOP:
            say(doubts)
            return
        assert self._reader
        raise InputError(
            f"{self._reader.source} does not match the fitted rows. {doubts} Correct it, or if it "
            "is right, allow that with --extrapolate (in Python, extrapolate=True)."
        )

    def _contents(self, column: Column, cells: pd.Series) -> pd.DataFrame:
        if holds_images(cells) != (column.kind == "image"):
            raise InputError(
                f"{column.name!r} held {column.kind}s in the fit, but here it does not."
            )
        values = expanded(cells, column.step)
        if self._extrapolate:
            return values
        if column.resembles:
            self._outside[column.name] += int((~column.resembles(values.to_numpy())).sum())
        else:
            self._empty[column.name] += int((~column.step.knows(cells)).sum())
        return values

    def _levels(self, column: Column, cells: pd.Series) -> pd.Categorical:
        values = column.read_levels(cells)
        self.unseen[column.name] += int((values.codes == len(column.levels)).sum())
        self._empty[column.name] += int(values.isna().sum())
        return values

    def _numbers(
        self, column: Column, cells: pd.Series, parsed: Parsed, reader: CellReader
    ) -> Array:
        if parsed.odd is not None and not column.skips_words:
            what = "date" if column.kind == "date" else "number"
            complaint = (
                f"is not a {what}, but {cells.name!r} held {what}s in the fit. Correct or empty it"
            )
            raise reader.error(cells, parsed.odd, complaint)
        likely = [column.convention]
        if len(parsed.options) > 1 and parsed.kind == "number" and column.usual:
            inside = [k for k, v in parsed.options.items() if column.outside(v).mean() < 0.5]
            likely = inside if len(inside) == 1 else likely
        values = reader.values(cells, parsed, likely)[0]
        if not self._extrapolate:
            missing, outside = np.isnan(values), column.outside(values)
            if column.kind == "date" and parsed.kind != "date" and not missing.all():
                complaint = (
                    f"is a number, but {cells.name!r} held dates in the fit. Write it as one"
                )
                raise reader.error(cells, ~missing, complaint)
            self._empty[column.name] += int(missing.sum())
            self._outside[column.name] += int(outside.sum())
            self._zeros[column.name] += int(((values == 0) & ~outside).sum())
        return values * column.day if parsed.kind == "date" else values


def _joined(typed: dict[Any, Any]) -> pd.DataFrame:
    """The many columns of a text or an image come last, and stay one block."""
    blocks = [own for own in typed.values() if isinstance(own, pd.DataFrame)]
    single = {name: own for name, own in typed.items() if not isinstance(own, pd.DataFrame)}
    table = pd.DataFrame(single, copy=False)
    return pd.concat([table, *blocks], axis=1) if blocks else table


def _columns(table: pd.DataFrame) -> list[pd.Series]:
    # Python's own integers as names, since NumPy's would show as np.int64(0) in messages.
    bare = table.set_axis(pd.Index(table.columns.tolist(), object, tupleize_cols=False), axis=1)
    bare.attrs = {}  # pandas would copy them deeply for every column
    return [cells for _, cells in bare.items()]
