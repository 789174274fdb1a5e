"""From format 2 to format 3: the mixtures.

Format 2 kept the parts of the model, and those of a stream, as attributes of the estimator.
"""

import numpy as np

from ...drafts import Draft
from .quantities import plain_format


def migrate_mixtures(draft: Draft) -> None:
    """Change the draft in place, if it belongs to this part."""
    state = draft.fields
    if not (draft.name.startswith("MixtureOfExperts") and "_mixture_" in state):
        return
    state["_layout_"] = _layout_of_numbers(draft)
    mixture = state.pop("_mixture_")
    state["_model_"] = Draft.of(
        "MixtureModel",
        mixture=mixture,
        units=state.pop("_units_"),
        ranks=state.pop("_ranks_", None) or _full_ranks(mixture),
        estimation=_estimation(draft),
    )
    state["_stream_"] = Draft.of(
        "StreamState",
        momentum=state.pop("_momentum_"),
        weight_seen=state.pop("_weight_seen_"),
        mean_weight=state.pop("_mean_weight_", None),
    )


def _layout_of_numbers(estimator: Draft) -> Draft:
    """Read every column but the groups as a bare number, as formats 1 and 2 did."""
    state = estimator.fields
    group = state["_units_"].fields["roles"].fields["group"]
    n_columns = state["n_features_in_"] - (0 if group is None else 1)
    schema = Draft.of(
        "Schema",
        n_columns=n_columns,
        names=None,
        has_text_names=False,
        learnt=None,
        profile=None,
        plain_format=plain_format(),
        unused={},
    )
    return Draft.of("InputLayout", schema=schema, group=group)


def _full_ranks(mixture: Draft) -> tuple[int, int, int]:
    """Count every input as independent, where no fit has looked for redundant ones."""
    n_gate_inputs = mixture.fields["gates"].shape[1]
    n_inputs = mixture.fields["layers"][-1].shape[2]
    n_shared = mixture.fields["n_shared"]
    return n_gate_inputs, n_inputs - n_shared, n_shared


def _estimation(estimator: Draft) -> Draft:
    """Take the settings of the fit from the parameters, which is all that was kept of them."""
    state = estimator.fields
    floor = np.log(max(state["min_std"], 1e-8)) if "min_std" in state else 0
    return Draft.of(
        "Estimation",
        alpha=float(state["alpha"]),
        gate_alpha=float(state["gate_alpha"]),
        least_log_dispersion=float(floor),
        is_tied=state.pop("_tied_"),
        is_stochastic=state["gating"] == "stochastic",
        stop_reason=state["stop_reason_"],
    )
