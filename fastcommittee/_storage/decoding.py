"""From a tree of JSON values back to an estimator's state. See encoding.py."""

from collections.abc import Sequence
from typing import Any

from .migrations import migrate
from .names import find_record


def pick(items: Sequence[Any], index: Any) -> Any:
    """Index a list as the format does: from 0, and never from the end."""
    if type(index) is not int or not 0 <= index < len(items):
        raise ValueError(f"The index {index!r} is out of range.")
    return items[index]


class Decoder:
    """Decodes what `Encoder` made. A record may refer only to those before it."""

    def __init__(
        self, objects: Sequence[Any], records: Sequence[Any], version: int
    ) -> None:
        self.objects, self.version = objects, version
        self.records: list[Any] = []
        for record in records:
            name = record["class"]
            fields = migrate(name, self.attributes(record["fields"]), version)
            self.records.append(self._make_record(find_record(name), fields))

    def attributes(self, nodes: dict[str, Any]) -> dict[str, Any]:
        """Decode named values."""
        return {name: self.decode(node) for name, node in nodes.items()}

    def decode(self, node: Any) -> Any:
        """Return the value of one node."""
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        return self._typed(node) if isinstance(node, dict) else node

    def _typed(self, node: dict[str, Any]) -> Any:
        match node["type"]:
            case "float":
                return float(node["text"])
            case "tuple":
                return tuple(self.decode(node["items"]))
            case "dict":
                return dict(self.decode(node["items"]))
            case "record":
                return pick(self.records, node["index"])
            case "stored":
                return pick(self.objects, node["index"])
        raise ValueError(f"{node['type']!r} is not a known type.")

    def _make_record(self, cls: Any, fields: dict[str, Any]) -> Any:
        return cls(**fields)
