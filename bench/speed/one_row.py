"""What a ready-made committee spends on one encoded row, and on its importances.

Run it as ``python -m bench.speed.one_row``. The aims are about 100 microseconds from an
encoded row to its prediction, and a few percent of the fit.
"""

import time
import timeit
import warnings

from fastcommittee import CommitteeClassifier, CommitteeRegressor

from ..data import read_table

N_ROWS = 200
TABLES = {
    "titanic": CommitteeClassifier,
    "vehicle": CommitteeClassifier,
    "AmesHousing": CommitteeRegressor,
    "adult": CommitteeClassifier,
    "letter": CommitteeClassifier,
}


def measure(kind, X, y):
    """Return the seconds of a fit, of its importances, and of one row."""
    spent = []

    class Timed(kind):
        def _learn_overview(self, *arguments):
            began = time.perf_counter()
            super()._learn_overview(*arguments)
            spent.append(time.perf_counter() - began)

    model = Timed(random_state=0)
    fit = timeit.timeit(lambda: model.fit(X, y), number=1)
    block = next(model._blocks(X[:N_ROWS]))
    rows = [block[i : i + 1] for i in range(N_ROWS)]

    def predict():
        return [model._predictions(model._prepared.scores(row, -1)) for row in rows]

    return fit, spent[0], min(timeit.repeat(predict, number=1, repeat=20)) / N_ROWS


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name, kind in TABLES.items():
        fit, importances, row = measure(kind, *read_table(name))
        print(
            f"{name}: one row in {1e6 * row:.0f} µs; importances in "
            f"{importances / fit:.1%} of a fit of {fit:.1f} s",
            flush=True,
        )
