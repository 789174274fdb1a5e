"""Bagging: each member trains on its own draw of rows, and of columns."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from .._base.answers import class_scores, row_by_row
from .._base.checks import constraints as allow
from .._base.checks.validation import as_output
from .._base.data.plan import Member
from .._base.data.training_data import TrainingData
from .._base.estimator import documented
from .._base.stored import Sometimes
from .._base.targets import check_labels
from .._base.types import RandomStateLike, TableLike
from .._tables.targets import ParsedTargets
from .bagging_fit import (
    MAX_DRAWS,
    check_stored_bags,
    drawn_rows,
    fit_bagging,
    start_bagging,
)
from .classes import StaticClassifier
from .committee import chosen_member
from .inspection import class_weight_dicts
from .routing import routed
from .static import StaticCommittee, with_member_outputs

PARAMETERS = """
    n_estimators : int, default=10
        The number of members.
    max_samples : int, float or None, default=None
        The rows that each member draws. A float is a share of the rows, or of the sum
        of ``sample_weight``; None is as many as there are rows.
    max_features : int or float, default=1.0
        The columns that each member draws, or their share.
    bootstrap : bool, default=True
        Whether rows are drawn with replacement.
    bootstrap_features : bool, default=False
        Whether columns are.
    oob_score : bool, default=False
        Whether to score each row by the members that did not draw it.
    warm_start : bool, default=False
        Whether ``fit`` keeps the fitted members and adds to them.
    n_jobs : int or None, default=None
        Threads for our networks, or joblib's workers for other members. -1 is all cores.
    random_state : int, RandomState or None, default=None
        Seeds the draws and the members. It fixes the result bit for bit, for any
        ``n_jobs``.
    verbose : int, default=0
        Whether to show a progress bar."""

ATTRIBUTES = """
    estimator_ : estimator
        The unfitted member.
    estimators_samples_ : list of ndarray
        The rows that each member drew.
    estimators_features_ : list of ndarray
        The columns that each member reads.
    oob_score_ : float
        The accuracy or R² on the rows that some member left out.
    oob_coverage_ : float
        The share of such rows.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had them."""

CONSTRAINTS = {
    "max_samples": allow.NONE | allow.integer(1, MAX_DRAWS) | allow.number(0, 1, "(]"),
    "max_features": allow.integer(1) | allow.number(0, 1, "(]"),
    "bootstrap": allow.BOOLEAN,
    "bootstrap_features": allow.BOOLEAN,
    "oob_score": allow.BOOLEAN,
    "warm_start": allow.BOOLEAN,
}


def _members_have_scores(bagging: "BaggingClassifier") -> bool:
    return hasattr(chosen_member(bagging), "decision_function")


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class BaggingClassifier(StaticClassifier):
    """Classifiers trained on bootstrap samples; a drop-in for scikit-learn's.

    Parameters
    ----------
    estimator : classifier or None, default=None
        The member; None is a decision tree. Our own learners train together, compiled.
    %(parameters)s
    combine : {"mean", "sum", "vote", "best"}, default="mean"
        Average the probabilities, add the networks' raw output units, count the
        predicted labels, or keep the member that is best on ``X_val`` or, without that,
        on the rows that it left out.
    stratify : bool, default=False
        Whether every bag holds the classes in proportion, and at least one row of each.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    n_classes_ : int
        Their number.
    estimators_ : list of estimators
        The fitted members. As in scikit-learn, they predict places in ``classes_``.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        The out-of-bag probabilities; NaN for a row that every member drew.
    validation_scores_, best_index_ : ndarray of shape (n_estimators,), int
        Each member's accuracy and the place of the highest, under ``combine="best"``.
    %(attributes)s

    Examples
    --------
    >>> from fastcommittee import BaggingClassifier, MLPClassifier
    >>> from fastcommittee.datasets import make_two_gaussians
    >>> X, y = make_two_gaussians(500, random_state=0)
    >>> member = MLPClassifier.textbook((4,))
    >>> bag = BaggingClassifier(member, 32, oob_score=True, random_state=0).fit(X, y)
    >>> round(bag.oob_score_, 1)
    0.8
    """

    _constraints: ClassVar = CONSTRAINTS | {"stratify": allow.BOOLEAN}
    _is_drop_in = True

    _plan_: list[Member]
    _all_features_: np.ndarray
    estimators_features_: list[np.ndarray]
    oob_score_: Sometimes[float]
    oob_coverage_: Sometimes[float]
    oob_decision_function_: Sometimes[np.ndarray]

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: int = 0,
        combine: str = "mean",
        stratify: bool = False,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.bootstrap_features = bootstrap_features
        self.oob_score = oob_score
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.combine = combine
        self.stratify = stratify

    @available_if(_members_have_scores)
    @row_by_row(class_scores)
    def decision_function(self, X: TableLike, **params: object) -> np.ndarray:
        """Average the members' own decision functions.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        **params : dict
            Metadata for the members, if scikit-learn's routing is on.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            The mean score. Under ``combine="best"``, the best member's.
        """
        ensemble, rows = self._ensemble_and_rows(X)
        ensemble = ensemble.with_metadata(routed(self, "decision_function", params))

        def scores_of(index: int) -> np.ndarray:
            return ensemble.models[index].scores(ensemble.own_rows(index, rows))

        if self.combine == "best":
            scores = scores_of(self._best_index())
        else:
            total = sum(ensemble.each(scores_of, self.n_jobs))
            scores = np.asarray(total) / len(ensemble)
        return as_output(scores[:, 0] if scores.shape[1] == 1 else scores, rows)

    def _default_member(self) -> BaseEstimator:
        return DecisionTreeClassifier()

    def _member_classes(self) -> np.ndarray:
        return np.arange(self.n_classes_)

    def _learn_targets(self, y: np.ndarray) -> None:
        if hasattr(self, "classes_"):
            check_labels(y)
            if not np.array_equal(self.classes_, found := np.unique(y)):
                raise ValueError(
                    f"warm_start needs the classes of the first fit, {self.classes_}, "
                    f"but y has {found}."
                )
        super()._learn_targets(y)

    def _coded_member(self) -> BaseEstimator:
        """Key the member's ``class_weight`` by the codes that it will see."""
        member = clone(self.estimator_)
        codes = {label: code for code, label in enumerate(self.classes_.tolist())}
        for name, given in class_weight_dicts(member).items():
            is_coded = given.keys() <= set(codes.values())  # as scikit-learn needs it
            names_all = not is_coded and given.keys() >= codes.keys()
            if given.keys() <= codes.keys() or names_all:
                coded = {codes[k]: w for k, w in given.items() if k in codes}
                member.set_params(**{name: coded})
        return member

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The rows that each member drew, made anew from its seed on each use."""
        return drawn_rows(self._plan_)

    def _start(self) -> None:
        start_bagging(self)

    def _fit(self, data: TrainingData, fit_params: dict[str, ArrayLike]) -> None:
        fit_bagging(self, self._coded_member(), data, fit_params)

    def _check_stored(self) -> None:
        super()._check_stored()
        check_stored_bags(self)


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class BaggingRegressor(ParsedTargets, StaticCommittee):
    """Regressors trained on bootstrap samples; a drop-in for scikit-learn's.

    Parameters
    ----------
    estimator : regressor or None, default=None
        The member; None is a decision tree. Our own learners train together, compiled.
    %(parameters)s

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted members.
    oob_prediction_ : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        The out-of-bag predictions; NaN for a row that every member drew.
    %(attributes)s
    """

    _constraints: ClassVar = CONSTRAINTS
    _is_drop_in = True

    _plan_: list[Member]
    _all_features_: np.ndarray
    estimators_features_: list[np.ndarray]
    oob_score_: Sometimes[float]
    oob_coverage_: Sometimes[float]
    oob_prediction_: Sometimes[np.ndarray]

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.bootstrap_features = bootstrap_features
        self.oob_score = oob_score
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _default_member(self) -> BaseEstimator:
        return DecisionTreeRegressor()

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The rows that each member drew, made anew from its seed on each use."""
        return drawn_rows(self._plan_)

    def _start(self) -> None:
        start_bagging(self)

    def _fit(self, data: TrainingData, fit_params: dict[str, ArrayLike]) -> None:
        fit_bagging(self, self.estimator_, data, fit_params)

    def _check_stored(self) -> None:
        super()._check_stored()
        check_stored_bags(self)

    def __sklearn_tags__(self) -> Tags:
        return with_member_outputs(self, super().__sklearn_tags__())
