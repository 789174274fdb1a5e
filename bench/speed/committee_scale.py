"""The ready-made committee on long tables: its memory, and its time beside CatBoost's.

Run with ``python -m bench.speed.committee_scale``. It takes several minutes.
"""

from functools import partial
from timeit import timeit

from catboost import CatBoostRegressor
from sklearn.metrics import root_mean_squared_error

from fastcommittee import CommitteeRegressor

from ..job import curved_numbers
from ..race import CORES
from .scaling import peak_bytes

WIDTH = 50


def main() -> None:
    """Print the figures."""
    ours = CommitteeRegressor(n_jobs=CORES, random_state=0)
    X, y = curved_numbers(200_000, WIDTH, 0)
    peak = peak_bytes(partial(ours.fit, X, y))
    print(
        f"{X.shape} float32: {peak / X.nbytes:.1f} times X beyond the data", flush=True
    )
    X, y = curved_numbers(2_000_000, WIDTH, 0)
    X_test, y_test = curved_numbers(100_000, WIDTH, 1)
    peer = CatBoostRegressor(thread_count=CORES, verbose=0, allow_writing_files=False)
    for name, model in {"fastcommittee": ours, "CatBoost": peer}.items():
        seconds = timeit(partial(model.fit, X, y), number=1)
        error = root_mean_squared_error(y_test, model.predict(X_test))
        print(f"{X.shape}, {name}: {seconds:.0f} s, RMSE {error:.4f}", flush=True)


if __name__ == "__main__":
    main()
