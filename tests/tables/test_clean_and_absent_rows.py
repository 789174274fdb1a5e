"""What must not reach a model or its warnings: absent rows, own targets and false alarms."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline

import fastcommittee as fc
from fastcommittee._tables.schema import Columns, Schema

BOOSTED = fc.BoostedTreesRegressor(max_iter=8, subsample=1, early_stopping=False)
MIXTURE = fc.MixtureOfExpertsRegressor(1)
each_model = pytest.mark.parametrize(
    "model",
    [
        BOOSTED,
        MIXTURE,
        fc.TreeRegressor(max_depth=3),
        fc.StumpClassifier(),
        fc.AveragingRegressor(fc.TreeRegressor(max_depth=3), 2),
    ],
    ids=lambda model: type(model).__name__,
)


def fit(model, X, y, weights=None):
    model = clone(model)
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    return model.fit(X, y > 1 if is_classifier(model) else y, weights)


def homes(rng, n_rows=90):
    rents, towns = rng.integers(1000, 9000, n_rows), rng.choice(list("ABC"), n_rows)
    X = pd.DataFrame({"rent": [f"${one:,}" for one in rents], "town": towns})
    return X, rents / 5000 + (towns == "B") + rng.normal(0, 0.1, n_rows)


def reviews(rng, n_rows, n_classes=2):
    """Return texts of random words, and classes that owe nothing to them."""
    words = ["".join(letters) for letters in product("abcdefghij", repeat=3)]
    texts = [" ".join(rng.choice(words, 12)) for _ in range(n_rows)]
    return pd.DataFrame({"review": texts}), rng.integers(n_classes, size=n_rows)


@each_model
def test_rows_of_weight_0_have_no_say_in_how_a_table_is_read(model, rng):
    X, y = homes(rng)
    weights = (np.arange(90) % 3 > 0).astype(float)
    X.loc[weights == 0, "town"] = "Nowhere"
    X.loc[weights == 0, "rent"] = ["€5", "ask"] * 15
    present = weights > 0
    expected = fit(model, X[present], y[present]).predict(X[present])
    assert_allclose(fit(model, X, y, weights).predict(X[present]), expected, rtol=1e-5)


@each_model
@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_rows_of_weight_0_of_an_array_get_no_warning(model, rng):
    X, weights = rng.uniform(10, 50, (90, 3)), np.ones(90)
    X[:5, 1], weights[:5] = -999, 0
    y = X[:, 0] / 30
    fit(model, X, y, weights)
    weights[:2] = 1
    with pytest.warns(UserWarning, match="'x1' has -999 in 2 of its rows"):
        fit(model, X, y, weights)
    assert Columns.learn(X[5:], weights=np.arange(85.0)).numbers.base is X


@each_model
def test_a_warning_counts_the_absent_rows_too(model, rng):
    X, y = homes(rng)
    X.loc[40, "rent"] = "ask"
    weights = (np.arange(90) >= 10).astype(float)
    advice = "categorical type" if model is MIXTURE else "categorical_features"
    with pytest.warns(UserWarning, match=f"'ask' in row 40.*{advice}"):  # noqa: PT031
        if model is MIXTURE:
            with pytest.raises(ValueError, match="nan in row 40"):
                fit(model, X, y, weights)
        else:
            fit(model, X, y, weights)


def test_a_warm_start_does_not_read_absent_rows(rng):
    X, y = homes(rng)
    X.loc[0, "rent"], weights = "ask", (np.arange(90) > 0).astype(float)
    warm = fit(clone(BOOSTED).set_params(max_iter=4, warm_start=True), X, y, weights)
    warm.set_params(max_iter=8).fit(X, y, weights)
    assert_array_equal(warm.predict(X[1:]), fit(BOOSTED, X, y, weights).predict(X[1:]))


def test_an_absent_target_does_not_reach_the_scores_of_words(rng):
    X, y = reviews(rng, 100)
    weights = (np.arange(100) > 0).astype(float)
    models = [fit(BOOSTED, X, np.r_[first, y[1:]], weights) for first in (0, 1e15)]
    assert_array_equal(*(one._inputs_.features.term_weights[0] for one in models))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("rows", [slice(None), slice(50, 280)])
def test_a_warm_start_on_overlapping_rows_shows_none_its_target(rng, rows, n_classes):
    X, y = reviews(rng, 330, n_classes)
    model = fc.BoostedTreesClassifier(
        max_iter=1, max_depth=1, early_stopping=False, warm_start=True, random_state=0
    )
    model.fit(X[:300], y[:300]).set_params(max_iter=40).fit(X[rows], y[rows])
    assert model.loss_curve_[-1] > 0.9 * np.log(n_classes)


@each_model
@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_columns_that_pandas_numbered_are_taken_in_order(model, rng):
    numbered = pd.DataFrame(rng.normal(size=(60, 2)))
    named, y = numbered.set_axis(["a", "b"], axis=1), numbered[0].to_numpy()
    expected = fit(model, named, y).predict(named)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert_array_equal(fit(model, named, y).predict(numbered), expected)
    by_number = fit(model, numbered, y)
    with pytest.warns(UserWarning, match="was fitted without feature names"):
        assert_array_equal(by_number.predict(named), expected)
    assert_array_equal(by_number.predict(numbered[[1, 0]]), expected)
    for names in [5, 7], [1, 2]:
        other = fit(model, numbered.set_axis(names, axis=1), y)
        assert_array_equal(other.predict(numbered), expected)
    with pytest.raises(ValueError, match="lacks columns"):
        fit(model, named, y).predict(named.rename(columns={"a": "c"}))


def test_a_symmetric_design_has_no_row_of_means():
    corners = np.array(list(product([-1.0, 1], repeat=5)))
    design = np.vstack([corners, np.zeros(5)])
    waves = np.sin(np.linspace(0, 2 * np.pi, 200)[:, np.newaxis] * [1, 2, 3])
    for X in design, 50 + 10 * design, waves:
        assert Schema.learn(X).read(X).numbers is X
        assert set(fc.TableEncoder().fit(X).kinds_) == {"number"}


def test_a_warning_points_past_scikit_learn_at_the_user(rng):
    X, y = homes(rng)
    X.loc[3, "rent"] = "ask"
    pipeline = make_pipeline(fc.TableEncoder(), fc.TreeRegressor(max_depth=1))
    with pytest.warns(UserWarning, match="'ask'") as in_fit:
        pipeline.fit(X, y)
    with pytest.warns(UserWarning, match="only categories") as later:
        pipeline[0].transform(X[:2].assign(town=["D", "E"]))
    assert {one.filename for one in [*in_fit, *later]} == {__file__}


@pytest.mark.parametrize("cells", [["5%", "7%", "9%"], ["2024-01-05", "2024-03-25"]])
def test_a_stored_column_with_units_that_it_cannot_read_is_refused(cells):
    encoder = fc.TableEncoder().fit([[cell] for cell in cells])
    fields = encoder._encoding_.schema.learnt
    damaged = replace(fields[0].column_format, measure="")
    fields[0] = replace(fields[0], column_format=damaged)
    with pytest.raises(ValueError, match="units that it cannot have"):
        encoder._check_stored()
