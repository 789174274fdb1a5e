"""An ONNX graph under construction, whose values are combined by named operators."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import TypeAlias

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

from .. import __version__

ML = "ai.onnx.ml"
# The first with TreeEnsemble, which took the place of two deprecated operators.
OPSETS, IR_VERSION = {"": 21, ML: 5}, 10
MAX_BYTES = 2**31 - 2**20  # protobuf's limit, less some room for the names

Shape: TypeAlias = Sequence[int | str]
# An operator's input, of which any but a value is a constant.
Operand: TypeAlias = "Value | ArrayLike"
# A graph's output: its value, its type and the shape of one row.
Output: TypeAlias = tuple["Value", DTypeLike, Shape]


@dataclass(frozen=True)
class Value:
    """A tensor in a graph."""

    graph: "Graph"
    name: str

    def op(
        self, operator: str, *others: Operand, n_outputs: int = 1, **attributes: object
    ) -> "Value":
        """Apply an operator to this and any other inputs, of which arrays are constants."""
        return self.graph.op(operator, self, *others, n_outputs=n_outputs, **attributes)

    def cast(self, dtype: DTypeLike) -> "Value":
        """Convert to another type."""
        return self.op("Cast", to=tensor_type(dtype))

    def columns(self, places: ArrayLike) -> "Value":
        """Take some columns of a matrix; or, for one integer, that column as a vector."""
        return self.op("Gather", np.asarray(places, np.int64), axis=1)

    def look_up(self, table: np.ndarray) -> "Value":
        """Return ``table[self]``."""
        return self.graph.op("Gather", table, self)

    def where(self, yes: Operand, no: Operand) -> "Value":
        """Choose between two values by this one's truth."""
        return self.op("Where", yes, no)


class Graph:
    """Gathers inputs, constants and nodes. Asked twice for one thing, it makes it once."""

    def __init__(self, reserved: Sequence[str] = ()) -> None:
        self._inputs: list[tuple[int, onnx.ValueInfoProto]] = []
        self._constants: list[onnx.TensorProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._made: dict[bytes, Value] = {}
        self._n_bytes, self._prefix = 0, "_"
        while any(name.startswith(self._prefix) for name in reserved):
            self._prefix += "_"

    def input(
        self, name: str, dtype: DTypeLike, width: int, rank: int = 0, doc: str = ""
    ) -> Value:
        """Declare an input of rows x width. Inputs are listed by their ranks."""
        shape = "rows", width
        info = helper.make_tensor_value_info(name, tensor_type(dtype), shape, doc)
        self._inputs.append((rank, info))
        return Value(self, name)

    def retype(self, value: Value, dtype: DTypeLike) -> None:
        """Change the type of an input that only casts read."""
        for _, info in self._inputs:
            if info.name == value.name:
                info.type.tensor_type.elem_type = tensor_type(dtype)

    def constant(self, array: ArrayLike) -> Value:
        """Hold an array. Python's floats and integers have 64 bits."""
        tensor = as_tensor(array)
        value, is_new = self._name(b"constant" + tensor.SerializeToString())
        if is_new:
            tensor.name = value.name
            self._constants.append(tensor)
        return value

    def op(
        self, operator: str, *inputs: Operand, n_outputs: int = 1, **attributes: object
    ) -> Value:
        """Add a node, and return the first of its outputs."""
        if operator in ("Add", "Sub") and _is_tiny_number(inputs[1]):
            # onnxruntime drops these operators if their constant is 0 as a float32.
            sign = 1 if operator == "Add" else -1
            return self.op("Sum", inputs[0], sign * np.asarray(inputs[1]))
        names = [(i if isinstance(i, Value) else self.constant(i)).name for i in inputs]
        domain = "" if onnx.defs.has(operator) else ML
        node = helper.make_node(operator, names, [], domain=domain)
        node.attribute.extend(
            helper.make_attribute(name, setting)
            for name, setting in sorted(attributes.items())
            if setting is not None
        )
        value, is_new = self._name(node.SerializeToString())
        if is_new:
            others = (f"{value.name}.{i}" for i in range(1, n_outputs))
            node.output.extend([value.name, *others])
            self._nodes.append(node)
        return value

    def _name(self, content: bytes) -> tuple[Value, bool]:
        key = sha256(content).digest()
        if is_new := key not in self._made:
            self._made[key] = Value(self, f"{self._prefix}{len(self._made)}")
            self._n_bytes += len(content) + 32
        if self._n_bytes > MAX_BYTES:
            raise ValueError(
                "The graph would take more than the 2 GB that an ONNX file can hold. Use "
                "fewer or smaller members."
            )
        return self._made[key], is_new

    def finish(self, title: str, outputs: dict[str, Output]) -> onnx.ModelProto:
        """Return the model. Each output has a value, a type and the shape of one row."""
        inputs = [info for _, info in sorted(self._inputs, key=lambda pair: pair[0])]
        if taken := [info.name for info in inputs if info.name in outputs]:
            raise ValueError(
                f"Column {taken[0]!r} has the name of one of the graph's outputs, which "
                "ONNX does not allow. Rename it, and fit again."
            )
        nodes, infos = list(self._nodes), []
        for name, (value, dtype, shape) in outputs.items():
            nodes.append(helper.make_node("Identity", [value.name], [name]))
            kind = tensor_type(dtype)
            infos.append(helper.make_tensor_value_info(name, kind, ["rows", *shape]))
        nodes, needed = _needed(nodes, set(outputs))
        constants = [tensor for tensor in self._constants if tensor.name in needed]
        return helper.make_model(
            helper.make_graph(nodes, title, inputs, infos, constants),
            opset_imports=[helper.make_opsetid(*pair) for pair in OPSETS.items()],
            ir_version=IR_VERSION,
            producer_name="fastcommittee",
            producer_version=__version__,
        )


def _is_tiny_number(operand: Operand) -> bool:
    if isinstance(operand, Value) or np.size(operand) != 1:
        return False
    return bool(0 < abs(np.asarray(operand).item()) < float(np.finfo(np.float32).tiny))


def _needed(
    nodes: list[onnx.NodeProto], names: set[str]
) -> tuple[list[onnx.NodeProto], set[str]]:
    """Return the nodes that lead to some values, and all the values on the way."""
    kept = []
    for node in reversed(nodes):
        if names.intersection(node.output):
            names.update(node.input)
            kept.append(node)
    return kept[::-1], names


def tensor_type(dtype: DTypeLike) -> int:
    """Return ONNX's number for a type. Objects are strings."""
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def as_tensor(array: ArrayLike) -> onnx.TensorProto:
    """Pack an array."""
    array = np.asarray(array)
    if array.dtype.kind == "U":
        array = array.astype(object)
    return numpy_helper.from_array(array)


def side_by_side(matrices: Sequence[Value]) -> Value:
    """Join matrices of one type."""
    first, *others = matrices
    return first.op("Concat", *others, axis=1) if others else first


def total(values: Sequence[Value]) -> Value:
    """Add values one by one, so that a runtime need not hold them all at once."""
    result, *others = values
    for value in others:
        result = result.op("Add", value)
    return result
