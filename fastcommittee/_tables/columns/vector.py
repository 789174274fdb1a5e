"""A column with the same number of numbers in each cell, as coordinates or an embedding."""

import re
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..._base.stored import expect, expect_count, record
from ..._base.warning import warn
from ..parsing.detection import FEW
from ..parsing.formats import is_missing_word, narrow, quoted
from ..parsing.lists import listed_items
from ..sources.column import LARGEST, Column
from .field import Learnt, NumericField, TrainingColumn, percent
from .scales import learn_scale
from .tags import MAX_TAGS

MAX_LENGTH = 4096
N_JUDGED = 100  # texts that show whether a column is worth reading in full
MOST = 0.9  # the share of a column's texts that must be such numbers

_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_POINT = re.compile(r"POINT ?\(([^()]+)\)", re.IGNORECASE)
_DEGREES = re.compile(
    r"(-?\d+\.\d+)°? ?([NS]?)[,; ] ?(-?\d+\.\d+)(?=°| ?[EW])°? ?([EW]?)"
)
_SPACED_FRACTIONS = re.compile(r"(?:-?\d++\.\d++(?: ++|$))++")


@record
@dataclass(frozen=True, eq=False)
class Vector(NumericField):
    """Its values are rows x ``length``, and each place is an aspect, named from 0.

    Attributes
    ----------
    length : int
    notes : list of str
        Other text that training had, which is a missing value.
    """

    length: int
    notes: list[str]
    kind: ClassVar[str] = "vector"

    @classmethod
    def learn(cls, given: TrainingColumn) -> list[Learnt]:
        column = given.column
        if not _are_mostly_numbers(given):
            return []
        cells = {label: _numbers_in(column, label) for label in column.labels}
        vectors = [one for one in cells.values() if one is not None and len(one)]
        if not (length := _usual_length(column, vectors)):
            return []
        notes = sorted(label for label, one in cells.items() if one is None)
        if notes:
            warn(
                f"Column {column.name!r} holds mostly lists of numbers, but also "
                f"{quoted(notes[0])}. Such values count as missing values. Correct them, "
                f"or {given.options.how_to_declare}.",
            )
        field = cls(given.place, {}, length, notes)
        values = field._stacked(column, cells)
        scales, first_missing = {}, np.isnan(values[:, 0])
        for place, own in enumerate(values.T):
            scale = learn_scale(own, given.options.n_bins)
            if place and (np.isnan(own) == first_missing).all():
                scale = replace(scale, missing_share=0.0)  # one flag is enough
            scales[str(place)] = scale
        return [Learnt(replace(field, scales=scales), values)]

    def read(self, column: Column) -> np.ndarray:
        column = column.as_labels()
        cells = {label: _numbers_in(column, label) for label in column.labels}
        return self._stacked(column, cells)

    def _stacked(
        self, column: Column, cells: dict[str, np.ndarray | None]
    ) -> np.ndarray:
        by_label = np.full((len(column.labels), self.length), np.nan)
        for row, label in zip(by_label, column.labels, strict=True):
            numbers = cells[label]
            if numbers is not None and len(numbers) == self.length:
                row[:] = numbers
            elif label not in self.notes and (numbers is None or len(numbers)):
                count = "" if numbers is None else f", which has {len(numbers)}"
                raise column.error(
                    f"held {self.length} numbers in each cell in training, but now holds "
                    f"{quoted(label)}{count}. Correct such values, or leave them missing."
                )
        if (np.abs(by_label) > LARGEST).any():
            raise column.error(
                f"holds infinity or a number beyond {LARGEST:.0e}. Replace it with a "
                "missing value or a finite number."
            )
        return by_label[column.values]

    def aspect(self, values: np.ndarray, name: str) -> np.ndarray:
        return values[:, int(name)]

    def describe(self) -> list[str]:
        phrases = [f"{self.length:,} numbers in each cell"]
        if share := self.scales["0"].missing_share:
            phrases.append(f"{percent(share)} missing")
        return phrases

    def check_stored(self) -> None:
        expect_count(self.length, "a vector's length", 1, MAX_LENGTH)
        places = list(map(str, range(self.length)))
        expect(list(self.scales) == places, "a vector has the wrong scales")
        super().check_stored()


def _numbers_in(column: Column, label: str) -> np.ndarray | None:
    """Return a cell's numbers, none for a missing value, or None for any other text."""
    if is_missing_word(label):
        return np.empty(0)
    if (items := column.lists.get(label)) is not None:
        return np.asarray(items) if isinstance(items, np.ndarray) or not items else None
    if "'" in label or '"' in label:  # numbers in quotes are labels
        return None
    text = _bare_coordinates(narrow(label))
    if ";" in text or (", " in text and "." not in text):
        text = _DECIMAL_COMMA.sub(".", text)
    text = text.replace(";", ",").replace("|", ",")
    items = listed_items(column, text)
    if items is None:
        items = text.split() if _SPACED_FRACTIONS.fullmatch(text) else text.split(",")
    try:
        return np.array(
            [np.nan if is_missing_word(o.strip()) else float(o) for o in items]
        )
    except ValueError:
        return None


def _bare_coordinates(text: str) -> str:
    """Respell POINT (2.17 41.38) and 41.38°N, 2.17°E as plain lists."""
    if point := _POINT.fullmatch(text):
        return f"[{point[1]}]"
    if found := _DEGREES.fullmatch(text):
        north, east = (
            f"-{number}" if side in ("S", "W") else number
            for number, side in (found.group(1, 2), found.group(3, 4))
        )
        return f"[{north}, {east}]"
    return text


def _are_mostly_numbers(given: TrainingColumn) -> bool:
    """Tell whether most cells hold several numbers, as 1,5 and 1,200.50 do not."""
    column = given.column
    labels = list(given.sample)[:: len(given.sample) // N_JUDGED + 1]
    n_read = n_evident = 0
    for label in labels:
        numbers = _numbers_in(column, label)
        if numbers is None:
            continue
        n_read += 1
        is_marked = (
            listed_items(column, label) is not None
            or label.count(".") > 1
            or ("," in label and ";" in label)
            or (", " in label and len(labels) > FEW)
        )
        n_evident += label in column.lists or (len(numbers) > 1 and is_marked)
    return n_read >= MOST * len(labels) and 2 * n_evident > n_read


def _usual_length(column: Column, vectors: list[np.ndarray]) -> int:
    """Return the one length of the vectors, or 0 if they are to be read in another way."""
    lengths = sorted(set(map(len, vectors)))
    if len(lengths) == 1 and lengths[0] <= MAX_LENGTH:
        return lengths[0]
    numbers = np.concatenate([[], *vectors])
    are_whole = not (np.abs(numbers - np.rint(numbers)) > 0).any()
    if len(lengths) != 1 and (
        are_whole or len(np.unique(numbers)) <= MAX_TAGS < len(numbers)
    ):
        return 0  # they may be tags, such as the sizes in stock
    found = " to ".join(f"{n:,}" for n in sorted({lengths[0], lengths[-1]}))
    error = column.error(
        f"holds lists of {found} numbers. To be read as numbers they must all have one "
        f"length, of at most {MAX_LENGTH:,}. Pad them, or sum them up in a few numbers."
    )
    if column.lists:
        raise error
    warn(f"{error} As it is, they are read as tags or labels.")
    return 0
