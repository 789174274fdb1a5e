"""The terms in which consistency.py says what a loaded estimator must hold."""

from typing import Any

import numpy as np

from .._base.constraints import MAX_MEMBERS

MAX_SIZE = 2**31 - 1


def expect(holds: Any, model: Any, what: str) -> None:
    """Refuse the model unless the condition holds."""
    if not holds:
        raise ValueError(f"The {type(model).__name__} is inconsistent: {what}.")


def array(
    model: Any, name: str, kinds: str, *shape: int | None, value: Any = ...
) -> np.ndarray:
    """Return an attribute, or ``value``, as a finite array; None allows any length."""
    value = getattr(model, name) if value is ... else value
    expect(
        isinstance(value, np.ndarray) and value.dtype.kind in kinds,
        model,
        f"{name} has the wrong type",
    )
    fits = value.ndim == len(shape) and all(
        n in (None, found) for n, found in zip(shape, value.shape, strict=True)
    )
    expect(fits, model, f"{name} has shape {value.shape}, not {shape}")
    expect(
        value.dtype.kind != "f" or np.isfinite(value).all(),
        model,
        f"{name} is not finite",
    )
    return value


def indices(
    model: Any, name: str, limit: int, length: int | None = None, value: Any = ...
) -> np.ndarray:
    """Return a flat array of indices below ``limit``."""
    value = array(model, name, "iu", length, value=value)
    expect(
        ((value >= 0) & (value < limit)).all(),
        model,
        f"{name} has an index out of range",
    )
    return value


def count(model: Any, name: str, low: int = 1, high: int = MAX_SIZE) -> int:
    """Return an attribute that is a whole number within limits."""
    value = getattr(model, name)
    is_within = np.issubdtype(type(value), np.integer) and low <= value <= high
    expect(is_within, model, f"{name} is {value!r}, not from {low} to {high}")
    return int(value)


def n_classes(model: Any) -> int:
    """Return the number of classes, which must be sorted and distinct."""
    classes = array(model, "classes_", "biufUSMmO", None)
    expect(
        len(classes) and (classes[:-1] < classes[1:]).all(),
        model,
        "classes_ is not sorted",
    )
    expect(
        getattr(model, "n_classes_", len(classes)) == len(classes),
        model,
        "n_classes_ is wrong",
    )
    return len(classes)


def n_targets(model: Any) -> int:
    """Return a classifier's number of classes, or a regressor's of outputs."""
    if hasattr(model, "_n_targets_"):
        return count(model, "_n_targets_")
    return n_classes(model)


def members(model: Any, n_features: list[int] | int) -> list[Any]:
    """Return the members, which must be fitted, alike in their task, and fit the data."""
    found = model.estimators_
    expect(
        isinstance(found, list) and 0 < len(found) <= MAX_MEMBERS,
        model,
        "it has no members",
    )
    widths = [n_features] * len(found) if isinstance(n_features, int) else n_features
    expect(
        [one.n_features_in_ for one in found] == widths,
        model,
        "a member reads other features",
    )
    if hasattr(model, "classes_"):
        known = {*model.classes_.tolist(), *range(n_classes(model))}
        is_known = all(known.issuperset(one.classes_.tolist()) for one in found)
        expect(is_known, model, "a member has other classes")
    else:
        tasks = {
            (hasattr(one, "classes_"), getattr(one, "_n_targets_", 1)) for one in found
        }
        expect(
            len(tasks) == 1 and not tasks.pop()[0], model, "the members' outputs differ"
        )
    return found
