"""Pickles of our estimators. They name this module and no other of the package."""

from typing import TypedDict

from sklearn.base import BaseEstimator

from .decoding import Decoder
from .encoding import Encoder, Node
from .migrations import FORMAT_VERSION, check_version
from .names import find_class, kind_of


class PickledState(TypedDict):
    """An estimator's attributes as a pickle holds them."""

    format_version: int
    attributes: dict[str, Node]
    records: list[Node]
    objects: list[object]


def new_estimator(name: str) -> BaseEstimator:
    """Make the empty estimator that a pickle then fills. Pickles call this by name."""
    return object.__new__(find_class("estimator", name))


def reduce(model: BaseEstimator) -> tuple[object, ...] | None:
    """Tell pickle how to rebuild an estimator. A user's subclass goes by its own name."""
    if kind_of(type(model)) != "estimator":
        return None
    return new_estimator, (type(model).__name__,), pickled_state(model)


def pickled_state(model: BaseEstimator) -> PickledState:
    """Return an estimator's attributes in the versioned form."""
    encoder = Encoder()
    return {
        "format_version": FORMAT_VERSION,
        "attributes": encoder.attributes(vars(model), type(model).__name__),
        "records": encoder.records,
        "objects": encoder.objects,
    }


def unpickled_state(cls: type, state: PickledState) -> dict[str, object]:
    """Return the attributes that `pickled_state` was given, in the present version."""
    check_version(version := state.get("format_version", 0))
    decoder = Decoder(state["objects"], state["records"], version)
    ours = next(base for base in cls.__mro__ if kind_of(base) == "estimator")
    return decoder.state(ours, state["attributes"])
