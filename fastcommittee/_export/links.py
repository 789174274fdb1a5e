"""From raw scores to predictions, and from probabilities to labels, all in float64."""

import numpy as np

from .._base.losses import LogLoss, Loss
from .._base.losses.base import DevianceLoss, ResidualLoss
from .graph import Value


def logistic(scores: Value) -> Value:
    """Keep small results, which onnxruntime's Sigmoid rounds to 0."""
    return scores.op("Neg").op("Exp").op("Add", 1.0).op("Reciprocal")


def class_probabilities(scores: Value, n_outputs: int) -> Value:
    """Apply softmax, or make two probabilities of one column of log-odds."""
    if n_outputs == 1:
        return logistic(scores.op("Mul", [-1.0, 1.0]))
    return scores.op("Softmax", axis=1)


def normalised(shares: Value) -> Value:
    """Divide each row by its sum."""
    return shares.op("Div", shares.op("ReduceSum", [1]))


def undo_link(scores: Value, loss: Loss, n_outputs: int) -> Value:
    """Return what ``loss.predict`` does, but always as a matrix."""
    if isinstance(loss, LogLoss):
        return class_probabilities(scores, n_outputs)
    if isinstance(loss, DevianceLoss):
        return scores.op("Exp")
    if isinstance(loss, ResidualLoss):
        return scores
    raise ValueError(f"to_onnx does not know the link of {type(loss).__name__}.")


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
