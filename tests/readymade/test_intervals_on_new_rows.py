"""Intervals and sets hold for counts, for new entities and for several series in time."""

import numpy as np
import pandas as pd
import pytest

import fastcommittee as fc
from fastcommittee._readymade.uncertainty.residuals import _kaplan_meier, piled_ends

QUICK = {"effort": "fast", "n_jobs": 1, "random_state": 0}


def covered(model, X, y):
    low, high = model.predict_interval(X)
    return (low <= y) & (y <= high)


def counts(rng, n):
    X = rng.normal(size=(n, 3))
    means = np.exp(1.2 * X[:, 0] - 1)
    return X, rng.poisson(means), means


@pytest.mark.parametrize("loss", ["poisson", "squared_error"])
def test_intervals_hold_for_small_and_for_large_counts(loss, rng):
    X, y, _ = counts(rng, 4000)
    model = fc.CommitteeRegressor(loss=loss, **QUICK).fit(X, y)
    X, y, means = counts(rng, 20_000)
    is_inside = covered(model, X, y)
    assert is_inside[means > 2].mean() >= 0.87
    assert is_inside[means < 0.5].mean() >= 0.87
    assert is_inside.mean() < 0.94
    quantiles = model.predict_quantiles(X[means > 2], [0.25, 0.5, 0.9])
    below = (y[means > 2, np.newaxis] <= quantiles).mean(axis=0)
    assert below == pytest.approx([0.25, 0.5, 0.9], abs=0.09)


def test_ratings_keep_within_their_scale(rng):
    X = rng.normal(size=(6000, 2))
    stars = np.rint(4.3 + 1.3 * X[:, 0] + 0.8 * rng.normal(size=6000)).clip(1, 5)
    model = fc.CommitteeRegressor(**QUICK).fit(X[:2000], stars[:2000])
    X, stars = X[2000:], stars[2000:]
    assert model.predict_interval(X)[1].max() == 5
    is_inside = covered(model, X, stars)
    for rows in np.array_split(np.argsort(X[:, 0]), 4):
        assert is_inside[rows].mean() >= 0.86


def test_only_a_pile_of_targets_is_an_end():
    y = np.column_stack([np.arange(100.0), np.arange(100.0).clip(20, 95)])
    assert piled_ends(y).tolist() == [[-np.inf, 20], [np.inf, np.inf]]


def test_a_censored_score_goes_to_those_below_it():
    scores, is_censored = (
        np.array([3.0, 1, 4, 2]),
        np.array([True, False, False, False]),
    )
    masses = _kaplan_meier(scores, np.ones(4), is_censored)
    assert masses == pytest.approx([0, 3 / 8, 1 / 4, 3 / 8])


def machines(rng, first, n_machines, n_each):
    """Return two tables of the same machines, which each have an effect of their own."""
    fixed, effects = rng.normal(size=(n_machines, 3)), rng.normal(size=n_machines)
    tables = []
    for _ in range(2):
        which = rng.permutation(np.repeat(np.arange(n_machines), n_each))
        X = pd.DataFrame(fixed[which], columns=["width", "height", "depth"])
        X["machine"], X["load"] = first + which, rng.normal(size=len(which))
        noise = 0.2 * rng.normal(size=len(which))
        tables.append((X, (0.5 * X.width + X.load + effects[which] + noise).to_numpy()))
    return tables


NAMINGS = {
    "text": lambda X: X.assign(machine="M" + X.machine.astype(str)),
    "numbers": lambda X: X,
    "only an id": lambda X: X[["load"]].assign(machine="M" + X.machine.astype(str)),
    "no id": lambda X: X.drop(columns="machine"),
}


@pytest.mark.filterwarnings("ignore:In this batch, column 'machine'")
@pytest.mark.parametrize("naming", NAMINGS)
def test_intervals_hold_for_new_and_for_known_entities(naming, rng, tmp_path):
    named = NAMINGS[naming]
    (X, y), (known, y_known) = machines(rng, 0, 150, 8)
    (new, y_new), _ = machines(rng, 150, 2000, 1)
    model = fc.CommitteeRegressor(**QUICK).fit(named(X), y)
    known, new = named(known), named(new)
    assert 0.85 < covered(model, new, y_new).mean() < 0.97
    assert 0.85 < covered(model, known, y_known).mean() < 0.97
    widths = [np.subtract(*model.predict_interval(one)).mean() for one in (new, known)]
    assert widths[0] / widths[1] > 1.5
    mean, std = model.predict(new, return_std=True)
    assert 0.7 < np.mean(((y_new - mean) / std) ** 2) ** 0.5 < 1.2
    assert "For a new value of column" in str(model.summary())

    fc.save(model, tmp_path / "model.fcm")
    mixed = pd.concat([known[:4], new[:4]]).sample(frac=1, random_state=0)
    one_by_one = [model.predict_interval(row) for row in mixed.to_dict("records")]
    together = fc.load(tmp_path / "model.fcm").predict_interval(mixed.round(10))
    np.testing.assert_allclose(np.hstack(one_by_one), together, atol=1e-4)


@pytest.mark.filterwarnings("ignore:In this batch, column 'machine'")
def test_sets_hold_for_new_entities(rng):
    named = NAMINGS["text"]
    (X, y), _ = machines(rng, 0, 200, 10)
    (new, y_new), _ = machines(rng, 200, 2000, 1)
    model = fc.CommitteeClassifier(**QUICK).fit(named(X), y > 0)
    sets = model.predict_set(named(new), coverage=0.95)
    assert sets[np.arange(2000), (y_new > 0).astype(int)].mean() > 0.92


@pytest.mark.filterwarnings("ignore:In this batch, column 'machine'")
@pytest.mark.parametrize(("naming", "cuts"), [("text", [0]), ("numbers", [-0.7, 0.7])])
def test_probabilities_hold_for_new_entities(naming, cuts, rng, tmp_path):
    named = NAMINGS[naming]
    (X, y), _ = machines(rng, 0, 150, 8)
    (new, y_new), _ = machines(rng, 150, 2000, 1)
    model = fc.CommitteeClassifier(**QUICK).fit(named(X), np.searchsorted(cuts, y))
    confidence = model.predict_proba(named(new)).max(axis=1).mean()
    accuracy = model.score(named(new), np.searchsorted(cuts, y_new))
    assert confidence == pytest.approx(accuracy, abs=0.07)

    mixed = named(pd.concat([X[:4], new[:4]]))
    probabilities, explanation = model.predict_proba(mixed), model.explain(mixed)
    totals = explanation.values.sum(axis=1) + explanation.base_values
    expected = probabilities[:, 1] if len(cuts) == 1 else probabilities
    np.testing.assert_allclose(totals, expected, atol=1e-4)
    fc.save(model, tmp_path / "model.fcm")
    loaded = fc.load(tmp_path / "model.fcm")
    one_by_one = [loaded.predict_proba(row) for row in mixed.to_dict("records")]
    np.testing.assert_allclose(np.vstack(one_by_one), probabilities, atol=1e-5)

    runtime = pytest.importorskip("onnxruntime")
    session = runtime.InferenceSession(fc.to_onnx(model).SerializeToString())
    types = {"tensor(double)": float, "tensor(string)": object}
    feed = {
        one.name: mixed[[one.name]].to_numpy(types[one.type])
        for one in session.get_inputs()
    }
    (found,) = session.run(["probabilities"], feed)
    np.testing.assert_allclose(found, probabilities, atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*olumn 'machine' holds")
@pytest.mark.parametrize("naming", ["text", "no id"])
def test_intervals_widen_for_a_new_one_of_few_entities(naming, rng):
    named = NAMINGS[naming]
    (X, y), _ = machines(rng, 0, 16, 20)
    (new, y_new), _ = machines(rng, 16, 1000, 1)
    model = fc.CommitteeRegressor(**QUICK).fit(named(X), y)
    assert covered(model, named(new), y_new).mean() > 0.7  # 16 say no more exactly


def test_without_networks_the_noise_of_counts_still_grows(rng):
    X, y, _ = counts(rng, 39)
    model = fc.CommitteeRegressor(loss="poisson", **QUICK).fit(X, y)
    later = np.array([[-1.0, 0, 0], [1.5, 0, 0]])
    _, high = model.predict_interval(later, coverage=0.8)
    above = high - model.predict(later)
    assert above[1] > 1.3 * above[0]


def test_a_number_that_is_mostly_zero_names_no_entities(rng):
    which = rng.integers(100, size=1500) * (rng.random(1500) < 0.4)
    X = pd.DataFrame({"share": which / 7, "x": rng.normal(size=1500)})
    y = X.x + rng.normal(size=100)[which] + 0.1 * rng.normal(size=1500)
    assert "new value" not in str(fc.CommitteeRegressor(**QUICK).fit(X, y).summary())


def test_levels_that_come_once_stand_for_new_ones_at_no_cost(rng, monkeypatch):
    monkeypatch.delattr("fastcommittee._readymade.uncertainty.newcomers._probe")
    effects = rng.normal(size=2000)
    which = np.append(np.repeat(np.arange(100), 10), np.arange(100, 2000))
    X = pd.DataFrame({"shop": [f"s{i}" for i in which], "x": rng.normal(size=2900)})
    y = (X.x + effects[which] + 0.2 * rng.normal(size=2900)).to_numpy()
    model = fc.CommitteeRegressor(**QUICK).fit(X[:1500], y[:1500])
    assert 0.85 < covered(model, X[1500:], y[1500:]).mean() < 0.95


def test_a_quantity_whose_values_recur_names_no_entities(rng):
    age = rng.integers(18, 80, 1000)
    X = pd.DataFrame({"age": age, "squared": age**2, "x": rng.normal(size=1000)})
    y = np.sin(age / 10) + 0.3 * X.x + 0.1 * rng.normal(size=1000)
    assert "new value" not in str(fc.CommitteeRegressor(**QUICK).fit(X, y).summary())


def towns(rng, n_towns, n_weeks):
    week, town = np.divmod(np.arange(n_towns * n_weeks), n_towns)
    X = pd.DataFrame({"week": week, "town": [f"t{i}" for i in town]})
    X["x"] = rng.normal(size=len(X))
    y = X.x + 3 * rng.normal(size=n_towns)[town] + 0.3 * rng.normal(size=len(X))
    return X, y.to_numpy()


def test_groups_that_go_on_through_time_are_all_scored(rng):
    X, y = towns(rng, 46, 80)
    X.loc[(X.town == "t0") & (X.week < 50), "town"] = "t1"  # one town does come late
    y = np.where(X.town == "t1", X.x + 0.3 * rng.normal(size=len(X)), y)
    past = X.week < 70
    model = fc.CommitteeRegressor(time_feature="week", **QUICK)
    model.fit(X[past], y[past], groups=X.town[past])
    assert np.isfinite(model.oof_prediction_).mean() == pytest.approx(0.5)
    low, high = model.predict_interval(X[~past])
    assert 0.85 < np.mean((low <= y[~past]) & (y[~past] <= high)) < 0.98
    assert np.mean(high - low) < 1.5  # the noise alone needs 1


def test_groups_that_come_and_go_are_scored_only_while_new(rng):
    X, y = towns(rng, 10, 60)
    visits = (np.arange(600) + 3) // 6
    model = fc.CommitteeRegressor(time_feature="week", **QUICK).fit(X, y, groups=visits)
    is_scored = np.isfinite(model.oof_prediction_)
    assert not is_scored[300:303].any()
    assert is_scored[303:360].all()


@pytest.mark.parametrize("odd", [1e-3, 1e3])
def test_one_odd_row_of_any_size_leaves_the_coverage_alone(odd, rng):
    X = rng.normal(size=(1300, 4))
    y = X[:, 0] + X[:, 1] + 0.1 * rng.normal(size=1300)
    X[:300, 3], X[0, 3], X[300:, 3] = 0, odd, 2
    model = fc.CommitteeRegressor(**QUICK).fit(X[:300], y[:300])
    assert covered(model, X[300:], y[300:]).mean() > 0.84


def test_one_weight_does_not_decide_the_score(rng):
    X, weights = rng.normal(size=(300, 2)), np.append(1e5, np.ones(299))
    y = X[:, 0] + 0.1 * rng.normal(size=300)
    y[0] += 0.5
    model = fc.CommitteeRegressor(families=["trees"], **QUICK).fit(X, y, weights)
    assert model.oof_score_ > 0.8
