"""The migration from format 1 to format 2.

What is new gets the value that leaves an old model's answers as they were.
"""

from typing import Any

import numpy as np

from .names import find_record


def to_version_2(name: str, state: dict[str, Any]) -> None:
    """Change, in place, the state of the estimator or the record of that name."""
    if name != "MLPClassifier":
        state.pop("_multilabel_", None)
    match name:
        case "Noise":
            state["conformity_scores"] = state.pop("scores")
        case "Scale":
            state["missing_share"] = state.pop("gap_share")
        case "Quantity":
            state["is_strict"] = True
        case "Spelling":
            form = state.pop("date_format")
            state.update(date_formats=[form] if form else [], only_format=form)
            state.update(has_year=None, measure=None, is_converted=False, is_basic=True)
        case "Mixture":
            log_stds, none = (
                state.pop("log_stds"),
                np.zeros((len(state["layers"][0]), 0)),
            )
            state["family_name"] = "softmax" if log_stds is None else "gaussian"
            state["log_dispersions"] = none if log_stds is None else log_stds
            state["n_shared"] = 0
        case "Units":
            columns = state.pop("gate_columns"), state.pop("expert_columns")
            state["roles"] = find_record("Roles")(*columns, np.zeros(0, np.intp))
            state["family_name"] = "gaussian"
            if state["targets"] is None:
                state["targets"] = find_record("Scaling").single()
                state["family_name"] = "softmax"
        case _ if "n_features_in_" in state:
            _fitted_estimator(name, state)


def _blend_of_networks(state: dict[str, Any], loss: str, parameter: int) -> None:
    members = state.pop("estimators_")
    layers = [(list(one.coefs_), list(one.intercepts_)) for one in members]
    if "_last_layers_" in state:
        for own, last in zip(layers, state.pop("_last_layers_"), strict=True):
            own[0][-1], own[1][-1] = last
    state["_overview_"] = None
    networks = find_record("NetworkEnsemble")("networks", members, layers)
    state["_blend_"] = find_record("Blend")(
        [networks], np.ones(1), loss, float(parameter)
    )


def _fitted_estimator(name: str, state: dict[str, Any]) -> None:
    match name:
        case "AdaBoostClassifier":
            state["_adds_probabilities_"] = False
        case "AdaBoostRegressor":
            state["_n_targets_"] = 1
        case "CommitteeClassifier":
            state.update(_date_ranges_={}, _report_=None, _conformity_scores_=None)
            _blend_of_networks(state, "log_loss", len(state["classes_"]))
        case "CommitteeRegressor":
            n_targets = state["_n_targets_"] = len(state["_centre_"])
            state.update(_date_ranges_={}, _report_=None, _spellings_=[])
            state["_units_"] = find_record("TargetUnits")(
                *map(state.pop, ("_centre_", "_scale_")),
                False,
                np.zeros(n_targets, bool),
            )
            _blend_of_networks(state, "squared_error", 0)
        case "TableEncoder":
            state["_encoding_"] = find_record("Encoding")(
                state["n_features_in_"],
                state.pop("_names_"),
                "feature_names_in_" in state,
                *map(state.pop, ("_fields_", "_means_", "_steps_")),
                unused={},
            )
