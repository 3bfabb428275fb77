"""reading a CSV of numbers, in the time of `pandas.read_csv`"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import fastest, show
from llpbench.features.schema import Schema
from llpbench.io.readers import read_table


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        for shape in (200_000, 30), (20_000, 300), (2000, 3000), (500, 12_000):
            cells = np.random.default_rng(0).normal(size=shape).round(3)
            pd.DataFrame(cells).add_prefix("x").to_csv(path, index=False)
            unit, read, typed = fastest(
                lambda: pd.read_csv(path),
                lambda: read_table(path),
                lambda: Schema.fit(read_table(path), print),
                repeats=3,
            )
            show(
                f"{shape[0]:,} x {shape[1]:,}, where pandas takes {unit:.2f} s",
                f"{read / unit:.1f} x; {typed / unit:.1f} x with deciding what each column is",
                "at most 2",
                read <= 2 * unit,
            )
