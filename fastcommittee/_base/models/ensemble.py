"""Models that answer together: the one interface through which a committee predicts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Generic, TypeAlias, TypeVar, cast

import numpy as np

from ..._core.mutation_guard import MutationGuard
from ..checks.validation import row_blocks
from ..data.training_data import sliceable, take
from ..frozen import Frozen
from ..parallel.tasks import count_workers, map_on_threads
from ..targets import one_hot
from ..types import Rows

if TYPE_CHECKING:
    from .model import Model

RowsT = TypeVar("RowsT")

# Maps probabilities, along the last axis, to what they add to a boosted committee.
Transform: TypeAlias = Callable[[np.ndarray], np.ndarray]
# Maps an unchecked array to the models' mean, or to None if it has to go the long way.
QuickMean: TypeAlias = Callable[[np.ndarray], np.ndarray | None]


@dataclass(frozen=True, eq=False)
class Ensemble(Frozen, Generic[RowsT]):
    """Models of one class, as `Model.ensemble` gathers them. Their outputs are float64.

    What is written here asks the models one by one, so a family overrides only what it
    can do faster. An ensemble costs nothing to make, and is never stored.

    Attributes
    ----------
    models : sequence of Model
    features : sequence of (ndarray or None), or None
        The columns that each model reads. None is all of them.
    classes : ndarray or None
        The sorted labels that the models vote on. Without them nothing votes.
    """

    # Whether `log_mean` is finite where `mean` rounds to 0.
    has_finer_logs: ClassVar[bool] = False

    models: Sequence["Model[RowsT]"]
    features: Sequence[np.ndarray | None] | None = field(default=None, kw_only=True)
    classes: np.ndarray | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.models)

    def answers(self, rows: RowsT, n_jobs: int | None = 1) -> np.ndarray:
        """Return each model's probabilities or numbers, as models x rows x outputs."""
        n_threads = count_workers(n_jobs)
        return np.stack(
            [
                model.predict(self.own_rows(index, rows), n_threads)
                for index, model in enumerate(self.models)
            ]
        )

    def scores(self, rows: RowsT, n_jobs: int | None = 1) -> np.ndarray:
        """Return each model's raw scores, as models x rows x scores."""
        n_threads = count_workers(n_jobs)
        return np.stack(
            [
                model.scores(self.own_rows(index, rows), n_threads)
                for index, model in enumerate(self.models)
            ]
        )

    def prepared_for(self, like: RowsT) -> "Ensemble[RowsT]":
        """Return an ensemble that is quicker on many calls with rows of this layout.

        It may copy the models' weights, so it is only for models that nobody can edit.
        """
        return self

    def with_metadata(self, params: Mapping[str, object]) -> "Ensemble[RowsT]":
        """Return the ensemble whose models get these arguments when they predict."""
        if params:
            raise ValueError(
                f"This committee cannot combine {sorted(params)}; ask its members."
            )
        return self

    def features_of(self, index: int) -> np.ndarray | None:
        """Return the columns that one model reads. None is all of them."""
        return None if self.features is None else self.features[index]

    def own_rows(self, index: int, rows: RowsT) -> RowsT:
        """Return the rows as one model reads them."""
        return take(rows, None, self.features_of(index))

    def answer(self, index: int, rows: RowsT, combine: str = "mean") -> np.ndarray:
        """Return what one model adds to a committee's mean, as rows x outputs.

        That is its probabilities or numbers. Under ``"vote"`` it is 1 for the class that
        it predicts, and under ``"sum"`` a network's output units as they are.
        """
        answer = self.models[index].predict(self.own_rows(index, rows))
        is_vote = combine == "vote" and self.classes is not None
        return ballots_of(answer, None) if is_vote else answer

    def ballot(
        self, index: int, rows: RowsT, transform: Transform | None
    ) -> np.ndarray:
        """Return what boosting weighs: numbers, a vote, or transformed probabilities."""
        if transform is None:
            return self.answer(index, rows, "vote")
        return transform(self.answer(index, rows))

    def mean(
        self, rows: RowsT, combine: str = "mean", n_jobs: int | None = 1
    ) -> np.ndarray:
        """Return the mean of `answer` over the models, summed in their order."""
        answers = self.each(lambda index: self.answer(index, rows, combine), n_jobs)
        return np.asarray(sum(answers)) / len(self)

    def log_mean(self, rows: RowsT, n_jobs: int | None = 1) -> np.ndarray:
        """Return the logarithms of the mean probabilities."""
        with np.errstate(divide="ignore"):
            return np.log(self.mean(rows, "mean", n_jobs))

    def quick_mean(
        self, combine: str, n_columns: int, guard: MutationGuard
    ) -> QuickMean | None:
        """Prepare `mean` for a few rows, if that can be. It serves while the guard holds."""
        return None

    def weighted_sum(
        self,
        rows: RowsT,
        weights: np.ndarray,
        transform: Transform | None,
        n_jobs: int | None = 1,
    ) -> np.ndarray:
        """Add up the classifiers' weighted ballots."""
        assert self.classes is not None
        table = cast(Rows, sliceable(rows))
        sums = np.zeros((table.shape[0], len(self.classes)))
        for block in row_blocks(*sums.shape):
            ballots = self.ballots(cast(RowsT, table[block]), transform, n_jobs)
            for weight, ballot in zip(weights, ballots, strict=True):
                sums[block] += weight * ballot
        return sums

    def ballots(
        self, rows: RowsT, transform: Transform | None, n_jobs: int | None = 1
    ) -> Iterator[np.ndarray]:
        """Yield each model's `ballot`."""
        return self.each(lambda index: self.ballot(index, rows, transform), n_jobs)

    def each(
        self, ask: Callable[[int], np.ndarray], n_jobs: int | None = 1
    ) -> Iterator[np.ndarray]:
        """Yield ``ask(index)`` for each model in order, a few at a time on threads."""
        n_threads = count_workers(n_jobs)
        size = 4 * n_threads if n_threads > 1 else 1
        for first in range(0, len(self), size):
            indices = range(first, min(first + size, len(self)))
            yield from map_on_threads(ask, indices, n_threads)


def ballots_of(probabilities: np.ndarray, transform: Transform | None) -> np.ndarray:
    """Turn probabilities, along the last axis, into votes, or transform them."""
    if transform is not None:
        return transform(probabilities)
    return one_hot(probabilities.argmax(axis=-1), probabilities.shape[-1])


def aligned(
    values: np.ndarray,
    known: np.ndarray,
    classes: np.ndarray,
    missing: float | np.ndarray = 0.0,
) -> np.ndarray:
    """Give rows x the classes that a model knows a column for each of a committee's."""
    if values.shape[1] == len(classes) == len(known):
        return np.asarray(values, np.float64)
    wide = np.empty((len(values), len(classes)))
    wide[:] = missing
    wide[:, np.searchsorted(classes, known)] = values[:, : len(known)]
    return wide
