"""Boosted trees through their public interface."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.metrics import log_loss, r2_score

import fastcommittee as fc
from fastcommittee._base.losses import REGRESSION_LOSSES

GROWTHS = ["symmetric", "depthwise"]
PLAIN = {"subsample": 1, "max_features": 1, "early_stopping": False}


def regressor(loss="squared_error", **settings):
    usual = {"max_iter": 60, "learning_rate": 0.2, "quantile": 0.8, "random_state": 0}
    return fc.BoostedTreesRegressor(loss, **usual | settings)


def classifier(**settings):
    usual = {"max_iter": 60, "learning_rate": 0.2, "random_state": 0}
    return fc.BoostedTreesClassifier(**usual | settings)


@pytest.fixture
def amounts(curve):
    """Targets that every loss takes."""
    return curve[0], np.exp(curve[1] / 2)


@pytest.fixture
def shops(rng):
    """A frame with many levels of different effects, few levels of none, and a number."""
    effects, shop = rng.normal(size=400), rng.integers(400, size=6000)
    X = pd.DataFrame(
        {
            "shop": [f"shop {i}" for i in shop],
            "day": pd.Categorical(rng.choice(list("abcdefg"), 6000)),
            "size": rng.normal(size=6000),
        }
    )
    return X, effects[shop] + X["size"].to_numpy() + rng.normal(size=6000) / 2


@pytest.mark.parametrize("growth", GROWTHS)
def test_many_classes_are_learnt(digits, growth):
    X, y = digits
    model = classifier(growth=growth, max_depth=4).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.85
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))


def test_one_stump_is_a_newton_step():
    X, y = np.arange(10.0)[:, None], np.repeat([0.0, 10.0], [6, 4])
    model = regressor(
        max_iter=1, max_depth=1, learning_rate=0.5, l2_regularization=2, **PLAIN
    )
    steps = np.array([-4 * 6 / (6 + 2), 6 * 4 / (4 + 2)])
    assert_allclose(model.fit(X, y).predict([[5.4], [5.6]]), 4 + steps / 2, rtol=1e-6)


@pytest.mark.parametrize("growth", GROWTHS)
@pytest.mark.parametrize("loss", REGRESSION_LOSSES)
def test_each_loss_recovers_its_statistic(loss, growth, rng):
    side, weights = rng.integers(2, size=1001), rng.integers(1, 4, size=1001)
    y = rng.lognormal(side * 1.5)
    model = regressor(
        loss, growth=growth, max_iter=150, l2_regularization=0, **PLAIN
    ).fit(side[:, None], y, weights)
    for level, found in enumerate(model.predict([[0], [1]])):
        own = np.repeat(y, weights * (side == level))
        if loss in ("quantile", "absolute_error"):
            assert (
                abs((own < found).mean() - (0.8 if loss == "quantile" else 0.5)) < 0.005
            )
        elif loss == "huber":
            threshold = stats.median_abs_deviation(np.repeat(y, weights))
            assert abs((own - found).clip(-threshold, threshold).mean()) < 0.005
        else:
            assert found == pytest.approx(own.mean(), rel=1e-4)


@pytest.mark.parametrize("loss", REGRESSION_LOSSES)
def test_the_curves_are_the_mean_losses_of_the_stages(loss, amounts, rng):
    (X, y), weights = amounts, rng.random(300)
    y = y * 1000
    model = regressor(loss, max_iter=10, early_stopping=False)
    model.fit(
        X[:200],
        y[:200],
        weights[:200],
        X_val=X[200:],
        y_val=y[200:],
        sample_weight_val=weights[200:],
    )
    link = np.log if loss in ("poisson", "gamma", "tweedie") else np.asarray
    stages = [link(stage)[:, None] for stage in model.staged_predict(X)]
    for rows, curve in [
        (slice(200), model.loss_curve_),
        (slice(200, None), model.validation_loss_curve_),
    ]:
        expected = [
            model._model_.loss.mean(y[rows], s[rows], weights[rows]) for s in stages
        ]
        assert_allclose(curve, expected, rtol=1e-4)
    assert (np.diff(model.loss_curve_) < 0).all()


@pytest.mark.parametrize("factor", [2.0**-200, 2.0**100])
@pytest.mark.parametrize("loss", REGRESSION_LOSSES)
def test_the_units_of_targets_and_weights_do_not_matter(loss, factor, amounts):
    X, y = amounts
    model = regressor(loss, max_iter=5)
    expected = model.fit(X, y).predict(X)
    found = model.fit(X, y * factor, np.full(300, factor**4)).predict(X)
    assert_allclose(found / factor, expected, rtol=1e-5)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber"])
@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_large_targets_keep_their_precision(loss, curve):
    X = curve[0].astype(np.float32)
    y = 1.7e9 + 20 * X[:, 0].astype(float)
    model = regressor(loss, l2_regularization=0)
    assert r2_score(y, model.fit(X, y).predict(X)) > 0.98


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_robust_losses_shrug_off_wild_targets(loss, curve):
    X, y = curve
    dirty = np.where(np.arange(300) % 25 == 0, 1e6, y)
    assert r2_score(y, regressor(loss).fit(X, dirty).predict(X)) > 0.6


@pytest.mark.parametrize("loss", REGRESSION_LOSSES)
@pytest.mark.filterwarnings("ignore:No column is left")
def test_constant_targets_and_columns_give_a_constant(loss, amounts):
    X, y = amounts
    assert_allclose(regressor(loss).fit(X, np.full(300, 0.1)).predict(X), 0.1)
    model = regressor(loss).fit(np.tile([1, np.nan], (300, 1)), y)
    assert np.ptp(model.predict(X[:, :2])) == 0
    assert not model.feature_importances_.any()


@given(
    loss=st.sampled_from([*REGRESSION_LOSSES, "log_loss"]),
    growth=st.sampled_from(GROWTHS),
    signs=st.lists(st.sampled_from([-1, 0, 1]), min_size=3, max_size=3),
    max_depth=st.integers(1, 7),
    min_samples_leaf=st.sampled_from([1, 5]),
    l2_regularization=st.sampled_from([0, 3]),
    random_state=st.integers(0, 1000),
)
def test_monotone_constraints_hold_exactly(loss, signs, **settings):
    rng = np.random.default_rng(settings["random_state"])
    X = rng.normal(size=(150, 3))
    y = np.exp(np.sin(3 * X) @ rng.normal(size=3) + X[:, 0] * X[:, 1] / 2)
    X[rng.random(X.shape) < 0.1] = np.nan
    settings |= {"monotonic_cst": signs, "max_iter": 15}
    if loss == "log_loss":
        predict = classifier(**settings).fit(X, y > np.median(y)).decision_function
    else:
        predict = regressor(loss, **settings).fit(X, y, rng.random(150)).predict
    for column, sign in enumerate(signs):
        sweeps = X[:30, None].repeat(80, axis=1)
        sweeps[..., column] = np.linspace(-3, 3, 80)
        assert (
            sign * np.diff(predict(sweeps.reshape(-1, 3)).reshape(30, 80)) >= 0
        ).all()


@pytest.mark.parametrize("growth", GROWTHS)
def test_true_constraints_cost_no_accuracy(growth, rng):
    X = pd.DataFrame(rng.normal(size=(1500, 3)), columns=list("abc"))
    y = np.tanh(X.a) - X.b + np.sin(2 * X.c) + rng.normal(size=1500) / 2
    models = [
        regressor(growth=growth, monotonic_cst=c) for c in (None, {"a": 1, "b": -1})
    ]
    free, bound = (m.fit(X[:700], y[:700]).score(X[700:], y[700:]) for m in models)
    assert bound > free - 0.01 > 0.75


@pytest.mark.parametrize("growth", GROWTHS)
def test_leaves_have_their_least_rows_whatever_the_weights(growth, curve, rng):
    X, y = curve
    model = regressor(growth=growth, max_iter=1, min_samples_leaf=17, **PLAIN)
    values = model.fit(X, y, rng.lognormal(size=300) ** 2).predict(X)
    sizes = np.unique(values, return_counts=True)[1]
    assert len(sizes) > 3
    assert sizes.min() >= 17


@pytest.mark.parametrize("growth", GROWTHS)
def test_missing_values_take_the_side_that_fits(growth):
    x = np.tile([1, 2, 3, np.nan], 20)[:, None]
    model = classifier(growth=growth, max_depth=1, max_iter=1, learning_rate=3, **PLAIN)
    for y in ([0, 1, 1, 0], [0, 0, 1, 1], [0, 0, 0, 1]):
        assert model.fit(x, y * 20).score(x, y * 20) == 1


@pytest.mark.filterwarnings("ignore:In this batch")
def test_a_missing_value_that_training_never_saw_is_like_the_median(curve):
    X, y = curve[0][:299], curve[1][:299]
    model, missing, median = regressor(**PLAIN).fit(X, y), X.copy(), X.copy()
    missing[:, 0], median[:, 0] = np.nan, np.median(X[:, 0])
    assert_array_equal(model.predict(missing), model.predict(median))


@pytest.mark.filterwarnings("ignore:In this batch")
def test_many_levels_are_learnt_and_new_ones_are_average(shops):
    X, y = shops
    model = regressor().fit(X[:5000], y[:5000])
    assert model.score(X[5000:], y[5000:]) > 0.8
    assert model.feature_importances_[1] < 0.03 < 0.3 < model.feature_importances_[0]
    new = model.predict(X.assign(shop="new"))
    assert r2_score(X["size"] + y.mean(), new) > 0.8


def test_a_warm_start_on_other_rows_keeps_the_meaning_of_the_means(shops):
    X, y = shops[0], shops[1] > 0
    first = np.flatnonzero(y[:2500] | (np.arange(2500) % 2 == 0))
    second = 2500 + np.flatnonzero(~y[2500:5000] | (np.arange(2500) % 2 == 0))
    model = classifier(max_iter=1, warm_start=True, early_stopping=False)
    model.fit(X.iloc[first], y[first]).set_params(max_iter=30)
    assert model.fit(X.iloc[second], y[second]).score(X[5000:], y[5000:]) > 0.75


def test_levels_that_mean_nothing_do_not_leak_the_target(rng):
    X, y = rng.integers(1000, size=(2000, 1)), rng.normal(size=2000)
    model = regressor(categorical_features=[0], early_stopping=False)
    assert model.fit(X[:1500], y[:1500]).score(X[1500:], y[1500:]) > -0.08


def test_rows_of_weight_zero_have_no_say(curve):
    X, y = curve
    weights = np.arange(300) < 200
    found = regressor(**PLAIN).fit(X, np.where(weights, y, 1e30), weights).predict(X)
    assert_allclose(
        found, regressor(**PLAIN).fit(X[:200], y[:200]).predict(X), atol=1e-6
    )


@pytest.mark.filterwarnings("ignore:No column is left")
def test_class_weights_are_weights_of_rows(iris):
    X, y = iris
    by_class = classifier(class_weight={0: 1, 1: 5, 2: 0.5}).fit(X, y)
    by_row = classifier().fit(X, y, np.array([1, 5, 0.5])[y])
    assert_array_equal(by_class.predict_proba(X), by_row.predict_proba(X))
    balanced = classifier(class_weight="balanced").fit(X[:60] * 0, y[:60])
    assert_allclose(balanced.predict_proba(X[:1]), 0.5, atol=1e-6)


def test_a_sparse_matrix_is_its_dense_twin(digits):
    X, y = digits
    dense, other = (classifier(max_iter=3).fit(x, y) for x in (X, sparse.csr_array(X)))
    assert_array_equal(other.predict_proba(sparse.csc_array(X)), dense.predict_proba(X))


def test_a_small_probability_is_not_rounded_to_zero():
    X, y = [[0], [1]] * 10, [0, 1] * 10
    model = classifier(learning_rate=25, l2_regularization=0, max_iter=1, **PLAIN).fit(
        X, y
    )
    assert model.predict_proba([[1]])[0, 0] == pytest.approx(
        np.exp(-50), rel=1e-4, abs=0
    )


def test_early_stopping_keeps_the_best_round(iris):
    X, y = iris[0][:, :2], iris[1]
    held = {"X_val": X[1::2], "y_val": y[1::2]}
    stopped = classifier(max_iter=10**15, n_iter_no_change=9).fit(
        X[::2], y[::2], **held
    )
    assert stopped.stop_reason_ == "early_stopping"
    longer = classifier(max_iter=stopped.n_iter_ + 9, early_stopping=False)
    longer.fit(X[::2], y[::2], **held)
    assert longer.stop_reason_ == "max_iter"
    assert longer.validation_loss_curve_.argmin() + 1 == stopped.n_iter_
    found = log_loss(y[1::2], stopped.predict_proba(X[1::2]))
    assert found == pytest.approx(longer.validation_loss_curve_.min(), rel=1e-5)


def test_validation_rows_do_not_shape_the_trees(curve):
    X, y = curve
    model = regressor(early_stopping=False)
    expected = model.fit(X, y).predict(X)
    assert model.validation_loss_curve_ is None
    model.fit(X, y, X_val=np.full((9, 3), np.nan), y_val=np.full(9, 1e30))
    assert_allclose(model.predict(X), expected, atol=1e-6)


def test_groups_and_copies_stay_on_one_side(rng):
    groups = np.repeat(np.arange(100), 8)
    X, y = rng.normal(size=(100, 4))[groups], rng.normal(size=100)[groups]
    assert regressor().fit(X, y).validation_loss_curve_[-1] > 0.15
    X += rng.normal(size=X.shape) / 1e4  # no longer copies, but as good as
    assert regressor().fit(X, y).validation_loss_curve_[-1] < 0.05
    assert regressor().fit(X, y, groups=groups).validation_loss_curve_[-1] > 0.15


@pytest.mark.parametrize("early_stopping", [False, True])
@pytest.mark.parametrize("growth", GROWTHS)
def test_a_warm_start_equals_one_fit(growth, early_stopping, shops, tmp_path):
    X, y = shops[0][:1500], np.digitize(shops[1][:1500], [-1, 1])
    whole = classifier(growth=growth, early_stopping=early_stopping, n_iter_no_change=5)
    parts = clone(whole).set_params(warm_start=True)
    for max_iter in (1, 14, 14, 25, 60):
        fc.save(parts.set_params(max_iter=max_iter).fit(X, y), tmp_path / "model")
        parts = fc.load(tmp_path / "model")
    assert_array_equal(parts.predict_proba(X), whole.fit(X, y).predict_proba(X))
    assert_array_equal(parts.loss_curve_, whole.loss_curve_)
    assert parts.stop_reason_ == whole.stop_reason_


@pytest.mark.parametrize(
    "change",
    [
        {"max_iter": 2},
        {"max_depth": 3},
        {"loss": "huber"},
        {"monotonic_cst": [1, 0, 0]},
    ],
    ids=str,
)
def test_a_warm_start_refuses_what_it_cannot_follow(change, curve):
    model = regressor(max_iter=5, warm_start=True).fit(*curve)
    with pytest.raises(ValueError, match=next(iter(change))):
        model.set_params(**change).fit(*curve)


def test_the_stages_end_in_the_prediction(iris):
    X, y = iris
    for target in (y, y > 1):
        model, short = (classifier(max_iter=n).fit(X, target) for n in (6, 2))
        for name in ("predict", "predict_proba", "decision_function"):
            stages = list(getattr(model, f"staged_{name}")(X))
            assert len(stages) == model.n_iter_ == 6
            assert_array_equal(stages[1], getattr(short, name)(X))
            assert_array_equal(stages[-1], getattr(model, name)(X))


def test_time_runs_out(curve, capsys):
    model = regressor(max_iter=10**15, max_time=0.05, verbose=1, **PLAIN).fit(*curve)
    assert model.stop_reason_ == "max_time"
    assert f"{model.n_iter_}/" in capsys.readouterr().err


@pytest.mark.parametrize("growth", GROWTHS)
def test_threads_change_no_bit(growth, rng):
    X = rng.normal(size=(40_000, 20)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + rng.normal(size=40_000)
    model = regressor(growth=growth, max_iter=4)
    found = [model.set_params(n_jobs=n).fit(X, y).predict(X) for n in (1, 2, 5)]
    assert_array_equal(found, [found[0]] * 3)


@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_max_features_hides_the_best_column_from_some_levels(curve):
    X = curve[0]
    model = regressor(
        max_depth=1, max_iter=40, learning_rate=0.01, l2_regularization=0, **PLAIN
    )
    for share, least, most in [(1, 1, 1), (1 / 3, 0.15, 0.55)]:
        model.set_params(max_features=share).fit(X, X[:, 2])
        assert least <= (model._model_.trees.tests[..., 0] == 2).mean() <= most


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (regressor("poisson"), [1, -1, 2, 3], "none negative, but y holds -1"),
        (regressor("tweedie"), [0, 0, 0, 0], "all of them are 0"),
        (regressor("gamma"), [1, 0, 2, 3], "above 0, but y holds 0"),
        (regressor("quantile", quantile=None), [1, 2, 3, 4], "'quantile' parameter"),
        (regressor(), [1, 2, 3, 1e39], "too large"),
        (regressor(learning_rate=1e9), [1, 2, 3, 4], "diverged"),
        (regressor(max_depth=13), [1, 2, 3, 4], "from 1 to 12"),
        (regressor(monotonic_cst={"kind": 1}), [1, 2, 3, 4], "'kind', which is categ"),
        (regressor(monotonic_cst={"age": 1}), [1, 2, 3, 4], "'age', which X lacks"),
        (regressor(monotonic_cst=[1]), [1, 2, 3, 4], "1 signs, but X has 2"),
        (regressor(monotonic_cst=[2, 0]), [1, 2, 3, 4], "monotonic_cst"),
        (classifier(monotonic_cst=[1, 0]), [0, 1, 2, 2], "two classes"),
        (classifier(), [1, 1, 1, 1], "one class"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(model, y, message):
    X = pd.DataFrame({"size": [1, 2, 3, 4], "kind": list("abab")})
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_validation_targets_are_checked_too(amounts):
    with pytest.raises(ValueError, match="y_val holds -"):
        regressor("poisson").fit(*amounts, X_val=amounts[0], y_val=-amounts[1])


def test_a_problem_too_large_is_refused_before_it_is_begun(rng):
    X = rng.normal(size=(3003, 40))
    with pytest.raises(ValueError, match="1,001 classes"):
        classifier().fit(X, np.arange(3003) // 3)
    with pytest.raises(ValueError, match="GiB of histograms"):
        classifier(max_depth=12).fit(X, np.arange(3003) % 100)


@pytest.mark.parametrize(
    "damage",
    [
        lambda trees: replace(trees, tests=trees.tests + np.int32([9, 0, 0])),
        lambda trees: replace(trees, tests=trees.tests.astype(np.int64)),
        lambda trees: replace(trees, values=trees.values * np.nan),
        lambda trees: replace(trees, values=trees.values[..., :-1]),
        lambda trees: replace(trees, covers=-trees.covers),
        lambda trees: trees[:0],
    ],
)
def test_damaged_trees_are_refused_on_opening(damage, curve, tmp_path):
    model = pickle.loads(pickle.dumps(regressor(max_iter=3).fit(*curve)))
    fc.save(model, tmp_path / "good")
    model._model_ = replace(model._model_, trees=damage(model._model_.trees))
    with pytest.raises(ValueError, match=r"trees|values|cover"):
        fc.save(model, tmp_path / "bad") or fc.load(tmp_path / "bad")


@pytest.mark.parametrize("loss", ["squared_error", "gamma"])
@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_several_targets_are_each_boosted_as_they_would_be_alone(loss, rng, tmp_path):
    X = rng.normal(size=(300, 4))
    Y = np.exp(np.column_stack([X[:, 0], 0.1 * rng.normal(size=300), X[:, 2]]))
    options = {"max_iter": 30, "n_iter_no_change": 3, "random_state": 0}
    model = fc.BoostedTreesRegressor(loss, **options).fit(X, Y)
    alone = [fc.BoostedTreesRegressor(loss, **options).fit(X, y) for y in Y.T]
    assert_array_equal(model.predict(X).T, [one.predict(X) for one in alone])
    assert alone[1].n_iter_ < model.n_iter_ == len(model.loss_curve_)
    stages = list(model.staged_predict(X))
    assert len(stages) == model.n_iter_
    assert_array_equal(stages[-1], model.predict(X))
    assert_array_equal(model.explain(X).values[..., 2], alone[2].explain(X).values)
    assert model.feature_importances_.sum() == pytest.approx(1)
    fc.save(model, tmp_path / "model.fcm")
    assert_array_equal(fc.load(tmp_path / "model.fcm").predict(X), model.predict(X))
    runtime = pytest.importorskip("onnxruntime")
    session = runtime.InferenceSession(fc.to_onnx(model).SerializeToString())
    rows = X.astype(np.float32)
    assert_allclose(session.run(None, {"X": rows})[0], model.predict(rows), rtol=1e-4)


def test_several_targets_with_categories_go_on_from_a_warm_start(rng):
    X = np.column_stack([rng.integers(12, size=300), rng.normal(size=300)])
    Y = np.column_stack([X[:, 0] % 3, X[:, 1]])
    options = {"categorical_features": [0], "early_stopping": False, "random_state": 0}
    whole = fc.BoostedTreesRegressor(max_iter=40, **options).fit(X, Y)
    warm = fc.BoostedTreesRegressor(max_iter=15, warm_start=True, **options).fit(X, Y)
    assert_allclose(warm.set_params(max_iter=40).fit(X, Y).predict(X), whole.predict(X))
    assert whole.score(X, Y) > 0.9
