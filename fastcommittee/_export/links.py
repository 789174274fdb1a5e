"""From raw scores to predictions, and from probabilities to labels, all in float64."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.losses import LogLoss, Loss
from .._base.losses.base import DevianceLoss, ResidualLoss
from .._base.losses.log_loss import LEAST_PROBABILITY
from .graph import Value

NEAR_ZERO = (
    1e-5  # below this, two terms of its series are nearer to expm1 than exp - 1 is
)


def logistic(scores: Value) -> Value:
    """Keep small results, which onnxruntime's Sigmoid rounds to 0."""
    return scores.op("Neg").op("Exp").op("Add", 1.0).op("Reciprocal")


def expm1(values: Value) -> Value:
    """Return exp(x) - 1, for which ONNX has no operator, without losing a small x."""
    series = values.op("Mul", values.op("Mul", 0.5).op("Add", 1.0))
    is_small = values.op("Abs").op("Less", NEAR_ZERO)
    return is_small.where(series, values.op("Exp").op("Sub", 1.0))


def class_probabilities(scores: Value, n_outputs: int) -> Value:
    """Apply softmax, or make two probabilities of one column of log-odds."""
    if n_outputs == 1:
        return logistic(scores.op("Mul", [-1.0, 1.0]))
    return scores.op("Softmax", axis=1)


def normalised(shares: Value) -> Value:
    """Divide each row by its sum."""
    return shares.op("Div", shares.op("ReduceSum", [1]))


class Link(NamedTuple):
    """What a loss's ``link`` and ``predict`` do, but always to and from a matrix."""

    apply: Callable[[Value, Loss], Value]
    undo: Callable[[Value, int], Value]


def link(answers: Value, loss: Loss) -> Value:
    """Return what ``loss.link`` does with the result of `undo_link`."""
    return _link_of(loss).apply(answers, loss)


def undo_link(scores: Value, loss: Loss, n_outputs: int) -> Value:
    """Return what ``loss.predict`` does, but always as a matrix."""
    return _link_of(loss).undo(scores, n_outputs)


def _link_of(loss: Loss) -> Link:
    for kind in type(loss).__mro__:
        if kind in LINKS:
            return LINKS[kind]
    raise ValueError(f"to_onnx does not know the link of {type(loss).__name__}.")


def _log_odds(probabilities: Value, loss: Loss) -> Value:
    logs = probabilities.op("Max", LEAST_PROBABILITY).op("Log")
    return logs.op("MatMul", [[-1.0], [1.0]]) if loss.parameter == 2 else logs


def _log_means(means: Value, loss: Loss) -> Value:
    return means.op("Max", float(np.finfo(np.float32).tiny)).op("Log")


LINKS: dict[type, Link] = {
    LogLoss: Link(_log_odds, class_probabilities),
    DevianceLoss: Link(_log_means, lambda scores, _: scores.op("Exp")),
    ResidualLoss: Link(lambda answers, _: answers, lambda scores, _: scores),
}


def best_class(shares: Value) -> Value:
    """Return the place of each row's first largest share."""
    return shares.op("ArgMax", axis=1, keepdims=0)


def votes(shares: Value, n_classes: int) -> Value:
    """Return 1 for each row's best class, and 0 for the others."""
    best = shares.op("ArgMax", axis=1, keepdims=1)
    return best.op("Equal", np.arange(n_classes, dtype=np.int64)).cast(np.float64)


def labels(shares: Value, classes: np.ndarray) -> tuple[Value, np.dtype]:
    """Return the best classes, and their type: bool, int64, float64 or else text."""
    classes = np.array(classes.tolist()) if classes.dtype == object else classes
    if (kind := classes.dtype.kind) in "iu" and classes.max() < 2**63:
        classes = classes.astype(np.int64)
    elif kind == "f":
        classes = classes.astype(np.float64)
    elif kind != "b":
        classes = classes.astype(str).astype(object)
    return best_class(shares).look_up(classes), classes.dtype
