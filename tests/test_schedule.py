from pathlib import Path

import pytest

from llpbench.experiment.plan import Plan
from llpbench.experiment.schedule import Schedule
from llpbench.experiment.workers import Workers


@pytest.fixture
def staged(config):
    def tasks(**settings):
        plan = Plan(config(**settings), {}, print, fetch=False)
        plan.stage(plan.tasks, Path.cwd())
        return plan.tasks

    return tasks


def test_long_jobs_go_first(staged):
    schedule = Schedule(staged(methods=["MM", "alter-pSVM"]))
    assert [task.job.method.name for (task,) in schedule] == ["alter-pSVM"] * 2 + ["MM"] * 2


def test_only_jobs_that_proved_quick_go_together(staged):
    schedule = Schedule(staged(methods=[{"name": "MM", "grid": {}}], protocol={"folds": 20}))
    assert [len(batch) for batch in schedule] == [1] * 20
    for seconds, sizes in [(1, [1] * 20), (0.007, [12, 8])]:
        schedule.record([schedule.tasks[0].job.row("ok", fit_seconds=seconds, search_seconds=0)])
        assert [len(batch) for batch in schedule] == sizes


@pytest.mark.slow
def test_a_death_within_a_batch_fails_that_job_alone(staged):
    methods = [
        {"name": str(fault), "estimator": "my_methods:Regression", "params": {"fault": fault}}
        for fault in ("before", "die", "after")
    ]
    tasks, workers = staged(methods=methods, protocol={"holdout": 0.3}), Workers()
    rows = workers.run({task.key: task.job for task in tasks}, tasks[0].data, None)
    workers.close()
    assert [row["status"] for row in rows] == ["ok", "failed", "ok"]
    assert [row["key"] for row in rows] == [task.key for task in tasks]
