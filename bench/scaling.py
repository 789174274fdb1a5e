"""How time and memory grow with the rows, the features, the members and the threads.

Run with ``python -m bench.scaling``.
"""

import time
import tracemalloc
import warnings
from collections.abc import Callable
from typing import Any

from sklearn.exceptions import ConvergenceWarning

import fastcommittee as fc

from .job import linear_classes
from .race import CORES

BASE = {"rows": 20_000, "features": 20, "members": 32}
MODELS: dict[str, Callable[[int], Any]] = {
    "bagged per-row networks": lambda n: fc.BaggingClassifier(
        fc.MLPClassifier.textbook((8,), max_iter=5), n
    ),
    "bagged Adam networks": lambda n: fc.BaggingClassifier(
        fc.MLPClassifier((32,), max_iter=5), n
    ),
}


def measure(
    make: Callable[[int], Any], size: dict[str, int], n_jobs: int
) -> tuple[float, int]:
    """Return the best of five fits' seconds, and a fit's peak bytes beyond the data."""
    X, y = linear_classes(size["rows"], size["features"], 3)
    model = make(size["members"]).set_params(n_jobs=n_jobs, random_state=0)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    times = []
    for _ in range(5):
        start = time.perf_counter()
        model.fit(X, y)
        times.append(time.perf_counter() - start)
    return min(times), peak


def main() -> None:
    """Print a Markdown table."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(f"From {BASE}; each cell is the factor on time, then on peak memory.\n")
    print(
        f"| Model | Base | {' | '.join(f'10x {one}' for one in BASE)} | {CORES} threads over 1 |"
    )
    print("|---" * (len(BASE) + 3) + "|")
    for name, make in MODELS.items():
        seconds, peak = measure(make, BASE, CORES)
        grown = [measure(make, BASE | {one: 10 * BASE[one]}, CORES) for one in BASE]
        cells = " | ".join(f"{t / seconds:.1f}, {m / peak:.1f}" for t, m in grown)
        longer = BASE | {"rows": 5 * BASE["rows"]}
        gain = measure(make, longer, 1)[0] / measure(make, longer, CORES)[0]
        print(
            f"| {name} | {seconds:.2f} s, {peak / 1e6:.1f} MB | {cells} | {gain:.2f}x |"
        )


if __name__ == "__main__":
    main()
