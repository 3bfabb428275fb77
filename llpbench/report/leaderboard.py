"""The methods in the order of their mean rank, each tested against the first."""

import pandas as pd

from llpbench.experiment.results import Run
from llpbench.report import stats
from llpbench.report.names import Names
from llpbench.report.notes import ceiling_notes, problem_notes, selection_notes
from llpbench.report.table import Cell, Column, Row, Table
from llpbench.report.tables import Measured, summary_note
from llpbench.report.wins import p_text


def leaderboard_table(run: Run, names: Names) -> list[Table]:
    scores, seconds = (Measured(run, name, False) for name in (run.metric, "fit_seconds"))
    if len(scores.ranks) < 2 or scores.common.empty:
        return []
    order = [*scores.ranks.sort_values(kind="stable").index]
    signed = scores.common * scores.measure.sign
    tests = pd.concat(stats.head_to_head(signed[[order[0], other]]) for other in order[1:])
    tests = tests.assign(p_holm=stats.holm(tests.p.to_numpy())).set_index("method")
    whole_time = run.table("fit_seconds") + run.table("search_seconds").fillna(0)
    data = pd.DataFrame(
        {
            "rank": scores.ranks,
            "mean": scores.common.mean(),
            "worst_gap": signed.rsub(signed[order].max(axis=1), axis=0).max().clip(lower=0),
            "seconds": whole_time.reindex_like(scores.common).mean(),
        }
    ).join(tests[["wins", "losses", "p_holm"]])
    data = data.loc[order + [name for name in scores.common if name not in order]]

    def row(method: str) -> Row:
        own, (mean, rank) = data.loc[method], scores.summary(method)
        tally = f"{own.wins:.0f}/{own.losses:.0f}" if method in tests.index else "–"
        gap = scores.number(own.worst_gap) if method in order else "–"
        texts = gap, tally, p_text(own.p_holm), seconds.number(own.seconds)
        return Row((names(method),), [rank, mean, *map(Cell, texts)])

    columns = [*map(Column, ["Rank", "Mean", "Worst gap", "Wins/losses", "p", "Seconds"])]
    notes = [
        *summary_note(scores),
        "The worst gap is to the best method of a cell.",
        f"Wins/losses are against {names(order[0])}, and p is of Wilcoxon's two-sided test against "
        f"it, Holm-corrected for that column alone. Seconds are of one job, its search included.",
        *ceiling_notes(run, data.index, names),
        *selection_notes(run, names),
        *problem_notes(run, names),
    ]
    title, rows = f"Leaderboard: {scores.measure.title}", [*map(row, data.index)]
    data = data.rename_axis("method").reset_index()
    return [Table("leaderboard", title, ("Method",), columns, rows, notes, data)]
