"""Dense layers, and the estimators that are made of them."""

from typing import Any

import numpy as np

from .._networks.training.settings import Layers
from . import links
from .answer import Answer
from .graph import Value, side_by_side
from .inputs import Inputs

HIDDEN_UNITS = {
    "identity": lambda z: z,
    "logistic": lambda z: z.op("Sigmoid"),
    "tanh": lambda z: z.op("Tanh"),
    "relu": lambda z: z.op("Relu"),
    "silu": lambda z: z.op("Mul", z.op("Sigmoid")),
}


def dense_layers(
    X: Value, layers: Layers, activation: str, skip_connections: bool = False
) -> Value:
    """Return the last layer's net inputs as float64, for a float32 matrix."""
    *hidden, last = (
        [np.asarray(array, np.float32) for array in layer]
        for layer in zip(*layers, strict=True)
    )
    for layer in hidden:
        outputs = HIDDEN_UNITS[activation](X.op("Gemm", *layer))
        X = side_by_side([X, outputs]) if skip_connections else outputs
    return X.op("Gemm", *last).cast(np.float64)


def _scores(model: Any, inputs: Inputs) -> Value:
    shape = model._architecture()
    layers = model._layers()
    return dense_layers(inputs.floats(), layers, shape.hidden, shape.skip_connections)


def network_regressor(model: Any, inputs: Inputs) -> Answer:
    """Convert an MLP or a delta rule. The Gaussian loss's deviations are left out."""
    scores = _scores(model, inputs).columns(np.arange(model._n_targets_))
    return Answer(scores.op("Exp") if model._architecture().output == "exp" else scores)


def mlp_classifier(model: Any, inputs: Inputs) -> Answer:
    """Convert an MLP, with any of its output layers."""
    scores, n_outputs = _scores(model, inputs), model.n_outputs_
    if len(model.classes_) == 1:
        return Answer(links.votes(scores, 1))
    if n_outputs == 1 or model.out_activation_ == "softmax":
        return Answer(links.class_probabilities(scores, n_outputs))
    units = links.logistic(scores)
    if model._multilabel_:
        return Answer(units, is_multilabel=True)
    return Answer(links.normalised(units), raw=units)


def linear_classifier(model: Any, inputs: Inputs) -> Answer:
    """Convert a delta rule or a perceptron, which has scores and only votes."""
    scores, n_classes = _scores(model, inputs), len(model.classes_)
    by_class = scores.op("Mul", [-1.0, 1.0]) if n_classes == 2 else scores
    return Answer(links.votes(by_class, n_classes), scores=scores)
