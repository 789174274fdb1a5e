"""One column of numbers as inputs: a scaled value, bins and a flag for missing values."""

from dataclasses import dataclass

import numpy as np

from ..._base.stored import expect, expect_array, record

SOFT_CLIP = 3.0


@record
@dataclass(frozen=True)
class Scale:
    """What was learnt of some numbers.

    Attributes
    ----------
    centre, spread : float
        The median and the interquartile range. A constant has a spread of 0.
    knots : ndarray of shape (n_bins + 1,)
        The edges of the bins, less the centre. Empty if there are no bins.
    bin_means : ndarray of shape (n_bins,)
        What centres each bin.
    missing_share : float
        The share of missing values. They are flagged if some rows had one and some did not.
    """

    centre: float
    spread: float
    knots: np.ndarray
    bin_means: np.ndarray
    missing_share: float

    def parts(self) -> list[str]:
        """Name the outputs."""
        value = ["value"] if self.spread > 0 else []
        bins = [f"bin{i}" for i in range(len(self.bin_means))]
        flag = ["gap"] if 0 < self.missing_share < 1 else []
        return value + bins + flag

    @property
    def width(self) -> int:
        """The number of outputs."""
        return (
            int(self.spread > 0) + len(self.bin_means) + int(0 < self.missing_share < 1)
        )

    def check_stored(self) -> None:
        """Refuse arrays from a file that do not go together."""
        n_bins = len(expect_array(self.bin_means, "bin_means", "f", None))
        expect_array(self.knots, "knots", "f", n_bins + bool(n_bins))
        expect(self.spread > 0 or not n_bins, "a constant has bins")


NO_SCALE = Scale(0.0, 0.0, np.empty(0), np.empty(0), 0.0)


def _places(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    return np.interp(values, knots, np.arange(len(knots)))


def learn_scale(values: np.ndarray, n_bins: int) -> Scale:
    """Learn from float64 values, among which NaN is a missing value."""
    present, none = values[~np.isnan(values)], np.empty(0)
    missing_share = 1 - len(present) / len(values)
    present = _sorted(present)
    distinct, counts = _runs(present)
    if len(distinct) < 2:
        return Scale(0.0, 0.0, none, none, missing_share)
    if len(distinct) == 2:  # as a category's indicator: centred, and one apart
        step = float(distinct[1] - distinct[0])
        centre = float(distinct[0] + step * (counts[1] / len(present)))
        return Scale(centre, step, none, none, missing_share)
    low, centre, high = (_quantile(present, share) for share in (0.25, 0.5, 0.75))
    distinct = distinct - centre
    # Where most rows share one value, the others' usual distance from it is the scale.
    spread = high - low
    if spread == 0:
        spread = 2 * float(np.median(np.abs(present[present != centre] - centre)))
    if n_bins < 2:
        return Scale(centre, spread, none, none, missing_share)
    knots = _knots(distinct, counts, n_bins)
    means = _bin_means(distinct, counts / len(present), knots)
    return Scale(centre, spread, knots, means, missing_share)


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
