"""From format 2 to format 3: the mixtures."""

from ...drafts import Draft


def migrate_mixtures(draft: Draft) -> None:
    """Change the draft in place, if it belongs to this part."""
