"""From format 2 to format 3: columns of numbers and times go on reading what they did."""

from ...drafts import Draft


def migrate_quantities(draft: Draft) -> None:
    """Change the draft in place, once `migrate_tables` has renamed it and its fields."""
    state = draft.fields
    match draft.name:
        case "ColumnFormat" | "Format1ColumnFormat":
            # What training left open is settled anew by each table that is read.
            state.update(is_final=False, reads_bounds=False, doubts_points=False)
            state.update(brackets="minus", first_year=1969, zone="", reads_pst=True)
        case "Quantity":
            state["notes"] = None if state.pop("had_unparsed") else []
            state["local_time"] = None
