"""The bar that a fit shows where someone is watching."""

import io
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sklearn.linear_model import Ridge

import fastcommittee as fc
from fastcommittee._base.parallel import bars


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


class Silent(Ridge):
    """Reports nothing until the bar has shown, or for at most some seconds."""

    def fit(self, X, y):
        deadline = time.monotonic() + 5
        while "training" not in sys.stderr.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
        return super().fit(X, y)


@pytest.fixture
def written(rng, monkeypatch):
    X = rng.normal(size=(100, 2))

    def fit(stream, patience=0.0, **options):
        monkeypatch.setattr(bars, "PATIENCE", patience)
        monkeypatch.setattr(sys, "stderr", stream)
        fc.CommitteeRegressor(cv=2, max_iter=3, **options).fit(X, X[:, 0] + X[:, 1])
        return stream.getvalue()

    return fit


@pytest.mark.parametrize("stream", [Terminal, Notebook])
def test_a_watched_fit_shows_its_stage_and_leaves_no_thread(written, stream):
    threads = set(threading.enumerate())
    text = written(stream(), patience=0.1, families=[("slow", Silent())])
    assert "CommitteeRegressor:" in text
    assert "training the members" in text
    assert not text.rstrip("\r").rsplit("\r")[-1].strip()  # it has cleared its line
    assert set(threading.enumerate()) <= threads


def test_logs_short_fits_and_workers_get_nothing(written):
    assert written(io.StringIO()) == ""
    assert written(Terminal(), patience=600) == ""
    assert written(Terminal(), verbose=0) == ""
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(written, Terminal()).result() == ""


@pytest.mark.parametrize("time_feature", [None, 0])
def test_a_bar_that_is_asked_for_fills_even_in_a_log(written, time_feature):
    text = written(io.StringIO(), verbose=1, time_feature=time_feature)
    assert "CommitteeRegressor: 100%" in text.rsplit("\r")[-1]
