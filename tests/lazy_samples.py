"""Dask frames whose partitions are as the tests give them."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

QUICK = {"effort": "fast", "max_iter": 20, "random_state": 0}


def lazy(parts):
    """Keep each partition's own types, as a folder of files does."""
    meta = next(part for part in parts if len(part)).iloc[:0]
    for name in meta.select_dtypes("category"):
        meta[name] = dd.utils.clear_known_categories(meta[name])
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(list(map(dask.delayed, parts)), meta, verify_meta=False)


def cut(table, *ends):
    """Cut a table at these rows, and number each part's rows from 0, as files do."""
    bounds = zip([0, *ends], [*ends, len(table)], strict=True)
    return [table.iloc[a:b].reset_index(drop=True) for a, b in bounds]


def fit(model, frame, **arguments):
    """Fit on the column y. Other arguments are given by their columns' names."""
    X = frame.drop(columns=["y", *arguments.values()])
    return model.fit(X, frame["y"], **{k: frame[v] for k, v in arguments.items()})


def curve(n_rows, seed=0):
    """Return rows whose noise has a deviation of 0.3."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    table["town"] = rng.choice(["north", "south", "east"], n_rows)
    signal = table["a"] + np.abs(table["b"]) + (table["town"] == "north")
    return table.assign(y=signal + 0.3 * rng.normal(size=n_rows))


def error(model, table):
    return np.sqrt(np.mean((model.predict(table.drop(columns="y")) - table["y"]) ** 2))
