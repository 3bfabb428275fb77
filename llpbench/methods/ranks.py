"""The value of a given rank, for compiled loops that cannot afford a sort."""

from llpbench.arrays import Array
from llpbench.jit import FLOAT, INT, compiled, writes


@compiled(writes(FLOAT), INT, INT)
def select(values: Array, size: int, rank: int) -> tuple[float, int]:
    """The value at `rank` (from 0) of `values[:size]` in falling order, and how many of its equals
    come before it. Overwrites the values. The loops have no branch that depends on them."""
    state = size
    while True:
        state = (state * 1103515245 + 12345) % 2147483648  # a pivot that sorted input cannot defeat
        pivot = values[state % size]
        above = equal = 0
        for i in range(size):
            above += values[i] > pivot
            equal += values[i] == pivot
        if above <= rank < above + equal or equal == 0:
            return pivot, rank - above
        side = 1.0
        if rank >= above:
            side, rank = -1.0, rank - above - equal
        kept = 0
        for i in range(size):
            value = values[i]
            values[kept] = value
            kept += side * value > side * pivot
        size = kept
