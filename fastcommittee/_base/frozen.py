"""The one kind of cache: a ``cached_property`` of a value that never changes."""

from dataclasses import dataclass, fields


@dataclass(frozen=True, eq=False)
class Frozen:
    """A frozen dataclass whose cached properties are never copied, pickled or stored.

    Threads that race to fill one each make a whole value, and those are all alike.
    """

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
