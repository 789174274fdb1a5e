"""A column of numbers, times or durations."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._base.stored import expect, expect_count, record
from ..._base.warning import warn
from ..diagnostics.missing_codes import warn_of_missing_codes
from ..diagnostics.unused import CONSTANT, EMPTY, NEARLY_CONSTANT, SHOWN
from ..parsing.detection import UNPARSED_WORDS, is_unmistakable, kind_of
from ..parsing.formats import BARE, LONGEST, ColumnFormat, quoted
from ..parsing.numerals import looks_like_number
from ..parsing.parsers import PARSERS, ParsedColumn, describe_unparsed, read_quantities
from ..parsing.settling import learn_quantities
from ..parsing.zones import LocalTime, local_time
from ..sources.column import Column
from .category import Category
from .cycles import CYCLES, aspect, cycles_within, digit_cycles, seconds_of_digits
from .field import Learnt, NumericField, PlainCells, TrainingColumn, percent
from .scales import NO_SCALE, Scale, learn_scale

# Text that `float` reads as `read_numbers` does, unless the decimal mark is a comma.
_NUMERAL = re.compile(r"(?:-?[0-9]{1,30}(?:\.[0-9]{1,30})?)?")
_SURE_NUMERAL = re.compile(rf"(?!-?[0-9]{{1,3}}\.[0-9]{{3}}$){_NUMERAL.pattern}")

# Numbers that span this factor, as p-values do, also give their logarithm. Their scaled
# value is a float32, in which the small ones are all alike, and so are the large ones.
LOG, WIDE_SPAN = "log", 1e7
LEAST_LOGGED = 1e-300  # what stands for 0 and less


@record
@dataclass(frozen=True, eq=False)
class Quantity(NumericField):
    """A column of numbers, times or durations.

    The cycles of a time are further aspects, and so are those of numbers such as 20240325.

    Attributes
    ----------
    kind : {"number", "time", "duration"}
    column_format : ColumnFormat
    notes : list of str or None
        The unreadable texts of training, in lower case, which are missing values. None
        stands for any text.
    is_strict : bool
        Whether other such text is an error. Where new text is to be expected, as among
        varied notes or what could be the names of levels, it is missing with a warning.
    local_time : LocalTime or None
        The clocks by which the cycles of a time with a zone are taken. None is UTC.
    """

    kind: str
    column_format: ColumnFormat
    notes: list[str] | None
    is_strict: bool = True
    local_time: LocalTime | None = None

    @classmethod
    def plain(cls, place: int, column_format: ColumnFormat = BARE) -> "Quantity":
        """Return the field of bare numbers that are never scaled."""
        return cls(place, {"": NO_SCALE}, "number", column_format, [])

    @classmethod
    def learn(cls, given: TrainingColumn) -> list[Learnt]:
        column = given.column
        if column.kind != "text":
            parsed = learn_quantities(column, column.kind, ColumnFormat())
            return [cls._of_parsed(given, column.kind, parsed, True)]
        kind, column_format = kind_of(given.sample)
        if kind == "category":
            return []
        is_strict = is_unmistakable(given.sample, kind, column_format)
        try:
            parsed = learn_quantities(column, kind, column_format)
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
        notes: list[str] = []
        if len(unparsed):
            warn(
                f"Column {column.name!r} holds mostly {kind}s, but also "
                f"{describe_unparsed(column, unparsed)}. Such values count as missing "
                f"values. Correct them, or {given.options.how_to_declare}.",
            )
            texts = column.take(unparsed)
            notes = sorted(set(map(_note, texts.labels)))
            # Many that were written just once show that later rows will bring new ones.
            is_strict &= bool(np.count_nonzero(texts.counts() == 1) <= UNPARSED_WORDS)
        warn_of_missing_codes(column.name, kind, values)
        scales = {"": learn_scale(values, n_bins)}
        clocks = local_time(column_format.zone) if column_format.zone else None
        field = cls(given.place, scales, kind, column_format, notes, is_strict, clocks)
        further = {}
        for name in field._further_aspects(values):
            scale = learn_scale(field.aspect(values, name), n_bins)
            further[name] = replace(scale, missing_share=0.0)  # one flag is enough
        return Learnt(replace(field, scales=scales | further), values)

    def _further_aspects(self, values: np.ndarray) -> list[str]:
        if self.kind == "duration" or not self.scales[""].spread:
            return []
        if self.kind == "time":
            return cycles_within(self._local_seconds(values))
        if _spans_widely(self.scales[""]) and np.nanmin(values) >= 0:
            return [LOG]
        return digit_cycles(values)

    def _local_seconds(self, values: np.ndarray) -> np.ndarray:
        if self.kind == "number":
            return seconds_of_digits(values)
        return values if self.local_time is None else self.local_time.of(values)

    def read(self, column: Column) -> np.ndarray:
        is_final = self.column_format.is_final
        if is_final and column.kind == "number" and not self._takes_numbers:
            column = column.as_labels()  # to fare as they would among text
        if is_final:
            column = column.with_typed_apart()
        if self.notes and column.labels:
            labels = ["" if _note(one) in self._notes else one for one in column.labels]
            column = replace(column, labels=labels)
        values, _, unparsed = read_quantities(column, self.kind, self.column_format)
        if len(unparsed):
            self._report(column, unparsed)
        return values

    @cached_property
    def _notes(self) -> frozenset[str]:
        return frozenset(self.notes or ())

    @property
    def _takes_numbers(self) -> bool:
        own = self.column_format
        return self.kind == "number" and not own.is_converted and own.unit != "%"

    def _report(self, column: Column, unparsed: np.ndarray) -> None:
        """Refuse text that cannot be read, or warn that it counts as missing."""
        if self.notes is None and not _is_respelt(column, unparsed):
            return
        if self.column_format.is_final and not self._takes_numbers:
            is_bare = np.array([looks_like_number(one) for one in column.labels])
            if len(rows := unparsed[is_bare[column.values[unparsed]]]):
                raise column.error(
                    f"{self._held} in training, but now holds numbers without a unit: "
                    f"{describe_unparsed(column, rows[:1])}. Spell them as in training."
                )
        error = column.error(
            f"held {self.kind}s in training, but now holds "
            f"{describe_unparsed(column, unparsed)}. Correct such values, or leave them "
            "missing."
        )
        if self.is_strict and self.notes is not None:
            raise error
        warn(f"{error} They count as missing values.")

    @property
    def _held(self) -> str:
        return "had several units" if self.kind == "number" else f"held {self.kind}s"

    def aspect(self, values: np.ndarray, name: str) -> np.ndarray:
        if name == LOG:
            return np.log(np.maximum(values[:], LEAST_LOGGED, dtype=np.float64))
        return aspect(self._local_seconds(values[:]), name) if name else values[:]

    def plain_cells(self) -> PlainCells:
        own = self.column_format
        if not self._takes_numbers:
            return PlainCells()
        if own.measure is not None or own.decimal_mark == ",":
            return PlainCells(True)
        numeral = _SURE_NUMERAL if own.doubts_points else _NUMERAL
        return PlainCells(True, numeral.fullmatch)

    @property
    def may_be_codes(self) -> bool:
        own = self.column_format
        return self.kind == "number" and not own.unit and own.measure is None

    def why_unused(self, column: Column) -> str:
        if self.varies:
            return NEARLY_CONSTANT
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
        if any("%y" in form for form in own.date_formats):
            phrases.append(f"years from {own.first_year} to {own.first_year + 99}")
        if own.has_year is False:
            phrases.append("without a year")
        if own.decimal_mark == ",":
            phrases.append("decimal comma")
        if own.is_zoned:
            phrases.append(f"taken in {own.zone if self.local_time else 'UTC'}")
        if cycles := [
            name for name, one in self.scales.items() if name in CYCLES and one.parts()
        ]:
            phrases.append(f"cycles of {', '.join(cycles)}")
        if LOG in self.scales:
            phrases.append("and their logarithm")
        if share := scale.missing_share:
            phrases.append(f"{percent(share)} missing")
        if self.notes is None:
            phrases.append("other text counts as missing")
        elif self.notes:
            phrases.append(f"notes such as {quoted(self.notes[0])} count as missing")
        return phrases

    def check_stored(self) -> None:
        is_known = self.kind in PARSERS and self.scales.keys() <= {"", LOG, *CYCLES}
        expect(is_known and "" in self.scales, "a column is of an unknown kind")
        may_have_units = self.kind != "time" and not self.is_strict
        own = self.column_format
        is_possible = may_have_units or own.measure is None
        expect(is_possible, "a column has units that it cannot have")
        is_mark = own.decimal_mark in (None, ".", ",")
        expect(is_mark, "a column has no such decimal mark")
        expect_count(own.first_year, "the first year of a century", -100, 10_000)
        if self.local_time is not None:
            self.local_time.check_stored()
        super().check_stored()


def _spans_widely(scale: Scale) -> bool:
    """Judge by the knots, but for two at each end, which may be zeros or outliers."""
    inner = scale.centre + scale.knots[2:-2]
    return len(inner) > 4 and bool(WIDE_SPAN * inner[0] < inner[-1])


def _note(label: str) -> str:
    """Spell unreadable text as it is stored. Longer text is never read as a value."""
    return label[: 2 * LONGEST].lower()


def _is_respelt(column: Column, unparsed: np.ndarray) -> bool:
    """Tell whether there is too much unreadable text for it to be notes among values."""
    n_distinct = len(np.unique(column.values[unparsed]))
    return n_distinct > UNPARSED_WORDS and 2 * len(unparsed) > len(column.values)
