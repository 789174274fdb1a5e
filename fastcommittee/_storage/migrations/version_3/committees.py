"""From format 2 to format 3: trees, stumps and the committees of any estimator.

Format 2 kept a tree or a stump in the attributes of its estimator. Its committees held
estimators, which their user may have edited. Each of those is migrated by itself, and the
committee opens as one whose ``estimators_`` have been read.
"""

import numpy as np

from ...drafts import Draft


def migrate_committees(draft: Draft) -> None:
    """Change the draft in place, if it belongs to this part. The tables' turn comes first."""
    state = draft.fields
    if draft.name in ("TreeClassifier", "TreeRegressor") and "_nodes_" in state:
        state["_model_"] = Draft.of(
            "TreeModel",
            nodes=state.pop("_nodes_"),
            importances=state.pop("feature_importances_"),
            **_take_reading(draft),
        )
    elif draft.name == "Boosted":
        state["offsets"] = np.empty(0)  # no quantile was corrected
    elif draft.name == "StumpClassifier" and "feature_" in state:
        state["_model_"] = Draft.of(
            "StumpModel",
            column=state.pop("feature_"),
            feature=state.pop("_input_"),
            level=state.pop("_level_"),
            threshold=state.pop("threshold_"),
            probabilities=state.pop("leaf_probabilities_"),
            **_take_reading(draft),
        )


def _take_reading(estimator: Draft) -> dict[str, object]:
    state = estimator.fields
    return {
        "features": state.pop("_features_"),
        "columns": state.pop("_columns_"),
        "classes": state.get("classes_"),
    }
