"""From format 2 to format 3: the tables."""

from ...drafts import Draft


def migrate_tables(draft: Draft) -> None:
    """Change the draft in place, if it belongs to this part."""
    if draft.name == "Spelling":
        draft.name = "ColumnFormat"
