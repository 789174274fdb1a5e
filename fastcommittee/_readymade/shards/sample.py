"""The second pass, which brings the pilot's rows and the held-out ones to the client."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ..._base.lazy.partitions import Partition, Partitions
from ..._base.lazy.schedulers import Scheduler
from ..._base.parallel.tasks import Progress
from .dealing import Deal
from .rows import RowChecker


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


class Sample(NamedTuple):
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
) -> Sample:
    """Gather the sampled rows of all the partitions."""
    tasks = partitions.each(_sampled, (checker, deal))
    parts = list(filter(None, scheduler.compute(tasks, progress, worth)))
    X = pd.concat([part.X for part in parts], ignore_index=True)
    # Where the partitions' categories differ, pandas has forgotten that they are such.
    for name in partitions.X.select_dtypes("category").columns:
        X[name] = X[name].astype("category")
    y = np.concatenate([part.y for part in parts])
    return Sample(X, y, Dealt.joined([part.dealt for part in parts]))


def _sampled(part: Partition, shared: tuple[RowChecker, Deal]) -> Sample | None:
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
    return Sample(X, data.y[chosen], dealt.take(chosen))
