"""What a fit keeps of its rows for explanations: their mean, and the columns' importances."""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._base.models.attributions import through_inverse_link
from .._base.models.model import Explaining
from .._base.stored import expect, expect_array, record
from .._tables.encodings.encoding import Encoding
from .blend import Blend
from .derived.parents import table_of
from .problem import Problem
from .trend import Trend

# The sample is sized to take a few percent of the time that the members took to train.
N_MEMBERS = 4  # of each subcommittee
ROW_SHARE = 1 / 64
FEWEST_ROWS, USUAL_ROWS, MOST_ROWS = 48, 192, 1024
CLEAR_ERRORS = 2  # a mean contribution within so many standard errors is taken for 0
MAX_VALUES = 1 << 18  # rows x columns x scores


@record
@dataclass(frozen=True)
class Overview:
    """The mean of the encoder's outputs, and each column's share of the importance."""

    baseline: np.ndarray
    importances: np.ndarray

    def check_stored(self, encoding: Encoding) -> None:
        """Refuse arrays from a file that are not of this table."""
        expect_array(self.baseline, "the mean row", "f", encoding.width)
        shares = expect_array(self.importances, "importances", "f", encoding.n_columns)
        expect((shares >= 0).all(), "an importance is negative")


class Moments(NamedTuple):
    """The means and the variances of the contributions to the scores, as columns x scores."""

    means: np.ndarray
    variances: np.ndarray


def learn_overview(
    blend: Blend,
    encoding: Encoding,
    problem: Problem,
    trend: Trend | None,
    seconds: float,
    n_threads: int,
) -> tuple[Overview, Moments]:
    """Explain a sample of the encoded rows, or a very small one if time is short."""
    data, n_scores = problem.data, problem.n_scores
    baseline = np.zeros(encoding.width, np.float32)  # all but the values are centred
    baseline[data.X.value_outputs] = data.X.values.mean(axis=0, dtype=np.float64)
    how = Explaining(
        encoding.sources, encoding.n_columns, baseline, n_threads, is_rough=True
    )
    wanted = np.clip(ROW_SHARE * len(data), USUAL_ROWS, MOST_ROWS) / math.sqrt(n_scores)
    room = MAX_VALUES / (encoding.n_columns * n_scores)
    n_rows = int(max(min(wanted, room), FEWEST_ROWS))
    if seconds < math.inf:
        began = time.monotonic()
        glimpse = _explain_sample(blend.first(1), problem, trend, FEWEST_ROWS, how)
        if (time.monotonic() - began) * N_MEMBERS * n_rows / FEWEST_ROWS > seconds:
            return glimpse
    return _explain_sample(blend.first(N_MEMBERS), problem, trend, n_rows, how)


def _explain_sample(
    blend: Blend, problem: Problem, trend: Trend | None, n_rows: int, how: Explaining
) -> tuple[Overview, Moments]:
    """Take the shares of the mean absolute contribution, to any class or target."""
    rows, counts = stratified_sample(problem.data.relative_weights, n_rows)
    X = problem.data.X[rows]
    scores = blend.contributions(X, how)
    values, _, totals = through_inverse_link(blend.loss, scores)
    if trend is not None and (units := blend.units) is not None:
        table = table_of(X)
        changes = units.standard(units.restored(totals, trend.course(table))) - totals
        place = table.schema.fields[trend.field].place
        values[:, place] += changes - np.average(changes, 0, counts)
    sizes = np.einsum("i,ijk->j", counts, np.abs(values))
    overview = Overview(how.baseline, sizes / (sizes.sum() or 1))
    return overview, _moments(scores.values, counts, len(problem.data))


def _moments(values: np.ndarray, counts: np.ndarray, n_all: int) -> Moments:
    """Shrink the means, or the sample's luck would be added to every explanation."""
    means = np.average(values, 0, counts)
    variances = np.average((values - means) ** 2, 0, counts)
    noise = CLEAR_ERRORS**2 * variances * (1 / len(values) - 1 / n_all)
    is_clear = means**2 > noise
    shrunk = means - noise / np.where(is_clear, means, 1)
    return Moments(np.where(is_clear, shrunk, 0), variances)


def stratified_sample(
    weights: np.ndarray, n_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return distinct rows and their weights: one is drawn from each equal part of the mass."""
    if len(weights) <= n_rows:
        return np.arange(len(weights)), weights
    ends = np.cumsum(weights)
    points = (np.arange(n_rows) + np.random.default_rng(0).random(n_rows)) / n_rows
    return np.unique(np.searchsorted(ends, points * ends[-1]), return_counts=True)
