"""The public fitted attributes of the network estimators, which all read ``_model_``."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..architecture import Readout
from ..model import NetworkModel
from ..record import TrainingRecord

Value = TypeVar("Value")

REPORTED_NAMES: set[str] = set()


class HasNetwork(Protocol):
    """An estimator, as far as its attributes need to know it."""

    _model_: NetworkModel


class Reported(Generic[Value]):
    """An attribute that reports on the network. It exists only if ``is_there`` says so.

    The user may assign to it, as to any of scikit-learn's. That changes no prediction,
    and stands until the next fit.
    """

    def __init__(
        self,
        read: Callable[[NetworkModel], Value],
        is_there: Callable[[TrainingRecord], bool] = lambda training: True,
    ) -> None:
        self._read = read
        self._is_there = is_there

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name
        REPORTED_NAMES.add(name)

    def __get__(self, estimator: HasNetwork | None, owner: type) -> Value:
        # Like any fitted attribute, it belongs to neither the class nor an unfitted one.
        model = getattr(estimator, "_model_", None)
        if model is None or not self._is_there(model.training):
            raise _missing(owner, self._name)
        return self._read(model)


def had_epochs(training: TrainingRecord) -> bool:
    """Tell whether anything but L-BFGS has trained the network."""
    return training.loss_curve is not None


def had_folds(training: TrainingRecord) -> bool:
    """Tell whether k folds chose the length of the training."""
    return training.fold_epochs is not None


def best_validation_score(model: NetworkModel) -> float | None:
    """Return the highest validation score, or None without validation rows."""
    scores = model.training.validation_scores
    return None if scores is None else max(scores, default=-math.inf)


def model_field(field: str, name: str, doc: str) -> property:
    """Make the attribute ``name``, by which the user reads and sets a field of the network."""

    def read(estimator: HasNetwork) -> object:
        return getattr(_fitted_model(estimator, name), field)

    def write(estimator: HasNetwork, value: object) -> None:
        change: dict = {field: value}
        estimator._model_ = replace(_model_to_edit(estimator), **change)

    return property(read, write, doc=doc)


def _read_coef(estimator: HasNetwork) -> np.ndarray:
    model = _fitted_model(estimator, "coef_")
    coef = model.coefs[0].T  # a view, so that it can be edited in place
    return coef[0] if model.readout == ("numbers", 1) else coef


def _write_coef(estimator: HasNetwork, coef: ArrayLike) -> None:
    coefs = [np.atleast_2d(coef).T]
    estimator._model_ = replace(_model_to_edit(estimator), coefs=coefs)


def _read_intercept(estimator: HasNetwork) -> np.ndarray:
    return _fitted_model(estimator, "intercept_").intercepts[0]


def _write_intercept(estimator: HasNetwork, intercept: ArrayLike) -> None:
    intercepts = [np.atleast_1d(intercept)]
    estimator._model_ = replace(_model_to_edit(estimator), intercepts=intercepts)


# Those of a network without hidden layers, laid out as in scikit-learn's linear models.
LINEAR_COEF = property(_read_coef, _write_coef, doc="The weights.")
LINEAR_INTERCEPT = property(_read_intercept, _write_intercept, doc="The biases.")


def _fitted_model(estimator: HasNetwork, name: str) -> NetworkModel:
    if not hasattr(estimator, "_model_"):
        raise _missing(type(estimator), name)
    return estimator._model_


def _model_to_edit(estimator: HasNetwork) -> NetworkModel:
    """Return the network, or an empty one for a user who sets weights before any fit."""
    if hasattr(estimator, "_model_"):
        return estimator._model_
    return NetworkModel(
        [],
        [],
        Readout("numbers", 0),
        hidden=getattr(estimator, "activation", "identity"),
        skip_connections=getattr(estimator, "skip_connections", False),
    )


def _missing(owner: type, name: str) -> AttributeError:
    return AttributeError(f"{owner.__name__!r} object has no attribute {name!r}")
