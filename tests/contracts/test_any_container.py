"""A row's answer depends on its values and their names, and not on what holds them."""

import datetime as dt
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from zoo import answers

import fastcommittee as fc

SMALL = {
    "cv": 2,
    "max_iter": 3,
    "n_jobs": 1,
    "families": ["networks", "trees", "linear"],
}
MIXTURE = {"n_experts": 2, "n_init": 1, "max_iter": 5}
TREE = {"max_depth": 6}
MODELS = {
    type(model).__name__: model
    for model in [
        fc.AdaBoostClassifier(n_estimators=8),
        fc.AdaBoostRegressor(fc.TreeRegressor(**TREE), n_estimators=2),
        fc.AveragingClassifier(fc.TreeClassifier(max_features=0.5, **TREE), 2),
        fc.AveragingRegressor(fc.TreeRegressor(max_features=0.5, **TREE), 2),
        fc.BaggingClassifier(fc.StumpClassifier(), 8, max_features=0.3),
        fc.BaggingRegressor(fc.TreeRegressor(**TREE), 3, max_features=0.7),
        fc.BoostedTreesClassifier(max_iter=10),
        fc.BoostedTreesRegressor(max_iter=10, growth="depthwise"),
        fc.BoostingByFilteringClassifier(fc.TreeClassifier(max_depth=2), 30),
        fc.CommitteeClassifier(2, **SMALL),
        fc.CommitteeRegressor(2, **SMALL),
        fc.MixtureOfExpertsClassifier(**MIXTURE),
        fc.MixtureOfExpertsRegressor(**MIXTURE),
        fc.StumpClassifier(),
        fc.TableEncoder(),
        fc.TreeClassifier(**TREE),
        fc.TreeRegressor(**TREE),
    ]
}
N_ROWS, N_LATER = 240, 140  # more than a table gives up cell by cell
WORDS = ["late", "broken", "fine", "quick", "parcel", "came", "was", "the", "very"]

pytestmark = [
    pytest.mark.parametrize("name", MODELS),
    # A single row may well have only new levels or dates.
    pytest.mark.filterwarnings("ignore::UserWarning"),
]


def columns(seed, is_complete):
    """Draw a column of each kind, as Python's own values, and a target that needs them all."""
    rng = np.random.default_rng(seed)
    draws = rng.integers(0, 100, (15, N_ROWS)).tolist()
    start = dt.datetime(2023, 1, 1)
    cells = [
        ("number", lambda i: i / 7),
        ("whole", lambda i: i),
        ("flag", lambda i: i > 50),
        ("level", lambda i: "abcde"[i // 20]),
        ("code", lambda i: f"0{i // 25}"),
        ("money", lambda i: f"${i * 37.5:,.2f}"),
        ("comma", lambda i: f"{i / 4:.2f}".replace(".", ",")),
        ("mass", lambda i: f"{i} kg"),
        ("day", lambda i: start.date() + dt.timedelta(days=5 * i)),
        ("spelt day", lambda i: f"{start + dt.timedelta(days=4 * i):%d/%m/%Y}"),
        ("stamp", lambda i: start + dt.timedelta(hours=31 * i, seconds=i)),
        ("zoned", lambda i: start.replace(tzinfo=dt.UTC) + dt.timedelta(hours=7 * i)),
        ("wait", lambda i: dt.timedelta(minutes=3 * i)),
        ("town", lambda i: f"town {chr(65 + i // 4)}"),
        ("note", lambda i: " ".join([WORDS[i // 25], *rng.choice(WORDS[4:], 7)])),
    ]
    table = {}
    for (name, cell), own in zip(
        cells[: -1 if is_complete else None], draws, strict=False
    ):
        is_missing = rng.random(N_ROWS) < (0 if is_complete else 0.1)
        pairs = zip(own, is_missing, strict=True)
        table[name] = [None if gap else cell(i) for i, gap in pairs]
    return table, np.mean(draws, axis=0)


@cache
def fitted(name):
    """Return a model, later rows as columns of cells, and its answers for them."""
    seed, is_complete = sorted(MODELS).index(name), name.startswith("Mixture")
    table, y = columns(seed, is_complete)
    model = clone(MODELS[name])
    if "random_state" in model.get_params():
        model.set_params(random_state=seed)
    model.fit(pd.DataFrame(table), y > 50 if is_classifier(model) else y)
    later = {
        key: own[:N_LATER] for key, own in columns(100 + seed, is_complete)[0].items()
    }
    expected = answers(model, pd.DataFrame(later))
    assert np.ptp(expected, axis=0).any()
    return model, later, expected


def records(table):
    rows = zip(*table.values(), strict=True)
    return [dict(zip(table, row, strict=True)) for row in rows]


def nullable(table):
    return pd.DataFrame(table).convert_dtypes()


def arrow_backed(table):
    return pa.table(table).to_pandas(types_mapper=pd.ArrowDtype)


CONTAINERS = pd.DataFrame, pl.DataFrame, pa.table, records, nullable, arrow_backed


def containers_of(name):
    """All read through one route, so the encoder tries every container and the rest two."""
    if name == "TableEncoder":
        return *CONTAINERS, pa.record_batch
    first = sorted(MODELS).index(name)
    return [CONTAINERS[(first + step) % len(CONTAINERS)] for step in (0, 3)]


def check(found, expected, container):
    assert_allclose(found, expected, rtol=1e-6, atol=1e-7, err_msg=container.__name__)


def test_any_container_with_its_columns_in_any_order(name, rng):
    model, later, expected = fitted(name)
    for container in containers_of(name):
        shuffled = {key: later[key] for key in rng.permutation(list(later)).tolist()}
        check(answers(model, container(shuffled)), expected, container)


def test_any_batch_down_to_one_row(name, rng):
    """Each batch gets its own types, so a column of one missing value has none."""
    model, later, expected = fitted(name)
    for container in containers_of(name):
        for size in 1, 7:
            rows = rng.choice(N_LATER, size, replace=False)
            batch = {key: [own[row] for row in rows] for key, own in later.items()}
            check(answers(model, container(batch)), expected[rows], container)


def test_a_fit_on_any_container(name):
    model, later, expected = fitted(name)
    seed = sorted(MODELS).index(name)
    table, y = columns(seed, name.startswith("Mixture"))
    container = CONTAINERS[1 + seed % 5]
    again = clone(model).fit(container(table), y > 50 if is_classifier(model) else y)
    check(answers(again, pd.DataFrame(later)), expected, container)
