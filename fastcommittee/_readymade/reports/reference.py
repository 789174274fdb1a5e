"""Small summaries of the training columns, and the tests of later rows against them."""

from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom

from ..._base.data.copies import count_distinct
from ..._base.frozen import Frozen
from ..._base.stored import expect, expect_array, expect_count, record
from ..._core.tables.binning import MISSING
from ..._tables.columns.field import Field
from ..._tables.diagnostics.batches import GOLDEN_RATIO, Profile, some_rows
from ..._tables.encodings.binning import Bins, bin_numbers
from ..._tables.schema import Columns, Schema

N_BINS = 32
MOST_ROWS, MOST_VALUES, LEAST_ROWS = 20_000, 1 << 20, 1000  # of a sample
MOST_ASPECTS = 16  # of a column of tags or of lists
ROUNDING = 2.0**-22  # by which float32 may take a value beyond an end

# The most batches of fresh rows that get a flag for a shift, and again for any of the shares.
FALSE_ALARMS = 0.02
# A long batch would show any difference, so each must also be as large as this.
LEAST_MISSING, LEAST_UNSEEN, LEAST_OUTSIDE, LEAST_SHIFT = 0.03, 0.01, 0.02, 0.05
# The variance of the expected share of new levels, over that of an observed share.
UNSEEN_VARIANCE = 3
LEAST_DISTINCT = 50  # rows that a batch counts as, since a stuck feed is all copies
N_SHARES = 4  # that are tested: missing, present, unseen and outside


class FieldDrift(NamedTuple):
    """The shares of later rows and the shift of each field, and a mask for each finding."""

    missing: np.ndarray
    unseen: np.ndarray
    outside: np.ndarray
    shift: np.ndarray
    findings: dict[str, np.ndarray]


@record
@dataclass(frozen=True, eq=False)
class Reference(Frozen):
    """What training saw. A *series* is a field's values, or an aspect of them.

    Attributes
    ----------
    profile : Profile
        Of all the fields.
    ends : ndarray of shape (2, n_fields)
        The least and the greatest number, or infinities if there are none.
    bins : Bins or None
        Of each series, if there is any.
    counts : ndarray of shape (2, n_bins)
        The sample's rows in each of those bins, end to end. The second line is without the
        levels of one row, which stand for those that fresh rows will be the first to have.
    n_rows, n_sampled, n_distinct : int
        The training rows, the sample of them, and the sample's distinct rows.
    """

    profile: Profile
    ends: np.ndarray
    bins: Bins | None
    counts: np.ndarray
    n_rows: int
    n_sampled: int
    n_distinct: int

    @property
    def _has_distinct_rows(self) -> bool:
        """Whether equal rows are copies, and not what a few short lists of levels give."""
        return 2 * self.n_distinct > self.n_sampled

    def date_ranges(self, schema: Schema) -> dict[int, tuple[float, float]]:
        """Return the first and last date of each field that holds dates."""
        lows, highs = self.ends.tolist()
        return {
            index: (lows[index], highs[index])
            for index, field in enumerate(schema.fields)
            if field.kind == "time"
        }

    def compare(
        self, later: Columns, missing: np.ndarray, unseen: np.ndarray
    ) -> FieldDrift:
        """Test later rows, given each field's shares of missing values and of new levels."""
        fields, (lows, highs) = later.schema.fields, self.ends
        outside = np.zeros(len(fields))
        for index in np.flatnonzero(np.isfinite(lows)):
            values, low, high = later.values[index][:], lows[index], highs[index]
            slack = ROUNDING * max(abs(low), abs(high))
            outside[index] = np.mean((values < low - slack) | (values > high + slack))
        series = _series(later.take(_sample(later.n_rows, len(fields))))
        worth = 1.0, 1.0  # of a later row and of a training row, as evidence
        if self._has_distinct_rows:
            n_distinct = count_distinct(iter(series), series.shape[1])
            n_distinct = max(n_distinct, min(series.shape[1], LEAST_DISTINCT))
            worth = n_distinct / series.shape[1], self.n_distinct / self.n_sampled
        n_new = round(worth[0] * series.shape[1])
        n_old = round(worth[1] * self.n_sampled)
        level = FALSE_ALARMS / max(len(fields), 1)
        shift, chance = self._shifts(series, _owners(later.schema), worth)
        was_missing, was_unseen = 1 - self.profile.filled, self.profile.unseen
        # Two training rows count as outside the range of the others: its ends.
        was_outside = np.full(len(fields), 2 / self.n_rows)

        def is_more(
            shares: np.ndarray, before: np.ndarray, least: float, n_before: int
        ) -> np.ndarray:
            is_clear = (
                _chance_of_more(shares, before, n_new, n_before) < level / N_SHARES
            )
            return np.asarray(is_clear & (shares - before >= least))

        findings = {
            "is missing more often": is_more(
                missing, was_missing, LEAST_MISSING, n_old
            ),
            "is missing less often": is_more(
                1 - missing, 1 - was_missing, LEAST_MISSING, n_old
            ),
            "has new levels": is_more(
                unseen, was_unseen, LEAST_UNSEEN, n_old // UNSEEN_VARIANCE
            ),
            "leaves its range": is_more(outside, was_outside, LEAST_OUTSIDE, n_old),
            "has shifted": (chance < level) & (shift >= LEAST_SHIFT),
        }
        return FieldDrift(missing, unseen, outside, shift, findings)

    def _shifts(
        self, series: np.ndarray, owners: np.ndarray, worth: tuple[float, float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each field's largest shift, and the chance of one so large by luck."""
        n_fields = self.ends.shape[1]
        shifts, chances = np.zeros(n_fields), np.ones(n_fields)
        if self.bins is None:
            return shifts, chances
        n_series, cuts = np.bincount(owners), np.cumsum(self.bins.n_bins)[:-1]
        later = _count(self.bins, self.bins.codes(series.T))
        pairs = zip(
            np.split(later, cuts), np.split(self.counts, cuts, axis=1), strict=True
        )
        for owner, (new, both) in zip(owners, pairs, strict=True):
            if new.any() and both[1].any():
                shift = min(_kuiper(new, old) for old in both)
                size = 1 / (1 / (worth[0] * new.sum()) + 1 / (worth[1] * both[1].sum()))
                chance = n_series[owner] * _kuiper_tail(shift * np.sqrt(size))
                shifts[owner] = max(shifts[owner], shift)
                chances[owner] = min(chances[owner], chance)
        return shifts, chances

    def check_stored(self, schema: Schema) -> None:
        """Refuse summaries from a file that are not of this table."""
        n_fields, n_series = len(schema.fields), len(_owners(schema))
        self.profile.check_stored(n_fields)
        is_whole = np.array_equal(self.profile.fields, range(n_fields))
        has_ends = self.ends.dtype.kind == "f" and self.ends.shape == (2, n_fields)
        expect(is_whole and has_ends, "the training rows' summary lacks a column")
        is_bounded = np.isfinite(self.ends[0]).tolist()
        pairs = zip(is_bounded, schema.fields, strict=True)
        expect(
            all(one.is_ordered for is_so, one in pairs if is_so), "a range is misplaced"
        )
        expect((self.bins is None) == (n_series == 0), "a column has no bins")
        if self.bins is not None:
            self.bins.check_stored(n_series)
            counts = expect_array(self.counts, "counts", "u", 2, self.bins.n_bins.sum())
            expect(counts.itemsize <= 4, "counts has the wrong type")
        expect_count(self.n_rows, "the number of rows")
        expect_count(self.n_sampled, "the sample's size", 1, self.n_rows)
        expect_count(self.n_distinct, "the number of distinct rows", 1, self.n_sampled)


def learn_reference(columns: Columns, rows: np.ndarray) -> Reference:
    """Sum up some rows of the training table."""
    fields = columns.schema.fields
    sampled = rows[_sample(len(rows), len(fields))]
    ends = np.repeat([[-np.inf], [np.inf]], len(fields), axis=1)
    for index, field in enumerate(fields):
        if field.is_ordered:
            values = columns.values[index][rows]
            ends[:, index] = np.fmin.reduce(values), np.fmax.reduce(values)
    series = _series(columns.take(sampled))
    bins, counts = None, np.empty((2, 0), np.uint16)
    if len(series):
        binned = bin_numbers(series.T, N_BINS)
        recurring = np.where(_are_single(columns, rows, sampled), MISSING, binned.codes)
        bins = binned.bins
        counts = np.array(
            [_count(bins, binned.codes), _count(bins, recurring)], np.uint16
        )
    n_distinct = count_distinct(iter(series), len(sampled))
    profile = columns.learn_profile(rows, sampled)
    return Reference(profile, ends, bins, counts, len(rows), len(sampled), n_distinct)


def _sample(n_rows: int, n_fields: int) -> np.ndarray:
    n_wanted = max(MOST_VALUES // max(n_fields, 1), LEAST_ROWS)
    return some_rows(n_rows, min(n_wanted, MOST_ROWS))


def _aspects(field: Field) -> list[str]:
    """Name a field's series. The cycles of a date are none, since a batch is seldom long."""
    return [""] if field.is_flat else list(islice(field.aspects(), MOST_ASPECTS))


def _owners(schema: Schema) -> np.ndarray:
    """Return the index of each series' field."""
    counts = [len(_aspects(field)) for field in schema.fields]
    return np.repeat(np.arange(len(counts)), counts)


def _series(table: Columns) -> np.ndarray:
    """Return series x rows, with NaN for a missing value or a new level."""
    series = []
    for field, values in zip(table.schema.fields, table.values, strict=True):
        if (levels := field.categories()) is None:
            series += [field.aspect(values, name) for name in _aspects(field)]
            continue
        # Scattered, since the commonest levels come first, and owe that partly to luck.
        codes = values[:]
        is_known = (codes < len(levels.labels)) & ~np.isnan(field.gist(codes))
        series.append(np.where(is_known, codes * GOLDEN_RATIO % 1, np.nan))
    return np.array(series, np.float64).reshape(len(series), table.n_rows)


def _are_single(columns: Columns, rows: np.ndarray, sampled: np.ndarray) -> np.ndarray:
    """Mark in series x sampled rows each level that none of the other rows has."""
    owners = _owners(columns.schema)
    marks = np.zeros((len(owners), len(sampled)), bool)
    for place, index in enumerate(owners):
        if columns.schema.fields[index].categories() is not None:
            codes = columns.values[index][:].astype(np.intp)
            marks[place] = np.bincount(codes[rows])[codes[sampled]] == 1
    return marks


def _count(bins: Bins, codes: np.ndarray) -> np.ndarray:
    pairs = zip(codes, bins.n_bins, strict=True)
    return np.concatenate([np.bincount(own, minlength=MISSING)[:n] for own, n in pairs])


def _chance_of_more(
    shares: np.ndarray, before: np.ndarray, n_later: int, n_before: int
) -> np.ndarray:
    """Return the chance that so many fall to the later rows by luck: Fisher's exact test."""
    later = np.floor(shares * n_later + 1e-9)
    earlier = np.ceil(before * n_before - 1e-9)
    return np.asarray(
        hypergeom.sf(later - 1, n_later + n_before, later + earlier, n_later)
    )


def _kuiper(new: np.ndarray, old: np.ndarray) -> float:
    """Return Kuiper's statistic: the largest change in the share of a range of bins."""
    return float(np.ptp(new.cumsum() / new.sum() - old.cumsum() / old.sum()))


def _kuiper_tail(statistic: float) -> float:
    """Return the leading term of the chance of a larger one, which bins only lower."""
    if statistic < 1:
        return 1.0
    return float(2 * (4 * statistic**2 - 1) * np.exp(-2 * statistic**2))
