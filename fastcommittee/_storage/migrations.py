"""The format's version, and how the state of an older one is brought up to it."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from .names import find_record

State = dict[str, Any]
# Changes, in place, the decoded state of the estimator or the record of that name.
Migration = Callable[[str, State], None]

RENAMED_IN_2: dict[str, dict[str, str]] = {
    "Noise": {"scores": "conformity_scores"},
    "Scale": {"gap_share": "missing_share"},
}


def _to_version_2(name: str, state: State) -> None:
    for old, new in RENAMED_IN_2.get(name, {}).items():
        if old in state:
            state[new] = state.pop(old)
    if name != "MLPClassifier":
        state.pop("_multilabel_", None)
    if name == "AdaBoostRegressor" and "estimators_" in state:
        state["_n_targets_"] = 1
    if name == "CommitteeRegressor" and "_centre_" in state:
        state["_n_targets_"] = len(state["_centre_"])
    if name == "Mixture":
        log_stds, none = state.pop("log_stds"), np.zeros((len(state["layers"][0]), 0))
        state["family_name"] = "softmax" if log_stds is None else "gaussian"
        state["log_dispersions"] = none if log_stds is None else log_stds
    if name == "Units" and state["targets"] is None:
        state["targets"] = find_record("Scaling")(np.zeros(1), np.ones(1))
    if name == "TableEncoder" and "_fields_" in state:
        state["_encoding_"] = find_record("Encoding")(
            state["n_features_in_"],
            state.pop("_names_"),
            "feature_names_in_" in state,
            *map(state.pop, ("_fields_", "_means_", "_steps_")),
        )


MIGRATIONS: list[Migration] = [_to_version_2]  # the first from version 1, and so on
FORMAT_VERSION = len(MIGRATIONS) + 1


def check_version(version: Any) -> None:
    """Refuse a version that this release cannot read."""
    if type(version) is not int or version < 1:
        raise ValueError(f"The model has no valid format version: {version!r}.")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"The model has format version {version}, newer than the {FORMAT_VERSION} "
            "that this release reads. Upgrade fastcommittee."
        )


def migrate(name: str, state: State, version: int) -> State:
    """Return the state of an estimator or a record in the present version."""
    for migration in MIGRATIONS[version - 1 :]:
        migration(name, state)
    return state


def migrate_estimator(cls: Any, state: State, version: int) -> State:
    """Migrate an estimator's state, and add the parameters that are newer than it."""
    parameters = inspect.signature(cls).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    return defaults | cls._added_parameters | migrate(cls.__name__, state, version)
