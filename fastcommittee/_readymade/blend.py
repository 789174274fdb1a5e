"""The members that predict: subcommittees whose raw scores are summed under weights."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._base.data.compact_rows import CompactRows
from .._base.frozen import Frozen
from .._base.losses import LOSSES, Loss
from .._base.models.attributions import (
    Attributions,
    through_inverse_link,
    through_link,
    weighted_sum,
)
from .._base.models.model import Explaining, Model
from .._base.stored import expect, expect_array, expect_shares, record
from .._core.arrays import mean_in_order
from .._tables.schema import Schema
from .families import family_class
from .families.base import Candidate, Curve, Trained
from .target_units import TargetUnits

# From rows to members x rows x outputs, in the form in which they are averaged.
Runner = Callable[[CompactRows], np.ndarray]


@record
@dataclass(frozen=True, eq=False)
class Subcommittee(Frozen):
    """The members that one `Candidate` trained, which count equally.

    Each is ``stored`` in its smallest form, with its `Trained.inputs`. Refits hold no rows
    out, so they come with the learning curves of the folds.
    """

    family: str
    stored: list[Model]
    inputs: list[np.ndarray | None]
    parameters: list[dict[str, object] | None]
    averages_scores: bool
    fold_curves: list[Curve]

    @classmethod
    def of(
        cls, candidate: Candidate, members: list[Trained], tried: Sequence[Trained] = ()
    ) -> "Subcommittee":
        """Gather a candidate's members, which may have replaced those that were tried."""
        return cls(
            candidate.family,
            [member.model for member in members],
            [member.inputs for member in members],
            [member.parameters for member in members],
            candidate.averages_scores,
            [stages.curve for member in tried for stages in member.stages],
        )

    @cached_property
    def models(self) -> list[Model]:
        """The members, which all read the same rows."""
        return [
            model
            if inputs is None
            else family_class(self.family).widened(model, inputs)
            for model, inputs in zip(self.stored, self.inputs, strict=True)
        ]

    def runner(self, like: CompactRows) -> Runner:
        """Prepare the members for any rows of this layout."""
        ensemble = self.models[0].ensemble(self.models).prepared_for(like)
        return ensemble.scores if self.averages_scores else ensemble.answers

    def answers(self, outputs: np.ndarray, loss: Loss) -> np.ndarray:
        """Turn a runner's outputs into probabilities, or numbers in standard units."""
        return loss.inverse_link(outputs) if self.averages_scores else outputs

    def scores(self, outputs: np.ndarray, loss: Loss) -> np.ndarray:
        """Pool a runner's outputs into raw scores, as rows x scores."""
        mean = mean_in_order(outputs)
        return mean if self.averages_scores else loss.link(mean)

    def contributions(
        self, rows: CompactRows, loss: Loss, how: Explaining
    ) -> Attributions:
        """Share the `scores` out among the user's columns."""
        weights = [1 / len(self.models)] * len(self.models)
        parts = (model.contributions(rows, how) for model in self.models)
        if self.averages_scores:
            return weighted_sum(parts, weights)
        answers = (through_inverse_link(loss, part) for part in parts)
        return through_link(loss, weighted_sum(answers, weights))

    def curves(self) -> list[Curve]:
        """Return the learning curves."""
        of_member = family_class(self.family).curves
        return self.fold_curves or [
            one for own in self.models for one in of_member(own)
        ]

    def first(self, n_members: int) -> "Subcommittee":
        """Return at most so many of the members."""
        return replace(
            self,
            stored=self.stored[:n_members],
            inputs=self.inputs[:n_members],
            parameters=self.parameters[:n_members],
        )

    def check_stored(self, like: CompactRows, n_classes: int, n_scores: int) -> None:
        """Refuse members from a file, unless they can read rows of this layout."""
        family = family_class(self.family)
        expect(self.averages_scores == family.averages_scores, "it averages wrongly")
        expect(self.stored, "it has no members")
        expect(len(self.parameters) == len(self.stored), "a member has no parameters")
        expect(len(self.inputs) == len(self.stored), "a member has no inputs")
        expect(len(set(map(type, self.stored))) == 1, "its members are unlike")
        for model, inputs in zip(self.stored, self.inputs, strict=True):
            if inputs is not None:
                expect_array(inputs, "a member's inputs", "b", like.shape[1])
                model.check_stored(int(inputs.sum()), n_scores)
        for curve in self.fold_curves:
            curve.check_stored()
        for model, parameters in zip(self.models, self.parameters, strict=True):
            family.check_member(model, parameters, like, n_classes, n_scores)


@record
@dataclass(frozen=True, eq=False)
class Blend(Frozen):
    """Subcommittees, their weights, which sum to 1, and the loss whose link they meet in.

    Only `public_families` reads the ``classes`` of a classifier, or the ``units`` of a
    regressor.
    """

    parts: list[Subcommittee]
    weights: np.ndarray
    loss_name: str
    loss_parameter: float
    classes: np.ndarray | None = None
    units: TargetUnits | None = None

    @cached_property
    def loss(self) -> Loss:
        """The loss that the members were trained on."""
        return LOSSES[self.loss_name](self.loss_parameter)

    @property
    def families(self) -> dict[str, list[Model]]:
        """The members of each family."""
        members: dict[str, list[Model]] = {}
        for part in self.parts:
            members.setdefault(part.family, []).extend(part.models)
        return members

    @cached_property
    def public_families(self) -> dict[str, list[object]]:
        """The members of each family as the user gets them, the networks as MLPs."""
        members: dict[str, list[object]] = {name: [] for name in self.families}
        for part in self.parts:
            wrap = family_class(part.family).public_member
            for model, parameters in zip(part.models, part.parameters, strict=True):
                member = wrap(model, parameters, self.classes, self.units)
                members[part.family].append(member)
        return members

    @property
    def first_family(self) -> str:
        """The networks if there are any, which disagree on strange rows as trees do not."""
        return self.parts[0].family

    @property
    def family_weights(self) -> dict[str, float]:
        """The total weight of each family."""
        names = np.array([part.family for part in self.parts])
        shares = {name: self.weights[names == name].sum() for name in self.families}
        return {name: float(own / sum(shares.values())) for name, own in shares.items()}

    @property
    def counting(self) -> list[tuple[float, Subcommittee]]:
        """The parts whose weights are above 0, each after its weight."""
        pairs = zip(self.weights.tolist(), self.parts, strict=True)
        return [(weight, part) for weight, part in pairs if weight > 0]

    def member_weights(self, family: str) -> list[float]:
        """Return the weight of each member of a family."""
        weights = []
        for weight, part in zip(self.weights.tolist(), self.parts, strict=True):
            if part.family == family:
                weights += [weight / len(part.models)] * len(part.models)
        return weights

    def curves(self) -> dict[str, list[Curve]]:
        """Return the learning curves of each family."""
        curves: dict[str, list[Curve]] = {name: [] for name in self.families}
        for part in self.parts:
            curves[part.family] += part.curves()
        return curves

    def derived_gains(self, schema: Schema) -> dict[tuple[str, str], float]:
        """Return each derived column's share of the gain, by its name and kind."""
        gains: defaultdict[tuple[str, str], float] = defaultdict(float)
        for weight, part in self.counting:
            for model in part.models:
                for key, share in (
                    family_class(part.family).derived_gains(model, schema).items()
                ):
                    gains[key] += share * weight / len(part.models)
        return dict(gains)

    def first(self, n_members: int) -> "Blend":
        """Return a blend with at most so many members in each part."""
        return replace(self, parts=[part.first(n_members) for part in self.parts])

    def contributions(self, rows: CompactRows, how: Explaining) -> Attributions:
        """Share the raw scores out among the user's columns."""
        weights, parts = zip(*self.counting, strict=True)
        each = (part.contributions(rows, self.loss, how) for part in parts)
        return weighted_sum(each, weights)

    def check_stored(
        self, like: CompactRows, classes: np.ndarray | None, n_scores: int
    ) -> None:
        """Refuse a blend from a file, unless it leads from such rows to these targets."""
        expect(self.loss_name in LOSSES, f"{self.loss_name!r} is not a loss")
        expect_shares(self.weights, "the families' weights", len(self.parts))
        if self.units is not None:
            self.units.check_stored(n_scores)
        if classes is None:
            expect(self.units is not None, "its members have no units")
        else:
            has_classes = np.array_equal(np.asarray(self.classes), classes)
            expect(has_classes and self.units is None, "its members have other classes")
        for part in self.parts:
            part.check_stored(like, 0 if classes is None else len(classes), n_scores)
