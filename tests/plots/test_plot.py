"""The pictures show the model's own numbers."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from zoo import examples, fitted

import fastcommittee as fc
from fastcommittee import plot


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.savefig(io.BytesIO(), format="png")  # bad text fails only when it is drawn


@pytest.fixture
def vee(rng):
    x = rng.uniform(-1, 1, 200)
    return x[:, None], abs(x) + rng.normal(size=200) / 20


def test_learning_curves(iris, ax):
    model = fc.MLPClassifier(
        max_iter=7, early_stopping=True, validation_interval=3
    ).fit(*iris)
    training, validation, stop = plot.learning_curves(model, ax=ax).lines
    assert_array_equal(training.get_ydata(), model.loss_curve_)
    assert_array_equal(
        validation.get_xydata().T, [[3, 6, 7], model.validation_loss_curve_]
    )
    assert stop.get_xdata()[0] == model.best_iteration_


@pytest.mark.parametrize(
    "name",
    [
        "AdaBoostClassifier",
        "BaggingClassifier",
        "BaggingRegressor",
        "BoostingByFilteringClassifier",
        "CommitteeRegressor",
    ],
)
@pytest.mark.parametrize("combine", ["sum", "vote"])
def test_committee_error_ends_at_the_committees_own(name, combine, ax):
    model = fitted(name)
    if hasattr(model, "combine"):
        model.set_params(combine=combine)
    X, y = examples(model)
    errors = (
        plot.committee_error(model, X, y, label=r"$\nonsense$", ax=ax)
        .lines[0]
        .get_ydata()
    )
    predicted = model.predict(X)
    own = (
        np.mean(predicted != y)
        if "Class" in name
        else np.sqrt(np.mean((predicted - y) ** 2))
    )
    n_members = len(model.estimators_)
    if name == "CommitteeRegressor":
        n_members = sum(len(one.models) for _, one in model._model_.blend.counting)
    assert (len(errors), errors[-1]) == (n_members, pytest.approx(own))


def test_margins(iris, ax):
    model = fc.AdaBoostClassifier().fit(*iris)
    x, shares = plot.margins(model, *iris, ax=ax).lines[0].get_data()
    assert_array_equal(x[1:-1], np.sort(model.margins(*iris)))
    assert (shares[0], shares[75], shares[-1]) == (0, 0.5, 1)


def test_weight_images(digits, ax):
    model = fc.MLPClassifier(7, max_iter=1).fit(*digits)
    sheet = plot.weight_images(model, (4, 16), ax=ax).images[0].get_array()
    assert_array_equal(sheet[5:9, 17:33], model.coefs_[0][:, 4].reshape(4, 16))
    with pytest.raises(ValueError, match="64 pixels"):
        plot.weight_images(model, (8, 9))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_experts_and_band_keep_names_as_text(vee, ax, frame):
    X, y = frame({r"US$ \bad{ $": vee[0][:, 0]}), pd.Series(vee[1], name="$_^$")
    model = fc.MixtureOfExpertsRegressor(2, random_state=0).fit(X, y)
    x, mean = plot.experts(model, X, y, ax=ax).lines[0].get_data()
    assert_allclose(mean, abs(x), atol=0.05)
    assert (ax.get_xlabel(), ax.get_ylabel()) == (X.columns[0], y.name)
    other = plot.prediction_band(
        model, X, y, feature=X.columns[0], ax=ax.figure.add_subplot()
    )
    low, high = model.predict_interval(X, 0.9)
    edge = other.collections[0].get_paths()[0].vertices[:, 1]
    assert (edge.min(), edge.max()) == (low.min(), high.max())


@pytest.mark.parametrize("n_features", [1, 2])
@pytest.mark.parametrize("has_classes", [False, True])
def test_experts_colour_each_row_by_its_posterior(iris, ax, n_features, has_classes):
    X, y = iris[0][:, :n_features], iris[1]
    y = np.array(["_a", "$b^$", "c"])[y] if has_classes else iris[0][:, 2]
    kind = (
        fc.MixtureOfExpertsClassifier if has_classes else fc.MixtureOfExpertsRegressor
    )
    model = kind(2, random_state=0).fit(X, y)
    plot.experts(model, X, y, ax=ax)
    colours = np.concatenate(
        [c.get_facecolors() for c in ax.collections if len(c.get_offsets()) >= 50]
    )
    counts = np.unique(model.posterior_proba(X, y).argmax(axis=1), return_counts=True)[
        1
    ]
    assert sorted(np.unique(colours, axis=0, return_counts=True)[1]) == sorted(counts)
    if has_classes and n_features == 2:
        assert [text.get_text() for text in ax.get_legend().get_texts()] == [
            "$b^$",
            "_a",
            "c",
        ]


def test_gate_tree(ax):
    model = fitted("MixtureOfExpertsRegressor")
    X, _ = examples(model)
    shares, texts = (
        model.gate_proba(X).mean(axis=0),
        [t.get_text() for t in plot.gate_tree(model, X, ax=ax).texts],
    )
    assert texts[3:] == [
        f"expert 3: {shares[3]:.0%}",
        *(f"gate: {s:.0%}" for s in (sum(shares[:2]), sum(shares[2:]), 1)),
    ]


def test_the_wrong_model_is_named(iris):
    with pytest.raises(NotFittedError):
        plot.learning_curves(fc.MLPClassifier())
    for picture in (
        plot.committee_error,
        plot.margins,
        plot.experts,
        plot.prediction_band,
    ):
        with pytest.raises(ValueError, match="but got StumpClassifier"):
            picture(fc.StumpClassifier().fit(*iris), *iris)
