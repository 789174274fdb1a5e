"""What averaging and bagging share: a combiner that does not see the input."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import r2_score
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter

from .._base.answers import by_member, numbers, one_number, row_by_row
from .._base.checks import constraints as allow
from .._base.data.plan import Member
from .._base.data.training_data import TrainingData
from .._base.estimator import Estimator, fitting
from .._base.models.ensemble import Ensemble
from .._base.stored import Sometimes, expect, expect_count
from .._base.types import Rows, TableLike
from .committee import (
    check_member_target,
    checked_member,
    chosen_member,
    member_table,
    with_member_inputs,
)
from .disagreement import spread
from .families import family_of, make_trainer
from .inspection import has_tags
from .members import (
    ESTIMATORS,
    Assembly,
    TrainedMembers,
    add_members,
    assembled,
    check_stored_members,
    count_members,
    has_members,
)
from .routing import make_router, routed

COMBINE = allow.one_of("mean", "sum", "vote", "best")


class StaticCommittee(Estimator):
    """Members whose answers are combined in a fixed way, and which it is a sequence of.

    As it stands it predicts numbers. `StaticClassifier` has the ways of classes.
    """

    # A slot is outside of __dict__, so it is neither copied nor stored.
    __slots__ = ("_assembly",)

    # The names of the committee's parameters that are copied to its members: none.
    estimator_params: ClassVar[tuple[str, ...]] = ()
    # Whether the members get X as the user gave it, rather than as an array.
    _keeps_tables: ClassVar[bool] = False
    _constraints: ClassVar = {
        "estimator": allow.ESTIMATOR,
        "n_estimators": allow.N_MEMBERS,
        "n_jobs": allow.N_JOBS,
        "random_state": allow.RANDOM_STATE,
        "verbose": allow.VERBOSE,
    }

    estimator_: BaseEstimator
    estimators_: Sometimes[list[BaseEstimator]] = ESTIMATORS
    _members_: Sometimes[list[TrainedMembers]]
    validation_scores_: Sometimes[np.ndarray]
    best_index_: Sometimes[int]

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
        **fit_params: ArrayLike,
    ) -> Self:
        """Train the members: in averaging on all the rows, and in bagging each on a draw.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows. Averaging hands a data frame on as it is.
        y : array-like of shape (n_samples,), or (n_samples, n_outputs) for regression
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Averaging passes them to the members, and bagging draws rows by them. A row
            of weight 0 is an absent row.
        X_val, y_val, sample_weight_val : array-like, default=None
            Rows on which each member stops, if it can, and on which ``combine="best"``
            chooses.
        **fit_params : dict
            ``groups`` for the members' internal splits, or any of their metadata if
            scikit-learn's routing is on.

        Returns
        -------
        self : object
            The fitted committee.
        """
        self._start()
        self.estimator_ = checked_member(self)
        self._check_row_order(X=X, **fit_params)
        data = self._training_data(X, y, sample_weight, X_val, y_val, sample_weight_val)
        self._fit(data, fit_params)
        return self

    def _start(self) -> None:
        self._forget()

    @abstractmethod
    def _default_member(self) -> BaseEstimator:
        """Return the member for ``estimator=None``."""

    @abstractmethod
    def _fit(self, data: TrainingData, fit_params: dict[str, ArrayLike]) -> None:
        """Plan the members, and train them."""

    def _check_X(self, X: TableLike, *, reset: bool) -> Rows:
        return family_of(self.estimator_).check_training_rows(
            self, X, reset=reset, as_given=self._keeps_tables
        )

    def _table_of(self, rows: Rows) -> Rows:
        return member_table(self, rows)

    def _check_y(self, y: ArrayLike, name: str) -> np.ndarray:
        return check_member_target(self, y, name)

    def _member_classes(self) -> np.ndarray | None:
        """Return the classes as the members know them."""
        return getattr(self, "classes_", None)

    @property
    def _combine(self) -> str:
        return getattr(self, "combine", "mean")  # a bagged regressor has no choice

    def _answer_score(self, answer: np.ndarray, data: TrainingData) -> float:
        """Score an answer (rows x outputs) for these rows."""
        return float(r2_score(data.y, answer, sample_weight=data.weights))

    def _shaped(self, answers: np.ndarray) -> np.ndarray:
        """Shape answers (... x outputs) as y was."""
        return self._numbers(answers)

    def _ensemble_and_rows(
        self, X: TableLike, assembly: Assembly | None = None
    ) -> tuple[Ensemble, Rows]:
        """Return the members, and X as they take it."""
        assembly = assembly or assembled(self)
        return assembly.ensemble, assembly.family.check_rows(
            self, X, self._keeps_tables
        )

    def _combined(
        self, X: TableLike, method: str, params: Mapping[str, object]
    ) -> tuple[np.ndarray, object]:
        """Return the mean or the best member's answer, and the X whose dtype it is to get."""
        assembly = assembled(self)
        is_unnamed = "feature_names_in_" not in vars(self)
        if type(X) is np.ndarray and is_unnamed and not params and assembly.quick_mean:
            mean = assembly.quick_mean(X)
            if mean is not None:
                return mean, X
        ensemble, rows = self._ensemble_and_rows(X, assembly)
        combine, params = self._combine, routed(self, method, params)
        COMBINE.check(combine, "The 'combine' parameter")
        if combine != "vote":  # whose method is not the one that metadata is routed to
            ensemble = ensemble.with_metadata(params)
        if combine == "best":
            return ensemble.answer(self._best_index(), rows), rows
        return ensemble.mean(rows, combine, self.n_jobs), rows

    def _each_answer(
        self, X: TableLike, combine: str = "mean"
    ) -> tuple[Iterator[np.ndarray], Rows]:
        """Return the members' answers, to be taken one at a time, and the checked X."""
        ensemble, rows = self._ensemble_and_rows(X)
        answers = ensemble.each(
            lambda i: ensemble.answer(i, rows, combine), self.n_jobs
        )
        return map(self._shaped, answers), rows

    def _best_index(self) -> int:
        if not hasattr(self, "best_index_"):
            raise ValueError(
                "combine='best' must be set before fit, which scores the members."
            )
        return self.best_index_

    @row_by_row(numbers)
    def predict(self, X: TableLike, **params: object) -> np.ndarray:
        """Predict the members' mean, or what the best of them does.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        **params : dict
            Metadata for the members, if scikit-learn's routing is on.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions.
        """
        answer, rows = self._combined(X, "predict", params)
        return self._as_output(self._numbers(answer), rows)

    def _no_answers(self) -> np.ndarray:
        return by_member(self, len(assembled(self).ensemble))

    @row_by_row(_no_answers, axis=1)
    def predict_members(self, X: TableLike) -> np.ndarray:
        """Return each member's own answer.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        answers : ndarray of shape (n_estimators, n_samples[, n_classes or n_outputs])
            Numbers, or probabilities in the order of ``classes_``. A classifier
            without probabilities gives 1 to the class that it predicts.
        """
        ensemble, rows = self._ensemble_and_rows(X)
        return self._as_output(self._shaped(ensemble.answers(rows, self.n_jobs)), rows)

    @row_by_row(one_number)
    def disagreement(self, X: TableLike) -> np.ndarray:
        """Measure how much the members differ on each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        spread : ndarray of shape (n_samples,)
            The standard deviation of the members' predictions; with several outputs,
            the root of the mean of their variances.
        """
        answers, rows = self._each_answer(X)
        return self._as_output(spread(answers), rows)

    def get_metadata_routing(self) -> MetadataRouter:
        """Describe how metadata reaches the members.

        Returns
        -------
        routing : MetadataRouter
            See scikit-learn's guide to metadata routing.
        """
        return make_router(self)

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
        has_scores = hasattr(self, "validation_scores_")
        expect(has_scores == hasattr(self, "best_index_"), "its best member is unknown")
        best = getattr(self, "best_index_", 0)
        expect_count(best, "best_index_", 0, len(self) - 1)

    def __sklearn_is_fitted__(self) -> bool:
        return has_members(self)

    def __sklearn_tags__(self) -> Tags:
        return with_member_inputs(self, super().__sklearn_tags__())


def with_member_outputs(regressor: StaticCommittee, tags: Tags) -> Tags:
    """Note in a regressor's tags that it has several outputs only if its member can."""
    member = chosen_member(regressor)
    is_multi_output = has_tags(member) and get_tags(member).target_tags.multi_output
    tags.target_tags.multi_output = is_multi_output
    return tags


def train_members(
    committee: StaticCommittee,
    member: BaseEstimator,
    data: TrainingData,
    plan: list[Member],
    fit_params: Mapping[str, ArrayLike],
) -> None:
    """Train a plan, and add its models to the committee."""
    is_used = committee._combine == "best" or family_of(member).can_stop(member)
    if data.validation is not None and not is_used:
        raise ValueError(
            f"X_val would go unused: this {type(member).__name__} cannot stop on "
            "validation rows, and combine is not 'best'."
        )
    metadata = routed(committee, "fit", fit_params)
    trainer = make_trainer(member, data, committee.n_jobs, metadata)
    models = list(trainer.fit(plan, committee.verbose))
    seeds = [one.seed for one in plan]
    add_members(committee, type(trainer), TrainedMembers(clone(member), models, seeds))


def choose_best(committee: StaticCommittee, trials: Iterable[TrainingData]) -> None:
    """Score each member on its own validation rows, for ``combine="best"``."""
    assembly, scores = assembled(committee), []
    for index, trial in enumerate(trials):
        answer = assembly.ensemble.answer(index, assembly.family.readable(trial.X))
        scores.append(committee._answer_score(answer, trial))
    if np.isnan(scores).all():
        raise ValueError("combine='best' found no score: R² needs two validation rows.")
    committee.validation_scores_ = np.array(scores)
    committee.best_index_ = int(np.nanargmax(scores))
