"""A scorer gives on the stand-in what it gives on a model."""

import threading
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import config_context
from sklearn.metrics import get_scorer, get_scorer_names, hinge_loss, make_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.validation import check_is_fitted

import fastcommittee as fc
from fastcommittee._readymade.scoring.metrics import Answered, Metric

QUICK = {"cv": 2, "max_iter": 3, "effort": "fast", "random_state": 0}
pytestmark = pytest.mark.filterwarnings("ignore:The committee is no better")


@pytest.mark.parametrize("classes", [[2, 5], [1, 2], [0, 3, 6], ["no", "yes"]], ids=str)
def test_every_named_scorer_agrees_with_scikit_learn(classes, curve):
    X, classes = curve[0], np.array(classes)
    codes = np.digitize(curve[1], [-0.3, 0.5][: len(classes) - 1])
    model = GaussianNB().fit(X, classes[codes])
    chances = model.predict_proba(X)
    answered = Answered(None, codes, None, chances.argmax(axis=1), chances)
    expected = {}
    for name in get_scorer_names():
        with suppress(TypeError, ValueError), warnings.catch_warnings(action="ignore"):
            expected[name] = get_scorer(name)(model, X, classes[codes])
    assert len(expected) > 25
    found = {name: Metric.named(name, classes).score(answered) for name in expected}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("is_wanted", [True, False])
def test_a_scorer_may_decline_the_weights(is_wanted, curve, rng):
    def is_weighted(y, predicted, sample_weight=None):
        return float(sample_weight is not None)

    with config_context(enable_metadata_routing=True):
        scorer = make_scorer(is_weighted).set_score_request(sample_weight=is_wanted)
        model = fc.CommitteeRegressor(scoring=scorer, **QUICK)
        model.fit(*curve, sample_weight=rng.uniform(1, 2, len(curve[1])))
    assert model.oof_score_ == is_wanted


def test_the_stand_in_is_fitted_and_has_the_models_methods(iris):
    def log_likelihood(model, X, y):
        check_is_fitted(model)
        return model.predict_log_proba(X)[np.arange(len(y)), y].mean()

    model = fc.CommitteeClassifier(scoring=log_likelihood, **QUICK).fit(*iris)
    assert model.oof_score_ == pytest.approx(model.oof_scores_["neg_log_loss"])
    hinge = make_scorer(hinge_loss, response_method="decision_function")
    with pytest.raises(ValueError, match=r"CommitteeClassifier .*decision_function"):
        model.set_params(scoring=hinge).fit(*iris)


@pytest.mark.parametrize("is_pandas", [True, False])
def test_a_scorer_gets_rows_with_views_of_text(is_pandas, curve):
    words = pa.array(["a", "b", None] * 100, pa.string_view())
    X = pa.table({"x": curve[0][:, 0], "word": words})
    if is_pandas:
        X = pd.DataFrame({"x": X["x"], "word": pd.arrays.ArrowExtensionArray(words)})

    def share_missing(model, rows, y):
        assert type(rows) is type(X)
        return pa.table(rows)["word"].null_count / len(y)

    model = fc.CommitteeClassifier(scoring=share_missing, **QUICK).fit(X, curve[1] > 0)
    assert model.oof_score_ == pytest.approx(1 / 3)


def test_overlapping_scores_leave_the_filters_of_warnings_alone():
    rows = Answered(None, np.zeros(3), None, np.zeros(3))
    has_begun, may_end = threading.Event(), threading.Event()

    def last(*_):
        has_begun.set()
        return may_end.wait(60)

    later = threading.Thread(target=Metric("score", last, None).score, args=[rows])

    def first(*_):
        later.start()
        return has_begun.wait(0.05)  # in vain, if they take turns

    before = list(warnings.filters)
    Metric("score", first, None).score(rows)
    may_end.set()
    later.join()
    assert warnings.filters == before
