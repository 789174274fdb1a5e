"""The tree that finds the steps, against a search over every threshold."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from fastcommittee._core.tables.sorted_rows import SortedRows
from fastcommittee._tables.encodings.steps import LEAF_ROWS, MAX_STEPS, best_splits

pytestmark = pytest.mark.kernels


def problem(rng, n_rows, n_targets):
    values = rng.standard_normal((4, n_rows), np.float32)
    values[1] = np.rint(values[1] * 2)  # ties, and zeros of both signs
    y = (
        rng.normal(size=(n_rows, n_targets))
        + np.sin(3 * values[:2].sum(axis=0))[:, None]
    )
    return values, y, rng.uniform(0.1, 1, n_rows)


@pytest.mark.parametrize("n_targets", [1, 8])
def test_the_best_split_is_that_of_the_twin(rng, n_targets):
    values, y, weights = problem(rng, 60, n_targets)

    def error(rows):
        mean = np.average(y[rows], axis=0, weights=weights[rows])
        return weights[rows] @ ((y[rows] - mean) ** 2).sum(axis=1)

    expected = max(
        (error(slice(None)) - error(left) - error(~left), column, left.sum())
        for column, own in enumerate(values)
        for left in own <= np.unique(own)[:, None]
        if 5 <= left.sum() <= 55
    )
    found = SortedRows(values, y, weights).best_split(0, 60, 5)
    assert found[:3] == pytest.approx(expected)
    assert (values[found[1]] <= found[3]).sum() == found[2]


@pytest.mark.parametrize(("n_targets", "least_gain"), [(1, 0.0), (1, 6.0), (3, 8.0)])
def test_the_tree_is_scikit_learns(rng, n_targets, least_gain):
    values, y, weights = problem(rng, 900, n_targets)
    tree = DecisionTreeRegressor(
        max_leaf_nodes=MAX_STEPS + 1,
        min_samples_leaf=LEAF_ROWS,
        min_impurity_decrease=least_gain / weights.sum() / n_targets,
    )
    nodes = tree.fit(values.T, y, weights).tree_
    expected = np.column_stack([nodes.feature, nodes.threshold])[nodes.feature >= 0]
    found = best_splits(values, y, weights, least_gain)
    assert len(found) > 2
    np.testing.assert_allclose(sorted(found), sorted(expected.tolist()), atol=1e-6)


def test_what_would_read_out_of_bounds_is_refused(rng):
    values, y, weights = problem(rng, 20, 9)
    with pytest.raises(ValueError, match="1 to 8 targets"):
        SortedRows(values, y, weights)
    with pytest.raises(ValueError, match="for each row"):
        SortedRows(values, y[:9, :1], weights[:9])
    rows = SortedRows(values, y[:, :1], weights)
    with pytest.raises(ValueError, match="node is out of range"):
        rows.best_split(0, 21, 1)
    with pytest.raises(ValueError, match="column is out of range"):
        rows.divide(0, 20, 4, 5)
    assert rows.best_split(3, 4, 5)[0] == 0
