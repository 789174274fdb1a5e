"""The ready-made committee on long tables: its memory, and its time beside CatBoost's.

Run with ``python -m bench.speed.committee_scale``. It takes a few minutes.
"""

from functools import partial
from timeit import timeit

from catboost import CatBoostRegressor
from sklearn.metrics import root_mean_squared_error

from fastcommittee import CommitteeRegressor

from ..job import curved_numbers
from ..memory import peak_resident_bytes
from ..race import CORES

LENGTHS, WIDTH = (60_000, 600_000), 30
MEMORY_SHAPE = 200_000, 50


def main() -> None:
    """Print the figures. The memory comes first, since a process's peak never falls."""
    ours = CommitteeRegressor(n_jobs=CORES, random_state=0)
    X, y = curved_numbers(*MEMORY_SHAPE, 0)
    before = peak_resident_bytes()
    ours.fit(X, y)
    extra = (peak_resident_bytes() - before) / X.nbytes
    print(f"{X.shape} float32: {extra:.1f} times X in further memory", flush=True)
    X_test, y_test = curved_numbers(100_000, WIDTH, 1)
    peer = CatBoostRegressor(thread_count=CORES, verbose=0, allow_writing_files=False)
    for n_rows in LENGTHS:
        X, y = curved_numbers(n_rows, WIDTH, 0)
        for name, model in {"fastcommittee": ours, "CatBoost": peer}.items():
            seconds = timeit(partial(model.fit, X, y), number=1)
            error = root_mean_squared_error(y_test, model.predict(X_test))
            print(f"{X.shape}, {name}: {seconds:.1f} s, RMSE {error:.4f}", flush=True)


if __name__ == "__main__":
    main()
