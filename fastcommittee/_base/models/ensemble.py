"""Models that answer together: the one interface through which a committee predicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from ..frozen import Frozen
from ..parallel.tasks import count_workers

if TYPE_CHECKING:
    from .model import Model

RowsT = TypeVar("RowsT")


@dataclass(frozen=True, eq=False)
class Ensemble(Frozen, Generic[RowsT]):
    """Models of one class, as `Model.ensemble` gathers them. Their outputs are float64.

    What is written here asks the models one by one, so a family overrides only what it
    can do faster. An ensemble costs nothing to make, and is never stored.
    """

    models: Sequence["Model[RowsT]"]

    def __len__(self) -> int:
        return len(self.models)

    def answers(self, rows: RowsT, n_jobs: int | None = 1) -> np.ndarray:
        """Return each model's probabilities or numbers, as models x rows x outputs."""
        n_threads = count_workers(n_jobs)
        return np.stack([model.predict(rows, n_threads) for model in self.models])

    def scores(self, rows: RowsT, n_jobs: int | None = 1) -> np.ndarray:
        """Return each model's raw scores, as models x rows x scores."""
        n_threads = count_workers(n_jobs)
        return np.stack([model.scores(rows, n_threads) for model in self.models])

    def prepared_for(self, like: RowsT) -> "Ensemble[RowsT]":
        """Return an ensemble that is quicker on many calls with rows of this layout.

        It may copy the models' weights, so it is only for models that nobody can edit.
        """
        return self
