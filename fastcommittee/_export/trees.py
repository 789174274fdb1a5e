"""Stumps and decision trees."""

import numpy as np
from sklearn.base import BaseEstimator

from .._core.tables.binning import MISSING
from .._core.trees.walker import LEAF, LEVEL_SET, MISSING_RIGHT
from .._tables.encodings.features import FeatureMap
from .._trees.cart.conversion import as_our_tree, unsupported_reason
from .._trees.cart.estimators import BaseTree
from .._trees.cart.nodes import Nodes
from .._trees.stump.estimator import StumpClassifier
from .._trees.stump.model import NO_LEVEL
from .answer import Answer
from .graph import Value, side_by_side
from .inputs import GraphInputs
from .tree_ensemble import Splits, places_or_last, sum_of_trees


def stump(model: StumpClassifier, inputs: GraphInputs) -> Answer:
    """Convert a stump."""
    split = model._model_
    column = inputs.feature(split.own_features, split.feature).columns(0)
    if split.level == NO_LEVEL:
        if split.column >= 0:
            inputs.allow_for(split.features, np.array([split.threshold]))
        leaves = column.op("Greater", float(split.threshold)).cast(np.int64)
    else:
        leaves = column.op("Equal", float(split.level)).cast(np.int64)
    return Answer(leaves.look_up(split.probabilities))


def tree(model: BaseTree, inputs: GraphInputs) -> Answer:
    """Convert a decision tree."""
    return Answer(leaf_values(model._model_.nodes, model._model_.own_features, inputs))


def foreign_tree(model: BaseEstimator, inputs: GraphInputs) -> Answer:
    """Convert one of scikit-learn's trees, which are bagging's members by default."""
    if reason := unsupported_reason(model):
        name = type(model).__name__
        raise ValueError(f"to_onnx cannot convert a {name} that {reason}.")
    return tree(as_our_tree(model), inputs)


def leaf_values(nodes: Nodes, feature_map: FeatureMap, inputs: GraphInputs) -> Value:
    """Return rows x outputs."""
    is_inner = nodes.features != LEAF
    if not is_inner.any():  # a column is still needed, to count the rows
        rows = inputs.feature(feature_map, 0).columns(0).op("IsNaN").cast(np.int64)
        return rows.look_up(nodes.values[nodes.children[[0, 0]]])
    matrix, features, thresholds = _tested_columns(nodes, is_inner, feature_map, inputs)
    inputs.allow_for(
        feature_map, nodes.thresholds[is_inner & (nodes.kinds != LEVEL_SET)]
    )
    below = nodes.children[is_inner, np.newaxis] + [0, 1]
    numbers = np.where(is_inner, np.cumsum(is_inner) - 1, nodes.children)
    splits = Splits(
        np.zeros(len(features), int),
        features,
        thresholds,
        nodes.kinds[is_inner] != MISSING_RIGHT,
        numbers[below],
        ~is_inner[below],
    )
    return sum_of_trees(matrix, splits, nodes.values)


def _tested_columns(
    nodes: Nodes, is_inner: np.ndarray, feature_map: FeatureMap, inputs: GraphInputs
) -> tuple[Value, np.ndarray, np.ndarray]:
    """Return the numbers and the sets' indicators, and each split's column and threshold."""
    columns, thresholds = nodes.features[is_inner], nodes.thresholds[is_inner]
    is_set, features = nodes.kinds[is_inner] == LEVEL_SET, np.empty(len(columns), int)
    numbers, features[~is_set] = np.unique(columns[~is_set], return_inverse=True)
    width = len(numbers)
    parts = [inputs.matrix(feature_map, numbers.tolist())] if width else []
    for column in np.unique(columns[is_set]).tolist():
        own = is_set & (columns == column)
        sets = nodes.level_sets[thresholds[own].astype(int)]
        n_levels = min(len(feature_map.levels[column]), MISSING)
        bits = np.unpackbits(sets, axis=1, bitorder="little")
        bits = bits[:, [*range(n_levels), MISSING]]
        distinct, places = np.unique(bits, axis=0, return_inverse=True)
        codes = places_or_last(inputs.feature(feature_map, column).columns(0), n_levels)
        parts.append(codes.look_up(distinct.T).cast(np.float64))
        features[own], width = width + places.ravel(), width + len(distinct)
    return side_by_side(parts), features, np.where(is_set, 0.5, thresholds)
