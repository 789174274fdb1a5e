"""The suite's tables, their splits, and how a model is scored on one."""

import time
from collections.abc import Callable
from statistics import mean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold

from ..data import RAW_TARGETS, read_table

CLASSIC_CLASSES = (
    "letter",
    "satimage",
    "adult",
    "spambase",
    "credit-g",
    "vehicle",
    "sick",
    "dna",
)
CLASSIC_NUMBERS = (
    "california-housing",
    "concrete",
    "kin8nm",
    "abalone",
    "bike-sharing",
    "energy",
)
RECENT_CLASSES = (
    "amazon-employee",
    "bank-marketing",
    "diabetes130",
    "marketing-campaign",
    "polish-bankruptcy",
    "qsar-androgen",
    "vehicle-coupon",
    "mic",
    "students-dropout",
)
RECENT_NUMBERS = ("airfoil", "protein", "qsar-fish")
RECENT = RECENT_CLASSES + RECENT_NUMBERS
SUITE = CLASSIC_CLASSES + CLASSIC_NUMBERS + RECENT
OUTSIDE = (
    "diabetes",
    "hypo",
    "segmentation",
    "peterson-barney",
    "mcycle",
    *RAW_TARGETS,
)
REGRESSIONS = (*CLASSIC_NUMBERS, *RECENT_NUMBERS, "mcycle", "AmesHousing")

# From a table, whether it has classes, and n_jobs, to a model and the table as it takes it.
Contender = Callable[[pd.DataFrame, bool, int], tuple[Any, Any]]


class Result(NamedTuple):
    """A model's error on a table, and the seconds of one fit."""

    error: float
    seconds: float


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


def measure(
    name: str, contender: Contender, n_jobs: int, most_splits: int = 4
) -> Result:
    """Fit and score one model on one table."""
    table, y = read_table(name)
    has_classes, errors, seconds = name not in REGRESSIONS, [], []
    for train, test in splits(y, has_classes, name in RAW_TARGETS)[:most_splits]:
        model, X = contender(table, has_classes, n_jobs)
        start = time.perf_counter()
        model.fit(X.iloc[train], y[train])
        seconds.append(time.perf_counter() - start)
        errors.append(error(model, X.iloc[test], y[test], has_classes))
    return Result(mean(errors), mean(seconds))
