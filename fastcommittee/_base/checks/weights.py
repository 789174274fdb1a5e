"""Weights that cannot have the effect that their size suggests."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from ..warning import warn

# A penalty beyond this would overflow float32 when Adam squares its gradient.
MAX_PENALTY = 1e18
LEAST_ROWS = 20  # that share the weight, wherever no single row may decide
MAX_RATIO = 1000  # of one row's weight to that of all the ordinary rows together

_are_own: ContextVar[bool] = ContextVar("the weights are a committee's", default=False)


def effective_size(weights: np.ndarray) -> float:
    """Return how many rows of equal weight would make as steady a sum as these."""
    if not weights.any():
        return 0.0
    weights = weights / weights.max()  # their squares might overflow
    return float(weights.sum() ** 2 / (weights**2).sum())


def limited(weights: np.ndarray) -> np.ndarray:
    """Lower the heaviest weights until none is more than a twentieth of their sum.

    Among few rows the limit is four times the mean. Most weights come back as they are.
    """
    share, total = _limit(weights)
    return weights if math.isinf(total) else np.minimum(weights, share * total)


def _limit(weights: np.ndarray) -> tuple[float, float]:
    """Return the largest share and the sum of `limited` weights: infinite if none is over."""
    present = weights[weights > 0]
    n_least = min(LEAST_ROWS, len(present) // 4)
    with np.errstate(over="ignore"):
        if n_least < 2 or present.max() <= present.sum() / n_least:
            return 1.0, math.inf
        # With the k heaviest at the limit, the others make up n_least - k limits.
        others = np.sort(present).cumsum()[::-1][:n_least]
        limit = (others / np.arange(n_least, 0, -1)).min()
        return 1 / n_least, float(limit * n_least)


def check_heavy_rows(
    weights: np.ndarray | None, name: str, lowers: bool
) -> np.ndarray | None:
    """Speak up if a few rows leave the others no say, and if it ``lowers``, give them one."""
    if weights is None:
        return None
    ceiling = MAX_RATIO * _limit(weights)[1]
    if not (n_heavy := np.count_nonzero(weights > ceiling)):
        return weights
    if not _are_own.get():
        row = weights.argmax()
        more = f" ({n_heavy} rows are that heavy)" if n_heavy > 1 else ""
        effect = "The model may learn little from the others."
        if lowers:
            effect = f"It is lowered to {ceiling:.3g}, so that the others still count."
        warn(
            f"{name} gives row {row} a weight of {weights[row]:.3g}, over {MAX_RATIO:,} "
            f"times that of all the ordinary rows together{more}. {effect} Check that "
            "weight, or clip the weights."
        )
    return np.minimum(weights, ceiling) if lowers else weights


@contextmanager
def own_weights() -> Iterator[None]:
    """Let a committee give its members any weights, which are no fault of the user's."""
    token = _are_own.set(True)
    try:
        yield
    finally:
        _are_own.reset(token)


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
