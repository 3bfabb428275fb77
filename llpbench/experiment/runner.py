"""Run a config: do the jobs that are missing, and store each as it ends."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from joblib import Parallel, cpu_count, delayed

from llpbench.console import say
from llpbench.errors import InputError
from llpbench.experiment.workers import Workers
from llpbench.files import RUNS

if TYPE_CHECKING:
    from llpbench.experiment.choosing import Only
    from llpbench.experiment.layout import Row
    from llpbench.experiment.plan import Plan, Task
    from llpbench.experiment.results import Run


def run(
    config: str | Path,
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    only: Only | None = None,
    scheduler: str | None = None,
    debug: bool = False,
) -> Run:
    """Run a config file, or a shipped config by name, into `out` or results/runs/<name>.

    `only` narrows the work, as in {"dataset": ["adult"]}. `jobs` defaults to the number of cores.
    With `debug` the jobs run in this process, with no time limit, until one fails.
    """
    if debug and scheduler:
        raise InputError("--debug runs the jobs in this process. Leave out --scheduler.")
    jobs = cpu_count(only_physical_cores=False) if jobs is None or jobs < 1 else jobs
    with ExitStack() as stack:
        # Before the workers, so that it outlasts them: Windows cannot delete a mapped file.
        staging = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="llpbench-")))
        workers = stack.enter_context(closing(Workers()))
        workers.start(0 if scheduler or debug else min(jobs, cpu_count() - 1, 4))

        from llpbench.experiment import cluster, debugging, store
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

        own = [metric.name for metric in plan.config.metrics]
        if archive := store.begin(folder, _manifest(plan, folder), _current(plan, rows), own):
            say(f"The data, settings or code have changed. The earlier results are in {archive}.")
        for reason in dict.fromkeys(task.unavailable for task in plan.tasks if task.wanted):
            if reason:
                say(f"Skipped: {reason}")
        if reused := sum(task.wanted and task.key in rows for task in plan.tasks):
            say(f"Reusing {reused:,} finished jobs; {len(todo):,} to run.")

        if todo:
            schedule, limit = Schedule(todo), plan.config.time_limit
            if debug:
                done = debugging.run_here(todo)
            elif client:
                done = cluster.run_on(client, schedule, limit)
            else:
                done = _in_workers(workers, schedule, jobs, limit)
            stack.enter_context(closing(done))
            for new in shown(done, todo, plan.config.name, folder, with_bar=not debug):
                store.append(folder, new, own)
                schedule.record(new)
                rows |= {row["key"]: row for row in new}
        store.write_results(
            folder, _with_own_metrics(plan, folder, _current(plan, rows), debug), own
        )
    return Run.load(folder)


def dry_run(config: str | Path, out: str | Path | None, only: Only) -> list[Row]:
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

    plan = Plan(config, only or {}, say, fetch)
    require_ours(folder := Path(out or RUNS / plan.config.name))
    return plan, folder


def _kept(plan: Plan, folder: Path, say: Callable[[str], object] = str) -> dict[str, Row]:
    """The latest stored results that still hold, without those to be done again: the failures,
    and any that lack a file which the config keeps."""
    from llpbench.experiment.layout import SCORED, kept_file
    from llpbench.experiment.store import read_journal

    stored, damaged = read_journal(folder)
    wanted = {task.key for task in plan.tasks if task.wanted}
    rows = {row["key"]: row for row in stored if plan.still_holds(row)}
    if damaged and wanted - rows.keys() - {""}:
        say(f"{damaged:,} lines of the journal in {folder} are damaged. Their jobs run again.")

    def is_whole(row: Row) -> bool:
        if row["status"] not in SCORED:
            return False
        return all(kept_file([folder], row, kind) for kind in ("predictions", *plan.config.keep))

    return {key: row for key, row in rows.items() if key not in wanted or is_whole(row)}


def _with_own_metrics(plan: Plan, folder: Path, rows: list[Row], debug: bool) -> list[Row]:
    """They come from the kept predictions, so adding or changing one costs no fit."""
    from llpbench.calls import imported
    from llpbench.experiment import debugging, plugins
    from llpbench.experiment.held_out import HeldOut
    from llpbench.experiment.job import explained
    from llpbench.experiment.layout import kept_file

    specs, rows = plan.config.metrics, [*map(dict, rows)]
    with plugins.isolated([spec.function for spec in specs], plan.folder):
        functions = [partial(imported(spec.function), **spec.params) for spec in specs]
        for row in rows if specs else []:
            if not (path := kept_file([folder], row, "predictions")):
                continue
            held = HeldOut.read(path)
            for spec, function in zip(specs, functions, strict=True):
                try:
                    row[spec.name] = held.measured(spec.measure._replace(function=function))
                except Exception as error:  # the user's function can raise anything
                    if debug:
                        debugging.inspect(error)
                    raise InputError(
                        f"The metric {spec.name} failed on {row['dataset']}, {row['method']}: "
                        f"{explained(error, plan.folder)} Mend it; the fits are kept."
                    ) from None
    return rows


def _missing(plan: Plan, stored: dict[str, Row]) -> list[Task]:
    return [task for task in plan.tasks if task.wanted and task.key and task.key not in stored]


def _current(plan: Plan, rows: dict[str, Row]) -> list[Row]:
    """The rows that belong to the plan, in its order."""
    return [
        rows.get(task.key) or task.job.row("skipped", message=task.unavailable)
        for task in plan.tasks
        if task.key in rows or (task.wanted and task.unavailable)
    ]


def _manifest(plan: Plan, folder: Path) -> dict[str, Any]:
    from llpbench.experiment.fingerprint import environment

    config = plan.config
    has_files = any(spec.paths(folder) for spec in config.datasets)
    jobs = Counter(
        (task.job.where.dataset, task.job.where.bagging.name, task.job.method.name)
        for task in plan.tasks
    )
    runs: dict[str, dict[str, int]] = {}
    for (dataset, _, method), count in jobs.items():
        runs.setdefault(dataset, {})[method] = count
    usual = config.protocol.repeats * config.protocol.runs
    methods = [method.name for method in plan.methods]
    return {
        "name": config.name,
        "methods": methods,
        "ceilings": plan.ceilings,
        "cells": list(dict.fromkeys(key[:2] for key in jobs)),
        "runs_per_cell": usual,
        "own_runs": {
            name: own for name, own in runs.items() if own != dict.fromkeys(methods, usual)
        },
        "sweeps": plan.sweeps,
        "data": plan.data_keys,
        "environment": environment(),
        "config_folder": os.path.relpath(plan.folder, folder.resolve()) if has_files else "",
        "config": config.model_dump(mode="json", exclude_defaults=True),
    }


def _in_workers(
    workers: Workers, batches: Iterable[list[Task]], jobs: int, limit: float | None
) -> Generator[list[Row]]:
    threads = Parallel(jobs, backend="threading", return_as="generator_unordered", batch_size=1)
    yield from threads(
        delayed(workers.run)({task.key: task.job for task in batch}, batch[0].data, limit)
        for batch in batches
    )
