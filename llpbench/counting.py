"""From counts as they are published, with their ranges and noise, to `Totals`."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from llpbench.aggregates import Totals
from llpbench.arrays import Array
from llpbench.errors import InputError


class AddedNoise(NamedTuple):
    """What the publisher added to each count."""

    kind: Literal["laplace", "gaussian"]
    scale: float  # Laplace's b, or the standard deviation. NaN if it is not known

    @classmethod
    def parse(cls, text: object) -> AddedNoise:
        kind, _, scale = "".join(str(text).lower().split()).partition(":")
        try:
            if kind in ("laplace", "gaussian") and 0 < float(scale) < 1e12:
                return cls("laplace" if kind == "laplace" else "gaussian", float(scale))
        except ValueError:
            pass
        raise InputError(f"The noise {text!r} should be like laplace:10 or gaussian:5.")

    @property
    def variance(self) -> float:
        return self.scale**2 * (2 if self.kind == "laplace" else 1)

    def reach(self, chance: float) -> float:
        """A size that the noise passes with at most this chance."""
        tail = -math.log(chance)
        return self.scale * (tail if self.kind == "laplace" else math.sqrt(2 * tail))

    def drawn(self, shape: tuple[int, ...], random: np.random.Generator) -> Array:
        return (random.laplace if self.kind == "laplace" else random.normal)(0, self.scale, shape)

    def __str__(self) -> str:
        return f"{self.kind}:{self.scale:g}"


def totals_of_counts(
    index: Array,
    low: Array,
    high: Array,
    sizes: Array,
    classes: Array,
    noise: AddedNoise | None = None,
    **rest: Any,
) -> Totals:
    """Each of the (n, K) counts lies from `low` to `high`, and a bag's add up to its size.

    A count that was not published, such as that of a remainder, has infinite ends.
    The `rest` are further fields of `Totals`.
    """
    size, published = sizes[:, None], np.isfinite(low)
    hidden = low < high
    low, high = (
        np.where(hidden, np.clip(size - _sum_of_others(other, end), low, high), low)
        for other, end in [(high, np.inf), (low, -np.inf)]
    )
    hidden = low < high
    low, high = (np.where(hidden, end.clip(0, size), end) / size for end in (low, high))
    # Noisy counts miss the size, and that error is shared among them.
    excess = (low.sum(axis=1, keepdims=True) - 1) * ~hidden.any(axis=1, keepdims=True)
    if noise:
        low, high = (end - excess / len(classes) for end in (low, high))
        counted = published.sum(axis=1, keepdims=True)
        times = np.where(published, 1 - (counted == len(classes)) / len(classes), counted)
        rest["added"] = noise.variance * np.maximum(times, 0.5) / size**2
        rest["laplace"] = noise.kind == "laplace" and counted.max() == 1  # a sum of them is not
    else:
        low, high = (end / (1 + excess) for end in (low, high))  # shares that were rounded
    if not (low < high).any():
        return Totals(index, low, classes, **rest)
    return Totals(index, _guess(low, high, sizes), classes, low=low, high=high, **rest)


def _sum_of_others(ends: Array, infinity: float) -> Array:
    finite = np.where(np.isfinite(ends), ends, 0)
    open_ended = np.isinf(ends).sum(axis=1, keepdims=True) - np.isinf(ends) > 0
    return np.where(open_ended, infinity, finite.sum(axis=1, keepdims=True) - finite)


def _guess(low: Array, high: Array, sizes: Array) -> Array:
    """Shares within the ranges that are near the overall ones, and sum to 1."""
    overall = np.average((low + high) / 2, axis=0, weights=sizes * (1.001 - (high - low).max(1)))
    shares = np.clip(overall, low, high)
    missing = 1 - shares.sum(axis=1, keepdims=True)
    room = np.where(missing > 0, high - shares, shares - low)
    return shares + missing * room / room.sum(axis=1, keepdims=True).clip(1e-300)
