"""Which rows are held out, which are in the pilot sample, and which shard each other is in.

A rare class is drawn more often than the others, at a weight that is as much lower. Every
sample then has every class, and still stands for the table.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._base.targets import encode_labels
from .rows import HashedRows, uniform
from .survey import Survey

# The client holds both samples. Their bytes are those that training takes.
MOST_PILOT_ROWS, PILOT_BYTES = 150_000, 2e8
MOST_HELD_ROWS, HELD_BYTES = 50_000, 6e7
LEAST_ROWS = 2000  # of either, however wide the table
MOST_HELD_SHARE = 0.1
# Groups are set aside whole: up to this share of them, until they are about so many.
MOST_GROUP_SHARE, ENOUGH_GROUPS, LEAST_GROUPS = 0.2, 100, 10
LEAST_GROUPS_IN_SHARD = 4
N_DRAWS = 3  # of a row, each with a seed of its own
MOST_COPIES = 1000  # of a row, that stay together however small the shards
# The rows that a rare class is raised to, unless that took over a quarter of a sample.
CLASS_ROWS, LEAST_CLASS_ROWS = 500, 20


class Draws(NamedTuple):
    """Each row's class or else 0, and its draws: two with its unit, and one of its own."""

    codes: np.ndarray
    units: np.ndarray
    side: np.ndarray
    place: np.ndarray
    own: np.ndarray


class Rates(NamedTuple):
    """The chance of being drawn for a row of a common class, and for one of each class."""

    usual: float
    by_class: np.ndarray

    @classmethod
    def of(cls, usual: float, counts: np.ndarray, most: float) -> "Rates":
        """Raise the rare classes towards enough rows, but to no more than ``most``."""
        enough = _enough_rows(usual * counts.sum(), len(counts))
        return cls(usual, np.clip(enough / counts, usual, max(most, usual)))

    @property
    def factors(self) -> np.ndarray:
        """What makes up for the rates in the weights."""
        return self.usual / self.by_class


@dataclass(frozen=True)
class Deal:
    """A seeded rule that needs nothing but a row's own hashes.

    Attributes
    ----------
    seed : int
    common_cases : ndarray or None
        If the copies of a row are to stay together: the rows that are too many for that.
    classes : ndarray or None
    counts : ndarray
        The rows of each class. Without classes all the rows are of one.
    aside : Rates
        Of the units that no member trains on.
    held : Rates
        Of the rows among those that are held out. Without groups they are the same.
    pilot : Rates
        Among the other rows.
    """

    seed: int
    common_cases: np.ndarray | None
    classes: np.ndarray | None
    counts: np.ndarray
    aside: Rates
    held: Rates
    pilot: Rates

    def draws(self, rows: HashedRows) -> Draws:
        """Draw for the rows of a partition."""
        codes = np.zeros(len(rows.data), np.int32)
        if self.classes is not None:
            codes = encode_labels(rows.data.y, self.classes)
        units = rows.units(self.common_cases)
        side, place = uniform(units, self.seed), uniform(units, self.seed + 1)
        return Draws(codes, units, side, place, uniform(rows.keys, self.seed + 2))

    def is_training(self, draws: Draws) -> np.ndarray:
        """Mark the rows that members may train on."""
        return np.asarray(draws.side >= self.aside.by_class[draws.codes])

    def samples(self, draws: Draws) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Mark the held-out rows and the pilot's, and give each row's factor on its weight."""
        is_training, codes = self.is_training(draws), draws.codes
        held_rates = self.held.by_class / self.aside.by_class
        is_held = ~is_training & (draws.own < held_rates[codes])
        is_pilot = is_training & (draws.own < self.pilot.by_class[codes])
        of_pilot = self.pilot.factors * self.training_factors
        factors = np.where(is_held, self.held.factors[codes], of_pilot[codes])
        return is_held, is_pilot, factors

    @property
    def training_factors(self) -> np.ndarray:
        """What makes up for a rare class's share of the held-out rows."""
        return (1 - self.aside.usual) / (1 - self.aside.by_class)

    def shards(self, max_rows: int) -> "Shards":
        """Cut the training rows into as few shards as hold them."""
        counts = self.counts * (1 - self.aside.by_class)
        enough = _enough_rows(max_rows, len(counts))
        n_rare = np.count_nonzero(counts * max_rows < enough * counts.sum())
        room = max_rows - 3 * math.sqrt(max_rows) - n_rare * enough
        n_shards = math.ceil(counts.sum() / max(room, max_rows / 2))
        repeats = np.ceil(enough * n_shards / counts).clip(1, n_shards).astype(np.intp)
        return Shards(n_shards, max_rows, repeats)


class Shards(NamedTuple):
    """How many there are, their most rows, and how many a row of each class is in."""

    n_shards: int
    max_rows: int
    repeats: np.ndarray

    def rows_of(self, number: int, draws: Draws) -> np.ndarray:
        """Mark the rows that would be in a shard, were none held out."""
        firsts = (draws.place * self.n_shards).astype(np.intp)
        return np.asarray((number - firsts) % self.n_shards < self.repeats[draws.codes])


def _enough_rows(n_rows: float, n_classes: int) -> float:
    if n_classes == 1:
        return 1.0
    return float(np.clip(n_rows / (4 * n_classes), LEAST_CLASS_ROWS, CLASS_ROWS))


def choose_deal(survey: Survey, max_rows: int, largest_group: int, seed: int) -> Deal:
    """Size the samples. Without groups ``largest_group`` is 0."""
    n_rows, per_row = survey.n_rows, survey.bytes_per_row()
    by_label = survey.class_counts()
    counts = np.array([n_rows]) if by_label is None else by_label.to_numpy()
    n_held = np.clip(HELD_BYTES / per_row, LEAST_ROWS, MOST_HELD_ROWS)
    share = min(n_held / n_rows, MOST_HELD_SHARE)
    aside = held = Rates.of(share, counts, MOST_HELD_SHARE)
    if largest_group:
        _check_groups(largest_group, n_rows, max_rows)
        wanted = min(ENOUGH_GROUPS * largest_group / n_rows, MOST_GROUP_SHARE)
        of_groups = max(wanted, held.by_class.max())
        aside = Rates(of_groups, np.full(len(counts), of_groups))
    n_pilot = min(np.clip(PILOT_BYTES / per_row, LEAST_ROWS, MOST_PILOT_ROWS), max_rows)
    training = counts * (1 - aside.by_class)
    common_cases = None
    if not largest_group and survey.has_copies():
        most = max(max_rows / LEAST_GROUPS_IN_SHARD, MOST_COPIES)
        common_cases = survey.rows_more_often_than(most)
    return Deal(
        seed,
        common_cases,
        None if by_label is None else np.array(by_label.index.tolist()),
        counts,
        aside,
        held,
        Rates.of(min(n_pilot / training.sum(), 1), training, 1),
    )


def _check_groups(largest: int, n_rows: int, max_rows: int) -> None:
    start = f"groups has a group of {largest:,} rows, which is too large"
    if LEAST_GROUPS * largest > MOST_GROUP_SHARE * n_rows:
        raise ValueError(
            f"{start} for whole groups to be held out from {n_rows:,} rows in shards. "
            "Thin out the largest groups, or fit a sample that fits into max_rows."
        )
    if LEAST_GROUPS_IN_SHARD * largest > max_rows:
        raise ValueError(
            f"{start} to stay whole in shards of {max_rows:,} rows. Thin out the largest "
            f"groups, or raise max_rows to {LEAST_GROUPS_IN_SHARD * largest:,}."
        )
