"""Linear members: on the encoder's bins, each is a sum of one curve for each column."""

from dataclasses import replace
from typing import Self

from ..problem import Problem
from ..settings import Hyperparameters, Overrides, choose_refits, linear_sizes
from .networks import STAYING, NetworkCandidate

HYPERPARAMETERS = Hyperparameters(
    0.01, weight_decay=0.3, dropout=0.0, scale_rate=2, bin_scale=0.2, init_range=0.01
)


class LinearCandidate(NetworkCandidate):
    """Networks with no hidden layer."""

    @classmethod
    def plan(cls, family: str, problem: Problem, overrides: Overrides) -> list[Self]:
        sizes = linear_sizes(problem.n_rows, overrides)
        n_staying = STAYING * choose_refits(len(problem.data), overrides)
        linear = cls.of(family, problem, [HYPERPARAMETERS], sizes)
        return [replace(linear, n_staying=n_staying)]
