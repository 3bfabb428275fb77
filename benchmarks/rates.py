"""group rates against the truth of real elections, and beside eiPack

LLPBENCH_ELECTIONS names the folder of New Zealand's districts and Minneapolis's contests.
"""

import io
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import llpbench
from benchmarks.common import fastest, show
from llpbench.datasets.source import Source, load

Problem = tuple[str, pd.DataFrame, pd.DataFrame]  # its name, its units, and its true inner table
DEVELOPMENT = "NZ_2002|NZ_2005|NZ_2008|park"

EIPACK = """
suppressMessages(library(eiPack)); arguments <- commandArgs(TRUE); units <- read.csv(arguments[1])
side <- function(p) paste0("cbind(", toString(grep(p, names(units), value = TRUE)), ")")
model <- as.formula(paste(side("^candidate"), "~", side("^party")))
plain <- system.time(ei.MD.bayes(model, data = units))[[3]]
tuning <- system.time(tuneMD(model, data = units, ntunes = 10, totaldraws = 1000))[[3]]
cat("", plain, plain + tuning)
"""


def districts(folder: Path) -> Iterator[Problem]:
    units, truth = (pd.read_parquet(folder / f"districts_{n}.parquet") for n in ("units", "truth"))
    for (name, own), (_, true) in zip(
        units.groupby("district"), truth.groupby("district"), strict=True
    ):
        table = own.pivot(index="unit", columns="option", values="votes")
        yield str(name), table, true.pivot(index="group", columns="outcome", values="votes")


def of_individuals(
    rows: pd.DataFrame, name: str, unit: str, group: str, outcome: str, n: str
) -> Problem:
    rows = rows.assign(**{outcome: "to " + rows[outcome].astype(str)})
    table = partial(rows.pivot_table, values=n, aggfunc="sum", fill_value=0, observed=True)
    margins = table(index=unit, columns=group).join(table(index=unit, columns=outcome))
    return name, margins, table(index=group, columns=outcome)


def judged(problems: Iterator[Problem]) -> pd.DataFrame:
    """A line for each true rate."""
    lines = []
    for name, table, truth in problems:
        with redirect_stderr(io.StringIO()):
            wide, narrow = (
                llpbench.rates(table, [*truth.index], [*truth], level=level).summary.set_index(
                    ["group", "outcome"]
                )
                for level in (0.95, 0.5)
            )
        true = truth.div(truth.sum(axis=1), axis=0).stack().dropna()
        wide, narrow, votes = wide.loc[true.index], narrow.loc[true.index], truth.stack()
        own = {
            "error": 50 * (wide.rate * wide["size"] - votes).abs() / votes.sum(),
            "95": true.between(wide.lower - 1e-9, wide.upper + 1e-9),
            "50": true.between(narrow.lower - 1e-9, narrow.upper + 1e-9),
            "width": wide.upper - wide.lower,
            "bounds": wide.bound_upper - wide.bound_lower,
        }
        lines.append(pd.DataFrame(own).assign(problem=name))
    return pd.concat(lines, ignore_index=True)


def report(name: str, lines: pd.DataFrame, peers: pd.DataFrame | None = None) -> None:
    errors, width = lines.groupby("problem").error.sum(), lines.width.sum() / lines.bounds.sum()
    rivals = "" if peers is None else f" (best peer {peers.loc[errors.index].mean().min():.2f})"
    found = f"error {errors.mean():.2f}{rivals}, worst {errors.max():.1f}; "
    found += f"95% hold {lines['95'].mean():.1%} at {width:.2f} of the bounds; "
    found += f"50% hold {lines['50'].mean():.1%}"
    show(f"{name} ({len(errors)})", found, "90% held", lines["95"].mean() >= 0.9)


def elections(folder: Path) -> None:
    peers = pd.read_csv(folder / "districts_peers.csv", index_col="district")
    ballots = pd.read_csv(folder / "minneapolis2013.csv.gz").groupby("contest")
    contests = (
        of_individuals(own, str(n), "precinct", "first", "second", "ballots") for n, own in ballots
    )
    for name, lines, rivals in [
        ("New Zealand", judged(districts(folder)), peers),
        ("Minneapolis", judged(contests), None),
    ]:
        used = lines.problem.str.match(DEVELOPMENT)
        for part, own in [
            ("all", lines),
            ("development", lines[used]),
            ("set aside", lines[~used]),
        ]:
            report(f"{name}, {part}", own, rivals)


def beside_eipack(folder: Path) -> None:
    times = []
    for _, table, truth in [*districts(folder)][::35]:
        groups, outcomes = [*truth.index], [*truth]
        even = table[table[groups].sum(axis=1).eq(table[outcomes].sum(axis=1)) & table.any(axis=1)]
        with TemporaryDirectory() as scratch:
            even.to_csv(path := Path(scratch, "units.csv"))
            theirs = subprocess.check_output(["Rscript", "-e", EIPACK, path], text=True).split()
        times.append(
            [*fastest(partial(llpbench.rates, even, groups, outcomes)), *map(float, theirs[-2:])]
        )
    ours, plain, tuned = np.mean(times, axis=0)
    for name, theirs in [("at its defaults", plain), ("after tuneMD", tuned)]:
        found = f"{theirs / ours:.0f} x faster ({1000 * ours:.0f} ms)"
        show(f"beside ei.MD.bayes {name}", found, "at least 20", theirs >= 20 * ours)


def confounded(name: str, key: list[str], features: list[str]) -> None:
    """Bags by columns that the model does not see, and rates by the categories that it does."""
    data = load(Source(name=name))
    rows, y, held, width = data.features[key + features], pd.Series(data.labels), [], []
    rows = rows.astype(dict.fromkeys(key, object)).fillna(dict.fromkeys(key, "none"))
    totals = y.groupby([rows[one] for one in key]).sum().rename("count").reset_index()
    with redirect_stderr(io.StringIO()):
        model, _ = llpbench.fit_table(rows, key, totals)
        for given in None, totals:
            tables = []
            for by in rows[features].select_dtypes("category"):
                found = llpbench.predict_table(model, rows, by=by, proportions=given).set_index(by)
                tables.append(found.assign(true=y.groupby(rows[by].astype(str)).mean()).dropna())
            found = pd.concat(tables)
            held.append(found.true.between(found.lower - 1e-6, found.upper + 1e-6).mean())
            width.append((found.upper - found.lower).mean())
    value = f"hold {held[0]:.0%} at a width of {width[0]:.2f}; "
    value += f"given the counts {held[1]:.0%} at {width[1]:.2f}"
    show(
        f"--by on {name} in bags of {'+'.join(key)} ({len(found)})",
        value,
        "90% held",
        min(held) >= 0.9,
    )


def main() -> None:
    if folder := os.environ.get("LLPBENCH_ELECTIONS"):
        elections(Path(folder))
        if shutil.which("Rscript"):
            beside_eipack(Path(folder))
    data = load(Source(name="senc_precincts"))
    voters = data.features.assign(party=np.array(data.classes)[data.labels], n=1)
    counties = voters.astype({"race": str}).groupby("county", observed=True)
    report(
        "senc, by county",
        judged(
            of_individuals(own, str(n), "precinct", "race", "party", "n") for n, own in counties
        ),
    )

    adult = ["age", "race", "sex", "workclass", "marital-status", "native-country"]
    census = ["age", "race", "sex", "marital_stat", "citizenship", "hispanic_origin"]
    confounded("adult", ["occupation", "education"], adult)
    confounded("adult", ["relationship", "education"], adult)
    confounded("census", ["major_occupation_code", "education"], census)
    confounded("census", ["major_industry_code", "class_of_worker"], census)

    random = np.random.default_rng(0)
    groups = random.multinomial(500, random.dirichlet([2, 1, 1], 100_000))
    outcomes = random.multinomial(groups, random.dirichlet([1, 1, 1], 3)).sum(axis=1)
    table = pd.DataFrame(np.c_[groups, outcomes], columns=[*"abcxyz"])
    few, many = fastest(
        *(partial(llpbench.rates, table[:n], "a,b,c", "x,y,z") for n in (10_000, 100_000)),
        repeats=1,
    )
    show(
        "100,000 units, beside 10,000",
        f"{many / few:.1f} x ({many:.1f} s)",
        "in proportion",
        many < 13 * few,
    )
