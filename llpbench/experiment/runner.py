"""Run a config: do the jobs that are missing, and store each as it ends."""

from __future__ import annotations

import tempfile
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from joblib import Parallel, cpu_count, delayed
from rich import progress

from llpbench.console import messages, say
from llpbench.experiment.workers import Workers

if TYPE_CHECKING:
    from llpbench.experiment.job import Row
    from llpbench.experiment.plan import Plan, Task
    from llpbench.report.results import Run

RUNS = Path("results", "runs")
MOST_FAILURES_SHOWN = 20


def run(
    config: str | Path,
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    only: Mapping[str, Sequence[str] | str] | None = None,
    scheduler: str | None = None,
) -> Run:
    """Run a config file, or a shipped config by name, into `out` or results/runs/<name>.

    `only` narrows the work, as in {"dataset": ["adult"]}. `jobs` defaults to the number of cores.
    """
    jobs = cpu_count(only_physical_cores=False) if jobs is None or jobs < 1 else jobs
    with ExitStack() as stack:
        workers = stack.enter_context(closing(Workers()))
        workers.start(0 if scheduler else min(jobs, cpu_count() - 1, 4))

        from llpbench.experiment import cluster, store
        from llpbench.report.results import Run

        plan, folder = _plan(config, out, only, fetch=True)
        client = scheduler and stack.enter_context(cluster.connect(scheduler))
        staging = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="llpbench-")))
        todo = plan.stage(_missing(plan, _kept(plan, folder)), staging)
        stack.enter_context(store.locked(folder))
        rows = _kept(plan, folder)  # again: another run may have ended before the lock
        todo = [task for task in todo if task.key not in rows]

        if archive := store.begin(folder, _manifest(plan), _current(plan, rows)):
            say(f"The data, settings or code have changed. The earlier results are in {archive}.")
        for reason in dict.fromkeys(task.unavailable for task in plan.tasks if task.wanted):
            if reason:
                say(f"Skipped: {reason}")
        if reused := sum(task.wanted and task.key in rows for task in plan.tasks):
            say(f"Reusing {reused:,} finished jobs; {len(todo):,} to run.")

        if todo:
            limit = plan.config.time_limit
            done = (
                cluster.run_on(client, todo, plan.plugin_files, limit)
                if client
                else _here(workers, todo, jobs, limit)
            )
            for row in _shown(stack.enter_context(closing(done)), todo, plan.config.name):
                store.append(folder, row)
                rows[row["key"]] = row
            store.write_results(folder, _current(plan, rows))
    return Run.load(folder)


def dry_run(
    config: str | Path, out: str | Path | None, only: Mapping[str, Sequence[str]]
) -> list[Row]:
    """A row for each job, with the status `to run`, `done` or `no data yet`. Nothing is written."""
    plan, folder = _plan(config, out, only, fetch=False)
    stored = _kept(plan, folder)
    with tempfile.TemporaryDirectory(prefix="llpbench-") as staging:
        plan.stage(_missing(plan, stored), Path(staging))
    return [
        task.job.row("no data yet" if not task.key else "done" if task.key in stored else "to run")
        for task in plan.tasks
        if task.wanted
    ]


def _plan(config: str | Path, out: str | Path | None, only: Any, fetch: bool) -> tuple[Plan, Path]:
    from llpbench.experiment.plan import Plan

    only = {
        key: [*map(str, values)] if isinstance(values, list | tuple) else [str(values)]
        for key, values in (only or {}).items()
    }
    plan = Plan(config, only, say, fetch)
    return plan, Path(out or RUNS / plan.config.name)


def _kept(plan: Plan, folder: Path) -> dict[str, Row]:
    """The stored results, without the failures that are now to be tried again."""
    from llpbench.experiment.store import stored_rows

    wanted = {task.key for task in plan.tasks if task.wanted}
    rows = stored_rows(folder)
    return {key: row for key, row in rows.items() if row["status"] == "ok" or key not in wanted}


def _missing(plan: Plan, stored: dict[str, Row]) -> list[Task]:
    return [task for task in plan.tasks if task.wanted and task.key and task.key not in stored]


def _current(plan: Plan, rows: dict[str, Row]) -> list[Row]:
    """The rows that belong to the plan, in its order."""
    return [
        rows.get(task.key) or task.job.row("skipped", message=task.unavailable)
        for task in plan.tasks
        if task.key in rows or (task.wanted and task.unavailable)
    ]


def _manifest(plan: Plan) -> dict[str, Any]:
    from llpbench.experiment.fingerprint import environment

    config = plan.config
    cells = dict.fromkeys(
        (task.job.where.dataset, task.job.where.bagging.name) for task in plan.tasks
    )
    return {
        "name": config.name,
        "methods": [method.name for method in config.methods],
        "ceilings": plan.ceilings,
        "cells": list(cells),
        "runs_per_cell": config.protocol.repeats * config.protocol.runs,
        "environment": environment(),
        "config": config.model_dump(mode="json", exclude_defaults=True),
    }


def _here(workers: Workers, tasks: list[Task], jobs: int, limit: float | None) -> Generator[Row]:
    def one(task: Task) -> Row:
        return workers.run(task.job, task.data, limit) | {"key": task.key}

    threads = Parallel(jobs, backend="threading", return_as="generator_unordered", batch_size=1)
    yield from threads(map(delayed(one), tasks))


def _shown(rows: Iterator[Row], tasks: list[Task], name: str) -> Iterator[Row]:
    """Pass the rows on, under a progress bar. Time left goes by the jobs' estimated costs."""
    costs, failures = {task.key: task.cost for task in tasks}, 0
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
        for done, row in enumerate(rows, 1):
            yield row
            bar.update(line, advance=costs[row["key"]], done=done)
            failures += row["status"] == "failed"
            if row["status"] == "failed" and failures <= MOST_FAILURES_SHOWN:
                job = "{dataset}, {bagging}, {method}, repeat {repeat}, fold {fold}".format(**row)
                say(f"Failed: {job}: {row['message']}")
