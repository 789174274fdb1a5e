"""What a fitted committee costs beside CatBoost's model: bulk prediction, one record, size.

Run with ``python -m bench.speed.committee_costs``. Both are fitted with their defaults, on
the first split of each table of the accuracy suite. In bulk they get a data frame. For one
record we get the dict that JSON gives, and CatBoost its quickest input: a list, on one thread.
"""

import json
import pickle
import sys
from collections.abc import Callable
from functools import partial
from statistics import median
from timeit import repeat
from typing import Any, NamedTuple

import pandas as pd

from ..accuracy.contenders import catboost, committee
from ..accuracy.suite import REGRESSIONS, SUITE, Contender, splits
from ..data import read_table
from ..race import CORES

BULK_ROWS, RECORDS = 20_000, 100


class Costs(NamedTuple):
    """Microseconds for a row in bulk and for a row alone, and the pickle's megabytes."""

    bulk: float
    record: float
    size: float


def fitted(name: str, contender: Contender) -> tuple[Any, pd.DataFrame]:
    """Return a model, and rows to predict in bulk."""
    table, y = read_table(name)
    has_classes = name not in REGRESSIONS
    model, X = contender(table, has_classes, CORES)
    rows, _ = splits(y, has_classes, takes_all=False)[0]
    model.fit(X.iloc[rows], y[rows])
    return model, X.sample(BULK_ROWS, replace=True, random_state=0)


def measure(model: Any, X: pd.DataFrame, records: list[Any], **options: int) -> Costs:
    """Time a model. The options are for single records."""
    predict = getattr(model, "predict_proba", model.predict)
    bulk = _least_seconds(partial(predict, X))
    singly = _least_seconds(lambda: [predict(one, **options) for one in records])
    size = len(pickle.dumps(model))
    return Costs(bulk / len(X) * 1e6, singly / len(records) * 1e6, size / 1e6)


def _least_seconds(call: Callable[[], object]) -> float:
    return min(repeat(call, number=1, repeat=5))


def main() -> None:
    """Print a Markdown table, in which each cell is ours, CatBoost's and their ratio."""
    print("| Table | Bulk, µs a row | One record, µs | Pickle, MB |\n|---|---|---|---|")
    ratios = []
    for name in sys.argv[1:] or SUITE:
        (model, X), (peer, peer_X) = fitted(name, committee), fitted(name, catboost)
        ours = measure(model, X, json.loads(X[:RECORDS].to_json(orient="records")))
        lists = peer_X[:RECORDS].to_numpy(object).tolist()
        pairs = list(zip(ours, measure(peer, peer_X, lists, thread_count=1), strict=True))
        ratios.append([a / b for a, b in pairs])
        cells = (f"{a:.3g} / {b:.3g} = {a / b:.2f}" for a, b in pairs)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    for label, summary in ("median", median), ("worst", max):
        cells = (f"{summary(column):.2f}" for column in zip(*ratios, strict=True))
        print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
