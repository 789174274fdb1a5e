"""The losses that models train and stop on. csrc/kernels/losses.h has their derivatives."""

from collections.abc import Callable

from .absolute_error import AbsoluteErrorLoss
from .base import DevianceLoss, Loss
from .gamma import GammaLoss
from .huber import HuberLoss
from .log_loss import LogLoss
from .poisson import PoissonLoss
from .quantile import QuantileLoss
from .squared_error import SquaredErrorLoss
from .tweedie import tweedie_loss

# Each is made from its parameter, which most ignore.
REGRESSION_LOSSES: dict[str, Callable[[float], Loss]] = {
    "squared_error": SquaredErrorLoss,
    "absolute_error": AbsoluteErrorLoss,
    "huber": HuberLoss,
    "quantile": QuantileLoss,
    "poisson": PoissonLoss,
    "gamma": GammaLoss,
    "tweedie": tweedie_loss,
}
LOSSES = REGRESSION_LOSSES | {"log_loss": LogLoss}

# Those for estimators that predict the centre of the targets, and have no ``quantile``.
CENTRAL_LOSSES = [name for name in REGRESSION_LOSSES if name != "quantile"]
# Those that take no negative target. That holds at any power.
POSITIVE_LOSSES = [
    name
    for name, make in REGRESSION_LOSSES.items()
    if isinstance(make(1.5), DevianceLoss)
]
