"""Fitting the members of a plan, whether they are ours or any other estimator."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._base.constraints import ParameterError
from .._base.parallel import Progress, blas_libraries, run_with_joblib
from .._base.plan import Member, Selection
from .._base.validation import Validation, present_rows
from .._networks.base import NetworkEstimator
from .._networks.mlp import BaseMLP


class MemberSequence:
    """Lets a committee act as the list of its members, as scikit-learn's do."""

    estimators_: list[Any]

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        return True  # or `if model:` would ask an unfitted one for its length


class MemberTrainer(Protocol):
    """An estimator and its data, checked once, ready to fit any number of plans."""

    def fit(
        self, plan: Sequence[Member], n_jobs: int | None = None, verbose: int = 0
    ) -> list[Any]:
        """Return a fitted estimator for each entry of the plan."""


def is_own_network(estimator: Any) -> bool:
    """Tell whether the engine can stand in for it, as it cannot for a user's subclass."""
    return isinstance(estimator, NetworkEstimator) and type(
        estimator
    ).__module__.startswith("fastcommittee.")


def has_tags(member: Any) -> bool:
    """Tell whether a parameter, which may be anything, is an estimator with tags."""
    return hasattr(member, "__sklearn_tags__") and not isinstance(member, type)


def checked_member(committee: Any, member: Any) -> Any:
    """Return a clone of the member, unless it predicts the wrong kind of target."""
    is_wrong = is_regressor if is_classifier(committee) else is_classifier
    if has_tags(member) and is_wrong(member):
        raise ParameterError(
            f"{type(committee).__name__} cannot have a {type(member).__name__} as a member: one "
            "predicts classes and the other numbers."
        )
    return clone(member)


def with_member_inputs(tags: Tags, member: Any) -> Tags:
    """Let a committee's tags accept the inputs that its member does."""
    if has_tags(member):
        inputs = get_tags(member).input_tags
        for name in ("sparse", "allow_nan", "pairwise"):
            setattr(tags.input_tags, name, getattr(inputs, name))
    return tags


def can_stop(estimator: Any) -> bool:
    """Tell whether the estimator makes use of validation rows."""
    if isinstance(estimator, NetworkEstimator):
        return estimator._can_stop()
    return has_fit_parameter(estimator, "X_val")


def member_trainer(
    estimator: Any,
    X: Any,
    y: np.ndarray,
    weights: np.ndarray | None = None,
    validation: Validation | None = None,
    fit_params: dict[str, Any] | None = None,
) -> MemberTrainer:
    """Choose how the members are to be fitted. ``weights`` have been checked."""
    fit_params = fit_params or {}
    if is_own_network(estimator) and fit_params.keys() <= {"groups"}:
        return NetworkTrainer(estimator, X, y, weights, validation, **fit_params)
    return ForeignTrainer(estimator, X, y, weights, validation, fit_params)


class NetworkTrainer:
    """Our networks train a whole plan at once, on one shared X."""

    def __init__(
        self,
        estimator: NetworkEstimator,
        X: Any,
        y: np.ndarray,
        weights: np.ndarray | None,
        validation: Validation | None,
        groups: Any = None,
    ) -> None:
        self.template = clone(estimator)
        self.template._check_parameters()
        self.data = self.template._prepare(X, y, weights, validation, groups)

    def fit(
        self, plan: Sequence[Member], n_jobs: int | None = None, verbose: int = 0
    ) -> list[Any]:
        """Return a fitted estimator for each entry of the plan."""
        return self.template._fit_plan(
            self.data, plan, _jobs_for(plan, n_jobs), verbose
        )


@dataclass(frozen=True)
class ForeignTrainer:
    """Any other estimator is cloned and fitted on its own rows.

    It cannot draw rows afresh each epoch, so a rule that resamples must do so itself.
    """

    estimator: Any
    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    validation: Validation | None
    fit_params: dict[str, Any]

    def fit(
        self, plan: Sequence[Member], n_jobs: int | None = None, verbose: int = 0
    ) -> list[Any]:
        """Return a fitted estimator for each entry of the plan."""
        # Members on threads set and restore this limit out of order; this one ends it.
        with (
            blas_libraries().limit(limits=1),
            Progress(len(plan), "member", verbose) as progress,
        ):
            return run_with_joblib(
                ForeignTrainer._fit_one,
                self,
                plan,
                _jobs_for(plan, n_jobs),
                progress,
                size=lambda _: 1,
            )

    def _fit_one(self, member: Member, progress: Progress) -> Any:
        selection = member.select()
        rows, weights = self._rows_and_weights(selection)
        X, y = take(self.X, rows, selection.features), take(self.y, rows)
        params = self._params(rows, weights, selection.features)
        # BLAS rounds differently on more threads, and workers get fewer than one job does.
        with blas_libraries().limit(limits=1):
            fitted = self._fit_or_constant(
                seeded(self.estimator, member.seed), X, y, params
            )
        progress.advance(1)
        return fitted

    def _rows_and_weights(self, selection: Selection) -> tuple[Any, Any]:
        """Return the rows, or None for all, and their weights, or None for equal ones."""
        weights, rows = self.weights, selection.rows
        if selection.weights is not None:
            weights = selection.weights * (1 if weights is None else weights)
        if not takes_weights(self.estimator):
            return self._unweighted_rows(rows, weights), None
        if rows is not None:
            # Counts, not copies: those could fall on both sides of the member's own split.
            counts = np.bincount(rows, minlength=len(self.y))
            if weights is not None or counts.max() > 1 or self._needs_all_rows():
                weights = counts * (1.0 if weights is None else weights)
            else:
                return np.sort(rows), None
        if weights is None or weights.all() or self._needs_all_rows():
            return None, weights
        rows = np.flatnonzero(weights)
        return rows, weights[rows]

    def _needs_all_rows(self) -> bool:
        """Tell whether X is a square matrix of distances or kernel values."""
        return has_tags(self.estimator) and get_tags(self.estimator).input_tags.pairwise

    def _unweighted_rows(self, rows: Any, weights: np.ndarray | None) -> Any:
        if weights is None:
            return rows
        rows = (
            present_rows(weights, len(self.y))
            if rows is None
            else rows[weights[rows] > 0]
        )
        if np.ptp(weights[rows]) > 0:
            raise ValueError(
                f"{type(self.estimator).__name__} takes no sample_weight. Bagging can "
                "use the weights instead, as the chances of drawing the rows."
            )
        return rows

    def _params(self, rows: Any, weights: Any, features: Any) -> dict[str, Any]:
        params = {
            name: take(value, rows) if _is_by_row(value, len(self.y)) else value
            for name, value in self.fit_params.items()
        }
        if weights is not None:
            params["sample_weight"] = weights * params.get("sample_weight", 1)
        elif rows is not None and not routing_is_on():
            params |= _copies_as_groups(self.estimator, rows)
        if (given := self.validation) is not None:
            params |= {"X_val": take(given.X, None, features), "y_val": given.y}
            if given.weights is not None:
                params["sample_weight_val"] = given.weights
        return params

    def _fit_or_constant(
        self, member: Any, X: Any, y: Any, params: dict[str, Any]
    ) -> Any:
        for name, weights in class_weight_dicts(member).items():
            missed = set(np.setdiff1d(self.y, y).tolist())  # scikit-learn refuses those
            member.set_params(
                **{name: {k: w for k, w in weights.items() if k not in missed}}
            )
        try:
            member.fit(X, y, **params)
        except ValueError:
            # Many classifiers refuse a draw that happens to hold a single class.
            if not (
                is_classifier(member)
                and len(np.unique(y)) == 1 < len(np.unique(self.y))
            ):
                raise
            return DummyClassifier().fit(X, y)
        return member


def _jobs_for(plan: Sequence[Member], n_jobs: int | None) -> int | None:
    """Keep a lone member here: sending its data to a worker would gain nothing."""
    return n_jobs if len(plan) > 1 else 1


def routing_is_on() -> bool:
    """Tell whether the user has turned scikit-learn's metadata routing on."""
    return get_config()["enable_metadata_routing"]


def class_weight_dicts(estimator: Any) -> dict[str, Mapping[Any, float]]:
    """Find each ``class_weight`` that is a dict, nested ones too, by its parameter's name."""
    return {
        name: value
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "class_weight" and isinstance(value, Mapping)
    }


def _copies_as_groups(estimator: Any, rows: np.ndarray) -> dict[str, Any]:
    """Keep copies of a row on one side of the split of our MLP at the end of a pipeline."""
    if isinstance(estimator, Pipeline) and isinstance(estimator[-1], BaseMLP):
        return (
            {f"{estimator.steps[-1][0]}__groups": rows}
            if np.bincount(rows).max() > 1
            else {}
        )
    return {}


def takes_weights(estimator: Any) -> bool:
    """Tell whether ``fit`` can be given ``sample_weight``."""
    routing = get_routing_for_object(estimator) if routing_is_on() else None
    if isinstance(routing, MetadataRouter):
        return bool(routing.consumes("fit", ["sample_weight"]))
    return has_fit_parameter(estimator, "sample_weight")


def seeded(estimator: Any, seed: int) -> Any:
    """Clone an estimator, with this seed as every ``random_state`` in it."""
    member = clone(estimator)
    names = [
        name for name in member.get_params() if name.split("__")[-1] == "random_state"
    ]
    seeds = {name: (seed + i) % 2**31 for i, name in enumerate(sorted(names))}
    return member.set_params(**seeds) if seeds else member


def take(X: Any, rows: Any, features: np.ndarray | None = None) -> Any:
    """Return some rows and columns of any table; None stands for all."""
    if rows is not None:
        X = _safe_indexing(X, rows)
    return X if features is None else X[:, features]


def _is_by_row(value: Any, n_rows: int) -> bool:
    if isinstance(value, list | tuple):
        return len(value) == n_rows
    return getattr(value, "shape", ())[:1] == (n_rows,)
