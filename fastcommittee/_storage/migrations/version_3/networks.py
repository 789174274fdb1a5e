"""From format 2 to format 3: the networks.

Format 2 kept a network in the attributes of its estimator.
"""

import math

import numpy as np

from ...drafts import Draft

MLPS = "MLPClassifier", "MLPRegressor"
LINEAR = "DeltaRuleClassifier", "DeltaRuleRegressor", "PerceptronClassifier"

# Each field of a TrainingRecord, the attribute that held it, and its value without one.
RECORD_FIELDS: list[tuple[str, str | None, object]] = [
    ("stop_reason", "stop_reason_", "max_iter"),
    ("n_epochs", "n_iter_", 0),
    ("loss", "loss_", math.nan),
    ("rate", "learning_rate_init_", math.inf),
    ("mean_weight", "_mean_weight_", None),
    ("warning", None, None),
    ("loss_curve", "loss_curve_", None),
    ("rows_seen", "t_", 0),
    ("n_mistakes", "n_updates_", 0),
    ("best_loss", "best_loss_", None),
    ("validation_losses", "validation_loss_curve_", None),
    ("validation_scores", "validation_scores_", None),
    ("validation_interval", None, 1),
    ("best_epoch", "best_iteration_", None),
    ("best_score", None, None),
    ("fold_epochs", "cv_best_iterations_", None),
    ("fold_scores", "cv_scores_", None),
    ("checkpoint", "_checkpoint_", None),
    ("statistics", None, None),
]
# These now follow from the network and its record.
DERIVED = "n_layers_", "n_outputs_", "best_validation_score_", "converged_"


def migrate_networks(draft: Draft) -> None:
    """Change the draft in place, if it belongs to this part."""
    state = draft.fields
    if draft.name in MLPS and "coefs_" in state:
        _mlp(draft)
    elif draft.name in LINEAR and "coef_" in state:
        _linear(draft)
    elif draft.name == "Noise":
        _noise(draft)


def _mlp(draft: Draft) -> None:
    state = draft.fields
    training = _take_record(state)
    training.fields["validation_interval"] = state["validation_interval"]
    kind = "labels" if state.get("_multilabel_") else "classes"
    state["_model_"] = Draft.of(
        "NetworkModel",
        coefs=state.pop("coefs_"),
        intercepts=state.pop("intercepts_"),
        readout=_readout(state, kind),
        hidden=state["activation"],
        output=state.pop("out_activation_"),
        skip_connections=bool(state["skip_connections"]),
        training=training,
    )


def _linear(draft: Draft) -> None:
    state = draft.fields
    training = _take_record(state)
    if curve := training.fields["loss_curve"]:
        training.fields["loss"] = curve[-1]
    state["_model_"] = Draft.of(
        "NetworkModel",
        coefs=[np.atleast_2d(state.pop("coef_")).T],
        intercepts=[np.atleast_1d(state.pop("intercept_"))],
        readout=_readout(state, "votes"),
        hidden="identity",
        output="identity",
        skip_connections=False,
        training=training,
    )


def _readout(state: dict, classifier_kind: str) -> Draft:
    if "classes_" in state:
        n_classes = len(state["classes_"])
        return Draft.of("Readout", kind=classifier_kind, n_answers=n_classes)
    return Draft.of("Readout", kind="numbers", n_answers=state["_n_targets_"])


def _take_record(state: dict) -> Draft:
    """Move what an estimator knows of its training out of its state."""
    for name in DERIVED:
        state.pop(name, None)
    fields = {field: state.pop(name, blank) for field, name, blank in RECORD_FIELDS}
    return Draft("TrainingRecord", fields)


def _noise(draft: Draft) -> None:
    state = draft.fields
    state["networks"] = [
        Draft.of(
            "NetworkModel",
            coefs=coefs,
            intercepts=intercepts,
            readout=Draft.of("Readout", kind="numbers", n_answers=len(state["usual"])),
            hidden="silu",
            output="exp",
            skip_connections=False,
            training=_take_record({}),
        )
        for coefs, intercepts in state["networks"]
    ]
