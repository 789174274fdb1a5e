"""The fast backend: plain functions on NumPy arrays that release the GIL.

Importing this module imports neither scikit-learn nor SciPy. Inputs are converted as
needed. Arrays that are updated in place must be writable, C-contiguous float32, and are
left as they were if a call fails.
"""

import secrets as _secrets
from collections.abc import Sequence as _Sequence

import numpy as _np
from numpy.typing import ArrayLike as _ArrayLike

from ._base.checks import arguments as _arguments
from ._base.checks import constraints as _allow
from ._core import arrays as _arrays
from ._core import dispatch as _dispatch
from ._core.networks.data import Inputs as _Inputs
from ._core.networks.network import Network as _Network
from ._core.networks.prediction import Predictor as _Predictor
from ._core.sampling import AliasTable as _AliasTable
from ._networks.training import epoch as _epoch
from ._networks.training.settings import Optimiser as _Optimiser

__all__ = [
    "active_isa",
    "available_isas",
    "backprop_epoch",
    "delta_rule_epoch",
    "softmax",
    "softmax_gate",
    "weighted_resample",
]

_TARGET_RANGES = {
    "squared_error": (-_np.inf, _np.inf),
    "log_loss": (0, 1),
    "poisson": (0, _np.inf),
}
_SIZE = _allow.integer(0, 2**40)
_SEED = _allow.integer(0, 2**64 - 1)


def active_isa() -> str:
    """Name the instruction set in use.

    It is the widest that the CPU has, unless the environment variable
    ``FASTCOMMITTEE_ISA`` named another when the package was imported.

    Returns
    -------
    name : {"avx512", "avx2", "neon", "generic"}
        The instruction set.
    """
    return _dispatch.active_isa()


def available_isas() -> tuple[str, ...]:
    """Name the instruction sets that this build can run on this CPU.

    Returns
    -------
    names : tuple of str
        Widest first; the last is always ``"generic"``.
    """
    return _dispatch.available_isas()


def softmax(scores: _ArrayLike, *, out: _np.ndarray | None = None) -> _np.ndarray:
    """Turn each row of scores into probabilities.

    Parameters
    ----------
    scores : array-like of shape (n_rows, n_columns) or (n_columns,)
        A score of -inf gets probability 0. A row with NaN or +inf, or with nothing but
        -inf, gives NaN.
    out : ndarray, default=None
        A C-contiguous array of the result's shape and type. It may be ``scores``.

    Returns
    -------
    probabilities : ndarray
        float32 for float32 scores, and otherwise float64.

    Examples
    --------
    >>> from fastcommittee.kernels import softmax
    >>> softmax([[0, 0], [1000, 0]]).tolist()
    [[0.5, 0.5], [1.0, 0.0]]
    """
    scores = _arguments.packed(_arguments.real_array(scores, "scores", 1, 2))
    if scores.shape[-1] == 0:
        raise ValueError("scores needs at least one column.")
    if out is None:
        out = _np.empty(scores.shape, scores.dtype)
    else:
        _arguments.check_in_place(out, "out", scores.dtype)
        if out.shape != scores.shape:
            raise ValueError(f"out must have shape {scores.shape}, got {out.shape}.")
        if _np.may_share_memory(out, scores) and out.ctypes.data != scores.ctypes.data:
            scores = scores.copy()
    _arrays.softmax(_np.atleast_2d(scores), _np.atleast_2d(out))
    return out


def softmax_gate(X: _ArrayLike, weights: _ArrayLike, bias: _ArrayLike) -> _np.ndarray:
    """Compute ``softmax(X @ weights + bias)``.

    For float32 X this is one fused pass. For any other it is worked in float64, by
    NumPy's product and `softmax` in place.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        The rows.
    weights : array-like of shape (n_features, n_units)
        The gate's weights.
    bias : array-like of shape (n_units,)
        Its biases.

    Returns
    -------
    probabilities : ndarray of shape (n_rows, n_units)
        float32 for float32 X, and otherwise float64.
    """
    X = _arguments.real_array(X, "X", 2)
    weights = _arguments.real_array(weights, "weights", 2)
    bias = _arguments.real_array(bias, "bias", 1)
    if weights.shape != (X.shape[1], len(bias)) or 0 in weights.shape:
        raise ValueError(
            f"X of shape {X.shape} needs weights of shape (n_features, n_units) and a "
            f"bias of shape (n_units,), none empty; got {weights.shape} and {bias.shape}."
        )
    if X.dtype == _np.float64 or len(X) == 0:
        scores = _np.ascontiguousarray(X @ weights.astype(X.dtype, copy=False))
        scores += bias
        return softmax(scores, out=scores)
    network = _Network(weights.shape, "identity", "softmax", "log_loss")
    out = _np.empty((1, len(X), len(bias)), _np.float32)
    _Predictor(network, _Inputs(X), [([weights], [bias])]).predict(out, 0, len(X))
    return out[0]


def weighted_resample(
    weights: _ArrayLike, size: int, *, seed: int | None = None
) -> _np.ndarray:
    """Draw independent indices in proportion to their weights, in O(n + size).

    Parameters
    ----------
    weights : array-like of shape (n,)
        Finite, not negative and not all zero. An index of weight 0 is never drawn.
        Chances are kept to about 2**-32 / n.
    size : int
        The number of draws.
    seed : int, default=None
        From 0 to 2**64 - 1. A seed gives the same draws on every CPU.

    Returns
    -------
    indices : ndarray of shape (size,)
        The draws, as ``numpy.intp``.

    Examples
    --------
    >>> from fastcommittee.kernels import weighted_resample
    >>> weighted_resample([0, 2.5, 0], 4).tolist()
    [1, 1, 1, 1]
    """
    weights = _arguments.real_array(weights, "weights", 1)
    weights = _arguments.packed(weights, _np.float64)
    _SIZE.check(size, "size")
    seed = _secrets.randbits(64) if seed is None else seed
    _SEED.check(seed, "seed")
    return _AliasTable(weights).draw(size, seed).astype(_np.intp)


def delta_rule_epoch(
    coef: _np.ndarray,
    intercept: _np.ndarray,
    X: _ArrayLike,
    targets: _ArrayLike,
    *,
    learning_rate: float,
    order: _ArrayLike | None = None,
    batch_size: int = 1,
) -> float:
    """Make one pass of the delta rule, w += rate (t - o) x, in place.

    Parameters
    ----------
    coef : ndarray of shape (n_features, n_outputs), or (n_features,) for one output
        The weights, updated in place.
    intercept : ndarray of shape (n_outputs,)
        The biases, updated in place.
    X : array-like of shape (n_rows, n_features)
        The rows.
    targets : array-like of shape (n_rows, n_outputs), or (n_rows,) for one output
        Their targets.
    learning_rate : float
        The rate.
    order : array-like of int, default=None
        The rows to visit, which may repeat. None is all of them, in order.
    batch_size : int, default=1
        Rows in a step, whose changes are averaged.

    Returns
    -------
    loss : float
        The mean of ½ Σ (t - o)², each row's from before its step.

    Examples
    --------
    >>> import numpy as np
    >>> from fastcommittee.kernels import delta_rule_epoch
    >>> w, b = np.zeros((1, 1), np.float32), np.zeros(1, np.float32)
    >>> delta_rule_epoch(w, b, [[2]], [[4]], learning_rate=0.125), w.item(), b.item()
    (8.0, 1.0, 0.5)
    """
    _arguments.check_in_place(coef, "coef")
    return backprop_epoch(
        [coef[:, _np.newaxis] if coef.ndim == 1 else coef],
        [intercept],
        X,
        targets,
        learning_rate=learning_rate,
        order=order,
        batch_size=batch_size,
        output="identity",
    )


def backprop_epoch(
    coefs: _Sequence[_np.ndarray],
    intercepts: _Sequence[_np.ndarray],
    X: _ArrayLike,
    targets: _ArrayLike,
    *,
    learning_rate: float,
    order: _ArrayLike | None = None,
    batch_size: int = 1,
    activation: str = "logistic",
    output: str = "logistic",
    loss: str = "squared_error",
    momentum: float = 0.0,
    velocities: _Sequence[_np.ndarray] | None = None,
    weight_decay: float = 0.0,
) -> float:
    """Make one pass of backpropagation, in place.

    A step is ``v = momentum * v - learning_rate * gradient``, then
    ``w = (1 - learning_rate * weight_decay) * w + v``. Biases do not decay.

    Parameters
    ----------
    coefs : list of ndarray of shape (n_inputs, n_units)
        Each layer's weights, updated in place.
    intercepts : list of ndarray of shape (n_units,)
        Each layer's biases, updated in place.
    X : array-like of shape (n_rows, n_features)
        The rows.
    targets : array-like of shape (n_rows, n_outputs), or (n_rows,) for one output
        What the output units should give; one-hot rows for classes.
    learning_rate : float
        The rate.
    order : array-like of int, default=None
        The rows to visit, which may repeat. None is all of them, in order.
    batch_size : int, default=1
        Rows in a step, whose gradients are averaged.
    activation : {"logistic", "tanh", "relu", "silu", "identity"}, default="logistic"
        The hidden units.
    output : str, default="logistic"
        The output units: any of those, ``"softmax"`` or ``"exp"``.
    loss : {"squared_error", "log_loss", "poisson"}, default="squared_error"
        ``"squared_error"`` is ½ Σ (t - o)², for the outputs that can also be hidden
        units. ``"log_loss"`` is for logistic or softmax outputs, ``"poisson"`` for exp.
    momentum : float, default=0.0
        The share of the last step that is added to the next.
    velocities : list of ndarray, default=None
        The last steps, shaped as ``coefs + intercepts`` and updated in place. Without
        them the momentum starts from zero in every call.
    weight_decay : float, default=0.0
        The shrinkage of the weights, for each unit of rate.

    Returns
    -------
    loss : float
        The mean loss, each row's from before its step.
    """
    _allow.one_of(*_TARGET_RANGES).check(loss, "loss")
    network = _Network(_epoch.layer_sizes(coefs, intercepts), activation, output, loss)
    optimiser = _Optimiser(
        learning_rate,
        batch_size=batch_size,
        momentum=momentum,
        weight_decay=weight_decay,
        keeps_velocity=velocities is not None,
    )
    return _epoch.run_epoch(
        network,
        [*coefs, *intercepts],
        velocities,
        X,
        targets,
        _TARGET_RANGES[loss],
        order,
        optimiser,
    )
