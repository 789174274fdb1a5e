"""The grower and the walker against plain NumPy."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import xlogy
from table_reference import read_features

from fastcommittee._core.tables.binning import MISSING
from fastcommittee._core.trees.grower import GrowthData, NodeGrower
from fastcommittee._core.trees.walker import (
    LEAF,
    LEVEL_SET,
    MISSING_RIGHT,
    RowBlock,
    Walker,
)
from fastcommittee._tables.encodings.binning import bin_matrix
from fastcommittee._trees.cart.nodes import Nodes

pytestmark = pytest.mark.kernels

TASKS = [
    ("gini", 2),
    ("gini", 5),
    ("entropy", 2),
    ("entropy", 11),
    ("squared_error", 1),
    ("squared_error", 3),
    ("poisson", 1),
    ("poisson", 2),
]


class Case:
    """Columns of many values, few, one, some missing, and five levels."""

    def __init__(self, rng, criterion, n_outputs, n_rows=90, categories=(4,)):
        X = rng.normal(size=(n_rows, 5))
        X[:, 1], X[:, 2], X[:, 4] = X[:, 1].round(), 1, rng.integers(5, size=n_rows)
        signal = X[:, 0] + X[:, 1] * X[:, 3] + np.sin(2 * X[:, 4])
        X[rng.random(n_rows) < 0.2, 3] = X[rng.random(n_rows) < 0.1, 4] = np.nan
        self.criterion, self.n_outputs = criterion, n_outputs
        y = signal[:, None] + rng.normal(size=(n_rows, n_outputs))
        if criterion in ("gini", "entropy"):
            y = (np.floor(y[:, 0] / 2) % n_outputs).astype(np.int32)
        elif criterion == "poisson":
            y = np.maximum(y, 0).round()
        self.y, self.Y = y, np.eye(n_outputs)[y] if y.ndim == 1 else y
        self.weights = rng.random(n_rows) * (rng.random(n_rows) < 0.9)
        rows = read_features(X, list(categories))
        self.X = rows.matrix
        self.table = bin_matrix(rows, None, 255)

    def problem(self, **changes):
        bins = self.table.bins
        arguments = {
            "codes": self.table.codes,
            "thresholds": bins.thresholds,
            "starts": bins.starts,
            "is_category": bins.is_category.view(np.uint8),
            "targets": self.y,
            "n_outputs": self.n_outputs,
            "criterion": self.criterion,
        }
        return GrowthData(**arguments | changes)

    def grower(self, **changes):
        arguments = {
            "weights": self.weights,
            "columns": np.arange(5, dtype=np.int32),
            "max_depth": 99,
            "min_leaf": 1,
            "max_features": 5,
            "seed": 0,
        }
        return NodeGrower(self.problem(), **arguments | changes)

    def grow(self, budget=10**9, **changes):
        grower = self.grower(**changes)
        while not grower.advance(budget):
            pass
        *arrays, gains = grower.result()
        return Nodes(*arrays), gains

    def mean(self, rows):
        return np.average(self.Y[rows], axis=0, weights=self.weights[rows])

    def loss(self, rows):
        mean, weights = self.mean(rows), self.weights[rows]
        if self.criterion in ("gini", "squared_error"):
            return weights @ ((self.Y[rows] - mean) ** 2).sum(axis=1)
        if self.criterion == "poisson" and not mean.all():
            return np.inf
        return -weights.sum() * xlogy(mean, mean).sum()

    def partitions(self, rows):
        """Yield which rows go right, for every split that the search must consider."""
        for place, column in enumerate(self.X[rows].T):
            values = np.unique(column[~np.isnan(column)])
            if not self.table.bins.is_category[place]:
                rights = [column > value for value in values]
            else:
                choices = product([False, True], repeat=len(values))
                rights = [np.isin(column, values[list(one)]) for one in choices if one]
            for right in rights:
                yield from (right, right | np.isnan(column))

    def least_loss(self, rows, min_leaf):
        losses = [
            self.loss(rows[right]) + self.loss(rows[~right])
            for right in self.partitions(rows)
            if min(right.sum(), (~right).sum()) >= min_leaf
        ]
        return min(losses, default=np.inf)


def goes_right(nodes, node, X):
    column, threshold = X[:, nodes.features[node]], nodes.thresholds[node]
    if nodes.kinds[node] == LEVEL_SET:
        sides = np.unpackbits(nodes.level_sets[int(threshold)], bitorder="little")
        return sides[np.nan_to_num(column, nan=MISSING).astype(int)] == 1
    return np.where(
        np.isnan(column), nodes.kinds[node] == MISSING_RIGHT, column > threshold
    )


def visits(nodes, X, rows):
    """Yield each node with its depth and its rows."""
    pending = [(0, 0, rows)]
    while pending:
        yield (visit := pending.pop())
        node, depth, rows = visit
        if nodes.features[node] != LEAF:
            right, child = goes_right(nodes, node, X[rows]), nodes.children[node]
            pending += [
                (child, depth + 1, rows[~right]),
                (child + 1, depth + 1, rows[right]),
            ]


@pytest.mark.parametrize(("max_depth", "min_leaf"), [(99, 1), (3, 6)])
@pytest.mark.parametrize(("criterion", "n_outputs"), TASKS)
def test_every_split_is_the_best(isa, rng, criterion, n_outputs, max_depth, min_leaf):
    # An order of the levels holds the best split only for two classes or one output, and
    # only if no cut is ruled out.
    is_exact = (criterion, n_outputs) in [
        ("gini", 2),
        ("entropy", 2),
        ("squared_error", 1),
    ]
    case = Case(rng, criterion, n_outputs, 60, [4] * (is_exact and min_leaf == 1))
    nodes, gains = case.grow(max_depth=max_depth, min_leaf=min_leaf)
    nodes.check_stored(5, n_outputs)
    expected = np.zeros(5)
    for node, depth, rows in visits(nodes, case.X, np.flatnonzero(case.weights)):
        least = case.least_loss(rows, min_leaf)
        assert depth <= max_depth
        assert len(rows) >= min_leaf
        if nodes.features[node] == LEAF:
            assert_allclose(nodes.values[nodes.children[node]], case.mean(rows))
            is_pure = (case.Y[rows] == case.Y[rows[0]]).all()
            assert is_pure or depth == max_depth or least == np.inf
            continue
        right = goes_right(nodes, node, case.X[rows])
        loss = case.loss(rows[right]) + case.loss(rows[~right])
        assert loss == pytest.approx(least, abs=1e-9)
        expected[nodes.features[node]] += case.loss(rows) - loss
    assert_allclose(gains / gains.sum(), expected / expected.sum(), atol=1e-9)


@pytest.mark.parametrize(("criterion", "n_outputs"), TASKS)
def test_where_growth_pauses_has_no_say(isa, rng, criterion, n_outputs):
    case = Case(rng, criterion, n_outputs, 2500)
    whole, paused = (case.grow(budget, max_features=2) for budget in (10**9, 1))
    np.testing.assert_equal(vars(whole[0]), vars(paused[0]))
    assert_array_equal(whole[1], paused[1])
    assert len(whole[0].level_sets) > 16  # so more room had to be made


@pytest.mark.parametrize("n_rows", [1, 3, 4, 129, 700])
@pytest.mark.parametrize("is_plain", [False, True])
@pytest.mark.parametrize("width", [1, 2, 3, 8, 19])
def test_rows_reach_their_leaves(isa, rng, n_rows, is_plain, width):
    case = Case(rng, "squared_error", 1, 700, [] if is_plain else [4])
    nodes, X, columns = case.grow()[0], case.X[:n_rows].copy(), None
    X = given = np.nan_to_num(X) if is_plain else X
    if not is_plain and width > 2:
        given, columns = X[:, ::-1].copy(), np.arange(5, dtype=np.int32)[::-1].copy()
    leaves = np.empty(n_rows, int)
    for node, _, rows in visits(nodes, X, np.arange(n_rows)):
        leaves[rows] = node
    assert_array_equal(RowBlock(given).leaves(nodes.walker, columns), leaves)
    values, sums = rng.normal(size=(len(nodes.values), width)), np.ones((n_rows, width))
    RowBlock(given).add(nodes.walker, columns, values, sums)
    assert_array_equal(sums, 1 + values[nodes.children[leaves]])


def ints(*values):
    return np.array(values, np.int32)


def walker(
    features=(0, -1, -1), threshold=0.0, children=(1, 0, 1), kind=0, sets=(1, 32)
):
    kinds = np.full(3, kind, np.uint8)
    level_sets = np.full(sets, 0x80, np.uint8)
    return Walker(
        ints(*features), np.full(3, threshold), ints(*children), kinds, level_sets
    )


def test_any_number_can_meet_a_level_set(isa):
    X = np.array([[7.0, 8, -1, 255, 1e300, np.inf, -np.inf, np.nan]]).T.copy()
    assert_array_equal(
        RowBlock(X).leaves(walker(kind=LEVEL_SET), None), [2, 1] + [2] * 6
    )


@pytest.mark.parametrize(
    "damage",
    [
        {"children": (0, 0, 1)},
        {"children": (2, 0, 1)},
        {"children": (-1, 0, 1)},
        {"children": (1, -1, 1)},
        {"children": (1, 0)},
        {"features": (0, 0, -1), "children": (1, 1, 0)},
        {"features": (-2, -1, -1)},
        {"features": (2**30, -1, -1)},
        {"kind": 3},
        {"kind": LEVEL_SET, "threshold": 1.0},
        {"kind": LEVEL_SET, "threshold": -1.0},
        {"kind": LEVEL_SET, "threshold": np.nan},
        {"sets": (1, 31)},
    ],
)
def test_a_damaged_tree_is_refused(damage):
    with pytest.raises(ValueError, match="tree"):
        walker(**damage)


@pytest.mark.parametrize(
    "call",
    [
        lambda rows: RowBlock(np.ones((0, 1))),
        lambda rows: rows.leaves(walker(features=(2, -1, -1)), None),
        lambda rows: rows.leaves(walker(features=(1, -1, -1)), ints(0)),
        lambda rows: rows.leaves(walker(), ints(2)),
        lambda rows: rows.add(walker(), None, np.ones((1, 1)), np.ones((3, 1))),
        lambda rows: rows.add(walker(), None, np.ones((2, 2)), np.ones((3, 1))),
        lambda rows: rows.add(walker(), None, np.ones((2, 1)), np.ones((2, 1))),
    ],
)
def test_the_walker_refuses_arrays_that_do_not_fit(call):
    with pytest.raises(ValueError, match=r"tree|Expected"):
        call(RowBlock(np.ones((3, 2))))


@pytest.mark.parametrize(
    "call",
    [
        lambda case: case.problem(targets=case.y[1:]),
        lambda case: case.problem(targets=case.y + 1),
        lambda case: case.problem(n_outputs=5000),
        lambda case: case.problem(thresholds=np.ones(3)),
        lambda case: case.problem(is_category=np.ones(4, np.uint8)),
        lambda case: case.problem(criterion="poisson", targets=np.ones((90, 1))),
        lambda case: case.grower(weights=np.ones(3)),
        lambda case: case.grower(weights=np.zeros(90)),
        lambda case: case.grower(weights=np.full(90, np.inf)),
        lambda case: case.grower(columns=ints(0, 1, 2, 3, 5)),
        lambda case: case.grower(min_leaf=0),
        lambda case: case.grower(max_features=6),
    ],
)
def test_the_grower_refuses_arrays_that_do_not_fit(rng, call):
    case = Case(rng, "gini", 2)
    with pytest.raises(ValueError, match=r"tree|Expected|must|needs"):
        call(case)


@pytest.mark.parametrize("min_leaf", [1, 6])
@pytest.mark.parametrize(("criterion", "n_outputs"), TASKS)
def test_random_splits_part_the_rows_that_they_were_scored_on(
    isa, rng, criterion, n_outputs, min_leaf
):
    case = Case(rng, criterion, n_outputs, 200)
    nodes, gains = case.grow(is_random=True, min_leaf=min_leaf, max_features=2)
    nodes.check_stored(5, n_outputs)
    expected = np.zeros(5)
    for node, _, rows in visits(nodes, case.X, np.flatnonzero(case.weights)):
        assert len(rows) >= min_leaf
        if nodes.features[node] == LEAF:
            assert_allclose(nodes.values[nodes.children[node]], case.mean(rows))
            is_pure = (case.Y[rows] == case.Y[rows[0]]).all()
            assert is_pure or min_leaf > 1 or criterion == "poisson"
            continue
        right = goes_right(nodes, node, case.X[rows])
        loss = case.loss(rows[right]) + case.loss(rows[~right])
        expected[nodes.features[node]] += case.loss(rows) - loss
    assert_allclose(gains / gains.sum(), expected / expected.sum(), atol=1e-9)


@pytest.mark.parametrize("column", [1, 3, 4])
def test_any_split_may_be_drawn(rng, column):
    case = Case(rng, "squared_error", 1, 300)
    case.X[:, 3] = case.X[:, 3].clip(-1, 1).round()
    case.table = bin_matrix(read_features(case.X, [4]), None, 255)
    case.X, case.weights = read_features(case.X, [4]).matrix, np.ones(300)
    settings = {"columns": ints(column), "max_features": 1, "max_depth": 1}
    drawn = set()
    for seed in range(1500):
        nodes, _ = case.grow(is_random=True, seed=seed, **settings)
        right = goes_right(nodes, 0, case.X[:, [column]])
        drawn.add((right ^ right[0]).tobytes())
    n_values = len(np.unique(case.X[:, 1]))
    # Two thresholds with missing values on either side, or apart; any set of 5 + 1 levels.
    assert len(drawn) == {1: n_values - 1, 3: 2 * 2 + 1, 4: 2**5 - 1}[column]
