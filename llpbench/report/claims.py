"""Test a run against the claims in results/published/claims.yaml, which explains their fields."""

from __future__ import annotations

from typing import Annotated, Any, Literal, NamedTuple

import pandas as pd
import yaml

from llpbench.data.datasets import Listed, Strict
from llpbench.report import published
from llpbench.report.results import CELL, Run, matching
from llpbench.report.settings import Metric

Patterns = Annotated[list[str], Listed]
HELD, FAILED, NOT_RUN = "held", "failed", "not run"


class Claim(Strict):
    runs: Patterns
    methods: Patterns = []
    but: Patterns = []
    datasets: Patterns = []
    baggings: Patterns = []
    metric: Metric | None = None
    over: Literal["each cell", "mean", "mean distance"]
    must: Literal["be within", "not be below", "not be above"]
    against: float | str
    tolerance: float = 0
    reason: str


class Verdict(NamedTuple):
    status: str
    claim: str
    found: str
    reason: str


def check(run: Run) -> list[Verdict]:
    """A verdict for each claim about the run, and each method that the claim covers."""
    listed = yaml.safe_load((published.PUBLISHED / "claims.yaml").read_text("utf-8"))
    claims = [Claim(**fields) for fields in listed]
    reference = published.reference(run.name)
    whole = reference or run  # says which cells and methods a complete run has
    verdicts = [
        _judge(claim, method, run, whole, reference)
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
    statuses = {verdict.status for verdict in verdicts}
    return HELD in statuses and FAILED not in statuses


def _judge(claim: Claim, method: str, run: Run, whole: Run, reference: Run | None) -> Verdict:
    metric = claim.metric or whole.metric
    cells = pd.MultiIndex.from_tuples(whole.cells, names=CELL)
    cells = cells[matching(cells.get_level_values(0), claim.datasets)]
    cells = cells[matching(cells.get_level_values(1), claim.baggings)]

    def column(table: pd.DataFrame, name: str = method) -> pd.Series:
        return table.reindex(index=cells, columns=[name])[name]

    if isinstance(claim.against, float):
        base, against = pd.Series(claim.against, cells), f"{100 * claim.against:g}"
    elif claim.against == "published":
        base, against = column(published.beside(whole, metric)).dropna(), "published"
    elif reference and claim.against == "reference":
        base, against = column(reference.table(metric)).dropna(), "the reference run"
    else:
        base, against = column(run.table(metric), claim.against), claim.against
    gaps = (column(run.table(metric)) - base).dropna()

    points = f"{100 * claim.tolerance:g}"
    rule = f"{claim.must} {against}" + (f" by more than {points}" if claim.tolerance else "")
    rule = f"be within {points} of {against}" if claim.must == "be within" else rule
    scope = "".join(
        f" on {', '.join(names)}" for names in (claim.datasets, claim.baggings) if names
    )
    words = f"{method}: {metric}{scope}, {claim.over}, must {rule}"

    # A signed mean swings with the cells that it covers, far more than a distance does.
    share = {"reference": 0, "published": 0.75 if claim.over == "mean" else 0.5}.get(
        str(claim.against), 1
    )
    if gaps.empty or (claim.over != "each cell" and len(gaps) < share * len(base)):
        return Verdict(NOT_RUN, words, f"{len(gaps)} of {len(base)} cells", claim.reason)

    def excess(gap: Any) -> Any:
        return {"be within": abs(gap), "not be below": -gap, "not be above": gap}[claim.must]

    worst = excess(gaps).idxmax()
    overall = {"each cell": gaps[worst], "mean": gaps.mean(), "mean distance": gaps.abs().mean()}
    gap = overall[claim.over]
    held = round(excess(gap), 10) <= claim.tolerance
    where = (
        f" at {' '.join(worst)}"
        if claim.over == "each cell" and (round(gap, 4) or not held)
        else ""
    )
    found = f"{100 * gap:+.2f}{where}; {len(gaps)} of {len(base)} cells"
    return Verdict(HELD if held else FAILED, words, found, claim.reason)
