"""Groups, offsets, trials and shared columns, and the errors that name a column and a row."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from mixture_samples import FAMILIES, draw
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from fastcommittee import MixtureOfExpertsClassifier as Classifier
from fastcommittee import MixtureOfExpertsRegressor as Regressor

LABELS = {
    "category": lambda codes: pd.Categorical(codes, np.arange(200)[::-1]),
    "float": lambda codes: -codes / 7,
    "beyond 2**53": lambda codes: codes + 2**60,
    "date": lambda codes: pd.to_datetime(codes, unit="D"),
    "tuple": lambda codes: [("a", code) for code in codes],
    "mixed": lambda codes: [
        code // 2 if code % 2 else str(code // 2) for code in codes
    ],
}


@pytest.fixture
def counts(rng):
    return draw(rng, "poisson", 200, full=True)


@pytest.mark.parametrize("kind", LABELS)
def test_groups_of_any_type(counts, kind):
    X = counts.X.assign(group=LABELS[kind](pd.factorize(counts.X["group"])[0]))
    model = counts.model().fit(X, counts.y)
    assert_array_equal(model.coef_, counts.fit().coef_)


def test_every_kind_of_table_gives_the_same(counts):
    X, y, expected = counts.X, counts.y, counts.fit()
    frame = pl.from_pandas(X)
    for table in frame, frame.with_columns(pl.col("group").cast(pl.Categorical)):
        model = counts.model().fit(table, pl.Series("y", y))
        assert_array_equal(
            model.posterior_proba(table, y), expected.posterior_proba(X, y)
        )
    places = {"expert_features": [0], "gate_features": [1], "shared_features": [3]}
    model = counts.model(group_feature=2, offset_feature=-1, **places)
    for table in X.to_numpy(), X.to_numpy().tolist(), X.set_axis(range(5), axis=1):
        assert_array_equal(model.fit(table, y).predict(table), expected.predict(X))


def test_prediction_needs_no_known_group(counts):
    model = counts.fit()
    for label in "new", None:
        assert_array_equal(
            model.predict(counts.X.assign(group=label)), model.predict(counts.X)
        )


def test_the_rows_of_a_group_draw_one_expert(rng, monkeypatch):
    groups = rng.permutation(2000) // 5
    y = rng.poisson(np.where(groups < 100, 200, 2))
    X = pd.DataFrame({"group": groups.astype(str)})
    model = Regressor(2, family="poisson", group_feature="group", random_state=0)
    model.fit(X, y)
    blocks = [slice(0, 700), slice(700, None)]
    monkeypatch.setattr("fastcommittee._mixtures.model.row_blocks", lambda *_: blocks)

    def high_shares(table):
        is_high = model.sample(table, random_state=0) > 50
        assert is_high.mean() == pytest.approx(0.25, abs=0.07)
        return np.bincount(groups, is_high) / 5

    assert set(high_shares(X)) == {0, 1}
    assert np.isin(high_shares(X.assign(group=None)), [0, 1]).mean() < 0.35


@pytest.mark.parametrize("name", ["poisson", "gamma", "binomial"])
def test_an_exposure_without_its_log_gets_a_warning(rng, name):
    sample = draw(rng, name, 100, full=True)
    sample.X["offset"] = np.linspace(5, 60, 100)
    with pytest.warns(UserWarning, match="'offset' .* from 5 to 60.* give its log"):
        sample.fit(1)


def test_a_summary_names_columns_by_their_integer_labels(rng):
    X = pd.DataFrame(rng.standard_normal((50, 2)), columns=[2020, 1990])
    y = rng.standard_normal(50)
    table = Regressor(1).fit(X, y).summary(X, y).to_frame()
    assert list(table["term"]) == ["intercept", 2020, 1990, "log_sigma"]


def test_the_default_columns(rng):
    X, y, *_ = sample = draw(rng, "binomial", full=True)
    model = sample.fit(gate_features=["z"], expert_features=None)
    assert list(model.summary(X, y).table["term"][:3]) == ["intercept", "x", "z"]
    model = sample.model(gate_features=None, group_feature=None)
    assert model.fit(X.drop(columns="group"), y).gate_coef_.shape == (2, 3)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_weight_repeats_a_row_within_its_group(rng, name):
    X, y, _, start, _ = sample = draw(rng, name, 200, full=True)
    weights = rng.integers(4, size=200)
    rows = np.repeat(np.arange(200), weights)
    model = sample.model(alpha=2, gate_alpha=2)
    weighted = model.fit(X, y, weights, init_posteriors=start).summary(X, y, weights)
    X, y = X.iloc[rows], y[rows]
    repeated = model.fit(X, y, init_posteriors=start[rows]).summary(X, y)
    pd.testing.assert_frame_equal(weighted.to_frame(), repeated.to_frame(), atol=1e-4)
    assert weighted.icl == pytest.approx(repeated.icl)


def test_groups_of_one_row_change_nothing(rng):
    X, y, _, start, _ = sample = draw(rng, "gamma")
    plain = sample.model().fit(X, y, init_posteriors=start)
    grouped = sample.model(group_feature="row")
    grouped.fit(X.assign(row=range(400)), y, init_posteriors=start)
    assert_allclose(grouped.objective_curve_, plain.objective_curve_)


def test_validation_rows_in_groups(rng):
    (X, y, *_), held_out = sample, _ = [draw(rng, "poisson", full=True) for _ in "ab"]
    model = sample.model().fit(X, y, X_val=held_out.X, y_val=held_out.y)
    loss = -model.log_likelihood(held_out.X, held_out.y).mean()
    assert model.validation_loss_curve_.min() == pytest.approx(loss)


@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_a_gaussian_offset_is_a_shift_of_y(rng, solver):
    X, y, *_ = sample = draw(rng, "gaussian")
    shifted = X.assign(shift=1e7 * rng.random(400))
    model = sample.model(offset_feature="shift", solver=solver)
    model.fit(shifted, y + shifted["shift"])
    expected = sample.fit(solver=solver).predict(X)
    assert_allclose(model.predict(shifted) - shifted["shift"], expected, atol=1e-3)


@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_classes_in_groups_with_a_shared_column(rng, solver):
    groups, X = np.arange(3000) // 15, rng.standard_normal((3000, 2))
    slopes = np.where(rng.random(200) < 0.7, 2, -1)[groups]
    y = rng.random(3000) < special.expit(slopes * X[:, 0] + 0.8 * X[:, 1])
    model = Classifier(2, gate="constant", group_feature=2, shared_features=[1])
    model.set_params(solver=solver, n_init=2, random_state=0)
    model.fit(X := np.column_stack([X, groups]), y)
    assert_allclose(np.diff(model.coef_[..., 0]).ravel(), [2, -1], atol=0.2)
    assert_allclose(np.diff(model.shared_coef_[:, 0]), 0.8, atol=0.12)
    assert (model.apply(X, y) == (slopes < 0)).mean() > 0.97


@pytest.mark.parametrize(
    ("name", "column", "value", "message"),
    [
        ("poisson", "y", -1, r"y \(column 'y'\) has -1 in row 7 .* negative"),
        ("poisson", "y", 2.5, r"'y'\) has 2.5 in row 7 .* whole"),
        ("gamma", "y", 0, r"'y'\) has 0 in row 7 .* positive"),
        ("binomial", "y", 0.5, r"'y'\) has 0.5 in row 7 .* whole"),
        ("binomial", "y", 99, r"'y'\) has 99 in row 7 .* more successes .* 'trials'"),
        ("binomial", "trials", -3, r"'trials' has -3 in row 7 .* negative"),
        ("binomial", "trials", 70.5, r"'trials' has 70.5 in row 7 .* whole"),
        ("binomial", "trials", 1e19, r"'trials' has 1e\+19 in row 7 .* at most"),
        ("poisson", "z", 9, r"'z' varies within a group: .*9 in row 7\b"),
        ("poisson", "group", None, r"'group' has no value in row 7"),
    ],
)
def test_a_bad_value_is_named_with_its_row(rng, name, column, value, message):
    X, y, *_ = sample = draw(rng, name, 40, full=True)
    table = X.assign(y=y).astype(
        {"y": float} | {"trials": float} if "trials" in X else {"y": float}
    )
    table.loc[7, column] = value
    bad, weights = (table[X.columns], table["y"]), 1.0 * (np.arange(40) != 7)
    with pytest.raises(ValueError, match=message):
        sample.model().fit(*bad, sample_weight=np.arange(40))
    with pytest.raises(ValueError, match=message):
        sample.model().partial_fit(*bad)
    with pytest.raises(ValueError, match=r"_val.* row 7"):
        sample.model().fit(X, y, X_val=bad[0], y_val=bad[1])
    model = sample.model().fit(*bad, sample_weight=weights)
    assert model.bic(*bad, weights) == model.bic(X, y, weights)
    with pytest.raises(ValueError, match=message):
        model.log_likelihood(*bad)


@pytest.mark.parametrize("model", [Regressor(), Classifier()], ids=repr)
def test_a_missing_target_is_named_with_its_row(rng, model):
    X, y = rng.normal(size=(8, 2)), pd.Series([0.0, 1] * 4, name="sold")
    holed = y.mask(y.index.isin([3, 6]))
    with pytest.raises(
        ValueError, match=r"y contains NaN .* 2 of its rows, first in row 3"
    ):
        model.fit(X, holed)
    with pytest.raises(ValueError, match=r"y_val contains NaN .* row 3"):
        model.fit(X, y, X_val=X, y_val=holed.to_numpy())


def test_an_exposure_of_zero_is_named(counts):
    counts.X.loc[5, "offset"] = -np.inf
    with pytest.raises(ValueError, match=r"'offset' holds infinity .* row 5"):
        counts.fit()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "cauchy"}, "'family' parameter"),
        ({"link": "inverse"}, "takes the link 'log'"),
        ({"family": "binomial"}, "without trials_feature"),
        ({"trials_feature": "s"}, "has no trials"),
        ({"offset_feature": "exposure"}, "names 'exposure'"),
        ({"group_feature": ["group"]}, "position of a column"),
        ({"gate_features": ["group"]}, "'group' is the group_feature"),
        ({"expert_features": ["s"]}, "'s' is in both"),
        ({"expert_hidden_layer_sizes": 2}, "needs linear experts"),
        ({"n_experts": 60, "gate": "constant"}, "as many groups, but X has 50"),
        ({"min_share": 1}, "min_share"),
        (
            {"group_feature": None, "offset_feature": "group"},
            "'group' is the offset_feature",
        ),
    ],
)
def test_bad_parameters(counts, options, message):
    with pytest.raises(ValueError, match=message):
        counts.fit(**options)


def test_only_gaussian_experts_take_several_outputs():
    with pytest.raises(ValueError, match="successes as y"):
        Regressor(family="binomial").fit(np.eye(9), np.ones((9, 2)))
