"""AutoLLP, in default supervised LightGBM fits on the same rows"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

from benchmarks.common import fastest, fold, show
from llpbench import AutoLLP
from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.datasets.bagging import Bagging
from llpbench.errors import InputError

MOST_FITS = 6


def in_random_bags(X: Array, labels: Array, size: int) -> tuple[Bags, Array]:
    index = np.random.default_rng(0).permutation(len(X)) // size
    shares = pd.crosstab(index, labels, normalize="index").to_numpy()
    return Bags.build(X, index, shares), labels


def made_up(rows: int, columns: int, classes: int) -> tuple[Array, Array]:
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    logits = np.c_[X[:, :10], X[:, :5] * X[:, 5:10]] @ random.normal(0, 0.7, (15, classes))
    return X, (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


def cases() -> Iterator[tuple[str, Bags, Array]]:
    for name, bagging in [
        *(("adult", Bagging("random", number=size)) for size in (2, 8, 32, 128, 512, 4096)),
        ("adult", Bagging("feature", (("native-country",),))),
        *(("census", Bagging("random", number=size)) for size in (2, 32)),
        *(("satimage", Bagging("random", number=size)) for size in (2, 32)),
    ]:
        data = fold(name, bagging)
        yield f"{name}, {bagging.name}", data.bags(data.raw[0]), data.train_labels
    for rows, columns, classes in (30_000, 20, 10), (5000, 590, 2):
        for size in 2, 8, 64:
            name = f"{rows:,} x {columns}, {classes} classes, random:{size}"
            yield name, *in_random_bags(*made_up(rows, columns, classes), size)
    try:
        data = fold("fashion_mnist", Bagging("random", number=128))
    except InputError:
        return
    pixels = data.encoded[0][:10_000].reshape(10_000, -1)
    yield "Fashion-MNIST, 10,000 rows", *in_random_bags(pixels, data.train_labels[:10_000], 32)


def main() -> None:
    for name, bags, labels in cases():
        ours, unit = fastest(
            partial(AutoLLP().fit, bags.X, bags.index, bags.proportions),
            partial(LGBMClassifier(n_jobs=1, verbose=-1).fit, bags.X, labels),
            repeats=3 if bags.X.size < 1e6 and len(bags.classes) == 2 else 1,
        )
        met = ours <= MOST_FITS * unit
        show(name, f"{ours / unit:.1f} x ({ours:.2f} s)", f"at most {MOST_FITS}", met)
