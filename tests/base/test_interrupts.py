"""Ctrl-C ends a fit that would otherwise run for hours.

No test asserts a time: ``bench/speed/interrupts.py`` measures how soon.
"""

import threading
from contextlib import contextmanager

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import fastcommittee as fc
from fastcommittee._base.parallel.tasks import Progress
from fastcommittee._trees.boosted import shapley

ENDLESS = {"max_iter": 10**9, "n_iter_no_change": np.inf}


@contextmanager
def ctrl_c_once_training(monkeypatch, ctrl_c):
    """Send the signal from whichever thread makes the third report of progress."""
    advance, reports, lock = Progress.advance, [], threading.Lock()

    def counting(self, *amount):
        with lock:
            reports.append(amount)
            if len(reports) == 3:
                ctrl_c()
        advance(self, *amount)

    monkeypatch.setattr(Progress, "advance", counting)
    threads = set(threading.enumerate())
    yield
    for thread in set(threading.enumerate()) - threads:
        thread.join(60)
        assert not thread.is_alive()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"batch_size": 1},
        {"early_stopping": True},
        {"hidden_layer_sizes": (700, 700), "batch_size": 300},
    ],
    ids=str,
)
def test_a_single_network_keeps_what_it_has_learnt(
    digits, monkeypatch, ctrl_c, settings
):
    model = fc.MLPClassifier(
        **ENDLESS, **settings, learning_rate_init=0.003, random_state=0
    )
    with (
        ctrl_c_once_training(monkeypatch, ctrl_c),
        pytest.warns(UserWarning, match="interrupted"),
    ):
        model.fit(*digits)
    assert model.stop_reason_ == "interrupted"
    assert model.score(*digits) > 0.25


@pytest.mark.parametrize(
    "model",
    [
        fc.MLPClassifier(solver="lbfgs", max_iter=10**9),
        fc.MLPClassifier(**ENDLESS, early_stopping="cv"),
        fc.AveragingClassifier(fc.MLPClassifier(**ENDLESS)),
        fc.AveragingClassifier(
            fc.MLPClassifier(**ENDLESS, early_stopping="cv"), n_jobs=2
        ),
        fc.BaggingClassifier(fc.MLPClassifier.textbook(**ENDLESS), 40, n_jobs=2),
        fc.BaggingRegressor(fc.MLPRegressor(**ENDLESS), n_jobs=2),
        fc.BaggingClassifier(fc.TreeClassifier(), 10**4, n_jobs=2),
        fc.BoostedTreesClassifier(**ENDLESS, n_jobs=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_any_other_fit_raises_and_is_not_fitted(digits, monkeypatch, ctrl_c, model):
    model = clone(model)
    with ctrl_c_once_training(monkeypatch, ctrl_c), pytest.raises(KeyboardInterrupt):
        model.fit(*digits)
    with pytest.raises(NotFittedError):
        check_is_fitted(model)


def test_one_tree_stops_between_its_splits(digits, monkeypatch, ctrl_c):
    monkeypatch.setattr("fastcommittee._trees.cart.grower.BUDGET", 1)
    tree = fc.TreeClassifier()
    with ctrl_c_once_training(monkeypatch, ctrl_c), pytest.raises(KeyboardInterrupt):
        tree.fit(*digits)
    with pytest.raises(NotFittedError):
        check_is_fitted(tree)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_explanation_is_interrupted(n_jobs, monkeypatch, ctrl_c, curve):
    monkeypatch.setattr(shapley, "CALL_WORK", 1)  # a report after every tree
    model = fc.BoostedTreesRegressor(max_iter=200, early_stopping=False, n_jobs=n_jobs)
    model.fit(*curve)
    with ctrl_c_once_training(monkeypatch, ctrl_c), pytest.raises(KeyboardInterrupt):
        model.explain(np.tile(curve[0], (100, 1)))
