"""The migration from format 1 to format 2.

What is new gets the value that leaves an old model's answers as they were.
"""

import numpy as np

from ..drafts import Draft


def to_version_2(draft: Draft) -> None:
    """Change the draft of an estimator or a record in place."""
    state = draft.fields
    if draft.name != "MLPClassifier":
        state.pop("_multilabel_", None)
    match draft.name:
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
            _mixture(draft)
        case "Units":
            _units(draft)
        case "CommitteeClassifier" | "CommitteeRegressor":
            state.setdefault("families", ("networks",))
            state.setdefault("text_features", None)
    if "n_features_in_" in state:
        _fitted_estimator(draft)


def _mixture(draft: Draft) -> None:
    state = draft.fields
    log_stds = state.pop("log_stds")
    state.update(family_name="gaussian", log_dispersions=log_stds, n_shared=0)
    if log_stds is None:
        n_experts = len(state["layers"][0])
        state.update(family_name="softmax", log_dispersions=np.zeros((n_experts, 0)))


def _units(draft: Draft) -> None:
    state = draft.fields
    state["roles"] = Draft.of(
        "Roles",
        gates=state.pop("gate_columns"),
        own=state.pop("expert_columns"),
        shared=np.zeros(0, np.intp),
        offset=None,
        trials=None,
        group=None,
    )
    state["family_name"] = "gaussian"
    if state["targets"] is None:
        state["targets"] = Draft.of("Scaling", centres=np.zeros(1), scales=np.ones(1))
        state["family_name"] = "softmax"


def _fitted_estimator(draft: Draft) -> None:
    state = draft.fields
    match draft.name:
        case "AdaBoostClassifier":
            state["_adds_probabilities_"] = False
        case "AdaBoostRegressor":
            state["_n_targets_"] = 1
        case "CommitteeClassifier":
            state.update(_date_ranges_={}, _report_=None, _conformity_scores_=None)
            _blend_of_networks(draft, "log_loss", len(state["classes_"]))
        case "CommitteeRegressor":
            n_targets = state["_n_targets_"] = len(state["_centre_"])
            state.update(_date_ranges_={}, _report_=None, _spellings_=[])
            state["_units_"] = Draft.of(
                "TargetUnits",
                centre=state.pop("_centre_"),
                scale=state.pop("_scale_"),
                takes_log=False,
                is_non_negative=np.zeros(n_targets, bool),
            )
            _blend_of_networks(draft, "squared_error", 0)
        case "TableEncoder":
            state["_encoding_"] = Draft.of(
                "Encoding",
                n_columns=state["n_features_in_"],
                names=state.pop("_names_"),
                has_text_names="feature_names_in_" in state,
                fields=state.pop("_fields_"),
                means=state.pop("_means_"),
                steps=state.pop("_steps_"),
                unused={},
            )


def _blend_of_networks(draft: Draft, loss: str, parameter: int) -> None:
    state = draft.fields
    members = state.pop("estimators_")
    layers = [(list(one.coefs_), list(one.intercepts_)) for one in members]
    if "_last_layers_" in state:
        for own, last in zip(layers, state.pop("_last_layers_"), strict=True):
            own[0][-1], own[1][-1] = last
    networks = Draft.of(
        "NetworkEnsemble", family="networks", members=members, layers=layers
    )
    state["_overview_"] = None
    state["_blend_"] = Draft.of(
        "Blend",
        ensembles=[networks],
        weights=np.ones(1),
        loss_name=loss,
        loss_parameter=float(parameter),
    )
