"""AutoLLP on adult, in default supervised LightGBM fits on the same rows"""

from functools import partial

from lightgbm import LGBMClassifier

from benchmarks.common import fastest, fold, show
from llpbench import AutoLLP
from llpbench.datasets.bagging import Bagging


def main() -> None:
    random = [Bagging("random", number=size) for size in (2, 8, 32, 128, 512, 4096)]
    for bagging in [
        *random,
        Bagging("feature", (("education",),)),
        Bagging("feature", (("native-country",),)),
    ]:
        data = fold("adult", bagging)
        bags = data.bags(data.raw[0])
        ours, unit = fastest(
            partial(AutoLLP().fit, bags.X, bags.index, bags.positive),
            partial(LGBMClassifier(n_jobs=1, verbose=-1).fit, bags.X, data.train_labels),
            repeats=3,
        )
        show(bagging.name, f"{ours / unit:.1f} x ({ours:.2f} s)", "at most 30", ours <= 30 * unit)
