"""What averaging and bagging share: a combiner that does not see the input."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)
from sklearn.utils.validation import check_is_fitted

from .._base.checks import constraints as allow
from .._base.checks.frames import warn_if_reordered
from .._base.data.training_data import TrainingData
from .._base.estimator import fitting
from .._base.members import Members, QuickMean, Trainer
from .._base.stored import Sometimes, expect, expect_count
from .._core.mutation_guard import MutationGuard
from .adapter import routing_is_on
from .committee import Committee, MemberSequence
from .families import family_of, fitted_members, make_trainer

# All that a committee's members, and the way of combining them, are made from.
SOURCES = "estimators_", "estimators_features_", "n_features_in_", "combine"


class StaticCommittee(MemberSequence, Committee):
    """Members whose answers are combined in a fixed way."""

    # Outside of __dict__, so that it is neither copied nor stored, nor part of the state.
    __slots__ = ("_shortcut",)
    _shortcut: tuple[MutationGuard, QuickMean | None] | None

    _constraints: ClassVar = {
        "estimator": allow.ESTIMATOR,
        "n_estimators": allow.N_MEMBERS,
        "n_jobs": allow.N_JOBS,
        "random_state": allow.RANDOM_STATE,
        "verbose": allow.VERBOSE,
    }

    validation_scores_: Sometimes[np.ndarray]
    best_index_: Sometimes[int]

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
        **fit_params: Any,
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
        self._shortcut = None
        self._start()
        self.estimator_ = self._checked_member()
        warn_if_reordered(X=X, **fit_params)
        data = self._training_data(X, y, sample_weight, X_val, y_val, sample_weight_val)
        self._fit(data, fit_params)
        return self

    def _start(self) -> None:
        self._forget()

    @abstractmethod
    def _fit(self, data: TrainingData, fit_params: dict[str, Any]) -> None:
        """Plan the members, and train them."""

    @abstractmethod
    def _answer_score(self, answer: np.ndarray, data: TrainingData) -> float:
        """Score an answer for these rows: accuracy or R²."""

    @property
    def _combine(self) -> str:
        return getattr(self, "combine", "mean")  # a bagged regressor has no choice

    def _member_classes(self) -> np.ndarray | None:
        """Return the classes as the members know them."""
        return getattr(self, "classes_", None)

    def _member_features(self) -> Sequence[np.ndarray | None] | None:
        return None

    def _trainer(
        self, member: Any, data: TrainingData, fit_params: dict[str, Any]
    ) -> Trainer:
        is_used = self._combine == "best" or family_of(member).can_stop(member)
        if data.validation is not None and not is_used:
            raise ValueError(
                f"X_val would go unused: this {type(member).__name__} cannot stop on "
                "validation rows, and combine is not 'best'."
            )
        return make_trainer(member, data, self.n_jobs, self._routed("fit", fit_params))

    def _keep_best(self, trials: Iterable[TrainingData]) -> None:
        """Score each member on its own validation rows, for ``combine="best"``."""
        members = self._members()
        scores = [
            self._answer_score(members.answer(index, members.readable(rows.X)), rows)
            for index, rows in enumerate(trials)
        ]
        if np.isnan(scores).all():
            raise ValueError(
                "combine='best' found no score: R² needs two validation rows."
            )
        self.validation_scores_ = np.array(scores)
        self.best_index_ = int(np.nanargmax(scores))

    def _members(self) -> Members:
        classes, features = self._member_classes(), self._member_features()
        return fitted_members(self.estimators_, classes, features, self.n_jobs)

    def _members_and_rows(self, X: Any) -> tuple[Members, Any]:
        """Return the members, and X as they take it."""
        if not hasattr(self, "estimators_"):
            check_is_fitted(self, "estimators_")
        members = self._members()
        return members, members.check_rows(self, X, self._keeps_tables)

    def _quick_mean(self, X: Any, params: dict[str, Any]) -> np.ndarray | None:
        """Return the members' mean for a few rows of a plain array, or else None.

        Checks and preparations would cost many times what one row does. So what has been
        prepared is kept for as long as nothing that it was made from has changed.
        """
        state = vars(self)
        if params or type(X) is not np.ndarray or "feature_names_in_" in state:
            return None
        sources = tuple(map(state.get, SOURCES))
        shortcut = getattr(self, "_shortcut", None)
        if shortcut is None or not shortcut[0].holds(sources):
            shortcut = self._shortcut = self._new_shortcut(sources)
        return shortcut[1](X) if shortcut and shortcut[1] else None

    def _new_shortcut(
        self, sources: tuple[Any, ...]
    ) -> tuple[MutationGuard, QuickMean | None] | None:
        if not (
            self.__sklearn_is_fitted__()
            and family_of(self.estimators_[0]).members.has_quick_mean
        ):
            return None
        watch = MutationGuard(sources)
        return watch, self._members().quick_mean(
            self._combine, self.n_features_in_, watch
        )

    def _best_index(self) -> int:
        if not hasattr(self, "best_index_"):
            raise ValueError(
                "combine='best' must be set before fit, which scores the members."
            )
        return self.best_index_

    def predict_members(self, X: Any) -> np.ndarray:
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
        members, X = self._members_and_rows(X)
        return self._as_output(members.stack(X), X)

    def _routed(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        """Return the part of ``params`` that goes to the members."""
        params = {name: value for name, value in params.items() if value is not None}
        if not params:
            return {}
        if routing_is_on():
            routed = process_routing(self, method, **params).estimator
            return dict(routed[self._member_method(method)])
        if params.keys() - {"groups"} or method != "fit":
            raise ValueError(
                f"Passing {sorted(params)} to {type(self).__name__}.{method} is only "
                "supported if enable_metadata_routing=True, which you can set using "
                "`sklearn.set_config`."
            )
        return params

    def _member_method(self, method: str) -> str:
        """Name the members' method that one of the committee's calls."""
        choices = {
            "predict": ["predict_proba", "predict"],
            "predict_proba": ["predict_proba", "predict"],
            "predict_log_proba": ["predict_log_proba", "predict_proba", "predict"],
        }.get(method, [method])
        member = self._member()
        return next((one for one in choices if hasattr(member, one)), choices[-1])

    def get_metadata_routing(self) -> MetadataRouter:
        """Describe how metadata reaches the members.

        Returns
        -------
        routing : MetadataRouter
            See scikit-learn's guide to metadata routing.
        """
        mapping = MethodMapping()
        for method in (
            "fit",
            "predict",
            "predict_proba",
            "predict_log_proba",
            "decision_function",
        ):
            mapping.add(caller=method, callee=self._member_method(method))
        router = MetadataRouter(owner=type(self).__name__)
        if hasattr(self, "_metadata_request"):  # else the members' requests are enough
            router.add_self_request(self)
        return router.add(estimator=self._member(), method_mapping=mapping)

    def _check_stored(self) -> None:
        super()._check_stored()
        has_scores = hasattr(self, "validation_scores_")
        expect(has_scores == hasattr(self, "best_index_"), "its best member is unknown")
        best = getattr(self, "best_index_", 0)
        expect_count(best, "best_index_", 0, len(self.estimators_) - 1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimators_")
