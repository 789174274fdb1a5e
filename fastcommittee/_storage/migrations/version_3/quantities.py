"""From format 2 to format 3: columns of numbers and times go on reading what they did."""

from ...drafts import Draft

# What training left open is settled anew by each table that is read.
OPEN_FORMAT = {
    "is_final": False,
    "reads_bounds": False,
    "doubts_points": False,
    "brackets": "minus",
    "first_year": 1969,
    "zone": "",
    "reads_pst": True,
}


def migrate_quantities(draft: Draft) -> None:
    """Change the draft in place, once `migrate_tables` has renamed it and its fields."""
    state = draft.fields
    match draft.name:
        case "ColumnFormat" | "Format1ColumnFormat":
            state.update(OPEN_FORMAT)
        case "Quantity":
            state["notes"] = None if state.pop("had_unparsed") else []
            state["local_time"] = None


def plain_format() -> Draft:
    """Return how a model that was fitted on bare numbers read them as text."""
    return Draft.of(
        "ColumnFormat",
        decimal_mark=None,
        unit="",
        date_formats=[],
        is_zoned=None,
        has_year=None,
        measure=None,
        is_converted=False,
        **OPEN_FORMAT,
    )
