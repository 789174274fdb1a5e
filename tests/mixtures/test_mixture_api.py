"""What the mixtures report, and how they behave as estimators."""

import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import joblib
import mixture_reference as twin
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import fastcommittee as fc
from fastcommittee import MixtureOfExpertsClassifier as Classifier
from fastcommittee import MixtureOfExpertsRegressor as Regressor
from fastcommittee._base.data.training_data import TrainingData
from fastcommittee._base.parallel.tasks import Progress, blas_libraries, blas_threads
from fastcommittee._base.stored import InconsistencyError
from fastcommittee._mixtures.fitting.em import EM
from fastcommittee._mixtures.fitting.planning import plan_problem
from fastcommittee._mixtures.fitting.training import train_mixture

QUICK = {"n_init": 2, "max_iter": 30, "random_state": 0}
METHODS = [
    {},
    {"solver": "gradient"},
    {"gating": "stochastic", "expert_hidden_layer_sizes": 3},
]


def make_rows(rng, n=300):
    z = rng.standard_normal((n, 3))
    y = np.column_stack([np.abs(z[:, 0]) + z[:, 1], 50 * z[:, 2] * np.sign(z[:, 1])])
    return z * [1, 100, 0.01] + [5, -300, 1], y + rng.normal(7, [0.2, 10], (n, 2))


def gates_by_hand(model, branching, X):
    scores = X @ model.gate_coef_.T + model.gate_intercept_
    return np.exp(twin.log_paths(branching, scores.T)[-1]).T


@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_the_regressors_answers_follow_from_its_attributes(rng, solver):
    X, y = make_rows(rng)
    model = Regressor((2, 3), gate_features=[1, 0], solver=solver, **QUICK).fit(X, y)
    gates = gates_by_hand(model, (2, 3), X[:, [1, 0]])
    means = np.einsum("ij,ekj->eik", X, model.coef_) + model.intercept_[:, None]
    normals, weights = stats.norm(means, model.std_[:, None]), gates.T[..., None]
    joint = gates * normals.pdf(y).prod(axis=2).T
    assert_allclose(model.gate_proba(X), gates, atol=1e-12)
    assert_array_equal(model.apply(X), gates.argmax(axis=1))
    assert_allclose(model.predict_members(X), means)
    assert_allclose(model.log_likelihood(X, y), np.log(joint.sum(axis=1)))
    assert_allclose(
        model.posterior_proba(X, y), (joint.T / joint.sum(axis=1)).T, atol=1e-10
    )
    mean, std = model.predict(X, return_std=True)
    assert_allclose(mean, (weights * means).sum(axis=0))
    assert_allclose(
        std**2 + mean**2, (weights * (normals.var() + means**2)).sum(axis=0)
    )
    for end, mass in zip(model.predict_interval(X, 0.8), (0.1, 0.9), strict=True):
        assert_allclose((weights * normals.cdf(end)).sum(axis=0), mass)
    deviance, n_parameters = -2 * np.log(joint.sum(axis=1)).sum(), 5 * 3 + 6 * 2 * 5
    assert model.aic(X, y) == pytest.approx(deviance + 2 * n_parameters)
    assert model.bic(X, y) == pytest.approx(deviance + np.log(300) * n_parameters)
    assert model.bic(X, y, 2) == pytest.approx(model.bic([*X, *X], [*y, *y]))


@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_the_classifiers_answers_follow_from_its_attributes(rng, solver):
    X, y = make_rows(rng)
    codes = np.digitize(y[:, 1], [-20, 30])
    labels = np.array(["a", "b", "c"])[codes]
    model = Classifier(3, expert_features=[2], solver=solver, **QUICK).fit(X, labels)
    scores = X[:, 2, None] * model.coef_[:, None, :, 0] + model.intercept_[:, None]
    members = special.softmax(scores, axis=2)
    expected = np.einsum("ie,eik->ik", gates_by_hand(model, (3,), X), members)
    assert_allclose(model.predict_members(X), members, atol=1e-12)
    assert_allclose(model.predict_proba(X), expected, atol=1e-12)
    assert_allclose(
        np.exp(model.log_likelihood(X, labels)), expected[range(300), codes]
    )
    assert model.n_parameters_ == 2 * 4 + 3 * 2 * 2


def test_log_probabilities_are_finite_where_probabilities_underflow(rng):
    X = rng.standard_normal((100, 1))
    model = Classifier(1).fit(X, X[:, 0] > 0)
    far = np.array([[-1e6], [1e6]])
    scores = far * model.coef_[0, :, 0] + model.intercept_[0]
    assert_array_equal(model.predict_proba(far), np.eye(2))
    assert_allclose(model.predict_log_proba(far), special.log_softmax(scores, axis=1))


def test_training_needs_no_estimator(rng):
    X, y = make_rows(rng)
    fitted = Regressor(2, **QUICK).fit(X, y)
    model = train_mixture(TrainingData(X, y), fitted._settings()).model
    model.check_stored(3, 2)
    assert_array_equal(model.predict(X), fitted.predict(X))
    with pytest.raises(InconsistencyError, match="outputs are wrong"):
        model.check_stored(3, 1)


def test_a_summary_describes_the_fit_whatever_the_parameters_become(rng):
    X, y = make_rows(rng)
    model = Regressor(2, **QUICK).fit(X, y)
    before = str(model.summary(X, y))
    assert str(model.set_params(alpha=1e4, gating="stochastic").summary(X, y)) == before


def test_samples_follow_the_density(rng):
    X, y = make_rows(rng)
    model = Regressor(3, gate="constant", **QUICK).fit(X, y[:, 1])
    repeated = np.repeat(X[:1], 20000, axis=0)
    draws = model.sample(repeated, random_state=0)
    normals = stats.norm(model.predict_members(X[:1]), model.std_[:, None])
    weights = model.gate_proba(X[:1])[0]
    assert stats.kstest(draws, lambda at: weights @ normals.cdf(at)).pvalue > 0.01
    assert_array_equal(model.sample(repeated, random_state=0), draws)
    assert Regressor(2, **QUICK).fit(X, y).sample(X[:2]).shape == (2, 2)


@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_tied_variance_and_the_floor(rng, solver):
    X, y = make_rows(rng)
    tied = Regressor(3, tied_variance=True, solver=solver, **QUICK).fit(X, y)
    assert (tied.std_ == tied.std_[0]).all()
    assert tied.n_parameters_ == 2 * 4 + 3 * 2 * 4 + 2
    floored = Regressor(3, min_std=0.9, solver=solver, **QUICK).fit(X, y)
    assert_allclose(floored.std_.min(axis=0), 0.9 * y.std(axis=0), rtol=1e-5)


def test_the_order_of_experts_does_not_depend_on_the_seed(rng):
    x = rng.uniform(0, 4, 400)
    y = np.array([0, 5, 1, 9])[x.astype(int)] + 0.1 * rng.standard_normal(400)
    for seed in range(4):
        model = Regressor(4, expert_features=[], n_init=6, random_state=seed)
        assert_allclose(model.fit(x[:, None], y).intercept_, [0, 5, 1, 9], atol=0.05)


def test_sorting_a_tree_keeps_its_density(rng):
    X, y = make_rows(rng)
    model = Regressor((2, 3, 2), **QUICK).fit(X, y)
    before, gates = model.log_likelihood(X, y), model.gate_proba(X)
    model._model_ = replace(
        model._model_, mixture=model._model_.mixture.sorted_by(rng.random(12), None)
    )
    assert_allclose(model.log_likelihood(X, y), before)
    assert not np.allclose(model.gate_proba(X), gates)


@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_a_given_start_keeps_its_order(rng, solver):
    x = rng.uniform(-1, 1, 300)
    y = np.abs(x) + 0.02 * rng.standard_normal(300)
    for start in x < 0, np.column_stack([x > 0, x < 0]) * 3.0:
        model = Regressor(2, solver=solver, random_state=0)
        model.fit(x[:, None], y, init_posteriors=start)
        assert_allclose(model.coef_[:, 0], [1, -1], atol=0.03)
        assert len(model.restart_objectives_) == 1


def test_a_starved_expert_is_left_alone(rng):
    X, y = make_rows(rng)
    model = Regressor(2, n_init=1, random_state=0).fit(X, y)
    before, rows = model._model_.mixture, model._model_.units.rows(X, y)
    run = EM(plan_problem(model._settings(), (2,), rows), lambda: None)
    run.counts[:] = rows.weights * [[1], [1e-12]]
    after = run.fit_experts(before)
    assert not np.allclose(after.layers[0][0], before.layers[0][0])
    assert_array_equal(after.layers[0][1], before.layers[0][1])
    assert_allclose(after.log_dispersions[1], before.log_dispersions[1], rtol=1e-14)


def test_a_stream_that_starts_with_one_row_warns():
    with pytest.warns(UserWarning, match="fixes the scaling") as caught:
        Regressor().partial_fit([[1.0]], [2.0])
    assert caught[0].filename == __file__


def test_weights_count_rows(rng):
    X, y = make_rows(rng)
    counts, start = rng.integers(4, size=300), X[:, 1] > -300
    weighted = Regressor(2, alpha=5).fit(X, y, counts, init_posteriors=start)
    X, y, start = (np.repeat(array, counts, axis=0) for array in (X, y, start))
    repeated = Regressor(2, alpha=5).fit(X, y, init_posteriors=start)
    assert_allclose(weighted.coef_, repeated.coef_, rtol=1e-6)
    assert_allclose(weighted.objective_curve_, repeated.objective_curve_)


@pytest.mark.parametrize("method", METHODS)
def test_a_row_of_weight_zero_is_absent(rng, method):
    X, y = make_rows(rng)
    y[:50] = 1e30
    weighted = Regressor(2, **method, **QUICK).fit(X, y, np.arange(300) >= 50)
    cut = Regressor(2, **method, **QUICK).fit(X[50:], y[50:])
    assert_array_equal(weighted.predict(X), cut.predict(X))


def test_columns_by_name_position_or_mask(rng):
    X, y = make_rows(rng)
    table = pd.DataFrame(X, columns=["a", "b", "c"])
    expected = Regressor(2, gate_features=[1], expert_features=[0, 2], **QUICK).fit(
        X, y
    )
    for gate, experts in ("b", table.columns[::2]), (-2, np.array([True, False, True])):
        model = Regressor(2, gate_features=gate, expert_features=experts, **QUICK)
        assert_array_equal(model.fit(table, y).predict(table), expected.predict(X))
    assert_array_equal(expected.gate_proba(X * [0, 1, 0]), expected.gate_proba(X))
    assert_array_equal(
        expected.predict_members(X * [1, 0, 1]), expected.predict_members(X)
    )


@pytest.mark.parametrize("method", METHODS)
def test_the_same_bits_on_threads_and_processes(rng, method):
    X, y = make_rows(rng)
    alone = Regressor(3, **method, **QUICK).fit(X, y)
    for backend in "threading", "loky":
        with joblib.parallel_config(backend):
            model = Regressor(3, n_jobs=2, **method, **QUICK).fit(X, y)
        assert_array_equal(model.restart_objectives_, alone.restart_objectives_)
        assert_array_equal(model.predict(X), alone.predict(X))


@pytest.mark.parametrize("method", METHODS)
def test_a_row_gives_the_same_in_any_batch_and_thread(rng, method):
    X, y = make_rows(rng)
    model = Regressor((3, 3), **method, **QUICK).fit(X, y[:, 0])
    expected = model.predict(X)
    assert_array_equal(model.predict(np.tile(X, (100, 1))), np.tile(expected, 100))
    with ThreadPoolExecutor(2) as pool:
        assert_array_equal(
            np.concatenate(list(pool.map(model.predict, X[:, None]))), expected
        )
    assert model.predict(X.astype(np.float32)).dtype == np.float32


def test_overlapping_fits_leave_blas_its_threads(rng):
    X, y = make_rows(rng)
    models = [Regressor(2, n_init=1, max_iter=n, tol=0) for n in (20, 60, 40, 80)]
    with blas_libraries().limit(limits=2), ThreadPoolExecutor(2) as pool:
        before = blas_threads()
        list(pool.map(lambda model: model.fit(X, y), models))
        assert blas_threads() == before


def test_running_out_of_iterations_is_not_convergence(rng):
    with pytest.warns(ConvergenceWarning, match="max_iter=2") as caught:
        model = Regressor(2, max_iter=2, random_state=0).fit(*make_rows(rng))
    assert caught[0].filename == __file__
    assert (model.converged_, model.stop_reason_, model.n_iter_) == (
        False,
        "max_iter",
        2,
    )


@pytest.mark.parametrize("hidden", [(), (30,)])
def test_validation_rows_stop_the_fit_at_its_best(rng, hidden):
    X, y = rng.standard_normal((200, 5)), 100 * rng.standard_normal(200)
    model = Regressor(expert_hidden_layer_sizes=hidden, n_init=2, random_state=0)
    model.fit(X[:100], y[:100], X_val=X[100:], y_val=y[100:])
    losses = model.validation_loss_curve_
    assert model.stop_reason_ == "no_improvement"
    assert model.best_iteration_ == losses.argmin() + 1 < len(losses) == model.n_iter_
    assert -model.log_likelihood(X[100:], y[100:]).mean() == pytest.approx(losses.min())


@pytest.mark.parametrize("gating", ["soft", "stochastic"])
def test_partial_fit_learns_a_stream(rng, gating):
    regressor = Regressor(2, gating=gating, random_state=0)
    classifier = Classifier(2, gating=gating, random_state=0)
    for _ in range(120):
        X = rng.uniform(-1, 1, (200, 2))
        y = 1000 + 100 * np.abs(X[:, 0]) + rng.normal(0, 3, 200)
        regressor.partial_fit(X, y)
        classifier.partial_fit(X, y > 1050, classes=[False, True])
    assert_allclose(np.sort(regressor.coef_[:, 0]), [-100, 100], atol=5)
    assert classifier.score(X, y > 1050) > 0.9
    assert len(regressor.objective_curve_) == regressor.n_iter_ == 120


def test_partial_fit_goes_on_from_a_fit_and_from_a_pickle(rng):
    X, y = make_rows(rng)
    model = Regressor(2, random_state=0).fit(X, y)
    before = model.score(X, y)
    assert model.partial_fit(X, y).score(X, y) == pytest.approx(before, abs=0.01)
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.partial_fit(X, y).coef_, model.partial_fit(X, y).coef_)
    with pytest.raises(ValueError, match="shape of the mixture has changed"):
        model.set_params(gate_features=[0]).partial_fit(X, y)
    assert_array_equal(model.coef_, copy.coef_)
    assert not hasattr(Regressor(solver="em"), "partial_fit")


@pytest.mark.parametrize("method", METHODS)
def test_an_interrupted_fit_does_not_look_fitted(rng, monkeypatch, method):
    monkeypatch.setattr(
        Progress, "advance", lambda *_: signal.default_int_handler(2, None)
    )
    model = Regressor(**method)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*make_rows(rng))
    assert not [name for name in vars(model) if name.endswith("_")]
    with pytest.raises(NotFittedError):
        model.export_text()


def test_export_text():
    x = np.tile([0.0, 0, 1, 1], 10)
    y = np.r_[1 + 2 * x[:32], 90 - 3 * x[32:]] + np.tile([-0.5, 0.5], 20)
    table = pd.DataFrame({"dose\n\x1b[2J": x})
    model = Regressor((2, 1), gate="constant", alpha=0)
    model.fit(table, y, init_posteriors=y > 50)
    assert model.export_text(feature_names=["dose"], digits=3).splitlines() == [
        "gate",
        "+-- gate, weight 0.8",
        "|   +-- expert 0, weight 1",
        "|         y = 1 + 2 dose, std 0.5",
        "+-- gate, weight 0.2",
        "    +-- expert 1, weight 1",
        "          y = 90 - 3 dose, std 0.5",
    ]
    assert r"1 + 2 'dose\n\x1b[2J'," in model.export_text()


def test_export_text_of_classes_and_networks(rng):
    X, y = make_rows(rng)
    model = Classifier(2, **QUICK).fit(X, np.where(y[:, 1] > 0, "up", "down"))
    lines = model.export_text().splitlines()
    assert lines[1].startswith(f"+-- expert 0, score {model.gate_intercept_[0]:.4g} ")
    assert (
        lines[-1].lstrip().startswith(f"class up: score {model.intercept_[1, 1]:.4g} ")
    )
    model = Regressor(2, expert_hidden_layer_sizes=5, **QUICK).fit(X, y)
    assert (
        f"y1 = a 3-5-2 tanh network, std {model.std_[1, 1]:.4g}" in model.export_text()
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_mixture_predicts_and_learns_on(rng, tmp_path, method):
    X, y = make_rows(rng)
    for kind, target in (Regressor, y), (Classifier, y[:, 1] > 0):
        model = kind((2, 2), **method, **QUICK).fit(X, target)
        for _ in range(2):  # the second time with the optimiser's state
            fc.save(model, tmp_path / "model")
            loaded = fc.load(tmp_path / "model")
            assert_array_equal(loaded.predict_members(X), model.predict_members(X))
            for one in model, loaded:
                one.partial_fit(X, target)
            assert_array_equal(loaded.gate_proba(X), model.gate_proba(X))
