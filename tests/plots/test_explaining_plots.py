"""The pictures that explain a model show its own numbers, and the user's own words."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.exceptions import NotFittedError
from zoo import reweighted

import fastcommittee as fc
from fastcommittee import plot

PRICE, LONG = r"$\bad_ per $", "How pleased were you,\nall things considered, with us?"
TOWNS = ["_Αθήνα", r"$\oops$", "Köln"]
CLASSES = np.array([r"$\a$", "_b", "c"])


@pytest.fixture
def ax():
    figure = Figure(layout="constrained")
    yield figure.subplots()
    figure.savefig(io.BytesIO(), format="png", dpi=30)  # bad text fails only when drawn


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 240
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D")
    X = pd.DataFrame(
        {
            PRICE: np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "town": rng.choice([*TOWNS, None], n),
            "day": days,
            "sold": rng.permutation(days.strftime("%d %b %Y")),
            LONG: rng.integers(1, 6, n),
        },
        index=rng.integers(50, size=n),
    )
    y = X[PRICE].fillna(2) + (X["town"] == "Köln") + X[LONG] / 2 + (days.year == 2022)
    return X, y.to_numpy()


@pytest.fixture(scope="module")
def trees(table):
    return fc.BoostedTreesRegressor(max_iter=30, random_state=0).fit(*table)


@pytest.fixture(scope="module")
def labels(table):
    return CLASSES[np.digitize(table[1], [1.5, 3])]


@pytest.fixture(scope="module")
def classifier(table, labels):
    return fc.BoostedTreesClassifier(max_iter=30, random_state=0).fit(table[0], labels)


@pytest.fixture(scope="module")
def committee(table):
    return fc.CommitteeRegressor(2, cv=2, max_iter=5, random_state=0).fit(*table)


def rows_of(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def given(X, column, value):
    return X.assign(**{column: value})


def test_the_spread_is_that_of_the_families_that_count(table, ax):
    X, y = table
    model = fc.CommitteeRegressor(families=["trees", "linear"], cv=3, random_state=0)
    parts = model.fit(X, y)._model_.blend.parts
    reweighted(model, np.array([part.family == "linear" for part in parts]))
    plot.dependence(model, X, LONG, ax=ax)
    members = model.predict_members(X.assign(**{LONG: 1}), "linear").mean(axis=1)
    band = ax.collections[0].get_paths()[0].vertices
    assert np.ptp(band[band[:, 0] == 1, 1]) == pytest.approx(2 * members.std())


@pytest.mark.parametrize("time_feature", [None, "day"])
def test_the_learning_curves_of_every_family(table, ax, time_feature):
    families = ["networks", "trees", "linear"]
    model = fc.CommitteeRegressor(
        2, cv=2, max_iter=9, families=families, random_state=0
    )
    model.set_params(time_feature=time_feature).fit(*table)
    plot.learning_curves(model, ax=ax)
    assert [text.get_text().split(":")[0] for text in ax.get_legend().texts] == families
    # A line and a dot for each of two folds: of the networks, two kinds of tree, and linear.
    assert len(ax.lines) == 2 * 2 * 4
    if not time_feature:  # then the networks are those of the folds
        losses = model.estimators_[0].validation_loss_curve_
        assert_array_equal(ax.lines[0].get_ydata(), losses)
    assert ax.get_ylabel() == "held-out loss"


def test_importances(trees, ax):
    plot.importances(trees, max_columns=3, ax=ax)
    shares = np.sort(trees.feature_importances_)[::-1]
    assert_allclose(
        [bar.get_width() for bar in ax.patches], [*shares[:2], sum(shares[2:])]
    )
    assert rows_of(ax) == [
        PRICE,
        "How pleased were you, al…d, with us?",
        "3 other columns",
    ]
    assert ax.yaxis_inverted()


def test_contributions_lead_to_the_prediction(trees, table, ax):
    explanation = trees.explain(table[0])
    plot.contributions(explanation, 7, ax=ax)
    starts, widths = np.array([(bar.get_x(), bar.get_width()) for bar in ax.patches]).T
    assert_allclose(widths, sorted(explanation.values[7], key=abs, reverse=True))
    steps = [trees.predict(table[0])[7], *starts[:-1]]
    assert_allclose(starts + widths, steps, atol=1e-5)
    assert starts[-1] == pytest.approx(explanation.base_values[7])
    assert f"day = {table[0]['day'].iloc[7]:%Y-%m-%d}" in rows_of(ax)


@pytest.mark.parametrize("output", [None, *CLASSES[:2]])
def test_contributions_to_a_class(classifier, table, ax, output):
    explanation = classifier.explain(table[0])
    plot.contributions(explanation, -1, output=output, max_columns=2, ax=ax)
    name = output or classifier.predict(table[0])[-1]
    score = classifier.decision_function(table[0])[-1, name == CLASSES].item()
    assert ax.patches[0].get_x() + ax.patches[0].get_width() == pytest.approx(
        score, 1e-4
    )
    assert ax.get_xlabel().startswith(name)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("column", [PRICE, LONG, "day", "sold"])
def test_dependence_on_numbers_and_dates(trees, table, ax, column, convert):
    X = table[0]
    curve, *missing = plot.dependence(trees, convert(X), column, ax=ax).lines
    x, means = curve.get_data()
    assert (x[1:] > x[:-1]).all()
    assert (x.dtype.kind == "M") == (column in ("day", "sold"))
    assert len(x) == 5 if column == LONG else len(x) > 20
    expected = [trees.predict(given(X, column, value)).mean() for value in x[::4]]
    assert_allclose(means[::4], expected)
    if column == PRICE:
        with pytest.warns(UserWarning, match="nearly all missing"):  # unlike the plot
            without = trees.predict(given(X, column, np.nan)).mean()
        assert_allclose(missing[0].get_ydata(), without)


@pytest.mark.parametrize("kind", [object, "category"])
def test_dependence_on_levels_for_each_class(classifier, table, ax, kind):
    X = table[0].astype({"town": kind})
    plot.dependence(classifier, X, 1, ax=ax)
    towns = [None if town == "(missing)" else town for town in rows_of(ax)]
    assert set(towns) == {*TOWNS, None}
    with pytest.warns(UserWarning, match="nearly all missing"):
        expected = [
            classifier.predict_proba(given(X, "town", t)).mean(0) for t in towns
        ]
    assert_allclose(np.transpose([line.get_xdata() for line in ax.lines]), expected)
    legend = [text.get_text() for text in ax.get_legend().get_texts()]
    assert legend == [f"class {name}" for name in CLASSES]


def test_dependence_shows_the_members_spread(committee, table, ax):
    X = table[0]
    means = plot.dependence(committee, X, LONG, ax=ax).lines[0].get_ydata()
    rows, blend = given(X, LONG, 1), committee._model_.blend
    answers = [committee.predict_members(rows, name) for name in committee.families_]
    sizes = [len(ensemble.models) for ensemble in blend.parts]
    weights = np.repeat(blend.weights / sizes, sizes)
    of_members = np.vstack(answers).mean(axis=1)
    spread = np.sqrt(np.cov(of_members, aweights=weights, ddof=0))
    corners = ax.collections[0].get_paths()[0].vertices
    band = np.unique(corners[corners[:, 0] == 1, 1])
    assert_allclose(band, means[0] + spread * np.array([-1, 1]))


@pytest.mark.parametrize("convert", [np.asarray, sparse.csc_array, pd.DataFrame, list])
def test_dependence_on_arrays_and_of_scores(curve, ax, convert):
    X, y = curve
    model = fc.DeltaRuleClassifier(max_iter=3).fit(X, y > 0)
    x, means = plot.dependence(model, convert(X), -3, ax=ax).lines[0].get_data()
    assert_allclose(np.diff(means), np.diff(x) * model.coef_[0, 0], atol=1e-6)
    assert ax.get_ylabel() == "mean score of class True"


def test_dependence_on_declared_categories_shows_the_commonest(ax):
    X = np.repeat(np.arange(25), np.arange(25) + 1)[:, None]
    model = fc.TreeRegressor(categorical_features=[0]).fit(X, X[:, 0])
    plot.dependence(model, X, 0, max_rows=3, ax=ax)
    assert rows_of(ax) == [str(code) for code in range(24, 4, -1)]
    assert_array_equal(ax.lines[0].get_xdata(), range(24, 4, -1))
    assert ax.get_ylabel() == "x0 (5 rarer not shown)"


def test_calibration_of_two_classes(curve, ax):
    X, y = curve[0], CLASSES[1 * (curve[1] > 0)]
    model = fc.MLPClassifier(max_iter=5).fit(X, y)
    claimed, observed = (
        plot.calibration(model, X, y, n_bins=3, ax=ax).lines[0].get_data()
    )
    shares = model.predict_proba(X)[:, 1]
    bins = shares.argsort().reshape(3, 100)
    assert_allclose(claimed, shares[bins].mean(axis=1))
    assert_allclose(observed, (y == "_b")[bins].mean(axis=1))
    wilson = stats.binomtest(round(100 * observed[0]), 100).proportion_ci(
        method="wilson"
    )
    assert_allclose(ax.collections[0].get_segments()[0][:, 1], wilson, atol=1e-4)


def test_calibration_of_the_best_class_and_of_means(
    classifier, trees, table, labels, ax
):
    X, y = table
    plot.calibration(classifier, X, pl.Series(labels), n_bins=1, ax=ax)
    expected = (
        classifier.predict_proba(X).max(axis=1).mean(),
        classifier.score(X, labels),
    )
    assert_allclose(ax.lines[0].get_xydata(), [expected])
    plot.calibration(trees, X, y, n_bins=1, ax=ax)
    assert_allclose(ax.lines[2].get_xydata(), [[trees.predict(X).mean(), y.mean()]])


def test_calibration_of_intervals(committee, table, ax):
    X, y = table
    coverage, observed = (
        plot.calibration(committee, X, y, ax=ax).lines[0].get_xydata()[4]
    )
    low, high = committee.predict_interval(X, coverage)
    assert observed == np.mean((low <= y) & (y <= high))


@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_refusals(trees, classifier, table, labels, curve):
    (X, y), explanation = table, trees.explain(table[0])
    rule = fc.DeltaRuleClassifier(max_iter=1).fit(curve[0], curve[1] > 0)
    wide = fc.TreeRegressor(max_depth=1).fit(curve[0], np.tile(curve[0], 4))
    for draw, message in [
        (lambda: plot.importances(rule), "a model with importances"),
        (lambda: plot.importances(trees, max_columns=0), "max_columns"),
        (lambda: plot.contributions(trees), "what explain"),
        (lambda: plot.contributions(explanation, 240), "among the 240 rows"),
        (lambda: plot.contributions(explanation, output=1), "one output"),
        (lambda: plot.dependence(trees, X, "twon"), "'twon', which X lacks"),
        (lambda: plot.dependence(trees, X, [0, 1]), "one name or position"),
        (
            lambda: plot.dependence(trees, given(X, "town", None), "town"),
            "only missing",
        ),
        (lambda: plot.dependence(classifier, X, "town", output="d"), "must be one of"),
        (lambda: plot.dependence(wide, curve[0], 0), "12 curves"),
        (lambda: plot.calibration(rule, *curve), "a model with probabilities"),
        (lambda: plot.calibration(classifier, X, labels[1:]), "inconsistent"),
        (lambda: plot.calibration(classifier, X, ["d"] * len(y)), "not set up for"),
        (lambda: plot.calibration(wide, *curve), "one output"),
    ]:
        with pytest.raises(ValueError, match=message):
            draw()
    with pytest.raises(NotFittedError):
        plot.dependence(fc.TreeRegressor(), X, 0)
