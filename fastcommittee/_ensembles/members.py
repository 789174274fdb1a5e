"""How a committee holds its members: as plain models, until its user asks for estimators.

A fitted committee has exactly one of two attributes. ``_members_`` holds the models. The
first use of ``estimators_`` wraps them, and from then on that list is the committee: the
user may change it and its estimators, so predictions unwrap whatever it then holds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from .._base.checks.constraints import MAX_MEMBERS
from .._base.estimator import Estimator
from .._base.frozen import Frozen
from .._base.models.ensemble import Ensemble, QuickMean
from .._base.models.model import Model
from .._base.stored import expect, expect_indices, record
from .._base.trainer import Trainer, gather
from .._core.mutation_guard import MutationGuard
from .adapter import Adapter
from .families import family_of
from .foreign import ForeignModel

# All of a committee's attributes that its `Assembly` is made from.
SOURCES = (
    "_members_",
    "estimators_",
    "estimators_features_",
    "n_features_in_",
    "combine",
)
COLUMN_NAMES = "feature_names_in_", "_integer_names_"


@record
@dataclass(frozen=True, eq=False)
class TrainedMembers(Frozen):
    """The models of one fit, their seeds, and the unfitted estimator that they stand for."""

    estimator: BaseEstimator
    models: list[Model]
    seeds: list[int]


class MemberEstimators:
    """The attribute ``estimators_``, which is made when it is first read."""

    def __get__(self, committee: Estimator | None, owner: type) -> list[BaseEstimator]:
        # Like any fitted attribute, it belongs to neither the class nor an unfitted one.
        if committee is None or not has_members(committee):
            raise AttributeError(
                f"{owner.__name__!r} object has no attribute 'estimators_'"
            )
        state = committee.__dict__
        # Threads that race all get the first list. Those that predict find one or both.
        estimators = state.setdefault("estimators_", as_estimators(committee))
        state.pop("_members_", None)
        return estimators

    def __set__(self, committee: Estimator, estimators: list[BaseEstimator]) -> None:
        committee.__dict__["estimators_"] = estimators
        committee.__dict__.pop("_members_", None)

    def __delete__(self, committee: Estimator) -> None:
        committee.__dict__.pop("_members_", None)
        committee.__dict__.pop("estimators_", None)


# Typed as what it gives, since a class declares a stored attribute by its annotation.
ESTIMATORS = cast(list[BaseEstimator], MemberEstimators())


def has_members(committee: Estimator) -> bool:
    """Tell whether a committee has been fitted."""
    return "_members_" in vars(committee) or "estimators_" in vars(committee)


def count_members(committee: Estimator) -> int:
    """Count a fitted committee's members, without wrapping them."""
    fits = vars(committee).get("_members_")
    if fits is None:
        return len(committee.estimators_)
    return sum(len(fit.models) for fit in fits)


def as_estimators(committee: Estimator) -> list[BaseEstimator]:
    """Return the user's list of estimators or, if there is none, one that is not kept."""
    state = vars(committee)
    fits = state.get("_members_")
    if "estimators_" in state:
        return state["estimators_"]
    return [
        estimator
        for fit in fits or []
        for estimator in _wrapped(committee, family_of(fit.estimator), fit)
    ]


def _wrapped(
    committee: Estimator, family: type[Trainer], fit: TrainedMembers
) -> list[BaseEstimator]:
    classes = committee._member_classes()
    estimators = [
        family.as_estimator(model, fit.estimator, classes, seed)
        for model, seed in zip(fit.models, fit.seeds, strict=True)
    ]
    # Members that were handed the user's own table know its columns' names.
    if getattr(committee, "_keeps_tables", False) and not family.fits_estimators:
        for name in vars(committee).keys() & set(COLUMN_NAMES):
            for estimator in estimators:
                setattr(estimator, name, getattr(committee, name))
    return estimators


def add_members(
    committee: Estimator, family: type[Trainer], fit: TrainedMembers
) -> None:
    """Give a committee the models of a fit, after any that a warm start has kept."""
    state = vars(committee)
    earlier = state.get("_members_", [])
    is_alike = all(type(one.estimator) is type(fit.estimator) for one in earlier)
    if family.fits_estimators or "estimators_" in state or not is_alike:
        committee.estimators_ = [
            *as_estimators(committee),
            *_wrapped(committee, family, fit),
        ]
    else:
        committee._members_ = [*earlier, fit]
    committee._assembly = None  # which would keep the last fit's members alive


@dataclass(frozen=True, eq=False)
class Assembly(Frozen):
    """A committee's members, ready to predict for as long as the guard holds.

    ``family`` says how rows are checked for the ensemble.
    """

    family: type[Trainer]
    ensemble: Ensemble
    guard: MutationGuard
    combine: str
    n_columns: int

    @cached_property
    def quick_mean(self) -> QuickMean | None:
        """The short way for a few rows, whose checks would cost many times their work."""
        return self.ensemble.quick_mean(self.combine, self.n_columns, self.guard)


def assembled(committee: Estimator) -> Assembly:
    """Return a committee's members as they now are.

    The last assembly is kept in a slot, outside of the state that is copied and stored.
    """
    sources = tuple(map(vars(committee).get, SOURCES))
    last = getattr(committee, "_assembly", None)
    if last is not None and last.guard.holds(sources) and not last.guard.is_blind:
        return last
    if not has_members(committee):
        check_is_fitted(committee)
        raise NotFittedError(f"This {type(committee).__name__} has no members.")
    fits, estimators, _, _, combine = sources
    guard, classes = MutationGuard(sources), committee._member_classes()
    models: Sequence[Model]
    if estimators is None:
        assert fits is not None
        family = family_of(fits[0].estimator)
        models = [model for fit in fits for model in fit.models]
    else:
        family, models = _unwrapped(estimators, classes, guard)
    ensemble = gather(models, classes, _member_features(committee, len(models)))
    n_columns = committee.n_features_in_
    assembly = Assembly(family, ensemble, guard, combine or "mean", n_columns)
    committee._assembly = assembly
    return assembly


def _unwrapped(
    estimators: Sequence[BaseEstimator],
    classes: np.ndarray | None,
    guard: MutationGuard,
) -> tuple[type[Trainer], Sequence[Model]]:
    """Return the estimators' own models if those go together, and else foreign ones."""
    if len(estimators) == 0:
        raise ValueError("estimators_ is empty, so there is no member to predict.")
    family = family_of(estimators[0])
    if not family.fits_estimators and len(set(map(type, estimators))) == 1:
        models = family.models_of(estimators, classes, guard)
        if models is not None:
            return family, models
    return Adapter, [ForeignModel(estimator, classes) for estimator in estimators]


def _member_features(
    committee: Estimator, n_members: int
) -> list[np.ndarray | None] | None:
    """Return the columns that each member reads, if the committee draws any."""
    drawn = vars(committee).get("estimators_features_")
    if drawn is None:
        return None
    if len(drawn) < n_members:
        raise ValueError(
            f"estimators_ has {n_members} members, but estimators_features_ has the "
            f"columns of only {len(drawn)}."
        )
    return [
        None if own is committee._all_features_ else np.ascontiguousarray(own, np.int32)
        for own in drawn[:n_members]
    ]


def check_stored_members(committee: Estimator) -> None:
    """Refuse members that are unfitted, or do not fit the committee's data and task."""
    expect(has_members(committee), "it has no members")
    n_members, n_columns = count_members(committee), committee.n_features_in_
    expect(0 < n_members <= MAX_MEMBERS, "it has no members")
    widths = [n_columns] * n_members
    if (drawn := vars(committee).get("estimators_features_")) is not None:
        widths = [
            len(expect_indices(own, "estimators_features_", n_columns))
            for own in drawn[:n_members]
        ]
    for fit in vars(committee).get("_members_", []):
        _check_stored_fit(committee, fit)
    members = as_estimators(committee)
    found = [getattr(one, "n_features_in_", None) for one in members]
    expect(found == widths, "a member reads other features")
    if hasattr(committee, "classes_"):
        known = {*committee.classes_.tolist(), *range(len(committee.classes_))}
        is_known = all(known.issuperset(one.classes_.tolist()) for one in members)
        expect(is_known, "a member has other classes")
    else:
        n_targets = {getattr(one, "_n_targets_", None) for one in members}
        expect(n_targets == {committee._n_targets_}, "the members' outputs differ")


def _check_stored_fit(committee: Estimator, fit: TrainedMembers) -> None:
    """Hold each model to all that its estimator would be held to."""
    family = family_of(fit.estimator)
    is_alike = type(fit.estimator) is type(committee._members_[0].estimator)
    is_own = all(type(model) is family.model_class for model in fit.models)
    expect(is_alike and is_own and fit.models, "a member is of another kind")
    expect(len(fit.seeds) == len(fit.models), "a member has no seed")
    fit.estimator._check_parameters()
    estimators = _wrapped(committee, family, fit)
    for estimator in estimators:
        estimator._check_stored()
    unwrapped = family.models_of(
        estimators, committee._member_classes(), MutationGuard(())
    )
    expect(unwrapped == fit.models, "a member does not match its parameters")
