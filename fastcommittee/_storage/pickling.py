"""Pickles of our estimators. They name this module and no other of the package."""

from typing import Any

from .decoding import Decoder
from .encoding import Encoder
from .names import FORMAT_VERSION, check_version, find_class


def new_estimator(name: str) -> Any:
    """Make the empty estimator that a pickle then fills. Pickles call this by name."""
    cls = find_class("estimator", name)
    return cls.__new__(cls)


def pickled_state(model: Any) -> dict[str, Any]:
    """Return an estimator's attributes in the versioned form."""
    encoder = Encoder()
    return {
        "format_version": FORMAT_VERSION,
        "attributes": encoder.attributes(vars(model), type(model).__name__),
        "records": encoder.records,
        "objects": encoder.objects,
    }


def unpickled_state(state: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes that `pickled_state` was given."""
    check_version(state.get("format_version"))
    return Decoder(state["objects"], state["records"]).attributes(state["attributes"])
