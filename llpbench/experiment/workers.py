"""Run each job in a worker process, so that a crash or a time limit fails that job alone.

joblib, or dask on a cluster, hands the jobs to threads. Each thread drives one worker.
joblib's own process pool would lose every running job when one worker dies.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from joblib.externals.loky.backend import get_context

if TYPE_CHECKING:
    from llpbench.experiment.job import Job
    from llpbench.experiment.layout import Row

# One thread a worker: cores are never oversubscribed, and sums do not depend on --jobs.
_THREAD_VARIABLES = ["OMP", "OPENBLAS", "MKL", "NUMBA", "BLIS"]
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in _THREAD_VARIABLES} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    "LLPBENCH_QUIET": "1",  # the run shows the progress
    # glibc otherwise returns each large temporary array to the system, and faults it in again.
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
}


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """A child inherits this, so Ctrl-C cannot give a traceback while it is still starting."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class Worker:
    def __init__(self) -> None:
        context = get_context("loky")  # unlike spawn, it does not run the user's script again
        self.pipe, far_end = context.Pipe()
        multiprocessing.current_process().daemon = False  # or a dask worker could have no child
        arguments = far_end, os.getpid()
        self.process = context.Process(target=_serve, args=arguments, env=_ONE_THREAD, daemon=True)
        with _ctrl_c_held():
            self.process.start()
        far_end.close()

    def stop(self) -> None:
        if self.process.exitcode is None:
            os.kill(self.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self.process.join()


class Workers:
    """Workers are started on demand and kept for the next job."""

    def __init__(self) -> None:
        self._all: list[Worker] = []
        self._idle: list[Worker] = []
        self._lock = threading.Lock()
        self._closed = False

    def start(self, count: int) -> None:
        """Start some now, so that they import their libraries while the config is checked."""
        self._idle += [self._take() for _ in range(count)]

    def run(self, jobs: dict[str, Job], data: Path, time_limit: float | None) -> list[Row]:
        """The rows of some jobs, which are given by key."""
        rows: list[Row] = []
        while left := list(jobs.values())[len(rows) :]:
            rows += self._until_a_fault(left, data, time_limit)
        return [row | {"key": key} for row, key in zip(rows, jobs, strict=True)]

    def _until_a_fault(self, jobs: list[Job], data: Path, limit: float | None) -> list[Row]:
        worker = self._take()
        rows: list[Row] = []
        try:
            worker.pipe.send((jobs, data, bool(limit)))
            for _ in jobs:
                if limit:
                    worker.pipe.recv()  # the imports are done, and the job's time starts
                    if not worker.pipe.poll(limit):
                        raise TimeoutError
                rows.append(worker.pipe.recv())
        except TimeoutError:
            message = f"Stopped at the time limit of {limit:g} s."
        except EOFError, OSError:
            worker.process.join(5)
            message = f"The worker died (exit code {worker.process.exitcode}). Out of memory?"
        else:
            self._idle.append(worker)
            return rows
        with self._lock:
            worker.stop()
        return [*rows, jobs[len(rows)].row("failed", message=message)]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._all:
                worker.stop()

    def _take(self) -> Worker:
        with self._lock:
            if self._closed:
                raise RuntimeError("The run has ended.")
            while self._idle:
                if (worker := self._idle.pop()).process.is_alive():
                    return worker
            self._all.append(Worker())
            return self._all[-1]


def _serve(pipe: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()
    os.dup2(2, 1)  # what a plug-in prints is not a result
    sys.breakpointhook = _no_debugger
    import llpbench.experiment.job  # noqa: F401

    try:
        while True:
            jobs, data, timed = pipe.recv()
            for job in jobs:
                job.prepare()
                if timed:
                    pipe.send(None)
                pipe.send(job.run(data))
    except EOFError, ConnectionError:
        os._exit(0)


def _no_debugger(*_: Any, **__: Any) -> None:
    raise RuntimeError("breakpoint() needs `llpbench run --debug`")


def _exit_after(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
