"""What is learnt of each column, and how later tables are read in the same way."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from ..._base.stored import expect, record
from ..._base.warning import warn
from ..diagnostics.missing_codes import warn_of_missing_codes
from ..parsing.detection import UNPARSED_WORDS, is_unmistakable, kind_of, sample_of
from ..parsing.formats import LONGEST, ColumnFormat, is_missing_word
from ..parsing.parsers import PARSERS, ParsedColumn, describe_unparsed, read_quantities
from ..sources.column import Column
from .categories import LabelIndex, Levels, case_twins, learn_levels
from .scales import CYCLES, Scale, aspect, cycles_within, learn_scale
from .unread import holds_words, warn_of_unread_text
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
    column_format: ColumnFormat
    had_unparsed: bool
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
        column_format = self.column_format
        return (
            self.kind == "number"
            and not column_format.unit
            and column_format.measure is None
        )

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
        is_known = self.kind in PARSERS and self.scales.keys() <= {"", *CYCLES}
        expect(is_known and "" in self.scales, "a column is of an unknown kind")
        for scale in self.scales.values():
            scale.check_stored()

    def read(self, column: Column) -> np.ndarray:
        """Return a column's values, or say why they are not those of training."""
        values, _, unparsed = read_quantities(column, self.kind, self.column_format)
        if not len(unparsed) or (
            self.had_unparsed and not _is_respelt(column, unparsed)
        ):
            return values
        error = column.error(
            f"held {self.kind}s in training, but now holds "
            f"{describe_unparsed(column, unparsed)}. Correct such values, or leave them missing."
        )
        if self.is_strict and not self.had_unparsed:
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


def _is_respelt(column: Column, unparsed: np.ndarray) -> bool:
    """Tell whether there is too much unreadable text for it to be notes among values."""
    n_distinct = len(np.unique(column.values[unparsed]))
    return n_distinct > UNPARSED_WORDS and 2 * len(unparsed) > len(column.values)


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
    sample = sample_of(column)
    kind, column_format = kind_of(sample)
    if kind == "category":
        if reads_words and holds_words(sample, max_categories):
            return learn_text(column, place)
        warn_of_unread_text(column, sample, max_categories)
        return _learn_category(column, place, max_categories)
    is_strict = is_unmistakable(sample, kind, column_format)
    try:
        reading = read_quantities(column, kind, column_format)
    except ValueError as doubt:
        if is_strict:
            raise
        warn(f"{doubt} As it is, it is read as categories.")
        return _learn_category(column, place, max_categories)
    field, values = _learn_quantity(column, place, kind, reading, n_bins)
    return replace(field, is_strict=is_strict), values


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
    column: Column, place: int, kind: str, reading: ParsedColumn, n_bins: int
) -> tuple[Quantity, np.ndarray]:
    values, column_format, unparsed = reading
    if len(unparsed):
        warn(
            f"Column {column.name!r} holds mostly {kind}s, but also "
            f"{describe_unparsed(column, unparsed)}. Such values count as missing values. "
            "Correct them, or name the column in categorical_features.",
        )
    warn_of_missing_codes(column.name, kind, values)
    scales = {"": learn_scale(values, n_bins)}
    if kind == "time" and scales[""].spread > 0:
        for name in cycles_within(values):
            scale = learn_scale(aspect(values, name), n_bins)
            scales[name] = replace(scale, missing_share=0.0)  # one flag is enough
    return Quantity(place, kind, column_format, len(unparsed) > 0, True, scales), values
