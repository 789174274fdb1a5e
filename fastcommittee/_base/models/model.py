"""What training returns: a frozen value that predicts, explains and checks itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, NamedTuple, Self, cast

import numpy as np

from ..checks.validation import row_blocks
from ..frozen import Frozen
from .attributions import Attributions
from .ensemble import Ensemble, RowsT


class Explaining(NamedTuple):
    """How to share scores out among the user's columns.

    Attributes
    ----------
    sources : ndarray
        The user's column that each of the model's inputs comes from.
    n_columns : int
        The number of the user's columns.
    baseline : ndarray
        The inputs of a row of which nothing is known.
    n_threads : int
    is_rough : bool
        Whether speed matters more than the last few percent of each value.
    """

    sources: np.ndarray
    n_columns: int
    baseline: np.ndarray
    n_threads: int = 1
    is_rough: bool = False


class Model(Frozen, ABC, Generic[RowsT]):
    """A trained model, which knows no estimator. Its rows have been checked and encoded."""

    @classmethod
    def ensemble(cls, models: Sequence[Self]) -> Ensemble[RowsT]:
        """Gather models of this class, in whichever way predicts fastest."""
        return Ensemble(models)

    @abstractmethod
    def scores(self, rows: RowsT, n_threads: int = 1) -> np.ndarray:
        """Return the raw scores, which come before any link, as float64 rows x outputs."""

    def predict(self, rows: RowsT, n_threads: int = 1) -> np.ndarray:
        """Return probabilities or numbers, as rows x outputs. By default there is no link."""
        return self.scores(rows, n_threads)

    def contributions(self, rows: RowsT, how: Explaining) -> Attributions:
        """Share the raw scores out among the user's columns.

        This way suits any model that takes a dense matrix. The columns leave the baseline
        one at a time, in order and in reverse, and each gets the mean of the two changes
        that it makes. That is its Shapley value unless three or more columns interact.
        """
        matrix = np.asarray(rows)
        columns = np.unique(how.sources)
        base = self._dense_scores(how.baseline[np.newaxis].astype(matrix.dtype), how)[0]
        values = np.zeros((len(matrix), how.n_columns, len(base)))
        places = np.searchsorted(columns, how.sources)
        for order, turns in (
            (columns, places),
            (columns[::-1], len(columns) - 1 - places),
        ):
            before = np.broadcast_to(base, (1, len(matrix), len(base)))
            # Many steps go into one call, since a call may cost far more than a row.
            for steps in row_blocks(len(order), matrix.size // 8):
                is_known = turns <= np.arange(len(order))[steps, np.newaxis]
                known = np.where(is_known[:, np.newaxis], matrix, how.baseline)
                stacked = known.reshape(-1, matrix.shape[1]).astype(matrix.dtype)
                after = self._dense_scores(stacked, how).reshape(
                    len(known), len(matrix), -1
                )
                changes = np.diff(after, axis=0, prepend=before)
                values[:, order[steps]] += changes.swapaxes(0, 1) / 2
                before = after[-1:]
        return Attributions.of(values, base)

    def _dense_scores(self, matrix: np.ndarray, how: Explaining) -> np.ndarray:
        return self.scores(cast(RowsT, matrix), how.n_threads)

    @abstractmethod
    def check_stored(self, n_inputs: int, n_outputs: int) -> None:
        """Refuse what a file gave, unless it leads from so many inputs to so many scores."""
