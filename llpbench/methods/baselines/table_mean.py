"""The plain way to use several tables, which a joint fit has to beat."""

import numpy as np

from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags
from llpbench.methods.auto.estimator import AutoLLP


class TableMean(AutoLLP):
    """The mean of the logits of one `AutoLLP` for each table. The parameters are the same."""

    def _fit(self, bags: Bags) -> None:
        alone = [Bags.over(bags.X, table) for table in bags.tables if table.varies or table is bags]
        self.members_ = [AutoLLP(**self.get_params())._fit_checked(one) for one in alone]

    def _scores(self, X: Matrix) -> Array:
        return np.mean([member._scores(X) for member in self.members_], axis=0)
