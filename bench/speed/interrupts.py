"""How soon Ctrl-C ends a fit. Run with ``python -m bench.speed.interrupts``."""

import contextlib
import signal
import threading
import time
import warnings
from typing import Any

import numpy as np

import fastcommittee as fc

from ..job import linear_classes
from ..race import CORES

ENDLESS: dict[str, Any] = {"max_iter": 10**6, "n_iter_no_change": np.inf}
DELAYS = (0.2, 0.9, 1.7)
MODELS = {
    "one network": fc.MLPClassifier(**ENDLESS),
    "one large network, full batch": fc.MLPClassifier((1024, 1024), batch_size="full"),
    "L-BFGS": fc.MLPClassifier(solver="lbfgs"),
    "k-fold stopping": fc.MLPClassifier(early_stopping="cv", **ENDLESS),
    "delta rule": fc.DeltaRuleClassifier(batch_size=64, **ENDLESS),
    "bagged per-row networks": fc.BaggingClassifier(
        fc.MLPClassifier.textbook(**ENDLESS), 32, n_jobs=CORES
    ),
    "boosted stumps": fc.AdaBoostClassifier(n_estimators=10**6, n_jobs=CORES),
    "forest": fc.BaggingClassifier(fc.TreeClassifier(), 1000, n_jobs=CORES),
    "gradient boosting": fc.BoostedTreesClassifier(**ENDLESS),
    "boosted networks": fc.AdaBoostClassifier(fc.MLPClassifier(max_iter=2)),
    "filtering": fc.BoostingByFilteringClassifier(fc.MLPClassifier(**ENDLESS)),
    "mixture, EM": fc.MixtureOfExpertsClassifier(solver="em", n_jobs=CORES),
    "mixture, gradient": fc.MixtureOfExpertsClassifier(solver="gradient", n_jobs=CORES),
    "ready-made committee": fc.CommitteeClassifier(),
}


def seconds_to_stop(model: Any, data: Any, delay: float) -> float:
    """Start a fit, press Ctrl-C after ``delay``, and time what follows."""
    press = threading.main_thread().ident, signal.SIGINT
    timer, start = (
        threading.Timer(delay, signal.pthread_kill, press),
        time.perf_counter(),
    )
    timer.start()
    with contextlib.suppress(KeyboardInterrupt):
        model.fit(*data)
    late = time.perf_counter() - start - delay
    timer.cancel()
    assert late > 0, "the fit ended by itself"
    return late


def main() -> None:
    """Print the slowest response of each model, on 500,000 x 20 rows."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    warnings.simplefilter("ignore")
    data = linear_classes(500_000, 20, 3)
    for name, model in MODELS.items():
        print(
            f"{name}: {max(seconds_to_stop(model, data, delay) for delay in DELAYS):.2f} s"
        )


if __name__ == "__main__":
    main()
