"""Trees that learn what several tables say, and a model does not yet.

Given all the counts, each row has a posterior. The trees are fitted to those as to soft labels, so
their cost does not grow with the tables. No bag is held out, since that would hide whole cells of
every table. Large leaves hold the trees back instead.
"""

from typing import Any

import numpy as np

from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.likelihood.link import probabilities
from llpbench.likelihood.noise import Noise
from llpbench.likelihood.tilt import posteriors
from llpbench.methods.trees.boosting import TREES, Settings, Trees
from llpbench.methods.trees.merging import for_weights, merged

SETTINGS = Settings(rounds=100, rate=0.1, leaves=31)
LARGE_LEAVES = {"min_data_in_leaf": 200}


def refine(
    bags: Bags, start: Array, noise: Noise, random: np.random.Generator, categories: list[int]
) -> Trees:
    """Trees over `bags.X`, to be added to the (m, outputs) logits `start`."""
    import lightgbm

    bags, first, _ = merged(bags, start)
    start, outputs = start[first], start.shape[1]
    labels = posteriors(probabilities(start), bags.tables, noise.scale)[:, -outputs:]

    def objective(scores: Array, _: Any) -> tuple[Array, Array]:
        p = probabilities(start + scores.reshape(start.shape))[:, -outputs:]
        slope, curvature = bags.weighted(p - labels), bags.weighted(p * (1 - p) + 1e-9)
        return slope.reshape(scores.shape), curvature.reshape(scores.shape)

    params = SETTINGS.params(outputs, random) | for_weights(TREES | LARGE_LEAVES, bags)
    data = lightgbm.Dataset(bags.X, categorical_feature=categories, params=params)
    booster = lightgbm.Booster(params, data)
    if any(data.feature_num_bin(c) > 1 for c in range(data.num_feature())):
        for _ in range(SETTINGS.rounds):
            booster.update(fobj=objective)
    return Trees([booster.model_to_string()], np.zeros(outputs))
