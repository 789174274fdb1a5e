"""How many threads there are, and the order, the errors and the end of a map over them."""

import runpy
import sys
import threading
import time
import warnings
from types import SimpleNamespace

import pytest
from joblib import parallel_config

from fastcommittee._base.parallel import bars
from fastcommittee._base.parallel import tasks as parallel
from fastcommittee._base.parallel.tasks import (
    Progress,
    count_workers,
    map_on_threads,
    run_tasks,
)


def test_results_keep_their_order():
    before = threading.active_count()
    assert map_on_threads(str, range(500), 3) == list(map(str, range(500)))
    assert threading.active_count() == before


def test_an_error_drops_the_tasks_that_wait():
    before, begun = threading.active_count(), []

    def divide(n):
        begun.append(n)
        time.sleep(0.01 * (n > 0))
        return 1 / n

    with pytest.raises(ZeroDivisionError):
        map_on_threads(divide, range(2000), 3)
    assert len(begun) < 2000
    assert threading.active_count() == before


@pytest.mark.parametrize("backend", [{}, {"backend": "threading"}], ids=len)
def test_joblibs_setting_stands_for_an_n_jobs_of_none(backend):
    both = threading.Barrier(2, timeout=10)
    with parallel_config(n_jobs=2, **backend):
        assert [count_workers(n_jobs) for n_jobs in (None, 1, 3)] == [2, 1, 3]
        places = run_tasks(lambda *_: both.wait(), None, "ab", None, Progress(), len)
    assert sorted(places) == [0, 1]
    assert count_workers(None) == 1


@pytest.mark.parametrize(
    ("openmp", "accelerate", "expected"),
    [("1", "", 1), (" 3,2", "", 3), ("4", "2", 2), ("99", "", 8), ("0", "many", 8)],
)
def test_the_environment_limits_threads_where_no_blas_is_found(
    openmp, accelerate, expected, monkeypatch
):
    none = parallel.blas_libraries().select(internal_api="accelerate")
    monkeypatch.setattr(parallel, "blas_libraries", lambda: none)
    monkeypatch.setattr(parallel, "cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", accelerate)
    assert parallel.blas_threads() == expected


def test_a_notebook_without_widgets_gets_a_bar_and_no_warning(monkeypatch, capsys):
    shell = SimpleNamespace(config={"IPKernelApp": {}})
    ipython = SimpleNamespace(get_ipython=lambda: shell)
    notebook = {"IPython": ipython, "ipykernel.zmqshell": shell, "ipywidgets": None}
    for name, module in notebook.items():
        monkeypatch.setitem(sys.modules, name, module)
    for name in "auto", "autonotebook", "notebook":
        monkeypatch.delitem(sys.modules, f"tqdm.{name}", raising=False)
    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        runpy.run_path(bars.__file__)["Bar"](total=3) as bar,
    ):
        bar.update(3)
    assert not caught
    assert "3/3" in capsys.readouterr().err
