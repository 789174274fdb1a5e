"""Mixtures of experts on kin8nm, beside a linear model and a network.

Run ``python -m bench.mixture_results [data folder]``. Each model fits a seeded three
quarters of the rows on one core. A pass is an iteration of EM or an epoch.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from fastcommittee import MixtureOfExpertsRegressor, MLPRegressor


def models() -> dict[str, tuple[Any, Any]]:
    """Return each model, with a way to read its passes once it is fitted."""
    network = TransformedTargetRegressor(
        make_pipeline(StandardScaler(), MLPRegressor(max_iter=1000, random_state=0)),
        transformer=StandardScaler(),
    )
    found = {
        "linear": (LinearRegression(), lambda _: 1),
        "MLP, 100 units": (network, lambda fitted: fitted.regressor_[-1].n_iter_),
    }
    for name, options in {
        "EM, one start": {"n_init": 1},
        "EM, best of 10": {},
        "soft gradient, one start": {"n_init": 1, "solver": "gradient"},
        "stochastic gradient, one start": {"n_init": 1, "gating": "stochastic"},
    }.items():
        mixture = MixtureOfExpertsRegressor((2, 2, 2, 2), random_state=0, **options)
        found[f"(2, 2, 2, 2), {name}"] = mixture, lambda fitted: fitted.n_iter_
    return found


def main() -> None:
    """Print the table. Passes are those of the restart kept, seconds those of all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default="../shared/data")
    path = parser.parse_args().folder / "tables" / "kin8nm.csv.gz"
    if not path.is_file():
        parser.error(f"there is no {path}")
    table = pd.read_csv(path)
    X, X_test, y, y_test = train_test_split(
        table.drop(columns="target"), table["target"], random_state=0
    )
    print("| Model | Test R² | Passes | Seconds |\n|---|---|---|---|")
    for name, (model, passes) in models().items():
        with threadpool_limits(1):
            start = time.perf_counter()
            model.fit(X, y)
            seconds = time.perf_counter() - start
        score = model.score(X_test, y_test)
        print(f"| {name} | {score:.3f} | {passes(model)} | {seconds:.2f} |")


if __name__ == "__main__":
    main()
