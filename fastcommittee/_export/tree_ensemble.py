"""Trees of any kind as ONNX's TreeEnsemble, which compares float64 with float64.

Every test is a threshold. One of a set of levels gets a column of 0 and 1 to itself, since
onnxruntime would copy the subtree below it for each member of the set.
"""

from typing import NamedTuple

import numpy as np

from .graph import Value, as_tensor


class Splits(NamedTuple):
    """The inner nodes of some trees, tree after tree and each root first.

    Attributes
    ----------
    trees, features, thresholds, missing_left : ndarray of shape (n_nodes,)
        A row goes left if its feature is at most the threshold. Trees count from 0.
    children, is_leaf : ndarray of shape (n_nodes, 2)
        A child is a node or, if it is a leaf, a row of the values.
    """

    trees: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    missing_left: np.ndarray
    children: np.ndarray
    is_leaf: np.ndarray


def sum_of_trees(matrix: Value, splits: Splits, values: np.ndarray) -> Value:
    """Return rows x outputs in float64, for values that are leaves x outputs."""
    rows = splits.children[splits.is_leaf]
    if values.shape[1] == 1:
        return _tree_ensemble(matrix, splits, values[rows, 0], np.zeros_like(rows))
    # The operator's leaves hold one number each, so each tree gives its leaf's row.
    used, places = np.unique(rows, return_inverse=True)
    owners = splits.trees[np.nonzero(splits.is_leaf)[0]]
    found = _tree_ensemble(matrix, splits, places, owners).cast(np.int64)
    by_tree = found.look_up(values[used]).cast(np.float64)
    return by_tree.op("ReduceSum", [1], keepdims=0)


def _tree_ensemble(
    matrix: Value, splits: Splits, weights: np.ndarray, targets: np.ndarray
) -> Value:
    children, is_leaf = splits.children.astype(np.int64), splits.is_leaf.astype(int)
    children[splits.is_leaf] = np.arange(len(weights))
    # onnxruntime 1.21 to 1.23 take a root for a leaf if its children have the same number,
    # even if one is a node. So such a leaf gives way to a copy, numbered past all the nodes.
    clashes = splits.is_leaf & (children[:, :1] == children[:, 1:])
    leaves = np.append(np.arange(len(weights)), children[clashes])
    children[clashes] = np.arange(len(weights), len(leaves))
    weights, targets = weights[leaves], targets[leaves]
    return matrix.op(
        "TreeEnsemble",
        n_targets=int(targets.max()) + 1,
        tree_roots=np.flatnonzero(np.diff(splits.trees, prepend=-1)).tolist(),
        nodes_featureids=splits.features.tolist(),
        nodes_modes=as_tensor(np.zeros(len(children), np.uint8)),  # BRANCH_LEQ
        nodes_splits=as_tensor(splits.thresholds.astype(np.float64)),
        nodes_missing_value_tracks_true=splits.missing_left.astype(int).tolist(),
        nodes_truenodeids=children[:, 0].tolist(),
        nodes_falsenodeids=children[:, 1].tolist(),
        nodes_trueleafs=is_leaf[:, 0].tolist(),
        nodes_falseleafs=is_leaf[:, 1].tolist(),
        leaf_targetids=targets.tolist(),
        leaf_weights=as_tensor(weights.astype(np.float64)),
    )


def places_or_last(codes: Value, last: int) -> Value:
    """Turn float64 codes into places in a table, with NaN and any higher one at the last."""
    return codes.op("Less", float(last)).where(codes, float(last)).cast(np.int64)
