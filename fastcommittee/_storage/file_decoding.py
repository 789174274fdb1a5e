"""Decoding a model file, which unlike a pickle is not trusted."""

import functools
import types
import typing
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import config_context

from .consistency import check_fitted_state
from .decoding import Decoder
from .encoding import field_names, parameter_names
from .names import find_class


class FileDecoder(Decoder):
    """Decodes what `FileEncoder` made, and trusts none of it."""

    def _typed(self, node: dict[str, Any]) -> Any:
        match node["type"]:
            case "estimator":
                return self._estimator(node)
            case "splitter":
                return find_class("splitter", node["class"])(
                    **self.attributes(node["parameters"])
                )
            case "random_state":
                return _random_state(self.decode(node["state"]))
            case "scalar":
                return self.decode(node["array"]).reshape(())[()]
            case "objects":
                items = self.decode(node["items"])
                return np.fromiter(items, object, len(items)).reshape(node["shape"])
        return super()._typed(node)

    def _make_record(self, cls: Any, fields: dict[str, Any]) -> Any:
        _check_names(cls, fields, field_names(cls))
        for name, hint in _hints(cls).items():
            if name in fields and not conforms(fields[name], hint):
                raise ValueError(f"{cls.__name__}.{name} is not a {hint}.")
        return cls(**fields)

    def _estimator(self, node: dict[str, Any]) -> Any:
        cls = find_class("estimator", node["class"])
        _check_names(cls, node["parameters"], parameter_names(cls))
        model = cls(**self.attributes(node["parameters"]))
        for name, value in self.attributes(node["attributes"]).items():
            is_fitted = name.endswith("_") and not name.startswith("__")
            if not (is_fitted or name == "_sklearn_output_config") or hasattr(
                cls, name
            ):
                raise ValueError(f"{cls.__name__} has no fitted attribute {name!r}.")
            setattr(model, name, value)
        for method, requests in node["requests"].items():
            with config_context(enable_metadata_routing=True):
                getattr(model, f"set_{method}_request")(**requests)
        check_fitted_state(model)
        return model


def _check_names(cls: type, given: dict[str, Any], expected: list[str]) -> None:
    if odd := given.keys() ^ set(expected):
        raise ValueError(
            f"{cls.__name__} has missing or unknown entries: {sorted(odd)}."
        )


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    # NumPy reads its table at `pos` without looking.
    if not 0 <= state["state"]["pos"] <= len(state["state"]["key"]) == 624:
        raise ValueError("The state of a RandomState is out of range.")
    random = np.random.RandomState()
    random.set_state(typing.cast(Any, state))
    return random


_hints = functools.cache(typing.get_type_hints)


def conforms(value: Any, hint: Any) -> bool:
    """Tell whether a value is of an annotated type, as far as that can be seen."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(conforms(value, part) for part in parts)
    if origin is typing.Literal:
        return isinstance(value, str | None) and value in parts
    if origin is tuple and ... not in parts:
        is_whole = isinstance(value, tuple) and len(value) == len(parts)
        return is_whole and all(map(conforms, value, parts))
    if origin in (list, tuple, Sequence):
        return isinstance(value, origin) and all(
            conforms(item, parts[0]) for item in value
        )
    if origin is dict:
        return isinstance(value, dict) and all(
            all(map(conforms, item, parts)) for item in value.items()
        )
    if hint is Any or getattr(hint, "_is_protocol", False):
        return True
    numbers = {
        bool: (bool, np.bool_),
        int: (int, np.integer),
        float: (int, float, np.number),
    }
    return isinstance(value, numbers.get(hint, origin or hint))
