"""One epoch on the caller's own arrays: what the public training kernels share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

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


def layer_sizes(coefs: Any, intercepts: Any) -> list[int]:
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
        if sizes and sizes.pop() != len(coef):
            raise ValueError(
                f"The weights of layer {i}, of shape {coef.shape}, do not follow on those "
                f"of shape {coefs[i - 1].shape}."
            )
        sizes += coef.shape
    return sizes


def run_epoch(
    network: Network,
    parameters: Sequence[np.ndarray],
    velocities: Any,
    X: Any,
    targets: Any,
    target_range: tuple[float, float],
    order: Any,
    rate: Any,
    **options: Any,
) -> float:
    """Train a private copy, and write it back only if it is still finite."""
    _RATE.check(rate, "learning_rate")
    for name, value in options.items():
        _CONSTRAINTS[name].check(value, name)
    X, targets = _examples(X, targets)
    if (
        targets.size
        and not target_range[0] <= targets.min() <= targets.max() <= target_range[1]
    ):
        raise ValueError(
            f"This loss needs targets from {target_range[0]} to {target_range[1]}."
        )
    states = [parameters, *_velocities(velocities, parameters)]
    check_apart([array for state in states for array in state], [X, targets])
    learner = Learner(
        Optimiser(rate, keeps_velocity=velocities is not None, **options).compile(
            network
        ),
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


def _examples(X: Any, targets: Any) -> tuple[np.ndarray, np.ndarray]:
    X, targets = real_array(X, "X", 2), real_array(targets, "targets", 1, 2)
    if len(X) == 0:
        raise ValueError("X has no rows.")
    check_range(targets, "targets")
    return X, packed(
        targets[:, np.newaxis] if targets.ndim == 1 else targets, np.float32
    )


def _velocities(velocities: Any, parameters: Sequence[np.ndarray]) -> list[Any]:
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
