"""The label step of the alternating methods: the best labels of each bag, without a sort."""

import numpy as np

from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.jit import FLOAT, INT, compiled, reads, writes
from llpbench.methods.ranks import select


def top_labels(gain: Array, bags: Bags, counts: Array, price: Array | None = None) -> Array:
    """Labels y in {-1, 1} that maximise, in each bag j,

        sum of gain_i over its positives - price_j |number of positives - counts_j|.

    Without a price the counts, which must then be whole, are met exactly. Ties go to earlier rows.
    """
    if price is None:
        price = np.full(len(counts), np.inf)
    labels = np.empty(len(gain))
    _label(gain, bags.order, bags.starts, counts, price, labels, np.empty(len(gain)))
    return labels


@compiled(
    reads(FLOAT), reads(INT), reads(INT), reads(FLOAT), reads(FLOAT), writes(FLOAT), writes(FLOAT)
)
def _label(
    gain: Array,
    order: Array,
    starts: Array,
    counts: Array,
    price: Array,
    labels: Array,
    work: Array,
) -> None:
    # The objective is concave in the number of positives, so each row is judged alone: making it
    # positive earns the price while the bag is short of its count, and costs the price after that.
    for j in range(len(counts)):
        first, size, whole = starts[j], starts[j + 1] - starts[j], int(counts[j])
        cut, ties = -np.inf, 0
        if whole < size:
            for i in range(size):
                work[i] = gain[order[first + i]]
            cut, ties = select(work, size, whole)
        for i in range(first, first + size):
            value = gain[order[i]]
            cost = -price[j] if value > cut else price[j]
            if value == cut:
                if ties > 0:
                    cost = -price[j]
                elif ties == 0:
                    cost *= 1 - 2 * (counts[j] - whole)
                ties -= 1
            labels[order[i]] = 1.0 if value > cost else -1.0
