"""A committee's plan: a list of members, each a seed and a rule for choosing its data.

The indices are made only when that member trains.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..stored import record


@dataclass(frozen=True)
class Selection:
    """The part of the data that one member trains on. Indices are int32.

    Attributes
    ----------
    rows : ndarray or None
        The training rows, which may repeat. None is all of them.
    features : ndarray or None
        The columns. None is all of them.
    held_out : ndarray or None
        Rows to stop on, for a member that can stop early.
    weights : ndarray or None
        A factor on the weight of each row of the whole data.
    resamples : bool
        Whether the weights are the chances of drawing rows instead of scaling losses.
    output_weights : ndarray or None
        Rows of the whole data x classes, in float32: a factor on the error of each
        class's output. Only a `Trainer` that ``weighs_outputs`` reads them.
    """

    rows: np.ndarray | None = None
    features: np.ndarray | None = None
    held_out: np.ndarray | None = None
    weights: np.ndarray | None = None
    resamples: bool = False
    output_weights: np.ndarray | None = None

    def select(self, seed: int) -> "Selection":
        """Act as the rule that makes the same choice for every seed."""
        return self

    def row_weights(self, weights: np.ndarray | None) -> np.ndarray | None:
        """Combine the data's weights with the member's own."""
        if self.weights is None or weights is None:
            return weights if self.weights is None else self.weights
        return weights * self.weights

    def counted_weights(
        self, weights: np.ndarray | None, n_rows: int
    ) -> np.ndarray | None:
        """As `row_weights`, but times the number of times that each row was drawn."""
        weights = self.row_weights(weights)
        if self.rows is None:
            return weights
        counts = np.bincount(self.rows, minlength=n_rows)
        return counts * (1.0 if weights is None else weights)


class SelectionRule(Protocol):
    """A picklable way to choose a member's data from its seed."""

    def select(self, seed: int) -> Selection:
        """Make the indices."""


@record
@dataclass(frozen=True)
class Member:
    """One entry of a plan. ``name`` is how messages speak of it."""

    seed: int
    rule: SelectionRule = Selection()
    name: str = "the model"

    def select(self) -> Selection:
        """Make this member's indices."""
        return self.rule.select(self.seed)


def make_plan(seeds: list[int], rule: SelectionRule, first: int = 0) -> list[Member]:
    """Plan members that share one rule, numbered from ``first``."""
    return [Member(seed, rule, f"member {i}") for i, seed in enumerate(seeds, first)]
