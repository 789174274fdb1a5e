"""What is learnt of each column, and how later tables are read in the same way."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from ..._base.stored import expect, record
from ..._base.warning import warn
from ..diagnostics.missing_codes import warn_of_missing_codes
from ..diagnostics.unread import holds_words, warn_of_unread_text
from ..encodings.scales import CYCLES, Scale, aspect, cycles_within, learn_scale
from ..parsing.formats import LONGEST, ColumnFormat, is_missing_word
from ..parsing.kinds import STRAY_WORDS, kind_of, sample_of
from ..parsing.quantities import READERS, Reading, describe_strays, read_quantities
from ..sources.column import Column
from .categories import LabelIndex, Levels, case_twins, learn_levels
from .words import Text, learn_text


@record
@dataclass(frozen=True)
class Quantity:
    """A column of numbers, times or durations.

    Attributes
    ----------
    place : int
        Its place in the training table.
    kind : {"number", "time", "duration"}
    spelling : ColumnFormat
    had_strays : bool
        Whether it had unreadable text in training. If so, such text is a missing value.
    is_strict : bool
        Whether such text is otherwise an error. A spelling that is not basic may be that
        of a list of levels, to which new ones are added, so there it gives a warning.
    scales : dict
        A `Scale` for the values, under "", and one for each cycle of a time.
    """

    place: int
    kind: str
    spelling: ColumnFormat
    had_strays: bool
    is_strict: bool
    scales: dict[str, Scale]
    n_learnt: ClassVar = 0  # it has no table that is learnt from the targets
    learnt_name: ClassVar = ""

    @property
    def has_outputs(self) -> bool:
        """Whether it gives the members anything to read."""
        return bool(self.parts())

    @property
    def may_be_codes(self) -> bool:
        """Whether it holds bare numbers, which could stand for levels."""
        spelling = self.spelling
        return self.kind == "number" and not spelling.unit and spelling.measure is None

    def without_bins(self) -> Self:
        """Return the field with only its values and flags."""
        none = np.empty(0)
        scales = {
            name: replace(scale, knots=none, bin_means=none)
            for name, scale in self.scales.items()
        }
        return replace(self, scales=scales)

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
        expect(is_known and "" in self.scales, "a column is of an unknown kind")
        for scale in self.scales.values():
            scale.check_stored()

    def read(self, column: Column) -> np.ndarray:
        """Return a column's values, or say why they are not those of training."""
        values, _, strays = read_quantities(column, self.kind, self.spelling)
        if not len(strays) or (self.had_strays and not _is_respelt(column, strays)):
            return values
        error = column.error(
            f"held {self.kind}s in training, but now holds "
            f"{describe_strays(column, strays)}. Correct such values, or leave them missing."
        )
        if self.is_strict and not self.had_strays:
            raise error
        warn(f"{error} They count as missing values.")
        return values


@record
@dataclass(frozen=True)
class Category:
    """A column of labels, and its place in the training table."""

    place: int
    levels: Levels
    kind: ClassVar = "category"
    learnt_name: ClassVar = "mean"
    may_be_codes: ClassVar = False

    @property
    def has_outputs(self) -> bool:
        """Whether it gives the members anything to read."""
        return bool(self.parts())

    def without_bins(self) -> Self:
        """Return the field, which has no bins."""
        return self

    @property
    def n_learnt(self) -> int:
        """The rows of its table of target means, if it has one: a row for each code."""
        return (len(self.levels.labels) + 1) * self.levels.has_many

    def parts(self) -> list[str]:
        """Name the outputs."""
        return self.levels.parts()

    def check_stored(self) -> None:
        """Refuse what a file gave, unless it can be encoded."""
        self.levels.check_stored()

    def read(self, column: Column, index: LabelIndex) -> np.ndarray:
        """Return a column's codes, given the index of the levels' labels."""
        column, unknown = column.as_labels(), len(self.levels.labels)
        codes = index.codes(column)
        # One new label is to be expected. Nothing but new ones is another coding.
        is_closed = len(self.levels.indicators) == unknown + 1 > 1
        is_closed &= not self.levels.indicators[-1].any()
        labels = [label for label in column.labels if not is_missing_word(label)]
        if is_closed and len(labels) > 1 and (codes == unknown).all():
            warn(
                f"Column {column.name!r} holds only categories that training did not "
                f"have: {labels[:3]} against {self.levels.labels[:3]}.",
            )
        return codes


Field = Quantity | Category | Text


def _is_respelt(column: Column, strays: np.ndarray) -> bool:
    """Tell whether there is too much unreadable text for it to be notes among values."""
    n_distinct = len(np.unique(column.values[strays]))
    return n_distinct > STRAY_WORDS and 2 * len(strays) > len(column.values)


def learn_field(
    column: Column,
    place: int,
    is_category: bool,
    n_bins: int,
    max_categories: int,
    reads_words: bool = False,
) -> tuple[Field, Any]:
    """Return what there is to know of a training column, and what it reads there."""
    if is_category or column.kind == "category":
        return _learn_category(column, place, max_categories)
    if column.kind != "text":
        reading = read_quantities(column, column.kind, ColumnFormat())
        return _learn_quantity(column, place, column.kind, reading, n_bins)
    sample, basic = sample_of(column), ColumnFormat(is_basic=True)
    kind, spelling = kind_of(sample, ColumnFormat())
    if kind == "category":
        if reads_words and holds_words(sample, max_categories):
            return learn_text(column, place)
        warn_of_unread_text(column, sample, max_categories)
        return _learn_category(column, place, max_categories)
    basic_kind, _ = kind_of(sample, basic)
    try:
        reading = read_quantities(column, kind, spelling)
    except ValueError as doubt:
        # Only a doubt about a basic spelling refuses a table. Others may be labels.
        if basic_kind == "category":
            warn(f"{doubt} As it is, it is read as categories.")
            return _learn_category(column, place, max_categories)
        kind, reading = basic_kind, read_quantities(column, basic_kind, basic)
    field, values = _learn_quantity(column, place, kind, reading, n_bins)
    return replace(field, is_strict=basic_kind != "category"), values


def learn_whole_texts(
    column: Column, place: int, max_categories: int
) -> tuple[Category, np.ndarray]:
    """Read texts as levels too. Of long ones only the common are worth storing."""
    levels = learn_levels(column, max_categories)
    if levels.has_many and sum(map(len, levels.labels)) > LONGEST * len(levels.labels):
        common = levels.labels[: len(levels.indicators) - 1]
        levels = Levels(common, levels.indicators, np.empty(0))
    return Category(place, levels), levels.codes(column)


def _learn_category(
    column: Column, place: int, max_categories: int
) -> tuple[Category, np.ndarray]:
    column = column.as_labels()
    levels = learn_levels(column, max_categories)
    if twins := case_twins(levels.labels[:max_categories]):
        warn(
            f"Column {column.name!r} has categories that differ only in letter "
            f"case or typing, such as {[twin[:60] for twin in twins]}. They are kept "
            "apart; if they are the same, spell them alike.",
        )
    return Category(place, levels), levels.codes(column)


def _learn_quantity(
    column: Column, place: int, kind: str, reading: Reading, n_bins: int
) -> tuple[Quantity, np.ndarray]:
    values, spelling, strays = reading
    if len(strays):
        warn(
            f"Column {column.name!r} holds mostly {kind}s, but also "
            f"{describe_strays(column, strays)}. Such values count as missing values. "
            "Correct them, or name the column in categorical_features.",
        )
    warn_of_missing_codes(column.name, kind, values)
    scales = {"": learn_scale(values, n_bins)}
    if kind == "time" and scales[""].spread > 0:
        for name in cycles_within(values):
            scale = learn_scale(aspect(values, name), n_bins)
            scales[name] = replace(scale, missing_share=0.0)  # one flag is enough
    return Quantity(place, kind, spelling, len(strays) > 0, True, scales), values
