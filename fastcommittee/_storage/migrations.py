"""The format's version, and how the state of an older one is brought up to it."""

import inspect
from collections.abc import Callable
from typing import Any

from .version_2 import to_version_2

State = dict[str, Any]
# Changes, in place, the decoded state of the estimator or the record of that name.
Migration = Callable[[str, State], None]

MIGRATIONS: list[Migration] = [to_version_2]  # the first from version 1, and so on
FORMAT_VERSION = len(MIGRATIONS) + 1


def check_version(version: Any) -> None:
    """Refuse a version that this release cannot read."""
    if type(version) is not int or version < 1:
        raise ValueError(f"The model has no valid format version: {version!r}.")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"The model has format version {version}, newer than the {FORMAT_VERSION} "
            "that this release reads. Upgrade fastcommittee."
        )


def migrate(name: str, state: State, version: int) -> State:
    """Return the state of an estimator or a record in the present version."""
    for migration in MIGRATIONS[version - 1 :]:
        migration(name, state)
    return state


def migrate_estimator(cls: Any, state: State, version: int) -> State:
    """Migrate an estimator's state, and add the parameters that are newer than it."""
    parameters = inspect.signature(cls).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    return defaults | cls._added_parameters | migrate(cls.__name__, state, version)
