"""a million rows under 100 tables, and the cost of weights"""

from functools import partial
from itertools import combinations
from time import perf_counter

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.special import expit

import llpbench
from benchmarks.common import fastest, in_process, show
from llpbench.experiment.metrics import auc

ROWS, COLUMNS, TABLES = 1_000_000, 15, 100


def simulated(m: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Columns of 3 to 45 levels, with an effect for each level and for some pairs of them."""
    random, levels = np.random.default_rng(0), 3 * np.arange(1, COLUMNS + 1)
    codes = (levels * random.random((m, COLUMNS)) ** 2).astype(int).T
    logits = sum(random.normal(0, 0.3, n)[own] for n, own in zip(levels, codes, strict=True))
    for c in range(4):
        logits += random.normal(0, 0.4, levels[c : c + 2])[codes[c], codes[c + 1]]
    rows = pd.DataFrame({f"c{c}": pd.Categorical(own) for c, own in enumerate(codes)})
    return rows, random.random(m) < expit(logits - 2)


def fit_tables() -> None:
    """Prints the seconds for the fit and for it with its test, and the AUC on new rows."""
    rows, y = simulated(ROWS + 50_000)
    keys, marks = [[*pair] for pair in combinations(rows, 2)][:TABLES], []
    train = rows[:ROWS].assign(count=y[:ROWS])
    tables = [train.groupby(key, observed=True)["count"].sum().reset_index() for key in keys]
    began = perf_counter()
    model, _ = llpbench.fit_table(
        rows[:ROWS], keys, tables, before_test=lambda _: marks.append(perf_counter() - began)
    )
    print(*marks, perf_counter() - began, auc(y[ROWS:], model.predict_proba(rows[ROWS:])[:, 1]))


def main() -> None:
    _, gigabytes, output = in_process("-m", "benchmarks.tables")
    (fit, tested, score), (rows, y) = map(float, output.split()), simulated(ROWS + 50_000)
    trees = LGBMClassifier(n_jobs=1, verbose=-1)
    (unit,) = fastest(partial(trees.fit, rows[:ROWS], y[:ROWS]), repeats=2)
    ceiling = auc(y[ROWS:], trees.predict_proba(rows[ROWS:])[:, 1])
    show(
        "fit, in LightGBM fits", f"{fit / unit:.1f} x ({fit:.0f} s)", "at most 15", fit <= 15 * unit
    )
    show("the same, with its test", f"{tested / unit:.1f} x ({tested:.0f} s)")
    show("memory", f"{gigabytes:.1f} GB", "under 4 GB", gigabytes < 4)
    show("AUC, and LightGBM's on the labels", f"{100 * score:.1f}, {100 * ceiling:.1f}")

    rows, y = simulated(20_000)
    bags = np.arange(len(rows)) % 200
    fit_with = partial(llpbench.AutoLLP().fit, rows, bags, pd.Series(y).groupby(bags).mean())
    weights = 10, 10**3, 10**6, 10**9
    times = fastest(*(partial(fit_with, np.full(len(y), w)) for w in weights), repeats=3)
    for weight, seconds in zip(weights, times, strict=True):
        show(f"weights of {weight:,}, beside weights of 10", f"{seconds / times[0]:.1f} x")


if __name__ == "__main__":
    fit_tables()
