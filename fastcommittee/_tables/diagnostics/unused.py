"""Why a column is left out, and the warning if that is not what the user can want."""

from ..._base.warning import warn
from ..parsing.formats import quoted
from ..sources.table import Table

EMPTY = "empty"
CONSTANT = "constant"
NEARLY_CONSTANT = "the same on all rows but one"
IDENTIFIER = "a new value on nearly every row"
# Models of format 1 did not keep the reason.
ANY_REASON = f"{EMPTY}, {CONSTANT}, or {IDENTIFIER}"
NO_WORDS = "no word is in two of its texts"
SHOWN = 5


def warn_of_unused(
    table: Table, unused: dict[int, str], declared: set[int], texts: set[int]
) -> None:
    """Warn if no column is left, or if one that the user asked for is too varied."""
    if len(unused) == table.n_columns and table.n_rows > 1:
        findings = {"No column is left to learn from": list(unused)}
    else:
        findings = {
            f"Columns named in {parameter} are left out": [
                place for place in sorted(named) if unused.get(place) == reason
            ]
            for parameter, named, reason in (
                ("categorical_features", declared, IDENTIFIER),
                ("text_features", texts, NO_WORDS),
            )
        }
    for start, places in findings.items():
        if places:
            reasons = [f"{quoted(table.name(i))} ({unused[i]})" for i in places[:SHOWN]]
            more = f" and {len(places) - SHOWN} more" if len(places) > SHOWN else ""
            warn(f"{start}: {', '.join(reasons)}{more}.")
