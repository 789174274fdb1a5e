"""The kinds of column, and the table of them in the order in which they are tried."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..._base.stored import expect, expect_array, record
from ..._base.warning import warn
from ..diagnostics.missing_codes import warn_of_missing_codes
from ..diagnostics.unused import CONSTANT, EMPTY, IDENTIFIER, NO_WORDS, SHOWN
from ..parsing.detection import UNPARSED_WORDS, is_unmistakable, kind_of
from ..parsing.formats import LONGEST, ColumnFormat, is_missing_word
from ..parsing.parsers import PARSERS, ParsedColumn, describe_unparsed, read_quantities
from ..sources.column import Column
from .categories import LabelIndex, Levels, case_twins, learn_levels
from .field import Field, Learnt, NumericField, PlainCells, TrainingColumn
from .scales import CYCLES, NO_SCALE, Scale, aspect, cycles_within, learn_scale
from .unread import holds_words, warn_of_unread_text
from .words import Documents, learn_terms, read_documents

# Text that `float` reads as `read_numbers` does, unless the decimal mark is a comma.
_NUMERAL = re.compile(r"(?:-?[0-9]{1,30}(?:\.[0-9]{1,30})?)?")


@record
@dataclass(frozen=True, eq=False)
class Quantity(NumericField):
    """A column of numbers, times or durations. A time's cycles are further aspects.

    Attributes
    ----------
    kind : {"number", "time", "duration"}
    column_format : ColumnFormat
    had_unparsed : bool
        Whether it had unreadable text in training. If so, such text is a missing value.
    is_strict : bool
        Whether such text is otherwise an error. Where the values could be the names of
        levels, to which new ones are added, it gives a warning.
    """

    kind: str
    column_format: ColumnFormat
    had_unparsed: bool = False
    is_strict: bool = True

    @classmethod
    def plain(cls, place: int) -> "Quantity":
        """Return the field of bare numbers that are never scaled."""
        return cls(place, {"": NO_SCALE}, "number", ColumnFormat(unit=""))

    @classmethod
    def learn(cls, given: TrainingColumn) -> list[Learnt]:
        column = given.column
        if column.kind != "text":
            parsed = read_quantities(column, column.kind, ColumnFormat())
            return [cls._of_parsed(given, column.kind, parsed, True)]
        kind, column_format = kind_of(given.sample)
        if kind == "category":
            return []
        is_strict = is_unmistakable(given.sample, kind, column_format)
        try:
            parsed = read_quantities(column, kind, column_format)
        except ValueError as ambiguity:
            if is_strict:
                raise
            warn(f"{ambiguity} As it is, it is read as categories.")
            return Category.learn_declared(given)
        return [cls._of_parsed(given, kind, parsed, is_strict)]

    @classmethod
    def _of_parsed(
        cls, given: TrainingColumn, kind: str, parsed: ParsedColumn, is_strict: bool
    ) -> Learnt:
        values, column_format, unparsed = parsed
        column, n_bins = given.column, given.options.n_bins
        if len(unparsed):
            warn(
                f"Column {column.name!r} holds mostly {kind}s, but also "
                f"{describe_unparsed(column, unparsed)}. Such values count as missing "
                f"values. Correct them, or {given.options.how_to_declare}.",
            )
        warn_of_missing_codes(column.name, kind, values)
        scales = {"": learn_scale(values, n_bins)}
        if kind == "time" and scales[""].spread > 0:
            for name in cycles_within(values):
                scale = learn_scale(aspect(values, name), n_bins)
                scales[name] = replace(scale, missing_share=0.0)  # one flag is enough
        had_unparsed = len(unparsed) > 0
        field = cls(given.place, scales, kind, column_format, had_unparsed, is_strict)
        return Learnt(field, values)

    def read(self, column: Column) -> np.ndarray:
        values, _, unparsed = read_quantities(column, self.kind, self.column_format)
        if not len(unparsed):
            return values
        if self.had_unparsed and not _is_respelt(column, unparsed):
            return values
        error = column.error(
            f"held {self.kind}s in training, but now holds "
            f"{describe_unparsed(column, unparsed)}. Correct such values, or leave them "
            "missing."
        )
        if self.is_strict and not self.had_unparsed:
            raise error
        warn(f"{error} They count as missing values.")
        return values

    def aspect(self, values: np.ndarray, name: str) -> np.ndarray:
        return aspect(values[:], name)

    def plain_cells(self) -> PlainCells:
        own = self.column_format
        if self.kind != "number" or own.is_converted or own.unit == "%":
            return PlainCells()
        has_numerals = own.measure is None and own.decimal_mark != ","
        return PlainCells(True, _NUMERAL.fullmatch if has_numerals else None)

    @property
    def may_be_codes(self) -> bool:
        own = self.column_format
        return self.kind == "number" and not own.unit and own.measure is None

    def why_unused(self, column: Column) -> str:
        return EMPTY if self.scales[""].missing_share == 1 else CONSTANT

    def describe(self) -> list[str]:
        own, scale = self.column_format, self.scales[""]
        phrases = [f"{self.kind}s" if scale.spread else "only whether it is missing"]
        units = [repr(unit) for unit in (own.unit, own.measure) if unit]
        if units and self.kind == "number":
            phrases[0] += f" in {' '.join(units)}"
        if own.date_formats:
            phrases[0] += f" as {' or '.join(own.date_formats[:SHOWN])}"
        if own.is_converted:
            phrases.append("converted from several units")
        elif own.measure == "" and not units:
            phrases.append("from bounds, ranges or short forms such as 19M")
        if own.has_year is False:
            phrases.append("without a year")
        if own.decimal_mark == ",":
            phrases.append("decimal comma")
        if own.is_zoned:
            phrases.append("taken in UTC")
        if cycles := [
            name for name, one in self.scales.items() if name and one.parts()
        ]:
            phrases.append(f"cycles of {', '.join(cycles)}")
        if share := scale.missing_share:
            phrases.append(f"{_percent(share)} missing")
        if self.had_unparsed:
            phrases.append("other text counts as missing")
        return phrases

    def check_stored(self) -> None:
        is_known = self.kind in PARSERS and self.scales.keys() <= {"", *CYCLES}
        expect(is_known and "" in self.scales, "a column is of an unknown kind")
        may_have_units = self.kind != "time" and not self.is_strict
        has_units = self.column_format.measure is not None
        expect(
            may_have_units or not has_units, "a column has units that it cannot have"
        )
        super().check_stored()


@record
@dataclass(frozen=True, eq=False)
class Category(Field[np.ndarray]):
    """A column of labels. Its values are their codes."""

    levels: Levels
    kind: ClassVar[str] = "category"
    learnt_name: ClassVar[str] = "mean"

    @classmethod
    def learn(cls, given: TrainingColumn) -> list[Learnt]:
        warn_of_unread_text(given.column, given.sample, given.options)
        return cls.learn_declared(given)

    @classmethod
    def learn_declared(cls, given: TrainingColumn) -> list[Learnt]:
        """Learn a column that is to be read as labels, whatever it holds."""
        column, max_categories = given.column.as_labels(), given.options.max_categories
        levels = learn_levels(column, max_categories)
        if twins := case_twins(levels.labels[:max_categories]):
            warn(
                f"Column {column.name!r} has categories that differ only in letter "
                f"case or typing, such as {[twin[:60] for twin in twins]}. They are kept "
                "apart; if they are the same, spell them alike.",
            )
        return [Learnt(cls(given.place, levels), levels.codes(column))]

    @cached_property
    def _index(self) -> LabelIndex:
        return LabelIndex(self.levels.labels)

    def read(self, column: Column) -> np.ndarray:
        column, unknown = column.as_labels(), len(self.levels.labels)
        codes = self._index.codes(column)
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

    def categories(self) -> Levels:
        return self.levels

    def plain_cells(self) -> PlainCells:
        return PlainCells(known=self._index.by_cell())

    @property
    def varies(self) -> bool:
        return self.has_outputs or len(self.levels.labels) > 1

    @property
    def n_learnt(self) -> int:
        """A row of target means for each code, if the indicators leave levels out."""
        return len(self.levels.labels) + 1 if self.levels.has_many else 0

    def why_unused(self, column: Column) -> str:
        return _why_labels_are_unused(column, IDENTIFIER)

    def describe(self) -> list[str]:
        levels = self.levels
        n_labels, n_common = len(levels.labels), len(levels.indicators) - 1
        if n_labels == n_common and levels.indicators[-1].any():
            return [f"{IDENTIFIER}, so only values on many rows are used ({n_common})"]
        phrases = [f"{n_labels} levels"]
        if levels.has_many:
            phrases.append(f"{n_labels - n_common} of them without an indicator")
        elif n_labels > n_common:
            phrases.append(f"{n_labels - n_common} of them rare and pooled")
        if "" in levels.labels:
            phrases.append("missing values are a level")
        return phrases

    def describe_beside(self, main: Field) -> str:
        n_labels = len(self.levels.labels)
        if main.may_be_codes:
            return f"also {n_labels:,} codes, each with its own mean target"
        return f"also {n_labels:,} whole texts as levels"

    def check_stored(self) -> None:
        self.levels.check_stored()


@record
@dataclass(frozen=True, eq=False)
class Text(Field[Documents]):
    """A column that is read for its words.

    Attributes
    ----------
    hashes : ndarray of shape (n_terms,)
        Those of the terms that are kept, in ascending order.
    idf : ndarray of shape (n_terms,)
        1 + log((1 + texts) / (1 + texts with the term)), over the distinct texts.
    length : Scale
    """

    hashes: np.ndarray
    idf: np.ndarray
    length: Scale
    kind: ClassVar[str] = "text"
    learnt_name: ClassVar[str] = "score"

    @classmethod
    def learn(cls, given: TrainingColumn) -> list[Learnt]:
        options = given.options
        is_sought = isinstance(options.text_features, str)
        if is_sought and holds_words(given.sample, options.max_categories):
            return cls.learn_declared(given)
        return []

    @classmethod
    def learn_declared(cls, given: TrainingColumn) -> list[Learnt]:
        """Learn the words of a column, and its whole texts as levels."""
        column = given.column
        if not column.labels:
            if np.isnan(column.values).all():
                return Quantity.learn(given)
            raise column.error(f"is named in text_features, but holds {column.kind}s.")
        hashes, idf, documents = learn_terms(column)
        text = cls(given.place, hashes, idf, learn_scale(documents.lengths, 0))
        levels = learn_levels(column, given.options.max_categories)
        are_long = sum(map(len, levels.labels)) > LONGEST * len(levels.labels)
        if levels.has_many and are_long:  # then only the common are worth storing
            common = levels.labels[: len(levels.indicators) - 1]
            levels = Levels(common, levels.indicators, np.empty(0))
        whole = Learnt(Category(given.place, levels), levels.codes(column))
        return [whole, Learnt(text, documents)]

    def read(self, column: Column) -> Documents:
        return read_documents(column.as_labels(), self.hashes, self.idf)

    def aspects(self) -> dict[str, Scale]:
        return {"length": self.length}

    def aspect(self, values: Documents, name: str) -> np.ndarray:
        return values.lengths

    @property
    def has_outputs(self) -> bool:
        """Whether it has any term. A length alone is not worth keeping."""
        return len(self.hashes) > 0

    @property
    def n_learnt(self) -> int:
        """A row of weights for each term, and one for the bias."""
        return len(self.hashes) + 1

    def why_unused(self, column: Column) -> str:
        return _why_labels_are_unused(column, NO_WORDS)

    def describe(self) -> list[str]:
        phrases = [f"a score from {len(self.hashes):,} words and word pairs"]
        if share := self.length.missing_share:
            phrases.append(f"{_percent(share)} empty")
        return phrases

    def check_stored(self) -> None:
        hashes = expect_array(self.hashes, "hashes", "i", None)
        expect((hashes[1:] > hashes[:-1]).all(), "the terms are out of order")
        idf = expect_array(self.idf, "idf", "f", len(hashes))
        expect(((idf >= 1) & (idf < 100)).all(), "idf is out of range")
        self.length.check_stored()


# The first that takes a column reads it. The last takes any.
KINDS: list[type[Field]] = [Quantity, Text, Category]


def learn_fields(given: TrainingColumn) -> list[Learnt]:
    """Learn a column that no parameter names."""
    if given.column.kind == "category":
        return Category.learn_declared(given)
    for kind in KINDS:
        if learnt := kind.learn(given):
            return learnt
    raise given.column.error("is of no known kind.")


def _is_respelt(column: Column, unparsed: np.ndarray) -> bool:
    """Tell whether there is too much unreadable text for it to be notes among values."""
    n_distinct = len(np.unique(column.values[unparsed]))
    return n_distinct > UNPARSED_WORDS and 2 * len(unparsed) > len(column.values)


def _why_labels_are_unused(column: Column, if_varied: str) -> str:
    labels = column.as_labels().labels
    if all(map(is_missing_word, labels)):
        return EMPTY
    return CONSTANT if len(labels) == 1 else if_varied


def _percent(share: float) -> str:
    if share > 0.99:
        return "over 99%"
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
