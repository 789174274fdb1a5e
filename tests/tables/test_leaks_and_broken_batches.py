"""What only the user can judge: a column that gives y away, and a batch that has changed."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import fastcommittee as fc
from fastcommittee._base.data.training_data import TrainingData
from fastcommittee._tables.leaks import warn_of_leaks
from fastcommittee._tables.schema import Columns

CLASSIFIERS = [
    fc.CommitteeClassifier(
        families=["linear"], cv=2, max_iter=5, n_jobs=1, random_state=0
    ),
    fc.BoostedTreesClassifier(max_iter=5),
    fc.BaggingClassifier(fc.TreeClassifier(), 3),
]


def customers(rng, n=600, n_classes=2):
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    cuts = np.linspace(-1, 1, n_classes + 1)[1:-1] + 0.5
    return X, np.searchsorted(cuts, X.a + rng.normal(size=n))


def dates(rng, n):
    return pd.Series(
        pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=n), "D")
    )


def places(y):
    return np.argsort(np.argsort(y, kind="stable"))


LEAKS = {
    "a date after the outcome": (lambda y, r: dates(r, len(y)).where(y == 1), "filled"),
    "a date after most": (
        lambda y, r: dates(r, len(y)).where((y == 1) & (r.random(len(y)) < 0.92)),
        "filled",
    ),
    "a date after some": (
        lambda y, r: dates(r, len(y)).where((y == 1) & (r.random(len(y)) < 0.65)),
        "filled",
    ),
    "a reason": (
        lambda y, r: np.where(y, r.choice(["cost", "move"], len(y)), ""),
        "filled",
    ),
    "a running number": (lambda y, r: 1000 + places(y), "sorted by the target"),
    "a time stamp": (lambda y, r: pd.to_datetime(places(y), unit="h"), "sorted"),
    "a refund": (lambda y, r: y * r.lognormal(size=len(y)), "copy"),
    "a status": (lambda y, r: np.array(["open", "closed"])[y], "copy"),
    "a noisy copy": (lambda y, r: y + 0.05 * r.normal(size=len(y)), "copy"),
}


@pytest.mark.parametrize("model", CLASSIFIERS, ids=lambda one: type(one).__name__)
@pytest.mark.parametrize("leak", LEAKS)
def test_a_column_that_gives_the_class_away_is_named(leak, model, rng):
    (X, y), (make, reason) = customers(rng), LEAKS[leak]
    with pytest.warns(UserWarning, match=f"'z' gives the target away: .*{reason}"):
        model.fit(X.assign(z=make(y, rng)), y)


def test_leaks_are_found_in_arrays_and_among_rare_or_many_classes(rng):
    X, y = customers(rng, n_classes=4)
    trees = fc.BoostedTreesClassifier(max_iter=2)
    with pytest.warns(UserWarning, match="'x3' gives .* sorted"):
        trees.fit(np.column_stack([X, places(y)]), y)
    with pytest.warns(UserWarning, match="'z' gives .* filled"):
        trees.fit(X.assign(z=X.b.where(y == 2)), y)
    X, _ = customers(rng, 30_000)
    is_fraud = rng.random(len(X)) < 0.002
    with pytest.warns(UserWarning, match="'z' gives .* filled"):
        trees.fit(X.assign(z=X.b.where(is_fraud)), is_fraud)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda y: np.round(1.19 * y, 2), "copy"),
        (places, "sorted"),
        (lambda y: np.where(y > 0, 1.0, np.nan), "filled"),
    ],
)
def test_a_column_that_gives_a_number_away_is_named(make, reason, rng):
    X, has_claim = customers(rng)
    y = rng.lognormal(3, size=len(X)) * (has_claim if reason == "filled" else 1)
    with pytest.warns(UserWarning, match=f"'z' gives the target away: .*{reason}"):
        fc.BoostedTreesRegressor(max_iter=2).fit(X.assign(z=make(y)), y)


@pytest.mark.parametrize("n", [50, 120, 2000])
def test_a_strong_column_or_a_rule_is_no_leak(n, rng):
    trees = fc.BoostedTreesClassifier(max_iter=2)
    for _ in range(10):
        X, y = customers(rng, n)
        X = X.assign(
            row=np.arange(n), d=X.c.where(rng.random(n) < 0.5), u=rng.random(n)
        )
        for classes in y, X.a > 0, X.u > 0.5, X.a + 0.1 * X.b > 1:
            assert trees.fit(X, classes).n_iter_
        y = X.a + 0.1 * rng.normal(size=n)
        assert fc.BoostedTreesRegressor(max_iter=2).fit(X, y).n_iter_


def test_an_entity_gives_its_class_away_unless_it_is_a_group(rng):
    X, _ = customers(rng, 1500)
    patients = np.arange(1500) // 50
    X["patient"], y = [f"p{i}" for i in patients], patients % 2
    with pytest.warns(UserWarning, match="'patient' gives the target away"):
        fc.BoostedTreesClassifier(max_iter=2).fit(X, y)
    assert fc.BoostedTreesClassifier(max_iter=2).fit(X, y, groups=patients).n_iter_


def orders(rng, n):
    X = pd.DataFrame({"price": rng.lognormal(3, size=n), "change": rng.normal(size=n)})
    shops = rng.integers(40, size=n)
    X["shop"], X["idle"] = [f"shop {i}" for i in shops], rng.normal(size=n)
    y = np.log(X.price) + X.change + shops % 3 + 0.1 * rng.normal(size=n)
    return X, y


@pytest.fixture(scope="module", params=["committee", "boosted", "loaded"])
def fitted(request, tmp_path_factory):
    model = fc.BoostedTreesRegressor(max_iter=100, random_state=0)
    if request.param == "committee":
        model = fc.CommitteeRegressor(effort="fast", cv=2, n_jobs=1, random_state=0)
    model.fit(*orders(np.random.default_rng(0), 1500))
    if request.param == "loaded":
        fc.save(model, path := tmp_path_factory.mktemp("profile") / "model.fcm")
        model = fc.load(path)
    return model


FAULTS = [
    ("price", lambda own: np.nan, "is nearly all missing"),
    ("price", lambda own: own * 1000, "holds values far larger"),
    ("price", lambda own: own / 1000, "holds values far smaller"),
    ("change", lambda own: own * 100, "holds values far larger"),
    ("change", lambda own: own / 1000, "holds values far smaller"),
    ("change", lambda own: -999, "holds values far larger"),
    ("shop", lambda own: own.where(own < "shop 15", own + "b"), "holds mostly missing"),
    ("shop", lambda own: None, "holds mostly missing"),
]


@pytest.mark.parametrize(("name", "change", "fault"), FAULTS)
def test_a_broken_column_that_matters_is_named(fitted, name, change, fault, rng):
    X, _ = orders(rng, 300)
    X[name] = change(X[name])
    for batch in X, X[:40].to_dict("records"):
        with pytest.warns(UserWarning, match=f"column '{name}' {fault}"):
            fitted.predict(batch)


def test_fresh_batches_and_idle_columns_raise_no_alarm(fitted, rng):
    for n_rows in [20, 21, 50, 1000] * 10:
        X, _ = orders(rng, n_rows)
        assert len(fitted.predict(X)) == n_rows
    for batch in X.assign(idle=np.nan), X.assign(idle=1e6), X.assign(change=0.001):
        assert len(fitted.predict(batch)) == 1000


def test_a_single_record_is_not_looked_at(fitted, rng, monkeypatch):
    monkeypatch.delattr(Columns, "sample")
    record = orders(rng, 1)[0].assign(price=np.nan).to_dict("records")
    assert np.isfinite(fitted.predict(record)).all()


@pytest.mark.parametrize(
    "model",
    [fc.BoostedTreesRegressor(max_iter=20), fc.BaggingRegressor(fc.TreeRegressor(), 3)],
)
def test_an_array_is_checked_too(model, rng):
    X = rng.normal(size=(300, 3))
    model.fit(X, X[:, 1] + X[:, 2])
    with pytest.warns(UserWarning, match=r"'x1' holds values far larger.*\['x2'\]"):
        model.predict(X * [1, 1000, 1000])


@pytest.mark.parametrize("seed", range(10))
def test_generated_clusters_and_lines_are_no_leaks(seed):
    classifier = fc.BoostedTreesClassifier(max_iter=1, early_stopping=False)
    for n_classes, spread in (2, 0.3), (3, 1.0):
        blobs = datasets.make_blobs(
            200, centers=n_classes, cluster_std=spread, random_state=seed
        )
        assert classifier.fit(*blobs).n_iter_
    line = datasets.make_regression(200, 4, n_informative=1, random_state=seed)
    assert fc.BoostedTreesRegressor(max_iter=1).fit(*line).n_iter_


def test_a_trend_is_no_leak(rng):
    X, _ = customers(rng)
    X["day"] = pd.date_range("2020", periods=len(X))
    y = rng.lognormal(size=len(X)).cumsum()
    assert fc.BoostedTreesRegressor(max_iter=1).fit(X, y).n_iter_


@pytest.mark.parametrize(("effect", "factor"), [(1, -2.5), (0, 1)])
def test_a_signed_copy_of_the_target_is_named(effect, factor, rng):
    X, _ = customers(rng)
    y = effect * X.a + rng.normal(size=len(X))
    with pytest.warns(UserWarning, match="'z' gives the target away: .*copy"):
        fc.BoostedTreesRegressor(max_iter=1).fit(X.assign(z=factor * y), y)


def test_a_suspect_is_checked_without_a_copy_of_the_table(rng):
    X = rng.normal(size=(4000, 500))
    y = (X[:, 0] > 0).astype(np.int32)
    columns, data = Columns.learn(X), TrainingData(None, y, classes=np.arange(2))
    tracemalloc.start()
    warn_of_leaks(columns, data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 4
