"""Weights that cannot have the effect that their size suggests."""

import math

import numpy as np

from ..warning import warn

# A penalty beyond this would overflow float32 when Adam squares its gradient.
MAX_PENALTY = 1e18


def check_penalty(
    alpha: float, mean: float, n_rows: int, limit: float = math.inf
) -> None:
    """Speak up if weights of this mean are so small that the penalty swamps the rows."""
    swamps_weighted_rows = mean * n_rows < alpha / 10
    swamps_any_rows = n_rows < alpha / 10  # which is no fault of the weights
    if swamps_any_rows or not swamps_weighted_rows:
        return
    message = (
        f"The weights have a mean of {mean:.3g}, so the penalty of {alpha:.3g} outweighs all "
        "the rows together. Scale sample_weight to a mean of 1, or lower the penalty."
    )
    if alpha / limit > mean:
        raise ValueError(message)
    warn(message)


def warn_if_cancelled(
    weights: np.ndarray | None, mean: float, earlier: float | None
) -> None:
    """Warn if the weights of a ``partial_fit`` say how it counts against the call before.

    Each call is divided by its own mean weight. Uneven weights still act among their
    rows, and their mean varies by chance, so only a large change of it is worth a word.
    """
    present = np.ones(2) if weights is None else weights[weights > 0]
    if earlier is None:
        earlier = 1.0 if len(present) == 1 else mean
    tolerance = math.log(10) if np.ptp(present) else 1e-6
    if abs(math.log(mean) - math.log(earlier)) > tolerance:
        warn(
            "In partial_fit, sample_weight and class_weight count only against the other "
            "rows of the same call, so a weight that all its rows share is ignored. Put "
            "light and heavy rows in one call, or repeat the heavy ones."
        )
