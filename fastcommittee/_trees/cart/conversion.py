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

from ..._core.tables.binning import float32_edges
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

# What a tree may hold, since it is either converted or has no say in a prediction. Anything
# else, as a later release may add, must be unset: None, or for the nodes all zeros.
KNOWN_ATTRIBUTES = {
    *("criterion", "splitter", "max_depth", "min_samples_split", "min_samples_leaf"),
    *("min_weight_fraction_leaf", "max_features", "max_leaf_nodes", "random_state"),
    *("min_impurity_decrease", "class_weight", "ccp_alpha", "monotonic_cst"),
    "categorical_features",  # whose effect, if any, shows in is_categorical_
    *("n_features_in_", "feature_names_in_", "n_outputs_", "classes_", "n_classes_"),
    *("max_features_", "tree_", "_metadata_request"),
    *("strategy", "_strategy", "constant", "sparse_output_", "class_prior_"),
}
KNOWN_ARRAYS = {"max_depth", "node_count", "nodes", "values"}
KNOWN_NODE_FIELDS = {
    *("left_child", "right_child", "feature", "threshold", "missing_go_to_left"),
    *("impurity", "n_node_samples", "weighted_n_node_samples"),
}


def is_foreign_tree(model: object) -> bool:
    """Tell whether this is one of scikit-learn's trees, or the constant in place of one."""
    return type(model) in (*FOREIGN_TREES, DummyClassifier)


def unsupported_reason(model: BaseEstimator) -> str | None:
    """Say why a foreign tree cannot be converted, as what follows "a tree that"."""
    n_outputs = getattr(model, "n_outputs_", 0)
    if n_outputs == 0:
        return "is unfitted"
    if n_outputs > 1 and is_classifier(model):
        return "has several columns of labels"
    if getattr(model, "is_categorical_", None) is not None:
        return "has categorical_features"
    if unknown := _unknown_parts(model):
        return f"holds {', '.join(unknown)} (unknown to fastcommittee)"
    if type(model) is DummyClassifier and model.strategy != "prior":
        return f"has the strategy {model.strategy!r}"
    return None


def _unknown_parts(model: BaseEstimator) -> list[str]:
    """Name what is set in a tree, and might bear on its predictions."""
    unknown = [
        name
        for name, value in vars(model).items()
        if name not in KNOWN_ATTRIBUTES and value is not None
    ]
    if type(model) is DummyClassifier:
        return unknown
    state = model.tree_.__getstate__()
    splits = state["nodes"][state["nodes"]["left_child"] >= 0]
    fields = [name for name in splits.dtype.names if name not in KNOWN_NODE_FIELDS]
    unknown += [f"tree_.{name}" for name in state if name not in KNOWN_ARRAYS]
    return unknown + [f"tree_.{name}" for name in fields if splits[name].any()]


def as_our_tree(model: BaseEstimator) -> BaseTree:
    """Convert a foreign tree that has no `unsupported_reason`."""
    tree = _with_parameters(model)
    if hasattr(model, "feature_names_in_"):
        tree.feature_names_in_ = model.feature_names_in_
    n_columns = int(model.n_features_in_)
    if type(model) is DummyClassifier:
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
    # scikit-learn rounds X to float32 before it compares, and our trees do not.
    thresholds = float32_edges(source.threshold[order])
    return Nodes(
        features=np.where(is_split, source.feature[order], LEAF).astype(np.int32),
        thresholds=np.where(is_split, thresholds, 0),
        children=children.astype(np.int32),
        kinds=(kinds * is_split).astype(np.uint8),
        level_sets=NO_SETS,
        values=np.ascontiguousarray(leaves, np.float64),
    )


def _distinct_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, places = np.unique(values, axis=0, return_inverse=True)
    return distinct, places.ravel()
