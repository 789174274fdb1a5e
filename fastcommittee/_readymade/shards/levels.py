"""The third pass: each level's count and sums of the targets, over all the rows.

Dask adds them up in whatever order its workers deliver. The terms are multiples of `UNIT`,
so the sums are exact, and the same bits on any cluster.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from dask.delayed import delayed

from ..._base.data.training_data import TrainingData
from ..._base.lazy.partitions import Partition, Partitions
from ..._base.lazy.schedulers import Scheduler
from ..._base.parallel.tasks import Progress
from ..._base.warning import held_warnings
from ..._tables.columns import codes as whole_numbers
from ..._tables.columns.codes import HalfSums, show_own_effects
from ..._tables.columns.levels import IDENTIFIER, Levels, levels_of
from ..._tables.columns.spellings import merge_spellings
from ..._tables.encodings.target_means import prior_of, shrunk_means
from ..._tables.schema import Columns
from ..._tables.sources.column import Column
from ..._tables.sources.table import Table
from .dealing import Deal
from .rows import RowChecker
from .survey import KEYS_PER_TASK

UNIT = 2.0**-20
MAX_LEVELS = 500_000  # of a column. Rarer ones count as new
KEYS = ["place", "label"]


class Summing(NamedTuple):
    """How rows become terms: by the encoder's targets, and with weights of about 1."""

    targets_of: Callable[[TrainingData], np.ndarray]
    usual_weight: float

    def terms(self, data: TrainingData, weights: np.ndarray) -> np.ndarray:
        """Return (the weight, its square, and each weighted target) x rows."""
        weights = weights / self.usual_weight
        terms = np.vstack([weights, weights**2, weights * self.targets_of(data).T])
        return np.asarray(np.rint(terms / UNIT) * UNIT)


def summed(terms: np.ndarray, codes: np.ndarray, n_codes: int) -> np.ndarray:
    """Add terms x rows up into terms x codes."""
    return np.array([np.bincount(codes, own, n_codes) for own in terms])


class LevelSums(NamedTuple):
    """The training rows' terms x codes, and each target's mean and `prior_rows`."""

    sums: np.ndarray
    centres: np.ndarray
    priors: list[float]

    def means(self, left_out: np.ndarray | float = 0.0) -> np.ndarray:
        """Return codes x targets, without some rows' sums."""
        totals, squares, *by_target = self.sums - left_out
        means = [
            shrunk_means(totals, squares, sums - centre * totals, prior)
            for sums, centre, prior in zip(
                by_target, self.centres, self.priors, strict=True
            )
        ]
        return np.column_stack(means).astype(np.float32)


class CountedColumn(NamedTuple):
    """What all the rows say of a column. One of whole numbers is read as these too."""

    levels: Levels
    sums: LevelSums
    is_number: bool


class Counting(NamedTuple):
    """What the workers need. ``are_numbers`` has the place of each column to count."""

    checker: RowChecker
    deal: Deal
    summing: Summing
    are_numbers: dict[int, bool]
    variances: np.ndarray  # of the targets
    max_categories: int


def columns_to_count(
    columns: Columns, table: Table, n_rows: int, max_categories: int
) -> tuple[dict[int, bool], float]:
    """Find the columns of a sample that may have levels, and tell which are numbers.

    Also estimate how many levels they have together in all ``n_rows``.
    """
    schema, are_numbers = columns.schema, {}
    for field, values in zip(schema.fields, columns.values, strict=True):
        if field.categories() is not None:
            are_numbers[field.place] = False
        elif field.may_be_codes and not whole_numbers.has_fractions(values[:]):
            are_numbers[field.place] = True
    # An identifier in the sample may recur in the table.
    are_numbers |= dict.fromkeys(schema.unused.keys() - table.skipped.keys(), False)
    have_means = {
        field.place
        for field in schema.fields
        if field.learnt_name == "mean" and field.n_learnt
    }
    chosen, n_levels, growth = {}, 0.0, n_rows / table.n_rows
    for place, is_number in sorted(are_numbers.items()):
        counts = _filled_counts(table.column(place).as_labels())
        n_single, n_double = (
            np.count_nonzero(counts == 1),
            np.count_nonzero(counts == 2),
        )
        # The other rows of the table that a rare level's row can expect to share it with.
        n_sharing = 2 * n_double * growth / max(n_single, 1)
        is_new = n_single >= IDENTIFIER * max(counts.sum(), 1)
        is_new &= place not in have_means
        if is_new and n_sharing < (1 if is_number else 1 - IDENTIFIER):
            continue
        if not is_number or len(counts) > max_categories:
            chosen[place] = is_number
            n_levels += len(counts) + n_single * (growth - 1) / (1 + n_sharing)
    return chosen, n_levels


def _filled_counts(column: Column) -> np.ndarray:
    return column.counts()[np.array(column.labels, object) != ""]


def count_levels(
    partitions: Partitions,
    counting: Counting,
    n_levels: float,
    scheduler: Scheduler,
    progress: Progress,
    worth: int,
) -> dict[int, CountedColumn]:
    """Count the columns. Whole numbers whose levels have no effects are left out."""
    tasks = []
    if counting.are_numbers:
        meta = _no_sums(len(counting.variances))
        sums = (
            partitions.frame(_partition_sums, counting, meta)
            .groupby(KEYS)
            .sum(
                split_out=math.ceil(max(n_levels, 1) / KEYS_PER_TASK),
                shuffle_method=scheduler.shuffle_method,
            )
            .to_delayed()
        )
    for place, is_number in counting.are_numbers.items():
        parts = [delayed(_commonest)(part, place) for part in sums]
        variances, most = counting.variances, counting.max_categories
        tasks.append(delayed(_counted_column)(parts, is_number, variances, most))
    found = scheduler.compute(tasks, progress, worth)
    pairs = zip(counting.are_numbers, found, strict=True)
    return {place: one for place, one in pairs if one is not None}


def _frame_of(
    place: int, labels: list[str], counts: np.ndarray, sums: np.ndarray
) -> pd.DataFrame:
    """Lay out one line for each label, given its sums as (terms x halves) x labels."""
    frame = pd.DataFrame(sums.T).add_prefix("sum")
    return frame.assign(place=place, label=pd.array(labels, "string"), count=counts)


def _no_sums(n_targets: int) -> pd.DataFrame:
    return _frame_of(0, [], np.empty(0, np.int64), np.empty((4 + 2 * n_targets, 0)))


def _partition_sums(part: Partition, counting: Counting) -> pd.DataFrame:
    checker, deal = counting.checker, counting.deal
    if (rows := checker.rows_again(part)) is None:
        return _no_sums(len(counting.variances))
    with held_warnings():  # which the last pass will have too
        data = checker.coded(rows)
    draws = deal.draws(rows)
    weights = deal.is_training(draws) * (1.0 if data.weights is None else data.weights)
    terms, halves = counting.summing.terms(data, weights), draws.place < 0.5
    frames = []
    for place in counting.are_numbers:
        column = data.X.column(place).as_labels()
        n_labels = len(column.labels)
        sums = summed(terms, column.values + n_labels * halves, 2 * n_labels)
        own = sums.reshape(-1, n_labels)
        frames.append(_frame_of(place, column.labels, column.counts(), own))
    return pd.concat(frames, ignore_index=True)


def _commonest(sums: pd.DataFrame, place: int) -> pd.DataFrame:
    """Return a column's lines, with one more than are kept, to show that there were more."""
    own = sums[sums.index.get_level_values("place") == place]
    return own.nlargest(MAX_LEVELS + 1, "count").reset_index()


def _counted_column(
    parts: list[pd.DataFrame],
    is_number: bool,
    variances: np.ndarray,
    max_categories: int,
) -> CountedColumn | None:
    lines = pd.concat(parts)
    if len(lines) > MAX_LEVELS:  # ties all go, since their order is not fixed
        lines = lines[lines["count"] > lines["count"].nlargest(MAX_LEVELS + 1).min()]
    if lines.empty:
        return None
    lines = lines.sort_values("label")
    sums = lines.filter(like="sum").to_numpy().T.reshape(-1, 2, len(lines))
    if is_number and not _are_codes(lines, sums):
        return None
    labels = lines["label"].tolist()
    counts = dict(zip(labels, lines["count"].tolist(), strict=True))
    levels = levels_of(*merge_spellings(counts), max_categories)
    if is_number and not levels.has_many:
        return None
    codes, n_codes = np.array(list(map(levels.index.code, labels))), len(levels.labels)
    first, second = (summed(sums[:, half], codes, n_codes + 1) for half in (0, 1))
    return CountedColumn(levels, _level_sums(first, second, variances), is_number)


def _are_codes(lines: pd.DataFrame, sums: np.ndarray) -> bool:
    """Judge whole numbers, given their sums as terms x halves x labels."""
    if lines["count"].mean() < whole_numbers.LEAST_ROWS:
        return False
    numbers = pd.to_numeric(lines["label"], errors="coerce")
    numbers = numbers.to_numpy(np.float64, na_value=np.nan)
    order = np.argsort(numbers, kind="stable")[: np.count_nonzero(~np.isnan(numbers))]
    ordered = sums[..., order].swapaxes(1, 2)
    return show_own_effects(
        HalfSums(ordered[0], ordered[1], ordered[2:]), sums[0].sum()
    )


def _level_sums(
    first: np.ndarray, second: np.ndarray, variances: np.ndarray
) -> LevelSums:
    """Join the halves, whose means have the variance of the effects as their covariance."""
    sums = first + second
    centres = sums[2:].sum(axis=1) / max(sums[0].sum(), UNIT)
    one, other = (
        half[2:] - centres[:, np.newaxis] * half[0] for half in (first, second)
    )
    between = (one * other).sum(axis=1) / max((first[0] * second[0]).sum(), UNIT)
    return LevelSums(sums, centres, list(map(prior_of, between, variances)))
