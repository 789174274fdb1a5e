"""The format's version, and how the state of an older one is brought up to it."""

from collections.abc import Callable

from ..drafts import Draft, drafts_in
from .version_2 import to_version_2
from .version_3 import to_version_3

# Each changes a draft in place: the first from version 1, and so on.
MIGRATIONS: list[Callable[[Draft], None]] = [to_version_2, to_version_3]
FORMAT_VERSION = len(MIGRATIONS) + 1


def check_version(version: object) -> None:
    """Refuse a version that this release cannot read."""
    if type(version) is not int or version < 1:
        raise ValueError(f"The model has no valid format version: {version!r}.")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"The model has format version {version}, newer than the {FORMAT_VERSION} "
            "that this release reads. Upgrade fastcommittee."
        )


def upgrade(draft: Draft) -> None:
    """Bring a draft to the present version, and the drafts that its migrations make."""
    assert draft.version is not None
    while draft.version < FORMAT_VERSION:
        MIGRATIONS[draft.version - 1](draft)
        draft.version += 1
        _upgrade_new_parts(draft, draft.version)


def _upgrade_new_parts(draft: Draft, version: int) -> None:
    """Upgrade the drafts in it that the migration to ``version`` made, innermost first."""
    for part in drafts_in(draft.fields):
        if part.version is None:
            part.version = version
            _upgrade_new_parts(part, version)
            upgrade(part)
