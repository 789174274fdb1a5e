"""Which of a column's values are one value but for rounding, as 0.3 and 0.1 + 0.2 are.

No tolerance alone can tell: Unix times are relatively closer than the errors of float32,
and p-values are closer to 0 than sin(pi) is. But rounding leaves a narrow run of values
with a wide gap on either side, whereas fine measurements come at all distances.
"""

import numpy as np

from ..._core.tables.binning import isolated_runs

# How wide a run may be, as a share of the size of the values. That of doubles allows for
# the sine of the hours since 1970.
DOUBLE_WIDTH, SINGLE_WIDTH = 2.0**-32, 2.0**-19
SINGLE_CONSTANT_WIDTH = 2.0**-21  # where no other value shows that the run is narrow
MAX_WIDTH = 5e-4  # seconds, cents and milliseconds are meant, however large the values
ISOLATION = 100  # the gaps beside a run are at least so many times its width
SINGLE_DIGITS = 9  # with which a float32 is written to a text file
MAX_ZERO_SPAN = 1e9  # from the least to the greatest of the errors around 0
# What arithmetic on numbers near 1 leaves in place of 0, and how many such values.
LEAST_RESIDUE, GREATEST_RESIDUE, MAX_RESIDUES = 2.0**-60, 2.0**-43, 64
LEAST_ORDINARY = 2.0**-10  # of the other values of a column that has many residues


def rounding_reach(largest: np.ndarray | float) -> np.ndarray:
    """Return a gap above which values that are no larger than this are surely apart."""
    reach = np.maximum(SINGLE_WIDTH * largest, 2 * GREATEST_RESIDUE)
    return np.minimum(reach, MAX_WIDTH)


def are_apart(distinct: np.ndarray) -> np.ndarray:
    """Tell for each gap between ascending float64 values whether it is more than rounding."""
    is_apart = np.ones(max(len(distinct) - 1, 0), bool)
    if len(distinct) < 2:
        return is_apart
    largest = max(-distinct[0], distinct[-1])
    if (distinct[1:] - distinct[:-1]).min() > rounding_reach(largest):
        return is_apart
    usual = _usual_size(distinct)
    for share in DOUBLE_WIDTH, SINGLE_WIDTH:
        runs = isolated_runs(distinct, share, share * usual, MAX_WIDTH, ISOLATION)
        if runs.size and share == SINGLE_WIDTH:
            runs = runs[:, _are_singles(distinct, runs)]
        if runs.size:
            is_apart[_places_within(*runs[:, _are_errors(distinct, *runs)])] = False
    is_apart[_residue_gaps(distinct)] = False
    return is_apart


def without_rounding(ordered: np.ndarray) -> np.ndarray:
    """Give the median of their run to sorted float64 values that only rounding parts."""
    ends = np.flatnonzero(ordered[1:] != ordered[:-1])
    is_apart = are_apart(np.append(ordered[ends], ordered[-1:]))
    if is_apart.all():
        return ordered
    starts = np.concatenate([[0], ends[is_apart] + 1, [len(ordered)]])
    return np.repeat(ordered[(starts[:-1] + starts[1:]) // 2], np.diff(starts))


def are_constant(columns: np.ndarray) -> np.ndarray:
    """Tell which of float64 columns x rows, without NaN, are constant but for rounding."""
    lows, highs = columns.min(axis=1), columns.max(axis=1)
    is_constant = highs - lows <= rounding_reach(np.maximum(-lows, highs))
    for place in np.flatnonzero(is_constant & (lows < highs)):
        is_constant[place] = not are_apart(np.unique(columns[place])).any()
    return is_constant


def _usual_size(distinct: np.ndarray) -> float:
    """Return what stands for the size of the operands, to which an error is in proportion.

    In float32 only the errors around 0 stay distinct, and may outnumber the true values.
    """
    first, end = distinct.searchsorted([-DOUBLE_WIDTH, DOUBLE_WIDTH])
    if end - first > 1:
        others = np.append(distinct[:first], distinct[end:])
        if len(others) > 1 and np.abs(others).min() > LEAST_ORDINARY:
            distinct = others
    sizes = np.sort(np.abs(distinct[:: len(distinct) // 64 + 1]))
    return float(sizes[len(sizes) // 2])


def _are_errors(
    distinct: np.ndarray, firsts: np.ndarray, lasts: np.ndarray
) -> np.ndarray:
    """Tell runs from values that are merely small, and differ by a share of themselves."""
    lows, highs = distinct[firsts], distinct[lasts]
    is_error = ISOLATION * (highs - lows) <= np.abs(lows)
    for run in np.flatnonzero((lows <= 0) & (highs >= 0)):  # one at most
        own = distinct[firsts[run] : lasts[run] + 1]
        sizes = np.abs(own[own != 0])
        is_error[run] = sizes.max() <= MAX_ZERO_SPAN * sizes.min()
    return is_error


def _are_singles(distinct: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Tell which runs could be the errors of float32, kept as they were or as text."""
    ends = distinct[runs]
    with np.errstate(over="ignore"):
        is_single = ends.astype(np.float32) == ends
    if runs[0, 0] == 0 and runs[1, 0] == len(distinct) - 1:
        is_narrow = ends[1] - ends[0] <= SINGLE_CONSTANT_WIDTH * np.abs(ends[0])
        return is_single.all(axis=0) & is_narrow
    return (is_single | _have_few_digits(ends, SINGLE_DIGITS)).all(axis=0)


def _residue_gaps(distinct: np.ndarray) -> slice:
    """Find the gaps among a few values like sin(pi), even if the column has no others."""
    first, end = distinct.searchsorted([-GREATEST_RESIDUE, GREATEST_RESIDUE])
    if not 2 <= end - first <= MAX_RESIDUES:
        return slice(0)
    own = distinct[first:end]
    sizes = np.abs(own[own != 0])
    others = np.abs(np.append(distinct[:first][-1:], distinct[end:][:1]))
    if len(others):
        stands_alone = others.min() * DOUBLE_WIDTH > sizes.max()
    else:
        stands_alone = len(sizes) < len(own)  # measurements seldom hit 0 exactly
    is_measured = sizes.min() < LEAST_RESIDUE or _have_few_digits(sizes, 6).all()
    return slice(first, end - 1) if stands_alone and not is_measured else slice(0)


def _have_few_digits(values: np.ndarray, n_digits: int) -> np.ndarray:
    """Tell which values are decimals of at most so many significant digits."""
    exponents = np.floor(np.log10(np.maximum(np.abs(values), 1e-200)))
    shifted = values * 10.0 ** (n_digits - 1 - exponents)
    return np.abs(shifted - shifted.round()) <= 1e-15 * np.abs(shifted)


def _places_within(firsts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Join the ranges from each first to its end."""
    counts = ends - firsts
    return np.arange(counts.sum()) + np.repeat(ends - np.cumsum(counts), counts)
