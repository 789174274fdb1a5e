"""Linear members: on the encoder's bins, each is a sum of one curve for each column."""

from ..problem import Problem
from ..settings import Hyperparameters, Overrides, linear_sizes
from .base import Candidate
from .networks import network_candidate

HYPERPARAMETERS = Hyperparameters(
    0.01, weight_decay=0.3, dropout=0.0, scale_rate=2, bin_scale=0.2, init_range=0.01
)


def candidates(problem: Problem, overrides: Overrides) -> list[Candidate]:
    """Plan networks with no hidden layer."""
    sizes = linear_sizes(problem.n_rows, overrides)
    return [network_candidate("linear", problem, [HYPERPARAMETERS], sizes)]
