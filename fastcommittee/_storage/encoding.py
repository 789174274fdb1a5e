"""From an estimator's state to a tree of JSON values and a list of arrays.

docs/model-files.md defines the tree. Every node that is a JSON object has a ``type``.
"""

import dataclasses
import inspect
import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator

from .._base.stored import UnsavedFunction, stored_attributes
from .names import kind_of

ARRAY_KINDS = "biufUSMm"
# Past so many arrays in a file, those of members share entries if they are this small.
MANY_ARRAYS = 256
SMALL_BYTES = 4096

# A value of JSON. In a file it may be anything at all.
Node: TypeAlias = Any


def parameter_names(cls: type) -> list[str]:
    """List the arguments of a class's constructor."""
    return list(inspect.signature(cls).parameters)


def field_names(cls: type) -> list[str]:
    """List the fields of a dataclass or a named tuple."""
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls)]
    return parameter_names(cls)


class Encoder:
    """Encodes for a pickle, which takes care of whatever is not a record of ours.

    ``objects`` gathers the values that the tree refers to by their place. Arrays and
    records that occur twice are stored once.
    """

    def __init__(self) -> None:
        self.objects: list[object] = []
        self.records: list[Node] = []
        self._seen: dict[int, tuple[object, Node]] = {}

    def attributes(self, values: Mapping[str, object], path: str) -> dict[str, Node]:
        """Encode named values. ``path`` is how an error would find them."""
        # A copy, since another thread may be making a committee's estimators_.
        items = dict(values).items()
        return {name: self.encode(value, f"{path}.{name}") for name, value in items}

    def encode(self, value: object, path: str) -> Node:
        """Return the node of one value."""
        if value is None or type(value) in (bool, int, str):
            return value
        if type(value) is float:
            if math.isfinite(value):
                return value
            return {"type": "float", "text": str(value)}
        if type(value) is list:
            return [self.encode(item, path) for item in value]
        if type(value) is tuple:
            return {"type": "tuple", "items": self.encode(list(value), path)}
        if type(value) is dict:
            pairs = list(map(list, value.items()))
            return {"type": "dict", "items": self.encode(pairs, path)}
        if id(value) not in self._seen:  # the entry keeps the id in use
            self._seen[id(value)] = value, self._once(value, path)
        return self._seen[id(value)][1]

    def _once(self, value: object, path: str) -> Node:
        if kind_of(type(value)) != "record":
            return self._other(value, path)
        if hasattr(value, "stored_fields"):
            fields = value.stored_fields()
        else:
            fields = {name: getattr(value, name) for name in field_names(type(value))}
        fields = self.attributes(fields, path)
        self.records.append({"class": type(value).__name__, "fields": fields})
        return {"type": "record", "index": len(self.records) - 1}

    def _other(self, value: object, path: str) -> Node:
        self.objects.append(value)
        return {"type": "stored", "index": len(self.objects) - 1}


class JoinedArrays:
    """Small arrays of one dtype, end to end. An entry each would cost more than they do."""

    def __init__(self, index: int) -> None:
        self._index = index
        self._parts: list[np.ndarray] = []
        self._size = 0

    def add(self, array: np.ndarray) -> Node:
        """Append an array, and return its node."""
        start, shape = self._size, list(array.shape)
        self._parts.append(array.ravel())
        self._size += array.size
        return {"type": "part", "index": self._index, "start": start, "shape": shape}

    def __array__(self, dtype: object = None, copy: bool | None = None) -> np.ndarray:
        return np.concatenate(self._parts)


class FileEncoder(Encoder):
    """Encodes for a file, whose ``objects`` may only be arrays of plain values."""

    def __init__(self) -> None:
        super().__init__()
        self._joined: dict[np.dtype, JoinedArrays] = {}

    def _other(self, value: object, path: str) -> Node:
        name, kind = type(value).__name__, kind_of(type(value))
        if kind == "estimator":
            return self._estimator(value, path)
        if (
            path.endswith(".estimators_")
            and (tree := _converted(value, path)) is not None
        ):
            return self._estimator(tree, path)
        if kind in ("splitter", "template"):
            given = _arguments(value) if kind == "splitter" else _changed(value)
            parameters = self.attributes(given, path)
            return {"type": kind, "class": name, "parameters": parameters}
        if isinstance(value, np.random.RandomState):
            state = value.get_state(legacy=False)
            if state["bit_generator"] == "MT19937":
                return {"type": "random_state", "state": self.encode(state, path)}
        if isinstance(value, np.generic):
            return {"type": "scalar", "array": self._array(np.asarray(value), path)}
        if isinstance(value, range | set | frozenset):
            return self.encode(list(value), path)
        if isinstance(value, Mapping):
            return self.encode(dict(value), path)
        if hasattr(value, "__array__"):
            return self._array(np.asarray(value), path)
        raise ValueError(
            f"Cannot save {path}: a {name} is not one of fastcommittee's own, so opening it "
            "would run code. Store this model with pickle or skops instead."
        )

    def _array(self, array: np.ndarray, path: str) -> Node:
        is_crowded = len(self.objects) >= MANY_ARRAYS and "._members_." in path
        is_small = array.nbytes <= SMALL_BYTES and array.flags.c_contiguous
        if is_crowded and is_small and array.dtype.kind in "iuf":
            if array.dtype not in self._joined:
                self._joined[array.dtype] = JoinedArrays(len(self.objects))
                self.objects.append(self._joined[array.dtype])
            return self._joined[array.dtype].add(array)
        if array.dtype.kind in ARRAY_KINDS:
            return super()._other(array, path)
        items = self.encode(array.ravel().tolist(), path)
        return {"type": "objects", "shape": list(array.shape), "items": items}

    def _estimator(self, model: BaseEstimator, path: str) -> Node:
        names = parameter_names(type(model))
        private = {*stored_attributes(type(model)), "_sklearn_output_config"}
        # Public attributes that are not declared are the user's own, and are kept too.
        state = {
            name: value
            for name, value in dict(vars(model)).items()
            if name not in names and (name in private or not name.startswith("_"))
        }
        parameters = {name: getattr(model, name) for name in names}
        for name in model._fit_only_functions:
            if callable(parameters[name]):
                parameters[name] = UnsavedFunction(name)
        requests = _metadata_requests(getattr(model, "_metadata_request", None))
        return {
            "type": "estimator",
            "class": type(model).__name__,
            "parameters": self.attributes(parameters, path),
            "attributes": self.attributes(state, path),
            "requests": requests,
        }


def _converted(member: BaseEstimator, path: str) -> BaseEstimator | None:
    """Return our tree for one of scikit-learn's, or None for any other member."""
    # Imported on use, since pickles have no need of it.
    from .._trees.cart.conversion import (
        as_our_tree,
        is_foreign_tree,
        unsupported_reason,
    )

    if not is_foreign_tree(member):
        return None
    if reason := unsupported_reason(member):
        raise ValueError(
            f"Cannot save {path}: a {type(member).__name__} that {reason} cannot be "
            "converted. Use pickle or skops instead."
        )
    return as_our_tree(member)


def _arguments(splitter: object) -> dict[str, object]:
    # The repeated splitters keep some arguments in a dict.
    known = getattr(splitter, "cvargs", {}) | vars(splitter)
    return {key: known[key] for key in parameter_names(type(splitter))}


def _changed(template: BaseEstimator) -> dict[str, object]:
    """Return the parameters that were set, since the others vary with the release."""
    defaults = type(template)().get_params()
    given = template.get_params().items()
    return {name: value for name, value in given if repr(value) != repr(defaults[name])}


def _metadata_requests(request: object) -> dict[str, Node]:
    """Return what ``set_fit_request`` and its kin have been told, by method."""
    methods = [] if request is None else vars(request).items()
    told = {name: _told(one) for name, one in methods}
    return {name: requests for name, requests in told.items() if requests}


def _told(method: object) -> dict[str, Node]:
    """Leave out what was never set: told again, it would overrule a default request."""
    requests = getattr(method, "requests", {})
    explicit = getattr(method, "_explicit_requests", requests)  # in scikit-learn 1.10
    return {
        name: alias
        for name, alias in requests.items()
        if alias is not None or name in explicit
    }
