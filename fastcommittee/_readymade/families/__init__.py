"""The families of members that a ready-made committee can blend."""

from collections.abc import Sequence, Sized
from dataclasses import replace

from ..._base.checks import constraints as allow
from ..problem import Problem
from ..settings import Overrides
from .base import LEAST_MEMBERS, Candidate
from .linear import LinearCandidate
from .networks import NetworkCandidate
from .trees import TreeCandidate

FAMILIES: dict[str, type[Candidate]] = {
    "networks": NetworkCandidate,
    "trees": TreeCandidate,
    "linear": LinearCandidate,
}


def are_families(names: object) -> bool:
    """Tell whether a parameter lists one family or more."""
    is_known = allow.sequence_of(allow.one_of(*FAMILIES)).holds(names)
    return is_known and isinstance(names, Sized) and len(names) > 0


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
        raise allow.ParameterError(f"Of the families, {'; '.join(reasons)}.")
    firsts: list[Candidate] = []
    others = []
    for name in able:
        first, *rest = FAMILIES[name].plan(name, problem, overrides)
        if not is_auto:
            n_owed = max(first.min_members, len(problem.folds))
            first = replace(first, min_members=n_owed)
        if not firsts:  # whose members are asked how much they disagree
            first = replace(
                first,
                n_members=max(first.n_members, LEAST_MEMBERS),
                min_members=max(first.min_members, LEAST_MEMBERS),
            )
        firsts.append(first)
        others += rest
    return firsts + others  # in case time runs out
