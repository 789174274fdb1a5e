"""Every internal split. The copies of a row, and the rows of a group, stay on one side."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csgraph
from sklearn import model_selection

from ..types import Split, Splitter
from ..warning import warn
from .training_data import TrainingData

# A share of the rows. So few copies cannot move a score, and are split as any others.
FEW_COPIES = 0.02
FEW_GROUPS = 10  # copies may join groups, but not into fewer than this


def hold_out(data: TrainingData, rows: np.ndarray, fraction: float, seed: int) -> Split:
    """Split rows into training rows, with their repeats, and distinct held-out rows."""
    originals, data = _units(data)
    units = _distinct(originals[rows])
    n_held = math.ceil(fraction * len(units))
    if not 2 <= n_held < len(units):
        raise ValueError(
            f"The validation set is too small: {n_held} of n_samples={len(units)}. "
            "It needs two distinct rows and must leave one; change validation_fraction, "
            "pass X_val or use more data."
        )
    splitter = model_selection.ShuffleSplit
    if data.groups is not None:
        if _count_parts(data, units) < 2:
            raise ValueError(
                "Holding groups out needs at least two groups, but there is one."
            )
        splitter = model_selection.GroupShuffleSplit
    elif data.strata is not None:
        counts = _class_sizes(data, units)
        if counts.min() > 1 and len(counts) <= min(n_held, len(units) - n_held):
            splitter = model_selection.StratifiedShuffleSplit
    one = splitter(1, test_size=fraction, random_state=seed)
    return restrict(_split(one, data, units), rows, originals)[0]


def make_folds(
    data: TrainingData, rows: np.ndarray, n_folds: int, seed: int, adapts: bool = False
) -> list[Split]:
    """Split rows into shuffled folds that keep groups together, or classes in proportion.

    Too few rows or groups are an error, and a class that cannot fill the folds ends the
    proportions. If it ``adapts``, they mean fewer folds (for one group, none), and such
    a class goes to as many folds as it has rows.
    """
    originals, data = _units(data)
    units = _distinct(originals[rows])
    if adapts and (n_folds := min(n_folds, _count_parts(data, units))) < 2:
        return []
    splitter = model_selection.KFold
    if data.groups is not None:
        splitter = model_selection.GroupKFold
    elif data.strata is not None:
        if adapts:
            return restrict(_deal(units, data.y[units], n_folds, seed), rows, originals)
        if _class_sizes(data, units).min() >= n_folds:
            splitter = model_selection.StratifiedKFold
    folds = splitter(n_folds, shuffle=True, random_state=seed)
    return restrict(_split(folds, data, units), rows, originals)


def forward_folds(data: TrainingData, times: np.ndarray, n_folds: int) -> list[Split]:
    """Cut the later half of the rows into periods, each held out from all before it.

    Rows of one time stay together. A period is without the rows whose group or copy
    came before it, and there is no fold for a period that this leaves empty.
    """
    ordered = np.sort(times)
    rows = np.arange(len(data), dtype=np.int32)
    ties = bonds(data)
    starts = ordered[np.linspace(len(rows) // 2, len(rows), n_folds, False).astype(int)]
    # The first time cannot start a period, since nothing is before it.
    starts = np.unique(np.maximum(starts, np.unique(ordered)[:2][-1]))
    folds = []
    for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
        past, period = rows[times < start], rows[(start <= times) & (times < end)]
        if ties is not None:
            period = period[~np.isin(ties[period], ties[past])]
        if len(past) and len(period):
            folds.append((past, period))
    return folds


def given_folds(
    cv: Splitter | Iterable[Split], X: object, y: ArrayLike, groups: np.ndarray | None
) -> list[Split]:
    """Run the user's splitter over all rows, or check the user's list of splits."""
    rows = np.arange(len(np.asarray(y)))
    splits = cv.split(X, y, groups) if hasattr(cv, "split") else cv
    try:
        return [(rows[train], rows[test]) for train, test in splits]
    except IndexError as error:
        raise ValueError(
            f"cv does not fit the {len(rows)} rows of X: {error}"
        ) from error


def warn_of_parted_copies(data: TrainingData, splits: list[Split]) -> None:
    """Say so if the splits hold out copies of rows that they train on."""
    originals = originals_of(data)
    parted = [np.isin(originals[test], originals[train]) for train, test in splits]
    if has_copies(data) and (share := np.concatenate(parted).mean()) > FEW_COPIES:
        warn(
            f"{share:.0%} of the rows that cv holds out are copies of rows that it trains "
            "on, so scores and intervals will be too good to be true. Drop the copies, "
            "or give cv as a number of folds, which keeps them together.",
        )


def restrict(
    splits: Iterable[Split], rows: np.ndarray, originals: np.ndarray | None = None
) -> list[Split]:
    """Cut splits down to ``rows``, and drop those left empty.

    With ``originals`` the splits name only those, and each row goes where its own does.
    """
    distinct = _distinct(rows)

    def among(rows: np.ndarray, side: np.ndarray) -> np.ndarray:
        names = rows if originals is None else originals[rows]
        return rows[np.isin(names, side, kind="table")]

    kept = [(among(rows, train), among(distinct, test)) for train, test in splits]
    kept = [(train, test) for train, test in kept if len(train) and len(test)]
    if not kept:
        raise ValueError("No split of cv has both training rows and validation rows.")
    return kept


def originals_of(data: TrainingData) -> np.ndarray:
    """Return the row that each row has to follow: its first copy, unless those are few."""
    return data.originals if has_copies(data) else np.arange(len(data), dtype=np.int32)


def bonds(data: TrainingData) -> np.ndarray | None:
    """Return groups that hold the user's groups and the copies together, if any."""
    if not has_copies(data):
        return data.groups
    if data.groups is None:
        return data.originals
    return _joined(data.groups, data.originals)


def _units(data: TrainingData) -> tuple[np.ndarray, TrainingData]:
    """Return the rows that all rows follow, and the data with the groups to keep whole."""
    if data.groups is None:
        return originals_of(data), data
    return np.arange(len(data), dtype=np.int32), replace(data, groups=bonds(data))


def has_copies(data: TrainingData) -> bool:
    """Tell whether there are enough copies for splits to keep them together."""
    return data.n_copies > FEW_COPIES * len(data.present)


def _joined(groups: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """Make one group of any that have copies of the same row."""
    names, codes = np.unique(groups, return_inverse=True)
    codes = codes.astype(np.int32)  # the indices that csgraph works with
    links = np.ones(len(codes)), (codes, codes[originals])
    graph = coo_array(links, shape=(len(names), len(names)))
    n_joined, joined = csgraph.connected_components(graph, directed=False)
    if n_joined >= min(len(names), FEW_GROUPS):
        return joined[codes]
    warn(
        f"Copies of rows join the {len(names)} groups into {n_joined}, too few to split, "
        "so some copies are parted and scores will be too good. Drop the copies.",
    )
    return groups


def _count_parts(data: TrainingData, rows: np.ndarray) -> int:
    """Count what a split can part among distinct rows: their groups, or the rows."""
    return len(rows if data.groups is None else np.unique(data.groups[rows]))


def _distinct(rows: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(rows)).astype(np.int32)


def _class_sizes(data: TrainingData, rows: np.ndarray) -> np.ndarray:
    return np.unique(data.y[rows], return_counts=True)[1]


def _split(splitter: Splitter, data: TrainingData, rows: np.ndarray) -> Iterable[Split]:
    y, groups = (None if v is None else v[rows] for v in (data.strata, data.groups))
    return ((rows[a], rows[b]) for a, b in splitter.split(rows, y, groups))


def _deal(rows: np.ndarray, strata: np.ndarray, n_folds: int, seed: int) -> list[Split]:
    """Deal the rows round the folds, a shuffled class at a time."""
    order = np.random.default_rng(seed).permutation(len(rows))
    order = order[np.argsort(strata[order], kind="stable")]
    folds = np.empty(len(rows), int)
    folds[order] = np.arange(len(rows)) % n_folds
    return [(rows[folds != fold], rows[folds == fold]) for fold in range(n_folds)]
