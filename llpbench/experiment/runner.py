"""Run a config: do the jobs that are missing, and store each as it ends."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from joblib import Parallel, cpu_count, delayed

from llpbench.console import say
from llpbench.experiment.workers import Workers
from llpbench.files import RUNS

if TYPE_CHECKING:
    from llpbench.experiment.job import Row
    from llpbench.experiment.plan import Plan, Task
    from llpbench.experiment.results import Run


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
        # Before the workers, so that it outlasts them: Windows cannot delete a mapped file.
        staging = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="llpbench-")))
        workers = stack.enter_context(closing(Workers()))
        workers.start(0 if scheduler else min(jobs, cpu_count() - 1, 4))

        from llpbench.experiment import cluster, store
        from llpbench.experiment.progress import shown
        from llpbench.experiment.results import Run
        from llpbench.experiment.schedule import Schedule

        plan, folder = _plan(config, out, only, fetch=True)
        client = scheduler and stack.enter_context(cluster.connect(scheduler))
        todo = _missing(plan, _kept(plan, folder))
        plan.stage(todo, staging)
        stack.enter_context(store.locked(folder))
        rows = _kept(plan, folder, say)  # again: another run may have ended before the lock
        todo = [task for task in todo if task.key not in rows]

        if archive := store.begin(folder, _manifest(plan), _current(plan, rows)):
            say(f"The data, settings or code have changed. The earlier results are in {archive}.")
        for reason in dict.fromkeys(task.unavailable for task in plan.tasks if task.wanted):
            if reason:
                say(f"Skipped: {reason}")
        if reused := sum(task.wanted and task.key in rows for task in plan.tasks):
            say(f"Reusing {reused:,} finished jobs; {len(todo):,} to run.")

        if todo:
            schedule, limit = Schedule(todo), plan.config.time_limit
            done = (
                cluster.run_on(client, schedule, limit)
                if client
                else _here(workers, schedule, jobs, limit)
            )
            for new in shown(stack.enter_context(closing(done)), todo, plan.config.name):
                store.append(folder, new)
                schedule.record(new)
                rows |= {row["key"]: row for row in new}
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
    from llpbench.experiment.store import require_ours

    only = {
        key: [*map(str, values)] if isinstance(values, list | tuple) else [str(values)]
        for key, values in (only or {}).items()
    }
    plan = Plan(config, only, say, fetch)
    require_ours(folder := Path(out or RUNS / plan.config.name))
    return plan, folder


def _kept(plan: Plan, folder: Path, say: Callable[[str], object] = str) -> dict[str, Row]:
    """The latest stored results that still hold, without the failures to be tried again."""
    from llpbench.experiment.store import read_journal

    stored, damaged = read_journal(folder)
    wanted = {task.key for task in plan.tasks if task.wanted}
    rows = {row["key"]: row for row in stored if plan.still_holds(row)}
    if damaged and wanted - rows.keys() - {""}:
        say(f"{damaged:,} lines of the journal in {folder} are damaged. Their jobs run again.")
    return {key: row for key, row in rows.items() if row["status"] != "failed" or key not in wanted}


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
    jobs = Counter(
        (task.job.where.dataset, task.job.where.bagging.name, task.job.method.name)
        for task in plan.tasks
    )
    runs: dict[str, dict[str, int]] = {}
    for (dataset, _, method), count in jobs.items():
        runs.setdefault(dataset, {})[method] = count
    usual = config.protocol.repeats * config.protocol.runs
    methods = [method.name for method in config.methods]
    return {
        "name": config.name,
        "methods": methods,
        "ceilings": plan.ceilings,
        "cells": list(dict.fromkeys(key[:2] for key in jobs)),
        "runs_per_cell": usual,
        "own_runs": {
            name: own for name, own in runs.items() if own != dict.fromkeys(methods, usual)
        },
        "environment": environment(),
        "config": config.model_dump(mode="json", exclude_defaults=True),
    }


def _here(
    workers: Workers, batches: Iterable[list[Task]], jobs: int, limit: float | None
) -> Generator[list[Row]]:
    threads = Parallel(jobs, backend="threading", return_as="generator_unordered", batch_size=1)
    yield from threads(
        delayed(workers.run)({task.key: task.job for task in batch}, batch[0].data, limit)
        for batch in batches
    )
