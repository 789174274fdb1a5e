"""One small model of every public estimator, for the tests that hold for them all."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GroupKFold, KFold

import fastcommittee as fc

TINY = {"hidden_layer_sizes": (3,), "max_iter": 3}
ZOO = {
    "AdaBoostClassifier": fc.AdaBoostClassifier(n_estimators=3, algorithm="SAMME.R"),
    "AdaBoostRegressor": fc.AdaBoostRegressor(
        fc.DeltaRuleRegressor(max_iter=3), n_estimators=2
    ),
    "AveragingClassifier": fc.AveragingClassifier(
        fc.MLPClassifier(**TINY), 2, combine="best"
    ),
    "AveragingRegressor": fc.AveragingRegressor(fc.DeltaRuleRegressor(max_iter=3), 2),
    "BaggingClassifier": fc.BaggingClassifier(
        fc.MLPClassifier.textbook(**TINY),
        3,
        max_features=2,
        stratify=True,
        warm_start=True,
    ),
    "BaggingRegressor": fc.BaggingRegressor(
        fc.MLPRegressor(**TINY), 2, warm_start=True
    ),
    "BoostedTreesClassifier": fc.BoostedTreesClassifier(
        max_iter=3, max_depth=2, growth="depthwise", min_samples_leaf=8
    ),
    "BoostedTreesRegressor": fc.BoostedTreesRegressor(
        max_iter=3, max_depth=2, monotonic_cst={0: 1}, warm_start=True
    ),
    "BoostingByFilteringClassifier": fc.BoostingByFilteringClassifier(
        fc.StumpClassifier(), 8
    ),
    "CommitteeClassifier": fc.CommitteeClassifier(2, cv=2, **TINY),
    "CommitteeRegressor": fc.CommitteeRegressor(
        2, cv=KFold(2), categorical_features=[4], **TINY
    ),
    "DeltaRuleClassifier": fc.DeltaRuleClassifier(max_iter=3, momentum=0.5),
    "DeltaRuleRegressor": fc.DeltaRuleRegressor(max_iter=3),
    "MLPClassifier": fc.MLPClassifier(
        **TINY,
        batch_size=8,
        class_weight={"b": 2},
        cv=GroupKFold(3),
        n_iter_no_change=np.inf,
    ),
    "MLPRegressor": fc.MLPRegressor("gaussian", **TINY, solver="sgd", warm_start=True),
    "MixtureOfExpertsClassifier": fc.MixtureOfExpertsClassifier(
        2, expert_hidden_layer_sizes=(2,), max_iter=3, n_init=2
    ),
    "MixtureOfExpertsRegressor": fc.MixtureOfExpertsRegressor(
        (2, 2), gate_features=[1], expert_features=[0, 1], max_iter=5, n_init=2
    ),
    "PerceptronClassifier": fc.PerceptronClassifier(max_iter=3),
    "StumpClassifier": fc.StumpClassifier(),
    "TableEncoder": fc.TableEncoder(n_bins=2, max_categories=2),
    "TreeClassifier": fc.TreeClassifier(max_depth=3),
    "TreeRegressor": fc.TreeRegressor(max_depth=3, categorical_features=[4]),
}
ALL_FAMILIES = {"families": ["networks", "trees", "linear"], "effort": "fast", "cv": 2}
# Settings under which an estimator stores other things than it does above.
VARIANTS = {
    "BlendOfClasses": fc.CommitteeClassifier(
        2, text_features=[5], **ALL_FAMILIES, **TINY
    ),
    "BlendOfCounts": fc.CommitteeRegressor(2, loss="poisson", **ALL_FAMILIES, **TINY),
    "BlendOfDerivedColumns": fc.CommitteeRegressor(
        cv=2, max_iter=1, effort="fast", families=["trees"]
    ),
    "BlendWithThreshold": fc.CommitteeClassifier(
        cv=2,
        max_iter=3,
        scoring="f1",
        families=["linear", ("tree", fc.TreeClassifier(max_depth=2))],
    ),
    "BlendWithTrend": fc.CommitteeRegressor(
        cv=3, max_iter=3, time_feature=0, families=["linear"]
    ),
    "Forest": fc.BaggingClassifier(fc.TreeClassifier(max_depth=3, max_features=2), 2),
    "MixtureOfCounts": fc.MixtureOfExpertsRegressor(
        2, family="poisson", offset_feature=2, shared_features=[1], max_iter=5, n_init=2
    ),
}
STORABLE = ZOO | VARIANTS


def ledger():
    """Return a table that is worth a difference and a cross, and has missing numbers."""
    waves = np.sin(np.arange(1, 601)[:, None] ** 2 * [1.0, 2.3, 3.7, 5.1])
    codes = np.floor(3 * waves[:, 2:])
    X = np.c_[50 * waves[:, 0] + waves[:, 1], 50 * waves[:, 0], codes]
    y = np.sign(waves[:, 1]) + 2 * (codes.sum(axis=1) % 2)
    X[::40, 0] = np.nan
    return X, y


def examples(model):
    """Return rows and targets that no random generator has a say in."""
    if getattr(model, "families", None) == ["trees"]:
        return ledger()
    X = np.sin(np.arange(1, 61)[:, None] * [1.0, 2.3, 3.7])
    y = X[:, 0] + X[:, 1] ** 2 + np.cos(np.arange(60) * 5.1) / 5
    if getattr(model, "time_feature", None) == 0:
        return np.c_[np.arange(60.0), X], y + np.arange(60)
    if getattr(model, "scoring", None) == "f1":
        return X, y > 1
    if is_classifier(model):
        y = np.array(["a", "b", "c"])[np.digitize(y, [0.2, 0.9])]
    if "poisson" in (getattr(model, "loss", None), getattr(model, "family", None)):
        y = np.exp(y).round()
    if isinstance(
        model,
        fc.TableEncoder
        | fc.BoostedTreesRegressor
        | fc.CommitteeClassifier
        | fc.CommitteeRegressor
        | fc.TreeRegressor,
    ):
        days = [f"{2020 + i % 3}-{1 + i % 12:02}-{1 + i % 28:02}" for i in range(60)]
        towns = [f"town {i % 40}" for i in range(60)]
        X = np.array(
            [*np.where(X > 0.99, np.nan, X).T, days, np.arange(60) % 3, towns], object
        ).T
    return X, y


def fitted(name):
    model = clone(STORABLE[name])
    if hasattr(model, "random_state"):
        model.set_params(random_state=0)
    return fit_as_stored(name, model)


def fit_as_stored(name, model):
    """Train a model in the way that the fixture of that name was."""
    model.fit(*examples(model))
    # A mixture keeps its optimiser's state only between calls of partial_fit.
    return train_on(model) if name == "MixtureOfExpertsClassifier" else model


def reweighted(model, weights=None):
    """Give a ready-made committee's parts other weights: by default, equal ones."""
    blend = model._model_.blend
    weights = np.ones(len(blend.parts)) if weights is None else weights
    blend = replace(blend, weights=weights / np.sum(weights))
    model._model_ = replace(model._model_, blend=blend)
    return model


def answers(model, X=None):
    """Return the finest numbers that the model gives for X, or its training rows."""
    methods = ["predict_proba", "decision_function", "predict", "transform"]
    return getattr(model, next(one for one in methods if hasattr(model, one)))(
        examples(model)[0] if X is None else X
    )


def train_on(model):
    """Train some more, in whichever way the model offers."""
    if hasattr(model, "partial_fit"):
        return model.partial_fit(*examples(model))
    if isinstance(getattr(model, "n_estimators", None), int):
        model.set_params(n_estimators=model.n_estimators + 1)
    return model.fit(*examples(model))
