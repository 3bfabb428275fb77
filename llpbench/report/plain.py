"""Tables for a terminal, as Markdown, and as CSV."""

import re
import textwrap
from dataclasses import replace

import pandas as pd
from rich.cells import cell_len

from llpbench.report.table import Cell, Row, Table
from llpbench.text import for_spreadsheet, printable


def text(title: str, tables: list[Table], width: int, styled: bool) -> str:
    """Wide tables are cut into parts. Without `styled`, a star stands for bold."""

    def wrapped(words: str) -> list[str]:
        return textwrap.wrap(printable(words), width, break_on_hyphens=False)

    lines = wrapped(title)
    for table in tables:
        lines += ["", *wrapped(table.title)]
        for piece in _with_short_labels(table, width).pieces(width - 1):
            lines += ["", *_text_lines(piece, styled)]
        notes = " ".join(table.notes)
        starred = notes.replace("is in bold", "has a *").replace("Bold:", "*:")
        lines += ["", *wrapped(notes if styled else starred)]
    return "\n".join(lines) + "\n"


def _with_short_labels(table: Table, width: int) -> Table:
    """A label that would leave the scores no room goes on over further lines."""
    room = max(width - 35, 30)

    def lines(row: Row) -> list[Row]:
        *outer, last = row.labels
        first, *rest = textwrap.wrap(last, room) if len(last.strip()) > room else [last]
        blank = [Cell("")] * len(row.cells)
        return [Row((*outer, first), row.cells), *(Row((*outer, f" {one}"), blank) for one in rest)]

    return replace(table, rows=[line for row in table.rows for line in lines(row)])


def _text_lines(table: Table, styled: bool) -> list[str]:
    label_widths, widths = table.widths()

    def line(labels: tuple[str, ...], cells: list[tuple[str, bool]]) -> str:
        left = "  ".join(
            printable(label) + " " * (width - cell_len(label))
            for label, width in zip(labels, label_widths, strict=True)
        )
        left += " "
        for (value, bold), width in zip(cells, widths, strict=True):
            shown = f"\x1b[1m{value}\x1b[0m" if bold and styled else printable(value)
            left += " " * (width + 1 - cell_len(value)) + shown
            left += "*" if bold and not styled else " "
        return left.rstrip()

    indent = sum(label_widths) + 2 * (len(label_widths) - 1)
    headings, first = " " * indent, 0
    for name, span in table.groups:
        room = sum(widths[first : first + span]) + 2 * (span - 1)
        name = f" {name} " if name and cell_len(name) + 2 <= room else name
        headings += "  " + printable(name).center(room, "─" if name else " ")
        first += span
    rule = "─" * (indent + sum(widths) + 2 * len(widths))
    lines = [headings.rstrip()] if table.groups else []
    lines.append(line(table.label_names, [(column.name, False) for column in table.columns]))
    for block in table.blocks:
        lines += [rule, *(line(row.labels, [*row.cells]) for row in block)]
    return [*lines, rule]


def markdown(title: str, tables: list[Table]) -> str:
    def escaped(words: str) -> str:
        # An underscore inside a word is plain text.
        return re.sub(r"([\\`*\[\]<>|&#~$!]|\b_|_\b)", r"\\\1", " ".join(printable(words).split()))

    def line(cells: list[str]) -> str:
        return "| " + " | ".join(cells) + " |"

    lines = [f"# {escaped(title)}"]
    for table in tables:
        names = [*table.label_names, *(f"{group} {name}" for name, group in table.columns)]
        lines += ["", f"## {escaped(table.title)}", "", line([*map(escaped, names)])]
        lines.append(line([":--"] * len(table.label_names) + ["--:"] * len(table.columns)))
        for labels, cells in (row for block in table.blocks for row in block):
            values = [f"**{escaped(value)}**" if bold else escaped(value) for value, bold in cells]
            lines.append(line([*map(escaped, labels), *values]))
        lines += ["", escaped(" ".join(table.notes))]
    return "\n".join(lines) + "\n"


def csv(tables: list[Table]) -> str:
    """One long table, with scores from 0 to 1. Its first column names the table of each row."""
    parts = {table.name: table.data for table in tables if table.data is not None}
    joined = pd.concat(parts, names=["table"]).reset_index("table")
    for name in joined.select_dtypes(exclude="number"):
        joined[name] = joined[name].map(for_spreadsheet, na_action="ignore")
    return joined.to_csv(index=False, float_format="%.6g", lineterminator="\n")
