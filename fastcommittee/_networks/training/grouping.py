"""Cutting a plan into tasks, whose members train alone or side by side in the lanes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..._base.data.plan import Member
from ..._core.networks.learner import Rule
from ..._core.networks.training import max_side_by_side
from ..model import NetworkModel
from .examples import Examples
from .row_costs import cost_alone, cost_side_by_side
from .settings import NetworkSettings

# Each member in the lanes holds its own row indices. Past this many rows they would
# rival X in size, so a task has few members, even if that leaves lanes empty.
MANY_ROWS = 1 << 20
FEW_MEMBERS = 8


@dataclass(frozen=True)
class NetworkTask:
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
    earlier : NetworkModel or None
        The network to go on from.
    """

    settings: NetworkSettings
    members: Sequence[Member]
    side_by_side: bool = False
    as_quartet: bool = False
    seconds: float = math.inf
    is_standalone: bool = False
    earlier: NetworkModel | None = None

    @property
    def n_epochs(self) -> int:
        """The most epochs, over all the members."""
        return len(self.members) * self.settings.stopping.max_epochs


def make_tasks(
    settings: NetworkSettings,
    examples: Examples,
    plan: Sequence[Member],
    n_workers: int,
) -> list[NetworkTask]:
    """Put members side by side where that is faster than one at a time.

    The kernels round differently, so the choice must not depend on ``n_workers``. The
    size of a task may: members never mix.
    """
    rule = _per_row_rule(settings, examples, plan[0]) if len(plan) > 1 else None
    has_many_rows = examples.inputs.n_rows > MANY_ROWS
    layout = "alone" if rule is None else _quickest(rule, len(plan), has_many_rows)
    if rule is None or layout == "alone":
        return [NetworkTask(settings, [member]) for member in plan]
    as_quartet = layout == "quartet"
    size = max_side_by_side(rule.network, as_quartet)
    if len(plan) <= size * (n_workers - 0.5):  # a worker would be idle
        size = min(size, rule.network.lanes)
    if has_many_rows:
        size = min(size, FEW_MEMBERS)
    firsts = range(0, len(plan), size)
    return [NetworkTask(settings, plan[i : i + size], True, as_quartet) for i in firsts]


def _per_row_rule(
    settings: NetworkSettings, examples: Examples, member: Member
) -> Rule | None:
    """Return the rule of members like this one, if they can train side by side."""
    if settings.optimiser.batch_size > 1:
        return None
    inputs, selection = examples.inputs, member.select()
    features = selection.features
    n_features = inputs.n_columns if features is None else len(features)
    reads_sparse = settings.reads_sparse(inputs, n_features)
    network = settings.network(n_features, inputs.is_compact, reads_sparse)
    rule = settings.optimiser.compile(network)
    return rule if rule.per_row and selection.output_weights is None else None


def _quickest(rule: Rule, n_members: int, has_many_rows: bool) -> str:
    """Name the layout for which the times on one worker and on two have the least product."""
    network = rule.network
    job = network.sizes, network.lanes, rule.n_moments
    quartet = max_side_by_side(network, as_quartet=True)
    in_lanes = min(network.lanes, FEW_MEMBERS) if has_many_rows else network.lanes
    steps = {  # the members in a step, and its time; an empty lane costs as much as any
        "alone": (1, cost_alone(*job)),
        "lanes": (in_lanes, cost_side_by_side(*job, network.lanes)),
        "quartet": (quartet, cost_side_by_side(*job, quartet)),
    }

    def product(layout: str) -> float:
        size, cost = steps[layout]
        return math.prod(cost * math.ceil(n_members / (size * n)) for n in (1, 2))

    return min(steps, key=product)
