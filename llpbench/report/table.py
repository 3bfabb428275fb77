"""A table ready to be written in any format, and how to cut one that is too large for its page."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

import pandas as pd
from rich.cells import cell_len


class Cell(NamedTuple):
    text: str
    bold: bool = False


class Column(NamedTuple):
    name: str
    group: str = ""  # neighbours with one group share a heading


class Row(NamedTuple):
    labels: tuple[str, ...]  # with two, neighbours with the same first one form a block
    cells: list[Cell]


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    label_names: tuple[str, ...]
    columns: list[Column]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    data: pd.DataFrame | None = None  # the numbers, unrounded and in long form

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

    def widths(self) -> tuple[list[int], list[int]]:
        """In characters: of the label columns, and of the others."""
        labels = zip(self.label_names, *(row.labels for row in self.rows), strict=True)
        cells = zip(*([cell.text for cell in row.cells] for row in self.rows), strict=True)
        values = [(column.name, *texts) for column, texts in zip(self.columns, cells, strict=True)]
        own, first = [max(map(cell_len, texts)) for texts in values], 0
        for name, span in self.groups:  # a heading must fit over its columns
            own[first] += max(0, cell_len(name) - sum(own[first : first + span]) - 2 * (span - 1))
            first += span
        return [max(map(cell_len, texts)) for texts in labels], own

    def pieces(self, width: int, height: int = 10**9) -> list[Table]:
        """Parts of at most so many characters and rows, cut between groups where that can be."""
        label_widths, widths = self.widths()
        room = width - sum(label_widths) - 2 * (len(label_widths) - 1)
        across = _packed([c.group for c in self.columns], [w + 2 for w in widths], room)
        down = list(_packed([str(r.labels[:-1]) for r in self.rows], [1] * len(self.rows), height))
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
