"""scikit-learn's fitted decision trees as ours, with the same predictions."""

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

from ..._base.checks.arguments import FLOAT32_MAX
from ..._core.trees.walker import LEAF, MISSING_LEFT, MISSING_RIGHT, SET_BYTES
from ..._tables.encodings.features import FeatureMap
from ..members import adopt
from .estimators import BaseTree, TreeClassifier, TreeRegressor
from .model import TreeModel
from .nodes import Nodes

# By exact class, since a user's subclass may predict in its own way.
FOREIGN_TREES = (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
NO_SETS = np.empty((0, SET_BYTES), np.uint8)


def as_our_tree(model: BaseEstimator) -> BaseTree | None:
    """Convert a fitted tree, or the constant that stands in for one. None is neither."""
    is_constant = type(model) is DummyClassifier and model.strategy == "prior"
    if not (is_constant or type(model) in FOREIGN_TREES):
        return None
    n_outputs = getattr(model, "n_outputs_", 0)
    if n_outputs == 0 or (n_outputs > 1 and is_classifier(model)):
        return None
    tree = _with_parameters(model)
    if hasattr(model, "feature_names_in_"):
        tree.feature_names_in_ = model.feature_names_in_
    n_columns = int(model.n_features_in_)
    if is_constant:
        nodes, importances = _one_leaf(model), np.zeros(n_columns)
    else:
        nodes = _many_leaves(model)
        importances = np.asarray(model.feature_importances_, np.float64)
    classes = model.classes_ if is_classifier(model) else None
    adopt(
        tree, TreeModel(FeatureMap.plain(n_columns), None, classes, nodes, importances)
    )
    return tree


def _with_parameters(model: BaseEstimator) -> BaseTree:
    """Keep the parameters that ours has too. No prediction depends on them."""
    cls = TreeClassifier if is_classifier(model) else TreeRegressor
    shared = {
        name: value
        for name, value in model.get_params().items()
        if name in cls._constraints and cls._constraints[name].holds(value)
    }
    return cls(**shared)


def _one_leaf(model: DummyClassifier) -> Nodes:
    return Nodes(
        features=np.array([LEAF], np.int32),
        thresholds=np.zeros(1),
        children=np.zeros(1, np.int32),
        kinds=np.zeros(1, np.uint8),
        level_sets=NO_SETS,
        values=np.array([model.class_prior_], np.float64),
    )


def _many_leaves(model: BaseEstimator) -> Nodes:
    """Renumber the nodes, so that the k-th split has the children 2k + 1 and 2k + 2."""
    source = model.tree_
    is_split = source.children_left >= 0
    pairs = np.column_stack([source.children_left, source.children_right])[is_split]
    order = np.append(0, pairs)
    children = (2 * np.cumsum(is_split) - 1)[order]
    is_split = is_split[order]
    leaves = source.value[order[~is_split]].reshape(len(pairs) + 1, -1)
    if is_classifier(model):  # whose pure leaves can share their rows
        leaves, children[~is_split] = _distinct_rows(leaves)
    else:
        children[~is_split] = np.arange(len(leaves))
    kinds = np.where(source.missing_go_to_left[order], MISSING_LEFT, MISSING_RIGHT)
    return Nodes(
        features=np.where(is_split, source.feature[order], LEAF).astype(np.int32),
        thresholds=np.where(is_split, _for_float64(source.threshold[order]), 0),
        children=children.astype(np.int32),
        kinds=(kinds * is_split).astype(np.uint8),
        level_sets=NO_SETS,
        values=np.ascontiguousarray(leaves, np.float64),
    )


def _distinct_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, places = np.unique(values, axis=0, return_inverse=True)
    return distinct, places.ravel()


def _for_float64(thresholds: np.ndarray) -> np.ndarray:
    """Return the largest float64 that, once rounded to float32, is at most each threshold.

    scikit-learn rounds X to float32 before it compares, and our trees do not.
    """
    thresholds = np.clip(thresholds, -FLOAT32_MAX, FLOAT32_MAX)
    low = thresholds.astype(np.float32)
    with np.errstate(over="ignore"):
        low = np.where(low > thresholds, np.nextafter(low, np.float32(-np.inf)), low)
        high = np.nextafter(low, np.float32(np.inf))
    middle = np.minimum((low.astype(np.float64) + high) / 2, FLOAT32_MAX)
    rounds_down = middle.astype(np.float32) == low  # a tie goes to the even one
    return np.where(rounds_down, middle, np.nextafter(middle, -np.inf))
