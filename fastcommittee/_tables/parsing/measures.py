"""Numbers with units, bounds and ranges: 12 kg, 2h 50m, 19M, 10,000+ and 735-739."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..sources.column import Column
from .bounds import beyond, mark_of_limit, split_bound
from .formats import LONGEST, ColumnFormat, with_units
from .numerals import looks_like_number, numeral_of, read_numbers
from .units import COUNT, FAMILIES, TIME, family_of, is_known, singular

_CURRENCY = re.compile(
    r"(?:\b(?:us|r|a|c))?[$€£¥₹₩₽] ?"
    r"|\b(?:usd|eur|gbp|chf|jpy|cny|inr|cad|aud)(?![a-z]) ?"
    r"|^(?:rs|kr)(?:\. ?| )"
)
_ISO_DURATION = re.compile(r"p(\d+d)?t(\d+h)?(?:(\d+)m)?([\d.]+s)?")
_TO = re.compile(r"(?<=[^\s-])(?: ?[-~] ?| to )(?=-?\d)")
_LETTER = r"(?:[^\W\d_]|[%°℃/'\"])"
_TERM = re.compile(
    rf"(-?\d(?:[.,]?\d| (?=\d{{3}}))*) ?({_LETTER}+(?:\.? ?{_LETTER}+)?\.?)?,? ?"
)


class UnitTerm(NamedTuple):
    """A number's text and its unit."""

    number: str
    unit: str


class Measure(NamedTuple):
    """A label taken apart.

    Attributes
    ----------
    ends : list of list of UnitTerm
        One amount, or the two ends of a range. An amount is the sum of its terms.
    side : {-1, 0, 1, None}
        Whether the value lies below a bound, about it or above it. None is no bound.
    currency : str
    """

    ends: list[list[UnitTerm]]
    side: int | None
    currency: str

    @property
    def terms(self) -> list[UnitTerm]:
        """The terms of all the ends."""
        return [term for end in self.ends for term in end]


def split_measure(label: str) -> Measure | None:
    """Take a label apart, if it is made of numbers and words in the way of a measure."""
    if len(label) > LONGEST:
        return None
    text = label.lower()
    currencies = {sign.strip() for sign in _CURRENCY.findall(text)}
    text = _CURRENCY.sub("", text).strip()
    if iso := _ISO_DURATION.fullmatch(text):
        text = iso.expand(r"\1\2") + f"{iso[3] or 0}min{iso[4] or ''}"
    text, side = split_bound(text)
    ends = [_terms(end) for end in _TO.split(text)]
    if len(ends) > 2 or len(currencies) > 1 or not all(ends):
        return None
    if len(ends) == 2 and not ends[0][0].unit and _rises(ends[0][0], ends[1][0]):
        ends[0][0] = ends[0][0]._replace(unit=ends[1][0].unit)  # 50-70K, not 500-1K
    return Measure(ends, side, "".join(currencies))


def _terms(text: str) -> list[UnitTerm]:
    terms, start = [], 0
    while found := _TERM.match(text, start):
        terms.append(UnitTerm(found[1], singular(found[2] or "")))
        start = found.end()
    is_padded = len(terms) == 1 and re.match(r"0\d", text)
    return terms if start == len(text) and not is_padded else []


def _rough(term: UnitTerm) -> float:
    """Return a term's number, before the column has shown its decimal mark."""
    numeral = numeral_of(term.number)
    return numeral.comma if numeral.mark == "," else numeral.point


def _rises(low: UnitTerm, high: UnitTerm) -> bool:
    return _rough(low) < _rough(high)


def _sizes(end: list[UnitTerm], column_format: ColumnFormat) -> list[float] | None:
    """Return each term's unit as a multiple of the column's, if they all have one."""
    unit = column_format.measure or ""
    if len(end) == 1 and not end[0].unit:
        is_clear = not column_format.is_converted or end[0].number == "0"
        return [1.0] if is_clear else None
    family = family_of(unit)
    if not all(term.unit in family for term in end):
        return None
    sizes = [family[term.unit] / family[unit] for term in end]
    return sizes if all(a > b for a, b in pairwise(sizes)) else None


def _suits(measure: Measure, column_format: ColumnFormat) -> bool:
    return all(_sizes(end, column_format) for end in measure.ends)


def is_readable(measure: Measure | None, column_format: ColumnFormat) -> bool:
    """Tell whether a measure is made of numbers, in units that suit the column's."""
    return (
        measure is not None
        and _suits(measure, column_format)
        and all(looks_like_number(term.number) for term in measure.terms)
    )


def choose_unit(labels: list[str], measures: list[Measure]) -> ColumnFormat:
    """Choose the unit into which most of the measures can be converted."""
    units = Counter(term.unit for one in measures for term in one.terms if term.unit)
    if not units:
        return ColumnFormat(measure="")
    commonest = max(sorted(units), key=units.__getitem__)
    families: list[dict[str, float]] = [*FAMILIES, {commonest: 1}]
    family = max(
        families,
        key=lambda family: sum(n for unit, n in units.items() if unit in family),
    )
    is_money = any(one.currency for one in measures)
    in_millions = set(units) == {"m"} and (is_money or "M" in "".join(labels))
    if family is COUNT or in_millions:
        return ColumnFormat(measure="")
    own = sorted(unit for unit in units if unit in family)
    is_converted = len({family[unit] for unit in own}) > 1
    if family is TIME and is_converted:
        return ColumnFormat(measure="s", is_converted=True)
    # "m" alone would be taken for metres.
    unit = max(own, key=lambda unit: (family_of(unit) is family, units[unit]))
    return ColumnFormat(measure=unit, is_converted=is_converted)


def is_evident(measures: list[Measure]) -> bool:
    """Tell whether these can only be amounts, even if there are just a few of them."""
    terms = [term for one in measures for term in one.terms]
    return (
        any(is_known(term.unit) for term in terms)
        or any(term.unit and "." in term.number for term in terms)
        or any(one.currency or len(one.ends[0]) > 1 for one in measures)
        or any(one.side and one.terms[-1].unit not in COUNT for one in measures)
        or all(one.side is not None for one in measures)
    )


def are_lettered_codes(labels: list[str], measures: list[Measure]) -> bool:
    """Tell whether letters after whole numbers may be no units, as in 3B or 1234AB."""
    units = {term.unit for one in measures for term in one.terms} - {""}
    if not units or is_evident(measures):
        return False
    if units <= COUNT.keys():
        return units == {"b"}
    is_word = all(len(unit) > 1 or len(family_of(unit)) > 1 for unit in units)
    return not is_word or any(map(str.isupper, "".join(labels)))


def may_be_months(measures: list[Measure]) -> bool:
    """Tell whether "m" stands beside days or years alone, as in 1y 6m."""
    units = {term.unit for one in measures for term in one.terms}
    others = [TIME[unit] for unit in units & TIME.keys() - {"m"}]
    return "m" in units and min(others, default=0) > TIME["hour"]


def bare_ranges(measures: list[Measure]) -> list[tuple[float, float]]:
    """List in order the pairs that have nothing but a dash to show they are ranges."""
    return sorted(
        (_rough(one.ends[0][0]), _rough(one.ends[1][0]))
        for one in measures
        if len(one.ends) == 2 and not (one.currency or one.ends[1][0].unit)
    )


def read_measures(
    column: Column, known: ColumnFormat
) -> tuple[np.ndarray, ColumnFormat]:
    """Read amounts in the column's unit. A range stands at its middle."""
    parsed = enumerate(map(split_measure, column.labels))
    measures = {place: one for place, one in parsed if one and _suits(one, known)}
    values = np.full(len(column.labels), np.nan)
    if known.is_final and not known.is_converted:
        # A number among text is as it would be among numbers, even if spelt 1e-05.
        for place, label in enumerate(column.labels):
            if label in column.typed:
                values[place] = numeral_of(label).point
                measures.pop(place, None)
    if not measures:
        return values, known
    for mark, places in _places_by_mark(measures, known).items():
        texts = sorted({term.number for at in places for term in measures[at].terms})
        spelling = ColumnFormat(mark, unit="", is_final=known.is_final)
        typed = frozenset() if known.is_final else column.typed  # those have been read
        read, found = read_numbers(replace(column, labels=texts, typed=typed), spelling)
        numbers = dict(zip(texts, read.tolist(), strict=True))
        for place in places:
            values[place] = _middle(measures[place], numbers, known)
    known = with_units(column, known, {one.currency for one in measures.values()})
    if not known.is_final:
        known = replace(known, decimal_mark=found.decimal_mark)
    return values, known


def _places_by_mark(
    measures: dict[int, Measure], known: ColumnFormat
) -> dict[str | None, list[int]]:
    """Group measures by their decimal mark. In training, one limit shows it for them all."""
    marks = {at: known.decimal_mark or _mark_of(one) for at, one in measures.items()}
    if not known.is_final:
        return {next(filter(None, marks.values()), None): list(measures)}
    places: dict[str | None, list[int]] = {}
    for place, mark in marks.items():
        places.setdefault(mark, []).append(place)
    return places


def _mark_of(measure: Measure) -> str | None:
    if measure.side is None and len(measure.ends) == 1:
        return None
    numbers = (term.number for term in measure.terms)
    marks = (mark_of_limit(one) for one in numbers if numeral_of(one).is_ambiguous)
    return next(filter(None, marks), None)


def _middle(measure: Measure, numbers: dict[str, float], known: ColumnFormat) -> float:
    ends = [_amount(end, measure.side, numbers, known) for end in measure.ends]
    return sum(ends) / len(ends) if ends[0] <= ends[-1] else np.nan


def _amount(
    end: list[UnitTerm],
    side: int | None,
    numbers: dict[str, float],
    known: ColumnFormat,
) -> float:
    values = [numbers[term.number] for term in end]
    if side:
        values[-1] = beyond(values[-1], side)
    if end[0].number.startswith("-"):  # the sign of -1h 30m is the minutes' too
        values[1:] = [-value for value in values[1:]]
    sizes = _sizes(end, known) or []
    return sum(value * size for value, size in zip(values, sizes, strict=True))
