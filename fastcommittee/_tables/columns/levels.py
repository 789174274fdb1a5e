"""One column of labels as a bounded number of inputs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._base.frozen import Frozen
from ..._base.stored import expect, expect_array, record
from ..sources.column import Column
from .spellings import LabelIndex, Spellings, merge_spellings

# Among too many levels for all to have an indicator, one needs this many rows.
COMMON = 10
MANY_ROWS = 20  # among which one odd row gives a column no indicator
# A column is an identifier or free text if this share of its rows has a value of its own.
IDENTIFIER = 0.9


@record
@dataclass(frozen=True)
class Levels(Frozen):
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
    spellings : Spellings
    """

    labels: list[str]
    indicators: np.ndarray
    frequencies: np.ndarray
    spellings: Spellings

    @cached_property
    def index(self) -> LabelIndex:
        """What finds the code of a label."""
        return LabelIndex(self.labels, self.spellings)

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
        self.spellings.check_stored(self.labels)

    def codes(self, column: Column) -> np.ndarray:
        """Return the code of each row of a column of labels."""
        return self.index.codes(column)

    def only_common(self) -> "Levels":
        """Forget the labels that have no indicator."""
        common = self.labels[: len(self.indicators) - 1]
        spellings = self.spellings.of_labels(common)
        return Levels(common, self.indicators, np.empty(0), spellings)


def count_levels(column: Column) -> tuple[dict[str, int], Spellings]:
    """Count the rows of each level in a column of labels, the commonest first."""
    counts = zip(column.labels, column.counts().tolist(), strict=True)
    return merge_spellings(dict(counts))


def learn_levels(column: Column, max_categories: int) -> Levels:
    """Learn from a column of labels."""
    return levels_of(*count_levels(column), max_categories)


def levels_of(
    totals: dict[str, int], spellings: Spellings, max_categories: int
) -> Levels:
    """Learn from the number of rows of each level, the commonest first."""
    labels, counts = list(totals), np.array(list(totals.values()))
    n_rows = int(counts.sum())
    fits = len(labels) <= max_categories
    n_common = min(int((counts >= (2 if fits else COMMON)).sum()), max_categories)
    if n_rows >= MANY_ROWS and counts[0] == n_rows - 1:
        n_common = 0  # the indicator would take its whole effect from one row
    indicators = np.eye(n_common + 1, n_common) - counts[:n_common] / n_rows
    if n_common == len(labels):
        indicators[-1] = 0  # nothing was rare, so an unknown label gets the mean
        if n_common <= 2:  # the last indicator says nothing more
            indicators = indicators[:, :-1]
    n_filled = n_rows - totals.get("", 0)
    levels = Levels(labels, indicators, np.empty(0), spellings)
    if fits:
        return levels
    if np.count_nonzero(counts == 1) >= IDENTIFIER * n_filled:
        return levels.only_common()
    logs = np.log(np.append(counts, 1))
    logs -= (logs[:-1] * counts).sum() / n_rows
    deviation = np.sqrt((logs[:-1] ** 2 * counts).sum() / n_rows)
    return replace(levels, frequencies=logs / max(2 * deviation, 1))
