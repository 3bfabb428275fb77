"""How far a reported count strays from its expectation mu = sum_i p_i:

    variance = v + effect v^2 + 2 scale^2,        v = sum_i p_i (1 - p_i).

The terms are the rows' own randomness; a shift of all the bag's logits, with variance `effect`,
for whatever bags differ in that the columns do not show; and Laplace noise added to the count.
"""

from dataclasses import dataclass

import numpy as np

from llpbench.arrays import Array

LEAST_VARIANCE = 0.02  # no count is so certain that one wrong row could dominate a fit


@dataclass
class Noise:
    effect: float = 0.0
    scale: float = 0.0

    def moments(self, sizes: Array, mu: Array, v: Array) -> tuple[Array, Array, Array]:
        """The mean and the variance of the reported count, and the slope of that mean in mu."""
        variance = v + self.effect * v**2
        if self.scale == 0:
            return mu, variance + LEAST_VARIANCE, np.ones_like(mu)
        # A noisy count was clipped to 0..size, which pulls it towards the middle and flattens its
        # response to mu. Noise passes 0 with probability exp(-k / scale) / 2; `low` is twice the
        # mean of that over a Poisson true count k, and `high` is the same for the other end.
        rate = -np.expm1(-1 / self.scale)
        low, high = np.exp(-rate * mu), np.exp(-rate * (sizes - mu))
        bias, slope = self.scale * (low - high) / 2, 1 - self.scale * rate * (low + high) / 2
        tails = (1 - rate) * (low * mu + high * (sizes - mu))
        added = self.scale**2 * (2 - low - high) - self.scale * tails - bias**2
        return mu + bias, slope**2 * variance + np.maximum(added, 0) + LEAST_VARIANCE, slope
