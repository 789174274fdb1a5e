"""What each estimator parameter may be, and the error for anything else."""

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

MAX_MEMBERS = 1_000_000


class ParameterError(ValueError, TypeError):
    """A bad parameter. It is both errors, as scikit-learn's own is."""


@dataclass(frozen=True)
class Constraint:
    """A set of allowed values and its description. Constraints join with ``|``."""

    description: str
    holds: Callable[[object], bool]

    def __or__(self, other: "Constraint") -> "Constraint":
        return Constraint(
            f"{self.description} or {other.description}",
            lambda value: self.holds(value) or other.holds(value),
        )

    def check(self, value: object, name: str) -> None:
        """Raise an error that names the parameter unless the value is allowed."""
        if not self.holds(value):
            got = "an integer too large for a float" if _is_vast(value) else repr(value)
            raise ParameterError(f"{name} must be {self.description}, got {got}.")


def _is_vast(value: object) -> bool:
    return isinstance(value, int) and abs(value) > sys.float_info.max


def one_of(*choices: str | float | None) -> Constraint:
    """Allow the given constants."""
    listed = ", ".join(map(repr, choices))
    return Constraint(
        listed if len(choices) == 1 else f"one of {listed}",
        lambda value: isinstance(value, str | Real | None) and value in choices,
    )


def integer(low: int, high: int = 2**62) -> Constraint:
    """Allow the whole numbers from ``low`` to ``high``."""
    description = f"an integer from {low} to {high}"
    if high == 2**62:
        description = f"an integer >= {low} and <= 2**62"
    return Constraint(
        description,
        lambda value: isinstance(value, Integral) and low <= int(value) <= high,
    )


def number(low: float, high: float = math.inf, ends: str = "[)") -> Constraint:
    """Allow the numbers of an interval, with ``ends`` written as in mathematics."""

    def holds(value: object) -> bool:
        if not isinstance(value, Real) or _is_vast(value):
            return False
        if value == low:
            return ends[0] == "["
        if value == high:
            return ends[1] == "]"
        return low < float(value) < high

    return Constraint(f"a number in {ends[0]}{low}, {high}{ends[1]}", holds)


def instance(description: str, *types: type) -> Constraint:
    """Allow the instances of some types."""
    return Constraint(description, lambda value: isinstance(value, types))


def sequence_of(constraint: Constraint) -> Constraint:
    """Allow lists, tuples and arrays whose items all meet one constraint."""
    return Constraint(
        f"a sequence in which each is {constraint.description}",
        lambda value: (
            isinstance(value, list | tuple | range | np.ndarray)
            and getattr(value, "ndim", 1) > 0
            and all(map(constraint.holds, value))
        ),
    )


NONE = one_of(None)
BOOLEAN = instance("True or False", bool, np.bool_)
CALLABLE = Constraint("a callable", callable)
POSITIVE = number(0, ends="()")
NOT_NEGATIVE = number(0)
SHARE = number(0, 1, "()")
VERBOSE = integer(0) | BOOLEAN
PATIENCE = integer(1) | one_of(math.inf)
N_MEMBERS = integer(1, MAX_MEMBERS)
N_JOBS = NONE | Constraint(
    f"an integer other than 0, from {-MAX_MEMBERS} to {MAX_MEMBERS}",
    lambda value: isinstance(value, Integral) and 0 < abs(int(value)) <= MAX_MEMBERS,
)
RANDOM_STATE = (
    NONE | integer(0, 2**32 - 1) | instance("a RandomState", np.random.RandomState)
)
CLASS_WEIGHT = one_of(None, "balanced") | instance("a dict", Mapping)
CV = integer(2) | Constraint(
    "a splitter or an iterable of splits",
    lambda value: (
        not isinstance(value, str)
        and (hasattr(value, "split") or hasattr(value, "__iter__"))
    ),
)
ESTIMATOR = NONE | Constraint(
    "an estimator instance with fit and predict",
    lambda value: (
        not isinstance(value, type)
        and hasattr(value, "fit")
        and hasattr(value, "predict")
    ),
)
