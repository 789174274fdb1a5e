"""The families of members that a ready-made committee can blend."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from sklearn.base import BaseEstimator

from ..._base.checks import constraints as allow
from ..problem import Problem
from ..settings import Overrides
from .base import LEAST_MEMBERS, Candidate
from .estimators import EstimatorCandidate, unsuited_reason
from .linear import LinearCandidate
from .networks import NetworkCandidate
from .trees import TreeCandidate

FAMILIES: dict[str, type[Candidate]] = {
    "networks": NetworkCandidate,
    "trees": TreeCandidate,
    "linear": LinearCandidate,
}
AUTO = "auto"

# Names, and the user's estimators under names of their own.
Families: TypeAlias = str | Sequence[str | tuple[str, BaseEstimator]]


def family_class(name: str) -> type[Candidate]:
    """Return the class of a family. Any name that is not ours is a user's."""
    return FAMILIES.get(name, EstimatorCandidate)


def are_families(items: object) -> bool:
    """Tell whether a parameter lists one family or more."""
    is_item = allow.one_of(AUTO, *FAMILIES) | allow.Constraint("a pair", _is_pair)
    return allow.sequence_of(is_item).holds(items) and len(items) > 0  # type: ignore[arg-type]


def _is_pair(item: object) -> bool:
    if not isinstance(item, tuple | list) or len(item) != 2:
        return False
    name, estimator = item
    return (
        isinstance(name, str)
        and estimator is not None
        and allow.ESTIMATOR.holds(estimator)
    )


def plan_candidates(
    families: Families, problem: Problem, overrides: Overrides
) -> list[Candidate]:
    """Resolve ``families``. One that the user names is kept, whatever its score."""
    items = [families] if isinstance(families, str) else list(families)
    named = [item for item in items if isinstance(item, str)]
    estimators = _by_name([item for item in items if not isinstance(item, str)])
    ours = [name for name in FAMILIES if AUTO in named or name in named]
    named += estimators
    reasons = {name: FAMILIES[name].unsupported_reason(problem) for name in ours}
    reasons |= {name: unsuited_reason(one, problem) for name, one in estimators.items()}
    able = [name for name, reason in reasons.items() if reason is None]
    if not able or any(reasons.get(name) for name in named):
        faults = (f"{name!r} {why}" for name, why in reasons.items() if why)
        raise allow.ParameterError(f"Of the families, {'; '.join(faults)}.")
    firsts: list[Candidate] = []
    others = []
    for name in able:
        if name in estimators:
            # The first family keeps its folds' members, so that some can disagree.
            first: Candidate = EstimatorCandidate(
                family=name,
                problem=problem,
                estimator=estimators[name],
                n_refits=1 if firsts else 0,
            )
        else:
            first, *rest = FAMILIES[name].plan(name, problem, overrides)
            others += rest
        if name in named:
            n_owed = max(first.min_members, len(problem.folds))
            first = replace(first, min_members=n_owed)
        if not firsts:  # whose members are asked how much they disagree
            first = replace(
                first,
                n_members=max(first.n_members, LEAST_MEMBERS),
                min_members=max(first.min_members, LEAST_MEMBERS),
            )
        firsts.append(first)
    return firsts + others  # in case time runs out


def like_one_of(planned: Sequence[Candidate], family: str, kind: str) -> Candidate:
    """Return the candidate of a kind or, since other rows get other kinds, of its family."""
    own = [one for one in planned if one.family == family]
    return next((one for one in own if one.kind == kind), own[0])


def _by_name(pairs: list[tuple[str, BaseEstimator]]) -> dict[str, BaseEstimator]:
    estimators: dict[str, BaseEstimator] = {}
    for name, estimator in pairs:
        if name in (AUTO, *FAMILIES, *estimators):
            raise allow.ParameterError(
                f"In families, the name {name!r} is taken. Give the estimator another."
            )
        estimators[name] = estimator
    return estimators
