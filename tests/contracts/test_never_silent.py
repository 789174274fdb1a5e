"""Inputs on which an estimator could be wrong without a word."""

import os
import stat
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

import fastcommittee as fc
from fastcommittee._base.checks import memory
from fastcommittee._storage import archive, replacing

SEED = {"random_state": 0}
SMALL = {"hidden_layer_sizes": (4,), "max_iter": 5, **SEED}
MIXTURE = {"n_experts": 2, "n_init": 1, "max_iter": 10, **SEED}
REGRESSORS = [
    fc.BaggingRegressor(n_estimators=25, oob_score=True, **SEED),
    fc.AdaBoostRegressor(n_estimators=5, **SEED),
    fc.AveragingRegressor(fc.BaggingRegressor(n_estimators=2), 2, **SEED),
    fc.MixtureOfExpertsRegressor(**MIXTURE),
    fc.CommitteeRegressor(2, hidden_layer_sizes=(16,), n_jobs=1, **SEED),
]
NETWORKS = [fc.MLPRegressor(**SMALL), fc.DeltaRuleRegressor(max_iter=5, **SEED)]


def each(models):
    ids = [type(model).__name__ for model in models]
    return pytest.mark.parametrize("model", models, ids=ids)


@pytest.fixture
def X(rng):
    return rng.normal(size=(200, 3))


@each(REGRESSORS)
@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_float32_rows_leave_large_targets_their_precision(model, X, tmp_path):
    X, y = X.astype(np.float32), 1.7e9 + 20 * X[:, 0]
    model = clone(model).fit(X, y)
    assert model.score(X, y) > 0.9
    assert getattr(model, "oob_score_", 1) > 0.9
    answers = [model.predict(X)]
    for name in "predict_members", "staged_predict", "predict_interval":
        answers += list(getattr(model, name)(X)) if hasattr(model, name) else []
    assert {answer.dtype for answer in answers} == {np.dtype(np.float64)}
    if isinstance(model, fc.MixtureOfExpertsRegressor):
        fc.save(model, tmp_path / "model")
        assert_array_equal(fc.load(tmp_path / "model").predict(X), answers[0])
    assert model.fit(X, y - 1.7e9).predict(X).dtype == np.float32


@each(
    [
        NETWORKS[0],
        clone(NETWORKS[1]).set_params(learning_rate_init=0.01),
        fc.BaggingRegressor(NETWORKS[0], 2, **SEED),
    ]
)
def test_a_network_warns_of_targets_that_it_cannot_resolve(model, X):
    with pytest.warns(UserWarning, match="resolved in float32") as caught:
        clone(model).fit(X, 1.7e9 + 20 * X[:, 0])
    assert __file__ in [one.filename for one in caught]
    clone(model).fit(X, 1000 + X[:, 0])
    clone(model).fit(X, np.where(X[:, 0] > 0, 0.3, 0.1 + 0.2))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "committee", [None, fc.AveragingClassifier, fc.BaggingClassifier]
)
def test_both_of_two_classes_keep_a_small_probability(committee, dtype):
    X, mlp = np.linspace(-1, 1, 41)[:, None], fc.MLPClassifier((), max_iter=1, **SEED)
    model = (mlp if committee is None else committee(mlp, 3, **SEED)).fit(
        X, X[:, 0] > 0
    )
    members = getattr(model, "estimators_", [model])
    slopes = 60.0 - 5 * np.arange(len(members))
    for member, slope in zip(members, slopes, strict=True):
        member.coefs_[0][:], member.intercepts_[0][:] = slope, 0
    logits = X * slopes
    right = np.column_stack([expit(-logits).mean(axis=1), expit(logits).mean(axis=1)])
    X = X.astype(dtype)
    assert_allclose(model.predict_proba(X), right, rtol=2e-4)
    assert_allclose(model.predict_log_proba(X), np.log(right), atol=2e-4)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1, atol=np.finfo(dtype).eps)


def test_the_ready_made_members_keep_a_small_probability(X):
    model = fc.CommitteeClassifier(2, **SMALL).fit(X, X[:, 0] > 0)
    for network in model._model_.blend.families["networks"]:
        network.coefs[-1][:], network.intercepts[-1][:] = 0, 30
    assert_allclose(model.predict_members(X)[..., 0], expit(-30), rtol=1e-5)
    assert model.predict_proba(X).min() > 0


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@each([fc.CommitteeClassifier(), fc.BaggingClassifier()])
def test_a_quantity_is_refused_as_classes(model, rng):
    with pytest.raises(ValueError, match=r"10,000 classes.*0\.8 GB.*regressor"):
        model.fit(rng.normal(size=(10_000, 2)), np.arange(10_000))


@each(
    [
        fc.MLPRegressor(hidden_layer_sizes=(10_000, 10_000)),
        fc.AveragingRegressor(fc.MLPRegressor(hidden_layer_sizes=(1000, 1000)), 1000),
        fc.CommitteeRegressor(hidden_layer_sizes=(10_000, 10_000)),
        fc.BaggingRegressor(max_samples=2**30),
        fc.MixtureOfExpertsRegressor(
            expert_hidden_layer_sizes=(1000, 1000), n_init=100
        ),
    ]
)
@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_a_model_too_large_for_the_memory_is_refused(model, X, monkeypatch):
    assert memory.memory_limit() > memory.SMALL_BYTES
    monkeypatch.setattr(memory, "memory_limit", lambda: 1e9)
    with pytest.raises(
        MemoryError, match=r"GB of memory, but there are 1\.0 GB\. Lower"
    ):
        model.fit(X, X[:, 0])


def test_an_unforeseen_memory_error_names_a_cause(X):
    class Greedy(LinearRegression):
        def fit(self, X, y):
            raise MemoryError

    with pytest.raises(MemoryError, match="smaller members"):
        fc.AveragingRegressor(Greedy(), 1).fit(X, X[:, 0])


def test_tiny_weights_are_named_as_the_cause(X):
    y, weights = X[:, 0], np.full(len(X), 1e-50)
    with pytest.raises(ValueError, match="mean of 1e-50"):
        fc.MLPRegressor(**SMALL).fit(X, y, weights)
    mixture = fc.MixtureOfExpertsRegressor(**MIXTURE)  # to which they are relative
    assert_allclose(clone(mixture).fit(X, y, weights).coef_, mixture.fit(X, y).coef_)
    plain = fc.MLPRegressor(alpha=0, **SMALL).fit(X, y)
    for scaled in weights, np.full(len(X), 1e300):
        assert_array_equal(clone(plain).fit(X, y, scaled).predict(X), plain.predict(X))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (fc.MLPRegressor(max_iter=10**30), r"<= 2\*\*62"),
        (fc.MLPRegressor(alpha=10**5000), "too large for a float"),
        (fc.CommitteeRegressor(max_time=10**400), "too large for a float"),
        (fc.BaggingRegressor(n_jobs=10**30), "to 1000000"),
        (fc.BoostedTreesRegressor(max_iter=10**30), "max_iter"),
        (fc.BoostedTreesRegressor(max_time=10**400), "too large for a float"),
    ],
    ids=["max_iter", "alpha", "max_time", "n_jobs", "rounds", "boosting time"],
)
def test_a_vast_parameter_gets_a_true_message(model, message, X):
    with pytest.raises(ValueError, match=message):
        model.fit(X, X[:, 0])


def test_a_read_only_file_is_not_replaced(tmp_path):
    (path := tmp_path / "model").write_text("old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        fc.save(fc.MLPRegressor(), path)
    assert path.read_text() == "old"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a FIFO")
def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    (tmp_path / "link").symlink_to(path)
    for name in "pipe", "link":
        with pytest.raises(OSError, match="not a regular file"):
            fc.save(fc.MLPRegressor(), tmp_path / name)
    assert stat.S_ISFIFO(path.stat().st_mode)


@pytest.mark.parametrize("lacks", ["nothing", "unnamed files", "links"])
def test_a_failed_save_leaves_nothing(tmp_path, monkeypatch, lacks):
    def fail(*arguments, **options):
        raise OSError("The disk is full.")

    if lacks == "unnamed files":
        monkeypatch.setattr(replacing, "_unnamed_file", lambda folder: None)
    elif lacks == "links":
        monkeypatch.setattr(os, "link", fail)
    fc.save(fc.MLPRegressor(alpha=1), path := tmp_path / "model")
    monkeypatch.setattr(archive, "_write", fail)
    with pytest.raises(OSError, match="full"):
        fc.save(fc.MLPRegressor(alpha=2), path)
    assert os.listdir(tmp_path) == ["model"]
    assert fc.load(path).alpha == 1


def test_a_process_that_dies_while_saving_leaves_nothing(tmp_path):
    if (file := replacing._unnamed_file(tmp_path)) is None:
        pytest.skip("the file system has no unnamed files")
    file.close()
    script = (
        "import os, sys, fastcommittee as fc; os.fsync = lambda _: os._exit(7);"
        "fc.save(fc.MLPRegressor(), sys.argv[1])"
    )
    command = [sys.executable, "-c", script, str(tmp_path / "model")]
    assert subprocess.run(command, check=False).returncode == 7
    assert os.listdir(tmp_path) == []


def test_a_network_whose_moments_overflow_warns_and_is_saved(X, tmp_path):
    X, y = X * 1e22, X[:, 0] > 0
    with pytest.warns(RuntimeWarning, match="overflowed"):
        model = fc.MLPClassifier(**SMALL).fit(X, y)
    fc.save(model, tmp_path / "model")
    assert_array_equal(fc.load(tmp_path / "model").predict(X), model.predict(X))


def test_the_best_member_still_stops_by_its_own_folds(X):
    member = fc.MLPRegressor(early_stopping="cv", cv=3, **SMALL)
    model = fc.AveragingRegressor(member, 2, combine="best", **SEED).fit(X, X[:, 0])
    for one in model.estimators_:
        assert len(one.cv_scores_) == 3
        assert one.t_ == 180 * one.n_iter_  # the rows that choose stay unseen


@pytest.mark.filterwarnings("ignore:batch_size", "ignore:The first call")
@each([*NETWORKS, fc.MixtureOfExpertsRegressor(**MIXTURE)])
def test_partial_fit_warns_of_weights_that_cancel(model, X, rng):
    y, model = X[:, 0], clone(model)
    with pytest.warns(UserWarning, match="same call"):
        clone(model).partial_fit(X[:1], y[:1], sample_weight=[5])
    for _ in range(2):
        model.partial_fit(X, y, sample_weight=np.full(len(X), 2))
    with pytest.warns(UserWarning, match="same call"):
        model.partial_fit(X, y, sample_weight=np.full(len(X), 3))
    model.partial_fit(X, y, sample_weight=rng.uniform(1, 2, len(X)))
    with pytest.warns(UserWarning, match="same call"):
        model.partial_fit(X[:1], y[:1], sample_weight=[5])


@each([*REGRESSORS[:2], NETWORKS[0]])
def test_the_same_labels_in_another_order_warn_in_the_drop_in_classes(model, X):
    frame = pd.DataFrame(X, columns=list("abc"))
    with pytest.warns(UserWarning, match="indexes of X and y differ") as caught:
        clone(model).fit(frame.sort_values("a"), frame["a"])
    assert [one.filename for one in caught if "indexes" in str(one.message)] == [
        __file__
    ]


@each(
    [
        fc.MLPRegressor(**SMALL),
        fc.AveragingRegressor(NETWORKS[0], 2, **SEED),
        fc.CommitteeRegressor(2, **SMALL),
    ]
)
@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_the_other_arguments_are_compared_too(model, X):
    frame, model = pd.DataFrame(X, columns=list("abc")), clone(model)
    y, backwards = frame["a"], pd.Series(1 + np.arange(len(X)) % 20)[::-1]
    noticed = partial(pytest.raises, ValueError)
    if isinstance(model, fc.MLPRegressor):
        noticed = partial(pytest.warns, UserWarning)
    for name in "sample_weight", "groups":
        with noticed(match=f"X and {name} differ"):
            model.fit(frame, y, **{name: backwards})
    with noticed(match="X_val and y_val differ"):
        model.fit(frame, y, X_val=frame, y_val=y[::-1])
    some = frame.sample(150, random_state=0)
    model.fit(some, some["a"])
    model.fit(some.reset_index(drop=True), some["a"])
    model.fit(frame, y.set_axis(y.index + 1))


@pytest.mark.parametrize(
    "parameter", ["gate_features", "expert_features", "categorical_features"]
)
def test_an_integer_is_a_position_and_warns_if_it_names_another_column(parameter, X):
    X, y = X.round(), X[:, 0]
    is_table = parameter == "categorical_features"
    model = fc.TableEncoder() if is_table else fc.MixtureOfExpertsRegressor(**MIXTURE)
    ask = model.transform if is_table else model.predict
    model.set_params(**{parameter: [1]}).fit(
        frame := pd.DataFrame(X, columns=[5, 1, 0]), y
    )
    before = ask(frame)
    with pytest.warns(UserWarning, match=f"{parameter} holds 1.*at position 0"):
        model.fit(frame := pd.DataFrame(X, columns=[1, 5, 0]), y)
    assert_array_equal(ask(frame), before)


@each([*REGRESSORS, *NETWORKS])
@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_integer_names_in_another_order_are_found_or_warned_of(model, X):
    frame = pd.DataFrame(X, columns=[5, 1, 0])
    model = clone(model).fit(frame, X[:, 0])
    right = model.predict(frame)
    if not isinstance(
        model, fc.BaggingRegressor | fc.AdaBoostRegressor | fc.MLPRegressor
    ):
        assert_array_equal(model.predict(frame[[1, 5, 0]]), right)
        return
    with pytest.warns(UserWarning, match="another order"):
        model.predict(frame[[1, 5, 0]])
    assert_array_equal(model.predict(X), right)
    assert_array_equal(model.predict(pd.DataFrame(X)), right)
