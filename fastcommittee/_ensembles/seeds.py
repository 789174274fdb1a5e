"""How another library's estimator is given a member's seed."""

import inspect
from numbers import Integral

from sklearn.base import BaseEstimator, clone

# CatBoost, LightGBM and XGBoost also take these, which overrule or forbid random_state.
ALIASES = "random_seed", "seed"


def seeded(estimator: BaseEstimator, seed: int) -> BaseEstimator:
    """Clone an estimator, with a seed from this one for each of its parts that takes any."""
    member = clone(estimator)
    names = seed_parameters(member)
    seeds = {name: (seed + i) % 2**31 for i, name in enumerate(names)}
    return member.set_params(**seeds) if seeds else member


def seed_parameters(estimator: BaseEstimator) -> list[str]:
    """Name the parameters that seed an estimator and those in it, as ``set_params`` does."""
    parts = {"": estimator} | {
        f"{name}__": value
        for name, value in estimator.get_params().items()
        if hasattr(value, "get_params") and not isinstance(value, type)
    }
    return sorted(
        prefix + name for prefix, part in parts.items() for name in _own_seeds(part)
    )


def _own_seeds(estimator: BaseEstimator) -> list[str]:
    params = estimator.get_params(deep=False)
    names = [name for name in params if _is_seed(name, params[name])]
    if names:
        return names
    # CatBoost's get_params leaves out whatever was not set, so ask the constructor.
    accepted = inspect.signature(type(estimator).__init__).parameters
    unset = accepted.keys() - params.keys()
    return [name for name in ("random_state", *ALIASES) if name in unset][:1]


def _is_seed(name: str, value: object) -> bool:
    is_number = isinstance(value, Integral) and not isinstance(value, bool)
    return name == "random_state" or (name in ALIASES and (is_number or value is None))
