"""The one solver under the mean-map family. For soft or hard labels y in [-1, 1] it minimises

    sum_i even(t.x_i) - m t.mu + (lam/2) |t|^2,        m mu = sum_i y_i x_i,

by Newton's method. Every estimate of the mean operator mu is such a weighted sum of the rows.
"""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from llpbench.arrays import Array
from llpbench.methods.mean_map.design import Design, Inverse
from llpbench.methods.mean_map.losses import Loss

MOST_STEPS = 500


class Point(NamedTuple):
    """Coordinates in a design, and the scores that they give."""

    u: Array  # (r,)
    z: Array  # (m,)
    inverse: Inverse  # of the last Hessian, which serves for the first step of a warm start


class Problem(NamedTuple):
    design: Design
    loss: Loss
    lam: float

    def objective(self, point: Point, labels: Array) -> float:
        u, z, _ = point
        ridge = self.lam / 2 * (u @ self.design.penalty(u))
        return float(self.loss.even(z).sum() - labels @ z + ridge)

    def minimise(self, labels: Array, tol: float, start: Point | None = None) -> Point:
        """Stop after a step that promised to lower the objective by less than `tol` a row."""
        design, loss, lam = self
        m, r = design.shape
        u, z, inverse = start or Point(np.zeros(r), np.zeros(m), design.inverse(np.ones(m), lam))
        slope = before = loss.slope(z)
        dz, promised = z, np.inf
        for _ in range(MOST_STEPS):
            ridge = lam * design.penalty(u)
            gradient = design.weighted_sum(slope - labels) + ridge
            # Far out, the objective is about as large as its penalty, and is only as precise.
            enough = tol * (m + ridge @ u)
            step = -inverse(gradient)
            if -gradient @ step / 2 > max(
                enough, promised / 10
            ):  # the old Hessian no longer serves
                # An estimated mu often drives the scores so far out that the loss is a kink at 0,
                # and the Hessian sees almost no row. Mixing in the secant over the last step counts
                # the rows that crossed it, and gives the true Hessian as the steps shrink.
                secant = np.abs(slope - before) / (np.abs(dz) + 1e-12)
                inverse = design.inverse((loss.curvature(slope) + secant) / 2, lam)
                step = -inverse(gradient)
            dz, promised, before = design.scores(step), float(-gradient @ step / 2), slope
            bend = lam * (step @ design.penalty(step))
            length, slope = _line_search(loss, z, dz, slope, -2 * promised, bend)
            dz *= length
            u, z = u + length * step, z + dz
            if length == 0 or promised < enough:
                break
        else:
            warnings.warn("The solver did not converge: scale X.", ConvergenceWarning, stacklevel=2)
        return Point(u, z, inverse)


def _line_search(
    loss: Loss, z: Array, dz: Array, slope: Array, descent: float, ridge: float
) -> tuple[float, Array]:
    """A step length at which the derivative along dz has shrunk enough, and the slopes there.

    `descent` is that derivative at 0, and `ridge` the penalty's second derivative.
    """
    offset = descent - slope @ dz
    low, high, length = 0.0, np.inf, 1.0
    for _ in range(60 if descent < 0 else 0):
        moved = loss.slope(z + length * dz)
        derivative = offset + moved @ dz + length * ridge
        if abs(derivative) <= -0.3 * descent:
            return length, moved
        low, high = (length, high) if derivative < 0 else (low, length)
        length -= derivative / ((loss.curvature(moved) * dz) @ dz + ridge)
        if not low < length < high:
            length = np.sqrt(low * high) if low else high / 8
    return 0.0, slope
