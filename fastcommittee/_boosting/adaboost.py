"""What the two AdaBoosts share: the loop over rounds, and when it ends."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.utils import (
    Tags,
    check_consistent_length,
    check_random_state,
    column_or_1d,
    get_tags,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from .._base import constraints as allow
from .._base.estimator import Estimator, fitting
from .._base.parallel import Progress
from .._base.validation import (
    Validation,
    as_floats,
    check_features,
    check_table,
    check_target,
    check_weights,
    given_validation,
)
from .._ensembles.adapter import (
    MemberSequence,
    checked_member,
    is_own_network,
    take,
    with_member_inputs,
)
from .distribution import Distribution
from .rounds import chooses_to_resample, reads_floats

MAX_DISCARDS = 10  # in a row, under on_failure="reset"
ROUNDING = 1e-12  # an error this close to chance is chance

PARAMETERS = """
    random_state : int, RandomState or None, default=None
        Fixes the members' seeds and the draws of rows.
    sampling : {"auto", "reweight", "resample"}, default="auto"
        Whether a member gets the distribution as weights (of mean 1) or as rows drawn
        from it. ``"auto"`` draws for regression and for members that take no weights.
        A network that updates after each row always draws, afresh in each epoch.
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


class Round(NamedTuple):
    """A trained member, its weighted error, and its loss on each row."""

    member: Any
    error: float
    losses: np.ndarray


Play = Callable[[np.ndarray, int, str], Round]  # from shares, a seed and a name
Votes = Iterable[tuple[Any, float]]  # members, each with its vote


class BaseAdaBoost(MemberSequence, Estimator, ABC):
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
    estimators_: list[Any]
    estimator_weights_: np.ndarray

    @abstractmethod
    def _default_member(self) -> Any:
        """Return the member for ``estimator=None``."""

    @abstractmethod
    def _learn_targets(self, y: np.ndarray) -> np.ndarray:
        """Note what a fit needs to know of y, and return y as the members get it."""

    @abstractmethod
    def _check_targets(self, y: np.ndarray, name: str) -> np.ndarray:
        """Return more targets, as `_stages` predicts them."""

    @abstractmethod
    def _prepare(self, X: Any, y: np.ndarray, weights: Any, resamples: bool) -> Play:
        """Return the function that plays one round on these rows."""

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

    def _member(self) -> Any:
        return self._default_member() if self.estimator is None else self.estimator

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
        self.estimator_ = checked_member(self, self._member())
        resamples = chooses_to_resample(
            self.estimator_, self.sampling, is_regressor(self)
        )
        X, y, weights, present = self._check_training_data(X, y, sample_weight)
        given = self._check_validation(
            given_validation(X_val, y_val, sample_weight_val)
        )
        first = np.ones(len(y)) if weights is None else weights
        play = self._prepare(X, y, weights, resamples)
        shares = self._boost(play, Distribution(first, self.max_weight), given)
        self.sample_weights_ = np.zeros(len(present))
        self.sample_weights_[present] = shares
        return self

    def _check_training_data(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Any, np.ndarray, np.ndarray | None, np.ndarray]:
        """Return the rows that have weight, and a mask of which they are."""
        y = column_or_1d(check_target(self, y))
        X = self._check_table(X, reset=True)
        check_consistent_length(X, y)
        weights = check_weights(sample_weight, len(y))
        present = np.ones(len(y), bool) if weights is None else weights > 0
        if weights is not None and not present.all():
            if get_tags(self).input_tags.pairwise:
                raise ValueError(
                    "With a precomputed kernel or distances, drop the rows and columns "
                    "whose sample_weight is 0 before the fit."
                )
            X, y, weights = take(X, present), y[present], weights[present]
        X = as_floats(X) if reads_floats(self.estimator_) else X
        return X, self._learn_targets(y), weights, present

    def _check_table(self, X: Any, *, reset: bool) -> Any:
        if getattr(X, "ndim", 2) > 2:  # images, say, for a member that reads them
            return validate_data(self, X, reset=reset, allow_nd=True, dtype=None)
        return check_table(self, X, reset=reset)

    def _check_rows(self, X: Any) -> Any:
        """Return rows to predict, as the members take them."""
        if reads_floats(self.estimator_):
            return check_features(self, X)
        X = self._check_table(X, reset=False)
        return X.tocsr() if sparse.issparse(X) else X

    def _fitted_rows(self, X: Any) -> Any:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._check_rows(X)

    def _check_validation(self, given: Validation | None) -> Validation | None:
        if given is None:
            return None
        X, y = self._check_rows(given.X), column_or_1d(check_target(self, given.y))
        check_consistent_length(X, y)
        weights = check_weights(given.weights, len(y), "sample_weight_val")
        checked = Validation(X, y, weights)
        if weights is not None:
            checked = checked.on_rows(weights > 0)
        y = self._check_targets(checked.y, "y_val")
        return Validation(checked.X, y, checked.weights)

    def _boost(
        self, play: Play, distribution: Distribution, given: Validation | None
    ) -> np.ndarray:
        """Set the members and their votes, and return the last distribution."""
        self.estimators_, self.n_resets_ = [], 0
        votes: list[float] = []
        errors, scores = [], []
        n_best, best_shares = 0, distribution.shares
        if given is not None:  # each step reads the member that has just been added
            stages = self._stages(given.X, zip(self.estimators_, votes, strict=False))
        with Progress(self.n_estimators, "round", self.verbose) as progress:
            for member, error, vote in self._rounds(play, distribution, votes):
                self.estimators_.append(member)
                errors.append(error)
                votes.append(vote)
                progress.advance(1)
                if given is not None:
                    scores.append(
                        self._stage_score(given.y, next(stages), given.weights)
                    )
                if given is None or n_best == 0 or scores[-1] > scores[n_best - 1]:
                    n_best, best_shares = len(votes), distribution.shares
                elif len(votes) - n_best >= self.n_iter_no_change:
                    self.stop_reason_ = "early_stopping"
                    break
        self.estimators_ = self.estimators_[:n_best]
        self.estimator_errors_ = np.array(errors[:n_best])
        self.estimator_weights_ = np.array(votes[:n_best])
        self.validation_scores_ = None if given is None else scores
        self.best_iteration_ = None if given is None else n_best
        return best_shares

    def _rounds(
        self, play: Play, distribution: Distribution, votes: list[float]
    ) -> Iterator[tuple[Any, float, float]]:
        """Yield each member to keep with its error and vote, and say why they ended."""
        random, n_discards = check_random_state(self.random_state), 0
        resets = self.on_failure == "reset" or (
            self.on_failure == "auto" and is_own_network(self.estimator_)
        )
        self.stop_reason_ = "n_estimators"
        while len(votes) < self.n_estimators:
            seed = int(random.randint(np.iinfo(np.int32).max))
            last = play(distribution.shares, seed, f"member {len(votes)}")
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

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "sample_weights_")

    def __sklearn_tags__(self) -> Tags:
        return with_member_inputs(super().__sklearn_tags__(), self._member())
