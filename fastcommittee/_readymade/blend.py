"""The members that predict: ensembles whose raw scores are summed under weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._base.data.compact_rows import CompactRows
from .._base.estimator import Estimator
from .._base.frozen import Frozen
from .._base.losses import LOSSES, Loss
from .._base.models.attributions import Attributions, weighted_sum
from .._base.models.model import Explaining
from .._base.stored import expect, expect_shares, record
from .families import FAMILIES
from .families.base import Ensemble, EnsembleMember
from .target_units import TargetUnits


@record
@dataclass(frozen=True, eq=False)
class Blend(Frozen):
    """Ensembles, their weights, which sum to 1, and the loss whose link they meet in.

    Only `public_families` reads the ``classes`` of a classifier, or the ``units`` of a
    regressor.
    """

    ensembles: list[Ensemble]
    weights: np.ndarray
    loss_name: str
    loss_parameter: float
    classes: np.ndarray | None = None
    units: TargetUnits | None = None

    @property
    def loss(self) -> Loss:
        """The loss that the members were trained on."""
        return LOSSES[self.loss_name](self.loss_parameter)

    @property
    def families(self) -> dict[str, list[EnsembleMember]]:
        """The members of each family."""
        members: dict[str, list[EnsembleMember]] = {}
        for ensemble in self.ensembles:
            members.setdefault(ensemble.family, []).extend(ensemble.members)
        return members

    @cached_property
    def public_families(self) -> dict[str, list[object]]:
        """The members of each family as the user gets them, the networks as MLPs."""
        members: dict[str, list[object]] = {}
        for ensemble in self.ensembles:
            own = ensemble.public_members(self.classes, self.units)
            members.setdefault(ensemble.family, []).extend(own)
        return members

    @property
    def first_family(self) -> str:
        """The networks if there are any, which disagree on strange rows as trees do not."""
        return self.ensembles[0].family

    @property
    def family_weights(self) -> dict[str, float]:
        """The total weight of each family."""
        names = np.array([ensemble.family for ensemble in self.ensembles])
        return {
            name: float(self.weights[names == name].sum()) for name in self.families
        }

    @property
    def counting(self) -> list[tuple[float, Ensemble]]:
        """The ensembles whose weights are above 0, each after its weight."""
        pairs = zip(self.weights.tolist(), self.ensembles, strict=True)
        return [(weight, ensemble) for weight, ensemble in pairs if weight > 0]

    def first(self, n_members: int) -> "Blend":
        """Return a blend with at most so many members in each ensemble."""
        return replace(self, ensembles=[one.first(n_members) for one in self.ensembles])

    def shares(self, X: CompactRows, how: Explaining) -> Attributions:
        """Share the raw scores out among the user's columns."""
        weights, ensembles = zip(*self.counting, strict=True)
        return weighted_sum(
            (one.shares(X, self.loss, how) for one in ensembles), weights
        )

    def check_stored(self, committee: Estimator, X: CompactRows, n_scores: int) -> None:
        """Refuse a blend from a file, unless it can read rows like X."""
        expect(self.loss_name in LOSSES, f"{self.loss_name!r} is not a loss")
        expect_shares(self.weights, "the families' weights", len(self.ensembles))
        if self.units is not None:
            self.units.check_stored(n_scores)
        if hasattr(committee, "classes_"):
            has_classes = np.array_equal(np.asarray(self.classes), committee.classes_)
            expect(has_classes and self.units is None, "its members have other classes")
        else:
            expect(self.units is not None, "its members have no units")
        for ensemble in self.ensembles:
            expect(ensemble.family in FAMILIES, f"{ensemble.family!r} is not a family")
            ensemble.check_stored(committee, X, n_scores)
