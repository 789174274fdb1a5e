"""Stopping points that the scored rows did not choose, and members on all the rows."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score

import fastcommittee as fc
from fastcommittee._core.tables.binning import MISSING
from fastcommittee._readymade.families.base import Curve, Stages, Trained
from fastcommittee._readymade.families.tree_member import BinnedEnsemble
from fastcommittee._readymade.selection.schedule import Finished
from fastcommittee._readymade.selection.stopping import best_step, honest_answers

TREES = {"families": ["trees"], "effort": "fast", "random_state": 0}


def member(losses, first=1):
    """Return a member whose answer at each step is that step."""
    steps = first + np.arange(len(losses))
    answers = [np.full((2, 1), step) for step in steps]
    stages = Stages(Curve(steps, np.array(losses, float), True), answers)
    return Finished(Trained(None, "", stages=[stages]), np.full((2, 1), -1), 0)


def test_each_fold_is_scored_where_the_others_would_stop():
    members = [member([0, 5, 5, 5]), member([3, 2, 1, 2]), member([3, 2, 1])]
    assert [own[0, 0] for own in honest_answers(members, 3)] == [3, 1, 1]
    # The third member shares the first one's fold, so it has no say there.
    members[2] = member([99, 0, 99])
    assert [own[0, 0] for own in honest_answers(members, 2)] == [3, 2, 3]
    assert honest_answers(members[:1], 3)[0][0, 0] == -1


def test_the_folds_stop_no_sooner_than_each_may():
    members = member([0, 5, 4, 5]), member([2, 1], first=2)
    assert best_step([one.trained.stages[0].curve for one in members]) == 3


@pytest.mark.parametrize("shape", [(60, 300), (200, 200)])
def test_pure_noise_scores_as_noise(rng, shape):
    scores, n_warned = [], 0
    for seed in range(8):
        X, y = rng.normal(size=shape), rng.permutation(shape[0]) % 2
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = fc.CommitteeClassifier(effort="fast", random_state=seed).fit(X, y)
        n_warned += any("no better than a constant" in str(w.message) for w in caught)
        scores.append(roc_auc_score(y, model.oof_prediction_[:, 1]))
    assert np.mean(scores) < 0.57
    assert n_warned >= 7  # noise passes a test of significance now and then


def rows_trained_on(model):
    return {
        round(one.models[0].trees.covers[0].sum()) for one in model.families_["trees"]
    }


def test_the_trees_train_on_all_the_rows_of_the_splits(rng):
    X = rng.normal(size=(150, 3))
    y = X[:, 0] + rng.normal(0, 0.3, 150)
    model = fc.CommitteeRegressor(**TREES).fit(X, y)
    assert rows_trained_on(model) == {150}
    assert all(curve.is_held_out for curve in model._curves()["trees"])
    rows = np.arange(150)
    model.set_params(cv=[(rows[:60], rows[60:]), (rows[30:100], rows[100:])])
    assert rows_trained_on(model.fit(X, y)) == {100}
    model.set_params(cv=[(rows[:60], rows[60:])])
    assert rows_trained_on(model.fit(X, y)) == {60}


def test_each_target_is_refitted_for_its_own_rounds(rng):
    X = rng.normal(size=(400, 3))
    y = np.c_[np.sin(2 * X[:, 0]) * X[:, 1], rng.normal(size=400)]
    for one in fc.CommitteeRegressor(**TREES).fit(X, y).families_["trees"]:
        signal, noise = (len(model.trees) for model in one.models)
        assert signal > 5 * noise


def test_networks_are_refitted_unless_they_are_counted_or_stop_early(rng):
    X = rng.uniform(-2, 2, (500, 2))
    y = np.sin(2 * X[:, 0]) * X[:, 1]
    model = fc.CommitteeRegressor(families=["networks"], effort="fast", random_state=0)
    assert len(model.fit(X, y).estimators_) == 3
    assert len(model.fit(X, X[:, 0] + rng.normal(0, 2, 500)).estimators_) == 5
    assert len(model.set_params(n_estimators=6).fit(X, y).estimators_) == 6


def test_a_missing_number_is_not_the_median_to_the_trees(rng):
    X = rng.normal(size=(1000, 1))
    y, is_missing = X[:, 0] > 1, rng.random(1000) < 0.5
    X[y & is_missing] = np.nan
    model = fc.CommitteeClassifier(**TREES).fit(X, y)
    codes = BinnedEnsemble(model.families_["trees"][:1]).codes(
        model._model_.encoding.compactor.rows(
            model._read([[np.nan], [np.nanmedian(X)]])
        )
    )
    assert codes[0, 0] == MISSING != codes[0, 1]
    assert_array_equal(model.predict([[np.nan], [0], [2]]), [True, False, True])


def cycles_read(model):
    names = model.encoder_.get_feature_names_out()
    is_read = np.any(
        [np.abs(one.coefs_[0]).sum(axis=1) for one in model.estimators_], 0
    )
    return {name.split("_")[1] for name in names[is_read] if name.startswith("sold_")}


def test_only_the_cycles_that_tell_are_read(rng):
    days = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(1500, size=1500), "D")
    X = pd.DataFrame({"sold": days, "size": rng.integers(3, size=1500)})
    y = 30 * X["size"] + (days.day_of_week == 2) + rng.normal(size=1500)
    model = fc.CommitteeRegressor(families=["networks"], effort="fast", random_state=0)
    assert cycles_read(model.fit(X, y)) & {"weekday", "season", "day"} == {"weekday"}
