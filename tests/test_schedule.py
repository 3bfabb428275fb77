from pathlib import Path

import pytest

from llpbench.experiment.plan import Plan
from llpbench.experiment.schedule import batches
from llpbench.experiment.workers import Workers


@pytest.fixture
def staged(config):
    def tasks(**settings):
        plan = Plan(config(**settings), {}, print, fetch=False)
        plan.stage(plan.tasks, Path.cwd())
        return plan.tasks

    return tasks


def test_long_jobs_go_first_and_only_our_tiny_ones_together(staged):
    methods = [{"name": "MM", "grid": {}}, "alter-pSVM"]
    tasks = staged(methods=methods, datasets=["heart", "vote"])
    names = [[(t.source.name, t.job.method.name) for t in batch] for batch in batches(tasks)]
    assert names == [
        *[[("heart", "alter-pSVM")]] * 2,
        *[[("vote", "alter-pSVM")]] * 2,
        [("heart", "MM")] * 2,
        [("vote", "MM")] * 2,
    ]
    tasks = staged(methods=[methods[0], {"name": "mine", "estimator": "my_methods:Regression"}])
    assert [len(batch) for batch in batches(tasks)] == [1] * 4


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
