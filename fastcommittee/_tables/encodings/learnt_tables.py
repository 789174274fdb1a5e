"""How each kind of field learns its table from the targets, and is cross-fitted."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._base.data.folds import make_folds
from ..._base.data.training_data import TrainingData
from ..._base.types import Split
from .target_means import level_means
from .word_scores import cross_fitted_scores, term_weights

CROSS_FITTING_FOLDS = 10


class CrossFitting:
    """The targets, and each fold's rows. The fields go through the folds in step."""

    def __init__(self, data: TrainingData, folds: Sequence[np.ndarray]) -> None:
        self.data, self.folds = data, folds
        self._last: dict[int, list[Split]] = {}

    def splits(self, fold: int) -> list[Split]:
        """Split a fold's rows, once for all the fields."""
        if fold not in self._last:
            rows = self.folds[fold]
            self._last = {
                fold: make_folds(self.data, rows, CROSS_FITTING_FOLDS, 0, adapts=True)
            }
        return self._last[fold]


class Learner(NamedTuple):
    """Both functions take a field's column, as it was read, and its ``n_learnt``.

    ``learn`` returns the table that some rows give. ``cross_fit`` yields each fold's rows
    x targets, none with the help of its own target or its group's.
    """

    learn: Callable[[TrainingData, Any, int, np.ndarray], np.ndarray]
    cross_fit: Callable[[CrossFitting, Any, int], Iterator[np.ndarray]]


def _cross_fitted_levels(
    fitting: CrossFitting, codes: np.ndarray, n_codes: int
) -> Iterator[np.ndarray]:
    def of_fold(fold: int) -> np.ndarray:
        data, means = fitting.data, np.zeros(fitting.data.y.shape, np.float32)
        for others, part in fitting.splits(fold):
            means[part] = level_means(data, codes, n_codes, others)[codes[part]]
        return means[fitting.folds[fold]]

    return map(of_fold, range(len(fitting.folds)))


LEARNERS = {
    "category": Learner(
        lambda *given: level_means(*given).astype(np.float32), _cross_fitted_levels
    ),
    "text": Learner(
        lambda data, texts, _, rows: term_weights(data, texts, rows),
        lambda fitting, texts, _: cross_fitted_scores(
            fitting.data, texts, fitting.folds
        ),
    ),
}
