"""What the two AdaBoosts share."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..._base.checks import constraints as allow
from ..._base.checks.weights import own_weights
from ..._base.estimator import Estimator, fitting
from ..._base.models.ensemble import Ensemble
from ..._base.stored import Sometimes, expect_array
from ..._base.trainer import Trainer
from ..._base.types import Rows, TableLike
from ..._ensembles.committee import (
    check_member_target,
    checked_member,
    member_table,
    with_member_inputs,
)
from ..._ensembles.families import family_of
from ..._ensembles.members import (
    ESTIMATORS,
    TrainedMembers,
    add_members,
    as_estimators,
    assembled,
    check_stored_members,
    count_members,
)
from .rounds import AdaBoostRun, AdaBoostSettings, adaboost
from .rules import BoostingRules, Votes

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


class BaseAdaBoost(Estimator):
    """Members trained in turn, each on the rows that the earlier ones found hard."""

    # A slot is outside of __dict__, so it is neither copied nor stored.
    __slots__ = ("_assembly",)

    _is_drop_in = True
    # The names of the committee's parameters that are copied to its members: none.
    estimator_params: ClassVar[tuple[str, ...]] = ()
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

    estimator_: BaseEstimator
    estimators_: Sometimes[list[BaseEstimator]] = ESTIMATORS
    _members_: Sometimes[list[TrainedMembers]]
    estimator_weights_: np.ndarray
    estimator_errors_: np.ndarray
    sample_weights_: np.ndarray
    stop_reason_: str
    n_resets_: int
    validation_scores_: list[float] | None
    best_iteration_: int | None

    @abstractmethod
    def _default_member(self) -> BaseEstimator:
        """Return the member for ``estimator=None``."""

    @abstractmethod
    def _rules(self) -> BoostingRules:
        """Return the rules that the parameters and the targets stand for."""

    @fitting
    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: TableLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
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
        self.estimator_ = checked_member(self)
        data = self._training_data(X, y, sample_weight, X_val, y_val, sample_weight_val)
        if data.kept is not None and get_tags(self).input_tags.pairwise:
            raise ValueError(
                "With a precomputed kernel or distances, drop the rows and columns "
                "whose sample_weight is 0 before the fit."
            )
        family, rules = family_of(self.estimator_), self._rules()
        trainer = family.for_boosting(self.estimator_, data, self.n_jobs)
        validation = data.validation
        with own_weights():
            run = adaboost(
                trainer,
                rules,
                self._settings(trainer, rules),
                rules.first_distribution(data, self.max_weight),
                check_random_state(self.random_state),
                None if validation is None else validation.with_X(family.readable),
            )
        self._adopt(run, family)
        self.sample_weights_ = data.to_all_rows(run.shares, 0.0)
        return self

    def _settings(self, trainer: Trainer, rules: BoostingRules) -> AdaBoostSettings:
        """Resolve the parameters. A network that updates after each row draws regardless."""
        takes_weights = trainer.takes_weights(self.estimator_)
        if self.sampling == "reweight" and not takes_weights:
            raise ValueError(
                f"{type(self.estimator_).__name__} takes no sample_weight, so it cannot "
                "be boosted with sampling='reweight'. Use 'resample' or 'auto'."
            )
        resamples = self.sampling == "resample"
        if self.sampling == "auto":
            resamples = rules.prefers_draws(trainer) or not takes_weights
        resets = self.on_failure == "reset"
        if self.on_failure == "auto":
            resets = trainer.is_random
        return AdaBoostSettings(
            self.n_estimators, resamples, resets, self.n_iter_no_change, self.verbose
        )

    def _adopt(self, run: AdaBoostRun, family: type[Trainer]) -> None:
        models = [member.model for member in run.members]
        seeds = [member.seed for member in run.members]
        add_members(self, family, TrainedMembers(clone(self.estimator_), models, seeds))
        self.estimator_errors_ = np.array([member.error for member in run.members])
        self.estimator_weights_ = np.array([member.vote for member in run.members])
        self.stop_reason_ = run.stop_reason
        self.n_resets_ = run.n_resets
        self.validation_scores_ = run.scores or None
        self.best_iteration_ = len(run.members) if run.scores else None

    def _check_X(self, X: TableLike, *, reset: bool) -> Rows:
        if getattr(X, "ndim", 2) > 2:  # images, say, for a member that reads them
            return validate_data(self, X, reset=reset, allow_nd=True, dtype=None)
        return family_of(self.estimator_).check_training_rows(self, X, reset=reset)

    def _table_of(self, rows: Rows) -> Rows:
        return member_table(self, rows)

    def _check_y(self, y: ArrayLike, name: str) -> np.ndarray:
        return check_member_target(self, y, name)

    def _member_classes(self) -> np.ndarray | None:
        """Return the classes as the members know them."""
        return getattr(self, "classes_", None)

    def _ensemble_and_rows(self, X: TableLike) -> tuple[Ensemble, Rows]:
        """Return the members, and X as they take it."""
        assembly = assembled(self)
        if len(assembly.ensemble) != len(self.estimator_weights_):
            raise ValueError("estimators_ and estimator_weights_ differ in length.")
        if getattr(X, "ndim", 2) > 2:
            rows = assembly.family.readable(self._check_X(X, reset=False))
        else:
            rows = assembly.family.check_rows(self, X)
        return assembly.ensemble, rows

    def _votes(self, X: TableLike) -> tuple[Votes, Rows]:
        """Return the members' ballots with their votes, to be taken one at a time, and X."""
        ensemble, rows = self._ensemble_and_rows(X)
        ballots = ensemble.ballots(rows, self._rules().transform)
        return zip(ballots, self.estimator_weights_, strict=True), rows

    def staged_score(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None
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
            yield self._rules().score(y, predicted, sample_weight)

    @property
    def feature_importances_(self) -> np.ndarray:
        """The members' importances, averaged by their votes."""
        check_is_fitted(self)
        pairs = zip(as_estimators(self), self.estimator_weights_, strict=True)
        # A draw of one class may have left a constant in a member's place.
        own = [
            vote * member.feature_importances_
            for member, vote in pairs
            if hasattr(member, "feature_importances_")
        ]
        if not own:
            raise AttributeError(
                f"{type(self.estimator_).__name__} has no feature_importances_, so its "
                "committee has none. Use sklearn.inspection.permutation_importance."
            )
        return np.sum(own, axis=0) / self.estimator_weights_.sum()

    def __len__(self) -> int:
        return count_members(self)

    def __getitem__(self, index: int | slice) -> BaseEstimator | list[BaseEstimator]:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[BaseEstimator]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        return True  # or `if model:` would ask an unfitted one for its length

    def _check_stored(self) -> None:
        super()._check_stored()
        check_stored_members(self)
        n_members = len(self)
        expect_array(self.estimator_weights_, "estimator_weights_", "f", n_members)
        expect_array(self.estimator_errors_, "estimator_errors_", "f", n_members)
        expect_array(self.sample_weights_, "sample_weights_", "f", None)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "sample_weights_")

    def __sklearn_tags__(self) -> Tags:
        return with_member_inputs(self, super().__sklearn_tags__())
