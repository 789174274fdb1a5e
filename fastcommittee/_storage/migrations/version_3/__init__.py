"""The migration from format 2 to format 3, with a file for each part of the package."""

from ...drafts import Draft
from .committees import migrate_committees
from .mixtures import migrate_mixtures
from .networks import migrate_networks
from .quantities import migrate_quantities
from .readymade import migrate_readymade
from .tables import migrate_tables


def to_version_3(draft: Draft) -> None:
    """Change the draft of an estimator or a record in place."""
    migrate_tables(draft)
    migrate_quantities(draft)
    migrate_committees(draft)
    migrate_networks(draft)
    migrate_mixtures(draft)
    migrate_readymade(draft)
