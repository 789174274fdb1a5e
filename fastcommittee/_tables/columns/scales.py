"""One column of numbers as inputs: a scaled value, bins and a flag for missing values."""

from dataclasses import dataclass, replace

import numpy as np

from ..._base.data.rounding import without_rounding
from ..._base.stored import expect, expect_array, record

SOFT_CLIP = 3.0
FAR = 1e6  # in spreads: the soft clip is flat there, and the square is still finite
NEARLY_ALL = 0.9  # of the values are one number, in a column that is nearly constant
MIN_BINNED = 10  # other values that such a column needs to have bins
# In a smaller table even a single row is a fair share of the evidence.
MIN_TABLE_ROWS = 20


@record
@dataclass(frozen=True)
class Scale:
    """What was learnt of some numbers.

    Attributes
    ----------
    centre, spread : float
        The median and the interquartile range. The spread is 0 if the value is not used,
        since at most one row has another.
    knots : ndarray of shape (n_bins + 1,)
        The edges of the bins, less the centre. Empty if there are no bins.
    bin_means : ndarray of shape (n_bins,)
        What centres each bin.
    missing_share : float
        The share of missing values.
    low, high : float
        Where values are cut off, less the centre.
    may_flag : bool
        False if a flag of the missing values would set just one row apart.
    """

    centre: float
    spread: float
    knots: np.ndarray
    bin_means: np.ndarray
    missing_share: float
    low: float = 0.0
    high: float = 0.0
    may_flag: bool = True

    @property
    def has_flag(self) -> bool:
        """Whether an output tells missing values from the others."""
        return self.may_flag and 0 < self.missing_share < 1

    @property
    def varies(self) -> bool:
        """Whether any two training rows differ, even if that gives no output."""
        return self.low < self.high or 0 < self.missing_share < 1

    def parts(self) -> list[str]:
        """Name the outputs."""
        value = ["value"] if self.spread > 0 else []
        bins = [f"bin{i}" for i in range(len(self.bin_means))]
        flag = ["gap"] if self.has_flag else []
        return value + bins + flag

    @property
    def width(self) -> int:
        """The number of outputs."""
        return int(self.spread > 0) + len(self.bin_means) + int(self.has_flag)

    def check_stored(self) -> None:
        """Refuse arrays from a file that do not go together."""
        n_bins = len(expect_array(self.bin_means, "bin_means", "f", None))
        expect_array(self.knots, "knots", "f", n_bins + bool(n_bins))
        expect(self.spread > 0 or not n_bins, "a constant has bins")
        expect(self.low <= 0 <= self.high, "a scale's bounds miss its centre")


NO_SCALE = Scale(0.0, 0.0, np.empty(0), np.empty(0), 0.0)


def _places(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    return np.interp(values, knots, np.arange(len(knots)))


def learn_scale(values: np.ndarray, n_bins: int) -> Scale:
    """Learn from float64 values, among which NaN is a missing value."""
    present = values[~np.isnan(values)]
    n_missing = len(values) - len(present)
    least_rows = 2 if len(values) >= MIN_TABLE_ROWS else 1
    return replace(
        _scale_of(without_rounding(_sorted(present)), n_bins, least_rows),
        missing_share=1 - len(present) / len(values),
        may_flag=min(n_missing, len(present)) >= least_rows,
    )


def _scale_of(ordered: np.ndarray, n_bins: int, least_rows: int) -> Scale:
    """Scale sorted values, if at least so many rows differ from the commonest."""
    distinct, counts = _runs(ordered)
    if len(distinct) < 2:
        return NO_SCALE
    centre, spread = _centre_and_spread(ordered, distinct, counts)
    distinct, n_others = distinct - centre, len(ordered) - counts.max()
    low, high = float(distinct[0]), float(distinct[-1])
    if n_others < least_rows:
        return replace(NO_SCALE, low=low, high=high)
    # The few other rows of a nearly constant column say nothing of values beyond them.
    is_nearly_constant = counts.max() >= NEARLY_ALL * len(ordered)
    low = max(low, -FAR * spread) if is_nearly_constant else -FAR * spread
    high = min(high, FAR * spread) if is_nearly_constant else FAR * spread
    scale = replace(NO_SCALE, centre=centre, spread=spread, low=low, high=high)
    if (
        n_bins < 2
        or len(distinct) == 2
        or (is_nearly_constant and n_others < MIN_BINNED)
    ):
        return scale
    knots = _knots(distinct, counts, n_bins)
    means = _bin_means(distinct, counts / len(ordered), knots)
    return replace(scale, knots=knots, bin_means=means)


def _centre_and_spread(
    ordered: np.ndarray, distinct: np.ndarray, counts: np.ndarray
) -> tuple[float, float]:
    if len(distinct) == 2:  # as a category's indicator: centred, and one apart
        step = float(distinct[1] - distinct[0])
        return float(distinct[0] + step * (counts[1] / len(ordered))), step
    low, centre, high = (_quantile(ordered, share) for share in (0.25, 0.5, 0.75))
    if low < high:
        return centre, high - low
    # Where most rows share one value, the others' usual distance from it is the scale.
    return centre, 2 * float(np.median(np.abs(ordered[ordered != centre] - centre)))


def _sorted(values: np.ndarray) -> np.ndarray:
    """Sort as float32 if that loses nothing, since it takes half the time."""
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32)
    return np.sort(narrow if (narrow == values).all() else values).astype(np.float64)


def _runs(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct values and their counts."""
    is_first = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:-1])
    firsts = np.flatnonzero(is_first)
    return ordered[firsts[:-1]], firsts[1:] - firsts[:-1]


def _quantile(ordered: np.ndarray, share: float) -> float:
    place, fraction = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(place) : int(place) + 2].tolist()
    return low + fraction * (high - low)


def _bin_means(
    distinct: np.ndarray, shares: np.ndarray, knots: np.ndarray
) -> np.ndarray:
    """Add the share of the values above each bin to the mean rise of those within it."""
    firsts = np.searchsorted(distinct, knots)
    masses = np.add.reduceat(shares, firsts)
    places = np.add.reduceat(shares * _places(distinct, knots), firsts)
    within = places - np.arange(len(knots)) * masses
    return within[:-1] + np.cumsum(masses[::-1])[-2::-1]


def _knots(distinct: np.ndarray, counts: np.ndarray, n_bins: int) -> np.ndarray:
    """Put knots at quantiles, but let no common value use up more than one bin."""
    if len(distinct) <= n_bins + 1:
        return np.unique(distinct)
    mass = counts.astype(np.float64)
    for _ in range(8):  # capping lowers the total, and so the cap
        if mass.max() <= (cap := mass.sum() / n_bins):
            break
        mass = np.minimum(mass, cap)
    middles = np.cumsum(mass) - mass / 2
    wanted = np.linspace(middles[0], middles[-1], n_bins + 1)
    places = np.interp(wanted, middles, np.arange(len(distinct), dtype=np.float64))
    return np.unique(distinct[places.round().astype(int)])
