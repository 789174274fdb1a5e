"""The ready-made committees: folds, weights, time, and what they may not see."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_validate,
)

from fastcommittee import (
    CommitteeClassifier,
    CommitteeRegressor,
    MLPClassifier,
    MLPRegressor,
)
from fastcommittee._base.frozen import Frozen
from fastcommittee._readymade.settings import (
    Overrides,
    choose_folds,
    choose_sizes,
)

QUICK = {
    "cv": 3,
    "hidden_layer_sizes": (16,),
    "max_iter": 30,
    "n_jobs": 1,
    "random_state": 0,
}
BOTH = pytest.mark.parametrize("kind", [CommitteeClassifier, CommitteeRegressor])


def quick(kind, n_estimators=3, **parameters):
    return kind(n_estimators, **QUICK | parameters)


def target_for(kind, y):
    return np.where(y > 0, "high", "low") if kind is CommitteeClassifier else y


def answer(model, X):
    if isinstance(model, CommitteeClassifier):
        return model.predict_proba(X)
    return np.array(
        [*model.predict(X, return_std=True), *model.predict_interval(X, 0.5)]
    )


@pytest.fixture
def shops(rng):
    """A table with a number, a small category and one too large for indicators."""
    shop, x = rng.integers(60, size=400), rng.normal(size=400)
    table = pd.DataFrame({"x": x, "size": rng.choice(["S", "L"], 400), "shop": shop})
    y = x + rng.normal(size=60)[shop] + rng.normal(0, 0.2, 400)
    return table.astype({"shop": "category"}), y


@BOTH
def test_members_are_networks_that_read_the_encoder(kind, shops):
    X, y = shops[0], target_for(kind, 50 * shops[1] + 7)
    model = quick(kind, 4, families=["networks"]).fit(X, y)
    inputs, answers = model.encoder_.transform(X), model.predict_members(X)
    assert len(model.encoder_.get_feature_names_out()) == inputs.shape[1]
    for member, own in zip(model.estimators_, answers, strict=True):
        assert type(member) in (MLPClassifier, MLPRegressor)
        ask = getattr(member, "predict_proba", member.predict)
        np.testing.assert_allclose(ask(inputs), own, atol=1e-3)
    assert model.oof_score_ > 0.75
    if kind is CommitteeRegressor:
        np.testing.assert_allclose(model.predict(X), answers.mean(axis=0))
        np.testing.assert_allclose(model.disagreement(X), answers.std(axis=0))
    else:
        assert 0 < model.disagreement(X).mean() < np.log(2)


def test_member_i_holds_out_fold_i_mod_k(shops):
    X, y = shops
    model = quick(CommitteeRegressor, 7, cv=KFold(3), families=["networks"])
    model.fit(
        X, y, X_val=X[:50], y_val=y[:50]
    )  # so each is scored just where it stopped
    answers = model.predict_members(X)
    for fold, (_, rows) in enumerate(KFold(3).split(X)):
        expected = answers[fold::3, rows].mean(axis=0)
        np.testing.assert_allclose(model.oof_prediction_[rows], expected)
    assert model.oof_score_ == pytest.approx(r2_score(y, model.oof_prediction_))
    assert len(quick(CommitteeRegressor, 1).fit(X, y).estimators_) == 3


def test_a_folds_targets_do_not_reach_its_member(shops):
    X, y = shops[0], shops[1] > 0
    flipped = np.where(np.arange(400) < 100, np.roll(y, 1), y)
    model = quick(CommitteeClassifier, cv=KFold(4), max_iter=1)  # no choice of epoch
    before, after = (model.fit(X, one).predict_members(X) for one in (y, flipped))
    assert (before[1] != after[1]).any()
    # The means are in standard units, and those may shift with the share of a class.
    np.testing.assert_allclose(before[0], after[0], atol=0.01)


@BOTH
def test_noise_has_no_out_of_fold_score(kind, rng):
    X = pd.DataFrame({"shop": [f"s{i}" for i in rng.integers(400, size=1000)]})
    model = quick(kind).fit(X, target_for(kind, rng.normal(size=1000)))
    assert model.oof_score_ < (0.56 if kind is CommitteeClassifier else 0.02)


def test_groups_stay_on_one_side(rng):
    groups = np.repeat(np.arange(120), 10)
    X = rng.normal(size=(120, 6))[groups] + rng.normal(0, 0.01, (1200, 6))
    y, model = rng.normal(size=120)[groups], quick(CommitteeRegressor)
    assert model.fit(X, y).oof_score_ > 0.9
    assert model.fit(X, y, groups=groups.astype(str)).oof_score_ < 0.2
    with sklearn.config_context(enable_metadata_routing=True):
        outer = cross_validate(
            model,
            X,
            y,
            cv=GroupKFold(2),
            params={"groups": groups},
            return_estimator=True,
        )
    assert all(one.oof_score_ < 0.4 for one in outer["estimator"])


@BOTH
@pytest.mark.parametrize(
    "cv", [TimeSeriesSplit(3), ShuffleSplit(3, test_size=0.4, random_state=0)]
)
def test_rows_that_no_split_holds_out_have_no_prediction(kind, cv, shops):
    X, y = shops[0], target_for(kind, shops[1])
    model = quick(kind, cv=cv).fit(X, y)
    held = np.isin(np.arange(400), np.concatenate([test for _, test in cv.split(X)]))
    np.testing.assert_array_equal(
        np.isnan(model.oof_prediction_).reshape(400, -1)[:, 0], ~held
    )
    assert np.isfinite(answer(model, X)).all()


@BOTH
def test_a_row_of_weight_zero_is_absent(kind, shops, rng):
    X, y = shops[0].copy(), target_for(kind, shops[1])
    weights = rng.choice([0, 1, 2.5], 400)
    kept = weights > 0
    X.loc[~kept, "x"] = 1e6
    whole = quick(kind).fit(X, y, weights)
    part = quick(kind).fit(X[kept], y[kept], weights[kept])
    np.testing.assert_array_equal(answer(whole, X), answer(part, X))
    np.testing.assert_array_equal(whole.oof_prediction_[kept], part.oof_prediction_)


def test_weights_move_the_answer(rng):
    X, y = rng.normal(size=(1000, 1)), (np.arange(1000) < 100).astype(int)

    def share(weights=None, **parameters):
        model = quick(CommitteeClassifier, **parameters).fit(X, y, weights)
        labels = model.oof_prediction_.argmax(axis=1)
        assert model.oof_score_ == pytest.approx(
            accuracy_score(y, labels, sample_weight=weights)
        )
        return model.predict_proba(X)[:, 1].mean()

    assert share() == pytest.approx(0.1, abs=0.02)
    assert share(class_weight="balanced") == pytest.approx(0.5, abs=0.06)
    assert share(1 + 2 * y) == pytest.approx(0.25, abs=0.04)
    mean = quick(CommitteeRegressor).fit(X, y, 1 + 8 * y).predict(X).mean()
    assert mean == pytest.approx(0.5, abs=0.06)


@BOTH
def test_the_same_bits_for_any_n_jobs_and_after_pickling(kind, shops):
    X, y = shops[0], target_for(kind, shops[1])
    one, two = (quick(kind, 4, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    np.testing.assert_array_equal(
        answer(one, X), answer(pickle.loads(pickle.dumps(two)), X)
    )


@BOTH
def test_the_fitted_state_is_plain(kind, shops):
    def check(value):
        if isinstance(value, dict):
            value = list(value.values())
        elif dataclasses.is_dataclass(value) or hasattr(value, "get_params"):
            assert type(value).__module__.startswith("fastcommittee.")
            state = value.__getstate__() if isinstance(value, Frozen) else vars(value)
            value = list(state.values())
        if isinstance(value, list | tuple):
            for part in value:
                check(part)
        else:
            assert isinstance(value, np.ndarray | np.generic | str | int | float | None)

    check(quick(kind).fit(shops[0], target_for(kind, shops[1])))


def test_members_stop_on_validation_rows_if_given(shops):
    X, y = shops
    model = quick(CommitteeRegressor).fit(X, y, X_val=X.iloc[:, ::-1], y_val=-y)
    assert [member.best_iteration_ for member in model.estimators_] == [1, 1, 1]
    assert model.stop_reason_ == "early_stopping"


@pytest.mark.parametrize(
    ("offset", "slope"), [(1000, 100), (1.7e9, 1), (0, 1e-60), (0, 1e30)]
)
def test_targets_on_any_scale(offset, slope, rng):
    X = rng.uniform(size=(100, 1))
    y = offset + slope * X[:, 0]
    assert CommitteeRegressor(5, random_state=0).fit(X, y).score(X, y) > 0.995


def test_several_outputs_each_on_its_own_scale(rng):
    X = rng.normal(size=(400, 2))
    y = np.column_stack(
        [1e4 * (X[:, 0] + rng.normal(0, 0.1, 400)), X[:, 1], np.full(400, 0.1)]
    )
    model = quick(CommitteeRegressor).fit(X, y)
    mean, std = model.predict(X, return_std=True)
    assert (r2_score(y[:, :2], mean[:, :2], multioutput="raw_values") > 0.95).all()
    np.testing.assert_array_equal(mean[:, 2], 0.1)
    assert 700 < np.median(std[:, 0]) < 2000
    assert model.predict_members(X).shape == (3, 400, 3)
    assert model.predict_interval(X)[0].shape == model.oof_prediction_.shape == (400, 3)
    assert model.log_likelihood(X, y).shape == (400,)


def test_thirty_rows_and_a_class_of_one(rng):
    X = rng.normal(size=(30, 2))
    y = np.where(X[:, 0] > 0, "a", "b")
    y[0] = "c"
    model = CommitteeClassifier(random_state=0).fit(X, y)
    assert model.predict_proba(X).shape == (30, 3)
    assert model.oof_score_ > 0.75


def test_a_table_that_says_nothing_gives_the_shares_of_the_classes():
    X, y = [[f"id{i}", 1] for i in range(100)], np.arange(100) < 25
    with pytest.warns(UserWarning, match="No column is left"):
        model = CommitteeClassifier(5, random_state=0).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X[:1]), [[0.75, 0.25]], atol=0.03)


@pytest.mark.parametrize("n_rows", [24, 1000, 100_000, 10_000_000])
def test_the_work_grows_no_faster_than_the_table(n_rows):
    n_epochs = choose_sizes(n_rows, 2, Overrides()).n_epochs
    assert choose_folds(n_rows, Overrides()) * n_epochs * n_rows < 3e7 + 50 * n_rows


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"max_time": 0}, {}, "max_time"),
        ({"cv": [([0, 1, 2], [2, 3])]}, {}, "also trains on"),
        ({"cv": [([0, 1], [999])]}, {}, "does not fit"),
        ({}, {"groups": np.zeros(400)}, "one group"),
        ({}, {"groups": [None] * 400}, "groups has a missing value"),
        ({}, {"sample_weight": np.arange(400) == 0}, "n_samples=1"),
    ],
)
def test_a_refused_fit_leaves_the_model_as_it_was(
    shops, parameters, arguments, message
):
    model = quick(CommitteeRegressor, max_iter=1).fit(*shops)
    before = model.predict(shops[0])
    with pytest.raises(ValueError, match=message):
        model.set_params(**parameters).fit(*shops, **arguments)
    np.testing.assert_array_equal(model.predict(shops[0]), before)


def test_labels_that_differ_by_a_space_are_named(shops):
    y = ["no", "no ", "yes", "no"] * 100
    with pytest.warns(UserWarning, match="labels that differ only"):
        quick(CommitteeClassifier, max_iter=1).fit(shops[0], y)


def test_a_label_that_looks_like_a_missing_value_is_named(shops):
    model = quick(CommitteeClassifier, max_iter=1)
    model.fit(shops[0], ["+", "-", "none", "+"] * 100)
    with pytest.warns(UserWarning, match="label 'n/a', which is kept as a class"):
        model.fit(shops[0], ["0", "1", "n/a", "1"] * 100)


@pytest.mark.parametrize(
    ("dtype", "kind"), [("Int64", "i"), (object, "i"), ("boolean", "b")]
)
def test_labels_keep_their_type(shops, dtype, kind):
    model = quick(CommitteeClassifier, max_iter=1)
    model.fit(shops[0], pd.Series([0, 1] * 200, dtype=dtype))
    assert model.predict(shops[0]).dtype.kind == kind


def test_only_the_proportions_of_the_weights_count(shops):
    model, weights = quick(CommitteeRegressor, max_iter=2), np.tile([0.5, 1], 200)
    expected = answer(model.fit(*shops, weights), shops[0])
    np.testing.assert_array_equal(
        answer(model.fit(*shops, 2.0**1020 * weights), shops[0]), expected
    )
    lopsided = np.append(1, np.full(399, 1e-200))
    with pytest.warns(UserWarning, match="sample_weight gives row 0"):
        model.fit(*shops, lopsided)
    assert np.isfinite(model.predict(shops[0])).all()


def test_a_sharp_threshold_gets_a_step_and_noise_gets_none(rng):
    X = pd.DataFrame({"dose": rng.uniform(0, 100, 1000), "age": rng.normal(size=1000)})
    model = quick(CommitteeClassifier).fit(X, X["dose"] > 41.3)
    names = model.encoder_.get_feature_names_out()
    # The last is for members that train on all the rows.
    assert names[-4:].tolist() == [f"dose_step0_fold{k}" for k in range(4)]
    near = pd.DataFrame({"dose": [40.9, 41.7], "age": 0.0})
    assert model.predict_proba(near)[:, 1] == pytest.approx([0, 1], abs=0.1)
    for k, member in enumerate(model.estimators_):  # each reads its own fold's alone
        assert member.coefs_[0][-4:].any(axis=1).tolist() == [i == k for i in range(4)]
    model.fit(X, rng.uniform(size=1000) < 0.5)
    assert not any("step" in name for name in model.encoder_.get_feature_names_out())
