"""Workload R: one row after another, from a raw record to its prediction.

We get each row as the dict that JSON gives. The peer is CatBoost's default model, on its
quickest input: a list in the order of the columns, whose missing levels are already text.
"""

import functools
import json

import numpy as np
import pytest

import fastcommittee as fc

from ..data import MissingDataError, read_table
from ..race import CORES, OURS, Case

ROWS = 200
CASES = {
    Case("R", f"one record of {table}, {name}", ROWS, "row", target): (table, prefix)
    for table in ("adult", "AmesHousing")
    for name, prefix, target in (
        ("the default committee", "Committee", 1),
        ("default boosted trees", "BoostedTrees", None),
    )
}
TASKS = {"adult": "Classifier", "AmesHousing": "Regressor"}


def table_of(name):
    try:
        return read_table(name)
    except MissingDataError as error:
        pytest.skip(str(error))


def method_of(model):
    return getattr(model, "predict_proba", model.predict)


@functools.cache
def with_catboost(table):
    kind = getattr(pytest.importorskip("catboost"), f"CatBoost{TASKS[table]}")
    X, y = table_of(table)
    levelled = list(X.select_dtypes(exclude="number"))
    X = X.fillna(dict.fromkeys(levelled, ""))
    model = kind(thread_count=CORES, verbose=0, allow_writing_files=False)
    model.fit(X, y, cat_features=levelled)
    # For one row, one thread is quicker than its default of all.
    predict = functools.partial(method_of(model), thread_count=1)
    return predict, X[:ROWS].to_numpy(object).tolist()


def with_ours(table, prefix):
    X, y = table_of(table)
    model = getattr(fc, prefix + TASKS[table])(n_jobs=CORES, random_state=0).fit(X, y)
    return method_of(model), json.loads(X[:ROWS].to_json(orient="records"))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("contender", [OURS, "CatBoost"])
@pytest.mark.parametrize("case", CASES, ids=str)
def test_one_record(race, case, contender):
    table, prefix = CASES[case]
    is_ours = contender == OURS
    predict, rows = with_ours(table, prefix) if is_ours else with_catboost(table)
    answers = np.reshape(race(lambda: list(map(predict, rows)), warmup=1), (ROWS, -1))
    truth = np.unique(table_of(table)[1][:ROWS], return_inverse=True)[1]
    assert np.corrcoef(answers[:, -1], truth)[0, 1] > 0.5
