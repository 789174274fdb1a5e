"""How the ready-made committee sizes and trains its networks."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._networks.training.output_layers import OutputLayer
from .._networks.training.settings import NetworkSettings, Optimiser, Start, Stopping

INIT_RANGE = 0.25  # above Glorot's, which starts SiLU networks nearly linear
WARMUP_STEPS = 50
AVERAGING = 4.0
MAX_CHECKS = 100  # of the validation loss, in one member's training
PATIENCE = 0.15  # as a share of the epochs
MAX_EPOCHS = 400
MAX_BIN_INPUTS = 1024  # over all columns
LEAST_SHARD_ROWS = 100
MOST_POOLED_SHARDS = 3  # for whose rows together a network on one shard gets steps
MANY_ROWS = 20_000  # past this, the rows themselves do more of the regularising
N_STEPS = 2000  # of a network, on a table of up to MANY_ROWS


class Effort(NamedTuple):
    """What ``effort`` sets for the folds and the networks.

    Attributes
    ----------
    n_folds : tuple of int
        For a small, a middling and a large table. More leave more rows to train on, and
        members are cheapest, and differ most, on a small table.
    n_refits : tuple of int
        Likewise, the members that train on all the rows, which the kinds share by weight.
    evidence : float
        The effective rows that it is enough to hold out. Further folds get no members.
    other_kinds : tuple of str
        The further networks to try, one of each for each fold.
    n_pasted : int
        About how many members the shards of a Dask table get together.
    share_of_steps, most_units
        Bounds on a network's training, and on its layers.
    """

    n_folds: tuple[int, int, int]
    n_refits: tuple[int, int, int]
    evidence: float
    other_kinds: tuple[str, ...]
    n_pasted: int
    share_of_steps: float = 1.0
    most_units: int = 128


EFFORTS = {
    "fast": Effort(
        (5, 5, 5), (3, 1, 1), 1000, (), 16, share_of_steps=0.4, most_units=64
    ),
    "balanced": Effort((10, 5, 5), (6, 3, 2), 1500, ("deep", "gentle"), 32),
    "best": Effort(
        (10, 5, 5), (24, 12, 6), 30_000, ("deep", "gentle", "wide", "noisy", "long"), 64
    ),
}


class Overrides(NamedTuple):
    """The user's parameters that concern the members. None leaves a choice to us."""

    effort: str = "balanced"
    n_networks: int | None = None
    hidden_layer_sizes: tuple[int, ...] | None = None
    n_epochs: int | None = None
    n_shards: int = 1  # that members like these are trained on
    deadline: float = math.inf  # of the planning, as a time of time.monotonic


@dataclass(frozen=True)
class Hyperparameters:
    """One way to train a member.

    Attributes
    ----------
    rate, weight_decay, dropout, init_range
        As in the MLPs.
    scale_rate : float
        The input scales' rate, as a multiple of ``rate``. High, it lets a few inputs
        dominate; low, it spreads the weight over many.
    value_scale, bin_scale : float
        Where the input scales start. With a ``bin_scale`` of 0 the bins are not read.
    """

    rate: float
    weight_decay: float
    dropout: float
    scale_rate: float
    value_scale: float = 1.0
    bin_scale: float = 1.0
    init_range: float = INIT_RANGE

    def for_rows(self, n_rows: int) -> "Hyperparameters":
        """Ease off on a large table."""
        share = min(math.sqrt(MANY_ROWS / n_rows), 1)
        return replace(
            self, weight_decay=share * self.weight_decay, dropout=share * self.dropout
        )


# Half the usual networks are smooth and half are sharp. Which does better varies from table to
# table, and their mean is close to the better of the two.
CLASS_HYPERPARAMETERS = (
    Hyperparameters(
        rate=0.01, weight_decay=0.3, dropout=0.15, scale_rate=2, bin_scale=0.2
    ),
    Hyperparameters(
        rate=0.015, weight_decay=0.4, dropout=0.15, scale_rate=25, bin_scale=0.3
    ),
)
NUMBER_HYPERPARAMETERS = (
    Hyperparameters(
        0.01,
        weight_decay=0.3,
        dropout=0.05,
        scale_rate=3,
        value_scale=0.5,
        bin_scale=0.3,
    ),
    Hyperparameters(0.01, weight_decay=0.1, dropout=0.0, scale_rate=20, bin_scale=0.7),
)


class NetworkKind(NamedTuple):
    """A further kind of network. Its layers and its epochs are multiples of the usual."""

    hyperparameters: Hyperparameters
    layers: tuple[int, ...]
    share_of_epochs: float = 1.0
    is_for_noise: bool = False


# Without bins to overfit first, a deep network finds fine contrasts between correlated columns.
# A gentle one starts nearly deaf and learns which few inputs to hear, as noisy tables need.
OTHER_KINDS = {
    "deep": NetworkKind(
        Hyperparameters(0.005, 0.1, 0.0, 2, bin_scale=0, init_range=0.15), (1, 1, 1)
    ),
    "gentle": NetworkKind(
        Hyperparameters(0.003, 1.0, 0.1, 40, value_scale=0.15, bin_scale=0.05),
        (1, 1),
        share_of_epochs=0.5,
        is_for_noise=True,
    ),
    "wide": NetworkKind(
        Hyperparameters(0.01, 0.3, 0.0, 1, bin_scale=0.1, init_range=0.5), (3,)
    ),
    "long": NetworkKind(NUMBER_HYPERPARAMETERS[1], (1, 1, 1), share_of_epochs=3),
    "noisy": NetworkKind(
        Hyperparameters(0.01, 1.0, 0.3, 2, bin_scale=0.3), (1, 1), is_for_noise=True
    ),
}
NOISE_HYPERPARAMETERS = Hyperparameters(
    0.01, weight_decay=0.3, dropout=0.0, scale_rate=10, init_range=0.1
)


@dataclass(frozen=True)
class Sizes:
    """What follows from the shape of the data."""

    hidden_layer_sizes: tuple[int, ...]
    batch_size: int
    n_epochs: int


def choose_folds(n_rows: int, overrides: Overrides) -> int:
    """Return the number of folds, which follows the user's number of networks if given."""
    if overrides.n_networks:
        return 10 if overrides.n_networks >= 20 else 5
    return _by_size(EFFORTS[overrides.effort].n_folds, n_rows)


def choose_refits(n_rows: int, overrides: Overrides) -> int:
    """Return how many members train on all the rows, of a kind that has all the weight."""
    return _by_size(EFFORTS[overrides.effort].n_refits, n_rows)


def _by_size(counts: tuple[int, int, int], n_rows: int) -> int:
    small, middling, large = counts
    if n_rows <= 2500:
        return small
    return middling if n_rows <= 8000 else large


def choose_bins(n_columns: int, n_classes: int) -> int:
    """Bound the width. A number says more than a label, so it earns more bins."""
    return min(16 if n_classes else 32, MAX_BIN_INPUTS // n_columns)


def choose_sizes(n_rows: int, n_classes: int, overrides: Overrides) -> Sizes:
    """Size a network that trains on so many rows. A regressor has no classes."""
    n_answers = n_rows * max(n_classes - 2, 0)  # that many classes add to learn
    if n_rows < 1000:
        width = 64
    elif n_answers < 100_000:
        width = 96
    else:
        width = 128
    effort, hidden = EFFORTS[overrides.effort], overrides.hidden_layer_sizes
    width = min(width, effort.most_units)
    # The mean over shards takes out the noise that a longer run adds, and keeps its detail.
    n_pooled = n_rows * min(overrides.n_shards, MOST_POOLED_SHARDS)
    n_steps = N_STEPS * effort.share_of_steps * _more_steps(n_pooled)
    batch_size = _batch_size(n_rows)
    return Sizes(
        (width, width) if hidden is None else hidden,
        batch_size,
        overrides.n_epochs or _epochs(n_steps, n_rows, batch_size),
    )


def linear_sizes(n_rows: int, overrides: Overrides) -> Sizes:
    """Size a linear member."""
    batch_size, n_steps = _batch_size(n_rows), 600 * _more_steps(n_rows)
    return Sizes(
        (), batch_size, overrides.n_epochs or _epochs(n_steps, n_rows, batch_size)
    )


def noise_sizes(n_rows: int) -> Sizes:
    """Size the networks that learn how large the errors are."""
    batch_size = int(np.clip(n_rows // 16, 32, 256))
    return Sizes((32, 32), batch_size, _epochs(800, n_rows, batch_size))


def _batch_size(n_rows: int) -> int:
    return 2 ** int(np.clip(math.log2(3 * math.sqrt(n_rows)), 5, 9))


def _more_steps(n_rows: int) -> float:
    return max(math.sqrt(n_rows / MANY_ROWS), 1)


def _epochs(n_steps: float, n_rows: int, batch_size: int) -> int:
    return int(np.clip(round(n_steps / math.ceil(n_rows / batch_size)), 4, MAX_EPOCHS))


def member_settings(
    chosen: Hyperparameters,
    sizes: Sizes,
    output_layer: OutputLayer,
    is_bin: np.ndarray,
    stops: bool,
) -> NetworkSettings:
    """Say how a network trains. ``is_bin`` is a mask of its inputs.

    It ``stops`` early if it has held-out rows.
    """
    optimiser = Optimiser(
        chosen.rate,
        "adam",
        batch_size=sizes.batch_size,
        shuffle=True,
        beta_2=0.95,
        weight_decay=chosen.weight_decay,
        dropout=chosen.dropout,
        schedule="cosine",
        period=sizes.n_epochs,
        warmup_steps=WARMUP_STEPS,
        scale_rate=chosen.scale_rate,
        loss_scale=output_layer.loss_scale,
    )
    stopping = Stopping(
        sizes.n_epochs,
        patience=max(5, int(PATIENCE * sizes.n_epochs)) if stops else math.inf,
        interval=max(1, sizes.n_epochs // MAX_CHECKS),
        averaging=AVERAGING,
    )
    scales = np.where(is_bin, chosen.bin_scale, chosen.value_scale).astype(np.float32)
    return NetworkSettings(
        output_layer.above(sizes.hidden_layer_sizes, "silu"),
        output_layer.readout,
        optimiser,
        stopping,
        Start(chosen.init_range, input_scales=scales, muted=is_bin),
    )


def mlp_parameters(
    settings: NetworkSettings, loss_name: str, loss_parameter: float, seed: int
) -> dict[str, object]:
    """Describe `member_settings` in the parameters of an MLP, as far as those go."""
    optimiser, stopping = settings.optimiser, settings.stopping
    patience = None if math.isinf(stopping.patience) else stopping.patience
    parameters: dict[str, object] = {
        "loss": loss_name,
        "hidden_layer_sizes": settings.architecture.sizes[:-1],
        "activation": settings.architecture.hidden,
        "alpha": optimiser.alpha,
        "batch_size": optimiser.batch_size,
        "learning_rate": optimiser.schedule,
        "learning_rate_init": optimiser.rate,
        "beta_2": optimiser.beta_2,
        "weight_decay": optimiser.weight_decay,
        "dropout": optimiser.dropout,
        "init_range": settings.start.bound,
        "max_iter": stopping.max_epochs,
        "scoring": stopping.monitor,
        "tol": stopping.tol,
        "n_iter_no_change": patience,
        "validation_interval": stopping.interval,
        "random_state": seed,
    }
    if loss_name == "tweedie":
        parameters["power"] = loss_parameter
    return parameters
