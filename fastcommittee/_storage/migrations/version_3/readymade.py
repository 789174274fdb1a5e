"""From format 2 to format 3: the ready-made committees.

Format 2 had a class of ensemble for each family, and kept networks as MLP estimators.
"""

from dataclasses import replace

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
        case "CommitteeClassifier" | "CommitteeRegressor" if "_blend_" in state:
            _committee(draft)


def _networks(draft: Draft) -> None:
    """Unwrap the members. Their own weights are in the user's units, and are dropped."""
    state = draft.fields
    mlps = state.pop("members")
    draft.name = "Subcommittee"
    state["models"] = [
        replace(_without_moments(mlp._model_), coefs=coefs, intercepts=intercepts)
        for mlp, (coefs, intercepts) in zip(mlps, state.pop("layers"), strict=True)
    ]
    state["parameters"] = [mlp.get_params(deep=False) for mlp in mlps]
    state["averages_scores"] = False


def _without_moments(network: NetworkModel) -> NetworkModel:
    """Drop the optimiser, which under ``time_feature`` was that of another shape."""
    if (checkpoint := network.training.checkpoint) is None:
        return network
    training = replace(network.training, checkpoint=replace(checkpoint, moments=[]))
    return replace(network, training=training)


def _trees(draft: Draft) -> None:
    state = draft.fields
    members, bins = state.pop("members"), state.pop("bins")
    for member in members:
        member.fields["bins"] = bins
    draft.name = "Subcommittee"
    state.update(models=members, parameters=[None] * len(members), averages_scores=True)


def _committee(draft: Draft) -> None:
    state = draft.fields
    blend, classes = state.pop("_blend_"), state.get("classes_")
    blend.fields.update(classes=classes, units=state.get("_units_"))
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
    )
