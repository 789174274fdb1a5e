"""The committees' contributions add up, and follow the truth."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from zoo import examples, reweighted

import fastcommittee as fc
from fastcommittee._base.models.attributions import Attributions
from fastcommittee._readymade import importances
from fastcommittee._readymade.target_units import TREATMENTS

ALL = ["networks", "trees", "linear"]
QUICK = {
    "n_estimators": 2,
    "cv": 2,
    "max_iter": 15,
    "effort": "fast",
    "random_state": 0,
}
QUICK["text_features"] = ["note"]


def make_table(n, seed=0):
    """Return a table, and the true term of each column that has one."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "line": rng.normal(size=n),
            "wave": rng.uniform(-3, 3, n),
            "town": rng.choice(["Hull", "Leeds", "York"], n),
            "day": pd.Timestamp(2020, 1, 1) + pd.to_timedelta(rng.permutation(n), "D"),
            "note": [
                f"the {a} and {b} one of {i}"
                for i, (a, b) in enumerate(
                    rng.choice(["good", "bad", "old", "red"], (n, 2))
                )
            ],
            "noise": rng.normal(size=n),
            "same": 1,
        }
    )
    terms = {
        "line": X["line"],
        "wave": np.sin(2 * X["wave"]),
        "town": X["town"].map({"Hull": -1.0, "Leeds": 0.0, "York": 1.0}),
        "day": (X["day"] - X["day"].min()).dt.days * 2 / n,
        "note": X["note"].str.contains("good") * 1.5,
    }
    y = sum(terms.values()).to_numpy() + rng.normal(size=n) / 4
    return X, y, terms


X, Y, _ = make_table(300)


def check_sum(model, X):
    explanation = model.explain(X)
    expected = getattr(model, "predict_proba", model.predict)(X)
    if len(getattr(model, "classes_", ())) == 2:
        expected = expected[:, 1]
    totals = explanation.base_values + explanation.values.sum(axis=1)
    assert explanation.values.shape == (*X.shape, *expected.shape[1:])
    assert_allclose(totals, expected, rtol=0, atol=1e-4 * expected.std())
    return explanation


@pytest.mark.parametrize("loss", TREATMENTS)
def test_every_loss(loss):
    y = np.column_stack([np.exp(Y / 3), 1e6 * np.exp(-Y / 4)])
    model = fc.CommitteeRegressor(loss=loss, families=ALL, **QUICK).fit(X, y)
    assert check_sum(reweighted(model), X).output_names == [0, 1]
    assert model.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("n_classes", [2, 7])
def test_classes(n_classes):
    y = pd.qcut(Y, n_classes, labels=list("abcdefg"[:n_classes])).astype(str)
    model = reweighted(fc.CommitteeClassifier(families=ALL, **QUICK).fit(X, y))
    values = check_sum(model, X).values
    assert model.encoder_.kinds_[4] == "text"
    assert not values[:, -1].any()
    assert model.feature_importances_[-1] == 0
    assert_array_equal(model.set_params(n_jobs=1).explain(X[7:8]).values, values[7:8])
    if n_classes > 2:
        assert_allclose(values.sum(axis=2), 0, atol=1e-12)
    else:
        assert np.corrcoef(values[:, 0], X["line"])[0, 1] > 0.7


def test_predictions_that_are_clipped_at_0():
    y = np.maximum(Y - 2, 0)
    model = fc.CommitteeRegressor(families=["linear"], **QUICK).fit(X, y)
    assert (model.predict(X) == 0).sum() > 10
    check_sum(model, X)


@pytest.mark.parametrize(
    "option", [{"time_feature": "day"}, {"monotonic_cst": {"line": 1}}], ids=str
)
def test_options(option):
    check_sum(fc.CommitteeRegressor(**QUICK, **option).fit(X, Y), X)


@pytest.mark.parametrize("name", ["CommitteeClassifier", "CommitteeRegressor"])
def test_a_model_of_format_1(name):
    model = fc.load(Path(__file__).parents[1] / "fixtures" / "v1" / f"{name}.fcm")
    check_sum(model, examples(model)[0])
    with pytest.raises(AttributeError, match="release without feature_importances_"):
        _ = model.feature_importances_


def test_data_has_the_training_columns_in_their_order():
    model = fc.CommitteeRegressor(**QUICK).fit(X, Y)
    explanation = model.explain(X.assign(extra=0).iloc[:, ::-1])
    assert explanation.feature_names == list(X)
    assert explanation.data[0].tolist() == X.iloc[0].tolist()


@pytest.mark.parametrize("families", [["networks"], ["trees"], "auto"], ids=str)
def test_an_additive_truth(families):
    X, y, terms = make_table(2000)
    model = fc.CommitteeRegressor(5, max_iter=40, families=families, random_state=0)
    values = model.set_params(text_features=["note"]).fit(X, y).explain(X[:400]).values
    for place, term in enumerate(terms.values()):
        assert np.corrcoef(values[:, place], term[:400])[0, 1] > 0.95
    assert model.feature_importances_[5] < 0.03
    sizes = np.abs(values).mean(axis=0)
    assert_allclose(model.feature_importances_, sizes / sizes.sum(), atol=0.03)


def test_importances_follow_the_weights(rng):
    X, is_heavy = rng.normal(size=(600, 2)), np.arange(600) < 300
    X[is_heavy, 0] = X[~is_heavy, 1] = 0
    model = fc.CommitteeRegressor(families=["linear"], **QUICK)
    model.set_params(text_features=None).fit(
        X, X.sum(axis=1), np.where(is_heavy, 10, 1)
    )
    assert model.feature_importances_[1] > 0.75


def test_without_time_few_rows_and_members_are_explained(monkeypatch):
    model, asked = fc.CommitteeRegressor(**QUICK), []
    measure, learn = importances._explain_sample, importances.learn_overview

    def counted(blend, problem, trend, n_rows, how):
        asked.append((len(blend.parts[0].models), n_rows))
        return measure(blend, problem, trend, n_rows, how)

    monkeypatch.setattr(importances, "_explain_sample", counted)
    monkeypatch.setattr(
        "fastcommittee._readymade.training.learn_overview",
        lambda *a: learn(*a[:-2], 0, 1),
    )
    assert model.fit(X, Y).feature_importances_.sum() == pytest.approx(1)
    assert asked == [(1, importances.FEWEST_ROWS)]


def test_contributions_that_cancel_keep_their_size():
    cancelling = Attributions.of(np.array([[[1.0, 0], [-1.0, 0]]]), np.array([0.5, 0]))
    assert_allclose(cancelling.through(np.exp).values[0, 0], [np.exp(0.5), 0], 1e-8)
    slope = softmax([0.5, 0]).prod()
    assert_allclose(cancelling.softmax().values[0, 0], [slope, -slope], 1e-8)
