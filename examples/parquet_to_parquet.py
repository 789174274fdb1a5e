"""From a folder of Parquet files to scores in Parquet files, on a cluster of local processes."""

from pathlib import Path
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask import delayed
from distributed import Client

from fastcommittee import CommitteeRegressor


def write_sales(folder, months):
    """Make up a file for each month, with shops that each have a level of their own."""
    folder.mkdir()
    levels = np.random.default_rng(0).normal(20, 5, 500)
    for month in months:
        rng = np.random.default_rng(month)
        shop, price = rng.integers(500, size=2000), rng.uniform(1, 9, 2000)
        rows = {
            "id": 2000 * month + np.arange(2000),
            "shop": [f"shop {number}" for number in shop],
            "price": price,
            "sold": levels[shop] + 30 / price + rng.normal(size=2000),
        }
        pd.DataFrame(rows).to_parquet(folder / f"{month:02}.parquet")


def with_intervals(rows, model):
    """Score one partition, and keep its keys."""
    low, high = model.predict_interval(rows)
    return rows[["id", "sold"]].assign(low=low, high=high)


if __name__ == "__main__":
    client = Client(n_workers=2, host="127.0.0.1", dashboard_address=None)
    with client, TemporaryDirectory() as name:
        folder, inputs = Path(name), ["shop", "price"]
        write_sales(folder / "past", range(1, 7))
        write_sales(folder / "new", range(7, 10))

        # max_rows is set only so that this small table is cut into shards.
        past = dd.read_parquet(folder / "past")
        model = CommitteeRegressor(max_rows=4000, effort="fast", random_state=0)
        model.fit(past[inputs], past["sold"])
        print(*model.summary().notes[:2], sep="\n")

        new = dd.read_parquet(folder / "new")
        meta = {"id": int, "sold": float, "low": float, "high": float}
        scores = new.map_partitions(with_intervals, delayed(model), meta=meta)
        scores.to_parquet(folder / "scores")

        scores = dd.read_parquet(folder / "scores")
        is_inside = (scores["low"] <= scores["sold"]) & (
            scores["sold"] <= scores["high"]
        )
        print(
            f"{is_inside.mean().compute():.0%} of the new rows are in their intervals."
        )
