"""The losses that models train and stop on. csrc/kernels/losses.h has their derivatives."""

from collections.abc import Callable

from .absolute_error import AbsoluteError
from .base import Loss
from .gamma import Gamma
from .huber import Huber
from .log_loss import LogLoss
from .poisson import Poisson
from .quantile import Quantile
from .squared_error import SquaredError
from .tweedie import tweedie

# Each is made from its parameter, which most ignore.
REGRESSION_LOSSES: dict[str, Callable[[float], Loss]] = {
    "squared_error": SquaredError,
    "absolute_error": AbsoluteError,
    "huber": Huber,
    "quantile": Quantile,
    "poisson": Poisson,
    "gamma": Gamma,
    "tweedie": tweedie,
}
LOSSES = REGRESSION_LOSSES | {"log_loss": LogLoss}
