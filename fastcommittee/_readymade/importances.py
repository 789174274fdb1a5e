"""What a fit keeps of its rows for explanations: their mean, and the columns' importances."""

import math
import time
from dataclasses import dataclass

import numpy as np

from .._base.data.training_data import TrainingData
from .._base.models.attributions import through_inverse_link
from .._base.models.model import Explaining
from .._base.stored import expect, expect_array, record
from .._tables.encodings.encoding import Encoding
from .blend import Blend
from .problem import Problem

# The sample is sized to take a few percent of the time that the members took to train.
N_MEMBERS = 4  # of each subcommittee
ROW_SHARE = 1 / 64
FEWEST_ROWS, USUAL_ROWS, MOST_ROWS = 48, 192, 1024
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


def learn_overview(
    blend: Blend, encoding: Encoding, problem: Problem, seconds: float, n_threads: int
) -> Overview:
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
        glimpse = _importances(blend.first(1), data, FEWEST_ROWS, how)
        if (time.monotonic() - began) * N_MEMBERS * n_rows / FEWEST_ROWS > seconds:
            return Overview(baseline, glimpse)
    return Overview(baseline, _importances(blend.first(N_MEMBERS), data, n_rows, how))


def _importances(
    blend: Blend, data: TrainingData, n_rows: int, how: Explaining
) -> np.ndarray:
    """Return the shares of the mean absolute contribution, to any class or target."""
    rows, counts = _sample(data.relative_weights, n_rows)
    scores = blend.contributions(data.X[rows], how)
    answers = through_inverse_link(blend.loss, scores)
    sizes = np.einsum("i,ijk->j", counts, np.abs(answers.values))
    return sizes / (sizes.sum() or 1)


def _sample(weights: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return distinct rows and their weights: one is drawn from each equal part of the mass."""
    if len(weights) <= n_rows:
        return np.arange(len(weights)), weights
    ends = np.cumsum(weights)
    points = (np.arange(n_rows) + np.random.default_rng(0).random(n_rows)) / n_rows
    return np.unique(np.searchsorted(ends, points * ends[-1]), return_counts=True)
