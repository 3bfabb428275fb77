"""every estimator's fit and predict, in supervised logistic regressions on the same rows"""

from functools import partial

from sklearn.linear_model import LogisticRegression

import llpbench
from benchmarks.common import fastest, simulated

NAMES = [
    "MeanMap",
    "LMM",
    "AMM",
    "EasyLLP",
    "BagRidge",
    "InvCal",
    "PropMatch",
    "CountLinear",
    "ConvPSVM",
    "AlterPSVM",
    "LLPELM",
    "CountBoost",
    "AutoLLP",
]
INPUTS = {  # rows, bags, features
    "small dense": (1000, 50, 20),
    "small sparse": (1000, 50, 2000),
    "large dense": (30_000, 600, 50),
    "large sparse": (30_000, 600, 5000),
}


def main() -> None:
    for label, shape in INPUTS.items():
        X, bags, proportions, y = simulated(*shape)
        repeats = 5 if len(y) < 10_000 else 1
        supervised = partial(LogisticRegression(max_iter=1000).fit, X, y)
        print(f"{label}: {shape[0]:,} rows, {shape[1]:,} bags, {shape[2]:,} features")
        for name in NAMES:
            model = getattr(llpbench, name)()
            calls = partial(model.fit, X, bags, proportions), partial(model.predict, X)
            fit, predict = fastest(*calls, repeats=repeats)
            (unit,) = fastest(supervised, repeats=3)
            print(
                f"  {name:12} fit {fit / unit:7.2f} x ({fit:.3f} s), predict {predict:.3f} s, "
                f"accuracy {model.score(X, y):.2f}",
                flush=True,
            )
