"""LightGBM on the count likelihood: each tree fits (posterior given the counts) - (probability).

One booster is trained for each fold, on the other folds of bags. They advance together, stop when
the left-out bags' counts stop becoming likelier, and are averaged.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info

from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags
from llpbench.likelihood.counts import CountLikelihood
from llpbench.likelihood.holdout import Holdout
from llpbench.likelihood.link import probabilities
from llpbench.likelihood.noise import Noise
from llpbench.methods.trees.leaf_tables import LeafTables
from llpbench.methods.trees.merging import for_weights, merged

FOLDS, PATIENCE, LONGEST_UNCHECKED = 3, 20, 8
THREADED_CELLS = 100_000  # with fewer, threads would mostly wait for the interpreter
TREES: dict[str, Any] = {
    "objective": "none",
    "lambda_l2": 3,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "bin_construct_sample_cnt": 20_000,
}
# Gradients from counts are noisy, so splits on categories are held back more than by default.
TREES |= {"cat_smooth": 50, "min_data_per_group": 300, "max_cat_threshold": 8}


@dataclass(frozen=True)
class Settings:
    rounds: int
    rate: float
    leaves: int
    fastest: float = 0.5  # the most that large bags raise the rate to

    def params(self, outputs: int, random: np.random.Generator) -> dict[str, Any]:
        return {
            "learning_rate": self.rate,
            "num_leaves": self.leaves,
            "num_class": outputs,
            "seed": int(random.integers(2**30)),
            "num_threads": 1,  # so that results cannot depend on the machine
            "force_col_wise": True,  # or LightGBM would choose by timing both ways
            "feature_pre_filter": False,  # it fails on a table that is too small to split
            "verbose": -1,
        }


@dataclass
class Trees:
    """The mean of some boosters, plus a constant."""

    models: list[str]
    shift: Array  # (outputs,)

    def logits(self, X: Matrix) -> Array:
        """(m, outputs), to be added to the logits that boosting started from."""
        import lightgbm

        total = np.zeros((X.shape[0], len(self.shift)))
        for model in filter(None, self.models):  # "" is a booster without trees
            booster = lightgbm.Booster(model_str=model)
            total += np.reshape(booster.predict(X, raw_score=True, num_threads=1), total.shape)
        return total / max(len(self.models), 1) + self.shift

    def logits_of_codes(self, codes: Array) -> Array:
        """The same, for trees of at most 32 leaves that were grown on byte codes."""
        if not any(self.models):
            return self.logits(codes)
        return self._leaf_tables.logits(codes) / len(self.models) + self.shift

    @cached_property
    def _leaf_tables(self) -> LeafTables:
        return LeafTables(self.models, len(self.shift))


def boost(
    bags: Bags,
    fold: Array,
    starts: list[Array],
    noise: Noise,
    settings: Settings,
    random: np.random.Generator,
    categories: list[int],
) -> tuple[Trees, Array]:
    """The trees over `bags.X`, and each row's logits from the booster that left its bag out.

    `starts[f]` holds the (m, outputs) logits that fold f's booster adds to.
    """
    bags, first, run = merged(bags, *starts)
    starts = [start[first] for start in starts]
    # A count tells less about each row of a larger bag, so gradients shrink and steps must grow.
    rate = min(settings.rate * np.sqrt(bags.sizes.mean()), max(settings.rate, settings.fastest))
    params = settings.params(starts[0].shape[1], random) | for_weights(TREES, bags)
    params |= {"learning_rate": rate}
    row_fold, left_out = fold[bags.index], np.empty(starts[0].shape)
    counts, best, best_round = CountLikelihood(bags, noise), -np.inf, 0

    holdout = Holdout(bags)

    def member_of(f: int) -> _Member:
        seeded, out = params | {"seed": params["seed"] + f}, row_fold == f
        return _Member(seeded, holdout.without(out), bags.X[out], out, starts[f], noise, categories)

    with _side_by_side(bags.X.size) as each:
        members = list(each(member_of, range(len(starts))))
        done = 0
        while True:
            for member in members:
                left_out[member.out] = member.left_out_logits()
            if (likelihood := counts.of_held_out(probabilities(left_out))) > best:
                best, best_round, best_logits = likelihood, done, left_out.copy()
                shift = np.mean([member.shift for member in members], axis=0)
            left = min(settings.rounds, best_round + PATIENCE) - done
            if not (rounds := min(left, 1 + done // 4, LONGEST_UNCHECKED)):
                break
            list(each(partial(_Member.grow, rounds=rounds), members))
            done += rounds
    kept = [member.trees[best_round] for member in members]
    models = [
        member.booster.model_to_string(num_iteration=count) if count else ""
        for member, count in zip(members, kept, strict=True)
    ]
    return Trees(models, shift), best_logits[run]


@contextmanager
def _side_by_side(cells: int) -> Iterator[Any]:
    """A `map` for the folds, on a thread each if OpenMP may use several. That changes no result."""
    import lightgbm

    def quieten() -> None:  # LightGBM keeps its verbosity for each thread
        lightgbm.Dataset(np.zeros((1, 1)), params={"verbose": -1}).construct()

    pools = threadpool_info() if cells >= THREADED_CELLS else []
    threads = min(
        (pool["num_threads"] for pool in pools if pool["user_api"] == "openmp"), default=1
    )
    with ThreadPoolExecutor(FOLDS, initializer=quieten) as executor:
        yield executor.map if threads > 1 else map


def supervised(
    X: Matrix, labels: Array, start: Array, settings: Settings, random: np.random.Generator
) -> Trees:
    """Ordinary boosting on labels 0..K-1, from the (outputs,) logits `start`."""
    import lightgbm

    params = settings.params(len(start), random)
    params["objective"] = "binary" if len(start) == 1 else "multiclass"
    data = lightgbm.Dataset(X, labels, init_score=np.repeat(start, len(labels)))
    return Trees([lightgbm.train(params, data, settings.rounds).model_to_string()], 0 * start)


class _Member:
    """The booster of one fold."""

    def __init__(
        self,
        params: dict[str, Any],
        kept: Bags,
        left_out: Matrix,
        out: Array,
        start: Array,
        noise: Noise,
        categories: list[int],
    ) -> None:
        import lightgbm

        self.out, inside = np.flatnonzero(out), np.flatnonzero(~out)
        self.counts = CountLikelihood(kept, noise)
        self.start, self.start_out = start[inside], start[self.out]
        self.shift = np.zeros(start.shape[1])
        self.trees = [0]  # how many there were after each round; a round may find no split
        # Each fold bins its own rows: with `Dataset.subset`, LightGBM 4.7 crashes on census.
        data = lightgbm.Dataset(kept.X, categorical_feature=categories, params=params)
        self.booster = lightgbm.Booster(params, data)
        self.can_split = any(data.feature_num_bin(c) > 1 for c in range(data.num_feature()))
        self.booster.add_valid(data.create_valid(left_out, params=data.params), "left out")

    def grow(self, rounds: int) -> None:
        for _ in range(rounds):
            if self.can_split:
                self.booster.update(fobj=self._objective)
            self.trees.append(self.booster.current_iteration())

    def left_out_logits(self) -> Array:
        seen = []

        def keep(scores: Array, _: Any) -> tuple[str, float, bool]:
            seen.append(scores.reshape(self.start_out.shape))
            return "", 0.0, False

        self.booster.eval_valid(keep)  # the only public way to LightGBM's running scores
        return self.start_out + self.shift + seen[0]

    def _objective(self, scores: Array, _: Any) -> tuple[Array, Array]:
        outputs = len(self.shift)
        p = probabilities(self.start + self.shift + scores.reshape(self.start.shape))
        gain = self.counts.gradient(p)[:, -outputs:]
        curvature = self.counts.totals.weighted(p[:, -outputs:] * (1 - p[:, -outputs:]) + 1e-9)
        # Counts pin down a shift of all the logits far better than anything else, and the raised
        # rate would overshoot it. So it takes its own Newton step, and the trees fit the rest.
        step = (gain.sum(axis=0) / curvature.sum(axis=0)).clip(-1, 1)
        self.shift += step * (1 - 1 / outputs if outputs > 1 else 1)
        return (curvature * step - gain).reshape(scores.shape), curvature.reshape(scores.shape)
