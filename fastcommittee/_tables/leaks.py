"""Noticing a column that gives the target away.

Such a column is usually known only after the outcome, or numbers the rows of a sorted file.
Held-out rows have it too, so no score can show it. Only the user can tell, and is warned.
"""

import numpy as np
from scipy.stats import rankdata

from .._base.data.training_data import TrainingData
from .._base.warning import warn
from .diagnostics.batches import sample_size
from .schema import Columns

LEAST_ROWS = 50
LEAST_CHANGES = 20  # of class between neighbours, that chance would give
SCREENED_ROWS, POOL_ROWS = 256, 1 << 16
MOST_SUSPECTS = 8
# Shares of the target's variation that a column explains alone.
SUSPECT, BY_MISSING, OF_CLASSES, OF_NUMBERS = 0.5, 0.75, 0.9, 0.999
IN_ONE_CLASS = 0.35  # will do for a column that no other class ever fills in
# A class that is a threshold on a smooth measurement, or a cluster of its own, is a rule to
# be learnt. A copy differs from the target by no more than this share of its variance.
COPY_NOISE = 0.05
CLEAR_EFFECT = 4.0  # standard errors of a correlation
NEARLY_ALL = 0.9
SPARSEST = 20  # the mean step of a running number whose rows are shuffled


def warn_of_leaks(
    columns: Columns, data: TrainingData, known: int | None = None
) -> None:
    """Name the columns that each tell the target, or the first of several, almost without error.

    The column at the place ``known`` is the time, along which the user expects a trend.
    """
    rows, n_columns = _independent_rows(data), columns.schema.n_columns
    if not columns.can_sample or n_columns < 2 or len(rows) < LEAST_ROWS:
        return
    if data.classes is not None and data.strata is None:  # several labels to a row
        return
    y = data.y[rows].reshape(len(rows), -1)[:, 0]
    reasons = _leaks(columns, rows, y, data.classes)
    if known is not None and data.classes is None:
        reasons.pop(columns.schema.column_names[known], None)
    for name, reason in reasons.items():
        warn(
            f"Column {name!r} gives the target away: {reason}. If it will not be so when "
            "you predict, drop the column, or the scores are too good to be true."
        )


def _leaks(
    columns: Columns, rows: np.ndarray, y: np.ndarray, classes: np.ndarray | None
) -> dict[str, str]:
    """Return how each column gives one target away, by its name."""
    shares, n_screened = _screen(columns, rows, y, classes is not None)
    is_alone = np.count_nonzero(shares > CLEAR_EFFECT**2 / n_screened) == 1
    best, reasons = np.argsort(-shares, kind="stable")[:MOST_SUSPECTS], {}
    for index in best[shares[best] >= SUSPECT].tolist():
        field, (values,) = columns.schema.fields[index], columns.sample(rows, [index])
        if reason := _reason(values, field.kind, y, classes, is_alone):
            reasons[columns.schema.name_of(index)] = reason
    return reasons


def _independent_rows(data: TrainingData) -> np.ndarray:
    """Take one row of each group, if that leaves enough, since a group may share its target."""
    rows = data.present
    if data.groups is None:
        return rows
    firsts = np.unique(data.groups[rows], return_index=True)[1]
    return rows[np.sort(firsts)] if len(firsts) >= LEAST_CHANGES else rows


def _screen(
    columns: Columns, rows: np.ndarray, y: np.ndarray, has_classes: bool
) -> tuple[np.ndarray, int]:
    """Return the share of y that each field explains on a few rows, and their number.

    Among those rows the classes are equally common.
    """
    random = np.random.default_rng(0)
    pool = random.choice(len(rows), min(len(rows), POOL_ROWS), replace=False)
    classes = _classes(y[pool], has_classes)
    # The first row of each class comes before the second of any, and so on.
    order = np.argsort(classes, kind="stable")
    turns = np.arange(len(pool)) - np.searchsorted(classes[order], classes[order])
    size = sample_size(SCREENED_ROWS, columns.schema.n_columns)
    chosen = np.sort(order[np.argsort(turns, kind="stable")[:size]])
    sample, targets = columns.sample(rows[pool[chosen]]), y[pool[chosen]]
    if has_classes:
        shares = _by_neighbours(sample, targets)
    else:
        ranks = rankdata(targets)[np.argsort(sample, axis=1)]
        shares = _squared_correlations(ranks, np.arange(len(targets)))
    return np.maximum(shares, _by_missing(sample, classes[chosen])), len(chosen)


def _classes(y: np.ndarray, has_classes: bool) -> np.ndarray:
    """Return the classes or else whether a number is above its least, as a claim is."""
    return y if has_classes else (y > y.min()).astype(np.int32)


def _reason(
    values: np.ndarray,
    kind: str,
    y: np.ndarray,
    classes: np.ndarray | None,
    is_alone: bool,
) -> str | None:
    """Say how a field gives the target away on all the rows, if it does.

    It ``is_alone`` if no other field says anything of the target.
    """
    if (
        _by_missing(values[np.newaxis], _classes(y, classes is not None))[0]
        >= BY_MISSING
    ):
        return "it is filled in or left empty according to the outcome"
    if classes is None:
        # A target that keeps pace with the date has a trend.
        if kind in ("category", "time") or not _tells_numbers(values, y):
            return None
        # A signed measurement that alone moves y is its cause, as in a simulation.
        is_copy = not is_alone or np.nanmin(values) >= 0 or _is_copy(values, y)
    else:
        order = np.random.default_rng(0).permutation(len(y))  # which breaks the ties
        if _by_neighbours(values[np.newaxis, order], y[order])[0] < OF_CLASSES:
            return None
        labels = classes[y] if classes.dtype.kind in "iuf" else y
        is_copy = (
            kind == "category" or _has_own_value(values, y) or _is_copy(values, labels)
        )
    if kind != "category" and _is_running(values, kind):
        return "it runs through rows that seem to have been sorted by the target"
    return (
        "it tells the target almost without error, as a copy would" if is_copy else None
    )


def _tells_numbers(values: np.ndarray, y: np.ndarray) -> bool:
    """Tell whether a field puts nearly all the targets in order."""
    is_filled = np.isfinite(values)
    if is_filled.mean() < NEARLY_ALL:
        return False
    ranks = rankdata(values[is_filled])[np.newaxis]
    return bool(_squared_correlations(ranks, rankdata(y[is_filled]))[0] >= OF_NUMBERS)


def _by_neighbours(sample: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Sort the rows by each field, and return the share of changes of class that this saves."""
    counts = np.bincount(classes)
    n_needed = np.count_nonzero(counts) - 1
    by_chance = len(classes) - (counts**2).sum() / len(classes) - n_needed
    if by_chance < LEAST_CHANGES:
        return np.zeros(len(sample))
    in_order = classes[np.argsort(sample, axis=1)]
    n_changes = np.count_nonzero(np.diff(in_order, axis=1), axis=1)
    return 1 - (n_changes - n_needed) / by_chance


def _by_missing(sample: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return each field's greatest squared correlation between being missing and a class."""
    is_missing, shares = np.isnan(sample), np.zeros(len(sample))
    counts = np.bincount(classes).astype(np.float64)
    is_common = np.minimum(counts, len(classes) - counts) >= LEAST_CHANGES / 2
    for index in np.flatnonzero(is_missing.any(axis=1) & ~is_missing.all(axis=1)):
        share = is_missing[index].mean()
        n_missing = np.bincount(classes, is_missing[index])
        excess = n_missing - share * counts
        variances = share * (1 - share) * counts * (len(classes) - counts)
        shares[index] = (excess[is_common] ** 2 / variances[is_common]).max(initial=0)
        if shares[index] >= IN_ONE_CLASS and np.count_nonzero(counts - n_missing) == 1:
            shares[index] = 1
    return shares


def _squared_correlations(sample: np.ndarray, y: np.ndarray) -> np.ndarray:
    sample, y = sample - sample.mean(axis=1, keepdims=True), y - y.mean()
    variances = (sample**2).sum(axis=1) * (y**2).sum()
    return (sample * y).sum(axis=1) ** 2 / np.maximum(variances, 1e-300)


def _is_running(values: np.ndarray, kind: str) -> bool:
    """Tell whether a field holds times, or whole numbers that count the rows."""
    if kind == "time":
        return True
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) < NEARLY_ALL * len(values) or (distinct % 1).any():
        return False
    steps = np.diff(values)
    is_in_order = (steps >= 0).all() or (steps <= 0).all()
    return bool(is_in_order or np.ptp(distinct) <= SPARSEST * len(distinct))


def _has_own_value(values: np.ndarray, classes: np.ndarray) -> bool:
    """Tell whether nearly all the rows of some class have the field's commonest value."""
    is_filled = np.isfinite(values)
    values, classes = values[is_filled], classes[is_filled]
    distinct, sizes = np.unique(values, return_counts=True)
    counts = np.bincount(classes, values == distinct[sizes.argmax()])
    return bool((counts / np.maximum(np.bincount(classes), 1)).max() >= NEARLY_ALL)


def _is_copy(values: np.ndarray, y: np.ndarray) -> bool:
    """Tell whether a field is the target itself, but for a little noise."""
    is_filled = np.isfinite(values)
    both = np.array([values[is_filled], y[is_filled]], np.float64)
    values, y = both / (np.abs(both).max() or 1)
    return bool(np.mean((values - y) ** 2) <= COPY_NOISE * y.var())
