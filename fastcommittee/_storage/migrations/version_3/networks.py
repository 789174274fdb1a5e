"""From format 2 to format 3: the networks."""

from ...drafts import Draft


def migrate_networks(draft: Draft) -> None:
    """Change the draft in place, if it belongs to this part."""
