"""The models of the accuracy suite, each with its defaults and the table as it takes it."""

from functools import partial
from typing import Any

import pandas as pd

import fastcommittee as fc

from .suite import Contender

DATE_COLUMNS = ("Dt_Customer",)  # of marketing-campaign, which has them as text


def committee(
    X: pd.DataFrame,
    has_classes: bool,
    n_jobs: int,
    seed: int = 0,
    effort: str = "balanced",
) -> tuple[Any, Any]:
    """Return the model, and the table untouched."""
    model = fc.CommitteeClassifier if has_classes else fc.CommitteeRegressor
    return model(effort=effort, n_jobs=n_jobs, random_state=seed), X


def boosted_trees(
    X: pd.DataFrame, has_classes: bool, n_jobs: int, seed: int = 0
) -> tuple[Any, Any]:
    """Return the model, and the table untouched."""
    model = fc.BoostedTreesClassifier if has_classes else fc.BoostedTreesRegressor
    return model(n_jobs=n_jobs, random_state=seed), X


def with_dates_as_days(X: pd.DataFrame) -> pd.DataFrame:
    """Parse the dates for a peer, which would take each day for a category."""
    dates = {name: pd.to_datetime(X[name]) for name in DATE_COLUMNS if name in X}
    days = {name: (own - own.min()).dt.days for name, own in dates.items()}
    return X.assign(**days)


def lightgbm(X: pd.DataFrame, has_classes: bool, n_jobs: int) -> tuple[Any, Any]:
    """Return the model, and the table with categorical types and plain names."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    X = with_dates_as_days(X)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    model = LGBMClassifier if has_classes else LGBMRegressor
    names = [f"x{i}" for i in range(X.shape[1])]
    return model(n_jobs=n_jobs, verbose=-1), X.set_axis(names, axis=1)


def catboost(X: pd.DataFrame, has_classes: bool, n_jobs: int) -> tuple[Any, Any]:
    """Return the model, and the table with no missing text."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    X = with_dates_as_days(X)
    text = list(X.select_dtypes(exclude=["number", "bool"]))
    model = (CatBoostClassifier if has_classes else CatBoostRegressor)(
        cat_features=text, thread_count=n_jobs, verbose=0, allow_writing_files=False
    )
    return model, X.fillna(dict.fromkeys(text, "(missing)"))


# Ours also take a seed.
OWN: dict[str, Any] = {
    "Committee": committee,
    "Fast": partial(committee, effort="fast"),
    "Best": partial(committee, effort="best"),
    "BoostedTrees": boosted_trees,
}
# Each is named as its package is, but for the capitals.
PEERS: dict[str, Contender] = {"LightGBM": lightgbm, "CatBoost": catboost}
