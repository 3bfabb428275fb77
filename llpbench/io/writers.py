"""Tables as CSV that a spreadsheet or a terminal shows as text."""

from collections.abc import Iterable
from pathlib import Path
from typing import IO

import pandas as pd

from llpbench.console import say
from llpbench.files import atomic
from llpbench.text import for_spreadsheet, printable


def write_csv_file(tables: Iterable[pd.DataFrame], path: Path) -> None:
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as stream:
        write_csv(tables, stream)


def write_csv(tables: Iterable[pd.DataFrame], stream: IO[str], terminal: bool = False) -> None:
    marked = 0
    for number, table in enumerate(tables):
        table = table.rename(columns=for_spreadsheet)
        for position, (_, column) in enumerate(table.items()):
            if column.dtype.kind == "O" and column.astype("str").str.match("['=+@\t\r-]").any():
                safe = column.astype("str").map(for_spreadsheet, "ignore")
                marked += int((safe.str.len() > column.str.len()).sum())
                table.isetitem(position, safe)
        text = table.to_csv(header=number == 0, index=False, lineterminator="\n")
        stream.write(printable(text) if terminal else text)
    if marked:
        say(f"{marked:,} values got a leading ', or a spreadsheet would run them as formulas.")
