"""Tables of one measure. The layout follows from the shape of the results, not their name."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from llpbench.experiment.layout import CELL
from llpbench.experiment.results import Run
from llpbench.report import published, stats
from llpbench.report.names import Names
from llpbench.report.notes import ceiling_notes, problem_notes, selection_notes
from llpbench.report.table import Cell, Column, Row, Table

MOST_COLUMNS = 12  # up to this many cells stand side by side, as in Patrini et al.'s Table 3


class Measured:
    """One measure of a run, for each cell and method that has any result."""

    def __init__(self, run: Run, metric: str, with_published: bool) -> None:
        self.run, self.measure = run, run.measures[metric]
        results = run.results
        begun = set(zip(results.dataset, results.bagging, strict=True))
        self.cells = [cell for cell in run.cells if cell in begun]
        started = set(results.method.unique())
        self.methods = [method for method in run.methods if method in started]
        self.mean = run.table(metric).loc[self.cells, self.methods]
        self.sd = run.table(metric, "std").reindex_like(self.mean)
        self.theirs = published.beside(run, metric) if with_published else self.mean * np.nan
        self.theirs = self.theirs.reindex_like(self.mean)
        self.states = _states(run)
        self.constant = (
            (results.status == "constant")
            .groupby([results[key] for key in [*CELL, "method"]])
            .sum()
            .to_dict()
        )

        self._typical = self.mean.abs().stack().median()
        self.common = stats.comparable(self.mean)
        contenders = self.common.drop(columns=run.ceilings, errors="ignore")
        self.ranks = stats.mean_ranks(contenders, self.measure.lowest_wins)

    def number(self, value: float) -> str:
        if self.measure.percent:
            return f"{100 * value:.1f}"
        if self.measure.rows and 0.1 <= self._typical < 100:
            return f"{value:.{3 if self._typical < 10 else 1}f}"
        return np.format_float_positional(
            value, 2 if abs(value) < 10 and not self.measure.rows else 3, False, False, "-"
        )

    def _entries(self, values: pd.Series, sds: pd.Series, theirs: pd.Series) -> dict[str, Cell]:
        """For each method that has a value. Bold is what prints as the best without labels."""
        rivals = {m: v for m, v in values.dropna().items() if m not in self.run.ceilings}
        choose = min if self.measure.lowest_wins else max
        best = self.number(choose(rivals.values())) if len(rivals) > 1 else None
        return {
            method: Cell(
                self._text(value, sd, their), method in rivals and self.number(value) == best
            )
            for method, value, sd, their in zip(values.index, values, sds, theirs, strict=True)
            if not np.isnan(value)
        }

    def _text(self, value: float, sd: float, theirs: float) -> str:
        text = self.number(value)
        if np.isnan(theirs):
            return text if np.isnan(sd) else f"{text} ± {self.number(sd)}"
        difference = f", {100 * (value - theirs):+.1f}" if self.measure.percent else ""
        return f"{text} ({self.number(theirs)}{difference})"

    @cached_property
    def _in_cells(self) -> dict[tuple[str, str], dict[str, Cell]]:
        """Whole rows at once, since a lookup in pandas for each entry takes seconds in all."""
        rows = [[row for _, row in part.iterrows()] for part in (self.mean, self.sd, self.theirs)]
        return dict(zip(self.cells, map(self._entries, *rows, strict=True), strict=True))

    @cached_property
    def _over_cells(self) -> dict[str, Cell]:
        means = self.common.mean()
        theirs = self.theirs.reindex_like(self.common).mean(skipna=False)
        return self._entries(means, means * np.nan, theirs)

    def cell(self, cell: tuple[str, str], method: str) -> Cell:
        if not self.run.planned(cell[0], method):
            return Cell("")
        if method not in self._in_cells[cell]:
            return Cell(self.states.get((*cell, method), "not run").replace("ok", "n/a"))
        text, bold = self._in_cells[cell][method]
        return Cell(f"† {text}" if self.constant[(*cell, method)] else text, bold)

    def summary(self, method: str) -> list[Cell]:
        """The method's mean and mean rank."""
        if method not in self._over_cells:
            return [Cell("–"), Cell("–")]
        rank = self.ranks.get(method)
        return [
            self._over_cells[method],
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
        table = table.assign(select=chosen, constant_jobs=pd.Series(self.constant))
        return table.rename_axis([*CELL, "method"]).reset_index()


def measure_tables(run: Run, names: Names, metric: str, with_published: bool) -> list[Table]:
    measured = Measured(run, metric, with_published)
    cells, methods, title = measured.cells, measured.methods, measured.measure.title
    datasets, baggings = (list(dict.fromkeys(own)) for own in zip(*cells, strict=True))
    notes, summary = _notes(measured, names), [Column("Mean"), Column("Rank")]

    def table(labels: tuple[str, ...], columns: list[Column], rows: list[Row]) -> Table:
        return Table(metric, title, labels, columns, rows, notes, measured.data())

    if len(cells) <= MOST_COLUMNS:
        notes = summary_note(measured) + notes
        columns = [Column(names.bagging(bagging), names(dataset)) for dataset, bagging in cells]
        rows = [
            Row((names(m),), [measured.cell(cell, m) for cell in cells] + measured.summary(m))
            for m in methods
        ]
        across = table(("Method",), columns + _overall(summary, datasets), rows)
        return [replace(across, column_names=("Dataset", "Bags"))]

    if 1 < len(baggings) <= MOST_COLUMNS and len(cells) > len(datasets) * len(baggings) * 0.7:
        rows = [
            Row(
                (names(dataset), names(method)),
                [
                    measured.cell((dataset, b), method) if (dataset, b) in cells else Cell("")
                    for b in baggings
                ],
            )
            for dataset in datasets
            for method in methods
            if run.planned(dataset, method)
        ]
        detail = table(("Dataset", "Method"), [Column(names.bagging(b)) for b in baggings], rows)
    else:
        rows = [
            Row((names(d), names.bagging(b)), [measured.cell((d, b), m) for m in methods])
            for d, b in cells
        ]
        detail = table(("Dataset", "Bags"), [Column(names(m)) for m in methods], rows)
    rows = [Row((names(method),), measured.summary(method)) for method in methods]
    notes = summary_note(measured) + selection_notes(run, names) + run.notes
    return [
        detail,
        Table(f"{metric}-summary", f"{title}: summary", ("Method",), summary, rows, notes),
    ]


def _overall(summary: list[Column], datasets: list[str]) -> list[Column]:
    """Under a heading of their own, or they would pass for the last dataset's."""
    return [Column(name, "All" if len(datasets) > 1 else "") for name, _ in summary]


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


def summary_note(measured: Measured) -> list[str]:
    used, planned = len(measured.common), len(measured.run.cells)
    if used == planned:
        return [f"Mean and mean rank are over all {used} cells."] if used > 1 else []
    return [
        f"Mean and mean rank are over the {used} of {planned} cells that every method finished."
    ]


def _notes(measured: Measured, names: Names) -> list[str]:
    run, notes = measured.run, []
    if measured.theirs.notna().any(axis=None):
        detail = "and ours minus it" if measured.measure.percent else "from the authors' machine"
        notes.append(f"In brackets: the value in {published.source(run)}, {detail}.")
    runs = {run.planned(dataset, method) for dataset, _ in measured.cells for method in run.methods}
    if max(runs) > 1:
        counts = " or ".join(map(str, sorted(runs - {0})))
        notes.append(f"Mean ± standard deviation over {counts} runs.")
    notes += ceiling_notes(run, measured.methods, names)
    notes += ["The best is in bold.", *selection_notes(run, names)]
    if any(measured.states.get(key) == "ok" for key in measured.mean.stack().loc[pd.isna].index):
        notes.append(
            "n/a: the method does not give this measure (predicted classes alone have no AUC), a "
            "fold's rows had one class, or the run is older than the measure."
        )
    if absent := len(run.cells) - len(measured.cells):
        notes.append(f"{absent} of the config's {len(run.cells)} cells have not been run.")
    if waiting := [name for name in run.methods if name not in measured.methods]:
        notes.append(f"Not run: {names.listed(waiting)}.")
    return notes + problem_notes(run, names)
