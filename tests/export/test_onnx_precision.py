"""Graphs keep the precision that their answers need, and suit older runtimes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from zoo import examples

import fastcommittee as fc

FIXTURES = Path(__file__).parents[1] / "fixtures"
FEW = {"max_iter": 20, "early_stopping": False}
READY = {"cv": 2, "max_iter": 5, "effort": "fast"}
MODELS = {
    "stump": fc.StumpClassifier(),
    "tree": fc.TreeRegressor(),
    "forest": fc.BaggingRegressor(fc.TreeRegressor(), 3, bootstrap_features=True),
    "boosted trees": fc.BoostedTreesRegressor(**FEW),
    "depthwise trees": fc.BoostedTreesRegressor(growth="depthwise", **FEW),
    "committee": fc.CommitteeRegressor(2, families=["networks", "trees"], **READY),
}
TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}


def fit(model, X, y):
    model = clone(model)
    if hasattr(model, "random_state"):
        model.set_params(random_state=0)
    return model.fit(X, y > np.median(y) if is_classifier(model) else y)


def check(model, X, **options):
    """Compare the graph's answers with the model's, and return its input's type."""
    graph = fc.to_onnx(model, **options).SerializeToString()
    session = onnxruntime.InferenceSession(graph)
    dtype = TYPES[session.get_inputs()[0].type]
    found = session.run(None, {"X": X.astype(dtype)})[-1]
    expected = getattr(model, "predict_proba", model.predict)(X)
    assert_allclose(found, expected, rtol=0, atol=1e-4 * expected.std())
    return dtype


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("first", "step", "dtype"),
    [
        (20240101, 1, np.float64),
        (1e9, 0.01, np.float64),
        (41.38, 1e-6, np.float64),
        (1e-50, 1e-50, np.float64),
        (1990, 1, np.float32),
        (0.1, 0.1, np.float32),
    ],
)
def test_the_input_is_double_only_where_float32_would_not_do(
    name, first, step, dtype, rng
):
    steps = rng.integers(28, size=300)
    X = np.c_[first + step * steps, rng.normal(size=300)]
    assert check(fit(MODELS[name], X, steps + steps % 2), X) is dtype


@pytest.mark.parametrize("name", MODELS)
def test_the_sine_and_cosine_of_the_hour(name, rng):
    hours = rng.integers(24, size=300)
    X = np.c_[np.sin(2 * np.pi * hours / 24), np.cos(2 * np.pi * hours / 24)]
    assert check(fit(MODELS[name], X, np.sin(hours**2.0)), X) is np.float32


def test_near_neighbours_by_chance_need_no_doubles(rng):
    X = rng.normal(size=(30_000, 4)) + np.array([0, 5, 20, 100])
    model = fit(MODELS["boosted trees"], X, np.sin(X).sum(axis=1))
    assert check(model, X) is np.float32
    assert check(model, X, always_double=True) is np.float64


def test_a_committee_takes_the_logarithm_of_p_values(rng):
    exponents = rng.uniform(-60, 0, 300)
    X = 10 ** exponents[:, np.newaxis]
    X[:4] = np.nan
    model = fit(MODELS["committee"], X, np.sin(exponents / 9))
    assert check(model, np.vstack([X, [[0], [-1]]])) is np.float64


@pytest.mark.parametrize("n_zeros", [0, 30])
def test_logarithms_of_ordinary_amounts_need_no_doubles(n_zeros, rng):
    exponents = rng.uniform(-2, 10, 300)
    X = 10 ** exponents[:, np.newaxis]
    X[:n_zeros] = 0
    model = fit(MODELS["committee"], X, np.sin(exponents))
    assert "x0_log_value" in model.encoder_.get_feature_names_out()
    assert check(model, X) is np.float32


@pytest.mark.parametrize("name", MODELS)
def test_a_model_of_float32_takes_float32(name, rng):
    X = rng.uniform(1.6e9, 1.601e9, (300, 2)).astype(np.float32)
    y = np.sin(X.astype(float) / 1e5).sum(axis=1)
    assert check(fit(MODELS[name], X, y), X) is np.float32


@pytest.mark.parametrize(
    "name",
    [
        "v1/StumpClassifier",
        "v2/StumpClassifier",
        "v2/TreeClassifier",
        "v2/Forest",
        "v2/BaggingRegressor",
        "v2/BoostedTreesClassifier",
    ],
)
def test_trees_from_older_files_still_take_float32(name):
    model = fc.load(FIXTURES / f"{name}.fcm")
    X, _ = examples(model)
    assert check(model, X) is np.float32


@pytest.mark.parametrize(("step", "dtype"), [(1, np.float64), (1e6 + 1, np.float32)])
def test_older_trees_take_doubles_if_large_thresholds_are_crowded(step, dtype):
    X = 20240101.0 + step * np.arange(28)[:, np.newaxis]
    model = fc.TreeRegressor().fit(X, np.arange(28) % 2)
    tree = model._model_
    model._model_ = replace(
        tree,
        features=replace(tree.features, suits_float32=False),
        nodes=replace(tree.nodes, thresholds=np.floor(tree.nodes.thresholds) + 0.25),
    )
    assert check(model, X) is dtype


def test_large_codes_are_told_apart():
    X = 1e9 + np.arange(60.0)[:, np.newaxis] % 6
    model = fc.TreeRegressor(categorical_features=[0]).fit(X, X[:, 0] % 2)
    assert check(model, X + 1) is np.float64


@pytest.mark.parametrize("name", ["tree", "boosted trees", "committee"])
@pytest.mark.parametrize("scale", [1e-50, 1e30])
@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_targets_of_any_size_keep_their_intercept(name, scale, rng):
    X = rng.normal(size=(200, 2))
    check(fit(MODELS[name], X, scale * (5 + X[:, 0])), X)


@pytest.mark.parametrize("name", ["tree", "depthwise trees"])
@pytest.mark.parametrize("n_targets", [1, 2])
@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_no_node_has_two_children_of_one_number(name, n_targets):
    # onnxruntime 1.21 and 1.23 take such a root for a leaf.
    n_nodes = 0
    for seed in range(12):
        X = np.random.default_rng(seed).normal(size=(60, 2))
        y = np.exp(X[:, :n_targets] * (-1) ** seed).squeeze()
        model = clone(MODELS[name]).set_params(max_depth=3, min_samples_leaf=6)
        check(model := fit(model, X, y), X)
        for node in fc.to_onnx(model).graph.node:
            if node.op_type == "TreeEnsemble":
                lists = {one.name: np.array(one.ints) for one in node.attribute}
                assert (lists["nodes_truenodeids"] != lists["nodes_falsenodeids"]).all()
                n_nodes += len(lists["nodes_truenodeids"])
    assert n_nodes > 30
