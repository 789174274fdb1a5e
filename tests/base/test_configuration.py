"""scikit-learn's configuration goes with each task, and a bar leaves nothing behind."""

import io
import subprocess
import sys

import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal
from sklearn import config_context, get_config
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastcommittee as fc
from fastcommittee._base.parallel import bars
from fastcommittee._base.parallel.tasks import Progress, run_tasks, run_with_joblib

BACKENDS = [{}, {"backend": "threading"}, {"backend": "loky"}]


@pytest.mark.parametrize("run", [run_tasks, run_with_joblib])
@pytest.mark.parametrize("backend", BACKENDS, ids=str)
def test_tasks_see_the_callers_configuration(run, backend):
    with (
        parallel_config(**backend),
        config_context(transform_output="pandas", enable_metadata_routing=True),
    ):
        seen = run(lambda *_: get_config(), None, "abc", 2, Progress(), len)
        assert seen == [get_config()] * 3


@pytest.mark.parametrize("backend", BACKENDS, ids=str)
def test_a_bagged_pipeline_that_needs_frames(backend, curve):
    X, y = curve
    by_name = make_column_transformer(("passthrough", ["x0", "x2"]))
    member = make_pipeline(StandardScaler(), by_name, Ridge())
    model = fc.BaggingRegressor(member, 4, random_state=0)
    with config_context(transform_output="pandas"):
        expected = model.fit(X, y).predict(X)
        with parallel_config(**backend):
            model.set_params(n_jobs=2).fit(X, y)
            assert_array_equal(model.predict(X), expected)


def test_a_bar_leaves_no_thread_and_no_start_method():
    program = """
import multiprocessing, threading
import fastcommittee as fc
X, y = fc.datasets.make_two_gaussians(50, random_state=0)
fc.BaggingClassifier(fc.TreeClassifier(), 3, n_jobs=2, verbose=1).fit(X, y)
print(threading.active_count(), multiprocessing.get_start_method(allow_none=True))
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, check=True
    )
    assert b"3/3" in done.stderr
    assert done.stdout.split() == [b"1", b"None"]


def test_nobody_watches_a_closed_stream(monkeypatch):
    stream = io.StringIO()
    stream.close()
    monkeypatch.setattr(sys, "stderr", stream)
    assert not bars.is_watched()
