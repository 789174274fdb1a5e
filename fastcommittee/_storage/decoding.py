"""From a tree of JSON values back to an estimator's state. See encoding.py."""

import inspect
from collections.abc import Mapping, Sequence
from typing import TypeVar

from .drafts import Draft
from .encoding import Node
from .migrations import upgrade
from .names import find_record

Item = TypeVar("Item")


def pick(items: Sequence[Item], index: object) -> Item:
    """Index a list as the format does: from 0, and never from the end."""
    if type(index) is not int or not 0 <= index < len(items):
        raise ValueError(f"The index {index!r} is out of range.")
    return items[index]


class Decoder:
    """Decodes what `Encoder` made. A record may refer only to those before it.

    Records stay drafts until the estimator that holds them has been migrated too.
    """

    def __init__(
        self, objects: Sequence[object], records: Sequence[Node], version: int
    ) -> None:
        self.objects = objects
        self._version = version
        self._drafts: list[Draft] = []
        self._built: dict[Draft, object] = {}
        for record in records:
            self._drafts.append(self._migrated(record["class"], record["fields"]))

    def state(self, cls: type, nodes: Mapping[str, Node]) -> dict[str, object]:
        """Return an estimator's attributes. A parameter that it lacks gets its default."""
        fields = self._build_each(self._migrated(cls.__name__, nodes).fields)
        parameters = inspect.signature(cls).parameters
        return {name: one.default for name, one in parameters.items()} | fields

    def decode(self, node: Node) -> Node:
        """Return the value of one node, with drafts for its records."""
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        return self._typed(node) if isinstance(node, dict) else node

    def _decode_each(self, nodes: Mapping[str, Node]) -> dict[str, object]:
        return {name: self.decode(node) for name, node in nodes.items()}

    def _typed(self, node: Node) -> object:
        match node["type"]:
            case "float":
                return float(node["text"])
            case "tuple":
                return tuple(self.decode(node["items"]))
            case "dict":
                return dict(self.decode(node["items"]))
            case "record":
                return pick(self._drafts, node["index"])
            case "stored":
                return pick(self.objects, node["index"])
        raise ValueError(f"{node['type']!r} is not a known type.")

    def _migrated(self, name: str, nodes: Mapping[str, Node]) -> Draft:
        draft = Draft(name, self._decode_each(nodes), self._version)
        upgrade(draft)
        return draft

    def _build(self, value: object) -> object:
        """Replace the drafts in a value by records. One that is shared is built once."""
        if type(value) is list:
            return [self._build(item) for item in value]
        if type(value) is tuple:
            return tuple(map(self._build, value))
        if type(value) is dict:
            return self._build_each(value)
        if type(value) is not Draft:
            return value
        if value not in self._built:
            fields = self._build_each(value.fields)
            self._built[value] = self._make_record(find_record(value.name), fields)
        return self._built[value]

    def _build_each(self, values: Mapping[str, object]) -> dict[str, object]:
        return {name: self._build(value) for name, value in values.items()}

    def _make_record(self, cls: type, fields: dict[str, object]) -> object:
        return cls(**fields)
