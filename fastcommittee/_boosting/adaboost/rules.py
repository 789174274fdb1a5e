"""What sets the kinds of AdaBoost apart: how a member is measured, and what its vote is."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score, r2_score

from ..._base.checks.validation import row_blocks
from ..._base.data.plan import Member, Selection
from ..._base.data.training_data import TrainingData
from ..._base.estimator import Estimator, member_seeds
from ..._base.models.ensemble import Transform
from ..._base.targets import check_classes
from ..._base.trainer import Round, Trainer
from ..._ensembles.seeds import seed_parameters
from .distribution import Distribution, PairDistribution

LEAST_PROBABILITY = float(np.finfo(np.float64).eps)
PAIR_TABLES = 5  # of rows x classes, that a round of M2 holds at once

# Each takes the absolute errors as shares of the largest.
LOSSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": np.asarray,
    "square": np.square,
    "exponential": lambda errors: -np.expm1(-errors),
}

# The members' ballots (rows x outputs) in their order, each with its vote.
Votes: TypeAlias = Iterable[tuple[np.ndarray, float]]


@dataclass(frozen=True)
class BoostingRules(ABC):
    """The rules of one kind of AdaBoost.

    Attributes
    ----------
    learning_rate : float
    transform : callable or None
        What a member's probabilities are worth, or None if it only predicts.
    """

    learning_rate: float
    transform: Transform | None

    @property
    @abstractmethod
    def chance(self) -> float:
        """The error that a member has to stay below."""

    @property
    def is_trivial(self) -> bool:
        """Whether every member is bound to be perfect."""
        return False

    @abstractmethod
    def prefers_draws(self, trainer: Trainer) -> bool:
        """Tell whether members that take weights should get drawn rows all the same."""

    def first_distribution(self, data: TrainingData, cap: float | None) -> Distribution:
        """Return the distribution of the first round."""
        return Distribution(_first_weights(data), cap)

    def next_member(
        self,
        trainer: Trainer,
        random: np.random.RandomState,
        distribution: Distribution,
        resamples: bool,
    ) -> Member:
        """Draw the seed of the next round's member."""
        return Member(member_seeds(random, 1)[0])

    @abstractmethod
    def train(
        self,
        trainer: Trainer,
        member: Member,
        distribution: Distribution,
        resamples: bool,
    ) -> Round:
        """Train a member on this distribution, and measure it."""

    @abstractmethod
    def vote(self, error: float) -> float:
        """Return the vote of a member, which is also the step of the update."""

    def perfect_vote(self, distribution: Distribution, to_outweigh: float) -> float:
        """Count a perfect member as wrong on about half of the lightest row."""
        lightest = float(distribution.first.min())
        vote = to_outweigh + self.vote(lightest / (2 + 2 * lightest))
        return max(vote, math.nextafter(to_outweigh, math.inf))

    @abstractmethod
    def check_only_member(self, name: str, error: float) -> None:
        """Refuse, or else allow, a committee of one member that did not beat chance."""

    @abstractmethod
    def stages(self, votes: Votes) -> Iterator[np.ndarray]:
        """Yield the predictions (class codes or numbers) as each member joins."""

    @abstractmethod
    def score(
        self, y: ArrayLike, predicted: np.ndarray, weights: ArrayLike | None
    ) -> float:
        """Return the accuracy or R² of one stage."""


@dataclass(frozen=True)
class ClassRules(BoostingRules):
    """M1, M2, SAMME and SAMME.R."""

    algorithm: str
    n_classes: int

    @property
    def is_real(self) -> bool:
        """Whether this is SAMME.R."""
        return self.transform is centred_logs

    @property
    def weighs_pairs(self) -> bool:
        """Whether this is M2, and the rows have wrong labels for it to weight."""
        return self.algorithm == "M2" and self.n_classes > 1

    @property
    def n_guesses(self) -> int:
        """K in SAMME's rules, which are M1's and M2's at K = 2."""
        return 2 if self.algorithm in ("M1", "M2") else max(self.n_classes, 2)

    @property
    def chance(self) -> float:
        """The error of guessing."""
        return 1 - 1 / self.n_guesses

    @property
    def is_trivial(self) -> bool:
        """Whether there is only one class."""
        return self.n_classes == 1

    def prefers_draws(self, trainer: Trainer) -> bool:
        """Draw for the members whose outputs M2 weights."""
        return self.weighs_pairs and trainer.weighs_outputs

    def first_distribution(self, data: TrainingData, cap: float | None) -> Distribution:
        """Return a distribution over the rows or, for M2, over their wrong labels."""
        if not self.weighs_pairs:
            return super().first_distribution(data, cap)
        check_classes(self.n_classes, len(data), PAIR_TABLES)
        return PairDistribution(_first_weights(data), cap, data.y, self.n_classes)

    def train(
        self,
        trainer: Trainer,
        member: Member,
        distribution: Distribution,
        resamples: bool,
    ) -> Round:
        """Train a member, and measure its weighted error or, for M2, its pseudo-loss."""
        shares = distribution.shares
        if not isinstance(distribution, PairDistribution):
            return trainer.boost(member, shares, resamples, self.transform)
        # With two classes a row has one wrong label, whose weight is always 1.
        weighs_outputs = trainer.weighs_outputs and self.n_classes > 2
        output_weights = distribution.output_weights() if weighs_outputs else None
        model = trainer.fit_round(member, shares, resamples, output_weights)
        h = trainer.ballot(model, trainer.data.X, self.transform)
        # ½ (1 - h(x, true label) + h(x, y))
        losses = ((1 - h[distribution.true])[:, np.newaxis] + h) / 2
        return Round(model, distribution.mean(losses), losses)

    def vote(self, error: float) -> float:
        """Return the log odds of being right, over those of guessing."""
        if self.is_real:
            return self.learning_rate
        odds = (1 - error) / error * (self.n_guesses - 1)
        return self.learning_rate * math.log(odds)

    def perfect_vote(self, distribution: Distribution, to_outweigh: float) -> float:
        """Outweigh nothing under SAMME.R, where the probabilities say how sure it is."""
        return super().perfect_vote(distribution, 0 if self.is_real else to_outweigh)

    def check_only_member(self, name: str, error: float) -> None:
        """Refuse it, and say what might help."""
        remedy = "Try a stronger member, such as a deeper tree or a larger network"
        if self.algorithm == "M1" and error < 1 - 1 / self.n_classes - 1e-9:
            problem = "errs on half of the weight or more, which M1 cannot boost"
            remedy += ", or algorithm='SAMME'"
        else:
            problem = "is no better than chance"
        raise ValueError(
            f"The first member, a {name}, {problem}: its error is "
            f"{error:.3g} and must be below {self.chance:.3g}. {remedy}."
        )

    def stages(self, votes: Votes) -> Iterator[np.ndarray]:
        """Yield the class codes as each member joins."""
        return (sums.argmax(axis=1) for sums, _ in staged_sums(votes))

    def score(
        self, y: ArrayLike, predicted: np.ndarray, weights: ArrayLike | None
    ) -> float:
        """Return the accuracy."""
        return float(accuracy_score(y, predicted, sample_weight=weights))


@dataclass(frozen=True)
class NumberRules(BoostingRules):
    """Drucker's R2."""

    loss: str

    @property
    def chance(self) -> float:
        """The mean loss at which a member's vote is 0."""
        return 0.5

    def prefers_draws(self, trainer: Trainer) -> bool:
        """Draw, as R2 is defined to."""
        return True

    def next_member(
        self,
        trainer: Trainer,
        random: np.random.RandomState,
        distribution: Distribution,
        resamples: bool,
    ) -> Member:
        """Draw the rows too for another library's estimator, the same as scikit-learn would."""
        if not resamples or isinstance(trainer.estimator, Estimator):
            return super().next_member(trainer, random, distribution, resamples)
        seeds = member_seeds(random, len(seed_parameters(trainer.estimator)))
        n_rows = len(distribution.shares)
        rows = random.choice(n_rows, n_rows, p=distribution.shares).astype(np.int32)
        return Member(seeds[0] if seeds else 0, Selection(rows))

    def train(
        self,
        trainer: Trainer,
        member: Member,
        distribution: Distribution,
        resamples: bool,
    ) -> Round:
        """Train a member, and measure its mean loss."""
        shares, data = distribution.shares, trainer.data
        if member.select().rows is None:
            model = trainer.fit_round(member, shares, resamples)
        else:
            model = trainer.fit_weak(member)
        errors = np.abs(trainer.ballot(model, data.X, None).reshape(len(data)) - data.y)
        largest = errors.max()
        if not math.isfinite(largest):
            raise ValueError(f"The predictions of {member.name} are not all finite.")
        losses = LOSSES[self.loss](errors / (largest or 1))
        return Round(model, (shares * losses).sum(), losses)

    def vote(self, error: float) -> float:
        """Return log((1 - error) / error)."""
        return self.learning_rate * (math.log1p(-error) - math.log(error))

    def check_only_member(self, name: str, error: float) -> None:
        """Allow it: a good fit whose errors are all alike has a high loss too."""

    def stages(self, votes: Votes) -> Iterator[np.ndarray]:
        """Yield the weighted medians as each member joins."""
        answers, so_far = [], []
        for ballot, vote in votes:
            answers.append(ballot)
            so_far.append(vote)
            blocks = (
                np.hstack([answer[rows] for answer in answers])
                for rows in row_blocks(len(ballot), len(answers))
            )
            weights = np.array(so_far)
            yield np.concatenate([weighted_median(block, weights) for block in blocks])

    def score(
        self, y: ArrayLike, predicted: np.ndarray, weights: ArrayLike | None
    ) -> float:
        """Return the R²."""
        return float(r2_score(y, predicted, sample_weight=weights))


def _first_weights(data: TrainingData) -> np.ndarray:
    return np.ones(len(data)) if data.weights is None else data.weights


def staged_sums(votes: Votes) -> Iterator[tuple[np.ndarray, float]]:
    """Yield the summed votes, and their total, as each member joins."""
    sums, total = np.zeros(()), 0.0
    for ballot, vote in votes:
        sums, total = sums + vote * ballot, total + vote
        yield sums, total


def _check_finite(probabilities: np.ndarray) -> None:
    if not np.isfinite(probabilities).all():
        raise ValueError(
            "A member gave probabilities that are not finite. algorithm='SAMME' does "
            "not need them."
        )


def clipped(probabilities: np.ndarray) -> np.ndarray:
    """Return M2's h, which rounding must not take out of [0, 1]."""
    _check_finite(probabilities)
    return np.clip(probabilities, 0, 1)


def centred_logs(probabilities: np.ndarray) -> np.ndarray:
    """Return SAMME.R's h / (K - 1), along the last axis."""
    _check_finite(probabilities)
    logs = np.log(np.maximum(probabilities, LEAST_PROBABILITY))
    return logs - logs.mean(axis=-1, keepdims=True)


def weighted_median(answers: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Return each row's least answer with half of the votes at or below it."""
    # np.quantile(weights=) would loop over the rows in Python.
    order = np.argsort(answers, axis=1)
    below = np.cumsum(votes[order], axis=1)
    rows, middle = np.arange(len(answers)), (below >= below[:, -1:] / 2).argmax(axis=1)
    return answers[rows, order[rows, middle]]
