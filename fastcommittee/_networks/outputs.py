"""The outputs of fitted networks of one architecture, all in one pass over the rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from .._base.checks.validation import row_blocks
from .._base.parallel.tasks import blas_threads, count_workers, map_on_threads
from .._core.networks.data import Inputs
from .._core.networks.network import Network
from .._core.networks.prediction import Predictor, tabulate
from .._core.pooling import are_finite, with_complements
from .training.settings import Architecture, Layers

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
    negates: bool = False,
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
    predict = partial(predictor.predict, normalise=normalises, negate=negates)
    return _filled(out, predict, _rows_per_task(network, inputs, len(members)), n_jobs)


def _rows_per_task(network: Network, inputs: Inputs, n_members: int) -> int:
    return max(network.rows_at_once(inputs) // (4 * n_members) // 128, 1) * 128


def _filled(
    out: np.ndarray,
    predict: Callable[[np.ndarray, int, int], None],
    step: int,
    n_jobs: int | Literal["blas"] | None,
) -> np.ndarray:
    n_rows = out.shape[1]

    def fill(first_row: int) -> None:
        predict(out, first_row, min(step, n_rows - first_row))
        if not are_finite(
            out if n_rows <= step else out[:, first_row : first_row + step]
        ):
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

    Where 1 - p cancels, it is the output for the opposite net input.
    """
    outputs = network_outputs(architecture, members, X, **options)
    if not _has_one_probability(architecture):
        return outputs

    def complements(rows: Any) -> np.ndarray:
        return network_outputs(architecture, members, rows, negates=True, **options)

    return _paired(outputs, X, complements)


class PreparedNetworks:
    """Gives each member's `answer_outputs`, for any rows that are laid out as X.

    The tables of compact rows are made once, and threads may share them.
    """

    def __init__(
        self, architecture: Architecture, members: Sequence[Layers], X: Any
    ) -> None:
        self.architecture, self.members, inputs = architecture, members, Inputs(X[[]])
        network = architecture.network(X.shape[1], looks_up=inputs.is_compact)
        self.predictor = Predictor(network, inputs, members)
        self.step = _rows_per_task(network, inputs, len(members))

    def __call__(self, X: Any, n_jobs: int | None) -> np.ndarray:
        """Return members x rows x units."""
        outputs = self._outputs(X, n_jobs)
        if not _has_one_probability(self.architecture):
            return outputs
        return _paired(outputs, X, lambda rows: self._outputs(rows, n_jobs, True))

    def _outputs(self, X: Any, n_jobs: int | None, negates: bool = False) -> np.ndarray:
        out = np.empty((len(self.members), len(X), self.architecture.sizes[-1]))
        predict = partial(self.predictor.predict, inputs=Inputs(X), negate=negates)
        return _filled(out, predict, self.step, n_jobs)


class FewRowsMean:
    """Gives the mean of the members' `answer_outputs`, for a few rows of an array.

    Unless its predictor ``has_copies``, it reads the members' weights where they are.
    """

    def __init__(
        self,
        architecture: Architecture,
        members: Sequence[Layers],
        features: Sequence[np.ndarray | None],
        n_columns: int,
    ) -> None:
        network = architecture.network(
            n_columns if features[0] is None else len(features[0])
        )
        no_rows = Inputs(np.empty((0, n_columns)))
        self.predictor = Predictor(network, no_rows, members, features)
        self.pairs = _has_one_probability(architecture)

    def __call__(self, X: np.ndarray, normalises: bool) -> np.ndarray | None:
        """Return rows x units, or None if X, which is unchecked, has to go the long way."""
        outputs = self.predictor.mean_of_few(X, normalises)
        if outputs is None or not self.pairs:
            return outputs
        return _paired(outputs[np.newaxis], X, self._complements)[0]

    def _complements(self, X: np.ndarray) -> Any:
        return self.predictor.mean_of_few(X, negate=True)


def _has_one_probability(architecture: Architecture) -> bool:
    return (architecture.sizes[-1], architecture.output) == (1, "logistic")


def _paired(
    outputs: np.ndarray, X: Any, complements: Callable[[Any], np.ndarray]
) -> np.ndarray:
    """Put 1 - p before p. Where that cancels, ``complements`` gives it for some rows."""
    pairs, least = with_complements(outputs)
    if least < LEAST_COMPLEMENT:
        first = pairs[..., :1]
        is_small = first < LEAST_COMPLEMENT
        found = np.flatnonzero(is_small.any(axis=(0, 2)))
        # In blocks, since picking rows copies them.
        for part in row_blocks(len(found), X.size // X.shape[0]):
            rows = found[part]
            exact = complements(X[rows])
            first[:, rows] = np.where(is_small[:, rows], exact, first[:, rows])
        np.subtract(1, first, out=pairs[..., 1:], where=is_small)
    return pairs


def class_probabilities(outputs: np.ndarray, n_classes: int) -> np.ndarray:
    """Give a single output (... x 1), for the second class, a column for each class."""
    if n_classes == 1:
        return np.ones_like(outputs[..., :1])
    if outputs.shape[-1] > 1:
        return outputs
    return np.concatenate([1 - outputs, outputs], axis=-1)
