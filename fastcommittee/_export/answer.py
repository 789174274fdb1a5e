"""What a converter returns, and the graph's outputs that are made of it."""

from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from . import links
from .graph import Output, Value


class Answer(NamedTuple):
    """A model's results, each a float64 matrix with a row for each row of X.

    Attributes
    ----------
    values
        The predictions, or the classes' probabilities or votes.
    raw
        Outputs that had to be divided by their sum to make probabilities, if any.
    scores
        The decision function of a classifier that has no probabilities.
    is_multilabel
        Whether each probability stands alone.
    votes
        What the label is the largest of, if not the values.
    """

    values: Value
    raw: Value | None = None
    scores: Value | None = None
    is_multilabel: bool = False
    votes: Value | None = None


def outputs_of(model: BaseEstimator, answer: Answer) -> dict[str, Output]:
    """Name the outputs, and shape them as the model's methods do."""
    if not is_classifier(model):
        return {"prediction": _flat_if_single(answer.values, model._n_targets_)}
    n_classes = len(model.classes_)
    label: Output
    if answer.is_multilabel:
        label = answer.values.op("Greater", 0.5).cast(np.int64), np.int64, [n_classes]
    else:
        label = *links.labels(answer.votes or answer.values, model.classes_), []
    if answer.scores is not None:
        n_scores = n_classes if n_classes > 2 else 1
        return {"label": label, "scores": _flat_if_single(answer.scores, n_scores)}
    return {"label": label, "probabilities": (answer.values, np.float64, [n_classes])}


def _flat_if_single(matrix: Value, width: int) -> Output:
    if width == 1:
        return matrix.columns(0), np.float64, []
    return matrix, np.float64, [width]
