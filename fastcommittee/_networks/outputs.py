"""The outputs of fitted networks of one architecture, all in one pass over the rows."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from .._base.parallel import blas_threads, count_workers, map_on_threads
from .._base.validation import row_blocks
from .._core.data import Inputs
from .._core.prediction import Predictor, tabulate
from .settings import Architecture, Layers

# Below this, 1 - p in float32 has fewer than four digits left.
LEAST_COMPLEMENT = 2.0**-10


def network_outputs(
    architecture: Architecture,
    members: Sequence[Layers],
    X: Any,
    *,
    features: Sequence[np.ndarray | None] | None = None,
    averages: bool = True,
    normalises: bool = False,
    n_units: int | None = None,
    n_jobs: int | Literal["blas"] | None = None,
    tables: Sequence[np.ndarray] | None = None,
) -> np.ndarray:
    """Return members x rows x units in float64, with one "member" if it ``averages``.

    The units are the outputs, or else the last ``n_units`` of the whole network. X is
    a checked matrix, and dense if there are ``features``. If it is `CompactRows`, the
    members' `lookup_tables` spare the call from making them.
    """
    n_rows, first = X.shape[0], None if features is None else features[0]
    inputs, n_features = Inputs(X), X.shape[1] if first is None else len(first)
    network = architecture.network(n_features, looks_up=inputs.is_compact)
    predictor = Predictor(network, inputs, members, features, tables)
    n_units = n_units or architecture.sizes[-1]
    out = np.empty((1 if averages else len(members), n_rows, n_units))
    step = max(network.rows_per_call // (4 * len(members)) // 128, 1) * 128

    def fill(first_row: int) -> None:
        predictor.predict(out, first_row, min(step, n_rows - first_row), normalises)
        if not np.isfinite(out[:, first_row : first_row + step]).all():
            raise ValueError(
                "The network's outputs are not finite in float32. Is X on the scale of "
                "the training data, and were they standardised?"
            )

    starts = range(0, n_rows, step)
    if len(starts) == 1:
        fill(0)
    else:
        n_threads = blas_threads() if n_jobs == "blas" else count_workers(n_jobs)
        map_on_threads(fill, starts, n_threads)
    return out


def lookup_tables(
    architecture: Architecture, members: Sequence[Layers], X: Any
) -> list[np.ndarray]:
    """Return each member's first layer as a table, for all compact rows laid out as X."""
    network, inputs = architecture.network(X.shape[1], looks_up=True), Inputs(X)
    return [tabulate(network, inputs, *layers) for layers in members]


def answer_outputs(
    architecture: Architecture, members: Sequence[Layers], X: Any, **options: Any
) -> np.ndarray:
    """Return `network_outputs`, with a single logistic output p as the pair 1 - p, p.

    Where 1 - p cancels, it is the output of the network with its last layer negated.
    """
    outputs = network_outputs(architecture, members, X, **options)
    if (architecture.sizes[-1], architecture.output) != (1, "logistic"):
        return outputs
    first = 1 - outputs
    is_small = first < LEAST_COMPLEMENT
    if len(found := np.flatnonzero(is_small.any(axis=(0, 2)))):
        negated = [([*w[:-1], -w[-1]], [*b[:-1], -b[-1]]) for w, b in members]
        if len(architecture.sizes) == 1:  # the tables are of the layer that is negated
            options.pop("tables", None)
        # In blocks, since picking rows copies them.
        for part in row_blocks(len(found), X.size // X.shape[0]):
            rows = found[part]
            exact = network_outputs(architecture, negated, X[rows], **options)
            first[:, rows] = np.where(is_small[:, rows], exact, first[:, rows])
        np.subtract(1, first, out=outputs, where=is_small)
    return np.concatenate([first, outputs], axis=-1)


def class_probabilities(outputs: np.ndarray, n_classes: int) -> np.ndarray:
    """Give a single output (... x 1), for the second class, a column for each class."""
    if n_classes == 1:
        return np.ones_like(outputs[..., :1])
    if outputs.shape[-1] > 1:
        return outputs
    return np.concatenate([1 - outputs, outputs], axis=-1)
