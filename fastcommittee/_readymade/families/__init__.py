"""The families of members that a ready-made committee can blend."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..._base.constraints import ParameterError
from ..problem import Problem
from ..settings import Wishes
from . import linear, networks, trees
from .base import Candidate


class Family(NamedTuple):
    """How to plan a family's members, and why it cannot learn a problem, if it cannot."""

    candidates: Callable[[Problem, Wishes], list[Candidate]]
    obstacle: Callable[[Problem], str | None]


FAMILIES = {
    "networks": Family(networks.candidates, networks.obstacle),
    "trees": Family(trees.candidates, trees.obstacle),
    "linear": Family(linear.candidates, networks.obstacle),
}


def plan_candidates(
    families: str | Sequence[str], problem: Problem, wishes: Wishes
) -> list[Candidate]:
    """Resolve ``families``. One that the user names is kept, whatever its score."""
    is_auto = isinstance(families, str)
    names = [name for name in FAMILIES if is_auto or name in families]
    obstacles = {name: FAMILIES[name].obstacle(problem) for name in names}
    able = [name for name in names if obstacles[name] is None]
    if not able or (len(able) < len(names) and not is_auto):
        reasons = (f"{name!r} {why}" for name, why in obstacles.items() if why)
        raise ParameterError(f"Of the families, {'; '.join(reasons)}.")
    firsts, others = [], []
    for name in able:
        first, *rest = FAMILIES[name].candidates(problem, wishes)
        firsts.append(first if is_auto else replace(first, n_sure=first.n_sure or 1))
        others += rest
    return firsts + others  # in case time runs out
