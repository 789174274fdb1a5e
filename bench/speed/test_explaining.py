"""Workload X: each column's contribution to 1,000 rows of adult, in whole calls.

The peer is LightGBM's ``pred_contrib`` on its default model, and we may take twice as
long. The cases are default boosted trees and the default committee.
"""

import functools

import pytest

from fastcommittee import BoostedTreesClassifier, CommitteeClassifier

from ..data import MissingDataError, read_table
from ..race import CORES, OURS, Case

ROWS = 1000
TREES = Case("X", "explaining default boosted trees", ROWS, "row", 0.5)
COMMITTEE = Case("X", "explaining the default committee", ROWS, "row", 0.5)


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


def with_ours(kind, X, y):
    model = kind(n_jobs=CORES, random_state=0).fit(X, y)
    return lambda: model.explain(X[:ROWS]).values


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("contender", [OURS, "LightGBM"])
@pytest.mark.parametrize("case", [TREES, COMMITTEE], ids=str)
def test_explain(race, case, contender):
    kind = BoostedTreesClassifier if case is TREES else CommitteeClassifier
    ours = functools.partial(with_ours, kind)
    values = race((ours if contender == OURS else with_lightgbm)(*adult()))
    assert len(values) == ROWS
    assert values.std(axis=0).max() > 0.05
