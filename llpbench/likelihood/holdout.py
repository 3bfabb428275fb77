"""Hold some of the leading table's bags out of all the tables.

The other tables count the held-out rows too, and would give their classes away. So each loses what
those rows are expected to have added, given all the counts and no model. To first order, the counts
that remain are then independent of the held-out ones.
"""

import numpy as np

from llpbench.aggregates import Totals
from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.likelihood.link import base_logits, moments, probabilities
from llpbench.likelihood.tilt import posteriors


def implied_labels(totals: Totals) -> Array:
    """(m, K): the most even probabilities that agree with every table. They use no feature."""
    overall = probabilities(base_logits(totals)[None])
    return posteriors(np.repeat(overall, len(totals.index), axis=0), totals.tables)


class Holdout:
    def __init__(self, bags: Bags) -> None:
        self._bags, self._implied = bags, implied_labels(bags) if bags.others else np.empty(0)

    def without(self, held: Array) -> Bags:
        """The bags of the rows where `held` is false."""
        bags, kept = self._bags, np.flatnonzero(~held)
        implied = self._implied * held[:, None] if bags.others else self._implied
        others = (
            table.less(moments(implied, table)[0] * (table.denominators / table.sizes)[:, None])
            for table in bags.others
        )
        return Bags.over(
            bags.rows_of_X(kept), bags.of_rows(kept), [t.of_rows(kept) for t in others]
        )
