"""Which implementation of the member protocol serves an estimator."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._base.checks.validation import check_groups
from .._base.data.training_data import TrainingData
from .._base.members import Members, Trainer
from .._networks.estimators.delta_rule import DeltaRuleClassifier, DeltaRuleRegressor
from .._networks.estimators.mlp_classifier import MLPClassifier
from .._networks.estimators.mlp_regressor import MLPRegressor
from .._networks.estimators.perceptron import PerceptronClassifier
from .._networks.members import NetworkTrainer
from .._trees.cart.estimators import TreeClassifier, TreeRegressor
from .._trees.cart.forest import TreeTrainer
from .._trees.stump.estimator import StumpClassifier
from .._trees.stump.members import StumpTrainer
from .adapter import Adapter

# By exact class, since a user's subclass may fit or predict in its own way.
FAMILIES: dict[type, type[Trainer]] = {
    DeltaRuleClassifier: NetworkTrainer,
    DeltaRuleRegressor: NetworkTrainer,
    MLPClassifier: NetworkTrainer,
    MLPRegressor: NetworkTrainer,
    PerceptronClassifier: NetworkTrainer,
    StumpClassifier: StumpTrainer,
    TreeClassifier: TreeTrainer,
    TreeRegressor: TreeTrainer,
}


def family_of(estimator: Any) -> type[Trainer]:
    """Return the trainer of an estimator's family, which also names its `Members`."""
    return FAMILIES.get(type(estimator), Adapter)


def make_trainer(
    estimator: Any, data: TrainingData, n_jobs: int | None, fit_params: dict[str, Any]
) -> Trainer:
    """Prepare to train members. Metadata other than groups has to go through ``fit``."""
    family = family_of(estimator)
    if family is Adapter or fit_params.keys() - {"groups"}:
        return Adapter(estimator, data, n_jobs, fit_params)
    groups = check_groups(fit_params.get("groups"), len(data))
    return family(estimator, replace(data, groups=groups), n_jobs)


def fitted_members(estimators: Sequence[Any], *arguments: Any) -> Members:
    """Return the fastest `Members` that serves them all, made with these arguments."""
    members = family_of(estimators[0]).members
    is_alike = len(set(map(type, estimators))) == 1 and members.can_serve(estimators)
    return (members if is_alike else Members)(estimators, *arguments)
