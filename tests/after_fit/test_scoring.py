"""The user's own metric: what is reported, and the decisions that are tuned for it."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from scipy.special import expit
from sklearn import metrics
from sklearn.base import clone

import fastcommittee as fc
from fastcommittee import plot

QUICK = {"families": ["linear"], "cv": 3, "n_jobs": 1, "random_state": 0}


def buyers(rng, n_rows, labels=("no", "yes")):
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "amount"])
    buys = rng.random(n_rows) < expit(1.2 * X["a"] + 0.6 * X["b"] - 2.5)
    return X, np.array(labels)[buys.astype(int)]


def grades(rng, n_rows):
    X = rng.normal(size=(n_rows, 2))
    logits = X @ [[0, 1, 0], [0, 0, 1]] + [0, -2, -3] + rng.gumbel(size=(n_rows, 3))
    return X, np.array(["a", "b", "c"])[logits.argmax(axis=1)]


def cost(y, predicted):
    return np.mean(
        9 * (y == "yes") * (predicted == "no") + (y == "no") * (predicted == "yes")
    )


def test_f1_moves_the_threshold_and_not_the_probabilities(rng):
    (X, y), (X_new, y_new) = buyers(rng, 5000), buyers(rng, 30_000)
    plain = fc.CommitteeClassifier(**QUICK).fit(X, y)
    tuned = clone(plain).set_params(scoring="f1").fit(X, y)
    chances = tuned.predict_proba(X_new)
    assert_array_equal(chances, plain.predict_proba(X_new))
    assert_array_equal(tuned.predict(X_new) == "yes", chances[:, 1] > tuned.threshold_)
    before, after = (
        metrics.f1_score(y_new, model.predict(X_new), pos_label="yes")
        for model in (plain, tuned)
    )
    best = max(
        metrics.f1_score(y_new == "yes", chances[:, 1] > one)
        for one in np.linspace(0.05, 0.5, 19)
    )
    assert plain.threshold_ == 0.5
    assert after > max(before + 0.1, best - 0.015)
    assert tuned.oof_score_ == tuned.oof_scores_["f1"] == pytest.approx(after, abs=0.04)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_scores_are_scikit_learns_of_the_out_of_fold_rows(rng, is_weighted):
    X, y = buyers(rng, 600, (0, 1))
    weights = rng.integers(3, size=600) if is_weighted else np.ones(600)
    model = fc.CommitteeClassifier(scoring="roc_auc", **QUICK)
    model.fit(X, y, weights if is_weighted else None)
    y, chances = y[weights > 0], model.oof_prediction_[weights > 0, 1]
    options = {"sample_weight": weights[weights > 0]}
    expected = {
        "roc_auc": metrics.roc_auc_score(y, chances, **options),
        "accuracy": metrics.accuracy_score(y, chances > 0.5, **options),
        "f1": metrics.f1_score(y, chances > 0.5, **options),
        "neg_log_loss": -metrics.log_loss(y, chances, **options),
    }
    assert {name: model.oof_scores_[name] for name in expected} == pytest.approx(
        expected
    )
    assert (model.oof_score_, model.threshold_) == (model.oof_scores_["roc_auc"], 0.5)


def test_the_label_1_is_positive_as_it_is_to_scikit_learn(rng):
    X, y = buyers(rng, 2000, (2, 1))
    model = fc.CommitteeClassifier(scoring="f1", **QUICK).fit(X, y)
    assert model.threshold_ > 0.6
    assert model.oof_score_ == pytest.approx(
        metrics.f1_score(y, model.predict(X)), abs=0.06
    )
    assert "F1 are those of 1." in str(model.summary())


def test_a_cost_finds_the_threshold_of_decision_theory_and_can_be_saved(rng, tmp_path):
    X, y = buyers(rng, 6000)
    scorer = metrics.make_scorer(cost, greater_is_better=False)
    model = fc.CommitteeClassifier(scoring=scorer, **QUICK).fit(X, y)
    assert model.threshold_ == pytest.approx(0.1, abs=0.04)
    assert model.oof_scores_["score"] == pytest.approx(
        -cost(y, model.predict(X)), rel=0.1
    )
    fc.save(model, tmp_path / "model.fcm")
    loaded = fc.load(tmp_path / "model.fcm")
    for twin in loaded, pickle.loads(pickle.dumps(model)):
        assert_array_equal(twin.predict(X), model.predict(X))
    with pytest.raises(RuntimeError, match=r"set_params\(scoring="):
        loaded.fit(X, y)
    assert loaded.set_params(scoring=scorer).fit(X, y).threshold_ == model.threshold_


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_a_scorer_gets_the_users_own_rows(rng, convert):
    X, y = buyers(rng, 600)
    X["amount"] = np.where(y == "yes", 7.0, -7.0) + rng.normal(size=600)

    def agreement(model, rows, labels):
        assert model.predict(rows).shape == labels.shape
        return np.mean((np.asarray(rows["amount"]) > 0) == (labels == "yes"))

    weights = np.arange(600) % 7 > 0  # of which the absent rows move the others' places
    model = fc.CommitteeClassifier(**QUICK)
    model.set_params(scoring=lambda *given, sample_weight: agreement(*given))

    assert model.fit(convert(X), y, weights).oof_score_ == 1


def test_balanced_accuracy_rises_with_more_classes(rng):
    (X, y), (X_new, y_new) = grades(rng, 3000), grades(rng, 20_000)
    plain = fc.CommitteeClassifier(**QUICK).fit(X, y)
    tuned = clone(plain).set_params(scoring="balanced_accuracy").fit(X, y)
    before, after = (
        metrics.balanced_accuracy_score(y_new, model.predict(X_new))
        for model in (plain, tuned)
    )
    assert after > before + 0.1
    assert tuned.oof_score_ == pytest.approx(after, abs=0.05)
    assert_array_equal(plain.decision_weights_, 1)
    assert tuned.decision_weights_.argmax() == 2
    assert "weighs the probability of 'c' by" in str(tuned.summary())


def test_tuning_on_noise_does_not_flatter_the_score(rng):
    model = fc.CommitteeClassifier(scoring="balanced_accuracy", max_iter=5, **QUICK)
    scores = [
        model.fit(rng.normal(size=(90, 2)), np.arange(90) % 3).oof_score_
        for _ in range(4)
    ]
    assert np.mean(scores) < 0.41


@pytest.mark.parametrize("make", [buyers, grades])
def test_the_graph_decides_as_the_model_does(rng, make):
    runtime = pytest.importorskip("onnxruntime")
    X, y = make(rng, 1500)
    X = np.asarray(X, np.float32)
    model = fc.CommitteeClassifier(scoring="balanced_accuracy", **QUICK).fit(X, y)
    session = runtime.InferenceSession(fc.to_onnx(model).SerializeToString())
    labels, chances = session.run(None, {"X": X})
    assert np.mean(labels == model.predict(X)) > 0.998
    assert np.mean(labels == model.classes_[chances.argmax(axis=1)]) < 0.9


def test_the_user_may_set_the_threshold_that_the_plot_shows(rng):
    X, y = buyers(rng, 1000, ("no", r"$\yes$"))
    model = fc.CommitteeClassifier(scoring="f1", **QUICK).fit(X, y)
    model.threshold_ = 0.25
    assert_array_equal(
        model.predict(X) == model.classes_[1], model.predict_proba(X)[:, 1] > 0.25
    )
    ax = plot.thresholds(model, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    curve, mark = ax.lines
    truth = y == model.classes_[1]
    for threshold, score in curve.get_xydata()[5::10]:
        decided = model.oof_prediction_[:, 1] > threshold
        assert score == pytest.approx(metrics.f1_score(truth, decided))
    assert mark.get_xdata()[0] == 0.25
    model.threshold_ = 25
    with pytest.raises(ValueError, match="threshold_ must be"):
        model.predict(X)
    with pytest.raises(ValueError, match="metric of labels"):
        plot.thresholds(model.set_params(scoring="roc_auc").fit(X, y))


def test_a_regressor_reports_its_errors_and_names_a_better_loss(rng):
    X = rng.normal(size=(300, 2))
    y = 100 + 10 * X[:, 0] + rng.normal(size=300)
    model = fc.CommitteeRegressor(scoring="neg_mean_absolute_error", **QUICK)
    with pytest.warns(UserWarning, match="set loss='absolute_error'"):
        model.fit(X, y)
    errors = model.oof_prediction_ - y
    assert model.oof_scores_ == pytest.approx(
        {
            "neg_mean_absolute_error": -np.abs(errors).mean(),
            "r2": 1 - (errors**2).mean() / y.var(),
            "neg_root_mean_squared_error": -np.sqrt((errors**2).mean()),
        }
    )
    assert -2 < model.set_params(loss="absolute_error").fit(X, y).oof_score_ < 0


def test_the_log_loss_allows_for_a_class_that_no_period_holds(rng):
    X, y = grades(rng, 400)
    y[200:][y[200:] == "c"], y[:5] = "a", "c"
    X = np.c_[X, np.arange(400)]
    model = fc.CommitteeClassifier(scoring="neg_log_loss", time_feature=2, **QUICK)
    assert -1 < model.fit(X, y).oof_score_ < 0


@pytest.mark.parametrize(
    ("scoring", "words"),
    [
        ("F1", "not a scorer's name"),
        ("f1", "cannot score these targets.*multiclass"),
        (metrics.accuracy_score, "make_scorer"),
        (["f1", "accuracy"], "'scoring' parameter"),
        (lambda model, X, y: model.predict(X[:1]), "the very rows"),
    ],
)
def test_a_scorer_that_cannot_work_is_refused_before_training(rng, scoring, words):
    model = fc.CommitteeClassifier(10**6, scoring=scoring)
    with pytest.raises(ValueError, match=words):
        model.fit(*grades(rng, 300))


def test_weights_may_be_set_as_a_list(rng, tmp_path):
    X, y = grades(rng, 300)
    model = fc.CommitteeClassifier(**QUICK).fit(X, y)
    model.decision_weights_ = [0, 0, 1.0]
    fc.save(model, tmp_path / "model.fcm")
    assert set(fc.load(tmp_path / "model.fcm").predict(X)) == {"c"}
    assert "'c' by 1, " in str(model.summary())


def test_a_metric_of_numbers_sees_the_labels_and_not_their_codes(rng):
    X, y = grades(rng, 300)
    y, name = (
        np.array([1, 2, 100])[np.searchsorted(["a", "b", "c"], y)],
        "neg_mean_absolute_error",
    )
    by_name, by_scorer = (
        fc.CommitteeClassifier(scoring=one, **QUICK).fit(X, y).oof_score_
        for one in (name, metrics.get_scorer(name))
    )
    assert by_name == by_scorer < -2


def test_a_scorer_that_is_undefined_here_and_there_loses_no_fit(rng):
    def precision(y, predicted):
        return int(((y == "yes") & (predicted == "yes")).sum()) / int(
            (predicted == "yes").sum()
        )

    def needs_few_rows(model, X, y):
        return 1 / (len(y) < 300)

    X, y = buyers(rng, 600)
    model = fc.CommitteeClassifier(scoring=metrics.make_scorer(precision), **QUICK)
    assert model.fit(X, y).oof_score_ > 0.3
    with pytest.warns(UserWarning, match="is not defined on the held-out rows"):
        assert np.isnan(model.set_params(scoring=needs_few_rows).fit(X, y).oof_score_)
