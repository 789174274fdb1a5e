"""Deciding what a column holds, and reading later tables in the same way."""

import re
import warnings
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from .._base.stored import expect, record
from .categories import Levels, case_twins, learn_levels
from .numbers import CYCLES, Scale, aspect, cycles_within, learn_scale
from .reading import Column
from .spelling import (
    LOOKS_LIKE,
    READERS,
    Spelling,
    is_missing_word,
    with_units,
    with_zones,
)

# Text with stray words still holds quantities if it has more than FEW distinct ones, and
# the words are on at most a share STRAY of its rows or are at most STRAY_WORDS in number.
FEW = 10
STRAY = 0.1
STRAY_WORDS = 3
SAMPLE = 1000  # labels that decide a column's kind

_FRACTION = re.compile(r"-?\d+[.,]\d+")
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?([^\d\s.,]{1,12})")


@record
@dataclass(frozen=True)
class Quantity:
    """A column of numbers, times or durations.

    Attributes
    ----------
    place : int
        Its place in the training table.
    kind : {"number", "time", "duration"}
    spelling : Spelling
    had_strays : bool
        Whether it had unreadable text in training. If not, such text is an error.
    scales : dict
        A `Scale` for the values, under "", and one for each cycle of a time.
    """

    place: int
    kind: str
    spelling: Spelling
    had_strays: bool
    scales: dict[str, Scale]

    def parts(self) -> list[str]:
        """Name the outputs."""
        return [
            f"{name}_{part}".lstrip("_")
            for name, scale in self.scales.items()
            for part in scale.parts()
        ]

    def check_stored(self) -> None:
        """Refuse what a file gave, unless it can be read and encoded."""
        is_known = self.kind in READERS and self.scales.keys() <= {"", *CYCLES}
        expect(is_known, "a column is of an unknown kind")
        for scale in self.scales.values():
            scale.check_stored()

    def read(self, column: Column) -> np.ndarray:
        """Return a column's values, or say why they are not those of training."""
        values, _, stray = _quantities(column, self.kind, self.spelling)
        if stray and not self.had_strays:
            raise column.error(
                f"held {self.kind}s in training, but now holds {stray}. Correct such "
                "values, or leave them missing."
            )
        return values

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill rows x parts."""
        first = 0
        for name, scale in self.scales.items():
            end = first + len(scale.parts())
            scale.encode(aspect(values, name), out[:, first:end])
            first = end


@record
@dataclass(frozen=True)
class Category:
    """A column of labels, and its place in the training table."""

    place: int
    levels: Levels
    kind: ClassVar = "category"

    def parts(self) -> list[str]:
        """Name the outputs."""
        return self.levels.parts()

    def check_stored(self) -> None:
        """Refuse what a file gave, unless it can be encoded."""
        self.levels.check_stored()

    def read(self, column: Column) -> np.ndarray:
        """Return a column's codes."""
        column, unknown = column.as_labels(), len(self.levels.labels)
        codes = self.levels.codes(column)
        # One new label is to be expected. Nothing but new ones is another coding.
        is_closed = len(self.levels.indicators) == unknown + 1 > 1
        is_closed &= not self.levels.indicators[-1].any()
        labels = [label for label in column.labels if not is_missing_word(label)]
        if is_closed and len(labels) > 1 and (codes == unknown).all():
            warnings.warn(
                f"Column {column.name!r} holds only categories that training did not "
                f"have: {labels[:3]} against {self.levels.labels[:3]}.",
                stacklevel=2,
            )
        return codes

    def encode(self, codes: np.ndarray, out: np.ndarray) -> None:
        """Fill rows x parts."""
        self.levels.encode(codes, out)


Field = Quantity | Category


def learn_field(
    column: Column, place: int, is_category: bool, n_bins: int, max_categories: int
) -> tuple[Field, np.ndarray]:
    """Return what there is to know of a training column, and its values or codes."""
    kind = "category" if is_category else _kind_of(column)
    if kind == "category":
        column = column.as_labels()
        levels = learn_levels(column, max_categories)
        if twins := case_twins(levels.labels[:max_categories]):
            warnings.warn(
                f"Column {column.name!r} has categories that differ only in letter "
                f"case or typing, such as {twins}. They are kept apart; if they are "
                "the same, spell them alike.",
                stacklevel=2,
            )
        return Category(place, levels), levels.codes(column)
    values, spelling, stray = _quantities(column, kind, Spelling())
    if stray:
        warnings.warn(
            f"Column {column.name!r} holds mostly {kind}s, but also {stray}. Such values "
            "count as missing values. Correct them, or name the column in categorical_features.",
            stacklevel=2,
        )
    scales = {"": learn_scale(values, n_bins)}
    if kind == "time" and scales[""].spread > 0:
        for name in cycles_within(values):
            scale = learn_scale(aspect(values, name), n_bins)
            scales[name] = replace(scale, missing_share=0.0)  # one flag is enough
    return Quantity(place, kind, spelling, bool(stray), scales), values


def _kind_of(column: Column) -> str:
    if column.kind != "text":
        return column.kind
    # Sorted, so that the order of the rows has no say.
    filled = sorted(
        (label, count)
        for label, count in zip(column.labels, column.counts().tolist(), strict=True)
        if not is_missing_word(label)
    )
    sample = dict(filled[:: len(filled) // SAMPLE + 1])
    if not sample or _are_codes(sample):
        return "category"
    for kind, looks_like in LOOKS_LIKE.items():
        strays = [count for label, count in sample.items() if not looks_like(label)]
        if not strays or (len(sample) - len(strays) > FEW and _are_few(strays, sample)):
            return kind
    units = {(found := _WITH_UNIT.fullmatch(label)) and found[1] for label in sample}
    if len(sample) > FEW and None not in units and len(units) <= STRAY_WORDS:
        warnings.warn(
            f"Column {column.name!r} is read as categories, but seems to hold numbers "
            f"with a unit, such as {filled[0][0]!r}. If so, convert it to numbers.",
            stacklevel=2,
        )
    return "category"


def _are_codes(counts: dict[str, int]) -> bool:
    """Tell whether digits are labels: repeated and padded, or too long for float64."""
    if not all(label.isdecimal() for label in counts):
        return False
    is_padded = len(set(map(len, counts))) == 1 and len(min(counts)) > 1
    if is_padded and min(counts).startswith("0"):
        return 2 * len(counts) <= sum(counts.values())
    return len(set(map(float, counts))) < (1 - STRAY) * len(
        {label.lstrip("0") for label in counts}
    )


def _are_few(strays: list[int], counts: dict[str, int]) -> bool:
    # Whole numbers among words may be tickets or parts. Fractions are measurements.
    n_fractions = sum(n for label, n in counts.items() if _FRACTION.fullmatch(label))
    return (
        len(strays) <= STRAY_WORDS
        or sum(strays) <= STRAY * sum(counts.values())
        or sum(strays) < n_fractions
    )


def _quantities(
    column: Column, kind: str, known: Spelling
) -> tuple[np.ndarray, Spelling, str]:
    """Return the values, their spelling, and a description of any unreadable text."""
    if column.labels:
        values, known = READERS[kind](column, known)
        unread = np.flatnonzero(np.isnan(values)).tolist()
        strays = [
            place for place in unread if not is_missing_word(column.labels[place])
        ]
        return values[column.values], known, _describe(column, strays)
    if np.isnan(
        column.values
    ).all():  # nothing but missing values has no type of its own
        return column.values, known, ""
    if column.kind != kind:
        raise column.error(f"held {kind}s in training, but now holds {column.kind}s.")
    if kind == "time":
        known = with_zones(column, known, {column.is_zoned})
    elif kind == "number":
        known = with_units(column, known, {""})
    return column.values, known, ""


def _describe(column: Column, strays: list[int]) -> str:
    if not strays:
        return ""
    rows = np.flatnonzero(np.isin(column.values, strays))
    label = column.labels[column.values[rows[0]]]
    others = f" and other text in {len(rows) - 1} more" * (len(rows) > 1)
    return f"{label[:60]!r} in row {rows[0]}{others}"
