"""From format 2 to format 3: the tables."""

from ...drafts import Draft
from ...format_1 import Format1ColumnFormat


def migrate_tables(draft: Draft) -> None:
    """Change the draft in place, if it belongs to this part."""
    state = draft.fields
    match draft.name:
        case "Spelling":
            if state.pop("is_basic"):
                draft.name = Format1ColumnFormat.__name__
            else:
                draft.name = "ColumnFormat"
                del state["only_format"]
        case "Quantity":
            state["column_format"] = state.pop("spelling")
            state["had_unparsed"] = state.pop("had_strays")
