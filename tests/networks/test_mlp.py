"""What the multi-layer perceptrons add to scikit-learn's."""

import pickle
import tracemalloc
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, recall_score

from fastcommittee import BaggingRegressor, MLPClassifier, MLPRegressor, load, save


def weights_of(model):
    return model.coefs_ + model.intercepts_


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("solver", ["sgd", "adam"])
@pytest.mark.parametrize(
    "settings", [{"batch_size": 1}, {"batch_size": 32, "dropout": 0.2}]
)
@pytest.mark.parametrize("random_state", [0, None])
def test_five_epochs_and_a_warm_five_are_ten(iris, solver, settings, random_state):
    warm = MLPClassifier(9, solver=solver, max_iter=5, warm_start=True, **settings)
    warm.set_params(random_state=random_state).fit(*iris)
    seed = warm._model_.training.checkpoint.seed
    warm = pickle.loads(pickle.dumps(warm)).fit(*iris)
    whole = clone(warm).set_params(max_iter=10, random_state=seed).fit(*iris)
    stepwise = clone(whole)
    for _ in range(10):
        stepwise.partial_fit(*iris, classes=[0, 1, 2])
    for model in (warm, stepwise):
        np.testing.assert_equal(weights_of(model), weights_of(whole))
        assert model.loss_curve_ == whole.loss_curve_


def test_a_warm_start_refuses_another_shape_or_other_classes(iris):
    X, y = iris
    model = MLPClassifier(4, max_iter=2, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="same classes"):
        model.fit(X[:100], y[:100])
    with pytest.raises(ValueError, match=r"not set up for: \[3\]"):
        model.fit(X, y + 1)
    with pytest.raises(ValueError, match="Cannot go on"):
        model.set_params(hidden_layer_sizes=5).fit(X, y)


def test_8_3_8_learns_the_identity():
    settings = {"momentum": 0, "init_range": 0.1, "max_iter": 5000}
    for seed in range(10):
        model = MLPClassifier.textbook((3,), random_state=seed, **settings)
        hidden, outputs = model.fit(np.eye(8), np.arange(8)).activations(np.eye(8))
        assert hidden.shape == (8, 3)
        assert_array_equal(outputs.round(), np.eye(8))


def test_the_textbook_network_normalises_its_outputs(iris):
    model = MLPClassifier.textbook((4,), random_state=0).fit(iris[0], iris[1] == 2)
    raw = model.activations(iris[0])[-1]
    assert (raw.shape, model.out_activation_, model.n_iter_) == (
        (150, 2),
        "logistic",
        100,
    )
    assert_allclose(model.predict_proba(iris[0]), raw / raw.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("loss", "n_classes", "off"),
    [("squared_error", 3, 0.1), ("log_loss", 3, 0.05), ("log_loss", 2, 0.1)],
)
@pytest.mark.parametrize("seed", [0, 93, 158])
def test_soft_targets_are_what_the_outputs_reach(loss, n_classes, off, seed):
    # The squared error of a logistic unit is not convex, and is flat where the unit
    # saturates. From the usual start one long step of L-BFGS can land there and stay, in
    # float64 too, as with the seeds 93 and 158. Weights near 0 start in the convex part.
    X = np.eye(n_classes)
    model = MLPClassifier((), solver="lbfgs", alpha=0, tol=1e-7, init_range=0.05)
    model.set_params(loss=loss, soft_targets=0.1, random_state=seed)
    outputs = model.fit(X, range(n_classes)).activations(X)[-1]
    assert_allclose(outputs, np.where(X, 0.9, off)[:, -outputs.shape[1] :], atol=2e-3)


def test_the_start(iris):
    still = {
        "solver": "sgd",
        "learning_rate_init": 1e-30,
        "max_iter": 1,
        "random_state": 0,
    }
    model = MLPClassifier((50,), init_range=0.01, zero_first_layer=True, **still).fit(
        *iris
    )
    assert abs(model.coefs_[0]).max() < 1e-25
    assert all(0.002 < abs(w).max() <= 0.01 for w in weights_of(model)[1:])


@pytest.mark.parametrize("solver", ["sgd", "adam"])
@pytest.mark.parametrize("batch_size", [1, 5])
def test_weight_decay_shrinks_by_the_scheduled_rate(solver, batch_size):
    # With inputs of 0 the weights get no gradient, so only the decay moves them.
    X, y = np.zeros((10, 2)), np.ones(10)
    model = MLPRegressor(
        hidden_layer_sizes=(),
        solver=solver,
        alpha=0,
        batch_size=batch_size,
        max_iter=4,
        learning_rate="cosine",
        learning_rate_init=0.1,
        random_state=0,
    )
    start = clone(model).fit(X, y).coefs_[0]
    epochs = np.arange(0, 4, batch_size / 10)
    if batch_size == 1:  # per-row training changes its rate every 256 rows at most
        epochs = np.arange(40) // 10
    shrinkage = np.prod(1 - 0.5 * 0.1 * (1 + np.cos(np.pi * epochs / 4)) / 2)
    assert_allclose(
        model.set_params(weight_decay=0.5).fit(X, y).coefs_[0], start * shrinkage, 1e-5
    )


def test_dropout_acts_in_training_only(digits):
    plain = MLPClassifier(max_iter=30, learning_rate_init=0.01, alpha=0, random_state=0)
    dropped = clone(plain).set_params(dropout=0.5).fit(*digits)
    assert dropped.loss_ > 2 * plain.fit(*digits).loss_
    assert log_loss(digits[1], dropped.predict_proba(digits[0])) < dropped.loss_ / 2


@pytest.mark.parametrize(
    "settings", [{"solver": "lbfgs"}, {"batch_size": 1, "learning_rate_init": 0.05}]
)
def test_xor_with_one_hidden_unit_and_a_removed_link(settings):
    X, y = np.array([[-1, -1, 1], [-1, 1, 0], [1, -1, 0], [1, 1, 1]]), [0, 1, 1, 0]
    masks = [[[1], [1], [0]], [[1], [1], [0], [1]]]  # the third input gives y away
    model = MLPClassifier(
        1, "tanh", skip_connections=True, connection_masks=masks, alpha=0
    )
    model.set_params(max_iter=500, random_state=0, **settings).fit(X, y)
    assert [coef[2, 0] for coef in model.coefs_] == [0, 0]
    assert model.score(X, y) == 1


def test_full_batch_is_one_step_on_all_rows(digits):
    model = MLPClassifier(batch_size="full", max_iter=5, random_state=0).fit(*digits)
    same = clone(model).set_params(batch_size=600, shuffle=False).fit(*digits)
    np.testing.assert_equal(weights_of(model), weights_of(same))


def test_the_gaussian_loss_learns_uneven_noise(rng):
    X = rng.uniform(-1, 1, (4000, 1))
    noise = np.hstack([0.1 + 0.4 * (X + 1), np.full_like(X, 2)])
    model = MLPRegressor(
        "gaussian",
        (20,),
        learning_rate="cosine",
        learning_rate_init=0.02,
        max_iter=60,
        random_state=0,
    )
    mean, std = model.fit(X, X + noise * rng.normal(size=(4000, 2))).predict(
        X, return_std=True
    )
    assert abs(mean - X).mean() < 0.06
    assert abs(std / noise - 1).mean() < 0.06
    with pytest.raises(ValueError, match="loss='gaussian'"):
        MLPRegressor(max_iter=1).fit(X, X[:, 0]).predict(X, return_std=True)


@pytest.mark.parametrize(
    "settings", [{}, {"batch_size": 1}, {"solver": "lbfgs"}, {"early_stopping": True}]
)
def test_a_row_of_weight_zero_is_an_absent_row(iris, rng, settings):
    X, y = iris
    weights = rng.integers(3, size=150)
    model = MLPClassifier(5, max_iter=5, random_state=0, **settings)
    present = weights > 0
    expected = clone(model).fit(X[present], y[present], weights[present])
    np.testing.assert_equal(weights_of(model.fit(X, y, weights)), weights_of(expected))


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
@pytest.mark.parametrize("batch_size", [1, 100])
def test_weights_of_any_scale_give_the_weighted_mean(batch_size, scale):
    X, y = np.zeros((1000, 1)), np.arange(1000) % 2
    model = MLPRegressor(
        hidden_layer_sizes=(),
        alpha=0,
        batch_size=batch_size,
        learning_rate="cosine",
        learning_rate_init=0.02,
        max_iter=50,
        n_iter_no_change=50,
        random_state=0,
    )
    model.fit(X, y, scale * (1 + 8 * y))
    assert model.predict(X[:1])[0] == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("batch_size", [1, "auto"])
def test_class_weight_lifts_a_rare_class(batch_size):
    y = np.array(["common"] * 95 + ["rare"] * 5)
    X = np.r_[np.linspace(-2, 2, 95), np.linspace(0.5, 1.5, 5)][:, None]
    model = MLPClassifier(
        (), batch_size=batch_size, learning_rate_init=0.02, random_state=0
    )
    assert "rare" not in model.fit(X, y).predict(X)
    for class_weight in ("balanced", {"rare": 19}):
        predicted = model.set_params(class_weight=class_weight).fit(X, y).predict(X)
        assert recall_score(y, predicted, average="macro") > 0.6


def test_class_weight_weights_the_validation_loss(iris):
    X, y = iris
    model = MLPClassifier(class_weight={0: 9}, max_iter=3, random_state=0)
    model.fit(X, y, X_val=X[::3], y_val=y[::3], sample_weight_val=1 + y[::3])
    weights = np.where(y[::3] == 0, 9, 1 + y[::3])
    expected = log_loss(y[::3], model.predict_proba(X[::3]), sample_weight=weights)
    assert min(model.validation_loss_curve_) == pytest.approx(expected, rel=1e-5)


def test_wide_sparse_rows_are_never_made_dense(rng):
    n_rows, n_columns = 3000, 100_000
    y = rng.integers(2, size=n_rows)
    columns = np.column_stack([y, rng.integers(2, n_columns, (n_rows, 4))]).ravel()
    X = sparse.csr_array(
        (np.ones(len(columns)), columns, np.arange(n_rows + 1) * 5), (n_rows, n_columns)
    )
    tracemalloc.start()
    model = MLPClassifier(4, max_iter=3, learning_rate_init=0.05, random_state=0).fit(
        X, y
    )
    assert model.score(X, y) > 0.99
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 100 * n_columns  # a hundred dense rows


@pytest.mark.parametrize(
    ("dtype", "expected"), [("f4", "f4"), ("f8", "f8"), ("i4", "f8"), ("?", "f8")]
)
def test_predictions_are_float64_unless_the_input_is_float32(iris, dtype, expected):
    X = iris[0].astype(dtype)
    assert MLPRegressor(max_iter=1).fit(X, iris[1]).predict(X).dtype == expected
    assert MLPClassifier(max_iter=1).fit(X, iris[1]).predict_proba(X).dtype == expected


def test_early_stopping_falls_back_on_its_best_weights_after_divergence(iris, tmp_path):
    model = MLPRegressor(
        activation="identity",
        solver="sgd",
        learning_rate_init=1,
        early_stopping=True,
        random_state=0,
    )
    with pytest.warns(RuntimeWarning, match="diverged.*best weights are kept"):
        model.fit(*iris)
    assert model.stop_reason_ == "diverged"
    assert np.isnan(model.validation_scores_[-1])
    short = clone(model).set_params(max_iter=model.best_iteration_)
    with warnings.catch_warnings(action="ignore"):
        short.fit(*iris)
    save(model, tmp_path / "model.fcm")
    for same in short, load(tmp_path / "model.fcm"):
        assert_array_equal(same.predict(iris[0]), model.predict(iris[0]))


def test_a_non_finite_loss_names_the_member_the_epoch_and_the_remedy():
    x = np.arange(100) * 1000.0
    member = MLPRegressor(hidden_layer_sizes=(8,), solver="sgd", random_state=0)
    with pytest.raises(
        ValueError, match=r"the model .*non-finite.* epoch \d+\. Standardise X"
    ):
        member.fit(x[:, None], x)
    with pytest.raises(
        ValueError, match=r"member \d .*non-finite.* epoch \d+\. Standardise X"
    ):
        BaggingRegressor(member, 3, random_state=0).fit(x[:, None], x)


def test_an_exploded_loss_warns():
    x = np.linspace(-10, 10, 100)
    member = MLPRegressor(
        hidden_layer_sizes=(), solver="sgd", learning_rate_init=0.1, max_iter=8
    )
    with pytest.warns(
        RuntimeWarning, match=r"member 0 exploded in epoch \d.*Standardise X"
    ):
        BaggingRegressor(member, 3, random_state=0).fit(x[:, None], 5 * x)


def test_an_unscaled_target_warns_that_training_did_not_converge():
    x = np.arange(100) / 100
    with pytest.warns(ConvergenceWarning, match="Standardise"):
        model = MLPRegressor(random_state=0).fit(x[:, None], 1000 + 100 * x)
    assert model.stop_reason_ == "max_iter"


def test_verbose_shows_a_progress_bar(iris, capsys):
    MLPClassifier(max_iter=7).fit(*iris)
    assert capsys.readouterr().err == ""
    MLPClassifier(max_iter=7, verbose=1).fit(*iris)
    assert "7/7" in capsys.readouterr().err


@pytest.mark.parametrize("solver", ["sgd", "adam"])
def test_a_warm_start_can_remove_a_link(curve, solver):
    model = MLPRegressor(
        hidden_layer_sizes=(), solver=solver, max_iter=5, warm_start=True
    )
    model.fit(*curve).set_params(connection_masks=[[[0], [1], [1]]]).fit(*curve)
    assert model.coefs_[0][0, 0] == 0
    with pytest.raises(ValueError, match="cannot draw their own"):
        BaggingRegressor(model, bootstrap_features=True).fit(*curve)


@pytest.mark.parametrize("batch_size", [1, 10])
def test_alpha_stands_against_the_weights(curve, batch_size):
    model = MLPRegressor(batch_size=batch_size, max_iter=2, alpha=0.5, random_state=0)
    heavy = clone(model).set_params(alpha=2).fit(*curve, sample_weight=4)
    np.testing.assert_equal(heavy.coefs_, model.fit(*curve).coefs_)
