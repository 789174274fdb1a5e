"""onnxruntime gives the models' own answers."""

import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from zoo import reweighted

import fastcommittee as fc
from fastcommittee._export import boosted, graph

QUICK = {"hidden_layer_sizes": (6, 5), "max_iter": 5, "learning_rate_init": 0.05}
TEXTBOOK = fc.MLPClassifier.textbook(max_iter=8)
FEW = {"max_iter": 25, "early_stopping": False}
CLASSIFIERS = [
    *(
        fc.MLPClassifier(activation=unit, **QUICK)
        for unit in ("identity", "logistic", "tanh", "relu", "silu")
    ),
    fc.MLPClassifier(skip_connections=True, **QUICK),
    TEXTBOOK,
    fc.DeltaRuleClassifier(max_iter=3),
    fc.PerceptronClassifier(max_iter=3),
    fc.StumpClassifier(),
    fc.TreeClassifier(),
    fc.BoostedTreesClassifier(**FEW),
    fc.BoostedTreesClassifier(growth="depthwise", min_samples_leaf=9, **FEW),
    fc.BoostedTreesClassifier(max_depth=1, **FEW),
    *(
        fc.AveragingClassifier(TEXTBOOK, 3, combine=combine)
        for combine in ("mean", "sum", "vote", "best")
    ),
    fc.AveragingClassifier(fc.BaggingClassifier(fc.StumpClassifier(), 2), 2),
    fc.BaggingClassifier(n_estimators=3),
    fc.BaggingClassifier(n_estimators=7, max_samples=3),
    fc.BaggingClassifier(TEXTBOOK, 3, max_features=2, combine="sum"),
    fc.BaggingClassifier(fc.PerceptronClassifier(max_iter=3), 3, max_features=3),
    fc.BaggingClassifier(fc.StumpClassifier(), 5, max_features=2, combine="vote"),
    fc.BaggingClassifier(fc.TreeClassifier(), 4, bootstrap_features=True),
]
REGRESSORS = [
    *(
        fc.MLPRegressor(loss, **QUICK)
        for loss in ("squared_error", "poisson", "gaussian")
    ),
    fc.DeltaRuleRegressor(max_iter=3),
    fc.TreeRegressor(),
    fc.AveragingRegressor(fc.MLPRegressor(**QUICK), 2, combine="best"),
    fc.BaggingRegressor(n_estimators=3, max_features=2),
    fc.BaggingRegressor(fc.MLPRegressor(**QUICK), 3, max_features=3),
]
TABLE_MODELS = [
    fc.TreeClassifier(),
    fc.TreeRegressor(max_bins=8),
    fc.BaggingRegressor(fc.TreeRegressor(min_samples_leaf=3), 4, max_features=0.7),
    fc.BaggingClassifier(fc.TreeClassifier(max_features="sqrt"), 4),
    fc.BoostedTreesClassifier(**FEW),
    fc.BoostedTreesRegressor(max_bins=8, **FEW),
    fc.BoostedTreesRegressor("gamma", growth="depthwise", **FEW),
    fc.AveragingRegressor(fc.BoostedTreesRegressor("huber", max_depth=4, **FEW), 2),
    fc.BaggingClassifier(fc.BoostedTreesClassifier(**FEW), 2, max_features=0.7),
]


def name(model):
    return type(model).__name__


def fit(model, X, y):
    model = clone(model)
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    return model.fit(X, y)


def serve(model):
    proto = fc.to_onnx(model)
    onnx.checker.check_model(proto, full_check=True)
    for node in proto.graph.node:  # in the newest version of its domain
        assert not onnx.defs.get_schema(node.op_type, node.domain).deprecated
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(proto.SerializeToString(), options)


def feed(session, X):
    if isinstance(X, np.ndarray):
        return {"X": X}
    columns = {}
    for one in session.get_inputs():
        column = X.rename(columns=str)[[one.name]]
        if one.type == "tensor(string)":
            column = column.astype(object).map(lambda c: "" if pd.isna(c) else str(c))
            columns[one.name] = column.to_numpy(object)
        else:
            columns[one.name] = column.to_numpy(np.float64, na_value=np.nan)
    return columns


def check(model, X, given=None):
    """Compare the graph's outputs for ``given``, or X, with the model's for X."""
    session = serve(model)
    names = [output.name for output in session.get_outputs()]
    *label, numbers = session.run(None, feed(session, X if given is None else given))
    method = {
        ("prediction",): "predict",
        ("label", "probabilities"): "predict_proba",
        ("label", "scores"): "decision_function",
    }[tuple(names)]
    expected = getattr(model, method)(X)
    assert numbers.shape == expected.shape
    scale = 1 if method == "predict_proba" else expected.std() or 1
    assert_allclose(numbers, expected, rtol=0, atol=1e-5 * scale)
    if is_classifier(model):
        assert_array_equal(label[0], model.predict(X))
    return session


@pytest.fixture(scope="module")
def arrays():
    X = np.random.default_rng(0).normal(size=(260, 4))
    y = np.exp(X[:, 0] / 2) + X[:, 1] ** 2 + (X[:, 2] > 0)
    return X[:200], y[:200], X[200:].astype(np.float32)


def make_table(seed, n_towns):
    rng, n = np.random.default_rng(seed), 700
    towns = rng.integers(n_towns, size=n) ** 2 // n_towns
    X = pd.DataFrame(
        {
            "size (m²)": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
            "_1": 1.7e9 + rng.integers(20, size=n),  # too fine for float32
            "town": [f"Köln {town}" for town in towns],
            "色": pd.Categorical(rng.choice(["red", "NA", "Blue ", None], n)),
            "grade": pd.Categorical(rng.integers(6, size=n)),
            "is_new": rng.random(n) < 0.5,
            "constant": 1.0,
        }
    )
    y = X["size (m²)"].fillna(2) + X["_1"] % 7 / 3 + np.sin(towns) + X["is_new"]
    y += (X["色"] == "NA") + 2 * X["色"].isna() + X["grade"].astype(int) % 2
    return X, np.exp(y.to_numpy() / 4)


def targets(model, y):
    return np.digitize(y, np.quantile(y, [0.3, 0.6])) if is_classifier(model) else y


@pytest.mark.parametrize("classes", [["no", "yes"], [3, 5, 9]], ids=len)
@pytest.mark.parametrize("model", CLASSIFIERS, ids=name)
def test_classifiers(model, classes, arrays):
    X, y, later = arrays
    labels = np.array(classes)[y.argsort().argsort() * len(classes) // len(y)]
    check(fit(model, X, labels), later)


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("model", REGRESSORS, ids=name)
def test_regressors(model, n_outputs, arrays):
    X, y, later = arrays
    check(fit(model, X, y if n_outputs == 1 else np.c_[y, 1 / y]), later)


@pytest.mark.parametrize(
    "loss", ["squared_error", "absolute_error", "quantile", "poisson", "tweedie"]
)
def test_the_links_of_boosting(loss, arrays):
    X, y, later = arrays
    check(fit(fc.BoostedTreesRegressor(loss, quantile=0.8, **FEW), X, y), later)


@pytest.mark.parametrize("model", TABLE_MODELS, ids=name)
def test_tables_with_missing_values_and_new_levels(model, monkeypatch):
    monkeypatch.setattr(boosted, "ROW_VALUES", 20)
    X, y = make_table(0, 500)
    later, _ = make_table(1, 600)
    later.loc[::9, ["town", "_1"]] = None
    session = check(fit(model, X, targets(model, y)), later)
    inputs = {one.name: (one.type, one.shape) for one in session.get_inputs()}
    assert list(inputs) == [column for column in X if column in inputs]
    assert "constant" not in inputs
    assert inputs["town"] == ("tensor(string)", ["rows", 1])
    assert inputs["size (m²)"] == ("tensor(double)", ["rows", 1])


@pytest.mark.parametrize(
    "levels", [[" red", "RED", "blue", "Blue  ", "green", "NA"], [""] * 6, [" "] * 6]
)
def test_levels_are_matched_as_the_model_matches_them(levels):
    X, y = make_table(0, 5)
    later = X[:6].assign(色=levels, grade=["1.0", "2", "3.0", "", "7", " 5"])
    check(fit(fc.BoostedTreesRegressor(**FEW), X, y), later)


def test_accents_may_be_letters_of_their_own():
    X = pd.DataFrame({"town": ["Ko\u0308ln", "Bonn", None, "Köln"] * 5})
    check(fit(fc.TreeRegressor(), X, [1.0, 2, 3, 1] * 5), X)


def test_polars_booleans_as_categories_and_integer_names(arrays):
    X, y = make_table(0, 5)
    model = fc.TreeRegressor(categorical_features=["is_new"])
    check(
        fit(model, pl.from_pandas(X.drop(columns="grade")), y), X.drop(columns="grade")
    )
    X, y, later = arrays
    model = fit(fc.MLPRegressor(**QUICK), pd.DataFrame(X), y)
    session = check(model, pd.DataFrame(later))
    assert [one.name for one in session.get_inputs()] == ["0", "1", "2", "3"]


@pytest.mark.parametrize("cls", [fc.TreeRegressor, fc.BoostedTreesRegressor])
def test_an_array_with_categories_and_neighbouring_floats(cls, rng):
    close = 1 + np.finfo(np.float32).eps * rng.integers(6, size=400)
    X = np.c_[close, rng.integers(8, size=400) - 2].astype(np.float32)
    y = np.sin(X[:, 1]) + (close - 1) * 1e7
    X[::7, 1] = np.nan
    model = fit(cls(categorical_features=[1]), X, y)
    X[::5, 1] = 77
    check(model, X)


def test_models_that_learnt_nothing(arrays):
    X, y, later = arrays
    for model in (fc.TreeRegressor(), fc.BoostedTreesRegressor(max_iter=2)):
        check(fit(model, X, y * 0 + 3), later)
    for model in (fc.StumpClassifier(), fc.MLPClassifier(**QUICK), TEXTBOOK):
        check(fit(model, X, ["only"] * len(y)), later)


def test_kinds_of_labels_and_large_targets(arrays):
    X, y, later = arrays
    for labels in (y > 2, (y > 2) * 2.0, np.where(y > 2, "é", "_").astype(object)):
        check(fit(fc.StumpClassifier(), X, labels), later)
    check(fit(fc.MLPClassifier(**QUICK), X, np.c_[y > 2, y > 3, y < 2] * 1), later)
    for model in (fc.TreeRegressor(), fc.BoostedTreesRegressor(**FEW)):
        check(fit(model, X, 1.7e9 + y), later.astype(float), later)


@pytest.mark.parametrize(
    ("spell", "number", "message"),
    [
        (
            lambda n: f"2024-03-{n:02}",
            lambda n: 1709164800 + 86400 * n,
            "seconds since",
        ),
        (lambda n: pd.Timedelta(hours=n), lambda n: 3600 * n, "durations"),
        (lambda n: f"{n}.5%", lambda n: n + 0.5, "bare number of '%'"),
        (lambda n: f"${n},000", lambda n: 1000 * n, r"bare number of '\$'"),
        (lambda n: f"{n} kg", lambda n: n, "bare number of 'kg'"),
    ],
)
def test_what_a_graph_cannot_read_is_stated_or_refused(spell, number, message):
    n = pd.Series(np.arange(200) % 28 + 1)
    X, y = pd.DataFrame({"when": n.map(spell)}), np.sin(n)
    model = fit(fc.TreeRegressor(), X, y)
    with pytest.warns(UserWarning, match=f"Column 'when' .*{message}") as caught:
        check(model, X, pd.DataFrame({"when": n.map(number)}))
    with pytest.warns(UserWarning, match="when"):
        assert fc.to_onnx(model).graph.input[0].doc_string == str(caught[0].message)
    with pytest.raises(ValueError, match=r"Column 'x0' holds .* data frame"):
        fc.to_onnx(fit(model, X.to_numpy(object), y))


def test_refusals(arrays, monkeypatch):
    X, y, _ = arrays
    tree, words = fc.TreeRegressor(), np.where(y > 2, "high", "low")
    codes = fc.TreeRegressor(categorical_features=[0])
    for model, message in [
        (Ridge().fit(X, y), "convert a Ridge"),
        (fit(fc.AdaBoostRegressor(n_estimators=2), X, y), "convert a AdaBoost"),
        (fit(fc.BaggingRegressor(Ridge(), 2), X, y), "member 0, a Ridge"),
        (fit(fc.BaggingClassifier(), X, words).set_params(combine=max), "combine"),
        (fit(tree, words[:, None], y), "'x0' holds categories as text"),
        (fit(codes, 2**60 + (y[:, None] > 2), y), "'x0' holds codes"),
        (fit(tree, pd.DataFrame({"prediction": y}), y), "'prediction' has the name"),
        (fit(tree, pd.DataFrame({"": y}), y), "empty name"),
    ]:
        with pytest.raises(ValueError, match=message):
            fc.to_onnx(model)
    with pytest.raises(NotFittedError):
        fc.to_onnx(tree)
    monkeypatch.setattr(graph, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="2 GB"):
        fc.to_onnx(fit(tree, X, y))


def test_members_that_disagree_on_a_column_are_refused():
    X, y = pd.DataFrame({"code": np.arange(40) % 4}), np.arange(40.0) % 4
    model = fit(fc.AveragingRegressor(fc.BoostedTreesRegressor(**FEW), 2), X, y)
    model.estimators_[1].set_params(categorical_features=["code"]).fit(X, y)
    with pytest.raises(ValueError, match="'code' is a number to some"):
        fc.to_onnx(model)


READY = {
    "n_estimators": 2,
    "cv": 2,
    "max_iter": 10,
    "effort": "fast",
    "random_state": 0,
}
READY["families"] = ["networks", "trees", "linear"]


def shops_table(seed):
    """Return a table with every kind of output, and a target that needs them."""
    rng, n = np.random.default_rng(seed), 900
    X = pd.DataFrame(
        {
            "size": rng.lognormal(size=n).round(1),
            "shop": rng.integers(60 + seed, size=n),
            "town": [f"town {i}" for i in rng.zipf(1.3, n) % (50 + seed)],
            "side": rng.choice(["left", "right", "up"][: 2 + seed], n),
            "colour": rng.choice(["red", "blue", None, "NA"][: 3 + seed], n),
            "flag": rng.random(n) < 0.3,
            "same": 1.0,
        }
    )
    y = 2 * (X["size"] > 1.3) + np.sin(X["shop"] ** 2) * 2 + X["colour"].isna()
    y += X["town"].str.len() + (X["side"] == "left") + rng.normal(size=n) / 9
    X.loc[::11, "size"] = X.loc[::13, "shop"] = np.nan
    return X, y.to_numpy() - y.min() + 0.1


def fit_all_families(model, X, y):
    return reweighted(model.set_params(**READY).fit(X, y))


@pytest.mark.parametrize(
    "task", [2, 4, "squared_error", "poisson", "squared_log_error", "absolute_error"]
)
def test_ready_made_committees(task):
    X, y = shops_table(0)
    if isinstance(task, int):
        model, y = fc.CommitteeClassifier(), pd.qcut(y, task, labels=False)
    else:
        model, y = fc.CommitteeRegressor(loss=task), np.c_[y, np.maximum(y - 4, 0)]
    fit_all_families(model, X, y)
    encoding = model.encoder_._encoding_
    assert [field.place for field in encoding.fields].count(1) == 2
    assert len(encoding.step_outputs(0)) > 0 or isinstance(task, int)
    types = {one.name: one.type for one in check(model, shops_table(1)[0]).get_inputs()}
    assert types["shop"] == "tensor(double)"
    assert "same" not in types


def test_a_ready_made_committee_on_an_array():
    X, y = shops_table(0)
    X = X[["size", "shop", "flag"]].to_numpy(np.float32)
    model = fit_all_families(fc.CommitteeRegressor(categorical_features=[2]), X, y)
    check(model, X.astype(np.float64), X)


def test_a_committee_states_dates_and_refuses_words(rng):
    days = pd.Timestamp(1967, 1, 1) + pd.to_timedelta(rng.integers(5e4, size=300), "h")
    notes = [f"a {word} day, number {i}" for i, word in enumerate(days.day_name())]
    X, y = pd.DataFrame({"when": days, "note": notes}), days.day_of_week + days.hour / 9
    model = fit_all_families(fc.CommitteeRegressor(text_features=["note"]), X, y)
    with pytest.raises(ValueError, match=r"words of 'note'.*text_features=None"):
        fc.to_onnx(model)
    with pytest.warns(UserWarning, match="words are not read"):
        model.set_params(text_features=None).fit(X, y)
    seconds = X.assign(when=(days - pd.Timestamp(0)).total_seconds())
    with pytest.warns(UserWarning, match="'when' holds dates"):
        check(model, X, seconds)


def test_without_onnx_only_the_call_fails():
    code = "import sys; sys.modules['onnx'] = None; from fastcommittee import to_onnx; to_onnx(0)"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, check=False)
    assert b"install the `onnx` extra" in ran.stderr


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("path", "target"),
    [
        ("raw/titanic.csv", "survived"),
        ("tables/adult.csv.gz", "target"),
        ("raw/AmesHousing.csv", "SalePrice"),
    ],
)
def test_real_tables(data_folder, rng, path, target):
    X = pd.read_csv(data_folder / path, nrows=3000).sample(frac=1, random_state=0)
    y, later = X.pop(target), X[-300:].copy()
    for column in later.select_dtypes(exclude=["number", "bool"]):
        later.loc[rng.random(300) < 0.1, column] = "never seen"
    later = later.mask(rng.random(later.shape) < 0.1)
    models = (
        fc.BoostedTreesClassifier(text_features=None, **FEW),
        fc.BaggingClassifier(fc.TreeClassifier(text_features=None), 3),
        fc.CommitteeClassifier(text_features=None, **READY),
    )
    if target == "SalePrice":
        models = (
            fc.BoostedTreesRegressor(**FEW),
            fc.BaggingRegressor(fc.TreeRegressor(), 3),
            fc.CommitteeRegressor(**READY),
        )
    for model in models:
        check(fit(model, X[:-300], y[:-300]), later)
