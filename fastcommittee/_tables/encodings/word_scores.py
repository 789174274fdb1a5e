"""The linear score of a text for each target: ridge regression by the delta rule."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from ..._base.data.folds import make_folds
from ..._base.data.training_data import TrainingData
from ..._core.networks.data import Inputs, Targets
from ..._core.networks.learner import Learner, Rule
from ..._core.networks.network import Network
from ..._core.networks.sparse_linear import is_sparse_linear, train_sparse_linear
from ..._core.networks.training import train
from ..columns.words import Documents
from .cross_fitting import cross_fit
from .target_means import EncoderData, standardised

EPOCHS = 5
RATE = 0.25  # at the start; with rows and a bias of length 1, a rate of 1 is unstable
PENALTY = 0.5  # on the squared weights, against the sum of the squared errors
MAX_CLASSES = 64
INNER_FOLDS = 5
LEAST_PARTS = 4  # with fewer, leaving two out would leave too little


def commonest_classes(counts: np.ndarray) -> np.ndarray:
    """List the classes that get a score, the commonest first. Of two, the rarer will do."""
    order = np.argsort(-counts, kind="stable")
    return order[1:] if len(order) == 2 else order[:MAX_CLASSES]


def _for_words(data: TrainingData) -> TrainingData:
    """Give each class a target, where the means have only a few sums of them."""
    if not isinstance(data, EncoderData) or data.class_codes is None:
        return data
    scored = commonest_classes(np.bincount(data.class_codes))
    y = standardised(data.class_codes[:, np.newaxis] == scored)
    return replace(data, y=y, class_codes=None)


def term_weights(
    data: TrainingData, documents: Documents, rows: np.ndarray
) -> np.ndarray:
    """Return (terms + a bias) x targets from some rows, about their mean."""
    data = _for_words(data)
    shape = documents.tf_idf.shape[1], data.y.shape[1]
    weights = data.relative_weights
    mean = np.average(data.y[rows], axis=0, weights=weights[rows])
    rows = rows[documents.has_terms[rows] & (weights[rows] > 0)].astype(np.int32)
    if not len(rows):
        return np.zeros((shape[0] + 1, shape[1]), np.float16)
    weights = weights[rows] / weights[rows].max()
    n_rows = weights.sum() ** 2 / (weights**2).sum()  # as many of equal weight would do
    network = Network(shape, "identity", "identity", "squared_error")
    learner = Learner(
        Rule(
            network,
            weight_decay=PENALTY / n_rows,
            shuffle=True,
            schedule="cosine",
            period=EPOCHS,
        ),
        Inputs(documents.tf_idf),
        Targets(np.ascontiguousarray(data.y - mean, np.float32)),
        rows,
        rate=RATE * n_rows / len(rows),
        max_epochs=EPOCHS,
        chances=weights if weights.min() < 1 else None,
    )
    step = train_sparse_linear if is_sparse_linear(learner) else train
    while learner.state == "running":
        step(learner)
    # Three digits are far finer than the weights' own noise.
    return np.vstack(network.views(learner.arrays[0])).astype(np.float16)


def cross_fitted_scores(
    data: TrainingData, documents: Documents, folds: Sequence[np.ndarray]
) -> Iterator[np.ndarray]:
    """Yield each fold's rows x targets, from its other rows and other groups alone."""
    data = _for_words(data)
    parts = _held_out_parts(data, folds)
    if parts is None:

        def predict(others: np.ndarray, own: np.ndarray) -> np.ndarray:
            return documents[own].scores(term_weights(data, documents, others))

        for rows in folds:
            splits = make_folds(data, rows, INNER_FOLDS, 0, adapts=True)
            yield cross_fit(splits, data.y.shape, predict)[rows]
        return
    # A model that has seen neither part i nor part j scores i for fold j, and j for i.
    by_fold = np.zeros((len(folds), *data.y.shape), np.float32)
    members = [np.flatnonzero(parts == i) for i in range(len(folds))]
    texts = [documents[rows] for rows in members]
    for i, j in combinations(range(len(folds)), 2):
        weights = term_weights(data, documents, folds[i][parts[folds[i]] != j])
        by_fold[j, members[i]] = texts[i].scores(weights)
        by_fold[i, members[j]] = texts[j].scores(weights)
    yield from (scores[rows] for scores, rows in zip(by_fold, folds, strict=True))


def _held_out_parts(
    data: TrainingData, folds: Sequence[np.ndarray]
) -> np.ndarray | None:
    """Return the fold that holds each row out, if just one does and groups stay whole."""
    if len(folds) < LEAST_PARTS:
        return None
    parts, n_holders = np.zeros((2, len(data)), int)
    for fold, rows in enumerate(folds):
        is_held = np.bincount(rows, minlength=len(data)) == 0
        parts[is_held] = fold
        n_holders += is_held
    if (n_holders != 1).any() or 3 * np.bincount(parts).max() > len(data):
        return None
    if data.groups is None:
        return parts
    _, firsts, groups = np.unique(data.groups, return_index=True, return_inverse=True)
    return parts if (parts == parts[firsts][groups]).all() else None
