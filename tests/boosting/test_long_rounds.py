"""Ctrl-C need not wait for the end of a round, or of a prediction with many classes."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastcommittee as fc
from fastcommittee._base.parallel.tasks import Progress
from fastcommittee._boosting.gradient import booster
from fastcommittee._trees.boosted import complete


def classifier(**settings):
    return fc.BoostedTreesClassifier(max_iter=4, random_state=0, **settings)


def test_short_steps_change_no_bit(digits, monkeypatch):
    X, y = digits
    expected = classifier().fit(X, y).predict_proba(X)
    monkeypatch.setattr(booster, "LONG_ROUND", 0)
    monkeypatch.setattr(booster, "BLOCK_SCORES", 0)
    monkeypatch.setattr(complete, "TASK_WORK", 1)
    monkeypatch.setattr(complete, "CALL_WORK", 1)
    assert_array_equal(classifier().fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_round_of_a_thousand_classes_is_given_up(n_jobs, monkeypatch, rng):
    n_run, interrupted = [], threading.Event()

    class WatchedRounds:
        """Begins a round only as Ctrl-C arrives, and notes how many it then finishes."""

        def __init__(self, *arguments):
            self.rounds = rounds(*arguments)

        def run(self, *arguments):
            monkeypatch.setattr(Progress, "advance", interrupt)
            assert threading.current_thread() is not threading.main_thread()
            interrupted.wait(60)
            n_run.append(self.rounds.run(*arguments))

    def interrupt(*arguments):
        interrupted.set()
        raise KeyboardInterrupt

    rounds, threads = booster.Rounds, set(threading.enumerate())
    monkeypatch.setattr(booster, "Rounds", WatchedRounds)
    model = classifier(early_stopping=False, n_jobs=n_jobs)
    with pytest.raises(KeyboardInterrupt):
        model.fit(rng.normal(size=(3000, 8)), np.arange(3000) % 1000)
    assert n_run == [0]
    assert set(threading.enumerate()) <= threads


def test_a_prediction_is_given_up_between_its_trees(digits, monkeypatch):
    model = classifier(n_jobs=1).fit(*digits)
    calls = []

    def add_trees(tests, *arguments):
        calls.append(len(tests))
        raise KeyboardInterrupt

    monkeypatch.setattr(complete, "add_trees", add_trees)
    monkeypatch.setattr(complete, "TASK_WORK", 1)
    monkeypatch.setattr(complete, "CALL_WORK", 1)
    with pytest.raises(KeyboardInterrupt):
        model.predict(digits[0])
    assert calls == [1]
