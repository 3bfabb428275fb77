"""Real processes are stopped, killed and starved, and a rerun must end as an unbroken run does."""

import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest
from pandas.testing import assert_frame_equal

import llpbench
from llpbench.files import PACKAGE

METHODS = [{"name": "slow", "estimator": "my_methods:Regression", "params": {"pause": 0.15}}]
SCORES = ["dataset", "method", "repeat", "fold", "status", "accuracy", "train_accuracy"]


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def finished_jobs():
    path = Path("run/results.csv")
    return path.read_text().count(",ok,") if path.exists() else 0


def gone(processes):
    def alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return not any(map(alive, processes))


@pytest.fixture
def start():
    """Start a Python module in a process group of its own, which is ended after the test."""

    def end(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()

    with ExitStack() as stack:

        def launch(*arguments, **options):
            command = [sys.executable, "-m", *map(str, arguments)]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
            # A shell's background job ignores Ctrl-C, and its children would inherit that.
            before = signal.signal(signal.SIGINT, signal.default_int_handler)
            process = subprocess.Popen(command, start_new_session=True, **quiet | options)
            signal.signal(signal.SIGINT, before)
            stack.callback(end, process)
            return process

        yield launch


@pytest.fixture
def path(config):
    return config(methods=METHODS, protocol={"folds": 4, "repeats": 4})


@pytest.fixture(scope="module")
def unbroken():
    return {}


@pytest.fixture
def assert_as_unbroken(path, unbroken):
    def check(run):
        if not unbroken:
            unbroken["scores"] = llpbench.run(path, "unbroken").results[SCORES]
        assert list(run.results.status) == ["ok"] * 16
        assert_frame_equal(run.results[SCORES], unbroken["scores"])

    return check


@pytest.mark.parametrize("how", ["ctrl-c", "kill -9"])
@pytest.mark.slow
def test_a_stopped_run_leaves_no_worker_and_resumes(how, path, start, assert_as_unbroken):
    process = start("llpbench", "run", path, "--out", "run", "--jobs", 2)
    wait_for(finished_jobs)
    children = psutil.Process(process.pid).children(recursive=True)
    if how == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.kill()
    _, messages = process.communicate(timeout=30)
    assert process.returncode == (130 if how == "ctrl-c" else -9)
    assert "Traceback" not in messages
    assert len(children) >= 2
    wait_for(lambda: gone(children), 10)
    before = llpbench.Run.load("run").results
    assert 0 < len(before) < 16
    after = llpbench.run(path, "run")
    assert set(before.fit_seconds) < set(after.results.fit_seconds)  # reused, not done again
    assert_as_unbroken(after)


@pytest.mark.slow
def test_a_full_disk_stops_the_run_cleanly(path, start, assert_as_unbroken):
    process = start("llpbench", "run", path, "--out", "run", "--jobs", 1)
    wait_for(finished_jobs)
    if not hasattr(resource, "prlimit"):
        pytest.skip("only Linux can limit the files of a running process")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (3000, 3000))  # cuts a write short
    _, messages = process.communicate(timeout=60)
    assert process.returncode == 1
    assert "run the same command" in messages
    assert "Traceback" not in messages
    assert_as_unbroken(llpbench.run(path, "run"))


@pytest.mark.slow
def test_a_second_run_is_turned_away_and_torn_files_are_mended(path, start, assert_as_unbroken):
    process = start("llpbench", "run", path, "--out", "run", "--jobs", 1)
    wait_for(finished_jobs)
    process.send_signal(signal.SIGSTOP)
    with pytest.raises(llpbench.InputError, match="Another run is writing"):
        llpbench.run(path, "run")
    process.send_signal(signal.SIGCONT)
    assert process.wait(60) == 0
    assert_as_unbroken(llpbench.Run.load("run"))

    for name in ("results.csv", "journal.jsonl"):
        os.truncate(Path("run", name), Path("run", name).stat().st_size - 30)
    assert len(llpbench.Run.load("run").results) == 15
    os.truncate("run/run.json", 100)
    assert_as_unbroken(llpbench.run(path, "run"))


class Cluster:
    """A scheduler on the loopback interface. Each worker has one thread and a folder of its own,
    away from the plug-in and the data."""

    def __init__(self, start):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.start, self.address = start, f"tcp://127.0.0.1:{port}"
        self.scheduler = self._dask("scheduler", "--port", port)

    def _dask(self, *arguments):
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        folder = tempfile.mkdtemp(dir=".")
        return self.start("dask", *arguments, *local, cwd=folder, stderr=subprocess.DEVNULL)

    def worker(self):
        options = "--nthreads", 1, "--no-nanny", "--local-directory", "."
        return self._dask("worker", self.address, *options)

    def run(self, path):
        process = self.start("llpbench", "run", path, "--out", "run", "--scheduler", self.address)
        wait_for(lambda: finished_jobs() or process.poll() is not None)
        return process


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_local_scores(path, start, assert_as_unbroken):
    cluster = Cluster(start)
    workers = cluster.worker(), cluster.worker()
    process = cluster.run(path)
    os.killpg(workers[0].pid, signal.SIGKILL)
    assert finished_jobs() < 16
    _, messages = process.communicate(timeout=90)
    assert process.returncode == 0, messages
    assert_as_unbroken(llpbench.Run.load("run"))


@pytest.mark.slow
def test_a_cluster_of_one_thread_that_gives_a_job_up_and_then_dies(path, start, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    Path("lib").mkdir()
    Path("lib/helper.py").touch()  # imported late, so only sending the whole folder finds it
    source = Path("my_methods.py").read_text()
    Path("my_methods.py").write_text(
        source.replace("time.sleep(", "import lib.helper; time.sleep(")
    )
    cluster = Cluster(start)
    worker = cluster.worker()
    process = cluster.run(path)
    os.killpg(worker.pid, signal.SIGKILL)
    wait_for(lambda: "worker that took this job died" in Path("run/results.csv").read_text())
    cluster.scheduler.kill()
    _, messages = process.communicate(timeout=60)
    assert process.returncode == 1
    assert "scheduler was lost" in messages
    assert "Traceback" not in messages
    assert finished_jobs()


@pytest.mark.slow
def test_an_install_that_can_write_nowhere_still_fits(tmp_path):
    # Permissions do not stop root, so files stand where the folders would have to be made.
    ignored = shutil.ignore_patterns("__pycache__")
    for folder in shutil.copytree(PACKAGE, tmp_path / "llpbench", ignore=ignored).glob("**/"):
        (folder / "__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.devnull)
    script = (
        "import llpbench; X = [[-2], [-1], [1], [2]]\n"
        "print(llpbench.__file__, llpbench.LMM().fit(X, [0, 0, 1, 1], [0, 1]).predict(X))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | nowhere)
    assert output.decode() == f"{tmp_path / 'llpbench' / '__init__.py'} [0 0 1 1]\n"
