"""Which trainer serves an estimator."""

from dataclasses import replace

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._base.checks.validation import check_groups
from .._base.data.training_data import TrainingData
from .._base.trainer import Trainer
from .._networks.estimators.delta_rule import DeltaRuleClassifier, DeltaRuleRegressor
from .._networks.estimators.mlp_classifier import MLPClassifier
from .._networks.estimators.mlp_regressor import MLPRegressor
from .._networks.estimators.perceptron import PerceptronClassifier
from .._networks.members import NetworkTrainer
from .._trees.cart.estimators import TreeClassifier, TreeRegressor
from .._trees.cart.trainer import TreeTrainer
from .._trees.stump.estimator import StumpClassifier
from .._trees.stump.trainer import StumpTrainer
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


def family_of(estimator: BaseEstimator) -> type[Trainer]:
    """Return the trainer of an estimator's family."""
    return FAMILIES.get(type(estimator), Adapter)


def make_trainer(
    estimator: BaseEstimator,
    data: TrainingData,
    n_jobs: int | None,
    fit_params: dict[str, ArrayLike],
) -> Trainer:
    """Prepare to train members. Metadata other than groups has to go through ``fit``."""
    family = family_of(estimator)
    if family is Adapter or fit_params.keys() - {"groups"}:
        return Adapter(estimator, data, n_jobs, fit_params)
    groups = check_groups(fit_params.get("groups"), len(data))
    return family(estimator, replace(data, groups=groups), n_jobs)
