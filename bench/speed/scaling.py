"""How time and memory grow with the rows, the features, the members and the threads.

Run with ``python -m bench.speed.scaling``.
"""

import tracemalloc
import warnings
from collections.abc import Callable
from statistics import median
from timeit import timeit
from typing import Any

from sklearn.exceptions import ConvergenceWarning

import fastcommittee as fc

from ..job import linear_classes
from ..race import CORES

Fit = Callable[[], object]
PAIRS = 15
BASE = {"rows": 20_000, "features": 20, "members": 32}
MODELS: dict[str, Callable[[int], Any]] = {
    "bagged per-row networks": lambda n: fc.BaggingClassifier(
        fc.MLPClassifier.textbook((8,), max_iter=5), n
    ),
    "bagged Adam networks": lambda n: fc.BaggingClassifier(
        fc.MLPClassifier((32,), max_iter=5), n
    ),
}


def prepare(
    make: Callable[[int], Any], size: dict[str, int], n_jobs: int = CORES
) -> Fit:
    """Return a call that fits a committee of this size."""
    X, y = linear_classes(size["rows"], size["features"], 3)
    model = make(size["members"]).set_params(n_jobs=n_jobs, random_state=0)
    return lambda: model.fit(X, y)


def peak_bytes(fit: Fit) -> int:
    """Return a fit's peak memory beyond the data."""
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def time_ratio(fit: Fit, base: Fit) -> float:
    """Return the median over pairs of fits, since a shared machine's speed drifts."""
    return median(timeit(fit, number=1) / timeit(base, number=1) for _ in range(PAIRS))


def describe(make: Callable[[int], Any]) -> list[str]:
    """Return the cells of one model's row."""
    base = prepare(make, BASE)
    peak = peak_bytes(base)
    cells = [f"{timeit(base, number=PAIRS) / PAIRS:.2f} s, {peak / 1e6:.1f} MB"]
    for one in BASE:
        grown = prepare(make, BASE | {one: 10 * BASE[one]})
        cells.append(f"{time_ratio(grown, base):.1f}, {peak_bytes(grown) / peak:.1f}")
    longer = BASE | {"rows": 5 * BASE["rows"]}
    return [
        *cells,
        f"{time_ratio(prepare(make, longer, 1), prepare(make, longer)):.2f}x",
    ]


def main() -> None:
    """Print a Markdown table."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(f"From {BASE}; each cell is the factor on time, then on peak memory.\n")
    print(
        f"| Model | Base | {' | '.join(f'10x {one}' for one in BASE)} | {CORES} threads over 1 |"
    )
    print("|---" * (len(BASE) + 3) + "|")
    for name, make in MODELS.items():
        print(f"| {name} | {' | '.join(describe(make))} |")


if __name__ == "__main__":
    main()
