"""A table ready to be written in any format, and how to cut one that is too large for its page."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

import pandas as pd


class Cell(NamedTuple):
    text: str
    bold: bool = False


class Column(NamedTuple):
    name: str
    group: str = ""  # neighbours with one group share a heading


class Row(NamedTuple):
    labels: tuple[str, ...]  # with two, neighbours with the same first one form a block
    cells: list[Cell]

    @property
    def height(self) -> int:
        return 1 + max(label.count("\n") for label in self.labels)


class Ruler(NamedTuple):
    """Widths in a format's own unit. Of several lines, the longest counts."""

    cell: Callable[[Cell], int]
    heading: Callable[[str], int]
    gap: int  # between columns


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    label_names: tuple[str, ...]
    columns: list[Column]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    data: pd.DataFrame | None = None  # the numbers, unrounded and in long form
    # What a column's group and name are, if the table reads as well with rows for columns.
    column_names: tuple[str, ...] = ()

    def turned(self) -> Table:
        columns = [Column(row.labels[-1]) for row in self.rows]
        rows = [
            Row((group, name)[-len(self.column_names) :], [row.cells[j] for row in self.rows])
            for j, (name, group) in enumerate(self.columns)
        ]
        return replace(self, label_names=self.column_names, columns=columns, rows=rows)

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each heading and the number of its columns; empty if no column has one."""
        spans = [(name, len([*same])) for name, same in groupby(c.group for c in self.columns)]
        return spans if any(name for name, _ in spans) else []

    @property
    def blocks(self) -> list[list[Row]]:
        """The rows in blocks, with a repeated first label blanked."""
        blocks = [[*same] for _, same in groupby(self.rows, lambda row: row.labels[:-1])]
        return [
            [
                first,
                *(Row(("",) * (len(labels) - 1) + labels[-1:], cells) for labels, cells in rest),
            ]
            for first, *rest in blocks
        ]

    def wrapped(self, heading: int, label: int, keep: Collection[str] = ()) -> Table:
        """With line breaks in the headings and labels that have over so many characters."""
        columns = [
            Column(_wrap(name, heading, keep), _wrap(group, label, keep))
            for name, group in self.columns
        ]
        rows = [
            Row(tuple(_wrap(one, label, keep) for one in own), cells) for own, cells in self.rows
        ]
        return replace(self, columns=columns, rows=rows)

    def widths(self, ruler: Ruler) -> tuple[list[int], list[int]]:
        """Of the label columns, and of the others."""
        labels = zip(self.label_names, *(row.labels for row in self.rows), strict=True)
        cells = zip(*(row.cells for row in self.rows), strict=True)
        own = [
            max(ruler.heading(column.name), *map(ruler.cell, {*below}))
            for column, below in zip(self.columns, cells, strict=True)
        ]
        first = 0
        for name, span in self.groups:  # a heading must fit over its columns
            room = sum(own[first : first + span]) + ruler.gap * (span - 1)
            own[first] += max(0, ruler.cell(Cell(name)) - room)
            first += span
        return [max(ruler.cell(Cell(text)) for text in {*texts}) for texts in labels], own

    def pieces(self, ruler: Ruler, width: int, height: int = 10**9) -> list[Table]:
        """Parts of at most this width and so many lines, cut between groups where that can be."""
        label_widths, widths = self.widths(ruler)
        room = width - sum(label_widths) - ruler.gap * (len(label_widths) - 1)
        across = _packed([c.group for c in self.columns], [w + ruler.gap for w in widths], room)
        blocks, heights = [str(r.labels[:-1]) for r in self.rows], [r.height for r in self.rows]
        down = list(_packed(blocks, heights, height))
        pieces = (
            replace(
                self,
                columns=self.columns[columns],
                rows=[
                    Row(labels, cells[columns])
                    for labels, cells in self.rows[rows]
                    if columns.start == 0 or any(cell.text for cell in cells[columns])
                ],
            )
            for columns in across
            for rows in down
        )
        return [piece for piece in pieces if piece.rows]


def _wrap(text: str, most: int, keep: Collection[str]) -> str:
    """Lines end after a space or a joining mark, but not before a number or in what to `keep`."""
    text = " ".join(text.split())
    if len(text) <= most:
        return text
    unbroken = "|".join([*map(re.escape, keep), r" = |(?<!,) (?=\d)|(?<=\d)-|[^ _+-]"])
    lines = [""]
    for word in re.findall(rf"(?:{unbroken}){{1,{2 * most}}}[ _+-]*|[ _+-]+", text):
        if lines[-1] and len((lines[-1] + word).rstrip()) > most:
            lines.append("")
        lines[-1] += word
    return "\n".join(map(str.rstrip, lines))


def _packed(groups: list[str], sizes: list[int], room: int) -> Iterator[slice]:
    first = 0
    while first < len(sizes):
        end = first + 1
        while end < len(sizes) and sum(sizes[first : end + 1]) <= room:
            end += 1
        if end < len(sizes):
            end = next((j for j in range(end, first, -1) if groups[j] != groups[j - 1]), end)
        yield slice(first, end)
        first = end
