import gc
import os
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from sklearn.datasets import load_digits, load_iris
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from fastcommittee._core import dispatch

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

# On problems this small the threads of BLAS only spin, and slow the other test processes.
threadpool_limits(1, user_api="blas")
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the processes that tests start


def pytest_collection_finish():
    """Spare the garbage collector its walks over the modules and the collected tests."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(params=dispatch.available_isas())
def isa(request):
    """Run the test once on each instruction set that the machine has."""
    before = dispatch.active_isa()
    dispatch.use_isa(request.param)
    yield request.param
    dispatch.use_isa(before)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def ctrl_c():
    """Return a function that sends Ctrl-C, which a test runner's workers may have ignored."""
    if not hasattr(signal, "pthread_kill"):
        pytest.skip("needs POSIX signals")
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def on_loopback():
    """The options that keep every port of a Dask cluster on this machine."""
    return {
        "host": "127.0.0.1",
        "scheduler_port": 0,
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        "worker_dashboard_address": "127.0.0.1:0",
    }


@pytest.fixture(scope="session")
def data_folder():
    """The public data sets, which are not part of the repository."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("FASTCOMMITTEE_DATA", default))
    if not folder.is_dir():
        pytest.skip(f"no data folder at {folder}; set FASTCOMMITTEE_DATA")
    return folder


@pytest.fixture(scope="session")
def read_table(data_folder):
    """Return a function from a table's name to its inputs and its target."""
    import pandas as pd

    def read(name):
        path = data_folder / "tables" / f"{name}.csv.gz"
        table = pd.read_csv(path, keep_default_na=False, na_values=[""])
        return table.drop(columns="target"), table["target"].to_numpy()

    return read


@pytest.fixture(scope="session")
def iris():
    X, y = load_iris(return_X_y=True)
    return scale(X), y


@pytest.fixture(scope="session")
def digits():
    X, y = load_digits(return_X_y=True)
    return X[:600] / 16, y[:600]


@pytest.fixture(scope="session")
def curve():
    """A smooth function of three inputs, with a little noise."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    return X, np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + rng.normal(size=300) / 10
