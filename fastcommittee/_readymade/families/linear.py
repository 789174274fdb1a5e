"""Linear members: on the encoder's bins, each is a sum of one curve for each column."""

from typing import Self

from ..problem import Problem
from ..settings import Hyperparameters, Overrides, linear_sizes
from .networks import NetworkCandidate

HYPERPARAMETERS = Hyperparameters(
    0.01, weight_decay=0.3, dropout=0.0, scale_rate=2, bin_scale=0.2, init_range=0.01
)


class LinearCandidate(NetworkCandidate):
    """Networks with no hidden layer."""

    @classmethod
    def plan(cls, family: str, problem: Problem, overrides: Overrides) -> list[Self]:
        sizes = linear_sizes(problem.n_rows, overrides)
        return [cls.of(family, problem, [HYPERPARAMETERS], sizes)]
