"""several tables, weights, rates, text and networks: from the command line and from Python"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd

import llpbench
from benchmarks.common import fastest, show

SIZES = 5000, 200_000


def write_files(m: int) -> None:
    """People in wards of 250, the totals of their class, and a table of units for `rates`."""
    random = np.random.default_rng(0)
    ward = np.arange(m) // 250
    group = (random.beta(2, 2, m // 250)[ward] > random.random(m)).astype(int)
    rows = pd.DataFrame(random.normal(size=(m, 4)).round(2)).add_prefix("x")
    rows = rows.assign(ward=ward, group=np.array(["north", "south"])[group])
    rows["job"] = [f"job{j}" for j in random.integers(30, size=m)]
    label = rows.x0 + 2 * group - 1 + random.logistic(size=m) > 0
    rows.to_csv("rows.csv", index=False)
    weight = random.integers(1, 1000, m)
    rows.assign(weight=weight).to_csv("weighted.csv", index=False)
    (label * weight).groupby(ward).sum().rename_axis("ward").rename("count").to_csv("sums.csv")
    for key in "ward", "job":
        label.groupby(rows[key]).sum().rename("count").to_csv(f"{key}s.csv")
    words = (2000 ** random.random((m, 12))).astype(int)
    words[:, :3] = words[:, :3] // 2 * 2 + label.to_numpy()[:, None]
    notes = [" ".join(f"word{j}" for j in line) for line in words]
    pd.DataFrame({"ward": ward, "note": notes}).to_csv("notes.csv", index=False)
    units = pd.DataFrame({"north": 1 - group, "south": group, "yes": label, "no": ~label})
    units.groupby(np.arange(m) // 25).sum().to_csv("units.csv", index=False)


def fit(rows: str, totals: str = "wards.csv", **options: str) -> tuple[str, Callable[[], object]]:
    words = "".join(f" --{name} {value}" for name, value in options.items())
    return (
        f"fit {rows} --bag ward --proportions {totals} --out other.model{words}",
        lambda: llpbench.fit_files(rows, "ward", totals, **options),
    )


def predict(**options: str) -> tuple[str, Callable[[], object]]:
    words = "".join(f" --{name} {value}" for name, value in options.items())
    return (
        f"predict one.model rows.csv --out out.csv --force{words}",
        lambda: [*llpbench.predict_file(llpbench.load("one.model"), "rows.csv", **options)],
    )


CASES = {
    "fit, two tables": (
        "fit rows.csv --bag ward --proportions wards.csv --bag job --proportions jobs.csv "
        "--out other.model",
        lambda: llpbench.fit_files("rows.csv", ["ward", "job"], ["wards.csv", "jobs.csv"]),
    ),
    "fit --weight": fit("weighted.csv", "sums.csv", weight="weight"),
    "fit --noise": fit("rows.csv", noise="laplace:3"),
    "fit, free text": fit("notes.csv"),
    "fit --method count": fit("rows.csv", method="count"),
    "predict --proportions": predict(proportions="wards.csv"),
    "predict --by": predict(proportions="wards.csv", by="group"),
    "rates, in units of 25": (
        "rates units.csv --groups north,south --outcomes yes,no",
        lambda: llpbench.rates(pd.read_csv("units.csv"), "north,south", "yes,no"),
    ),
}


def command(words: str, compiled: Path) -> tuple[float, float]:
    """The seconds that it takes, and the longest time between two of its messages."""
    env = os.environ | {"LLPBENCH_QUIET": "", "NUMBA_CACHE_DIR": str(compiled)}
    call, times, said = [sys.executable, "-m", "llpbench", *words.split()], [perf_counter()], b""
    with subprocess.Popen(call, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
        for line in child.stdout or ():
            times.append(perf_counter())
            said += line
    if child.returncode:
        raise RuntimeError(said.decode())
    return perf_counter() - times[0], np.diff([*times, perf_counter()]).max()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for rows in SIZES:
            write_files(rows)
            llpbench.save(llpbench.fit_files("rows.csv", "ward", "wards.csv")[0], "one.model")
            for j, (name, (words, call)) in enumerate(CASES.items()):
                timed = partial(command, words, Path(folder, f"compiled{j}"))
                is_small = rows == SIZES[0]
                runs = [timed() for _ in range(1 + is_small)]
                (python,) = fastest(call, repeats=1 + is_small)
                first = f" ({runs[0][0]:.1f} s the first time)" if is_small else ""
                silence = max(gap for _, gap in runs)
                show(
                    f"{name}, {rows:,} rows",
                    f"{runs[-1][0]:.1f} s{first}, Python {python:.2f} s, silent {silence:.1f} s",
                    "silent for at most 5 s",
                    silence <= 5,
                )
