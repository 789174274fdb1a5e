"""How gradient boosting's time grows with the rows, and its memory on a large table.

Run with ``python -m bench.speed.boosting_scale``.
"""

from typing import Any

from fastcommittee import BoostedTreesRegressor

from ..job import curved_numbers
from ..race import CORES
from .scaling import Fit, peak_bytes, time_ratio

WIDTH, ROUNDS = 20, 100
LARGE = 2_000_000, 50


def prepare(n_rows: int, width: int, **settings: Any) -> Fit:
    """Return a call that fits a table of this size."""
    X, y = curved_numbers(n_rows, width, 0)
    model = BoostedTreesRegressor(**{"n_jobs": CORES, "random_state": 0} | settings)
    return lambda: model.fit(X, y)


def main() -> None:
    """Print the ratios."""
    fixed = {"max_iter": ROUNDS, "early_stopping": False}
    for n_rows in (10_000, 100_000):
        small, large = (prepare(n, WIDTH, **fixed) for n in (n_rows, 10 * n_rows))
        print(f"10x {n_rows:,} rows: {time_ratio(large, small):.1f} times the time")
    alone, shared = (prepare(100_000, WIDTH, **fixed, n_jobs=n) for n in (1, CORES))
    print(f"{CORES} threads over 1: {time_ratio(alone, shared):.2f}x")
    peak, size = peak_bytes(prepare(*LARGE, max_iter=10)), 4 * LARGE[0] * LARGE[1]
    print(
        f"{LARGE[0]:,} x {LARGE[1]} float32: {peak / 1e6:.0f} MB beyond the data, "
        f"{peak / size:.2f} of X"
    )


if __name__ == "__main__":
    main()
