"""Telling whole numbers that are codes, as of shops, from those that count or measure.

Take each level's mean target less that of the level below it, and less that of the level
above. Where the target follows the number smoothly, or by steps, the two differences have
opposite signs or are 0. Where each level has an effect of its own, their product is on
average the variance of those effects. The two are taken from different halves of the
rows, so that noise adds nothing to the product.
"""

from typing import NamedTuple

import numpy as np

from ..._base.data.training_data import TrainingData
from ..._core.tables.screening import count_beyond
from ..sources.column import Column
from ..sources.table import Table
from .spellings import EXACT

LEAST_SHARE = 0.005  # of a target's variance, that the levels' own effects must have
LEAST_ROWS = 3  # of a level, on average
# Either pair will do: the standard errors by which the products' sum exceeds noise, and
# that sum over the root of their squares, which is 1 for a single spike and grows with the
# number of levels that agree.
EVIDENCE = (4.0, 3.0), (10.0, 1.5)
SEEN = 0.5  # the share of held-out rows whose levels must be among the training rows'
SEED = 7_340_033  # not a usual one: codes simulated from it would follow the halves
FIRST_ROWS = 64  # which show most columns not to be whole


def are_long_codes(column: Column) -> bool:
    """Tell whether a column holds whole numbers that recur, and that float64 would merge."""
    labels = [label for label in column.labels if label]
    if not all(label.removeprefix("-").isdecimal() for label in labels):
        return False
    numbers = np.array(labels, object).astype(np.float64)
    long = numbers[np.abs(numbers) >= EXACT]
    return len(np.unique(long)) < len(long) and 2 * len(labels) <= len(column.values)


def has_long_codes(table: Table, numbers: np.ndarray) -> bool:
    """Tell whether a table's `Table.numbers` have merged the codes of some column."""
    if table.dtype in (np.float32, np.float64):
        return False
    if not count_beyond(numbers.ravel("K"), EXACT - 1):
        return False
    places = np.flatnonzero((np.abs(numbers) >= EXACT).any(axis=0))
    return any(are_long_codes(table.column(place)) for place in places.tolist())


def halves_of(data: TrainingData) -> np.ndarray:
    """Put each row, with its group, into half 0 or half 1."""
    random = np.random.default_rng(SEED)
    if data.groups is None:
        return random.integers(2, size=len(data))
    names, groups = np.unique(data.groups, return_inverse=True)
    return random.integers(2, size=len(names))[groups]


def ranks_of_whole(values: np.ndarray, least: int) -> np.ndarray | None:
    """Rank whole values from 1, if they recur and more than ``least`` are distinct.

    A missing value is 0.
    """
    if has_fractions(values[:FIRST_ROWS]) or has_fractions(values := values[:]):
        return None
    is_present = ~np.isnan(values)
    ranks, present = np.zeros(len(values), np.intp), values[is_present]
    if not len(present) or (span := np.ptp(present)) < least:
        return None
    if span < 4 * len(present):  # counting is quicker than sorting
        offsets = (present - present.min()).astype(np.intp)
        ranks[is_present] = np.cumsum(np.bincount(offsets) > 0)[offsets]
    else:
        ranks[is_present] = 1 + np.unique(present, return_inverse=True)[1]
    return ranks if least < ranks.max() <= len(present) / LEAST_ROWS else None


def has_fractions(values: np.ndarray) -> bool:
    """Tell whether any value is neither whole nor missing."""
    return bool((np.abs(values - np.rint(values)) > 0).any())


def levels_recur(ranks: np.ndarray, rows: np.ndarray) -> bool:
    """Tell whether the other rows have the levels of these, as later days do not."""
    is_held = np.bincount(rows, minlength=len(ranks)) == 0
    is_seen = np.bincount(ranks[rows], minlength=ranks.max() + 1) > 0
    return not is_held.any() or is_seen[ranks[is_held]].mean() >= SEEN


class HalfSums(NamedTuple):
    """Sums over the rows of each level in each half, as levels x 2.

    They are of the weights, of their squares and, with a first axis for the targets, of
    the weighted targets.
    """

    totals: np.ndarray
    squares: np.ndarray
    sums: np.ndarray


def have_own_effects(data: TrainingData, ranks: np.ndarray, halves: np.ndarray) -> bool:
    """Tell whether the levels say more of some target than their order does."""
    cells, weights = 2 * ranks + halves, data.relative_weights * (ranks > 0)

    def summed(values: np.ndarray | None, cells: np.ndarray = cells) -> np.ndarray:
        return np.bincount(cells, values, 2 * ranks.max() + 2).reshape(-1, 2)

    sums = np.array([summed(weights * y) for y in data.y.T])
    most_sizes = None
    if data.groups is not None:  # a group's rows may say no more than one of them
        groups = np.unique(data.groups, return_inverse=True)[1]
        most_sizes = summed(
            None, np.unique(cells * len(groups) + groups) // len(groups)
        )
    found = HalfSums(summed(weights), summed(weights**2), sums)
    return show_own_effects(found, data.relative_weights.sum(), most_sizes)


def show_own_effects(
    found: HalfSums, total: float, most_sizes: np.ndarray | None = None
) -> bool:
    """Judge as `have_own_effects`, by the sums of levels in their order.

    ``total`` is the weight of all the rows, those without a level too.
    """
    totals, squares, by_target = found
    is_shared = (squares > 0).all(axis=1)
    if np.count_nonzero(is_shared) < 3:
        return False
    sizes = totals[is_shared] ** 2 / squares[is_shared]  # in rows of equal weight
    if most_sizes is not None:
        sizes = np.minimum(sizes, most_sizes[is_shared])
    coverage = totals[is_shared].sum() / total
    # Of each difference, for a target of variance 1 that is all noise.
    variances = 1 / sizes[1:] + 1 / sizes[:-1]
    precisions = 1 / (variances[:-1] * variances[1:, ::-1])
    # A few large levels must not outvote the others.
    votes = np.minimum(precisions, np.quantile(precisions, 0.9))
    error = np.sqrt((votes**2 / precisions).sum())
    for sums in by_target:
        rises = np.diff(sums[is_shared] / totals[is_shared], axis=0)
        products = -(votes * rises[:-1] * rises[1:, ::-1]).sum(axis=1)
        spread = np.linalg.norm(products)
        needed = min(max(a * error, b * spread) for a, b in EVIDENCE)
        if products.sum() > max(needed, LEAST_SHARE * votes.sum() / coverage):
            return True
    return False
