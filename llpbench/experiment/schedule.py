"""The order in which jobs run, and which of them go to a worker together."""

import math

from llpbench.experiment.plan import Task

BATCH_COST = 1_000_000  # about 0.1 s


def batches(tasks: list[Task]) -> list[list[Task]]:
    """Long jobs first, and tiny ones in batches, since handing a job over costs as much as they do.
    A plug-in's cost is unknown, so its jobs go alone."""
    groups: list[list[Task]] = []
    room = 0.0
    # Within a factor of 8, the config's order keeps each fold's jobs together.
    for task in sorted(tasks, key=lambda task: -int(math.log(task.cost, 8))):
        cost = math.inf if task.job.method.estimator else task.cost
        if cost > room or task.data != groups[-1][0].data:
            groups.append([])
            room = BATCH_COST
        groups[-1].append(task)
        room -= cost
    return groups
