"""What averaging and bagging share: a combiner that does not see the input."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import (
    is_regressor,
)
from sklearn.utils import Tags, check_consistent_length, get_tags
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)
from sklearn.utils.validation import check_is_fitted

from .._base import constraints as allow
from .._base.estimator import Estimator
from .._base.validation import (
    Validation,
    as_output,
    check_features,
    check_table,
    check_target,
    check_weights,
)
from .adapter import (
    MemberSequence,
    can_stop,
    checked_member,
    has_tags,
    routing_is_on,
    with_member_inputs,
)
from .panel import NetworkPanel, Panel, make_panel

FIT = """
    X_val, y_val, sample_weight_val : array-like, default=None
        Rows on which each member stops, if it can, and on which ``combine="best"``
        chooses.
    **fit_params : dict
        ``groups`` for the members' internal splits, or any of their metadata if
        scikit-learn's routing is on.

    Returns
    -------
    self : object
        The fitted committee."""


class StaticCommittee(MemberSequence, Estimator, ABC):
    """Members whose answers are combined in a fixed way."""

    estimators_: list[Any]
    # Whether the members get X as the user gave it, rather than as an array.
    _keeps_tables: ClassVar[bool] = False
    _constraints: ClassVar = {
        "estimator": allow.ESTIMATOR,
        "n_estimators": allow.N_MEMBERS,
        "n_jobs": allow.N_JOBS,
        "random_state": allow.RANDOM_STATE,
        "verbose": allow.VERBOSE,
    }

    @abstractmethod
    def _default_member(self) -> Any:
        """Return the member for ``estimator=None``."""

    @abstractmethod
    def _learn_targets(self, y: np.ndarray) -> np.ndarray:
        """Note what a fit needs to know of y, and return y as the members get it."""

    @abstractmethod
    def _member_targets(self, y: np.ndarray, name: str) -> np.ndarray:
        """Return more targets as the members get them."""

    @abstractmethod
    def _member_labels(self) -> np.ndarray | None:
        """Return the classes as the members know them."""

    @abstractmethod
    def _answer_score(self, answer: np.ndarray, y: np.ndarray, weights: Any) -> float:
        """Score an answer against the members' targets: accuracy or R²."""

    @property
    def _combine(self) -> str:
        return getattr(self, "combine", "mean")  # a bagged regressor has no choice

    def _member(self) -> Any:
        return self._default_member() if self.estimator is None else self.estimator

    def _member_features(self) -> Sequence[np.ndarray | None] | None:
        return None

    def _check_training_data(
        self, X: Any, y: Any, sample_weight: Any, *, reset: bool = True
    ) -> tuple[Any, np.ndarray, np.ndarray | None]:
        self.estimator_ = checked_member(self, self._member())
        y = check_target(self, y)
        X = check_table(self, X, reset=reset, as_given=self._keeps_tables)
        check_consistent_length(X, y)
        return X, self._learn_targets(y), check_weights(sample_weight, len(y))

    def _check_validation(self, given: Validation | None) -> Validation | None:
        if given is None:
            return None
        if self._combine != "best" and not can_stop(self.estimator_):
            raise ValueError(
                f"X_val would go unused: this {type(self.estimator_).__name__} cannot "
                "stop on validation rows, and combine is not 'best'."
            )
        X = check_table(self, given.X, reset=False, as_given=self._keeps_tables)
        y = self._member_targets(check_target(self, given.y), "y_val")
        check_consistent_length(X, y)
        weights = check_weights(given.weights, len(y), "sample_weight_val")
        return replace(given, X=X, y=y, weights=weights)

    def _keep_best(self, trials: Iterator[Validation]) -> None:
        """Score each member on its own validation rows, for ``combine="best"``."""
        panel, scores = self._panel(), []
        for index, given in enumerate(trials):
            answer = panel.answer(index, panel.readable(given.X))
            scores.append(self._answer_score(answer, given.y, given.weights))
        if np.isnan(scores).all():
            raise ValueError(
                "combine='best' found no score: R² needs two validation rows."
            )
        self.validation_scores_ = np.array(scores)
        self.best_index_ = int(np.nanargmax(scores))

    def _panel(self) -> Panel:
        return make_panel(
            self.estimators_,
            self._member_features(),
            self._member_labels(),
            self.n_jobs,
        )

    def _convene(self, X: Any) -> tuple[Panel, Any]:
        """Return the members, and X as they take it."""
        if not hasattr(self, "estimators_"):
            check_is_fitted(self, "estimators_")
        panel = self._panel()
        if isinstance(panel, NetworkPanel):
            return panel, check_features(self, X)
        return panel, check_table(self, X, reset=False, as_given=self._keeps_tables)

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
        panel, X = self._convene(X)
        return as_output(panel.stack(X), X)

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
        return next(
            (one for one in choices if hasattr(self._member(), one)), choices[-1]
        )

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

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimators_")

    def __sklearn_tags__(self) -> Tags:
        member = self._member()
        tags = with_member_inputs(super().__sklearn_tags__(), member)
        if has_tags(member) and is_regressor(member):
            tags.target_tags.multi_output = get_tags(member).target_tags.multi_output
        return tags
