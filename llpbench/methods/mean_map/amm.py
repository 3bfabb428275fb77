"""The alternating mean map (Patrini et al. 2014, Algorithm 2)."""

from collections import deque
from typing import Literal

import numpy as np

from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.methods.base import Count, estimator
from llpbench.methods.labels import top_labels
from llpbench.methods.mean_map.bag_graph import homogeneous_labels
from llpbench.methods.mean_map.estimators import LMM, mean_labels
from llpbench.methods.mean_map.newton import Point, Problem

# The objective has settled when it gains less than this for each row. Rounds are solved to the
# same precision, and only the one that is returned to `tol`.
SETTLED = 1e-4
ROUNDS = {"min": 200, "max": 30}


@estimator
class AMM(LMM):
    """Alternates between labels that agree with the proportions and a model fitted to them.

    Parameters
    ----------
    mode : `min` takes the labels that suit the model best, until the objective settles. `max`
        takes the worst, for 30 rounds. Either returns the round with the lowest objective.
    start : the first model: `LMM`, `MM`, `EMM`, all `ones`, or the best of several `random` ones.
    restarts : the number of random starts.
    rounds : the most rounds, if not the mode's own number.

    The other parameters are those of `LMM`.
    """

    mode: Literal["min", "max"] = "min"
    start: Literal["LMM", "MM", "EMM", "ones", "random"] = "LMM"
    restarts: Count = 10
    rounds: Count | None = None

    def _minimise(self, problem: Problem, bags: Bags) -> Point:
        runs = (self._alternate(problem, bags, z) for z in self._first_scores(problem, bags))
        _, labels, point = min(runs, key=lambda run: run[0])
        return problem.minimise(labels, self.tol, point)

    def _first_scores(self, problem: Problem, bags: Bags) -> list[Array]:
        # Only the order of the scores within a bag matters, so neither the intercept nor the
        # length of t does: a random direction stands for a random point of the unit ball.
        d = bags.X.shape[1]
        if self.start == "ones":
            return [bags.X @ np.ones(d)]
        if self.start == "random":
            random = np.random.default_rng(self.random_state)
            return [bags.X @ random.standard_normal(d) for _ in range(self.restarts)]
        if self.start == "EMM" and np.abs(bags.X.mean(axis=0)).max() < 1e-9:
            # On centred rows EMM is constant. Its solver's errors must not choose the labels.
            return [np.zeros(len(bags.index))]
        estimate = {"LMM": self._bag_labels, "MM": homogeneous_labels, "EMM": mean_labels}
        return [problem.minimise(estimate[self.start](bags)[bags.index], SETTLED**2).z]

    def _alternate(self, problem: Problem, bags: Bags, z: Array) -> tuple[float, Array, Point]:
        """The objective, labels and model of the best round."""
        counts = bags.counts[:, 1].round()
        # AMMmax turns its model round at every step, so the one before last is the warm start.
        recent: deque[Point] = deque(maxlen=1 if self.mode == "min" else 2)
        seen: set[bytes] = set()
        best = None
        for _ in range(self.rounds or ROUNDS[self.mode]):
            labels = top_labels(z if self.mode == "min" else -z, bags, counts)
            key = np.packbits(labels > 0).tobytes()
            if key in seen:  # the rounds would only repeat from here
                break
            seen.add(key)
            point = problem.minimise(
                labels, SETTLED, recent[0] if len(recent) == recent.maxlen else None
            )
            recent.append(point)
            z, objective = point.z, problem.objective(point, labels)
            gain = np.inf if best is None else best[0] - objective
            if gain > 0:
                best = objective, labels, point
            if self.mode == "min" and gain < SETTLED * len(z):
                break
        assert best is not None
        return best
