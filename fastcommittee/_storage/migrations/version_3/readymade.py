"""From format 2 to format 3: the ready-made committees.

Format 2 had a class of ensemble for each family, and kept networks as MLP estimators.
"""

from dataclasses import replace

import numpy as np

from ...._networks.model import NetworkModel
from ...drafts import Draft


def migrate_readymade(draft: Draft) -> None:
    """Change the draft in place, if it belongs to this part."""
    state = draft.fields
    match draft.name:
        case "NetworkEnsemble":
            _networks(draft)
        case "TreeEnsemble":
            _trees(draft)
        case "Blend":
            state["parts"] = state.pop("ensembles")
        case "Noise":
            _noise(draft)
        case "CommitteeClassifier" | "CommitteeRegressor" if "_blend_" in state:
            _committee(draft)
            _one_cohort(draft)
            _plain_scores(draft)


def _networks(draft: Draft) -> None:
    """Unwrap the members. Their own weights are in the user's units, and are dropped."""
    state = draft.fields
    mlps = state.pop("members")
    draft.name = "Subcommittee"
    state["inputs"] = [None] * len(mlps)
    state["stored"] = [
        replace(_without_moments(mlp._model_), coefs=coefs, intercepts=intercepts)
        for mlp, (coefs, intercepts) in zip(mlps, state.pop("layers"), strict=True)
    ]
    state["parameters"] = [mlp.get_params(deep=False) for mlp in mlps]
    state.update(averages_scores=False, fold_curves=[])


def _without_moments(network: NetworkModel) -> NetworkModel:
    """Drop the optimiser, which under ``time_feature`` was that of another shape."""
    if (checkpoint := network.training.checkpoint) is None:
        return network
    training = replace(network.training, checkpoint=replace(checkpoint, moments=[]))
    return replace(network, training=training)


def _trees(draft: Draft) -> None:
    state = draft.fields
    members, bins = state.pop("members"), state.pop("bins")
    none = Draft.of("DerivedColumns", arithmetic=[], crosses=[])
    for member in members:
        # With no flags, a missing number stays at the median, where its trees expect it.
        member.fields.update(bins=bins, flags=np.empty((0, 2), np.int32), derived=none)
    draft.name = "Subcommittee"
    state.update(stored=members, averages_scores=True, fold_curves=[])
    state.update(parameters=[None] * len(members), inputs=[None] * len(members))


def _noise(draft: Draft) -> None:
    """Keep the conformity scores as one stratum, of targets that have no ends."""
    scores = draft.fields.pop("conformity_scores")
    n_outputs = scores.shape[1]
    draft.fields["growth"] = 0.0
    draft.fields["residuals"] = Draft.of(
        "Residuals",
        scores=scores[np.newaxis],
        edges=np.empty((0, n_outputs)),
        ends=_no_ends(n_outputs),
    )


def _no_ends(n_outputs: int) -> np.ndarray:
    return np.repeat([[-np.inf], [np.inf]], n_outputs, axis=1)


def _one_cohort(draft: Draft) -> None:
    """Let all rows share one calibration, whether or not their entities are new."""
    state = draft.fields
    state["_keys_"] = []
    if draft.name == "CommitteeRegressor":
        state["_noises_"] = [state.pop("_noise_")]
        state["_ends_"] = _no_ends(len(state["_noises_"][0].fields["usual"]))
        return
    state["_new_levels_"] = []
    if (scores := state["_conformity_scores_"]) is not None:
        state["_conformity_scores_"] = [scores.ravel()]


def _plain_scores(draft: Draft) -> None:
    """Name the one score that it has, and let a classifier pick the likeliest class."""
    state, classes = draft.fields, draft.fields.get("classes_")
    metric = "r2" if classes is None else "accuracy"
    state["oof_scores_"] = {metric: state["oof_score_"]}
    state.update(_centring_=None, _reference_=None, _time_place_=None)
    if (report := state["_report_"]) is not None:
        report.fields.update(metric=metric, constant_scores={}, shards=None)
    if classes is not None:
        state.update(_class_scores_=None, _threshold_curve_=None)
        if len(classes) == 2:
            state["threshold_"] = 0.5
        else:
            state["decision_weights_"] = np.ones(len(classes))


def _committee(draft: Draft) -> None:
    state = draft.fields
    blend, classes = state.pop("_blend_"), state.get("classes_")
    blend.fields.update(classes=classes, units=state.get("_units_"))
    if (report := state["_report_"]) is not None:
        report.fields.update(newcomers={}, time_feature=state["time_feature"])
    if classes is None:
        n_scores = state["_n_targets_"]
    elif len(classes) == 2:
        n_scores = 1
    else:
        n_scores = len(classes)
    state["_model_"] = Draft.of(
        "CommitteeModel",
        encoding=state["encoder_"]._encoding_,
        blend=blend,
        n_scores=n_scores,
        date_ranges=state.pop("_date_ranges_"),
        overview=state.pop("_overview_"),
        trend=None,
    )
