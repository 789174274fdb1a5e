"""What a fitted committee costs beside CatBoost's model: bulk prediction, one record, size.

Run with ``python -m bench.speed.committee_costs``. Both are fitted with their defaults, on
the first split of each table of the accuracy suite. In bulk they get a data frame. For one
record we get the dict that JSON gives, and CatBoost its quickest input: a list, on one thread.
"""

import json
import pickle
import sys
from collections.abc import Callable
from statistics import median
from timeit import timeit
from typing import Any

import pandas as pd

from ..accuracy.contenders import catboost, committee
from ..accuracy.suite import REGRESSIONS, SUITE, Contender, splits
from ..data import read_table
from ..race import CORES

BULK_ROWS, RECORDS, TURNS = 20_000, 100, 7


def fitted(name: str, contender: Contender) -> tuple[Any, pd.DataFrame]:
    """Return a model, and rows to predict in bulk."""
    table, y = read_table(name)
    has_classes = name not in REGRESSIONS
    model, X = contender(table, has_classes, CORES)
    rows, _ = splits(y, has_classes, takes_all=False)[0]
    model.fit(X.iloc[rows], y[rows])
    return model, X.sample(BULK_ROWS, replace=True, random_state=0)


def predicting(model: Any, inputs: list[Any], **options: int) -> Callable[[], object]:
    """Return a call that predicts each of some inputs."""
    predict = getattr(model, "predict_proba", model.predict)
    return lambda: [predict(one, **options) for one in inputs]


def microseconds(calls: list[Callable[[], object]], n_rows: int) -> list[float]:
    """Return each call's least time for a row. They take turns, since a machine drifts."""
    turns = [[timeit(call, number=1) for call in calls] for _ in range(TURNS)]
    return [min(own) / n_rows * 1e6 for own in zip(*turns, strict=True)]


def measure(name: str) -> list[list[float]]:
    """Return ours and CatBoost's: a row in bulk, a row alone, and the pickle's megabytes."""
    (model, X), (peer, peer_X) = fitted(name, committee), fitted(name, catboost)
    records = json.loads(X[:RECORDS].to_json(orient="records"))
    lists = peer_X[:RECORDS].to_numpy(object).tolist()
    in_bulk = [predicting(model, [X]), predicting(peer, [peer_X])]
    singly = [predicting(model, records), predicting(peer, lists, thread_count=1)]
    sizes = [len(pickle.dumps(one)) / 1e6 for one in (model, peer)]
    return [microseconds(in_bulk, BULK_ROWS), microseconds(singly, RECORDS), sizes]


def main() -> None:
    """Print a Markdown table, in which each cell is ours, CatBoost's and their ratio."""
    print("| Table | Bulk, µs a row | One record, µs | Pickle, MB |\n|---|---|---|---|")
    ratios = []
    for name in sys.argv[1:] or SUITE:
        pairs = measure(name)
        ratios.append([a / b for a, b in pairs])
        cells = (f"{a:.3g} / {b:.3g} = {a / b:.2f}" for a, b in pairs)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    for label, summary in ("median", median), ("worst", max):
        cells = (f"{summary(column):.2f}" for column in zip(*ratios, strict=True))
        print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
