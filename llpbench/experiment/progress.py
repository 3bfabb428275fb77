"""What a run shows while it works."""

from collections.abc import Iterator

from rich import progress

from llpbench.console import messages, say
from llpbench.experiment.job import Row
from llpbench.experiment.plan import Task

MOST_FAILURES_SHOWN = 20


def shown(batches: Iterator[list[Row]], tasks: list[Task], name: str) -> Iterator[list[Row]]:
    """Pass the rows on, under a progress bar. Time left goes by the jobs' estimated costs."""
    costs, done, failures = {task.key: task.cost for task in tasks}, 0, 0
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[done]:,}/" + f"{len(tasks):,} jobs"),
        progress.TimeElapsedColumn(),
        progress.TextColumn("left"),
        progress.TimeRemainingColumn(),
    )
    bar = progress.Progress(
        *columns, console=messages(), speed_estimate_period=600, refresh_per_second=4
    )
    with bar:
        line = bar.add_task(name, total=sum(costs.values()), done=0)
        for rows in batches:
            yield rows
            done += len(rows)
            bar.update(line, advance=sum(costs[row["key"]] for row in rows), done=done)
            for row in (row for row in rows if row["status"] == "failed"):
                if (failures := failures + 1) <= MOST_FAILURES_SHOWN:
                    job = "{dataset}, {bagging}, {method}, repeat {repeat}, fold {fold}"
                    say(f"Failed: {job.format(**row)}: {row['message']}")
