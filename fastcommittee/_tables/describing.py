"""Saying in plain words how a column was read, or why it was left out."""

import warnings

import numpy as np

from .categories import Levels
from .fields import Category, Field, Quantity
from .reading import Column, Table
from .spelling import is_missing_word, quoted

EMPTY = "empty"
CONSTANT = "constant"
IDENTIFIER = "a new value on nearly every row"
# Models of format 1 did not keep the reason.
ANY_REASON = f"{EMPTY}, {CONSTANT}, or {IDENTIFIER}"
SHOWN = 5


def why_unused(column: Column, field: Field, values: np.ndarray) -> str:
    """Give the reason that a training column has no outputs."""
    if isinstance(field, Quantity):
        return EMPTY if np.isnan(values).all() else CONSTANT
    labels = column.as_labels().labels
    if all(map(is_missing_word, labels)):
        return EMPTY
    return CONSTANT if len(labels) == 1 else IDENTIFIER


def warn_of_unused(table: Table, unused: dict[int, str], declared: set[int]) -> None:
    """Warn if no column is left, or if one that the user asked for is too varied."""
    if len(unused) == table.n_columns and table.n_rows > 1:
        start, places = "No column is left to learn from", list(unused)
    else:
        start = "Columns named in categorical_features are left out"
        places = [
            place for place in sorted(declared) if unused.get(place) == IDENTIFIER
        ]
    if places:
        reasons = [f"{quoted(table.name(i))} ({unused[i]})" for i in places[:SHOWN]]
        more = f" and {len(places) - SHOWN} more" * (len(places) > SHOWN)
        warnings.warn(f"{start}: {', '.join(reasons)}{more}.", stacklevel=2)


def describe_field(field: Field) -> str:
    """Say how a column that is used was read."""
    if isinstance(field, Category):
        return ", ".join(_level_phrases(field.levels))
    return ", ".join(_quantity_phrases(field))


def _level_phrases(levels: Levels) -> list[str]:
    n_labels, n_common = len(levels.labels), len(levels.indicators) - 1
    if n_labels == n_common and levels.indicators[-1].any():
        return [f"{IDENTIFIER}, so only values on many rows are used ({n_common})"]
    phrases = [f"{n_labels} levels"]
    if levels.has_many:
        phrases.append(f"{n_labels - n_common} of them without an indicator")
    elif n_labels > n_common:
        phrases.append(f"{n_labels - n_common} of them rare and pooled")
    return phrases + ["missing values are a level"] * ("" in levels.labels)


def _quantity_phrases(field: Quantity) -> list[str]:
    spelling, scale = field.spelling, field.scales[""]
    phrases = [f"{field.kind}s" if scale.spread else "only whether it is missing"]
    units = [repr(unit) for unit in (spelling.unit, spelling.measure) if unit]
    if units and field.kind == "number":
        phrases[0] += f" in {' '.join(units)}"
    if spelling.date_formats:
        phrases[0] += f" as {' or '.join(spelling.date_formats[:SHOWN])}"
    if spelling.is_converted:
        phrases.append("converted from several units")
    elif spelling.measure == "" and not units:
        phrases.append("from bounds, ranges or short forms such as 19M")
    phrases += ["without a year"] * (spelling.has_year is False)
    phrases += ["decimal comma"] * (spelling.decimal_mark == ",")
    phrases += ["taken in UTC"] * bool(spelling.is_zoned)
    if cycles := [name for name, one in field.scales.items() if name and one.parts()]:
        phrases.append(f"cycles of {', '.join(cycles)}")
    if share := scale.missing_share:
        phrases.append(f"{_percent(share)} missing")
    return phrases + ["other text counts as missing"] * field.had_strays


def _percent(share: float) -> str:
    if share > 0.99:
        return "over 99%"
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
