"""Explanations that start from the mean over the training rows.

The members start from a mean row, whose prediction is not the mean prediction. Taking a
constant from each column's contributions moves the base, and keeps their sum.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._base.data.training_data import TrainingData
from ..._base.models.attributions import Attributions
from ..._base.stored import expect_array, record
from ..._tables.schema import Columns
from ..importances import Moments, stratified_sample
from ..model import CommitteeModel
from .scales import RawScale

MOST_ROWS, HURRIED_ROWS = 8192, 256  # whose predictions give the mean
MOST_VALUES = 1 << 20


@record
@dataclass(frozen=True)
class Centring:
    """What moves the base. All is on the raw scale, with a last axis for the scores.

    Attributes
    ----------
    means : ndarray of shape (n_columns, n_scores)
        Each column's mean contribution, as far as a sample shows it.
    shares : ndarray of shape (n_columns, n_scores)
        How the columns share what that leaves of the way to the base.
    raw_base, prediction_base : ndarray of shape (n_scores,)
        The mean raw value, and the raw value of the mean prediction.
    """

    means: np.ndarray
    shares: np.ndarray
    raw_base: np.ndarray
    prediction_base: np.ndarray

    def apply(self, raw: Attributions, is_raw: bool) -> Attributions:
        """Move the base to that of the raw scale, or to that of the predictions."""
        base = self.raw_base if is_raw else self.prediction_base
        left = base - raw.base - self.means.sum(axis=0)
        offsets = self.means + self.shares * left
        return Attributions(
            raw.values - offsets, raw.base + offsets.sum(axis=0), raw.totals
        )

    def check_stored(self, n_columns: int, n_scores: int) -> None:
        """Refuse arrays from a file that are not of this table."""
        for array in self.means, self.shares:
            expect_array(array, "the mean contributions", "f", n_columns, n_scores)
        for base in self.raw_base, self.prediction_base:
            expect_array(base, "a base value", "f", n_scores)


def learn_centring(
    model: CommitteeModel,
    scale: RawScale,
    predictions: Callable[[np.ndarray, Columns], np.ndarray],
    data: TrainingData[Columns],
    moments: Moments,
    is_hurried: bool,
    n_jobs: int | None,
) -> Centring:
    """Predict the training rows, or a sample that is spread evenly over their targets."""
    n_rows = (
        HURRIED_ROWS if is_hurried else min(MOST_ROWS, MOST_VALUES // model.n_scores)
    )
    order = np.argsort(data.y.reshape(len(data), -1)[:, 0], kind="stable")
    places, weights = stratified_sample(data.relative_weights[order], n_rows)
    table = data.X.take(order[places])
    scores = np.concatenate(model.map_blocks(model.scores, table, n_jobs))
    factor, offset = scale.factor_and_offset()
    raw, means = scores * factor + offset, moments.means * factor
    raw_base = np.average(raw, 0, weights)
    for place, change in scale.changes(raw, table):
        means[place] += np.average(change, 0, weights)
        raw_base += np.average(change, 0, weights)
    mean = np.average(predictions(scores, table).reshape(len(raw), -1), 0, weights)
    prediction_base = scale.link(mean)
    if data.n_classes > 2:  # logits may all move alike, which is no column's doing
        prediction_base += (raw_base - prediction_base).mean()
    totals = moments.variances.sum(axis=0)
    shares = moments.variances / np.where(totals > 0, totals, 1)
    return Centring(means, shares, raw_base, prediction_base)
