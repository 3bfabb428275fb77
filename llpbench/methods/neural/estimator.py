"""A network, trained on any of the losses. PyTorch is imported only to fit or to predict."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import AfterValidator
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from llpbench import extras
from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags
from llpbench.console import Progress
from llpbench.errors import InputError, UnusableError
from llpbench.likelihood.link import base_logits
from llpbench.methods.base import Count, LLPClassifier, NonNegative, Positive, Seed, estimator

OWN = "your own"  # what a model file holds for `network`, beside that network's weights
WIDE = 500  # features, from which bfloat16 saves more than its conversions cost
SAMPLE = 2000  # images, for their mean and spread


def _is_network(value: Any) -> Any:
    if not callable(value) and value not in ("auto", "mlp", "cnn"):
        raise ValueError("should be 'auto', 'mlp', 'cnn' or a torch module")
    return value


@estimator
class NeuralLLP(LLPClassifier):
    """A network that learns from bags. It needs the `neural` extra.

    X is a table of numbers, or images of shape (m, h, w) or (m, h, w, channels), in any units.

    Parameters
    ----------
    network : `mlp`, `cnn`, or `auto` for the one that suits X. Or your own torch module, which is
        copied; or a function `(shape, classes)` that builds one. Yours gets standardised rows, or
        images as (r, channels, h, w), and gives a logit for each class.
    loss : see docs/neural.md. Only `count` takes weights, ranges and samples.
    hidden : the widths of the dense layers.
    epochs, batch_size : a step has at least four whole bags, and otherwise about this many rows.
    learning_rate : AdamW's. By default 0.001; or for the cnn 0.005, and less in bags of over 80.
    weight_decay : by default 1 for the mlp, and otherwise 0.05.
    flip : whether images may be mirrored left to right. They are always shifted a little.
    early_stopping : whether held-out bags may end the training sooner. It needs 250 bags.
    random_state : the same seed gives the same model, on the same machine and threads.

    Attributes
    ----------
    epochs_ : those behind the fitted weights.
    module_ : the fitted torch module, on the CPU.

    Examples
    --------
    >>> model = NeuralLLP(network="cnn", loss="count", random_state=0).fit(images, bags, shares)
    >>> model.predict(new_images)
    """

    network: Annotated[Any, AfterValidator(_is_network)] = "auto"
    loss: Literal["count", "dllp", "vat", "rot", "llpfc", "easy"] = "count"
    hidden: list[Count] | tuple[Count, ...] = (256,)
    epochs: Count = 70
    batch_size: Count = 256
    learning_rate: Positive | None = None
    weight_decay: NonNegative | None = None
    flip: bool = False
    early_stopping: bool = True
    random_state: Seed = 0

    calibrated: ClassVar[bool] = True
    fits_counts: ClassVar[bool] = True
    takes_images: ClassVar[bool] = True
    _FLOATS: ClassVar[Any] = [np.float64, np.float32]

    @classmethod
    def cannot_use(cls, bags: Bags) -> list[str]:
        extras.require("torch", "A network")
        return [need for need in bags.needs if need == "several tables"]

    def _fit(self, bags: Bags) -> None:
        import torch

        from llpbench.methods.neural import losses, networks, training

        if bags.needs and self.loss != "count":
            raise UnusableError(f"The {self.loss} loss cannot use {bags.needs[0]}; count can.")
        self.shape_, (self.shift_, self.scale_) = bags.X.shape[1:], _units(bags.X)
        self.classes_, random = bags.classes, np.random.default_rng(self.random_state)
        device = networks.best_device()
        inputs = networks.Inputs(bags.X, self.shift_, self.scale_, device)
        is_large = self._kind == "cnn" or (self._kind == "mlp" and np.prod(self.shape_) >= WIDE)
        inputs.prepare(half := bool(is_large and networks.has_fast_bfloat16(device)))
        is_image = len(self.shape_) == 3
        rate, decay = _usual_rate_and_decay(self._kind, bags)
        with _repeatable(int(random.integers(2**31))):
            network = self._built().to(device)
            _require_logits(network, inputs, len(bags.classes))
            if isinstance(self.network, str):
                logits = np.append(0, base_logits(bags))[-len(bags.classes) :]
                network[-1].bias.data = torch.tensor(logits, dtype=torch.float32, device=device)
            trainer = training.Trainer(
                network,
                inputs,
                bags.unrounded(),
                losses.LOSSES[self.loss],
                self.epochs,
                self.batch_size,
                self.learning_rate or rate,
                decay if self.weight_decay is None else self.weight_decay,
                partial(networks.augmented, flip=self.flip) if is_image else lambda x: x,
                half,
                random,
                Progress("Epoch", self.epochs),
            )
            self.epochs_ = trainer.run(self.early_stopping)
        self.weights_ = {name: one.cpu().numpy() for name, one in network.state_dict().items()}

    @property
    def _kind(self) -> Any:
        return (
            ("cnn" if len(self.shape_) == 3 else "mlp") if self.network == "auto" else self.network
        )

    def _built(self) -> Any:
        import torch

        from llpbench.methods.neural import networks

        shape, classes = (self.shape_[-1], *self.shape_[:-1]), len(self.classes_)
        if self._kind == "mlp":
            return networks.mlp(int(np.prod(shape)), self.hidden, classes)
        if self._kind == "cnn":
            if len(shape) != 3:
                raise InputError("A cnn needs images, of shape (m, h, w) or (m, h, w, channels).")
            return networks.cnn(shape, self.hidden, classes).to(memory_format=torch.channels_last)
        if self.network == OWN:
            raise InputError(
                "This model was fitted with your own network, whose code a model file cannot hold. "
                "Give it again: model.set_params(network=...)."
            )
        is_module = isinstance(self.network, torch.nn.Module)
        try:
            return deepcopy(self.network) if is_module else self.network(shape, classes)
        except TypeError as error:
            raise InputError(
                f"Give network a module, or a function (shape, classes): {error}"
            ) from error

    @property
    def module_(self) -> Any:
        extras.require("torch", "A network")
        import torch

        with torch.random.fork_rng([]):
            network = self._built()
        try:
            network.load_state_dict({k: torch.tensor(one) for k, one in self.weights_.items()})
        except RuntimeError:
            raise InputError(
                "The network is not the one that these weights were fitted to."
            ) from None
        return network.eval()

    def storable(self) -> NeuralLLP:
        return self if isinstance(self.network, str) else copy(self).set_params(network=OWN)

    def _scores(self, X: Matrix) -> Array:
        network = self.module_
        from llpbench.methods.neural import networks

        inputs = networks.Inputs(X, self.shift_, self.scale_, networks.best_device())
        logits = inputs.logits(network.to(inputs.device), np.arange(X.shape[0])).double()
        if logits.shape[1] == 2:
            return np.asarray(logits[:, 1] - logits[:, 0])
        return np.asarray(logits.log_softmax(1))

    def _checked_rows(self, X: Matrix, reset: bool) -> Matrix:
        """Images keep their type, and have their channels last."""
        X = X.detach().cpu().numpy() if hasattr(X, "detach") else X
        X = np.asarray(X) if isinstance(X, list) else X
        if np.ndim(X) <= 2:
            if reset or len(self.shape_) == 1:
                return super()._checked_rows(X, reset)
        elif np.ndim(X) == 3:
            X = X[..., None]
        if not reset and np.shape(X)[1:] != tuple(self.shape_):
            raise InputError(
                f"Each row has the shape {np.shape(X)[1:]}, but the fit's had {self.shape_}."
            )
        if X.ndim != 4 or X.shape[3] > 4 >= X.shape[1]:
            raise InputError(
                f"Images must be (m, h, w) or (m, h, w, channels), not {X.shape}. If the channels "
                "come first, give np.moveaxis(images, 1, -1)."
            )
        if X.dtype.kind not in "biuf" or not X.size or not np.isfinite([X.min(), X.max()]).all():
            raise InputError("Images must hold finite numbers.")
        if not reset:
            _require_same_units(X, self.shift_, self.scale_)
        return X


@estimator
class OracleNet(NeuralLLP):
    """The same network on true labels: in bags of one row, `dllp` is the cross-entropy."""

    loss: Literal["dllp"] = "dllp"

    supervised: ClassVar[bool] = True


def _usual_rate_and_decay(kind: Any, bags: Bags) -> tuple[float, float]:
    """At its full rate, the cnn would learn large bags by heart."""
    if kind != "cnn":
        return 0.001, 1.0 if kind == "mlp" else 0.05
    return 0.005 / max(1, len(bags.index) / len(bags.sizes) / 80) ** 0.5, 0.05


def _units(X: Matrix) -> tuple[Array, Array]:
    """The shift and scale of each column, or of each channel. Indicators are not stretched, or a
    rare level would outweigh all else."""
    if X.ndim == 4:
        sample = X[:: max(1, len(X) // SAMPLE)]
        mean, spread = sample.mean((0, 1, 2), np.float64), sample.std((0, 1, 2), np.float64)
        return mean.astype(np.float32), np.where(spread > 0, spread, 1).astype(np.float32)
    if sparse.issparse(X):
        mean, variance = mean_variance_axis(X.astype(float, copy=False), 0)
    else:  # in parts that stay in the cache
        mean, parts = X.mean(0, float), np.array_split(X, len(X) // 256 + 1)
        variance = sum(np.square(part - mean).sum(0) for part in parts) / len(X)
    is_indicator = np.isclose(variance, mean * (1 - mean), 1e-9, 0)
    return mean, np.where(is_indicator | (variance <= 1e-24 * mean**2), 1, np.sqrt(variance))


def _require_same_units(images: Array, shift: Array, scale: Array) -> None:
    """Pixels from 0 to 1 beside fitted ones up to 255 would give confident wrong answers."""
    fitted, largest = (
        float(np.max(np.abs(shift) + scale)),
        float(max(images.max(), -1.0 * images.min())),
    )
    if 0 < largest < fitted / 30 or largest > 100 * fitted:
        raise InputError(
            f"These pixels reach {largest:.3g}, where the fitted ones were about {fitted:.3g}. "
            "Give them in the same units."
        )


def _require_logits(network: Any, inputs: Any, classes: int) -> None:
    try:
        found = tuple(inputs.logits(network, np.arange(2)).shape)
    except RuntimeError as error:
        shape = tuple(inputs[np.arange(2)].shape[1:])
        raise InputError(f"The network cannot take rows of shape {shape}: {error}") from None
    if found != (2, classes):
        raise InputError(
            f"The network must give {classes} logits a row, not the shape {found[1:]}."
        )


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """Seed PyTorch, and leave the caller's generators as they were."""
    import torch

    with torch.random.fork_rng(), torch.backends.cudnn.flags(True, deterministic=True):
        torch.manual_seed(seed)
        yield
