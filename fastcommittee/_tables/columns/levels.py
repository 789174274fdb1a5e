"""One column of labels as a bounded number of inputs."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._base.stored import expect, expect_array, record
from ..parsing.formats import is_missing_word
from ..parsing.numerals import number_readings
from ..sources.column import Column, folded, spell_number, tidy_label

# Among too many levels for all to have an indicator, one needs this many rows.
COMMON = 10
# A column is an identifier or free text if this share of its rows has a value of its own.
IDENTIFIER = 0.9

_DECIMAL = re.compile(r"-?[0-9]{1,20}(?:\.[0-9]+)?")


@record
@dataclass(frozen=True)
class Levels:
    """What was learnt of some labels.

    A label's code is its place in ``labels``, and an unknown one's is their number.

    Attributes
    ----------
    labels : list of str
        The commonest first. Of identifiers, only the common ones.
    indicators : ndarray of shape (n_common + 1, n_indicators)
        The centred indicators of the first labels, and last those of all others.
    frequencies : ndarray of shape (n_labels + 1,)
        Standardised log counts. Empty unless the labels outnumber the indicators.
    """

    labels: list[str]
    indicators: np.ndarray
    frequencies: np.ndarray

    @property
    def has_many(self) -> bool:
        """Whether the indicators leave out labels that could matter."""
        return len(self.frequencies) > 0

    def parts(self) -> list[str]:
        """Name the outputs."""
        shown = self.labels[: self.indicators.shape[1]]
        parts = [f"={label}" for label in shown]
        return [*parts, "frequency"] if self.has_many else parts

    def check_stored(self) -> None:
        """Refuse arrays from a file that do not go with the labels."""
        n_codes = len(self.labels) + 1
        n_rows, n_shown = expect_array(
            self.indicators, "indicators", "f", None, None
        ).shape
        expect(n_shown < n_rows <= n_codes, "the indicators do not match the labels")
        n_frequencies = n_codes if self.has_many else 0
        expect_array(self.frequencies, "frequencies", "f", n_frequencies)

    def codes(self, column: Column) -> np.ndarray:
        """Return the code of each row of a column of labels."""
        return LabelIndex(self.labels).codes(column)


class LabelIndex:
    """Matches labels exactly or, failing that, to the only one spelt much the same."""

    def __init__(self, labels: list[str]) -> None:
        self._labels = labels
        self._exact = {label: code for code, label in enumerate(labels)}

    @cached_property
    def _near(self) -> dict[str, int]:
        pairs = look_alikes(self._labels).items()
        return {plain: codes[0] for plain, codes in pairs if len(codes) == 1}

    def code(self, label: str) -> int:
        """Return a label's place among the labels, or else their number."""
        if (code := self._exact.get(label)) is not None:
            return code
        return self._near.get(_plain(label), len(self._labels)) if self._labels else 0

    def codes(self, column: Column) -> np.ndarray:
        """Return the code of each row of a column of labels."""
        return np.array(list(map(self.code, column.labels)), np.int32)[column.values]

    def by_cell(self) -> dict[object, int]:
        """Return the code of each text and number that spells a label, and of None."""
        known: dict[object, int] = {None: self.code("")}
        for label, code in self._exact.items():
            if tidy_label(label) == label:
                known[label] = code
            if _DECIMAL.fullmatch(label) and spell_number(float(label)) == label:
                known[float(label)] = code
        for truth in False, True:  # 0 and 1 to a dict, as they are to a column
            if (code := self.code(spell_number(float(truth)))) < len(self._labels):
                known[truth] = code
        return known


def _plain(label: str) -> str:
    """Spell a label without its case, and a missing value or a number in just one way."""
    if is_missing_word(label):
        return ""
    if label[-1].isdigit() or label.lower() in ("true", "false"):
        number, _, unit = number_readings(label)
        if abs(number) <= 2**53 and not unit:
            return spell_number(number)
    return folded(label)


def look_alikes(labels: list[str]) -> dict[str, list[int]]:
    """Gather the places of the labels under their plain spellings."""
    places = defaultdict(list)
    for place, label in enumerate(labels):
        places[_plain(label)].append(place)
    return places


def case_twins(labels: list[str]) -> list[str]:
    """Return two labels that fold to one, if any do. In a short code, case counts."""
    first: dict[str, str] = {}
    for label in labels:
        word = label.strip()
        key = folded(word) if len(word) > 2 else word
        if first.setdefault(key, label) != label:
            return [first[key], label]
    return []


def learn_levels(column: Column, max_categories: int) -> Levels:
    """Learn from a column of labels."""
    counts, n_rows = column.counts(), len(column.values)
    order = np.lexsort((np.array(column.labels, object), -counts))
    labels, counts = [column.labels[i] for i in order], counts[order]
    fits = len(labels) <= max_categories
    n_common = min(int((counts >= (2 if fits else COMMON)).sum()), max_categories)
    indicators = np.eye(n_common + 1, n_common) - counts[:n_common] / n_rows
    if n_common == len(labels):
        indicators[-1] = 0  # nothing was rare, so an unknown label gets the mean
        if n_common <= 2:  # the last indicator says nothing more
            indicators = indicators[:, :-1]
    n_filled = n_rows - sum(counts[i] for i, label in enumerate(labels) if not label)
    if fits:
        return Levels(labels, indicators, np.empty(0))
    if np.count_nonzero(counts == 1) >= IDENTIFIER * n_filled:
        return Levels(labels[:n_common], indicators, np.empty(0))
    logs = np.log(np.append(counts, 1))
    logs -= (logs[:-1] * counts).sum() / n_rows
    deviation = np.sqrt((logs[:-1] ** 2 * counts).sum() / n_rows)
    return Levels(labels, indicators, logs / max(2 * deviation, 1))
