"""One epoch on the caller's own arrays: what the public training kernels share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..._base.checks import constraints as allow
from ..._base.checks.arguments import (
    check_apart,
    check_in_place,
    check_range,
    packed,
    real_array,
    row_order,
)
from ..._core.networks.data import Inputs, Targets
from ..._core.networks.learner import Learner
from ..._core.networks.network import Network
from ..._core.networks.training import train
from .settings import Optimiser

_RATE = allow.number(0, 1e30)
_CONSTRAINTS = {
    "batch_size": allow.integer(1),
    "momentum": allow.number(0, 1, "[]"),
    "weight_decay": _RATE,
}


def layer_sizes(
    coefs: Sequence[np.ndarray], intercepts: Sequence[np.ndarray]
) -> list[int]:
    """Check the arrays of a layered network, and count the units of its layers."""
    if not (isinstance(coefs, list | tuple) and isinstance(intercepts, list | tuple)):
        raise TypeError(
            "coefs and intercepts must be lists of arrays, one for each layer."
        )
    if not 0 < len(coefs) == len(intercepts):
        raise ValueError(
            f"Each layer needs weights and biases, got {len(coefs)} and {len(intercepts)} arrays."
        )
    sizes: list[int] = []
    for i, (coef, intercept) in enumerate(zip(coefs, intercepts, strict=True)):
        check_in_place(coef, f"The weight array of layer {i}")
        check_in_place(intercept, f"The bias array of layer {i}")
        if coef.ndim != 2 or intercept.shape != coef.shape[1:]:
            raise ValueError(
                f"Layer {i} needs weights of shape (inputs, units) and biases of shape "
                f"(units,), got {coef.shape} and {intercept.shape}."
            )
        if sizes and sizes[-1] != len(coef):
            raise ValueError(
                f"The weights of layer {i}, of shape {coef.shape}, do not follow on those "
                f"of shape {coefs[i - 1].shape}."
            )
        if not sizes:
            sizes.append(len(coef))
        sizes.append(len(intercept))
    return sizes


def run_epoch(
    network: Network,
    parameters: Sequence[np.ndarray],
    velocities: Sequence[np.ndarray] | None,
    X: ArrayLike,
    targets: ArrayLike,
    target_range: tuple[float, float],
    order: ArrayLike | None,
    optimiser: Optimiser,
) -> float:
    """Train a private copy, and write it back only if it is still finite."""
    rate = optimiser.rate
    _RATE.check(rate, "learning_rate")
    assert not callable(rate)
    for name, constraint in _CONSTRAINTS.items():
        constraint.check(getattr(optimiser, name), name)
    X, targets = _examples(X, targets)
    low, high = target_range
    if targets.size and (targets.min() < low or targets.max() > high):
        raise ValueError(f"This loss needs targets from {low} to {high}.")
    states = [parameters, *_velocities(velocities, parameters)]
    check_apart([array for state in states for array in state], [X, targets])
    learner = Learner(
        optimiser.compile(network),
        Inputs(X),
        Targets(targets),
        row_order(order, len(X)),
        rate=rate,
        max_epochs=1,
        keeps_rows=False,
    )
    for state, flat in zip(states, learner.arrays, strict=False):
        network.pack(state, flat)
    while learner.state == "running":
        train(learner)
    if learner.state == "diverged" or not np.isfinite(learner.arrays).all():
        check_range(X, "X")  # only now: a bad value that was read ends here as NaN
        raise ValueError(
            "The loss or the weights became non-finite, so the arrays are left as they "
            "were. Check the weights, standardise X or lower learning_rate."
        )
    for state, flat in zip(states, learner.arrays, strict=False):
        for array, view in zip(state, network.views(flat), strict=True):
            array[...] = view
    return learner.loss_curve[0]


def _examples(X: ArrayLike, targets: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    X, targets = real_array(X, "X", 2), real_array(targets, "targets", 1, 2)
    if len(X) == 0:
        raise ValueError("X has no rows.")
    check_range(targets, "targets")
    if targets.ndim == 1:
        targets = targets[:, np.newaxis]
    return X, packed(targets, np.float32)


def _velocities(
    velocities: Sequence[np.ndarray] | None, parameters: Sequence[np.ndarray]
) -> list[Sequence[np.ndarray]]:
    if velocities is None:
        return []
    if not isinstance(velocities, list | tuple):
        raise TypeError(
            "velocities must be a list of arrays, as coefs + intercepts is."
        )
    for i, velocity in enumerate(velocities):
        check_in_place(velocity, f"velocities[{i}]")
    shapes = [array.shape for array in parameters]
    if [velocity.shape for velocity in velocities] != shapes:
        raise ValueError(f"velocities must be shaped as coefs + intercepts: {shapes}.")
    return [velocities]
