"""A column of numbers, times or durations."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ..._base.stored import expect, record
from ..._base.warning import warn
from ..diagnostics.missing_codes import warn_of_missing_codes
from ..diagnostics.unused import CONSTANT, EMPTY, SHOWN
from ..parsing.detection import UNPARSED_WORDS, is_unmistakable, kind_of
from ..parsing.formats import ColumnFormat
from ..parsing.parsers import PARSERS, ParsedColumn, describe_unparsed, read_quantities
from ..sources.column import Column
from .category import Category
from .cycles import CYCLES, aspect, cycles_within
from .field import Learnt, NumericField, PlainCells, TrainingColumn, percent
from .scales import NO_SCALE, learn_scale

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
            phrases.append(f"{percent(share)} missing")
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


def _is_respelt(column: Column, unparsed: np.ndarray) -> bool:
    """Tell whether there is too much unreadable text for it to be notes among values."""
    n_distinct = len(np.unique(column.values[unparsed]))
    return n_distinct > UNPARSED_WORDS and 2 * len(unparsed) > len(column.values)
