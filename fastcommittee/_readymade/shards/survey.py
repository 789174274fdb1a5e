"""The first pass over a Dask table, which checks every cell and counts the rows."""

import copy
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from dask.delayed import delayed
from sklearn.base import is_classifier

from ..._base.data.folds import has_copies
from ..._base.data.training_data import TrainingData
from ..._base.estimator import Estimator
from ..._base.lazy.partitions import Partition, Partitions
from ..._base.lazy.schedulers import Scheduler
from ..._base.parallel.tasks import Progress
from ..._base.targets import check_labels
from ..._base.warning import held_warnings, warn
from ..._tables.sources.table import Table
from ..selection.splits import refuse_missing_groups
from .rows import RowChecker, uniform

# The rows in which copies are sought, and the fewest that a partition offers.
GLIMPSE_ROWS, LEAST_GLIMPSE = 8000, 16
GLIMPSE_BYTES = 16e6
N_COMMONEST = 16  # rows of a partition, whose copies are counted
MOST_WARNINGS = 5
KEYS_PER_TASK = 500_000  # of an aggregation

# What training takes for each row: so many times the table's own bytes, and so many more
# for each column, for each class or target, and in any case.
TABLE_COPIES, COLUMN_BYTES, SCORE_BYTES, ROW_BYTES = 3, 16, 64, 200


class Glimpse(NamedTuple):
    """All of a partition's rows whose X draws less than ``bound``, and so their copies."""

    X: pd.DataFrame
    y: np.ndarray
    draws: np.ndarray
    bound: float


class Tally(NamedTuple):
    """What a partition holds. ``n_rows`` are those that have weight."""

    n_given: int
    n_rows: int = 0
    n_bytes: int = 0
    usual_weight: float = 1.0
    n_targets: int = 0
    class_counts: pd.Series | None = None
    glimpse: Glimpse | None = None
    warnings: tuple[str, ...] = ()
    commonest: pd.Series | None = None  # the counts of a few rows, by their contents


class Survey(NamedTuple):
    """The partitions' tallies, and what they come to."""

    tallies: list[Tally]
    n_columns: int

    @property
    def n_given(self) -> int:
        """The number of rows, those of weight 0 too."""
        return sum(one.n_given for one in self.tallies)

    @property
    def n_rows(self) -> int:
        """The number of rows that have weight."""
        return sum(one.n_rows for one in self.tallies)

    @property
    def usual_weight(self) -> float:
        """A weight that no single row decides."""
        weights = [one.usual_weight for one in self.tallies if one.n_rows]
        return float(np.median(weights))

    def warnings(self) -> list[tuple[int, str]]:
        """List the warnings, each after the number of its partition."""
        return [
            (number, message)
            for number, tally in enumerate(self.tallies)
            for message in tally.warnings
        ]

    def class_counts(self) -> pd.Series | None:
        """Return the rows of each class, by the sorted labels."""
        counts = [
            one.class_counts for one in self.tallies if one.class_counts is not None
        ]
        if not counts:
            return None
        together = pd.concat(counts)
        check_labels(_distinct_labels(np.asarray(together.index)))
        return together.groupby(level=0).sum()

    def bytes_per_row(self) -> float:
        """Estimate the memory that a row takes while members train on it."""
        counts = self.class_counts()
        n_scores = max(one.n_targets for one in self.tallies)
        n_scores = n_scores if counts is None else len(counts) - 1
        own = sum(one.n_bytes for one in self.tallies) / max(self.n_given, 1)
        own = max(own, 4 * self.n_columns)  # once it is read
        per_column = COLUMN_BYTES * self.n_columns
        return TABLE_COPIES * own + per_column + SCORE_BYTES * n_scores + ROW_BYTES

    def rows_more_often_than(self, count: float) -> np.ndarray:
        """Return the contents of the rows that the table is known to have so often."""
        counts = [one.commonest for one in self.tallies if one.commonest is not None]
        totals = pd.concat(counts).groupby(level=0).sum()
        return np.asarray(totals.index[totals > count])

    def has_copies(self) -> bool:
        """Judge as for a table in memory, on a sample that has all the copies of its rows."""
        glimpses = [one.glimpse for one in self.tallies if one.glimpse is not None]
        bound = min(one.bound for one in glimpses)
        X = pd.concat([one.X[one.draws < bound] for one in glimpses])
        y = np.concatenate([one.y[one.draws < bound] for one in glimpses])
        if y.dtype.kind not in "biuf":
            y = np.unique(y.astype(str), return_inverse=True)[1].reshape(y.shape)
        return len(y) > 0 and has_copies(TrainingData(Table(X), y))


def survey_table(
    partitions: Partitions,
    estimator: Estimator,
    scheduler: Scheduler,
    progress: Progress,
    worth: int,
) -> Survey:
    """Tally the partitions for an estimator that has learnt nothing yet."""
    tasks = partitions.each(_tally, (estimator, len(partitions)))
    return Survey(scheduler.compute(tasks, progress, worth), len(partitions.X.columns))


def _tally(part: Partition, shared: tuple[Estimator, int]) -> Tally:
    estimator, n_partitions = shared
    with held_warnings() as warnings:
        if (rows := RowChecker(estimator).rows(part)) is None:
            return Tally(len(part.X))
    data, counts = rows.data, None
    refuse_missing_groups(data)
    if is_classifier(estimator):
        labels = _distinct_labels(data.y) if data.y.ndim == 1 else data.y
        copy.copy(estimator)._learn_targets(labels)
        counts = pd.Series(data.y).value_counts()
    elif data.y.dtype.kind not in "OUT":
        # Not text, since how that spells numbers is learnt from the sample.
        learner = copy.copy(estimator)
        learner._learn_targets(data.y)
        learner._coded(data, "y")
    n_bytes = int(part.X.memory_usage(index=False, deep=True).sum())
    n_wanted = min(GLIMPSE_ROWS, GLIMPSE_BYTES * len(part.X) / max(n_bytes, 1))
    n_offered = max(math.ceil(n_wanted / n_partitions), LEAST_GLIMPSE)
    draws, bound = uniform(rows.inputs, 0), 1.0
    if len(draws) > n_offered:
        bound = np.partition(draws, n_offered)[n_offered]
    chosen = np.flatnonzero(draws < bound)
    return Tally(
        len(part.X),
        len(data),
        n_bytes,
        1.0 if data.weights is None else float(np.median(data.weights)),
        data.y[0].size if data.y.ndim > 1 else 1,
        counts,
        Glimpse(rows.given(chosen), data.y[chosen], draws[chosen], bound),
        tuple(warnings),
        pd.Series(rows.contents).value_counts().head(N_COMMONEST),
    )


def _distinct_labels(y: np.ndarray) -> np.ndarray:
    """List each label three times, or scikit-learn would warn that they seldom recur."""
    return np.tile(np.asarray(pd.unique(y), y.dtype), 3)


def largest_group(
    partitions: Partitions,
    checker: RowChecker,
    n_rows: int,
    scheduler: Scheduler,
    progress: Progress,
) -> int:
    """Count the rows of the largest group."""
    sizes = partitions.frame(_group_sizes, checker, _sizes_of(np.empty(0, np.uint64)))
    totals = sizes.groupby("group")["size"].sum(
        split_out=min(math.ceil(n_rows / KEYS_PER_TASK), len(partitions)),
        shuffle_method=scheduler.shuffle_method,
    )
    tasks = list(map(delayed(_largest), totals.to_delayed()))
    return int(max(scheduler.compute(tasks, progress, 0)))


def _largest(sizes: pd.Series) -> int:
    return int(sizes.to_numpy().max(initial=0))


def _group_sizes(part: Partition, checker: RowChecker) -> pd.DataFrame:
    rows = checker.rows_again(part)
    return _sizes_of(np.empty(0, np.uint64) if rows is None else rows.units())


def _sizes_of(groups: np.ndarray) -> pd.DataFrame:
    names, sizes = np.unique(groups, return_counts=True)
    return pd.DataFrame({"group": names, "size": sizes})


def relay_warnings(by_partition: Iterable[tuple[int, str]]) -> None:
    """Give the first warnings of the partitions, each with the first that had it."""
    firsts: dict[str, int] = {}
    for number, message in sorted(by_partition):
        firsts.setdefault(message, number)
    for message, number in list(firsts.items())[:MOST_WARNINGS]:
        warn(f"In partition {number}: {message}")
    if len(firsts) > MOST_WARNINGS:
        warn(f"The partitions gave {len(firsts) - MOST_WARNINGS:,} more warnings.")
