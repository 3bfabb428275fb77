"""Test a run against the claims in results/published/claims.yaml, which explains their fields."""

from typing import Annotated, Any, Literal, NamedTuple

import pandas as pd
import yaml

from llpbench.experiment.choosing import matching
from llpbench.experiment.layout import CELL, JOB
from llpbench.experiment.metrics import SCORES
from llpbench.experiment.results import Run
from llpbench.files import PUBLISHED
from llpbench.report import published, stats
from llpbench.strict import Listed, Strict

Patterns = Annotated[list[str], Listed]
STATUSES = HELD, NOT_SHOWN, KNOWN_GAP, FAILED, NOT_RUN = (
    "held",
    "not shown",
    "known gap",
    "failed",
    "not run",
)
SIGNIFICANT = 0.05
WIDER = 0.003  # than its recorded size, before a known gap fails; processors round differently


class KnownGap(Strict):
    method: str
    at: str = ""  # "dataset bagging", in a claim about each cell
    size: float
    reason: str


class Claim(Strict):
    runs: Patterns
    methods: Patterns = []
    but: Patterns = []
    datasets: Patterns = []
    baggings: Patterns = []
    metric: str | None = None
    over: Literal["each cell", "9 cells in 10", "mean", "mean distance"]
    must: Literal["be within", "not be below", "not be above"]
    against: float | str
    times: float = 1
    tolerance: float = 0
    reason: str
    known_gaps: list[KnownGap] = []

    @property
    def is_ordering(self) -> bool:
        """Whether it says that one method is better than another, which luck could explain."""
        rival = isinstance(self.against, str) and self.against not in ("published", "reference")
        return rival and self.over == "mean" and self.times == 1 and not self.tolerance

    def excess(self, gap: Any) -> Any:
        """How far a difference goes in the forbidden direction."""
        return {"be within": abs(gap), "not be below": -gap, "not be above": gap}[self.must]


class Verdict(NamedTuple):
    status: str
    claim: str
    found: str
    reason: str


def check(run: Run) -> list[Verdict]:
    """A verdict for each claim about the run, and each method that the claim covers."""
    listed = yaml.safe_load((PUBLISHED / "claims.yaml").read_text("utf-8"))
    claims = [Claim(**fields) for fields in listed]
    reference = published.reference(run.name)
    whole = reference or run  # says which cells and methods a complete run has
    verdicts = [
        _judge(claim, method, run, whole)
        for claim in claims
        if matching([run.name], claim.runs)[0]
        for method, covered in zip(
            whole.methods, matching(whole.methods, claim.methods), strict=True
        )
        if covered and not (claim.but and matching([method], claim.but)[0])
        if claim.against != "reference" or reference
    ]
    if failed := int((run.results.status == "failed").sum()):
        verdicts.append(Verdict(FAILED, "No job fails", f"{failed} failed", "See results.csv."))
    return verdicts


def passed(verdicts: list[Verdict]) -> bool:
    """Whether something was checked, and nothing failed."""
    statuses = {verdict.status for verdict in verdicts}
    return bool(statuses - {NOT_RUN}) and FAILED not in statuses


def _judge(claim: Claim, method: str, run: Run, whole: Run) -> Verdict:
    metric = claim.metric or whole.metric
    unit = 100 if metric in SCORES else 1
    words = _in_words(claim, method, metric, unit)
    if claim.against == "reference" and _is_copied(run, whole, method):
        return Verdict(NOT_RUN, words, "these results are the reference's own", claim.reason)

    gaps = _gaps(claim, method, metric, run, whole)
    cells, gaps = len(gaps), gaps.dropna()
    counted = f"{len(gaps)} of {cells} cells"
    known = {gap.at: gap for gap in claim.known_gaps if gap.method == method}
    if gaps.empty or len(gaps) < cells * (1 if "" in known else _share_needed(claim)):
        return Verdict(NOT_RUN, words, counted, claim.reason)

    tested = _tested(claim, gaps)
    excess = claim.excess(tested).round(10)
    missed = excess[excess > claim.tolerance]
    new = [at for at, size in missed.items() if at not in known or size > known[at].size + WIDER]
    worst = (excess[new] if new else excess).idxmax()
    shown = worst and (round(tested[worst], 4) or len(missed))
    found = f"{unit * tested[worst]:+.2f}" + (f" at {worst}" if shown else "")

    if claim.is_ordering:
        p = stats.wilcoxon(gaps.to_numpy())
        found += f", p = {p:.2g}"
        if p >= SIGNIFICANT or not stats.ranks_agree_with_mean(gaps.to_numpy()):
            return Verdict(NOT_SHOWN, words, f"{found}; {counted}", claim.reason)
    if missed.empty:
        return Verdict(HELD, words, f"{found}; {counted}", claim.reason)
    if worst not in known:
        return Verdict(FAILED, words, f"{found}; {counted}", claim.reason)
    found += f", recorded as {unit * known[worst].size:g}; {counted}"
    if new:
        return Verdict(FAILED, words, found, f"A known gap has widened. {known[worst].reason}")
    return Verdict(KNOWN_GAP, words, found, known[worst].reason)


def _gaps(claim: Claim, method: str, metric: str, run: Run, whole: Run) -> pd.Series:
    """Ours minus the claim's yardstick, for each cell that a complete run could compare."""
    planned = [cell for cell in whole.cells if whole.planned(cell[0], method)]
    cells = pd.MultiIndex.from_tuples(planned, names=CELL)
    cells = cells[matching(cells.get_level_values(0), claim.datasets)]
    cells = cells[matching(cells.get_level_values(1), claim.baggings)]

    def column(table: pd.DataFrame, name: str = method) -> pd.Series:
        return table.reindex(index=cells, columns=[name])[name]

    if isinstance(claim.against, float):
        base = pd.Series(claim.against, cells)
    elif claim.against == "published":
        base = column(published.beside(whole, metric)).dropna()
    elif claim.against == "reference":
        base = column(whole.table(metric)).dropna()
    else:
        base = column(run.table(metric), claim.against)
    return column(run.table(metric))[base.index] - claim.times * base


def _tested(claim: Claim, gaps: pd.Series) -> pd.Series:
    """What must lie within the tolerance: each cell by its name, or else one value named ""."""
    if claim.over == "each cell":
        return gaps.set_axis(gaps.index.map(" ".join))
    if claim.over == "9 cells in 10":
        worst_first = claim.excess(gaps).sort_values(ascending=False).index
        return pd.Series({"": gaps[worst_first[len(gaps) // 10]]})
    return pd.Series({"": gaps.mean() if claim.over == "mean" else gaps.abs().mean()})


def _share_needed(claim: Claim) -> float:
    """Of the cells. A signed mean swings with those that it covers far more than a distance."""
    if claim.over == "each cell" or claim.against == "reference":
        return 0
    if claim.against == "published":
        return 0.75 if claim.over == "mean" else 0.5
    return 0.75 if claim.is_ordering else 1


def _is_copied(run: Run, reference: Run, method: str) -> bool:
    """No two computations take the same microseconds, so equal rows are the same results."""
    columns = [*JOB, *SCORES, "fit_seconds"]
    own = run.scored.loc[run.scored.method == method, columns]
    return 0 < len(own) == len(own.merge(reference.scored[columns]))


def _in_words(claim: Claim, method: str, metric: str, unit: int) -> str:
    against = f"{unit * claim.against:g}" if isinstance(claim.against, float) else claim.against
    if against == "reference":
        against = "the reference run"
    if claim.times != 1:
        against = f"{claim.times:g} × {against}"
    points = f"{unit * claim.tolerance:g}"
    if claim.must == "be within":
        rule = f"be within {points} of {against}"
    elif claim.tolerance < 0:
        rule = f"be at least {points[1:]} {'above' if 'below' in claim.must else 'below'} {against}"
    else:
        rule = f"{claim.must} {against}" + (f" by more than {points}" if claim.tolerance else "")
    scope = "".join(
        f" on {', '.join(names)}" for names in (claim.datasets, claim.baggings) if names
    )
    return f"{method}: {metric}{scope}, {claim.over}, must {rule}"
