"""Boosted trees, whose tests of codes become tests of the numbers that were binned."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from .._boosting.gradient.base import BoostedTrees
from .._boosting.gradient.booster import Boosted
from .._boosting.gradient.inputs import TreeInputs
from .._core.tables.binning import MISSING
from .._trees.boosted.complete import CompleteTrees
from . import links
from .answer import Answer
from .graph import Value, side_by_side, total
from .inputs import GraphInputs
from .tree_ensemble import Splits, places_or_last, sum_of_trees

ROW_VALUES = 1024  # trees x outputs that a runtime holds for each row at one time


class Binned(NamedTuple):
    """Float64 rows x 1 whose code is the number of thresholds below it, or NaN for `MISSING`."""

    numbers: Value
    thresholds: np.ndarray


def boosted_trees(model: BoostedTrees, inputs: GraphInputs) -> Answer:
    """Convert the classifier or the regressor."""
    column = cache(partial(binned, model._inputs_, inputs))
    parts = model._model_.parts
    scores = side_by_side([raw_scores(part, column) for part in parts])
    return Answer(links.undo_link(scores, parts[0].loss, model._n_outputs))


def binned(own: TreeInputs, inputs: GraphInputs, place: int) -> Binned:
    """Return what one column of ``own.codes`` is made from."""
    features = own.features
    if place >= features.n_features:
        means = own.means[place - features.n_features]
        levels = inputs.feature(features, means.column)
        if means.column in own.coded_numbers:
            places = inputs.places_among(levels, own.coded_numbers[means.column])
        else:
            places = places_or_last(levels, len(means.means) - 1)
        return Binned(places.look_up(means.means), means.thresholds)
    numbers, thresholds = inputs.feature(features, place), own.bins.thresholds_of(place)
    if place not in features.levels:
        inputs.allow_for(features, thresholds)
    if len(features.levels.get(place, ())) > (n_bins := len(thresholds) + 1):
        numbers = numbers.op("Less", float(n_bins)).where(numbers, np.nan)
    return Binned(numbers, thresholds)


def raw_scores(boosted: Boosted, column: Callable[[int], Binned]) -> Value:
    """Return rows x outputs. ``column`` is called for each column of codes that is used."""
    scale, offset = boosted.scaling.scale, boosted.scaling.offset
    start = boosted.start.astype(np.float64) * scale + offset
    return (
        complete_trees(boosted.trees, column).op("Mul", float(scale)).op("Add", start)
    )


def complete_trees(trees: CompleteTrees, column: Callable[[int], Binned]) -> Value:
    """Return the sum of the trees, as rows x outputs."""
    n_trees, n_outputs, n_leaves = trees.values.shape
    tests, varies = _tests_by_node(trees), _varying_nodes(trees.values)
    is_kept = varies[:, : n_leaves - 1].copy()
    is_kept[:, 0] = True
    # A root that parts nothing makes any test, of a column that is needed anyway.
    needed = tests[varies[:, : n_leaves - 1]]
    tests[~varies[:, 0], 0] = needed[0] if len(needed) else (0, 0, MISSING)
    distinct, places = _distinct_tests(tests[is_kept])
    matrix, *by_test = _as_thresholds(distinct, column)
    by_node = np.zeros(is_kept.shape, int)
    by_node[is_kept] = places
    step = n_trees if n_outputs == 1 else ROW_VALUES // n_outputs + 1
    sums = []
    for first in range(0, n_trees, step):
        some = slice(first, first + step)
        owners, children, is_leaf = _link_nodes(is_kept[some])
        features, thresholds, missing_left = (
            array[by_node[some][is_kept[some]]] for array in by_test
        )
        splits = Splits(owners, features, thresholds, missing_left, children, is_leaf)
        values = trees.values[some].transpose(0, 2, 1).reshape(-1, n_outputs)
        sums.append(sum_of_trees(matrix, splits, values))
    return total(sums)


def _tests_by_node(trees: CompleteTrees) -> np.ndarray:
    """Return trees x inner nodes x 3, which for a symmetric tree repeats a level's test."""
    n_tests, n_leaves = trees.tests.shape[1], trees.values.shape[2]
    repeats = 1 if n_tests == n_leaves - 1 else 2 ** np.arange(n_tests)
    return np.repeat(trees.tests, repeats, axis=1)


def _varying_nodes(values: np.ndarray) -> np.ndarray:
    """Tell for each tree and inner node whether the leaves below it differ."""
    steps = (np.diff(values, axis=2, prepend=values[..., :1]) != 0).any(axis=1)
    counts, n_leaves = np.cumsum(steps, axis=1), values.shape[2]
    spans = [n_leaves >> level for level in range(n_leaves.bit_length() - 1)]
    return np.hstack([counts[:, ::n] != counts[:, n - 1 :: n] for n in spans])


def _link_nodes(is_kept: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the kept nodes' trees and children. A dropped node becomes its first leaf."""
    n_leaves = is_kept.shape[1] + 1
    trees, nodes = np.nonzero(is_kept)
    own, below = trees[:, np.newaxis], np.c_[2 * nodes + 1, 2 * nodes + 2]
    numbers = np.full((len(is_kept), 2 * n_leaves - 1), -1)
    numbers[trees, nodes] = np.arange(len(nodes))
    spans = [n_leaves >> level for level in range(n_leaves.bit_length())]
    first_leaves = np.concatenate([np.arange(0, n_leaves, n) for n in spans])
    is_leaf = numbers[own, below] < 0
    rows = own * n_leaves + first_leaves[below]
    return trees, np.where(is_leaf, rows, numbers[own, below]), is_leaf


def _distinct_tests(tests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keys = tests.astype(np.int64) @ [1 << 16, 1 << 8, 1]
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return tests[firsts], places


def _as_thresholds(
    tests: np.ndarray, column: Callable[[int], Binned]
) -> tuple[Value, np.ndarray, np.ndarray, np.ndarray]:
    """Return a matrix, and each test's column in it, threshold and side for NaN.

    A range of codes that has no end is a threshold. Any other gets a column of 0 and 1.
    """
    used, features = np.unique(tests[:, 0], return_inverse=True)
    columns = [column(place) for place in used.tolist()]
    # Code c holds the numbers above edges[c], up to edges[c + 1].
    edges = np.full((len(used), MISSING + 2), np.inf)
    edges[:, 0] = -np.inf
    for own, (_, thresholds) in zip(edges, columns, strict=True):
        own[1 : len(thresholds) + 1] = thresholds
    lows, highs = edges[features, tests[:, 1]], edges[features, tests[:, 2] + 1]
    matrix = side_by_side([numbers for numbers, _ in columns])
    if (has_end := highs < np.inf).any():
        numbers = matrix.columns(features[has_end])
        is_above = numbers.op("Greater", lows[has_end])
        is_within = is_above.op("And", numbers.op("LessOrEqual", highs[has_end]))
        matrix = side_by_side([matrix, is_within.cast(np.float64)])
        features[has_end], lows[has_end] = len(used) + np.arange(has_end.sum()), 0.5
    return matrix, features, lows, tests[:, 2] < MISSING
