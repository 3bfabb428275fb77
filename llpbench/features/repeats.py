"""Rows that each stand for several like them. Whatever is done here equals what would be done to
the rows written out. `repeats` is None where every row stands for one."""

import numpy as np

from llpbench.arrays import Array

MOST_SHUFFLED = 5_000_000


def total(rows: int, repeats: Array | None) -> int:
    return rows if repeats is None else int(repeats.sum())


def rows_at(places: Array, repeats: Array | None) -> Array:
    """The rows at some places among the written-out ones."""
    return places if repeats is None else np.searchsorted(np.cumsum(repeats), places, "right")


def drawn(rows: int, repeats: Array | None, size: int, random: np.random.Generator) -> Array:
    """A shuffled sample of up to `size` individuals, as their rows."""
    count = total(rows, repeats)
    if count > MOST_SHUFFLED:
        return rows_at(random.choice(count, size, replace=False), repeats)
    return rows_at(random.permutation(count)[:size], repeats)


def tally(values: Array, repeats: Array | None) -> tuple[Array, Array]:
    """The distinct numbers in rising order, and how many individuals have each."""
    known = ~np.isnan(values)
    if repeats is None:
        return np.unique(values[known], return_counts=True)
    distinct, positions = np.unique(values[known], return_inverse=True)
    return distinct, np.bincount(positions, repeats[known], len(distinct))
