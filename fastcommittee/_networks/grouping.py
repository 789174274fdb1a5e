"""Cutting a plan into tasks, whose members train side by side, one in each lane."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .._base.plan import Member
from .._core.network import Network
from .._core.training import max_side_by_side
from .examples import Examples
from .results import Resume
from .settings import Settings

# Costs of a step, in updates of one vector of weights by a single network. That network
# also waits on its own latency; the lanes do not, but outgrow the fastest cache.
SINGLE_LATENCY = 50
LANE_UPDATE = 1.4
# Measured once a vector of members has more weights than this in all.
MANY_WEIGHTS = 1 << 15
LARGE_LANE_UPDATE = 2.2
# Each member in the lanes holds its own row indices. Past this many rows they would
# rival X in size, so a task has few members, even if that leaves lanes empty.
MANY_ROWS = 1 << 20
FEW_MEMBERS = 8


@dataclass(frozen=True)
class Task:
    """Members that one thread trains.

    Attributes
    ----------
    side_by_side : bool
        Whether they go into the lanes together.
    as_quartet : bool
        Whether they then share each vector among four of them, not a lane each.
    seconds : float
        The time allowed. In its second half the rate falls to 0, as a schedule's does.
    is_standalone : bool
        Whether this is one network outside a committee. It then shares large batches
        among the cores, and on Ctrl-C keeps what it has learnt.
    """

    settings: Settings
    members: Sequence[Member]
    side_by_side: bool = False
    as_quartet: bool = False
    seconds: float = math.inf
    is_standalone: bool = False
    resume: Resume | None = None

    @property
    def n_epochs(self) -> int:
        """The most epochs, over all the members."""
        return len(self.members) * self.settings.stopping.max_epochs


def make_tasks(
    settings: Settings, examples: Examples, plan: Sequence[Member], n_workers: int
) -> list[Task]:
    """Put members into lanes where that is faster than one at a time.

    The two ways round differently, so the choice must not depend on ``n_workers``. The
    size of a task may: lanes never mix.
    """
    inputs = examples.inputs
    if settings.optimiser.batch_size == 1:
        selection = plan[0].select()
        features = selection.features
        n_features = inputs.n_columns if features is None else len(features)
        reads_sparse = settings.reads_sparse(inputs, n_features)
        network = settings.network(n_features, inputs.is_compact, reads_sparse)
        size = FEW_MEMBERS if inputs.n_rows > MANY_ROWS else max_side_by_side(network)
        if (
            _lanes_are_faster(network, min(len(plan), size))
            and settings.optimiser.compile(network).per_row
            and selection.output_weights is None
        ):
            if len(plan) <= size * (n_workers - 0.5):  # a worker would be idle
                size = min(size, network.lanes)
            firsts = range(0, len(plan), size)
            return [Task(settings, plan[i : i + size], True) for i in firsts]
    return [Task(settings, [member]) for member in plan]


def _lanes_are_faster(network: Network, n_members: int) -> bool:
    n_weights = sum((n_in + 1) * n_out for n_in, n_out in network.shapes)
    alone = network.n_parameters / network.lanes + SINGLE_LATENCY
    is_large = n_weights * network.lanes > MANY_WEIGHTS
    update = LARGE_LANE_UPDATE if is_large else LANE_UPDATE
    n_vectors = math.ceil(n_members / network.lanes)  # an empty lane costs as much
    return update * n_weights * n_vectors < alone * n_members
