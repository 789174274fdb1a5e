"""Decoding a model file, which unlike a pickle is not trusted."""

import math
import types
import typing
from collections.abc import Sequence

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator

from .._base.stored import (
    InconsistencyError,
    expect,
    is_fitted_name,
    stored_attributes,
    type_hints,
)
from .decoding import Decoder, pick
from .encoding import Node, field_names, parameter_names
from .names import find_class

# What may stand where one of Python's own numbers is declared.
NUMBER_TYPES: dict[type, tuple[type, ...]] = {
    bool: (bool, np.bool_),
    int: (int, np.integer),
    float: (int, float, np.number),
}


class FileDecoder(Decoder):
    """Decodes what `FileEncoder` made, and trusts none of it."""

    def _typed(self, node: Node) -> object:
        match node["type"]:
            case "estimator":
                return self._estimator(node)
            case "splitter" | "template" as kind:
                parameters = self._decode_each(node["parameters"])
                return find_class(kind, node["class"])(**parameters)
            case "random_state":
                return _random_state(self.decode(node["state"]))
            case "scalar":
                return self.decode(node["array"]).reshape(())[()]
            case "part":
                joined = pick(self.objects, node["index"])
                return _part(joined, node["start"], node["shape"])
            case "objects":
                items = self.decode(node["items"])
                return np.fromiter(items, object, len(items)).reshape(node["shape"])
        return super()._typed(node)

    def _make_record(self, cls: type, fields: dict[str, object]) -> object:
        if odd := fields.keys() ^ set(field_names(cls)):
            raise ValueError(
                f"{cls.__name__} has missing or unknown entries: {sorted(odd)}."
            )
        for name, value in fields.items():
            if not conforms(value, hint := type_hints(cls)[name]):
                raise ValueError(f"{cls.__name__}.{name} is not a {hint}.")
        return cls(**fields)

    def _estimator(self, node: Node) -> BaseEstimator:
        cls = find_class("estimator", node["class"])
        state = self.state(cls, node["parameters"] | node["attributes"])
        model = cls(**{name: state.pop(name) for name in parameter_names(cls)})
        for name, value in state.items():
            is_allowed = is_fitted_name(name) or name == "_sklearn_output_config"
            if not is_allowed or hasattr(cls, name):
                raise ValueError(f"{cls.__name__} has no fitted attribute {name!r}.")
            setattr(model, name, value)
        for method, requests in node["requests"].items():
            with config_context(enable_metadata_routing=True):
                getattr(model, f"set_{method}_request")(**requests)
        if any(map(is_fitted_name, state)):
            _check_fitted(model)
        return model


def _check_fitted(model: BaseEstimator) -> None:
    """Refuse an estimator that does not hold what its class declares."""
    model._check_parameters()
    try:
        for name, hint in stored_attributes(type(model)).items():
            if name in vars(model):
                expect(conforms(vars(model)[name], hint), f"{name} has the wrong type")
            else:
                expect(typing.get_origin(hint) is typing.Annotated, f"it lacks {name}")
        model._check_stored()
    except InconsistencyError as fault:
        name = type(model).__name__
        raise ValueError(f"The {name} is inconsistent: {fault}.") from None


def _part(joined: Node, start: int, shape: list[int]) -> np.ndarray:
    """Return a view, so that no number of parts takes more memory than the file has."""
    are_counts = all(type(count) is int and count >= 0 for count in (start, *shape))
    is_flat = isinstance(joined, np.ndarray) and joined.ndim == 1
    if not (are_counts and is_flat and start + math.prod(shape) <= len(joined)):
        raise ValueError("A part of an array is out of range.")
    return joined[start : start + math.prod(shape)].reshape(shape)


def _random_state(state: Node) -> np.random.RandomState:
    # NumPy reads its table at `pos` without looking.
    if not 0 <= state["state"]["pos"] <= len(state["state"]["key"]) == 624:
        raise ValueError("The state of a RandomState is out of range.")
    random = np.random.RandomState()
    random.set_state(state)
    return random


def conforms(value: object, hint: object) -> bool:
    """Tell whether a value is of an annotated type, as far as that can be seen."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Annotated:
        return conforms(value, parts[0])
    if origin in (types.UnionType, typing.Union):
        return any(conforms(value, part) for part in parts)
    if origin is typing.Literal:
        return isinstance(value, str | None) and value in parts
    if origin is tuple and ... not in parts:
        if not isinstance(value, tuple) or len(value) != len(parts):
            return False
        return all(map(conforms, value, parts))
    if origin in (list, tuple, Sequence):
        if not isinstance(value, Sequence) or not isinstance(value, origin):
            return False
        return all(conforms(item, parts[0]) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(
            all(map(conforms, item, parts)) for item in value.items()
        )
    if hint is typing.Any or getattr(hint, "_is_protocol", False):
        return True
    cls = origin or hint
    return isinstance(cls, type) and isinstance(value, NUMBER_TYPES.get(cls, cls))
