"""The accuracy suite: untuned errors and fit times beside LightGBM and CatBoost.

Run ``python -m bench.accuracy``. The split is a shuffled 4-fold one, stratified for
classes. Tables under 2,000 rows, and the three raw ones outside the suite, report the mean
of all four folds, and the others the first. The error is 1 - AUC for two classes, log
loss for more, and RMSE for numbers. A run of every model on the whole suite also draws
the README's picture.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from statistics import mean, median
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold

import fastcommittee as fc

from ..data import RAW_TARGETS, MissingDataError, read_table
from . import picture

CLASSES = (
    "letter",
    "satimage",
    "adult",
    "spambase",
    "credit-g",
    "vehicle",
    "sick",
    "dna",
)
NUMBERS = (
    "california-housing",
    "concrete",
    "kin8nm",
    "abalone",
    "bike-sharing",
    "energy",
)
SUITE = CLASSES + NUMBERS
OUTSIDE = (
    "diabetes",
    "hypo",
    "segmentation",
    "peterson-barney",
    "mcycle",
    *RAW_TARGETS,
)
REGRESSIONS = (*NUMBERS, "mcycle", "AmesHousing")


class Result(NamedTuple):
    """A model's error on a table, and the seconds of one fit."""

    error: float
    seconds: float


def committee(
    X: pd.DataFrame, has_classes: bool, n_jobs: int, effort: str = "balanced"
) -> tuple[Any, Any]:
    """Return the model, and the table as it takes it: untouched."""
    model = fc.CommitteeClassifier if has_classes else fc.CommitteeRegressor
    return model(effort=effort, n_jobs=n_jobs, random_state=0), X


def boosted_trees(X: pd.DataFrame, has_classes: bool, n_jobs: int) -> tuple[Any, Any]:
    """Return the model, and the table as it takes it: untouched."""
    model = fc.BoostedTreesClassifier if has_classes else fc.BoostedTreesRegressor
    return model(n_jobs=n_jobs, random_state=0), X


def lightgbm(X: pd.DataFrame, has_classes: bool, n_jobs: int) -> tuple[Any, Any]:
    """Return the model, and the table with categorical types and plain names."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    model = LGBMClassifier if has_classes else LGBMRegressor
    names = [f"x{i}" for i in range(X.shape[1])]
    return model(n_jobs=n_jobs, verbose=-1), X.set_axis(names, axis=1)


def catboost(X: pd.DataFrame, has_classes: bool, n_jobs: int) -> tuple[Any, Any]:
    """Return the model, and the table with no missing text."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    text = list(X.select_dtypes(exclude=["number", "bool"]))
    model = (CatBoostClassifier if has_classes else CatBoostRegressor)(
        cat_features=text, thread_count=n_jobs, verbose=0, allow_writing_files=False
    )
    return model, X.fillna(dict.fromkeys(text, "(missing)"))


OWN: dict[str, Callable[..., tuple[Any, Any]]] = {
    "Committee": committee,
    "Fast": partial(committee, effort="fast"),
    "Best": partial(committee, effort="best"),
    "BoostedTrees": boosted_trees,
}
PEERS = {"LightGBM": lightgbm, "CatBoost": catboost}
MODELS: dict[str, Callable[..., tuple[Any, Any]]] = OWN | PEERS


def splits(
    y: np.ndarray, has_classes: bool, takes_all: bool
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the training and test rows of the folds that count."""
    splitter = (StratifiedKFold if has_classes else KFold)(
        4, shuffle=True, random_state=0
    )
    return list(splitter.split(y, y))[: 4 if takes_all or len(y) < 2000 else 1]


def error(model: Any, X: Any, y: np.ndarray, has_classes: bool) -> float:
    """Return a fitted model's error on some rows."""
    if not has_classes:
        return root_mean_squared_error(y, model.predict(X))
    probabilities = model.predict_proba(X)
    if probabilities.shape[1] == 2:
        return 1 - roc_auc_score(y, probabilities[:, 1])
    return log_loss(y, probabilities, labels=model.classes_)


def measure(name: str, contender: str, n_jobs: int) -> Result:
    """Fit and score one model on one table."""
    table, y = read_table(name)
    has_classes, errors, seconds = name not in REGRESSIONS, [], []
    for train, test in splits(y, has_classes, name in RAW_TARGETS):
        model, X = MODELS[contender](table, has_classes, n_jobs)
        start = time.perf_counter()
        model.fit(X.iloc[train], y[train])
        seconds.append(time.perf_counter() - start)
        errors.append(error(model, X.iloc[test], y[test], has_classes))
    return Result(mean(errors), mean(seconds))


def compare(
    names: Sequence[str], own: Sequence[str], peers: Sequence[str], n_jobs: int
) -> list[dict[str, Result]]:
    """Print the errors and times as Markdown tables, and return each table's results."""
    contenders, rows = [*own, *peers], []
    _print_head("Table", *contenders, *(f"{one}, s" for one in contenders))
    for name in names:
        row = {contender: measure(name, contender, n_jobs) for contender in contenders}
        rows.append(row)
        _print_row(
            name,
            *(f"{one.error:.{5 if one.error > 1e4 else 4}g}" for one in row.values()),
            *(f"{one.seconds:.1f}" for one in row.values()),
        )
    totals = {one: sum(row[one].seconds for row in rows) for one in contenders}
    _print_row("all", *[""] * len(totals), *(f"{s:.1f}" for s in totals.values()))
    print()
    _print_head("Model", "Peer", "Lower error on", "Median ratio", "Ratio of times")
    for ours, peer in product(own, peers):
        shares = [row[ours].error / row[peer].error for row in rows]
        wins = f"{sum(share < 1 for share in shares)} of {len(rows)}"
        pace = totals[ours] / totals[peer]
        _print_row(ours, peer, wins, f"{median(shares):.3f}", f"{pace:.2f}")
    return rows


def as_frame(names: Sequence[str], rows: Sequence[dict[str, Result]]) -> pd.DataFrame:
    """Return the results with a row for each table and model."""
    cells = [
        ("regression" if name in REGRESSIONS else "classification", name, model, *one)
        for name, row in zip(names, rows, strict=True)
        for model, one in row.items()
    ]
    return pd.DataFrame(cells, columns=["task", "table", "model", *Result._fields])


def _print_head(*cells: str) -> None:
    _print_row(*cells)
    print("|---" * len(cells) + "|")


def _print_row(first: str, *cells: Any) -> None:
    print(
        f"| {first:<18}",
        *(f"{cell:>9}" for cell in cells),
        sep=" | ",
        end=" |\n",
        flush=True,
    )


def main() -> None:
    """Run what the command line asks for."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("tables", nargs="*", help="by default the suite's 14")
    add("--outside", action="store_true", help="the tables outside the suite instead")
    add("--ours", nargs="+", choices=OWN, default=list(OWN))
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    add("--n-jobs", type=int, default=-1)
    given = parser.parse_args()
    if unknown := sorted(set(given.tables) - {*SUITE, *OUTSIDE}):
        parser.error(f"unknown tables {unknown}; choose from {SUITE + OUTSIDE}")
    names = given.tables or (OUTSIDE if given.outside else SUITE)
    try:
        rows = compare(names, given.ours, given.peers, given.n_jobs)
    except MissingDataError as error:
        parser.error(str(error))
    if sorted(names) == sorted(SUITE) and set(rows[0]) == set(MODELS):
        picture.save(as_frame(names, rows))
        picture.draw()


if __name__ == "__main__":
    main()
