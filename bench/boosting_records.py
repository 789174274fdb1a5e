"""Boosting on the public data sets, beside the published results.

    python -m bench.boosting_records [--data FOLDER] [EXPERIMENT ...]

``search`` compares the candidate settings on training rows alone, and runs only if it
is named. The records use the settings that it chose.
"""

import argparse
import os
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_hastie_10_2
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fastcommittee import AdaBoostClassifier, MLPClassifier

N_TRAINING_ROWS = {"letter": 16_000, "satimage": 4435}
PUBLISHED = {"letter": 0.015, "satimage": 0.081}  # Schwenk and Bengio 1997


class Setting(NamedTuple):
    """What the search varies in a member."""

    hidden_layer_sizes: tuple[int, ...]
    activation: str
    max_iter: int
    learning_rate_init: float
    weight_decay: float
    soft_targets: float


CANDIDATES = {
    "letter": [
        Setting((128, 128), "relu", 40, 0.01, 0.05, 0.2),
        Setting((128, 128), "silu", 40, 0.02, 0.05, 0.2),
        Setting((128, 128, 128), "relu", 40, 0.005, 0.1, 0.2),
        Setting((256, 128), "relu", 40, 0.005, 0.1, 0.3),
    ],
    "satimage": [
        Setting((128, 64), "silu", 40, 0.01, 0.1, 0.0),
        Setting((128, 64), "silu", 40, 0.01, 0.1, 0.2),
    ],
}
CHOSEN = {"letter": CANDIDATES["letter"][1], "satimage": CANDIDATES["satimage"][0]}
SEARCH_ROUNDS, RECORD_ROUNDS = 25, 60


def read(folder: Path, name: str) -> tuple[np.ndarray, ...]:
    """Return the standard split, standardised by its training rows."""
    table = pd.read_csv(folder / "tables" / f"{name}.csv.gz", keep_default_na=False)
    y, n = table.pop("target").to_numpy(str), N_TRAINING_ROWS[name]
    X = StandardScaler().fit(table[:n]).transform(table)
    return X[:n], y[:n], X[n:], y[n:]


def boosted_networks(setting: Setting, n_rounds: int) -> AdaBoostClassifier:
    """Make a committee of networks that Adam trains on rows drawn afresh each epoch."""
    member = MLPClassifier(
        alpha=0,
        batch_size=64,
        learning_rate="cosine",
        n_iter_no_change=np.inf,
        **setting._asdict(),
    )
    return AdaBoostClassifier(
        member,
        n_estimators=n_rounds,
        algorithm="M1",
        sampling="resample",
        random_state=0,
    )


def trial(model: Any, X: Any, y: Any, X_test: Any, y_test: Any) -> str:
    """Fit a model and describe its test error and time."""
    wall, cpu = time.perf_counter(), time.process_time()
    model.fit(X, y)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    error = 1 - model.score(X_test, y_test)
    return f"error {error:.2%}, fit {wall:.1f} s ({cpu:.1f} s of CPU)"


def search(folder: Path) -> None:
    """Score the candidates on held-out quarters of the training rows."""
    for name, n_folds in (("letter", 1), ("satimage", 4)):
        X, y, _, _ = read(folder, name)
        folds = list(StratifiedKFold(4, shuffle=True, random_state=0).split(X, y))
        for setting in CANDIDATES[name]:
            model = boosted_networks(setting, SEARCH_ROUNDS)
            errors = [
                1 - model.fit(X[train], y[train]).score(X[held], y[held])
                for train, held in folds[:n_folds]
            ]
            print(f"{name} {setting}: held-out error {np.mean(errors):.2%}", flush=True)


def records(folder: Path) -> None:
    """Go after the published records for boosted networks."""
    for name, setting in CHOSEN.items():
        result = trial(boosted_networks(setting, RECORD_ROUNDS), *read(folder, name))
        print(f"{name} {setting}: {result}; published {PUBLISHED[name]:.1%}")


def textbook(folder: Path) -> None:
    """Boost 25 textbook networks on letter, as Opitz and Maclin (1999) did."""
    member = MLPClassifier.textbook(
        (40,), learning_rate_init=0.15, momentum=0.9, init_range=0.5, max_iter=30
    )
    model = AdaBoostClassifier(member, n_estimators=25, algorithm="M1", random_state=0)
    result = trial(model, *read(folder, "letter"))
    print(f"letter, 25 networks 16-40-26: {result}; published 4.6%")


def margins(folder: Path) -> None:
    """Follow boosted trees past a training error of 0, as Schapire et al. (1998) did."""
    X, y, X_test, y_test = read(folder, "letter")
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
    for n in (5, 20, 100):
        model = AdaBoostClassifier(tree, n_estimators=n, algorithm="M1", random_state=0)
        result, own = trial(model, X, y, X_test, y_test), model.margins(X, y)
        print(
            f"letter, {n} trees: {result}; training error {1 - model.score(X, y):.2%}, "
            f"least margin {own.min():.2f}, margins up to 0.5: {np.mean(own <= 0.5):.2%}"
        )


def stumps(folder: Path) -> None:
    """Boost 400 stumps on ten draws of Hastie's nested spheres."""
    for algorithm in ("SAMME", "SAMME.R"):
        model, errors = AdaBoostClassifier(n_estimators=400, algorithm=algorithm), []
        for seed in range(10):
            X, y = make_hastie_10_2(12_000, random_state=seed)
            errors.append(1 - model.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]))
        print(
            f"Hastie 10.2, {algorithm}: error {np.mean(errors):.2%} "
            f"({min(errors):.2%} to {max(errors):.2%})"
        )


def main() -> None:
    """Run the experiments that the command line names."""
    usual = {run.__name__: run for run in (stumps, textbook, margins, records)}
    known = usual | {"search": search}
    default = Path(__file__).parents[2] / "shared" / "data"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="*", help=", ".join(known))
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("FASTCOMMITTEE_DATA", default)
    )
    arguments = parser.parse_args()
    names = arguments.experiments or list(usual)
    if unknown := set(names) - set(known):
        parser.error(f"no such experiment: {', '.join(sorted(unknown))}")
    if names != ["stumps"] and not arguments.data.is_dir():
        parser.error(f"no data folder at {arguments.data}; pass --data")
    for name in names:
        known[name](arguments.data)


if __name__ == "__main__":
    main()
