"""Saying in plain words how a column was read, or why it was left out."""

import numpy as np

from .categories import Levels
from .fields import Category, Field, Quantity
from .reading import Column
from .spelling import is_missing_word

EMPTY = "empty"
CONSTANT = "constant"
IDENTIFIER = "a new value on nearly every row"
# Models of format 1 did not keep the reason.
ANY_REASON = f"{EMPTY}, {CONSTANT}, or {IDENTIFIER}"


def why_unused(column: Column, field: Field, values: np.ndarray) -> str:
    """Give the reason that a training column has no outputs."""
    if isinstance(field, Quantity):
        return EMPTY if np.isnan(values).all() else CONSTANT
    labels = column.as_labels().labels
    if all(map(is_missing_word, labels)):
        return EMPTY
    return CONSTANT if len(labels) == 1 else IDENTIFIER


def describe_field(field: Field) -> str:
    """Say how a column that is used was read."""
    if isinstance(field, Category):
        return ", ".join(_level_phrases(field.levels))
    return ", ".join(_quantity_phrases(field))


def _level_phrases(levels: Levels) -> list[str]:
    n_labels, n_common = len(levels.labels), len(levels.indicators) - 1
    if n_labels == n_common and levels.indicators[-1].any():
        return [f"{IDENTIFIER}, so only its {n_common} common ones are used"]
    phrases = [f"{n_labels} levels"]
    if levels.has_many:
        phrases.append(f"{n_labels - n_common} of them without an indicator")
    elif n_labels > n_common:
        phrases.append(f"{n_labels - n_common} of them rare and pooled")
    return phrases + ["missing values are a level"] * ("" in levels.labels)


def _quantity_phrases(field: Quantity) -> list[str]:
    spelling, scale = field.spelling, field.scales[""]
    phrases = [f"{field.kind}s" if scale.spread else "only whether it is missing"]
    if spelling.unit:
        phrases[0] += f" in {spelling.unit!r}"
    if spelling.date_format:
        phrases[0] += f" as {spelling.date_format}"
    phrases += ["decimal comma"] * (spelling.decimal_mark == ",")
    phrases += ["taken in UTC"] * bool(spelling.is_zoned)
    if cycles := [name for name, one in field.scales.items() if name and one.parts()]:
        phrases.append(f"with {' and '.join(cycles)}")
    if share := scale.missing_share:
        phrases.append(f"{_percent(share)} missing")
    return phrases + ["other text counts as missing"] * field.had_strays


def _percent(share: float) -> str:
    if share > 0.99:
        return "over 99%"
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
