"""The default committee beside AutoGluon, which gets twenty times as long.

Install ``autogluon.tabular[lightgbm,catboost,xgboost,fastai,realmlp,tabm]`` and the CPU
build of PyTorch, which nothing else here needs. Then run
``python -m bench.accuracy.autogluon``. Each table has just its first split.
"""

import argparse
import tempfile
from functools import partial
from statistics import median
from typing import Any, Self

import numpy as np
import pandas as pd

from .contenders import committee
from .suite import RECENT, SUITE, measure

PRESET, TIME_FACTOR = "best_v150", 20


class AutoGluon:
    """A predictor that aims at the suite's own error, and keeps its files in a folder."""

    def __init__(self, has_classes: bool, seconds: float, folder: str) -> None:
        self.has_classes, self.seconds, self.folder = has_classes, seconds, folder

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        """Train for about the given time, on all the cores."""
        from autogluon.tabular import TabularPredictor

        self.classes_ = np.unique(y)
        if not self.has_classes:
            task, metric = "regression", "root_mean_squared_error"
        elif len(self.classes_) == 2:
            task, metric = "binary", "roc_auc"
        else:
            task, metric = "multiclass", "log_loss"
        self.predictor = TabularPredictor(
            "target", task, metric, self.folder, verbosity=0
        )
        self.predictor.fit(X.assign(target=y), presets=PRESET, time_limit=self.seconds)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Return numbers."""
        return self.predictor.predict(X).to_numpy()

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        """Return a column for each class."""
        found = self.predictor.predict_proba(X)
        return found.reindex(columns=self.classes_, fill_value=0).to_numpy()


def autogluon(
    X: pd.DataFrame, has_classes: bool, n_jobs: int, seconds: float, folder: str
) -> tuple[Any, Any]:
    """Return the model, and the table untouched."""
    return AutoGluon(has_classes, seconds, folder), X


def main() -> None:
    """Print a Markdown table of the errors and the times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="by default the twelve recent ones")
    names = parser.parse_args().tables or RECENT
    if unknown := sorted(set(names) - set(SUITE)):
        parser.error(f"unknown tables {unknown}; choose from {SUITE}")
    print(
        "| Table | Default | AutoGluon | Ratio | Default, s | Limit, s | AutoGluon, s |"
    )
    print("|---" * 7 + "|")
    ratios = []
    for name in names:
        ours = measure(name, committee, -1, most_splits=1)
        limit = TIME_FACTOR * ours.seconds
        with tempfile.TemporaryDirectory() as folder:
            peer = partial(autogluon, seconds=limit, folder=folder)
            theirs = measure(name, peer, -1, most_splits=1)
        ratios.append(ours.error / theirs.error)
        print(
            f"| {name} | {ours.error:.4g} | {theirs.error:.4g} | {ratios[-1]:.3f} "
            f"| {ours.seconds:.1f} | {limit:.0f} | {theirs.seconds:.0f} |",
            flush=True,
        )
    n_wins = sum(ratio < 1 for ratio in ratios)
    print(f"\nLower error on {n_wins} of {len(ratios)}; median {median(ratios):.3f}.")


if __name__ == "__main__":
    main()
