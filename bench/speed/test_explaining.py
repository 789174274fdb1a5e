"""Workload X: each column's contribution to 1,000 rows of adult, in whole calls.

The peer is LightGBM's ``pred_contrib`` on its default model, and we may take twice as
long. The second case is the arithmetic of a large committee: the Shapley values of ten
models of 500 trees, and the integrated gradients of twenty networks.
"""

import functools

import numpy as np
import pytest

from fastcommittee import BoostedTreesClassifier, MLPClassifier, TableEncoder
from fastcommittee._networks.integrated_gradients import integrated_gradients

from ..data import MissingDataError, read_table
from ..race import CORES, OURS, Case

ROWS = 1000
TREES = Case("X", "explaining default boosted trees", ROWS, "row", 0.5)
PARTS = Case("X", "explaining 5,000 trees and 20 networks", ROWS, "row", 0.5)


@functools.cache
def adult():
    try:
        return read_table("adult")
    except MissingDataError as error:
        pytest.skip(str(error))


def with_lightgbm(X, y):
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    model = pytest.importorskip("lightgbm").LGBMClassifier(n_jobs=CORES, verbose=-1)
    return functools.partial(model.fit(X, y).predict, X[:ROWS], pred_contrib=True)


def with_trees(X, y):
    model = BoostedTreesClassifier(n_jobs=CORES, random_state=0).fit(X, y)
    return lambda: model.explain(X[:ROWS]).values


def with_parts(X, y):
    trees = BoostedTreesClassifier(max_iter=500, early_stopping=False, n_jobs=CORES)
    models = [
        BoostedTreesClassifier(**trees.get_params() | {"max_depth": depth}).fit(X, y)
        for depth in (4, 5, 6, 7, 8)
    ]
    inputs, n_columns = TableEncoder().fit_transform(X, y), X.shape[1]
    network = MLPClassifier((96, 96), "silu", max_iter=1).fit(inputs, y)
    layers, baseline = (network.coefs_, network.intercepts_), inputs.mean(axis=0)
    # Which inputs make a column does not change the time.
    path = inputs[:ROWS], baseline, np.arange(len(baseline)) % n_columns, n_columns

    def explain():
        total = sum(model.explain(X[:ROWS]).values for model in 2 * models)
        for _ in range(20):
            shares, _ = integrated_gradients(layers, "silu", *path, n_threads=CORES)
            total += shares[..., 0]
        return total

    return explain


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("contender", [OURS, "LightGBM"])
@pytest.mark.parametrize("case", [TREES, PARTS], ids=str)
def test_explain(race, case, contender):
    ours = with_trees if case is TREES else with_parts
    values = race((ours if contender == OURS else with_lightgbm)(*adult()))
    assert len(values) == ROWS
    assert values.std(axis=0).max() > 0.1
