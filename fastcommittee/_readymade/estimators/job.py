"""From a ready-made committee's parameters to the job that trains it."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import SupportsInt

import numpy as np
from numpy.typing import ArrayLike

from ..._base.checks.constraints import ParameterError
from ..._base.data.training_data import TrainingData
from ..._base.estimator import Estimator
from ..._base.types import TableLike
from ..encoded import EncodedTable
from ..planning import CommitteeJob, Folding, TargetsOf
from ..problem import Problem
from ..selection.splits import given_splits
from ..settings import Overrides


def state_job(
    committee: Estimator,
    folds: Folding,
    *,
    targets_of: TargetsOf,
    weights_of: Callable[[TrainingData], np.ndarray | None],
    problem_of: Callable[[EncodedTable], Problem],
) -> CommitteeJob:
    """Gather the parameters, and the functions in which classes and numbers differ."""
    return CommitteeJob(
        owner=type(committee).__name__,
        targets_of=targets_of,
        weights_of=weights_of,
        problem_of=problem_of,
        folds=folds,
        overrides=_overrides(committee),
        loss=getattr(committee, "loss", None),
        families=committee.families,
        categorical_features=committee.categorical_features,
        text_features=committee.text_features,
        time_feature=committee.time_feature,
        monotonic_cst=committee.monotonic_cst,
        n_jobs=committee.n_jobs,
    )


def folds_of(
    committee: Estimator, X: TableLike, y: ArrayLike, groups: np.ndarray | None
) -> Folding:
    """Read the parameter ``cv``. The rows are for a splitter of the user's."""
    if isinstance(committee.cv, str | Integral):
        return _unless_auto(committee.cv)
    if committee.time_feature is not None:
        raise ParameterError(
            "time_feature makes its own splits, so cv must be a number or 'auto'."
        )
    return partial(given_splits, cv=committee.cv, X=X, y=y, groups=groups)


def _overrides(committee: Estimator) -> Overrides:
    hidden = None
    if not isinstance(committee.hidden_layer_sizes, str):
        hidden = tuple(np.atleast_1d(committee.hidden_layer_sizes).astype(int).tolist())
    n_networks = _unless_auto(committee.n_estimators)
    max_iter = _unless_auto(committee.max_iter)
    return Overrides(committee.effort, n_networks, hidden, max_iter)


def _unless_auto(value: str | SupportsInt) -> int | None:
    return None if isinstance(value, str) else int(value)
