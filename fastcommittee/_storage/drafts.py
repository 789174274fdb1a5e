"""An estimator or a record between a file and its class."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(eq=False)
class Draft:
    """The name of a class, and the values that were stored for it.

    Migrations change both, and so need none of the classes that older releases had. A
    field may hold drafts of records, which are migrated first. An estimator that it holds
    has been migrated and built.
    """

    name: str
    fields: dict[str, Any]
    version: int | None = None  # None for a draft that the running migration has made

    @classmethod
    def of(cls, name: str, /, **fields: object) -> "Draft":
        """Make the draft of a record that an older format did not have."""
        return cls(name, fields)


def drafts_in(value: object) -> Iterator[Draft]:
    """Yield the drafts in a value's lists, tuples and dicts, but not those in the drafts."""
    if isinstance(value, Draft):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from drafts_in(item)
