"""EasyLLP (Busa-Fekete et al. 2023): train on the soft label m_j (p_j - P) + P.

P is the overall proportion. The loss is linear in the label, so this is one more estimate of the
mean operator. It is unbiased for random bags only.
"""

from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.methods.mean_map.estimators import MeanMap, mean_labels


class EasyLLP(MeanMap):
    """The parameters are those of `MeanMap`."""

    def _bag_labels(self, bags: Bags) -> Array:
        overall = mean_labels(bags)
        return overall + bags.sizes * (2 * bags.positive - 1 - overall)
