"""The forward pass of weights of one architecture, all in one pass over the rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from .._base.checks.validation import row_blocks
from .._base.data.compact_rows import CompactRows
from .._base.data.training_data import take
from .._base.parallel.tasks import blas_threads, count_workers, map_on_threads
from .._base.types import Matrix
from .._core.networks.data import Inputs
from .._core.networks.network import Network
from .._core.networks.prediction import Predictor
from .._core.pooling import are_finite, with_complements
from .architecture import Architecture, Layers

# The checked rows that a network reads.
NetworkRows: TypeAlias = Matrix | CompactRows
# A value of ``n_jobs``, or "blas" for as many threads as BLAS may use.
Threads: TypeAlias = int | Literal["blas"] | None

# Below this, 1 - p in float32 has fewer than four digits left.
LEAST_COMPLEMENT = 2.0**-10
FLOAT, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
BLOCK_ROWS = 128  # the most that the kernel takes at once


def as_dense(rows: NetworkRows) -> np.ndarray:
    """Return rows as an array."""
    if isinstance(rows, np.ndarray):
        return rows
    return rows.dense() if isinstance(rows, CompactRows) else rows.toarray()


def network_outputs(
    architecture: Architecture,
    members: Sequence[Layers],
    X: NetworkRows,
    *,
    features: Sequence[np.ndarray | None] | None = None,
    averages: bool = True,
    normalises: bool = False,
    negates: bool = False,
    n_units: int | None = None,
    n_jobs: Threads = None,
) -> np.ndarray:
    """Return members x rows x units in float64, with one "member" if it ``averages``.

    The units are the outputs, or else the last ``n_units`` of the whole network. X must
    be dense if there are ``features``. If it ``negates``, the last layer's net inputs
    change their sign.
    """
    if are_double(architecture, members):
        return _double_outputs(members, X, features, averages)
    inputs = Inputs(X)
    own = None if features is None else features[0]
    n_features = inputs.n_columns if own is None else len(own)
    network = architecture.network(n_features, looks_up=inputs.is_compact)
    predictor = Predictor(network, inputs, members, features)
    n_members = 1 if averages else len(members)
    out = np.empty((n_members, inputs.n_rows, n_units or architecture.sizes[-1]))
    predict = partial(predictor.predict, normalise=normalises, negate=negates)
    is_short = inputs.n_rows <= BLOCK_ROWS
    step = BLOCK_ROWS if is_short else rows_per_task(network, inputs, len(members))
    return fill_outputs(out, predict, step, n_jobs)


def are_double(architecture: Architecture, members: Sequence[Layers]) -> bool:
    """Tell whether these are linear networks with weights of float64, and so compute in it."""
    if len(architecture.sizes) > 1 or architecture.output != "identity":
        return False
    return DOUBLE in [getattr(coefs[0], "dtype", FLOAT) for coefs, _ in members]


def _double_outputs(
    members: Sequence[Layers],
    X: NetworkRows,
    features: Sequence[np.ndarray | None] | None,
    averages: bool,
) -> np.ndarray:
    rows = X.dense() if isinstance(X, CompactRows) else X
    out = np.zeros((1 if averages else len(members), X.shape[0], len(members[0][1][0])))
    for index, ((weights,), (biases,)) in enumerate(members):
        own = take(rows, None, None if features is None else features[index])
        out[0 if averages else index] += _products(own, np.asarray(weights)) + biases
    if not are_finite(out):
        raise ValueError("The network's outputs are not finite. Check its weights.")
    return out / len(members) if averages else out


def _products(X: Matrix, weights: np.ndarray) -> np.ndarray:
    """Return X @ weights in float64. BLAS would round a row by its place in the batch."""
    if len(weights) != X.shape[1]:
        raise ValueError(
            f"Expected weights for {X.shape[1]} inputs, got the shape {weights.shape}."
        )
    if not isinstance(X, np.ndarray):
        return X @ weights.astype(np.float64)
    products = np.empty((len(X), weights.shape[1]))
    for block in row_blocks(*X.shape):
        for unit, own in enumerate(weights.T):
            terms = np.multiply(X[block], own, dtype=np.float64, order="C")
            products[block, unit] = terms.sum(axis=1)
    return products


def answer_outputs(
    architecture: Architecture,
    members: Sequence[Layers],
    X: NetworkRows,
    *,
    features: Sequence[np.ndarray | None] | None = None,
    averages: bool = True,
    normalises: bool = False,
    n_jobs: Threads = None,
) -> np.ndarray:
    """Return `network_outputs`, with a single logistic output p as the pair 1 - p, p."""
    run = partial(
        network_outputs,
        architecture,
        members,
        features=features,
        averages=averages,
        normalises=normalises,
        n_jobs=n_jobs,
    )
    outputs = run(X)
    if not has_one_probability(architecture):
        return outputs
    return with_exact_complements(outputs, X, partial(run, negates=True))


def rows_per_task(network: Network, inputs: Inputs, n_members: int) -> int:
    """Return the rows that a thread takes at a time, in whole blocks."""
    n_blocks = network.rows_at_once(inputs) // (4 * n_members) // BLOCK_ROWS
    return max(n_blocks, 1) * BLOCK_ROWS


def fill_outputs(
    out: np.ndarray,
    predict: Callable[[np.ndarray, int, int], None],
    step: int,
    n_jobs: Threads,
) -> np.ndarray:
    """Call ``predict(out, first_row, n_rows)`` for each ``step`` of rows, and check them."""
    n_rows = out.shape[1]

    def fill(first_row: int) -> None:
        predict(out, first_row, min(step, n_rows - first_row))
        filled = out if n_rows <= step else out[:, first_row : first_row + step]
        if not are_finite(filled):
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


def has_one_probability(architecture: Architecture) -> bool:
    """Tell whether the only output is the probability of the second of two classes."""
    return architecture.sizes[-1] == 1 and architecture.output == "logistic"


def with_exact_complements(
    outputs: np.ndarray,
    X: NetworkRows,
    complements: Callable[[NetworkRows], np.ndarray],
) -> np.ndarray:
    """Put 1 - p before each output p.

    Where that cancels, ``complements`` gives it for those rows of X, as the output for
    the opposite net input.
    """
    pairs, least = with_complements(outputs)
    if least >= LEAST_COMPLEMENT:
        return pairs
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
