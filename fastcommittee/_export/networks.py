"""Dense layers, and the estimators that are made of them."""

import numpy as np

from .._networks.estimators.base import NetworkEstimator
from .._networks.model import NetworkModel
from . import links
from .answer import Answer
from .graph import Value, side_by_side
from .inputs import GraphInputs

HIDDEN_UNITS = {
    "identity": lambda z: z,
    "logistic": lambda z: z.op("Sigmoid"),
    "tanh": lambda z: z.op("Tanh"),
    "relu": lambda z: z.op("Relu"),
    "silu": lambda z: z.op("Mul", z.op("Sigmoid")),
}


def network_scores(X: Value, network: NetworkModel) -> Value:
    """Return the last layer's net inputs as float64, for a float32 matrix."""
    layers = [
        (np.asarray(coef, np.float32), np.asarray(intercept, np.float32))
        for coef, intercept in zip(network.coefs, network.intercepts, strict=True)
    ]
    for layer in layers[:-1]:
        outputs = HIDDEN_UNITS[network.hidden](X.op("Gemm", *layer))
        X = side_by_side([X, outputs]) if network.skip_connections else outputs
    return X.op("Gemm", *layers[-1]).cast(np.float64)


def _own_scores(inputs: GraphInputs, network: NetworkModel) -> Value:
    """Return `network_scores` for the user's columns, in the network's own precision."""
    if not network.is_double:
        return network_scores(inputs.floats(), network)
    (weights,), (biases,) = network.layers
    products = inputs.doubles().op("MatMul", np.asarray(weights, np.float64))
    return products.op("Add", np.asarray(biases, np.float64))


def network_regressor(model: NetworkEstimator, inputs: GraphInputs) -> Answer:
    """Convert an MLP or a delta rule. The Gaussian loss's deviations are left out."""
    network = model._network()
    scores = _own_scores(inputs, network)
    scores = scores.columns(np.arange(network.n_scores))
    return Answer(scores.op("Exp") if network.output == "exp" else scores)


def mlp_classifier(model: NetworkEstimator, inputs: GraphInputs) -> Answer:
    """Convert an MLP, with any of its output layers."""
    network = model._network()
    scores = _own_scores(inputs, network)
    if network.readout.n_answers == 1:
        return Answer(links.votes(scores, 1))
    if network.n_units == 1 or network.output == "softmax":
        return Answer(links.class_probabilities(scores, network.n_units))
    units = links.logistic(scores)
    if network.readout.kind == "labels":
        return Answer(units, is_multilabel=True)
    return Answer(links.normalised(units), raw=units)


def linear_classifier(model: NetworkEstimator, inputs: GraphInputs) -> Answer:
    """Convert a delta rule or a perceptron, which has scores and only votes."""
    network = model._network()
    scores = _own_scores(inputs, network)
    n_classes = network.readout.n_answers
    by_class = scores.op("Mul", [-1.0, 1.0]) if n_classes == 2 else scores
    return Answer(links.votes(by_class, n_classes), scores=scores)
