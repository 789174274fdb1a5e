"""Columns that the committee derives: finding them, and all that a model then offers."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import fastcommittee as fc
from fastcommittee._base.stored import InconsistencyError
from fastcommittee._readymade.derived.columns import ColumnSearch
from fastcommittee._readymade.derived.crosses import Factor

TREES = {"families": ["trees"], "effort": "fast", "cv": 3, "random_state": 0}
N_TRAINING = 3000


def ledger(rng, n_rows=4000, n_noise=3):
    """Return a table with a small difference and a pair of codes, and their effects."""
    due = rng.normal(3000, 500, n_rows)
    shop, item = rng.integers(14, size=(2, n_rows))
    X = pd.DataFrame(rng.normal(size=(n_rows, n_noise))).add_prefix("noise")
    X["paid"], X["due"] = due + rng.normal(size=n_rows), due
    X["shop"], X["item"] = [f"s{i}" for i in shop], [f"i{i}" for i in item]
    effects = rng.normal(size=(14, 14))
    effects -= effects.mean(axis=0)
    effects -= effects.mean(axis=1, keepdims=True)
    return X, np.sign(X.paid - X.due).to_numpy(), effects[shop, item]


def names(model):
    return [name for name, _, _ in model.summary().derived]


def derived_members(model):
    return [one for one in model.families_["trees"] if len(one.derived)]


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    X, sign, effect = ledger(rng)
    y = sign + effect + rng.normal(0, 0.3, len(X))
    X.loc[::50, "paid"], X.loc[::70, "shop"], X.loc[::90, "due"] = np.nan, None, 0
    model = fc.CommitteeRegressor(**TREES | {"effort": "balanced"})
    model.fit(X[:N_TRAINING], y[:N_TRAINING])
    later = X[N_TRAINING:].copy()
    later.iloc[:3, later.columns.get_loc("item")] = "new"
    return model, later, y[N_TRAINING:]


def test_a_difference_and_a_pair_of_codes_are_found_and_named(fitted):
    model, X, y = fitted
    assert model.score(X, y) > 0.8
    assert model.oof_score_ == pytest.approx(model.score(X, y), abs=0.06)
    kinds = {name: kind for name, kind, _ in model.summary().derived[::-1]}
    assert kinds["paid - due"] == "difference"
    assert kinds["shop & item"] == "mean target"
    assert "paid - due" in repr(model.summary())
    assert "shop &amp; item" in model.summary()._repr_html_()


def test_the_parents_get_the_credit(fitted):
    model, X, _ = fitted
    explanation = model.explain(X)
    total = explanation.base_values + explanation.values.sum(axis=1)
    assert_allclose(total, model.predict(X), atol=1e-3)
    sizes = pd.Series(np.abs(explanation.values).mean(axis=0), X.columns)
    assert sizes[["paid", "due", "shop", "item"]].min() > 3 * sizes[:3].max()
    assert sizes["paid"] == pytest.approx(sizes["due"], rel=0.2)
    assert model.feature_importances_[3:].sum() > 0.8


def test_records_files_and_blocks_agree(fitted, tmp_path):
    model, X, _ = fitted
    predicted = model.predict(X)
    singly = [model.predict([record])[0] for record in X[:60].to_dict("records")]
    assert_allclose(singly, predicted[:60], atol=1e-6)
    assert_array_equal(model.predict(pd.concat([X] * 60))[-len(X) :], predicted)
    fc.save(model, tmp_path / "model.fcm")
    for copy in fc.load(tmp_path / "model.fcm"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.predict(X), predicted)
        assert copy.summary().derived == model.summary().derived


def test_the_graph_agrees(fitted):
    runtime = pytest.importorskip("onnxruntime")
    model, X, _ = fitted
    session = runtime.InferenceSession(fc.to_onnx(model).SerializeToString())
    feed = X.fillna({"shop": ""})
    (exported,) = session.run(None, {name: feed[[name]].to_numpy() for name in X})
    assert_allclose(exported, model.predict(X), atol=1e-4)


@pytest.mark.parametrize(("centre", "kind"), [(3000, "double"), (0, "float")])
def test_a_graph_takes_doubles_only_for_a_small_difference(rng, centre, kind):
    runtime = pytest.importorskip("onnxruntime")
    X = rng.normal(size=(1500, 3))
    X[:, :2] += rng.normal(centre, centre / 6 + 3, (1500, 1))
    X = X.astype(np.float32).astype(float)
    model = fc.CommitteeClassifier(**TREES).fit(X, X[:, 0] > X[:, 1])
    assert "x0 - x1" in names(model)
    session = runtime.InferenceSession(fc.to_onnx(model).SerializeToString())
    (given,) = session.get_inputs()
    assert given.type == f"tensor({kind})"
    feed = {given.name: X.astype(np.float32 if kind == "float" else float)}
    assert_allclose(session.run(None, feed)[1], model.predict_proba(X), atol=1e-4)


def test_twins_are_found_among_many_columns(rng):
    X, sign, _ = ledger(rng, n_noise=80)
    y = sign + X.iloc[:, :40].sum(axis=1) / 6
    model = fc.CommitteeRegressor(**TREES).fit(X, y)
    assert {"paid - due", "paid / due"} & set(names(model)[:2])


def test_codes_may_be_whole_numbers_and_classes_many(rng):
    X = rng.integers(20, size=(5000, 4))
    y = rng.integers(4, size=(20, 20))[X[:, 1], X[:, 3]]
    model = fc.CommitteeClassifier(**TREES).fit(X[:4000], y[:4000])
    assert names(model)[0] == "x1 & x3"
    assert model.score(X[4000:], y[4000:]) > 0.8


def test_dates_are_only_subtracted(rng):
    start = pd.Timestamp("2020") + pd.to_timedelta(rng.uniform(0, 2000, 1500), "D")
    stay = rng.uniform(0, 10, 1500)
    X = pd.DataFrame({"left": start + pd.to_timedelta(stay, "D"), "came": start})
    X["age"] = rng.uniform(20, 80, 1500)
    model = fc.CommitteeRegressor(**TREES).fit(X, stay)
    assert [name for name in names(model) if "&" not in name] == ["left - came"]
    assert model.oof_score_ > 0.95


def test_a_constrained_column_is_no_parent(rng):
    X, sign, effect = ledger(rng)
    model = fc.CommitteeRegressor(monotonic_cst={"paid": 1}, **TREES)
    model.fit(X, sign + effect + X.paid / 500)
    assert "shop & item" in names(model)
    assert not any("paid" in name for name in names(model))
    sweep = [model.predict(X[:200].assign(paid=X.due[:200] + d)) for d in range(-9, 9)]
    assert (np.diff(sweep, axis=0) >= 0).all()


def test_no_held_out_target_has_a_say(rng, monkeypatch):
    X, sign, effect = ledger(rng, 1500)
    y, held_out = sign + effect > 0, np.arange(1000, 1500)
    found = []

    def derive(search, findings, real=ColumnSearch.derive):
        found.append(real(search, findings))
        return found[-1]

    monkeypatch.setattr(ColumnSearch, "derive", derive)
    model = fc.CommitteeClassifier(**TREES | {"cv": [(np.arange(1000), held_out)]})
    model.fit(X, y)
    y[held_out] = rng.permutation(y[held_out])
    model.fit(X, y)
    (first, codes), (_, other_codes) = found
    assert first.arithmetic
    assert first.crosses
    assert_array_equal(codes, other_codes)


def test_threads_weights_groups_and_validation_rows(rng):
    X, sign, effect = ledger(rng, 3000)
    y = np.c_[sign, effect]
    options = {
        "sample_weight": rng.integers(3, size=2500),
        "groups": rng.integers(300, size=2500),
        "X_val": X[2500:],
        "y_val": y[2500:],
    }
    model = fc.CommitteeRegressor(n_jobs=1, **TREES).fit(X[:2500], y[:2500], **options)
    assert model.score(X[2500:], y[2500:]) > 0.75
    twin = clone(model).set_params(n_jobs=3).fit(X[:2500], y[:2500], **options)
    assert_array_equal(twin.predict(X), model.predict(X))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_results_that_overflow_are_missing(rng, scale):
    X, sign, _ = ledger(rng, 1500)
    X[["paid", "due"]] *= scale
    model = fc.CommitteeClassifier(**TREES).fit(X, sign)
    assert model.oof_score_ > 0.95


def test_an_additive_table_gets_no_derived_columns(rng):
    X = rng.choice(["a", "b", "c"], (2000, 4))
    y = (X == "a").sum(axis=1) + rng.normal(size=2000)
    assert fc.CommitteeRegressor(**TREES).fit(X, y).summary().derived == []


@pytest.mark.parametrize(
    ("part", "changes", "message"),
    [
        ("arithmetic", {"symbol": "%"}, "not an operator"),
        ("arithmetic", {"left": 99}, "no parent"),
        ("arithmetic", {"right": 5}, "another kind"),
        ("arithmetic", {"thresholds": np.array([2.0, 1.0])}, "thresholds"),
        ("crosses", {"kind": "median"}, "not a kind"),
        ("crosses", {"factors": [Factor(5, None)]}, "wrong parents"),
        ("crosses", {"factors": [Factor(0, None)] * 2}, "another kind"),
        ("crosses", {"codes": np.zeros(1, np.uint8)}, "shape"),
        ("crosses", {"keys": np.array([-1]), "codes": np.zeros(2, "u1")}, "keys"),
        ("crosses", {"keys": np.array([1, 1]), "codes": np.zeros(3, "u1")}, "keys"),
    ],
)
def test_a_damaged_column_is_refused(fitted, part, changes, message):
    model = fitted[0]
    derived, schema = derived_members(model)[0].derived, model._model_.encoding.schema
    derived.check_stored(schema)
    damaged = replace(
        derived, **{part: [replace(getattr(derived, part)[0], **changes)]}
    )
    with pytest.raises(InconsistencyError, match=message):
        damaged.check_stored(schema)
