"""What a family of members supplies: candidates that train, and ensembles that predict."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ..._base.data.compact_rows import CompactRows
from ..._base.estimator import Estimator
from ..._base.losses import Loss
from ..._base.models.attributions import Attributions
from ..._base.models.model import Explaining
from ..._base.parallel.tasks import Progress
from ..folds import Fold
from ..problem import Problem
from ..target_units import TargetUnits

MAX_STOPPING_ROWS = 30_000  # more would cost time and not change the choice
N_REFITS = 3  # members of a kind that train on all the rows, under time_feature

# From rows and n_jobs to outputs.
Runner = Callable[[CompactRows, int | None], np.ndarray]


class EnsembleMember(Protocol):
    """What a committee asks of a member of any family."""

    @property
    def n_iter_(self) -> int:
        """The epochs or rounds that it keeps."""


class Curve(NamedTuple):
    """A member's mean losses after some epochs or rounds, on rows that it held out or not."""

    steps: np.ndarray
    losses: np.ndarray
    is_held_out: bool


@dataclass(frozen=True)
class Ensemble(ABC):
    """Fitted members of one kind, which count equally. Subclasses are stored as records."""

    family: str
    members: Sequence[EnsembleMember]

    @abstractmethod
    def runner(self, X: CompactRows) -> Runner:
        """Do once all that `outputs` can, for any rows with the layout of X."""

    def outputs(self, X: CompactRows, n_jobs: int | None) -> np.ndarray:
        """Return members x rows x units, in whatever form the members are averaged."""
        return self.runner(X)(X, n_jobs)

    @abstractmethod
    def answers(self, outputs: np.ndarray, loss: Loss) -> np.ndarray:
        """Turn outputs into probabilities, or into numbers in standard units."""

    @abstractmethod
    def scores(self, outputs: np.ndarray, loss: Loss) -> np.ndarray:
        """Pool the members' outputs into the raw scores of the loss, as rows x scores."""

    @abstractmethod
    def shares(self, X: CompactRows, loss: Loss, how: Explaining) -> Attributions:
        """Share the `scores` out among the user's columns."""

    @abstractmethod
    def first(self, n_members: int) -> "Ensemble":
        """Return an ensemble of at most so many of the members."""

    @abstractmethod
    def curves(self) -> list[Curve]:
        """Return how the members' losses fell."""

    @abstractmethod
    def check_stored(self, committee: Estimator, X: CompactRows, n_scores: int) -> None:
        """Refuse members from a file, unless they can read rows like X."""

    def public_members(
        self, classes: np.ndarray | None, units: TargetUnits | None
    ) -> list[object]:
        """Return the members as ``families_`` shows them, given the user's targets."""
        return list(self.members)


class Trained(NamedTuple):
    """A member, the epoch or round that it was best at, and why it stopped."""

    member: EnsembleMember
    best_length: int
    stop_reason: str


@dataclass(frozen=True)
class Candidate(ABC):
    """One kind of member, ready to train. It is pickled to a cluster's workers.

    Attributes
    ----------
    family : str
    problem : Problem
    n_members : int
        Raised to one for each fold.
    min_members : int
        How many train even if the first folds show that others are far better; if any,
        then also at least one for each fold.
    length : int
        The most epochs or rounds.
    """

    family: str
    problem: Problem
    n_members: int
    min_members: int
    length: int

    @abstractmethod
    def train(
        self, index: int, seed: int, seconds: float, progress: Progress
    ) -> Trained:
        """Train member ``index`` on this thread, and count up to ``length`` as progress."""

    @abstractmethod
    def ensemble(self, members: list) -> Ensemble:
        """Gather members that `train` has made."""

    def fold(self, index: int) -> Fold:
        """Return the fold of a member."""
        return self.problem.folds[index % len(self.problem.folds)]

    def stopping_rows(self, index: int, seed: int) -> np.ndarray | None:
        """Return a member's held-out rows, or a sample if there are very many."""
        held_out = self.fold(index).held_out
        if held_out is None or len(held_out) <= MAX_STOPPING_ROWS:
            return held_out
        random = np.random.default_rng(seed)
        return np.sort(random.choice(held_out, MAX_STOPPING_ROWS, replace=False))
