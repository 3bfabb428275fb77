"""The symmetric proper losses of Patrini et al. (2014), Table 1.

Each splits into an even part, which needs no label, and a linear one: F(y z) = even(z) - y z, up to
a constant. `slope` is the derivative of `even`, and the expected label at the score z.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from llpbench.arrays import Array


class Loss(NamedTuple):
    even: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    curvature: Callable[[Array], Array]  # the second derivative, as a function of the slope


def _log_2cosh(z: Array) -> Array:
    size = np.abs(z)
    return np.asarray(size - np.log((1 + np.tanh(size)) / 2))  # never overflows


LOSSES = {
    "logistic": Loss(_log_2cosh, np.tanh, lambda s: 1 - s * s),
    "square": Loss(lambda z: z * z / 2, np.positive, np.ones_like),
    "matsushita": Loss(
        lambda z: np.sqrt(1 + z * z),
        lambda z: z / np.sqrt(1 + z * z),
        lambda s: np.maximum(1 - s * s, 0) ** 1.5,
    ),
}
