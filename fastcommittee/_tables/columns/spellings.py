"""Which spellings of a label are one level, in training and later."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._base.stored import expect, record
from ..parsing.formats import is_missing_word
from ..parsing.numerals import number_readings
from ..sources.column import Column, folded, spell_number, tidy_label

SHORT_CODE = 2  # letters, up to which case counts
# A column may be of case-sensitive codes if this share of its rows has mixed case.
MIXED_SHARE = 1 / 3
ROUNDING = 2.0**-23  # the share by which float32 can move a number, with a margin
DIGITS = 12  # in which numbers must differ to be two levels
EXACT = 2**53  # beyond it float64 merges whole numbers

_DECIMAL = re.compile(r"-?[0-9]{1,40}(?:\.[0-9]+)?(?:e-[0-9]+)?")


@record
@dataclass(frozen=True)
class Spellings:
    """How else the labels of a column may be written.

    Attributes
    ----------
    merged : dict
        The label that stands for each other spelling that training met.
    keeps_case : bool
        Whether the labels are codes in which case counts, as in base64.
    allows_rounding : bool
        Whether a number that is no label is matched to one that it rounds to.
    """

    merged: dict[str, str]
    keeps_case: bool
    allows_rounding: bool

    def of_labels(self, labels: list[str]) -> "Spellings":
        """Forget the spellings of all but these labels."""
        kept = set(labels)
        merged = {one: label for one, label in self.merged.items() if label in kept}
        return Spellings(merged, self.keeps_case, self.allows_rounding)

    def check_stored(self, labels: list[str]) -> None:
        """Refuse spellings from a file that are of other labels."""
        expect(set(self.merged.values()) <= set(labels), "a spelling has no level")


def merge_spellings(counts: dict[str, int]) -> tuple[dict[str, int], Spellings]:
    """Count each level under its commonest spelling. The commonest level comes first."""
    labels = _commonest_first(counts)
    levels = _gathered(labels, _without_case)
    if "yes" in levels:  # then "No" is a word, and not a code
        noes = [levels.pop(key) for key in ("no", "No", "NO") if key in levels]
        levels["no"] = _commonest_first({o: counts[o] for own in noes for o in own})
    keeps_case = _is_case_sensitive(levels.values(), counts)
    if keeps_case:
        levels = _gathered(labels, _with_case)
    totals, merged = {}, {}
    for own in filter(None, levels.values()):
        totals[own[0]] = sum(map(counts.__getitem__, own))
        merged.update(dict.fromkeys(own[1:], own[0]))
    if merged:
        counts, labels = totals, _commonest_first(totals)
    return {one: counts[one] for one in labels}, Spellings(merged, keeps_case, True)


def _commonest_first(counts: dict[str, int]) -> list[str]:
    return sorted(sorted(counts), key=counts.__getitem__, reverse=True)


def _gathered(labels: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for label in labels:
        groups[key(label)].append(label)
    return groups


def _with_case(label: str) -> str:
    """Spell a label without wide letters, and a fraction without its errors of rounding."""
    if len(label) <= DIGITS or "." not in label or not _DECIMAL.fullmatch(label):
        return unicodedata.normalize("NFKC", label)
    number = float(label)
    if abs(number) >= 1 / ROUNDING:  # in seconds since 1970, all digits count
        return label
    short = float(f"{number:.6g}")
    if float(np.float32(short)) == number:
        return spell_number(short)
    return spell_number(float(f"{number:.{DIGITS}g}"))


def _without_case(label: str) -> str:
    narrow = _with_case(label)
    return folded(narrow) if len(narrow) > SHORT_CODE else narrow


def _is_case_sensitive(levels: Iterable[list[str]], counts: dict[str, int]) -> bool:
    """Tell codes such as aB3x and Ab3X from words, given the spellings that fold to each.

    People vary between lower case, capitals and at most one proper spelling, as McDonald.
    """
    mixed = (filter(_has_mixed_case, own) for own in levels if len(own) > 1)
    if all(len(set(map(_with_case, own))) < 2 for own in mixed):
        return False
    n_mixed = sum(count for label, count in counts.items() if _has_mixed_case(label))
    return n_mixed > MIXED_SHARE * sum(counts.values())


def _has_mixed_case(label: str) -> bool:
    usual = label.lower(), label.upper(), label.capitalize(), label.title()
    return label not in usual and " " not in label and not label.endswith(".")


def case_twins(labels: list[str]) -> list[str]:
    """Return two labels that fold to one, if any do. In a short code, case counts."""
    first: dict[str, str] = {}
    for label in labels:
        word = label.strip()
        key = folded(word) if len(word) > SHORT_CODE else word
        if first.setdefault(key, label) != label:
            return [first[key], label]
    return []


class LabelIndex:
    """Matches labels exactly or, failing that, to the only one spelt much the same."""

    def __init__(self, labels: list[str], spellings: Spellings) -> None:
        self._labels, self._spellings = labels, spellings
        self._exact = {label: code for code, label in enumerate(labels)}
        for spelling, label in spellings.merged.items():
            self._exact[spelling] = self._exact[label]

    def code(self, label: str) -> int:
        """Return a label's place among the labels, or else their number."""
        if (code := self._exact.get(label)) is not None:
            return code
        if not self._labels:
            return 0
        plain = self._plain(label)
        if (code := self._near.get(plain)) is not None:
            return code
        if self._numbers and _DECIMAL.fullmatch(plain):
            return self._code_of_rounded(float(plain))
        return len(self._labels)

    def codes(self, column: Column) -> np.ndarray:
        """Return the code of each row of a column of labels."""
        return np.array(list(map(self.code, column.labels)), np.int32)[column.values]

    def by_cell(self) -> dict[object, int]:
        """Return the code of each text and number that spells a label, and of None.

        If no level is missing, None is left out, so that its field can warn of it.
        """
        known: dict[object, int] = {}
        if (missing := self.code("")) < len(self._labels):
            known[None] = missing
        for label, code in self._exact.items():
            if tidy_label(label) == label:
                known[label] = code
            is_exact = _DECIMAL.fullmatch(label) and abs(float(label)) <= EXACT
            if is_exact and spell_number(float(label)) == label:
                known[float(label)] = code
        for truth in False, True:  # 0 and 1 to a dict, as they are to a column
            if (code := self.code(spell_number(float(truth)))) < len(self._labels):
                known[truth] = code
        return known

    @cached_property
    def needs_integers(self) -> bool:
        """Whether the labels are whole numbers that float64 does not hold."""
        long = (label for number, label in self._numbers if abs(number) >= EXACT)
        return any(
            one.lstrip("-").isdecimal() and int(one) != float(one) for one in long
        )

    def _plain(self, label: str) -> str:
        """Spell a label without its case, and a missing value or a number in one way."""
        if is_missing_word(label):
            return ""
        if label[-1].isdigit() or label.lower() in ("true", "false"):
            number, _, unit = number_readings(label)
            if abs(number) <= EXACT and not unit:
                return spell_number(number)
        return _with_case(label) if self._spellings.keeps_case else folded(label)

    @cached_property
    def _near(self) -> dict[str, int]:
        alike = _gathered(self._labels, self._plain).items()
        return {plain: self._exact[own[0]] for plain, own in alike if len(own) == 1}

    @cached_property
    def _numbers(self) -> list[tuple[float, str]]:
        """The labels that are numbers, in ascending order, if rounding is allowed for."""
        labels = self._labels if self._spellings.allows_rounding else []
        return sorted((float(one), one) for one in filter(_DECIMAL.fullmatch, labels))

    def _code_of_rounded(self, number: float) -> int:
        """Match the nearest level, if only rounding parts them and no other is near."""
        place = bisect_left(self._numbers, (number, ""))
        around = self._numbers[max(place - 2, 0) : place + 2]
        (level, label), *others = sorted(around, key=lambda one: abs(one[0] - number))
        distance = abs(level - number)
        is_rounded = distance <= max(ROUNDING * abs(level), 10.0**-DIGITS)
        is_alone = all(abs(other - number) > 10 * distance for other, _ in others)
        are_whole = level.is_integer() and number.is_integer()
        if is_rounded and is_alone and not are_whole:
            return self._exact[label]
        return len(self._labels)


def likely_spellings(label: str) -> set[str]:
    """List how another program may write a label, for a reader that only looks text up."""
    texts = {label.lower(), label.upper(), label.title(), f"{label}.0"}
    if _DECIMAL.fullmatch(label) and abs(number := float(label)) < EXACT:
        for one in number, float(np.float32(number)), float(str(np.float32(number))):
            texts |= {repr(one), f"{one:.{DIGITS}g}", repr(round(one, DIGITS))}
    return texts
