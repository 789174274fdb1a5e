"""Pictures of fitted models. Each function takes ``ax=`` and returns it.

This module needs matplotlib, which the ``plot`` extra installs.
"""

from ._plots.band import prediction_band
from ._plots.mixtures import experts, gate_tree
from ._plots.training import committee_error, learning_curves, margins, weight_images

__all__ = [
    "committee_error",
    "experts",
    "gate_tree",
    "learning_curves",
    "margins",
    "prediction_band",
    "weight_images",
]
