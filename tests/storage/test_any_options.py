"""Whatever fits can be saved, under any combination of options."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import is_classifier
from sklearn.model_selection import KFold
from zoo import answers

import fastcommittee as fc

N_ROWS = 120
COMMITTEE = {
    "time_feature": [None, "day"],
    "families": ["auto", ["networks"], ["trees"], ["linear", "trees"]],
    "effort": ["fast"],
    "cv": [2, 3],
    "n_estimators": ["auto", 3],
    "hidden_layer_sizes": ["auto", (4,)],
    "max_iter": [3],
    "max_time": [None, 60],
    "text_features": ["auto", ["note"], None],
    "categorical_features": ["auto", ["code"]],
}
BOOSTED = {
    "growth": ["symmetric", "depthwise"],
    "max_iter": [4],
    "early_stopping": [False, True],
    "monotonic_cst": [None, {"a": 1}],
    "categorical_features": ["auto", ["code"]],
    "warm_start": [False, True],
}
MLP = {
    "hidden_layer_sizes": [(), (3,), (3, 2)],
    "solver": ["adam", "sgd"],
    "batch_size": [1, 16, "full"],
    "max_iter": [3],
    "early_stopping": [False, True, "cv"],
    "cv": [2, KFold(2)],
    "skip_connections": [False, True],
    "dropout": [0.0, 0.2],
}
LOSSES = ["squared_error", "absolute_error", "huber", "poisson", "gamma", "tweedie"]
CLASS_WEIGHT = {"class_weight": [None, "balanced"]}
OPTIONS = {
    fc.CommitteeClassifier: COMMITTEE | CLASS_WEIGHT,
    fc.CommitteeRegressor: COMMITTEE | {"loss": [*LOSSES, "squared_log_error"]},
    fc.BoostedTreesClassifier: BOOSTED | CLASS_WEIGHT,
    fc.BoostedTreesRegressor: BOOSTED | {"loss": LOSSES},
    fc.MLPClassifier: MLP | CLASS_WEIGHT,
    fc.MLPRegressor: MLP | {"loss": [*LOSSES, "gaussian"]},
}
N_DRAWS = 8


def drawn_options(cls, number):
    """Go through each option's values in an order of its own, so that all are met."""
    rng = np.random.default_rng(0)
    turns = {name: rng.permutation(N_DRAWS)[number] for name in OPTIONS[cls]}
    return {name: own[turns[name] % len(own)] for name, own in OPTIONS[cls].items()}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("number", range(N_DRAWS))
@pytest.mark.parametrize("cls", OPTIONS, ids=lambda cls: cls.__name__)
def test_whatever_fits_can_be_saved(cls, number, rng, tmp_path):
    model = cls(random_state=0, **drawn_options(cls, number))
    X = pd.DataFrame({"a": rng.normal(size=N_ROWS), "code": np.arange(N_ROWS) % 3})
    if "categorical_features" in OPTIONS[cls]:
        X["day"] = pd.date_range("2024-01-01", periods=N_ROWS)
        X["note"] = rng.choice(["very good", "very bad", "not good"], N_ROWS)
    y = np.exp(X["a"] / 2 + rng.normal(size=N_ROWS) / 10)
    weights = rng.uniform(0.5, 2, N_ROWS) if number % 2 else None
    model.fit(X, y > 1 if is_classifier(model) else y, weights)

    fc.save(model, tmp_path / "model.fcm")
    assert_array_equal(answers(fc.load(tmp_path / "model.fcm"), X), answers(model, X))
