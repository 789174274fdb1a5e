"""Which members of a plan train side by side, one in each lane."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .._base.plan import Member
from .._core.learner import Rule
from .._core.network import Network
from .._core.training import max_side_by_side
from .data import TrainingData
from .settings import Recipe

# Costs of a step, in updates of one vector of weights by a lone network. That network
# also waits on its own latency; the lanes do not, but outgrow the fastest cache.
LONE_LATENCY = 50
LANE_UPDATE = 1.4
# Measured once a vector of members has more weights than this in all.
MANY_WEIGHTS = 1 << 15
LARGE_LANE_UPDATE = 2.2
# Each member in the lanes holds its own row indices. Past this many rows they would
# rival X in size, so a group has few members, even if that leaves lanes empty.
MANY_ROWS = 1 << 20
FEW_MEMBERS = 8


@dataclass(frozen=True)
class Group:
    """The members of one task, and whether they go into the lanes together."""

    members: Sequence[Member]
    side_by_side: bool = False


def form_groups(
    recipe: Recipe, data: TrainingData, plan: Sequence[Member], n_workers: int
) -> list[Group]:
    """Put members into lanes where that is faster than one at a time.

    The two ways round differently, so the choice must not depend on ``n_workers``. The
    size of a group may: lanes never mix.
    """
    inputs = data.train.inputs
    if recipe.lbfgs is None and recipe.rule["batch_size"] == 1:
        features = plan[0].select().features
        network = recipe.network(
            inputs.n_columns if features is None else len(features)
        )
        size = FEW_MEMBERS if inputs.n_rows > MANY_ROWS else max_side_by_side(network)
        if (
            _lanes_are_faster(network, min(len(plan), size))
            and Rule(network, **recipe.rule).per_row
        ):
            if len(plan) <= size * (n_workers - 0.5):  # a worker would be idle
                size = min(size, network.lanes)
            return [Group(plan[i : i + size], True) for i in range(0, len(plan), size)]
    return [Group([member]) for member in plan]


def _lanes_are_faster(network: Network, n_members: int) -> bool:
    n_weights = sum((n_in + 1) * n_out for n_in, n_out in network.shapes)
    alone = network.n_parameters / network.lanes + LONE_LATENCY
    is_large = n_weights * network.lanes > MANY_WEIGHTS
    update = LARGE_LANE_UPDATE if is_large else LANE_UPDATE
    n_vectors = math.ceil(n_members / network.lanes)  # an empty lane costs as much
    return update * n_weights * n_vectors < alone * n_members
