"""Run jobs on a dask.distributed cluster, through joblib. Its workers need no shared disk."""

import shutil
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, parallel_config

from llpbench.errors import InputError
from llpbench.experiment import fingerprint
from llpbench.experiment.job import Job, Row
from llpbench.experiment.schedule import Schedule
from llpbench.experiment.workers import Workers
from llpbench.files import atomic


@contextmanager
def connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs dask: install the `cluster` extra.") from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No dask scheduler answers at {address}: {error}") from None
    with client:
        yield client


def run_on(
    client: Any, schedule: Schedule, plugin_files: set[Path], limit: float | None
) -> Generator[list[Row], None, None]:
    """Each dataset, and the modules beside the config, go to each worker once. The scheduler keeps
    them, so a worker that joins later or replaces a dead one gets them too."""
    from distributed import WorkerPlugin

    tasks = schedule.tasks
    files = {f"data/{path.name}": path.read_bytes() for path in {task.data for task in tasks}}
    for path in plugin_files:
        files[f"code/{path.relative_to(tasks[0].job.folder).as_posix()}"] = path.read_bytes()
    name = f"llpbench-{tasks[0].data.parent.name}"

    class Files(WorkerPlugin):
        def setup(self, worker: Any) -> None:
            _unpack(Path(worker.local_directory, name), files)

        def teardown(self, worker: Any) -> None:
            _clean(Path(worker.local_directory, name))

    client.register_plugin(Files(), name=name)
    try:
        client.wait_for_workers(1)
        code = fingerprint.of_own_code()
        with parallel_config(backend="dask", client=client):
            remote = Parallel(-1, return_as="generator_unordered", batch_size=1, pre_dispatch=1000)
            yield from remote(
                delayed(_run)({t.key: t.job for t in batch}, name, batch[0].data.name, code, limit)
                for batch in schedule
            )
    finally:
        client.unregister_worker_plugin(name)


@cache
def _workers(folder: Path) -> Workers:
    return Workers()


def _unpack(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        with atomic(folder / name) as temporary:
            temporary.write_bytes(content)


def _clean(folder: Path) -> None:
    _workers(folder).close()
    shutil.rmtree(folder, ignore_errors=True)


def _run(jobs: dict[str, Job], name: str, data: str, code: str, limit: float | None) -> list[Row]:
    from distributed import get_worker

    if code != fingerprint.of_own_code():
        message = "A worker has other versions of llpbench or its libraries."
        return [job.row("failed", key=key, message=message) for key, job in jobs.items()]
    folder = Path(get_worker().local_directory, name)
    jobs = {key: replace(job, folder=folder / "code") for key, job in jobs.items()}
    return _workers(folder).run(jobs, folder / "data" / data, limit)
