"""What the two AdaBoosts share: the loop over rounds, and when it ends."""

import math
import sys
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_regressor
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..._base.checks import constraints as allow
from ..._base.data.plan import Member
from ..._base.data.training_data import TrainingData
from ..._base.estimator import fitting
from ..._base.members import Members, Round, Trainer
from ..._base.parallel.tasks import Progress
from ..._base.stored import expect_array
from ..._base.warning import warn
from ..._core.stopping import StoppingRule
from ..._ensembles.committee import Committee, MemberSequence
from ..._ensembles.families import family_of, fitted_members
from .distribution import Distribution

MAX_DISCARDS = 10  # in a row, under on_failure="reset"
ROUNDING = 1e-12  # an error this close to chance is chance
MAX_STEP = math.log(sys.float_info.max)  # the largest whose exponential is a float

PARAMETERS = """
    random_state : int, RandomState or None, default=None
        Fixes the members' seeds and the draws of rows.
    sampling : {"auto", "reweight", "resample"}, default="auto"
        Whether a member gets the distribution as weights (of mean 1) or as rows drawn
        from it. ``"auto"`` draws for regression, for members that take no weights,
        and for our networks under M2. A network that updates after each row always
        draws, afresh in each epoch.
    on_failure : {"auto", "stop", "reset"}, default="auto"
        What follows a member that is perfect, which is kept, or no better than chance,
        which is not. ``"reset"`` goes on from the first distribution, and gives up
        after 10 discarded members in a row. ``"auto"`` resets only for our networks.
    max_weight : float or None, default=None
        No row gets more than this many times its first weight, which limits the harm
        of wrong labels.
    n_iter_no_change : int, default=50
        With ``X_val``, the rounds to go on for without a better score on it.
    n_jobs : int or None, default=None
        Threads for prediction and for the stumps' search. The result is the same.
    verbose : int, default=0
        Whether to show a progress bar."""

ATTRIBUTES = """
    estimator_ : estimator
        The unfitted member.
    estimators_ : list of estimators
        The members that were kept.
    estimator_weights_ : ndarray of shape (len(estimators_),)
        Their votes.
    estimator_errors_ : ndarray of shape (len(estimators_),)
        Their errors, each under its own distribution.
    sample_weights_ : ndarray of shape (n_samples,)
        The distribution after the last member. Its heaviest rows are the hardest, and
        the first in which to look for wrong targets.
    stop_reason_ : str
        ``"n_estimators"``, ``"perfect_member"``, ``"weak_member"`` or
        ``"early_stopping"``.
    n_resets_ : int
        How often the distribution went back to the start.
    validation_scores_ : list of float or None
        The score on ``X_val`` after each round, including those that were then dropped.
    best_iteration_ : int or None
        The number of rounds that scored best there.
    feature_importances_ : ndarray of shape (n_features_in_,)
        The members' importances, if they have any, averaged by their votes.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had them."""


Votes = Iterable[tuple[Any, float]]  # members, each with its vote


def first_weights(data: TrainingData) -> np.ndarray:
    """Return the weights of the rows before any round."""
    return np.ones(len(data)) if data.weights is None else data.weights


class BaseAdaBoost(MemberSequence, Committee):
    """Members trained in turn, each on the rows that the earlier ones found hard."""

    _constraints: ClassVar = {
        "estimator": allow.ESTIMATOR,
        "n_estimators": allow.N_MEMBERS,
        "learning_rate": allow.number(0, 1e6, "(]"),
        "random_state": allow.RANDOM_STATE,
        "sampling": allow.one_of("auto", "reweight", "resample"),
        "on_failure": allow.one_of("auto", "stop", "reset"),
        "max_weight": allow.NONE | allow.number(1, ends="[]"),
        "n_iter_no_change": allow.PATIENCE,
        "n_jobs": allow.N_JOBS,
        "verbose": allow.VERBOSE,
    }
    _drops_absent_rows = True

    estimator_weights_: np.ndarray
    estimator_errors_: np.ndarray
    sample_weights_: np.ndarray
    stop_reason_: str
    n_resets_: int
    validation_scores_: list[float] | None
    best_iteration_: int | None

    @abstractmethod
    def _round(
        self, trainer: Trainer, member: Member, distribution: Any, resamples: bool
    ) -> Round:
        """Train a member on this distribution, and measure it."""

    @abstractmethod
    def _chance(self) -> float:
        """Return the error that a member has to stay below."""

    @abstractmethod
    def _vote(self, error: float) -> float:
        """Return the vote of a member, which is also the step of the update."""

    @abstractmethod
    def _without_members(self, last: Round) -> None:
        """End a fit in which no member beat chance."""

    @abstractmethod
    def _stages(self, X: Any, votes: Votes) -> Iterator[np.ndarray]:
        """Yield the predictions (class codes or numbers) as each member joins."""

    @abstractmethod
    def _stage_score(self, y: np.ndarray, predicted: np.ndarray, weights: Any) -> float:
        """Return the accuracy or R² of one stage."""

    @fitting
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train the members, one round after another.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            The first distribution. A row of weight 0 is an absent row.
        X_val, y_val, sample_weight_val : array-like, default=None
            Rows to stop on. The committee is cut back to the round that scored best.

        Returns
        -------
        self : object
            The fitted committee.
        """
        self._forget()
        self.estimator_ = self._checked_member()
        data = self._training_data(X, y, sample_weight, X_val, y_val, sample_weight_val)
        if data.kept is not None and get_tags(self).input_tags.pairwise:
            raise ValueError(
                "With a precomputed kernel or distances, drop the rows and columns "
                "whose sample_weight is 0 before the fit."
            )
        family = family_of(self.estimator_)
        trainer = family.for_boosting(self.estimator_, data, self.n_jobs)
        given = data.validation and data.validation.with_X(family.members.readable)
        shares = self._boost(trainer, self._distribution(data), given)
        self.sample_weights_ = data.to_all_rows(shares, 0.0)
        self._warn_of_collapse()
        return self

    def _warn_of_collapse(self) -> None:
        """Say so if a round has multiplied weights by more than a float can hold."""
        is_vast = (self.estimator_weights_ > MAX_STEP) & (self.estimator_errors_ > 0)
        if is_vast.any():
            warn(
                f"The weights of the rows collapsed after member {is_vast.argmax()}, whose "
                "vote changes their ratios by more than a float can hold. The members "
                "after it learn only from the rows that were missed. Lower learning_rate."
            )

    def _distribution(self, data: TrainingData) -> Distribution:
        """Return the distribution of the first round."""
        return Distribution(first_weights(data), self.max_weight)

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        if getattr(X, "ndim", 2) > 2:  # images, say, for a member that reads them
            return validate_data(self, X, reset=reset, allow_nd=True, dtype=None)
        return super()._check_X(X, reset=reset)

    def _fitted_rows(self, X: Any) -> Any:
        """Return rows to predict, as the members take them."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        members = family_of(self.estimator_).members
        if getattr(X, "ndim", 2) > 2:
            return members.readable(self._check_X(X, reset=False))
        return members.check_rows(self, X)

    def _members(self, estimators: list[Any]) -> Members:
        classes = getattr(self, "classes_", None)
        return fitted_members(estimators, classes, None, self.n_jobs)

    def _resamples(self, trainer: Trainer) -> bool:
        """Resolve ``sampling``. A network that updates after each row draws regardless."""
        takes_weights = trainer.takes_weights(self.estimator_)
        if self.sampling == "reweight" and not takes_weights:
            raise ValueError(
                f"{type(self.estimator_).__name__} takes no sample_weight, so it cannot "
                "be boosted with sampling='reweight'. Use 'resample' or 'auto'."
            )
        if self.sampling == "auto":
            return is_regressor(self) or not takes_weights
        return self.sampling == "resample"

    def _boost(
        self, trainer: Trainer, distribution: Distribution, given: TrainingData | None
    ) -> np.ndarray:
        """Set the members and their votes, and return the last distribution."""
        self.estimators_, self.n_resets_ = [], 0
        votes: list[float] = []
        errors, scores = [], []
        n_best, best_shares = 0, distribution.shares
        stopping = StoppingRule(self.n_iter_no_change - 1)
        if given is not None:  # each step reads the member that has just been added
            stages = self._stages(given.X, zip(self.estimators_, votes, strict=False))
        with Progress(self.n_estimators, "round", self.verbose) as progress:
            for member, error, vote in self._rounds(trainer, distribution, votes):
                self.estimators_.append(member)
                errors.append(error)
                votes.append(vote)
                progress.advance(1)
                if given is not None:
                    predicted = next(stages)
                    scores.append(self._stage_score(given.y, predicted, given.weights))
                if given is None or stopping.update(-scores[-1]) or n_best == 0:
                    n_best, best_shares = len(votes), distribution.shares
                elif stopping.is_exhausted():
                    self.stop_reason_ = "early_stopping"
                    break
        self.estimators_ = self.estimators_[:n_best]
        self.estimator_errors_ = np.array(errors[:n_best])
        self.estimator_weights_ = np.array(votes[:n_best])
        self.validation_scores_ = None if given is None else scores
        self.best_iteration_ = None if given is None else n_best
        return best_shares

    def _rounds(
        self, trainer: Trainer, distribution: Distribution, votes: list[float]
    ) -> Iterator[tuple[Any, float, float]]:
        """Yield each member to keep with its error and vote, and say why they ended."""
        random, n_discards = check_random_state(self.random_state), 0
        resets = {"auto": trainer.is_random, "reset": True}.get(self.on_failure, False)
        resamples = self._resamples(trainer)
        self.stop_reason_ = "n_estimators"
        while len(votes) < self.n_estimators:
            seed = int(random.randint(np.iinfo(np.int32).max))
            member = Member(seed, name=f"member {len(votes)}")
            last = self._round(trainer, member, distribution, resamples)
            if last.error == 0:
                n_discards = 0
                vote = self._perfect_vote(distribution, 0 if resets else sum(votes))
                yield last.member, 0.0, vote
            elif last.error < self._chance() - ROUNDING:
                n_discards, vote = 0, self._vote(last.error)
                distribution.update(vote, last.losses)
                yield last.member, last.error, vote
                continue
            else:
                n_discards += 1
            if not resets or n_discards == MAX_DISCARDS or self._is_trivial():
                self.stop_reason_ = "weak_member" if n_discards else "perfect_member"
                break
            if len(votes) < self.n_estimators:
                distribution.reset()
                self.n_resets_ += 1
        if not votes:
            self._without_members(last)
            yield last.member, last.error, 1.0

    def _is_trivial(self) -> bool:
        """Tell whether every member is bound to be perfect."""
        return False

    def _perfect_vote(self, distribution: Distribution, to_outweigh: float) -> float:
        """Count a perfect member as wrong on about half of the lightest row."""
        lightest = float(distribution.first.min())
        vote = to_outweigh + self._vote(lightest / (2 + 2 * lightest))
        return max(vote, math.nextafter(to_outweigh, math.inf))

    def _votes(self) -> Votes:
        return zip(self.estimators_, self.estimator_weights_, strict=True)

    def staged_score(
        self, X: Any, y: Any, sample_weight: Any = None
    ) -> Iterator[float]:
        """Yield what ``score`` would be after each round.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.

        Yields
        ------
        score : float
            The accuracy, or R².
        """
        for predicted in self.staged_predict(X):
            yield self._stage_score(y, predicted, sample_weight)

    @property
    def feature_importances_(self) -> np.ndarray:
        """The members' importances, averaged by their votes."""
        check_is_fitted(self)
        # A draw of one class may have left a constant in a member's place.
        own = [
            vote * member.feature_importances_
            for member, vote in self._votes()
            if hasattr(member, "feature_importances_")
        ]
        if not own:
            raise AttributeError(
                f"{type(self.estimator_).__name__} has no feature_importances_, so its "
                "committee has none. Use sklearn.inspection.permutation_importance."
            )
        return np.sum(own, axis=0) / self.estimator_weights_.sum()

    def _check_stored(self) -> None:
        super()._check_stored()
        n_members = len(self.estimators_)
        expect_array(self.estimator_weights_, "estimator_weights_", "f", n_members)
        expect_array(self.estimator_errors_, "estimator_errors_", "f", n_members)
        expect_array(self.sample_weights_, "sample_weights_", "f", None)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "sample_weights_")
