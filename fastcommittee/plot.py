"""Pictures of fitted models. Each function takes ``ax=`` and returns it.

This module needs matplotlib, which the ``plot`` extra installs.
"""

from ._plots.band import prediction_band
from ._plots.calibration import calibration
from ._plots.dependence import dependence
from ._plots.explaining import contributions, importances
from ._plots.mixtures import experts, gate_tree
from ._plots.monitoring import drift, thresholds
from ._plots.training import committee_error, learning_curves, margins, weight_images

__all__ = [
    "calibration",
    "committee_error",
    "contributions",
    "dependence",
    "drift",
    "experts",
    "gate_tree",
    "importances",
    "learning_curves",
    "margins",
    "prediction_band",
    "thresholds",
    "weight_images",
]
