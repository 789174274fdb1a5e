"""The second pass, which brings the pilot's rows and the held-out ones to the client."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ..._base.lazy.partitions import Partition, Partitions
from ..._base.lazy.schedulers import Scheduler
from ..._base.parallel.tasks import Progress
from ..._base.warning import warn
from .dealing import N_DRAWS, Deal
from .rows import RowChecker

MOST_DEALS = 8
TINY_CLASS = 100  # rows


class Dealt(NamedTuple):
    """What some rows have besides their X and y.

    Attributes
    ----------
    weights : ndarray
        The user's, or ones.
    factors : ndarray
        On the weights, for a rare class that was drawn more often.
    units, contents : ndarray of uint64
        As in `HashedRows`.
    is_held : ndarray of bool
    """

    weights: np.ndarray
    factors: np.ndarray
    units: np.ndarray
    contents: np.ndarray
    is_held: np.ndarray

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Put rows end to end."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: np.ndarray) -> Self:
        """Return some of the rows."""
        return type(self)(*(own[rows] for own in self))

    @property
    def split(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows to train on, and those held out."""
        rows = np.arange(len(self.is_held), dtype=np.int32)
        return rows[~self.is_held], rows[self.is_held]

    def group_codes(self) -> np.ndarray | None:
        """Return each row's unit from 0, unless every row is one by itself."""
        names, codes = np.unique(self.units, return_inverse=True)
        return codes if len(names) < len(codes) else None


class SampledRows(NamedTuple):
    """Rows as the user gave them, in the table's order."""

    X: pd.DataFrame
    y: np.ndarray
    dealt: Dealt


def draw_sample(
    partitions: Partitions,
    checker: RowChecker,
    deal: Deal,
    scheduler: Scheduler,
    progress: Progress,
    worth: int,
) -> tuple[SampledRows, Deal]:
    """Draw the samples, and return the deal that gave them.

    A class may lie in a few groups, which can all fall on one side. It is then dealt again.
    """
    for n_tried in range(MOST_DEALS):
        own = replace(deal, seed=deal.seed + N_DRAWS * n_tried)
        sample = _gather(
            partitions, checker, own, scheduler, progress, 0 if n_tried else worth
        )
        if not (lacking := _lacking_classes(sample, own)):
            return sample, own
    problem = (
        f"The classes {lacking[:10]} of y are in too few rows, groups or distinct rows for "
        "some to be trained on and others held out."
    )
    if len(deal.counts) - len(lacking) < 2:
        raise ValueError(
            f"{problem} Fit in memory, on their rows and a sample of the others."
        )
    warn(f"{problem} The scores say nothing of those classes.")
    return sample, own


def _lacking_classes(sample: SampledRows, deal: Deal) -> list[object]:
    """List the classes that one side lacks, but for tiny ones among several."""
    if deal.classes is None or len(deal.classes) < 2:
        return []
    sides = [np.isin(deal.classes, sample.y[rows]) for rows in sample.dealt.split]
    is_lacking = ~(sides[0] & sides[1])
    if np.count_nonzero(~is_lacking) >= 2:
        is_lacking &= deal.counts >= TINY_CLASS
    return list(deal.classes[is_lacking].tolist())


def _gather(
    partitions: Partitions,
    checker: RowChecker,
    deal: Deal,
    scheduler: Scheduler,
    progress: Progress,
    worth: int,
) -> SampledRows:
    tasks = partitions.each(_sampled, (checker, deal))
    parts = list(filter(None, scheduler.compute(tasks, progress, worth)))
    if min(sum(len(part.dealt.split[side]) for part in parts) for side in (0, 1)) < 2:
        raise ValueError(
            "Too few distinct rows have weight for some to be held out and the others cut "
            "into shards. Drop the rows of weight 0 and any copies."
        )
    X = pd.concat([part.X for part in parts], ignore_index=True)
    # Where the partitions' categories differ, pandas has forgotten that they are such.
    for name in partitions.X.select_dtypes("category").columns:
        X[name] = X[name].astype("category")
    y = np.concatenate([part.y for part in parts])
    return SampledRows(X, y, Dealt.joined([part.dealt for part in parts]))


def _sampled(part: Partition, shared: tuple[RowChecker, Deal]) -> SampledRows | None:
    checker, deal = shared
    if (rows := checker.rows_again(part)) is None:
        return None
    draws, data = deal.draws(rows), rows.data
    is_held, is_pilot, factors = deal.samples(draws)
    if not len(chosen := np.flatnonzero(is_held | is_pilot)):
        return None
    weights = np.ones(len(data)) if data.weights is None else data.weights
    dealt = Dealt(weights, factors, draws.units, rows.contents, is_held)
    X = rows.given(chosen).copy()
    for name in X.select_dtypes("category"):
        X[name] = X[name].cat.remove_unused_categories()
    return SampledRows(X, data.y[chosen], dealt.take(chosen))
