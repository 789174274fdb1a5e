"""Fitted networks, or linear members, that predict together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.data.compact_rows import CompactRows
from ..._base.losses import Loss
from ..._base.models.attributions import (
    Attributions,
    through_inverse_link,
    through_link,
    weighted_sum,
)
from ..._base.models.model import Explaining
from ..._base.stored import expect, expect_members, record
from ..._core.arrays import mean_in_order
from ..._networks.integrated_gradients import N_STEPS, integrated_gradients
from ..._networks.members import NetworkMembers
from ..._networks.outputs import PreparedNetworks, class_probabilities
from ..._networks.training.settings import Layers, check_layers
from .base import Curve, Ensemble, Layer, Runner

ROUGH_STEPS = 2


@record
@dataclass(frozen=True)
class NetworkEnsemble(Ensemble):
    """MLPs of one shape, and their ``layers`` in the standard units that they learnt.

    In float32 a member cannot tell 1.7e9 from 1.7e9 + 1, but the committee can.
    """

    layers: list[Layers]

    def runner(self, X: CompactRows) -> Runner:
        run = PreparedNetworks(self.members[0]._architecture(), self.layers, X)
        if (classes := getattr(self.members[0], "classes_", None)) is None:
            return run
        return lambda X, n_jobs: class_probabilities(run(X, n_jobs), len(classes))

    def answers(self, outputs: np.ndarray, loss: Loss) -> np.ndarray:
        return outputs

    def scores(self, outputs: np.ndarray, loss: Loss) -> np.ndarray:
        return loss.link(mean_in_order(outputs))

    def shares(self, X: CompactRows, loss: Loss, how: Explaining) -> Attributions:
        unit, n_members = self.members[0]._architecture().hidden, len(self.members)
        path = X.dense(), how.baseline, how.sources, how.n_columns
        n_steps = ROUGH_STEPS if how.is_rough else N_STEPS

        def of_member(layers: Layers) -> Attributions:
            values, base = integrated_gradients(
                layers, unit, *path, n_steps=n_steps, n_threads=how.n_threads
            )
            return through_inverse_link(loss, Attributions.of(values, base))

        mean = weighted_sum(map(of_member, self.layers), [1 / n_members] * n_members)
        return through_link(loss, mean)

    def first(self, n_members: int) -> "NetworkEnsemble":
        members, layers = self.members[:n_members], self.layers[:n_members]
        return replace(self, members=members, layers=layers)

    def curves(self) -> list[Curve]:
        return list(map(_curve, self.members))

    def restore_units(self, convert: Callable[[Layer], Layer]) -> None:
        for member, (coefs, intercepts) in zip(self.members, self.layers, strict=True):
            last = convert((coefs[-1], intercepts[-1]))
            member.coefs_[-1], member.intercepts_[-1] = last

    def check_stored(self, committee: Any, X: CompactRows, n_scores: int) -> None:
        expect_members(committee, X.shape[1], self.members)
        expect(NetworkMembers.can_serve(self.members), "its members are unlike")
        expect(len(self.layers) == len(self.members), "a member has no weights")
        for layers, member in zip(self.layers, self.members, strict=True):
            check_layers(layers, X.shape[1], n_scores)
            shapes = ([one.shape for one in own] for own in (layers[0], member.coefs_))
            expect(next(shapes) == next(shapes), "a member's weights are another's")


def _curve(member: Any) -> Curve:
    n_epochs = len(member.loss_curve_)
    if not (losses := member.validation_loss_curve_):
        return Curve(np.arange(1, n_epochs + 1), np.array(member.loss_curve_), False)
    # The last epoch is validated even if the interval does not end there.
    epochs = np.arange(1, len(losses) + 1) * member.validation_interval
    return Curve(np.minimum(epochs, n_epochs), np.array(losses), True)
