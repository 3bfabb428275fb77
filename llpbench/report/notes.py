"""What a reader must be told under any table."""

from collections.abc import Container

from llpbench.experiment.results import Run
from llpbench.report.names import Names

MOST_PROBLEMS, MOST_NAMED = 5, 8


def ceiling_notes(run: Run, shown: Container[str], names: Names) -> list[str]:
    ceilings = [name for name in run.ceilings if name in shown]
    return (
        [f"Trained on true labels, and not ranked: {names.listed(ceilings)}."] if ceilings else []
    )


def selection_notes(run: Run, names: Names) -> list[str]:
    done = run.scored[~run.scored.method.isin(run.ceilings)]
    notes = []
    for kind, words in [("labels", "true labels"), ("proportions", "the proportions alone")]:
        chosen = done.method[done["select"].str.startswith(kind)].unique()
        whose = f" of {names.listed([*chosen])}"
        if len(chosen) == done.method.nunique():
            whose = ""
        elif len(chosen) > MOST_NAMED:
            whose = f" of {len(chosen)} methods"
        if len(chosen):
            notes.append(f"Hyper-parameters{whose} were chosen with {words}.")
    return notes


def problem_notes(run: Run, names: Names) -> list[str]:
    results, notes = run.results, []
    if len(constant := results.method[results.status == "constant"].value_counts()):
        counts = ", ".join(f"{count} of {names(method)}" for method, count in constant.items())
        notes.append(
            f"† Some models give every row the same score ({counts}). They are in the means."
        )
    troubled = results.status.isin(["failed", "skipped"])
    troubled |= (results.status == "ok") & (results.message != "")
    for (status, message), rows in results[troubled].groupby(["status", "message"], sort=False):
        whose = rows["dataset" if status == "skipped" and not rows.key.any() else "method"]
        lead = "Warning" if status == "ok" else status.capitalize()
        notes.append(f"{lead} ({names.listed([*whose.unique()])}): {message or 'no reason given.'}")
    if len(notes) > MOST_PROBLEMS:
        notes[MOST_PROBLEMS:] = [f"results.csv has {len(notes) - MOST_PROBLEMS} more reasons."]
    return run.notes + notes
