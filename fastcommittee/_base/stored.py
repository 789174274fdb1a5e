"""How a class declares what it stores, and checks what a file gave it.

An estimator annotates each fitted attribute in its class body. A file must hold them all,
with those types, but for the ones marked `Sometimes`. The estimator's ``_check_stored``
then says how they agree with each other, in the terms below. The compiled layer checks
every shape again, but a damaged file should fail on opening, not at a later prediction.
"""

import functools
from dataclasses import dataclass
from typing import Annotated, NoReturn, TypeAlias, TypeVar, get_type_hints

import numpy as np

MAX_SIZE = 2**31 - 1

T = TypeVar("T")
Sometimes: TypeAlias = Annotated[T, "only some fits set it"]

RECORDS: dict[str, type] = {}


@functools.cache
def type_hints(cls: type) -> dict[str, object]:
    """Map the attributes that a class and its bases annotate to their types."""
    return get_type_hints(cls, include_extras=True)


def record(cls: type[T]) -> type[T]:
    """Let a dataclass or a named tuple be stored, by its name and its fields.

    If it has a method ``stored_fields``, that gives them in a smaller form which it also takes.
    """
    if RECORDS.get(cls.__name__, cls).__module__ != cls.__module__:
        raise TypeError(f"Another record is already named {cls.__name__}.")
    RECORDS[cls.__name__] = cls
    return cls


def stored_attributes(cls: type) -> dict[str, object]:
    """Map the fitted attributes that an estimator class declares to their types."""
    hints = type_hints(cls)
    return {name: hint for name, hint in hints.items() if is_fitted_name(name)}


def is_fitted_name(name: str) -> bool:
    """Tell whether an attribute is named as the result of a fit."""
    return name.endswith("_") and not name.startswith("__")


@record
@dataclass(frozen=True)
class UnsavedFunction:
    """Stands for a function that a file could not hold, and that predictions do not need."""

    parameter: str

    def __call__(self, *arguments: object, **options: object) -> NoReturn:
        raise RuntimeError(
            f"{self.parameter} was a function, which a model file does not hold. To fit "
            f"again, give it with set_params({self.parameter}=...)."
        )


class InconsistencyError(ValueError):
    """The parts of a stored model do not belong together."""


def expect(holds: object, fault: str) -> None:
    """Refuse the model unless the condition holds."""
    if not holds:
        raise InconsistencyError(fault)


def expect_array(
    value: object, name: str, kinds: str, *shape: int | None
) -> np.ndarray:
    """Return a finite array of one of NumPy's kinds. A length of None may be any."""
    if not isinstance(value, np.ndarray) or value.dtype.kind not in kinds:
        raise InconsistencyError(f"{name} has the wrong type")
    if kinds == "f":  # the compiled loops take no long doubles
        expect(value.itemsize <= 8, f"{name} has the wrong type")
    fits = value.ndim == len(shape) and all(
        n in (None, found) for n, found in zip(shape, value.shape, strict=True)
    )
    expect(fits, f"{name} has shape {value.shape}, not {shape}")
    expect(value.dtype.kind != "f" or np.isfinite(value).all(), f"{name} is not finite")
    return value


def expect_indices(
    value: object, name: str, limit: int, length: int | None = None
) -> np.ndarray:
    """Return a flat array of indices below ``limit``."""
    indices = expect_array(value, name, "iu", length)
    is_within = (indices >= 0) & (indices < limit)
    expect(is_within.all(), f"{name} has an index out of range")
    return indices


def expect_shares(value: object, name: str, *shape: int | None) -> None:
    """Refuse all but rows of probabilities."""
    shares = expect_array(value, name, "f", *shape)
    are_shares = (shares >= 0).all() and np.allclose(shares.sum(axis=-1), 1)
    expect(are_shares, f"{name} has rows that do not sum to 1")


def expect_count(value: int, name: str, low: int = 1, high: int = MAX_SIZE) -> None:
    """Refuse all but a whole number within limits."""
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    is_within = is_whole and low <= value <= high
    expect(is_within, f"{name} is {value!r}, not from {low} to {high}")
