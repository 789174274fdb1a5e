"""Saying in plain words how a column was read, or why it was left out."""

from functools import singledispatch
from typing import Any

import numpy as np

from ..._base.warning import warn
from ..columns.fields import Category, Field, Quantity
from ..columns.words import Text
from ..parsing.formats import is_missing_word, quoted
from ..parsing.parsers import PARSERS
from ..sources.column import Column
from ..sources.table import Table

EMPTY = "empty"
CONSTANT = "constant"
IDENTIFIER = "a new value on nearly every row"
# Models of format 1 did not keep the reason.
ANY_REASON = f"{EMPTY}, {CONSTANT}, or {IDENTIFIER}"
NO_WORDS = "no word is in two of its texts"
SHOWN = 5


def why_unused(column: Column, field: Field, values: np.ndarray) -> str:
    """Give the reason that a training column has no outputs."""
    if field.kind in PARSERS:
        return EMPTY if np.isnan(values).all() else CONSTANT
    labels = column.as_labels().labels
    if all(map(is_missing_word, labels)):
        return EMPTY
    if len(labels) == 1:
        return CONSTANT
    return NO_WORDS if field.kind == "text" else IDENTIFIER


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
            more = f" and {len(places) - SHOWN} more" * (len(places) > SHOWN)
            warn(f"{start}: {', '.join(reasons)}{more}.")


def main_fields(fields: list[Field]) -> dict[int, Field]:
    """Map each used column's place to the field that gives it its kind."""
    ordered = sorted(fields, key=lambda field: field.kind != "category")
    return {field.place: field for field in ordered}


def describe_fields(fields: list[Field]) -> dict[int, str]:
    """Say how each column that is used was read, by its place."""
    main = main_fields(fields)
    phrases = {place: _phrases(field) for place, field in main.items()}
    for field in fields:
        if (own := main[field.place]) is not field:
            phrases[field.place].append(_second_phrase(field, own))
    return {place: ", ".join(own) for place, own in phrases.items()}


def _second_phrase(field: Any, main: Field) -> str:
    """Describe the category that a column of text or of whole numbers is as well."""
    n_labels = len(field.levels.labels)
    if main.kind == "text":
        return f"also {n_labels:,} whole texts as levels"
    return f"also {n_labels:,} codes, each with its own mean target"


@singledispatch
def _phrases(field: Any) -> list[str]:
    raise NotImplementedError


@_phrases.register
def _text_phrases(field: Text) -> list[str]:
    phrases = [f"a score from {len(field.hashes):,} words and word pairs"]
    if share := field.length.missing_share:
        phrases.append(f"{_percent(share)} empty")
    return phrases


@_phrases.register
def _level_phrases(field: Category) -> list[str]:
    levels = field.levels
    n_labels, n_common = len(levels.labels), len(levels.indicators) - 1
    if n_labels == n_common and levels.indicators[-1].any():
        return [f"{IDENTIFIER}, so only values on many rows are used ({n_common})"]
    phrases = [f"{n_labels} levels"]
    if levels.has_many:
        phrases.append(f"{n_labels - n_common} of them without an indicator")
    elif n_labels > n_common:
        phrases.append(f"{n_labels - n_common} of them rare and pooled")
    return phrases + ["missing values are a level"] * ("" in levels.labels)


@_phrases.register
def _quantity_phrases(field: Quantity) -> list[str]:
    column_format, scale = field.column_format, field.scales[""]
    phrases = [f"{field.kind}s" if scale.spread else "only whether it is missing"]
    units = [repr(unit) for unit in (column_format.unit, column_format.measure) if unit]
    if units and field.kind == "number":
        phrases[0] += f" in {' '.join(units)}"
    if column_format.date_formats:
        phrases[0] += f" as {' or '.join(column_format.date_formats[:SHOWN])}"
    if column_format.is_converted:
        phrases.append("converted from several units")
    elif column_format.measure == "" and not units:
        phrases.append("from bounds, ranges or short forms such as 19M")
    phrases += ["without a year"] * (column_format.has_year is False)
    phrases += ["decimal comma"] * (column_format.decimal_mark == ",")
    phrases += ["taken in UTC"] * bool(column_format.is_zoned)
    if cycles := [name for name, one in field.scales.items() if name and one.parts()]:
        phrases.append(f"cycles of {', '.join(cycles)}")
    if share := scale.missing_share:
        phrases.append(f"{_percent(share)} missing")
    return phrases + ["other text counts as missing"] * field.had_unparsed


def _percent(share: float) -> str:
    if share > 0.99:
        return "over 99%"
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
