"""Ensemble averaging: the same rows, different starting weights."""

from dataclasses import replace
from typing import ClassVar

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import has_fit_parameter

from .._base.checks import constraints as allow
from .._base.checks.validation import check_groups
from .._base.data.folds import hold_out
from .._base.data.plan import Selection, make_plan
from .._base.data.training_data import TrainingData
from .._base.estimator import documented, member_seeds
from .._base.types import RandomStateLike, Split
from .._networks.estimators.mlp_classifier import MLPClassifier
from .._networks.estimators.mlp_regressor import MLPRegressor
from .._tables.targets import ParsedTargets
from .classes import StaticClassifier
from .static import StaticCommittee, choose_best, train_members, with_member_outputs

PARAMETERS = """
    n_estimators : int, default=10
        The number of members.
    validation_fraction : float, default=0.1
        The share of rows that ``combine="best"`` holds out when there is no ``X_val``.
    n_jobs : int or None, default=None
        Threads for our networks, or joblib's workers for other members. -1 is all cores.
    random_state : int, RandomState or None, default=None
        Seeds the members. It fixes the result bit for bit, for any ``n_jobs``.
    verbose : int, default=0
        Whether to show a progress bar."""

ATTRIBUTES = """
    estimators_ : list of estimators
        The fitted members, each usable alone.
    estimator_ : estimator
        The unfitted member.
    validation_scores_ : ndarray of shape (n_estimators,)
        Each member's accuracy or R² on the validation rows, under ``combine="best"``.
    best_index_ : int
        The place of the highest of them.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had them."""


def fit_averaging(
    committee: StaticCommittee, data: TrainingData, fit_params: dict[str, ArrayLike]
) -> None:
    """Train members that differ in their seeds alone."""
    member = committee.estimator_
    seeds = member_seeds(committee.random_state, committee.n_estimators)
    selection, trial = Selection(), data.validation
    if committee.combine == "best" and trial is None:
        rows, held_out = _hold_out(committee, data, seeds[0], fit_params.get("groups"))
        selection, trial = Selection(rows, held_out=held_out), data.take(held_out)
        if not has_fit_parameter(member, "groups"):
            fit_params.pop("groups", None)
    train_members(committee, member, data, make_plan(seeds, selection), fit_params)
    if committee.combine == "best" and trial is not None:
        choose_best(committee, [trial] * committee.n_estimators)


def _hold_out(
    committee: StaticCommittee, data: TrainingData, seed: int, groups: ArrayLike | None
) -> Split:
    if get_tags(committee).input_tags.pairwise:
        raise ValueError(
            "With a precomputed kernel or distances, combine='best' needs X_val."
        )
    data = replace(data, groups=check_groups(groups, len(data)))
    return hold_out(data, data.present, committee.validation_fraction, seed)


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class AveragingClassifier(StaticClassifier):
    """Classifiers trained on the same rows from different seeds, and combined.

    Parameters
    ----------
    estimator : classifier or None, default=None
        The member; None is `MLPClassifier`.
    combine : {"mean", "sum", "vote", "best"}, default="mean"
        Average the probabilities, add the networks' raw output units, count the
        predicted labels, or keep the member that is best on validation rows.
    %(parameters)s

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    n_classes_ : int
        Their number.
    %(attributes)s

    Examples
    --------
    >>> from fastcommittee import AveragingClassifier
    >>> from fastcommittee.datasets import make_two_gaussians
    >>> X, y = make_two_gaussians(500, random_state=0)
    >>> AveragingClassifier(random_state=0).fit(X, y).predict_members(X).shape
    (10, 500, 2)
    """

    _constraints: ClassVar = {"validation_fraction": allow.SHARE}
    _keeps_tables = True

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        n_estimators: int = 10,
        *,
        combine: str = "mean",
        validation_fraction: float = 0.1,
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.combine = combine
        self.validation_fraction = validation_fraction
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _fit(self, data: TrainingData, fit_params: dict[str, ArrayLike]) -> None:
        fit_averaging(self, data, fit_params)

    def _default_member(self) -> BaseEstimator:
        return MLPClassifier()


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class AveragingRegressor(ParsedTargets, StaticCommittee):
    """Regressors trained on the same rows from different seeds, and averaged.

    Parameters
    ----------
    estimator : regressor or None, default=None
        The member; None is `MLPRegressor`.
    combine : {"mean", "sum", "best"}, default="mean"
        Average the predictions (``"sum"`` is the same), or keep the member that is
        best on validation rows.
    %(parameters)s

    Attributes
    ----------
    %(attributes)s
    """

    _constraints: ClassVar = {
        "combine": allow.one_of("mean", "sum", "best"),
        "validation_fraction": allow.SHARE,
    }
    _keeps_tables = True

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        n_estimators: int = 10,
        *,
        combine: str = "mean",
        validation_fraction: float = 0.1,
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.combine = combine
        self.validation_fraction = validation_fraction
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _fit(self, data: TrainingData, fit_params: dict[str, ArrayLike]) -> None:
        fit_averaging(self, data, fit_params)

    def _default_member(self) -> BaseEstimator:
        return MLPRegressor()

    def __sklearn_tags__(self) -> Tags:
        return with_member_outputs(self, super().__sklearn_tags__())
