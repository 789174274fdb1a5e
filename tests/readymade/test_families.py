"""The families of the ready-made committees: who trains, and who gets what share."""

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.model_selection import KFold

from fastcommittee import CommitteeClassifier, CommitteeRegressor
from fastcommittee._base.data.training_data import TrainingData
from fastcommittee._readymade import training
from fastcommittee._readymade.families import trees
from fastcommittee._readymade.problem import Problem
from fastcommittee._readymade.selection.out_of_fold import OutOfFold
from fastcommittee._readymade.selection.weighting import Comparison

ALL = ["networks", "trees", "linear"]
QUICK = {"hidden_layer_sizes": 16, "max_iter": 30, "cv": 3, "random_state": 0}
BOTH = pytest.mark.parametrize("kind", [CommitteeClassifier, CommitteeRegressor])


@pytest.fixture
def table(rng):
    X = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    X["shop"] = [f"s{i}" for i in rng.integers(50, size=400)]
    X["size"] = rng.choice(["S", "M", "L"], 400)
    return X, (
        X.a + (X.b > 0) + (X["size"] == "M") + rng.normal(0, 0.3, 400)
    ).to_numpy()


def for_kind(kind, y):
    return y > 1 if kind is CommitteeClassifier else y


def test_the_prediction_is_the_families_means_under_their_weights(table):
    X, y = table
    model = CommitteeRegressor(3, families=ALL, **QUICK).fit(X, y)
    assert list(model.families_) == list(model.family_weights_) == ALL
    assert model.families_["networks"] == model.estimators_
    assert sum(model.family_weights_.values()) == pytest.approx(1)
    assert sum(weight > 0 for weight in model.family_weights_.values()) > 1
    weights, expected = dict.fromkeys(ALL, ()), 0
    for ensemble, weight in zip(
        model._model_.blend.parts, model._model_.blend.weights, strict=True
    ):
        n_members = len(ensemble.models)
        weights[ensemble.family] += (weight / n_members,) * n_members
    for family in ALL:
        expected += np.array(weights[family]) @ model.predict_members(X, family)
    assert_allclose(model.predict(X), expected, atol=1e-6)


@BOTH
@pytest.mark.parametrize("family", ALL)
def test_each_family_can_stand_alone(kind, family, table):
    X, y = table[0], for_kind(kind, table[1])
    model = kind(3, families=[family], **QUICK).fit(X[:300], y[:300])
    assert model.family_weights_ == {family: 1}
    assert bool(model.estimators_) == (family == "networks")
    assert model.score(X[300:], y[300:]) > 0.75
    assert model.predict_members(X, family).shape[:2] == (
        len(model.families_[family]),
        400,
    )
    assert (model.disagreement(X) > 0).any()
    with pytest.raises(ValueError, match=rf"family 'forest'. .* \['{family}'\]"):
        model.predict_members(X, "forest")


def test_linear_members_can_be_used_alone_too(table):
    X, y = table[0], 50 * table[1] + 7
    model = CommitteeRegressor(families=["linear"], **QUICK).fit(X, y)
    alone = [
        one.predict(model.encoder_.transform(X)) for one in model.families_["linear"]
    ]
    assert_allclose(alone, model.predict_members(X, "linear"), atol=1e-3)


@pytest.mark.parametrize("family", ["trees", "linear"])
def test_a_held_out_row_is_predicted_by_its_own_folds_members(family, table):
    X, y = table
    split = next(KFold(3).split(X))  # alone, so that its members are not refitted
    model = CommitteeRegressor(families=[family], cv=[split], random_state=0).fit(X, y)
    own = model.predict_members(X, family)[:, split[1]]
    found = model.oof_prediction_[split[1]]
    assert (own.min(axis=0) - 1e-5 <= found).all()
    assert (found <= own.max(axis=0) + 1e-5).all()
    assert np.isnan(model.oof_prediction_[split[0]]).all()


def test_a_family_that_is_far_behind_gets_only_two_members(rng, monkeypatch):
    X = rng.normal(size=(1500, 6))
    y = X.sum(axis=1) + rng.normal(
        0, 0.05, 1500
    )  # an oblique plane, which trees are bad at
    calls, train = [], trees.TreeCandidate.train
    monkeypatch.setattr(
        trees.TreeCandidate,
        "train",
        lambda self, index, *rest: calls.append(index) or train(self, index, *rest),
    )
    model = CommitteeRegressor(effort="fast", random_state=0).fit(X, y)
    assert set(calls) == {0, 1}
    assert "trees" not in model.families_
    (dropped,) = [one for one in model.summary().families if one.name == "trees"]
    assert (dropped.n_members, dropped.share) == (0, 0)
    assert 0.8 < dropped.oof_score < model.oof_score_
    model.set_params(families=["linear", "trees"]).fit(X, y)
    assert len(model.families_["trees"]) == 5


def test_networks_stay_even_when_trees_are_far_better(rng):
    X = rng.normal(size=(1000, 2)) + rng.normal(0, 500, (1000, 1))
    y = 5.0 * (X[:, 0] > X[:, 1])
    model = CommitteeRegressor(max_iter=10, cv=3, random_state=0).fit(X, y)
    assert model.family_weights_["trees"] > 0.9
    assert len(model.predict_members(X)) == len(model.estimators_) >= 2


def test_more_effort_tries_more_kinds_of_member(rng, monkeypatch):
    X = rng.normal(size=(200, 3))
    y, n_members, n_kinds = X[:, 0] * X[:, 1] + rng.normal(size=200), [], []

    def counted(candidates, *rest, train=training.train_on_folds):
        n_kinds.append(len(candidates))
        return train(candidates, *rest)

    monkeypatch.setattr(training, "train_on_folds", counted)
    for effort in "fast", "balanced", "best":
        model = CommitteeRegressor(effort=effort, max_iter=10, random_state=0).fit(X, y)
        n_members.append(sum(map(len, model.families_.values())))
    assert n_kinds[0] < n_kinds[1] < n_kinds[2]
    assert max(n_members[:2]) < n_members[2]
    assert len({one.hidden_layer_sizes for one in model.estimators_}) > 1
    model.set_params(n_estimators=6, hidden_layer_sizes=(7,)).fit(X, y)
    assert [one.hidden_layer_sizes for one in model.estimators_] == [(7,)] * 6


def comparison(y, *predictions):
    problem = Problem(
        TrainingData(None, y[:, None]), [], 0, "squared_error", 0, np.zeros(0)
    )
    rows = np.arange(len(y))
    parts = [OutOfFold(rows, one[:, None], rows) for one in predictions]
    return Comparison(problem, parts)


def test_the_weights_minimise_the_loss(rng):
    y, errors = rng.normal(size=20_000), rng.normal(size=(3, 20_000))
    found = comparison(
        y, y + errors[0], y + 2 * errors[1], y + 2 * errors[0] + errors[2]
    )
    # Independent errors are weighted by their precisions; a worse copy is of no use.
    assert_allclose(found.weights(), [0.8, 0.2, 0], atol=0.02)
    assert found.far_behind().tolist() == [False, False, True]


def test_few_rows_leave_the_weights_nearer_to_equal(rng):
    truth, noise, error = rng.normal(size=(3, 30))
    few = truth + 3 * noise, truth + error, truth + error + noise / 10
    many = (np.tile(one, 300) for one in few)
    assert abs(comparison(*few).weights()[0] - 0.5) < 0.1
    assert comparison(*many).weights().tolist() == [0, 1]
    assert not comparison(*few).far_behind().any()


def test_each_of_several_targets_has_its_own_trees(rng):
    X = rng.integers(-3, 4, (400, 2))
    y = np.column_stack([1e4 * (X[:, 0] > 0), 1.7e9 + (X[:, 1] > 1)])
    model = CommitteeRegressor(families=["trees"], cv=3, random_state=0).fit(X, y)
    assert_allclose(model.predict([[1, 0], [-1, 2]])[:, 0], [1e4, 0], atol=100)
    assert_allclose(model.predict([[1, 0], [-1, 2]])[:, 1] - 1.7e9, [0, 1], atol=0.05)


@pytest.mark.parametrize("family", ["trees", "linear"])
def test_weights_and_validation_rows_reach_every_family(family, rng):
    X, y = rng.normal(size=(1000, 1)), (np.arange(1000) < 100).astype(int)
    model = CommitteeClassifier(families=[family], class_weight="balanced", **QUICK)
    assert model.fit(X, y).predict_members(X, family)[..., 1].mean() == pytest.approx(
        0.5, abs=0.1
    )
    model = CommitteeRegressor(families=[family], **QUICK)
    model.fit(X, X[:, 0], X_val=X, y_val=-X[:, 0])
    assert model.oof_score_ < 0.6 < 0.95 < model.fit(X, X[:, 0]).oof_score_


def test_many_classes_are_left_to_the_other_families(rng, monkeypatch):
    monkeypatch.setattr(trees, "MAX_SCORES", 3)
    X, y = rng.normal(size=(80, 2)), np.arange(80) % 4
    model = CommitteeClassifier(3, **QUICK).fit(X, y)
    assert [one.name for one in model.summary().families] == ["networks", "linear"]
    with pytest.raises(
        ValueError, match="'trees' takes at most 3 classes or targets, not 4"
    ):
        model.set_params(families=ALL).fit(X, y)


@pytest.mark.parametrize(
    "parameters",
    [{"families": []}, {"families": "trees"}, {"families": ["forest"]}, {"effort": 1}],
    ids=str,
)
def test_unknown_families_and_efforts_are_refused(parameters, table):
    with pytest.raises(ValueError, match=f"The {next(iter(parameters))!r} parameter"):
        CommitteeRegressor(**parameters).fit(*table)


def test_other_processes_give_the_same_bits(table):
    model = CommitteeRegressor(3, families=ALL, **QUICK)
    expected = model.fit(*table).predict_interval(table[0])
    with parallel_config("loky"):
        model.set_params(n_jobs=2).fit(*table)
    assert_array_equal(model.predict_interval(table[0]), expected)


@pytest.fixture
def wavy(rng):
    """Targets that do not rise with the date or the code, nor fall with the dose."""
    day, code, dose = (
        rng.integers(900, size=1500),
        rng.integers(80, size=1500),
        rng.normal(size=1500),
    )
    y = (
        np.sin(day / 58)
        + day / 450
        + rng.normal(size=80)[code]
        + np.sin(3 * dose)
        - dose
    )
    X = pd.DataFrame({"day": pd.Timestamp("2022-01-01") + pd.to_timedelta(day, "D")})
    X = X.assign(
        code=code, dose=np.where(dose > 2, np.nan, dose), town=["A", "B"] * 750
    )
    return X, y


@BOTH
@pytest.mark.filterwarnings("ignore:Column 'day' has dates outside")
def test_monotone_constraints_hold_exactly_for_the_whole_committee(kind, wavy, rng):
    X, y = wavy[0], wavy[1]
    y = (
        rng.uniform(size=len(y)) < expit(2 * y - 2)
        if kind is CommitteeClassifier
        else y
    )
    signs = {"day": 1, "code": 1, "dose": -1}
    grids = {
        "day": pd.date_range("2021-06-01", periods=120, freq="10D"),
        "code": np.arange(-20, 100),
        "dose": np.linspace(-5, 5, 120),
    }

    def least_steps(model):
        ask = getattr(model, "predict_proba", model.predict)
        for name, sign in signs.items():
            rows = X.iloc[np.repeat(np.arange(20), 120)].assign(
                **{name: np.tile(grids[name], 20)}
            )
            curves = ask(rows).reshape(20, 120, -1)[..., -1]
            yield (sign * np.diff(curves)).min()

    model = kind(effort="fast", random_state=0).fit(X, y)
    assert max(least_steps(model)) < 0
    model.set_params(monotonic_cst=signs).fit(X, y)
    assert min(least_steps(model)) >= 0
    assert model.family_weights_ == {"trees": 1}
    assert model.oof_score_ > (0.65 if kind is CommitteeClassifier else 0.3)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"monotonic_cst": {"town": 1}}, "column 'town', which is categorical"),
        ({"monotonic_cst": {"age": 1}}, "names the column 'age', which X lacks"),
        ({"monotonic_cst": [1]}, "lists 1 signs, but X has 4"),
        ({"monotonic_cst": {"dose": 1}, "families": ALL}, "'networks' cannot keep"),
        ({"monotonic_cst": {"dose": 1}}, "only for two classes"),
    ],
)
def test_constraints_that_cannot_be_kept_are_refused(parameters, message, wavy):
    with pytest.raises(ValueError, match=message):
        CommitteeClassifier(**parameters).fit(wavy[0], np.arange(1500) % 3)


@pytest.mark.parametrize("family", ["networks", "linear"])
def test_max_iter_bounds_the_epochs(table, family):
    model = CommitteeRegressor(2, families=[family], **QUICK | {"max_iter": 8})
    assert {one.max_iter for one in model.fit(*table).families_[family]} == {8}


@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_max_iter_limits_the_rounds_of_the_trees(rng):
    X = rng.normal(size=(300, 3))
    model = CommitteeRegressor(families=["trees"], max_iter=2, cv=2, random_state=0)
    members = model.fit(X, X[:, 0]).families_["trees"]
    assert {member.n_iter_ for member in members} == {20}
