"""What a family of members supplies: one class, which plans and trains plain models."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ..._base.data.compact_rows import CompactRows
from ..._base.models.model import Model
from ..._base.parallel.tasks import Progress
from ..._base.stored import expect, expect_array, record
from ..._tables.schema import Schema
from ..problem import Fold, Problem
from ..settings import Overrides
from ..target_units import TargetUnits

LEAST_MEMBERS = 2  # that can disagree
MAX_STOPPING_ROWS = 30_000  # more would cost time and not change the choice
# Held-out answers that a member keeps of all its stages. So many rows leave luck little room.
MAX_STAGED_VALUES = 1 << 21


@record
class Curve(NamedTuple):
    """A member's mean losses after some epochs or rounds, on rows that it held out or not."""

    steps: np.ndarray
    losses: np.ndarray
    is_held_out: bool

    def check_stored(self) -> None:
        """Refuse arrays from a file that are no curve."""
        n_steps = len(expect_array(self.steps, "steps", "i", None))
        is_paired = self.losses.dtype.kind == "f" and self.losses.shape == (n_steps,)
        expect(is_paired and n_steps, "a learning curve is damaged")


class Stages(NamedTuple):
    """How a member did on its held-out rows, or that part of it which stops by itself.

    ``answers`` has its rows x outputs at each of the curve's steps, if they were kept.
    """

    curve: Curve
    answers: Sequence[np.ndarray] | None


class Trained(NamedTuple):
    """A member.

    Attributes
    ----------
    model : Model
        It reads `CompactRows`, and answers in the standard units that it learnt. In
        float32 it could not tell 1.7e9 from 1.7e9 + 1, but the committee can.
    stop_reason : str
    length : int
        The epochs or rounds that it reports.
    stages : sequence of Stages
        For each of its parts, if it trained in steps and was judged after them.
    parameters : dict or None
        Those of the estimator that stands for it before the user, if one does.
    inputs : ndarray of bool or None
        Those of the encoder's outputs that it reads, if it is to be `Candidate.widened`.
    """

    model: Model
    stop_reason: str
    length: int = 1
    stages: Sequence[Stages] = ()
    parameters: dict[str, object] | None = None
    inputs: np.ndarray | None = None


@dataclass(frozen=True, kw_only=True)
class Candidate(ABC):
    """One kind of member, ready to train. It is pickled to a cluster's workers.

    A family is a subclass, which needs only `train`.

    Attributes
    ----------
    family : str
    kind : str
        What tells it from the family's other candidates.
    problem : Problem
    n_members : int
        Raised to one for each fold.
    min_members : int
        How many train even if the first folds show that others are far better.
    n_refits : int
        How many would take the place of the folds' members, and train on all the rows, if
        it had all the weight.
    length : int
        The most epochs or rounds.
    """

    # Whether the members' raw scores are averaged, or else their probabilities or means.
    averages_scores: ClassVar[bool] = True

    family: str
    kind: str = "usual"
    problem: Problem
    n_members: int = 1
    min_members: int = 0
    n_refits: int = 0
    length: int = 1

    @classmethod
    def plan(
        cls, family: str, problem: Problem, overrides: Overrides
    ) -> Sequence[Self]:
        """Return a candidate for each kind of member, the most promising first."""
        return [cls(family=family, problem=problem)]

    @staticmethod
    def unsupported_reason(problem: Problem) -> str | None:
        """Say why the family cannot learn a problem, if it cannot."""
        return "cannot keep monotonic_cst" if problem.signs.any() else None

    @abstractmethod
    def train(
        self, index: int, seed: int, seconds: float, progress: Progress
    ) -> Trained:
        """Train member ``index`` on this thread, and count up to ``length`` as progress."""

    def count_refits(self, weight: float, lengths: Sequence[int]) -> int:
        """Return how many refits so much weight is worth, or 0 if the folds do as well.

        ``lengths`` are the epochs or rounds that were best, for each part of a member.
        """
        least = LEAST_MEMBERS if self.min_members else 1
        return max(round(weight * self.n_refits), least) if self.n_refits else 0

    def count_staying(self, weight: float, n_refits: int) -> int | None:
        """Return how many of the folds' members predict beside so many refits, or None for all."""
        return 0 if n_refits else None

    def on_all_rows(self, lengths: Sequence[int]) -> Self:
        """Return the candidate whose members train on all the rows, for so long."""
        assert self.problem.whole is not None
        problem = replace(self.problem, folds=[self.problem.whole])
        if problem.data.validation is not None or not lengths:
            return replace(self, problem=problem)
        return replace(self._for_lengths(lengths), problem=problem)

    def _for_lengths(self, lengths: Sequence[int]) -> Self:
        return replace(self, length=min(max(*lengths, 2), self.length))

    @property
    def shared(self) -> object:
        """What members on other rows must have in common with its own, to predict with them."""
        return None

    def sharing(self, shared: object) -> Self:
        """Return the candidate with another's `shared`."""
        return self

    def keeps_answers(self, index: int, n_stages: int) -> bool:
        """Tell whether a member is to keep its `Stages`' answers."""
        held_out = self.fold(index).held_out
        if held_out is None or self.problem.data.validation is not None:
            return False
        n_values = n_stages * len(held_out) * self.problem.n_scores
        return len(held_out) <= MAX_STOPPING_ROWS and n_values <= MAX_STAGED_VALUES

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

    @staticmethod
    def widened(model: Model, inputs: np.ndarray) -> Model:
        """Return a member that reads all the encoder's outputs, and heeds only its own."""
        return model

    @staticmethod
    def curves(model: Model) -> list[Curve]:
        """Return how a member's losses fell, if it trained in steps."""
        return []

    @staticmethod
    def derived_gains(model: Model, schema: Schema) -> dict[tuple[str, str], float]:
        """Return the share of a member's gain from each derived column, by name and kind."""
        return {}

    @staticmethod
    def public_member(
        model: Model,
        parameters: Mapping[str, object] | None,
        classes: np.ndarray | None,
        units: TargetUnits | None,
    ) -> object:
        """Return a member as ``families_`` shows it, given the user's targets."""
        return model

    @staticmethod
    def check_member(
        model: Model,
        parameters: Mapping[str, object] | None,
        like: CompactRows,
        n_classes: int,
        n_scores: int,
    ) -> None:
        """Refuse a member from a file, unless it can read rows of this layout."""
        model.check_stored(like.shape[1], n_scores)
