"""The families of members that a ready-made committee can blend."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..._base.checks.constraints import ParameterError
from ..problem import Problem
from ..settings import Overrides
from . import linear, networks, trees
from .base import Candidate


class Family(NamedTuple):
    """How to plan a family's members, and why it cannot learn a problem, if it cannot."""

    candidates: Callable[[Problem, Overrides], list[Candidate]]
    unsupported_reason: Callable[[Problem], str | None]


FAMILIES = {
    "networks": Family(networks.candidates, networks.unsupported_reason),
    "trees": Family(trees.candidates, trees.unsupported_reason),
    "linear": Family(linear.candidates, networks.unsupported_reason),
}


def plan_candidates(
    families: str | Sequence[str], problem: Problem, overrides: Overrides
) -> list[Candidate]:
    """Resolve ``families``. One that the user names is kept, whatever its score."""
    is_auto = isinstance(families, str)
    names = [name for name in FAMILIES if is_auto or name in families]
    unsupported = {name: FAMILIES[name].unsupported_reason(problem) for name in names}
    able = [name for name in names if unsupported[name] is None]
    if not able or (len(able) < len(names) and not is_auto):
        reasons = (f"{name!r} {why}" for name, why in unsupported.items() if why)
        raise ParameterError(f"Of the families, {'; '.join(reasons)}.")
    firsts, others = [], []
    for name in able:
        first, *rest = FAMILIES[name].candidates(problem, overrides)
        firsts.append(
            first if is_auto else replace(first, min_members=first.min_members or 1)
        )
        others += rest
    return firsts + others  # in case time runs out
