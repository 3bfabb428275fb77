"""The wins/losses matrix of Patrini et al.'s Table 2, and its p-values."""

from typing import Any

import pandas as pd

from llpbench.experiment.results import Run
from llpbench.report import published, stats
from llpbench.report.names import Names
from llpbench.report.notes import problem_notes, selection_notes
from llpbench.report.table import Cell, Column, Row, Table


def p_text(p: float) -> str:
    return "–" if pd.isna(p) else "<.001" if p < 0.001 else f"{p:.3f}".removeprefix("0")


def wins_tables(run: Run, names: Names, with_published: bool) -> list[Table]:
    scores = run.table().drop(columns=run.ceilings, errors="ignore").dropna(axis=1, how="all")
    methods = list(scores.columns)
    if len(methods) < 2:
        return []
    sign = run.measures[run.metric].sign
    data, notes = stats.head_to_head(sign * scores), []
    theirs = published.beside(run, run.metric)[methods].where(scores.notna())
    if with_published and theirs.notna().any(axis=None):
        tallies = stats.head_to_head(sign * theirs).dropna(subset="p")
        data = data.join(tallies[["wins", "losses"]].add_prefix("published_"))
        notes.append(
            f"In brackets: the same count on the rounded values in {published.source(run)}."
        )
    if unscored := set(run.scored.method) - set(run.scored.dropna(subset=run.metric).method):
        notes.append(f"Left out, since they lack this measure: {names.listed(sorted(unscored))}.")
    pairs = {(pair.method, pair.against): pair for pair in data.itertuples()}
    columns = [Column(names(method)) for method in methods]

    sizes = data.wins + data.losses + data.ties
    count = f"{sizes.min()} to {sizes.max()}" if sizes.nunique() > 1 else f"{sizes.max()}"
    over = f"Pairs are the {count} of {len(run.cells)} (dataset, bagging) cells that both finished."
    few = []
    if (data.wins + data.losses < stats.FEWEST_PAIRS).any():
        few = [f"With fewer than {stats.FEWEST_PAIRS} unequal pairs no p-value can be below 0.05."]

    def tally(pair: Any) -> Cell:
        if pair is None or pd.isna(pair.p):
            return Cell("" if pair is None else "–")
        text = f"{pair.wins}/{pair.losses}"
        if pd.notna(getattr(pair, "published_wins", None)):
            text += f" ({pair.published_wins:.0f}/{pair.published_losses:.0f})"
        return Cell(text, pair.p < 0.001)

    def p_value(row: str, column: str) -> Cell:
        if row == column:
            return Cell("")
        p = pairs[row, column].p if (row, column) in pairs else pairs[column, row].p_holm
        return Cell(p_text(p), p < 0.05)

    measure = run.measures[run.metric].title.replace(" × 100", "")
    return [
        Table(
            "wins",
            f"Wins/losses of row against column: {measure}",
            ("Method",),
            columns[:-1],
            [
                Row((names(m),), [tally(pairs.get((m, o))) for o in methods[:-1]])
                for m in methods[1:]
            ],
            [
                over,
                "Ties count for neither. Bold: raw p < 0.001 in Wilcoxon's signed-rank test.",
                *few,
                *notes,
                *selection_notes(run, names),
                *problem_notes(run, names),
            ],
            data,
        ),
        Table(
            "p-values",
            "Two-sided p-values of Wilcoxon's signed-rank test",
            ("Method",),
            columns,
            [Row((names(m),), [p_value(m, other) for other in methods]) for m in methods],
            [
                f"Below the diagonal: raw. Above it: Holm-corrected for {data.p.count()} tests.",
                f"Bold: p < 0.05. {over}",
                *few,
            ],
        ),
    ]
