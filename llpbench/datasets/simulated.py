"""The papers' simulated domains. Each has the columns x1, x2, bag and class."""

import numpy as np
import pandas as pd

from llpbench.arrays import Array


def _table(points: Array, bags: Array, labels: Array) -> pd.DataFrame:
    return pd.DataFrame({"x1": points[:, 0], "x2": points[:, 1], "bag": bags, "class": labels})


def two_bags() -> pd.DataFrame:
    """The toy of Yu et al. (2013): the bag with more positives has the more negative mean."""
    sizes = [60, 40, 40, 60]
    centres = np.repeat([[-0.26, -0.28], [0.66, 0.68], [-0.65, -0.64], [0.26, 0.25]], sizes, axis=0)
    spread = np.repeat([0.10, 0.16, 0.15, 0.10], sizes)[:, None]
    points = np.random.default_rng(0).normal(centres, spread)
    return _table(points, np.repeat([1, 1, 2, 2], sizes), np.repeat([1, 0, 1, 0], sizes))


def shifted_bags(shift: float, seed: int) -> pd.DataFrame:
    """Figure 1(a) of Patrini et al.: 16 bags of 100 points around (1, 1) and (-1, -1).

    Each bag is moved along x1 by its own offset, evenly spaced in [-shift, shift], so the class
    means differ between bags. The paper's offsets and proportions are not published.
    """
    random = np.random.default_rng(seed)
    bags = np.repeat(np.arange(16), 100)
    labels = (random.random(len(bags)) < random.uniform(0.1, 0.9, 16)[bags]).astype(int)
    points = random.normal(2 * labels[:, None] - 1, 1, (len(bags), 2))
    points[:, 0] += np.linspace(-shift, shift, 16)[bags]
    return _table(points, bags + 1, labels)
