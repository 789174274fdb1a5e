"""The ready-made regressor under each loss, beside LightGBM under the same one.

Run ``python -m bench.accuracy.losses``. Each figure is the mean over four shuffled folds,
of the loss on the test rows and of the share of them inside their 90% intervals.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import huber
from sklearn import metrics
from sklearn.compose import TransformedTargetRegressor

import fastcommittee as fc

from ..data import read_table
from .contenders import lightgbm
from .suite import splits

N_POLICIES = 30_000


class Case(NamedTuple):
    """A table, its test targets, the targets to train on, and the rows' weights."""

    X: pd.DataFrame
    y: np.ndarray
    given: np.ndarray
    weights: np.ndarray | None = None


def public(name: str, dirty_share: float = 0.0) -> Case:
    """Read a table, and multiply a share of its training targets by 10."""
    X, y = read_table(name)
    is_dirty = np.random.default_rng(0).uniform(size=len(y)) < dirty_share
    return Case(X, y, np.where(is_dirty, 10 * y, y))


def policies(has_costs: bool) -> Case:
    """Make up a year's claims, or their costs, for each unit of exposure."""
    rng, n = np.random.default_rng(0), N_POLICIES
    age, power = rng.uniform(18, 85, n), rng.lognormal(4.3, 0.35, n)
    region, fuel = rng.integers(20, size=n), rng.integers(2, size=n)
    risk = 1.2 * np.exp((18 - age) / 8) + 0.5 * np.log(power / 75) + 0.15 * fuel
    risk += rng.normal(0, 0.25, 20)[region] + 0.5 * (age < 25) * (power > 100)
    exposure = rng.uniform(0.1, 1, n)
    y = rng.poisson(0.2 * exposure * np.exp(risk))
    y = (rng.gamma(2 * y, 60 * np.sqrt(power)) if has_costs else y) / exposure
    columns = {"age": age, "power": power, "region": region.astype(str), "fuel": fuel}
    return Case(pd.DataFrame(columns).astype({"region": "category"}), y, y, exposure)


def mean_huber(y: np.ndarray, found: np.ndarray, sample_weight: Any) -> float:
    """Return Huber's loss, with the threshold that both models are given."""
    return np.average(huber(threshold(y), y - found), weights=sample_weight)


def threshold(y: np.ndarray) -> float:
    """Return the median distance from the median."""
    return np.median(np.abs(y - np.median(y)))


DIRTY_AMES = "AmesHousing, 0.5% of prices x 10", partial(public, "AmesHousing", 0.005)
AMES = "AmesHousing", partial(public, "AmesHousing")
CASES: list[tuple[str, str, Callable[[], Case], Callable[..., float]]] = [
    ("absolute_error", *DIRTY_AMES, metrics.mean_absolute_error),
    ("huber", *DIRTY_AMES, mean_huber),
    ("squared_log_error", *AMES, metrics.mean_squared_log_error),
    ("gamma", *AMES, metrics.mean_gamma_deviance),
    (
        "poisson",
        "bike-sharing",
        partial(public, "bike-sharing"),
        metrics.mean_poisson_deviance,
    ),
    (
        "poisson",
        "made-up claims",
        partial(policies, False),
        metrics.mean_poisson_deviance,
    ),
    (
        "tweedie",
        "made-up costs",
        partial(policies, True),
        partial(metrics.mean_tweedie_deviance, power=1.5),
    ),
]


def peer_for(loss: str, case: Case) -> tuple[Any, pd.DataFrame]:
    """Return default LightGBM under the same loss, and the table as it takes it."""
    model, X = lightgbm(case.X, False, -1)
    if loss == "squared_log_error":
        return TransformedTargetRegressor(
            model, func=np.log1p, inverse_func=np.expm1
        ), X
    own = {"absolute_error": {"objective": "l1"}, "huber": {"alpha": threshold(case.y)}}
    return model.set_params(**{"objective": loss} | own.get(loss, {})), X


def measure(loss: str, case: Case, metric: Callable[..., float]) -> np.ndarray:
    """Return our loss, LightGBM's, and our coverage."""
    results, weights = (
        [],
        np.ones(len(case.y)) if case.weights is None else case.weights,
    )
    ours = fc.CommitteeRegressor(loss=loss, random_state=0)
    for train, test in splits(case.y, False, takes_all=True):
        row, y = [], case.y[test]
        for model, X in (ours, case.X), peer_for(loss, case):
            model.fit(X.iloc[train], case.given[train], sample_weight=weights[train])
            found = model.predict(X.iloc[test])
            row.append(metric(y, found, sample_weight=weights[test]))
        low, high = ours.predict_interval(case.X.iloc[test])
        inside = np.average((low <= y) & (y <= high), weights=weights[test])
        results.append([*row, inside])
    return np.mean(results, axis=0)


if __name__ == "__main__":
    print(
        "| Loss | Table | Committee | LightGBM | Ratio | Coverage |\n"
        + "|---" * 6
        + "|"
    )
    for loss, name, make, metric in CASES:
        ours, theirs, coverage = measure(loss, make(), metric)
        figures = f"{ours:.5g} | {theirs:.5g} | {ours / theirs:.2f} | {coverage:.1%}"
        print(f"| {loss} | {name} | {figures} |", flush=True)
