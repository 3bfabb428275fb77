"""Tables of one measure. The layout follows from the shape of the results, not their name."""

from __future__ import annotations

import numpy as np
import pandas as pd

from llpbench.datasets.bagging import BaggingName
from llpbench.experiment.measures import LOWEST_WINS, SCORES, TITLES
from llpbench.experiment.results import CELL, Run
from llpbench.report import published, stats
from llpbench.report.table import Cell, Column, Row, Table

MOST_COLUMNS = 12  # up to this many cells stand side by side, as in Patrini et al.'s Table 3
MOST_PROBLEMS = 5
_NUMERALS = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"]
_SCHEMES = {"kmeans": "number of k-means bags", "random": "size of the random bags"}


class _Measured:
    """One measure of a run, for each cell and method that has any result."""

    def __init__(self, run: Run, metric: str, with_published: bool) -> None:
        self.run, self.metric = run, metric
        results = run.results
        begun = set(zip(results.dataset, results.bagging, strict=True))
        self.cells = [cell for cell in run.cells if cell in begun]
        self.methods = [method for method in run.methods if method in set(results.method)]
        self.mean = run.table(metric).loc[self.cells, self.methods]
        self.sd = run.table(metric, "std").reindex_like(self.mean)
        self.theirs = published.beside(run, metric) if with_published else self.mean * np.nan
        self.theirs = self.theirs.reindex_like(self.mean)
        self.states = _states(run)
        self.constant = (
            (results.status == "constant")
            .groupby([results[key] for key in [*CELL, "method"]])
            .sum()
        )

        self.common = stats.comparable(self.mean)
        contenders = self.common.drop(columns=run.ceilings, errors="ignore")
        self.ranks = stats.mean_ranks(contenders, metric in LOWEST_WINS)

    def number(self, value: float) -> str:
        if self.metric in SCORES:
            return f"{100 * value:.1f}"
        return np.format_float_positional(value, 2 if value < 10 else 3, False, False, "-")

    def best(self, values: pd.Series, method: str) -> bool:
        """Whether the method's value prints as the best of those that used no labels."""
        rivals = values.drop(self.run.ceilings, errors="ignore").dropna()
        best = rivals.min() if self.metric in LOWEST_WINS else rivals.max()
        return (
            method in rivals
            and len(rivals) > 1
            and self.number(rivals[method]) == self.number(best)
        )

    def entry(self, values: pd.Series, method: str, sd: float, theirs: float) -> Cell:
        text = self.number(values[method])
        if not np.isnan(theirs) and self.metric not in SCORES:
            text += f" ({self.number(theirs)})"
        elif not np.isnan(theirs):
            text += f" ({self.number(theirs)}, {100 * (values[method] - theirs):+.1f})"
        elif not np.isnan(sd):
            text += f" ± {self.number(sd)}"
        return Cell(text, self.best(values, method))

    def cell(self, cell: tuple[str, str], method: str) -> Cell:
        if not self.run.planned(cell[0], method):
            return Cell("")
        if np.isnan(self.mean.at[cell, method]):
            return Cell(self.states.get((*cell, method), "not run").replace("ok", "n/a"))
        sd, theirs = self.sd.at[cell, method], self.theirs.at[cell, method]
        text, bold = self.entry(self.mean.loc[cell], method, sd, theirs)
        return Cell(f"† {text}" if self.constant[(*cell, method)] else text, bold)

    def summary(self, method: str) -> list[Cell]:
        """The method's mean and mean rank."""
        if method not in self.common or self.common.empty:
            return [Cell("–"), Cell("–")]
        theirs = self.theirs.loc[self.common.index, method].mean(skipna=False)
        rank = self.ranks.get(method)
        return [
            self.entry(self.common.mean(), method, np.nan, theirs),
            Cell(
                "–" if rank is None else f"{rank:.1f}",
                rank == self.ranks.min() and len(self.ranks) > 1,
            ),
        ]

    def data(self) -> pd.DataFrame:
        parts = {"mean": self.mean, "sd": self.sd}
        if self.theirs.notna().any(axis=None):
            parts |= {"published": self.theirs, "difference": self.mean - self.theirs}
        table = pd.DataFrame({name: part.stack() for name, part in parts.items()})
        table = table[[self.run.planned(dataset, method) > 0 for dataset, _, method in table.index]]
        table.insert(0, "status", [self.states.get(key, "not run") for key in table.index])
        chosen = self.run.results.groupby([*CELL, "method"])["select"].first()
        table = table.assign(select=chosen, constant_jobs=self.constant)
        return table.rename_axis([*CELL, "method"]).reset_index()


def measure_tables(run: Run, metric: str, with_published: bool) -> list[Table]:
    measure = _Measured(run, metric, with_published)
    cells, methods = measure.cells, measure.methods
    datasets, baggings = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    notes, summary = _notes(measure), [Column("Mean"), Column("Rank")]

    def table(
        labels: tuple[str, ...], columns: list[Column], rows: list[Row], key: list[str]
    ) -> Table:
        return Table(metric, TITLES[metric], labels, columns, rows, key + notes, measure.data())

    if len(cells) <= MOST_COLUMNS:
        names, key = headings(run, cells)
        columns = [Column(name, dataset) for name, (dataset, _) in zip(names, cells, strict=True)]
        rows = [
            Row((method,), [measure.cell(cell, method) for cell in cells] + measure.summary(method))
            for method in methods
        ]
        return [table(("Method",), columns + summary, rows, key + _summary_note(measure))]

    if (
        len(baggings) <= MOST_COLUMNS
        and len(cells) > len(datasets) * len(baggings) * 0.7
        and len(baggings) > 1
    ):
        names, key = _short_names(baggings)
        rows = [
            Row(
                (dataset, method),
                [
                    measure.cell((dataset, b), method) if (dataset, b) in cells else Cell("")
                    for b in baggings
                ],
            )
            for dataset in datasets
            for method in methods
        ]
        detail = table(("Dataset", "Method"), [*map(Column, names)], rows, key)
    else:
        rows = [Row(cell, [measure.cell(cell, method) for method in methods]) for cell in cells]
        detail = table(("Dataset", "Bagging"), [*map(Column, methods)], rows, [])
    rows = [Row((method,), measure.summary(method)) for method in methods]
    title, notes = f"{TITLES[metric]}: summary", _summary_note(measure) + selection_notes(run)
    return [detail, Table(f"{metric}-summary", title, ("Method",), summary, rows, notes)]


def _states(run: Run) -> dict[tuple[str, ...], str]:
    """For each cell and method: `ok`, or why it has no value."""
    counts = run.results.groupby([*CELL, "method", "status"]).size().unstack(fill_value=0)
    counts = counts.reindex(columns=["failed", "skipped", "ok", "constant"], fill_value=0)
    states = {}
    for key, failed, skipped, ok, constant in counts.itertuples(name=None):
        done, planned = ok + constant, run.planned(key[0], key[2])
        if failed or skipped:
            states[key] = "failed" if failed else "skipped"
        else:
            states[key] = "ok" if done >= planned else f"{done} of {planned}"
    return states


def _short_names(baggings: list[str]) -> tuple[list[str], list[str]]:
    """Column names without the scheme, if there is only one, and the note that explains them."""
    named, key = [*map(BaggingName.parse, baggings)], []
    schemes = {name.scheme for name in named}
    if any(name.is_noisy for name in named):
        key.append("After ~ comes the scale of the noise on the counts.")
    if any("<" in name.setting for name in named):
        key.append("Counts under the number after < are suppressed.")
    if len(schemes) > 1 or not schemes <= {*_SCHEMES, "feature"}:
        return baggings, key
    meaning = _SCHEMES.get(schemes.pop(), "feature whose values name the bags")
    return [name.setting for name in named], [f"Columns: the {meaning}.", *key]


def headings(run: Run, cells: list[tuple[str, str]]) -> tuple[list[str], list[str]]:
    """Long names over many columns become numerals, with the number of bags and a key."""
    names, key = _short_names([bagging for _, bagging in cells])
    if sum(map(len, names)) <= 60:
        return names, key
    numerals = dict(zip(dict.fromkeys(names), _NUMERALS, strict=False))
    bags = run.results.groupby(CELL).bags.max()
    counts = [f" ({bags[cell]:.0f})" if bags[cell] > 0 else "" for cell in cells]
    legend = ", ".join(f"{numeral} = {name}" for name, numeral in numerals.items())
    headings = [numerals[name] + count for name, count in zip(names, counts, strict=True)]
    return headings, [*key, f"{legend} (number of bags)."]


def selection_notes(run: Run) -> list[str]:
    done = run.scored[~run.scored.method.isin(run.ceilings)]
    notes = []
    for kind, words in [("labels", "true labels"), ("proportions", "the proportions alone")]:
        chosen = done.method[done["select"].str.startswith(kind)].unique()
        whose = "" if len(chosen) == done.method.nunique() else f" of {', '.join(chosen)}"
        if len(chosen):
            notes.append(f"Hyper-parameters{whose} were chosen with {words}.")
    return notes


def _summary_note(measure: _Measured) -> list[str]:
    used, planned = len(measure.common), len(measure.run.cells)
    if used == planned:
        return [f"Mean and mean rank are over all {used} cells."] if used > 1 else []
    return [
        f"Mean and mean rank are over the {used} of {planned} cells that every method finished."
    ]


def _notes(measure: _Measured) -> list[str]:
    run, notes = measure.run, []
    if measure.theirs.notna().any(axis=None):
        detail = "and ours minus it" if measure.metric in SCORES else "from the authors' machine"
        notes.append(f"In brackets: the value in {published.source(run)}, {detail}.")
    runs = {run.planned(dataset, method) for dataset, _ in measure.cells for method in run.methods}
    if max(runs) > 1:
        counts = " or ".join(map(str, sorted(runs - {0})))
        notes.append(f"Mean ± standard deviation over {counts} runs.")
    if ceilings := [name for name in run.ceilings if name in measure.methods]:
        notes.append(f"Trained on true labels, and not ranked: {', '.join(ceilings)}.")
    notes += ["The best is in bold.", *selection_notes(run)]
    if any(measure.states.get(key) == "ok" for key in measure.mean.stack().loc[pd.isna].index):
        notes.append(
            "n/a: the method does not give this measure (predicted classes alone have no AUC), or "
            "a fold's rows had one class."
        )
    if absent := len(run.cells) - len(measure.cells):
        notes.append(f"{absent} of the config's {len(run.cells)} cells have not been run.")
    if waiting := [name for name in run.methods if name not in measure.methods]:
        notes.append(f"Not run: {', '.join(waiting)}.")
    return notes + problem_notes(run)


def problem_notes(run: Run) -> list[str]:
    results, notes = run.results, []
    if len(constant := results.method[results.status == "constant"].value_counts()):
        counts = ", ".join(f"{count} of {method}" for method, count in constant.items())
        notes.append(
            f"† Some models give every row the same score ({counts}). They are in the means."
        )
    troubled = results.status.isin(["failed", "skipped"])
    troubled |= (results.status == "ok") & (results.message != "")
    for (status, message), rows in results[troubled].groupby(["status", "message"], sort=False):
        names = ", ".join(
            rows["dataset" if status == "skipped" and not rows.key.any() else "method"].unique()
        )
        lead = "Warning" if status == "ok" else status.capitalize()
        notes.append(f"{lead} ({names}): {message or 'no reason given.'}")
    if len(notes) > MOST_PROBLEMS:
        notes[MOST_PROBLEMS:] = [f"results.csv has {len(notes) - MOST_PROBLEMS} more reasons."]
    return notes
