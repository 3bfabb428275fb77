"""The symmetric proper losses of Patrini et al. (2014), Table 1.

Each splits into an even part, which needs no label, and a linear one: F(y z) = even(z) - y z, up to
a constant. `slope` is the derivative of `even`, and the expected label at the score z.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from llpbench.arrays import Array
from llpbench.jit import FLOAT, compiled, reads, writes


class Loss(NamedTuple):
    even: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    curvature: Callable[[Array], Array]  # the second derivative, as a function of the slope


@compiled(reads(FLOAT), writes(FLOAT))
def _fill_tanh(z: Array, out: Array) -> None:
    """Lambert's fraction p / q for tanh(z / 32), and then five times the double-angle formula."""
    for i in range(len(z)):
        x = min(abs(z[i]), 20.0) / 32
        y = x * x
        p = x * (2027025 + y * (270270 + y * (6930 + y * 36)))
        q = 2027025 + y * (945945 + y * (51975 + y * (630 + y)))
        for _ in range(5):
            p, q = 2 * p * q, p * p + q * q
        out[i] = np.copysign(min(p / q, 1.0), z[i])


def _tanh(z: Array) -> Array:
    """Without AVX-512, NumPy's own would take a third of a fit's time."""
    _fill_tanh(z, out := np.empty(len(z)))
    return out


def _log_2cosh(z: Array) -> Array:
    size = np.abs(z)
    return np.asarray(size - np.log((1 + _tanh(size)) / 2))  # never overflows


LOSSES = {
    "logistic": Loss(_log_2cosh, _tanh, lambda s: 1 - s * s),
    "square": Loss(lambda z: z * z / 2, np.positive, np.ones_like),
    "matsushita": Loss(
        lambda z: np.sqrt(1 + z * z),
        lambda z: z / np.sqrt(1 + z * z),
        lambda s: np.maximum(1 - s * s, 0) ** 1.5,
    ),
}
