"""The table from an estimator's class to its converter, and committees of such members."""

from collections.abc import Callable

import numpy as np
from onnx import ModelProto
from sklearn.base import BaseEstimator, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import check_is_fitted

from .._base.explanation import fitted_names
from .._base.models.ensemble import Ensemble
from .._boosting.gradient.classifier import BoostedTreesClassifier
from .._boosting.gradient.regressor import BoostedTreesRegressor
from .._ensembles.averaging import AveragingClassifier, AveragingRegressor
from .._ensembles.bagging import BaggingClassifier, BaggingRegressor
from .._ensembles.members import as_estimators, assembled
from .._ensembles.static import COMBINE, StaticCommittee
from .._networks.ensemble import NetworkEnsemble
from .._networks.estimators.delta_rule import DeltaRuleClassifier, DeltaRuleRegressor
from .._networks.estimators.mlp_classifier import MLPClassifier
from .._networks.estimators.mlp_regressor import MLPRegressor
from .._networks.estimators.perceptron import PerceptronClassifier
from .._readymade.estimators.classifier import CommitteeClassifier
from .._readymade.estimators.regressor import CommitteeRegressor
from .._trees.cart.conversion import FOREIGN_TREES
from .._trees.cart.estimators import TreeClassifier, TreeRegressor
from .._trees.stump.estimator import StumpClassifier
from . import boosted, links, networks, readymade, trees
from .answer import Answer, outputs_of
from .graph import Value, total
from .inputs import GraphInputs

Converter = Callable[[BaseEstimator, GraphInputs], Answer]


def convert(model: BaseEstimator, always_double: bool) -> ModelProto:
    """Return the graph of a fitted model."""
    if (converter := CONVERTERS.get(type(model))) is None:
        raise ValueError(f"to_onnx cannot convert a {type(model).__name__}. {_known()}")
    check_is_fitted(model)
    inputs = GraphInputs.of_table(fitted_names(model), model.n_features_in_)
    if always_double:
        inputs.require_doubles()
    outputs = outputs_of(model, converter(model, inputs))
    return inputs.graph.finish(type(model).__name__, outputs)


def static_committee(model: StaticCommittee, inputs: GraphInputs) -> Answer:
    """Convert averaging or bagging."""
    combine, ensemble = model._combine, assembled(model).ensemble
    COMBINE.check(combine, "The 'combine' parameter")
    members = as_estimators(model)
    chosen = [model._best_index()] if combine == "best" else range(len(members))
    parts = [_contribution(members[i], ensemble, i, combine, inputs) for i in chosen]
    if combine == "best":
        return Answer(parts[0])
    if combine == "sum" and is_classifier(model):
        return Answer(links.normalised(total(parts)))
    return Answer(total(parts).op("Div", float(len(parts))))


def _contribution(
    member: BaseEstimator,
    ensemble: Ensemble,
    index: int,
    combine: str,
    inputs: GraphInputs,
) -> Value:
    if (converter := MEMBER_CONVERTERS.get(type(member))) is None:
        raise ValueError(
            f"to_onnx cannot convert member {index}, a {type(member).__name__}. {_known()}"
        )
    answer = converter(member, inputs.on_columns(ensemble.features_of(index)))
    if ensemble.classes is None:
        return answer.values
    values, known = answer.values, member.classes_
    # Members of different shapes are asked only for their probabilities.
    if combine == "sum" and isinstance(ensemble, NetworkEnsemble):
        values = answer.raw or values
    if combine == "vote":
        values = links.votes(values, len(known))
    if len(known) < len(ensemble.classes):  # its draw missed some
        values = values.op("MatMul", np.equal.outer(known, ensemble.classes) * 1.0)
    return values


def _known() -> str:
    return f"It converts {', '.join(sorted(cls.__name__ for cls in CONVERTERS))}."


# By exact class, since a user's subclass may predict in its own way.
CONVERTERS: dict[type, Converter] = {
    AveragingClassifier: static_committee,
    AveragingRegressor: static_committee,
    BaggingClassifier: static_committee,
    BaggingRegressor: static_committee,
    BoostedTreesClassifier: boosted.boosted_trees,
    BoostedTreesRegressor: boosted.boosted_trees,
    CommitteeClassifier: readymade.committee_classifier,
    CommitteeRegressor: readymade.committee_regressor,
    DeltaRuleClassifier: networks.linear_classifier,
    DeltaRuleRegressor: networks.network_regressor,
    MLPClassifier: networks.mlp_classifier,
    MLPRegressor: networks.network_regressor,
    PerceptronClassifier: networks.linear_classifier,
    StumpClassifier: trees.stump,
    TreeClassifier: trees.tree,
    TreeRegressor: trees.tree,
}
MEMBER_CONVERTERS = CONVERTERS | dict.fromkeys(
    [*FOREIGN_TREES, DummyClassifier], trees.foreign_tree
)
