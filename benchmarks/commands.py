"""the command line: start-up, and fit and predict on small, wide and long tables"""

import os
import tempfile
from pathlib import Path

from benchmarks.common import in_process, show

WRITE = """
import sys, numpy as np, pandas as pd
m, random = int(sys.argv[1]), np.random.default_rng(0)
bag = np.arange(m) // 500
numbers = random.normal(size=(m, 6)) + random.normal(0, 0.3, (m // 500, 6))[bag]
rows = pd.DataFrame(numbers.round(2)).add_prefix("x").assign(id=np.arange(m), bag=bag)
for name, levels in [("job", 12), ("town", 200), ("street", 100_000)]:
    words = [f"{name}{j}" for j in range(levels)]
    rows[name] = pd.Categorical.from_codes(random.integers(levels, size=m), words)
label = rows.x0 + rows.x1 * (rows.x2 > 0) + rows.job.cat.codes / 6 - 1 + random.logistic(size=m) > 0
rows.to_csv("rows.csv", index=False)
label.groupby(rows.bag).sum().rename("count").to_csv("bags.csv")
"""
WRITE_WIDE = """
import numpy as np, pandas as pd
random = np.random.default_rng(0)
rows = pd.DataFrame(random.normal(size=(5000, 590)).round(3)).add_prefix("x")
label = rows.iloc[:, :10].sum(axis=1) + random.logistic(size=5000) > 0
rows.assign(id=rows.index, bag=rows.index // 20).to_csv("rows.csv", index=False)
label.groupby(rows.index // 20).sum().rename_axis("bag").rename("count").to_csv("bags.csv")
"""
FIT = "fit rows.csv --bag bag --proportions bags.csv --id id --out model"
PREDICT = "predict model rows.csv --out predictions.csv"
METHODS = ["auto", "MM", "LMM_G", "AMMmin_G", "InvCal", "LLP-ELM", "PropMatch", "BagRidge"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:

        def llpbench(words: str, **options: object) -> tuple[float, float]:
            return in_process("-m", "llpbench", *words.split(), cwd=folder, **options)[:2]

        show("--help", f"{min(llpbench('--help')[0] for _ in range(3)):.2f} s")
        fresh = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "compiled"))}
        cold, warm = (llpbench(f"run quickstart --out {out}", env=fresh)[0] for out in "ab")
        show("run quickstart", f"{warm:.1f} s; {cold:.1f} s the first time, when it compiles")

        in_process("-c", WRITE, 5000, cwd=folder)
        for method in METHODS:
            fresh["NUMBA_CACHE_DIR"] = str(Path(folder, method))
            cold, warm = (llpbench(f"{FIT} --method {method}", env=fresh)[0] for _ in range(2))
            predict = llpbench(PREDICT, env=fresh)[0]
            show(
                f"{method} on 5,000 rows",
                f"fit {warm:.1f} s, or {cold:.1f} s the first time; predict {predict:.1f} s",
            )

        in_process("-c", WRITE_WIDE, cwd=folder)
        show("fit, 5,000 x 590 in bags of 20", "{:.1f} s, {:.2f} GB".format(*llpbench(FIT)))

        measured = {}
        for rows in (300_000, 3_000_000):
            in_process("-c", WRITE, rows, cwd=folder)
            for words in (FIT, PREDICT):
                seconds, gigabytes = measured[words, rows] = llpbench(words)
                show(f"{words.split()[0]}, {rows:,} rows", f"{seconds:.1f} s, {gigabytes:.2f} GB")
        for words, most_memory in [(FIT, 11), (PREDICT, 1.5)]:
            small, large = measured[words, 300_000], measured[words, 3_000_000]
            time, memory = large[0] / small[0], large[1] / small[1]
            show(
                f"{words.split()[0]}, ten times the rows",
                f"{time:.1f} x the time, {memory:.1f} x the memory",
                f"at most 11 and {most_memory}",
                time <= 11 and memory <= most_memory,
            )
