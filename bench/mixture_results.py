"""Mixtures of experts on kin8nm, on four small regressions and on spoken vowels.

Run ``python -m bench.mixture_results [data folder]``. On kin8nm each model fits a seeded
three quarters of the rows on one core, and a pass is an iteration of EM or an epoch.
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

from fastcommittee import (
    MixtureOfExpertsClassifier,
    MixtureOfExpertsRegressor,
    MLPRegressor,
)

SEEDS = range(10)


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


def read(folder: Path, name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return a table's inputs and its target."""
    path = folder / "tables" / f"{name}.csv.gz"
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return table.drop(columns="target"), table["target"]


def kin8nm(folder: Path) -> None:
    """Print test R². Passes are those of the restart kept, seconds those of all."""
    X, X_test, y, y_test = train_test_split(*read(folder, "kin8nm"), random_state=0)
    print("| Model | Test R² | Passes | Seconds |\n|---|---|---|---|")
    for name, (model, passes) in models().items():
        start = time.perf_counter()
        model.fit(X, y)
        seconds = time.perf_counter() - start
        score = model.score(X_test, y_test)
        print(f"| {name} | {score:.3f} | {passes(model)} | {seconds:.2f} |")


def likelihoods(folder: Path) -> None:
    """Print the range of the log-likelihood over the seeds, nearly unpenalised."""
    print("\n| Table | Experts | Gate | Lowest | Highest |\n|---|---|---|---|---|")
    for name, n_experts, gate in [
        ("co2data", 2, "constant"),
        ("tonedata", 2, "linear"),
        ("nodata", 2, "linear"),
        ("mcycle", 4, "linear"),
    ]:
        X, y = read(folder, name)
        X = X.iloc[:, :1]
        model = MixtureOfExpertsRegressor(
            n_experts, gate=gate, alpha=1e-8, gate_alpha=1e-8
        )
        found = [
            model.set_params(random_state=seed).fit(X, y).log_likelihood(X, y).sum()
            for seed in SEEDS
        ]
        print(
            f"| {name} | {n_experts} | {gate} | {min(found):.5f} | {max(found):.5f} |"
        )


def vowels(folder: Path) -> None:
    """Print the range of the accuracy over the seeds, on every third speaker."""
    table, y = read(folder, "peterson-barney")
    X, is_chosen = table[["f1", "f2"]] / 1000, y.isin(["i", "I", "A", "V"])
    is_new = table["speaker"] % 3 == 0
    train, test = is_chosen & ~is_new, is_chosen & is_new
    print("\n| Options | Lowest | Highest |\n|---|---|---|")
    for options in [
        {},
        {"solver": "gradient"},
        {"gating": "stochastic"},
        {"n_experts": (2, 2)},
        {"expert_hidden_layer_sizes": (8,)},
    ]:
        found = [
            MixtureOfExpertsClassifier(random_state=seed, **options)
            .fit(X[train], y[train])
            .score(X[test], y[test])
            for seed in SEEDS
        ]
        print(f"| {options or 'the defaults'} | {min(found):.1%} | {max(found):.1%} |")


def main() -> None:
    """Print the three tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default="../shared/data")
    folder = parser.parse_args().folder
    if not (folder / "tables").is_dir():
        parser.error(f"there is no folder {folder / 'tables'}")
    with threadpool_limits(1):
        for experiment in kin8nm, likelihoods, vowels:
            experiment(folder)


if __name__ == "__main__":
    main()
