"""From typed rows in bags to a model: encode, tune by the proportions, and fit."""

import math
import warnings

import numpy as np

from llpbench.analysis.model import TableModel
from llpbench.bags import Bags
from llpbench.errors import ColumnWarning, ConstantModelWarning, InputError, suggest
from llpbench.features.contents import ImageStack
from llpbench.features.encoder import MOST_LEVELS, Encoder
from llpbench.features.images import Pixels
from llpbench.features.schema import Schema
from llpbench.methods import adapter
from llpbench.methods.names import METHODS
from llpbench.methods.objects import grid_points
from llpbench.selection.search import Failures, held_out_errors
from llpbench.selection.splits import holds_out_whole_bags

FOLDS = 5


def learner_of(method: str, seed: int, noisy: bool) -> adapter.Learner:
    if method not in METHODS:
        raise InputError(f"{method!r} is not a method. {suggest(method, METHODS)}")
    learner = adapter.Learner(METHODS[method].load(), dict(METHODS[method].params), seed)
    if "noisy" in learner.make({}).get_params():
        learner.params["noisy"] = noisy
    if learner.has("supervised"):
        raise InputError(f"{method} needs every row's label, so only experiments can run it.")
    return learner


def trained(bags: Bags, schema: Schema, method: str, learner: adapter.Learner) -> TableModel:
    """Encode the typed table `bags.X`, tune the method by the proportions, and fit it."""
    encoder = _encoder(bags, schema, learner)
    encoded = bags.with_rows(encoder.transform(bags.X)) if encoder else bags
    grid = grid_points(METHODS[method].grid)
    point, whole = grid[0], holds_out_whole_bags(len(bags.sizes))
    with warnings.catch_warnings():  # the schema and the verdict say these in their own words
        warnings.simplefilter("ignore", ColumnWarning)
        warnings.simplefilter("ignore", ConstantModelWarning)
        if len(grid) > 1:
            errors = held_out_errors(learner, grid, encoded, FOLDS, FOLDS, whole, Failures())
            point = grid[np.nanargmin(errors)]
        return TableModel(
            method, schema, encoder, learner.fit(encoded, point), bags.classes.tolist()
        )


def _encoder(bags: Bags, schema: Schema, learner: adapter.Learner) -> Encoder | ImageStack | None:
    if learner.has("encodes"):
        return None
    if learner.has("takes_images") and isinstance((first := schema.used[0]).step, Pixels):
        return ImageStack(first.name, first.step)
    # The count methods' ridge shrinks any number of levels, at no cost for each.
    levels = math.inf if learner.has("fits_counts") else MOST_LEVELS
    return Encoder.fit(bags.X, repeats=bags.repeats, most_levels=levels)
