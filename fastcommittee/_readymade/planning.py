"""What an estimator asks for, and the candidates that follow from it on encoded rows."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from .._base.data.training_data import TrainingData
from .._base.types import ColumnChoice, MonotonicConstraints, Split
from .._tables.encoder import TableEncoder
from .encoded import EncodedTable
from .families import Families, plan_candidates
from .families.base import Candidate
from .problem import Problem
from .selection.cycles import without_idle_cycles
from .settings import Overrides

Folding = int | Callable[[TrainingData], list[Split]] | None


class TargetsOf(Protocol):
    """What the encoder learns from."""

    def __call__(
        self, data: TrainingData, like: TrainingData | None = None
    ) -> np.ndarray:
        """Return rows x targets, standardised as they are on the rows ``like``, if given."""


class CommitteeJob(NamedTuple):
    """What an estimator asks for.

    Attributes
    ----------
    owner : str
        The class that messages speak of.
    targets_of : TargetsOf
    weights_of : callable
        Gives the rows' weights in the loss, or None if they are equal.
    problem_of : callable
        Gives encoded rows the targets, the weights and the loss of the members.
    folds : int, None or callable
        Their number, None to choose it, or what makes the user's own splits.
    loss : str or None
        A regressor's.
    """

    owner: str
    targets_of: TargetsOf
    weights_of: Callable[[TrainingData], np.ndarray | None]
    problem_of: Callable[[EncodedTable], Problem]
    folds: Folding
    overrides: Overrides
    loss: str | None
    families: Families
    categorical_features: ColumnChoice
    text_features: ColumnChoice
    time_feature: str | int | None
    monotonic_cst: MonotonicConstraints
    n_jobs: int | None

    def encoder(self, n_bins: int) -> TableEncoder:
        """Return an encoder that has yet to learn."""
        return TableEncoder(
            self.categorical_features, n_bins=n_bins, text_features=self.text_features
        )


class Planner(NamedTuple):
    """Plans a job's members on any encoded rows.

    Attributes
    ----------
    job : CommitteeJob
    n_inputs : float
        The most that a member has time to read.
    seed : int
    recency : ndarray or None
        As in `Problem`.
    deadline : float
        Of the planning, as a time of ``time.monotonic``.
    """

    job: CommitteeJob
    n_inputs: float
    seed: int
    recency: np.ndarray | None = None
    deadline: float = math.inf

    def for_shards(self, n_shards: int) -> "Planner":
        """Return the planner of members that will be averaged over so many shards."""
        overrides = self.job.overrides._replace(n_shards=n_shards)
        return self._replace(job=self.job._replace(overrides=overrides))

    def narrowed(self, encoded: EncodedTable) -> EncodedTable:
        """Leave each fold the inputs that the constraints and the time allow."""
        return encoded.constrained(self.job.monotonic_cst).screened(self.n_inputs)

    def plan(self, encoded: EncodedTable) -> list[Candidate]:
        """Return the candidates, which all have one problem."""
        problem = replace(self.job.problem_of(encoded), recency=self.recency)
        problem = without_idle_cycles(problem, encoded, self.seed, self.deadline)
        overrides = self.job.overrides._replace(deadline=self.deadline)
        return plan_candidates(self.job.families, problem, overrides)
