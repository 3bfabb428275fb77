"""How far a reported count strays from its expectation mu = sum_i p_i:

    variance = v + effect v^2 + 2 scale^2,        v = sum_i p_i (1 - p_i).

The terms are the rows' own randomness; a shift of all the bag's logits, with variance `effect`,
for whatever bags differ in that the columns do not show; and Laplace noise added to the count.
"""

from dataclasses import dataclass

import numpy as np

from llpbench.bags import Array, Bags
from llpbench.solvers.counts import WHOLE

LEAST_VARIANCE = 0.02  # no count is so certain that one wrong row could dominate a fit


@dataclass
class Noise:
    effect: float = 0.0
    scale: float = 0.0

    def residuals(self, counts: Array, sizes: Array, mu: Array, v: Array) -> tuple[Array, Array]:
        """An unbiased estimate of (true count - mu), and its variance."""
        residual, variance = counts - mu, v + self.effect * v**2 + LEAST_VARIANCE
        if self.scale == 0:
            return residual, variance
        # A noisy count was clipped to 0..size, which pulls it towards the middle and flattens
        # its response to mu. These are the moments of Laplace noise so clipped.
        below, above = mu / self.scale, np.maximum(sizes - mu, 0) / self.scale
        low, high = np.exp(-below), np.exp(-above)
        bias, slope = self.scale * (low - high) / 2, 1 - (low + high) / 2
        square = self.scale**2 * (2 - low * (1 + below) - high * (1 + above))
        return (residual - bias) / slope, variance + (square - bias**2) / slope**2


def is_noisy(bags: Bags) -> bool:
    """Whether the counts were rounded as shares, or perturbed: true ones are whole."""
    return bool(np.abs(bags.counts - bags.counts.round()).max() > WHOLE)
