"""The table from an estimator's class to its converter, and committees of such members."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import ModelProto
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import check_is_fitted

from .._base.explanation import fitted_names
from .._base.members import Members
from .._boosting.gradient.classifier import BoostedTreesClassifier
from .._boosting.gradient.regressor import BoostedTreesRegressor
from .._ensembles.averaging import AveragingClassifier, AveragingRegressor
from .._ensembles.bagging import BaggingClassifier, BaggingRegressor
from .._ensembles.combiners import COMBINE
from .._networks.estimators.delta_rule import DeltaRuleClassifier, DeltaRuleRegressor
from .._networks.estimators.mlp_classifier import MLPClassifier
from .._networks.estimators.mlp_regressor import MLPRegressor
from .._networks.estimators.perceptron import PerceptronClassifier
from .._readymade.classifier import CommitteeClassifier
from .._readymade.regressor import CommitteeRegressor
from .._trees.cart.conversion import FOREIGN_TREES
from .._trees.cart.estimators import TreeClassifier, TreeRegressor
from .._trees.stump.estimator import StumpClassifier
from . import boosted, links, networks, readymade, trees
from .answer import Answer, outputs_of
from .graph import Value, total
from .inputs import GraphInputs

Converter = Callable[[Any, GraphInputs], Answer]


def convert(model: Any) -> ModelProto:
    """Return the graph of a fitted model."""
    if (converter := CONVERTERS.get(type(model))) is None:
        raise ValueError(f"to_onnx cannot convert a {type(model).__name__}. {_known()}")
    check_is_fitted(model)
    inputs = GraphInputs.of_table(fitted_names(model), model.n_features_in_)
    outputs = outputs_of(model, converter(model, inputs))
    return inputs.graph.finish(type(model).__name__, outputs)


def static_committee(model: Any, inputs: GraphInputs) -> Answer:
    """Convert averaging or bagging."""
    combine, members = model._combine, model._members()
    COMBINE.check(combine, "The 'combine' parameter")
    if combine == "best":
        return Answer(_contribution(members, model._best_index(), combine, inputs))
    parts = [_contribution(members, i, combine, inputs) for i in range(len(members))]
    if combine == "sum" and is_classifier(model):
        return Answer(links.normalised(total(parts)))
    return Answer(total(parts).op("Div", float(len(parts))))


def _contribution(
    members: Members, index: int, combine: str, inputs: GraphInputs
) -> Value:
    member = members.estimators[index]
    if (converter := MEMBER_CONVERTERS.get(type(member))) is None:
        raise ValueError(
            f"to_onnx cannot convert member {index}, a {type(member).__name__}. {_known()}"
        )
    answer = converter(member, inputs.on_columns(members.features[index]))
    if members.classes is None:
        return answer.values
    values, known = answer.values, member.classes_
    # Members of different shapes are asked only for their probabilities.
    if combine == "sum" and type(members) is not Members:
        values = answer.raw or values
    if combine == "vote":
        values = links.votes(values, len(known))
    if len(known) < len(members.classes):  # its draw missed some
        values = values.op("MatMul", np.equal.outer(known, members.classes) * 1.0)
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
