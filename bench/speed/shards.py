"""The ready-made committee on a Dask table: its time and memory, and its errors.

Run ``python -m bench.speed.shards scale``, which writes 2.8 GB to the temporary folder, or
``python -m bench.speed.shards errors``. Each takes about ten minutes.
"""

import argparse
import logging
import pickle
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client
from sklearn.metrics import log_loss, root_mean_squared_error

from fastcommittee import CommitteeClassifier, CommitteeRegressor

from ..job import curved_numbers
from ..memory import peak_resident_bytes

N_NUMBERS, N_SHOPS = 24, 200_000
N_FILES, FILE_ROWS = 110, 100_000
SHARD_ROWS, COMPARED_FILES = 250_000, 20
SHOP_EFFECTS = np.random.default_rng(0).normal(size=N_SHOPS) / 2


def sales(seed: int, has_shops: bool = True) -> pd.DataFrame:
    """Return one file's rows. Their noise has a deviation of 0.5, as the shops' effects do."""
    X, y = curved_numbers(FILE_ROWS, N_NUMBERS, seed)
    rng = np.random.default_rng([seed, 1])
    jitter = (
        rng.normal(size=X.shape) * 1e-8
    )  # or the files would shrink to float32's size
    table = pd.DataFrame(X + jitter).add_prefix("x")
    if not has_shops:
        return table.assign(y=y)
    shops = rng.integers(N_SHOPS, size=FILE_ROWS)
    return table.assign(
        shop=np.char.add("s", shops.astype(str)), y=y + SHOP_EFFECTS[shops]
    )


def scale() -> None:
    """Fit a tenth of the files and then all, on two workers of 1 GB."""
    test = sales(N_FILES)
    with TemporaryDirectory() as folder:
        files = [Path(folder, f"{seed:03}.parquet") for seed in range(N_FILES)]
        for seed, file in enumerate(files):
            sales(seed).to_parquet(file)
        for some in files[: N_FILES // 10], files:
            with Client(
                n_workers=2,
                threads_per_worker=1,
                memory_limit="1GB",
                host="127.0.0.1",
                dashboard_address=None,
                silence_logs=logging.ERROR,
            ) as client:
                table, began = dd.read_parquet(some), time.perf_counter()
                workers = set(client.nthreads())
                model = CommitteeRegressor(random_state=0)
                model.fit(table.drop(columns="y"), table["y"])
                fitted = time.perf_counter()
                peaks = client.run(peak_resident_bytes)
                model.predict(table).mean().compute()
                predicted = time.perf_counter()
            print(*model.summary().notes, sep="\n")
            print(
                f"{sum(file.stat().st_size for file in some) / 1e9:.2f} GB: fit "
                f"{fitted - began:.0f} s, predict {predicted - fitted:.0f} s, client "
                f"{peak_resident_bytes() / 1e9:.2f} GB, workers {max(peaks.values()) / 1e9:.2f}"
                f" GB ({len(workers - set(peaks))} lost), {describe(model, test)}\n",
                flush=True,
            )


def errors() -> None:
    """Compare shards with a fit in memory, and with one shard, on sorted tables."""
    for name in "numbers", "shops", "classes":
        *parts, test = (sales(i, name == "shops") for i in range(COMPARED_FILES + 1))
        table = pd.concat(parts, ignore_index=True).sort_values("y")
        model = CommitteeRegressor(max_rows=SHARD_ROWS, random_state=0)
        if name == "classes":
            table["y"], test["y"] = table["y"] > 2, test["y"] > 2
            model = CommitteeClassifier(max_rows=SHARD_ROWS, random_state=0)
        tables = {
            "in shards": dd.from_pandas(table, npartitions=COMPARED_FILES, sort=False),
            "in memory": table,
            "one shard": table.sample(SHARD_ROWS, random_state=0),
        }
        for way, rows in tables.items():
            began = time.perf_counter()
            model.fit(rows.drop(columns="y"), rows["y"])
            seconds = time.perf_counter() - began
            print(
                f"{name}, {way}: {seconds:.0f} s, {describe(model, test)}", flush=True
            )


def describe(
    model: CommitteeRegressor | CommitteeClassifier, test: pd.DataFrame
) -> str:
    """Give a model's size, and its error and its coverage of 90% on fresh rows."""
    y, size = test["y"].to_numpy(), len(pickle.dumps(model)) / 1e6
    if isinstance(model, CommitteeClassifier):
        error = f"log loss {log_loss(y, model.predict_proba(test)):.4f}"
        is_covered = model.predict_set(test)[np.arange(len(y)), y.astype(int)]
    else:
        error = f"RMSE {root_mean_squared_error(y, model.predict(test)):.4f}"
        low, high = model.predict_interval(test)
        is_covered = (low <= y) & (y <= high)
    return f"model {size:.1f} MB, {error}, coverage {is_covered.mean():.1%}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["scale", "errors"])
    {"scale": scale, "errors": errors}[parser.parse_args().what]()
