"""Fitted networks, or linear members, that predict together."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.compact_rows import CompactRows
from ..._base.losses import Loss
from ..._base.stored import expect, expect_members, record
from ..._networks.members import NetworkMembers
from ..._networks.outputs import answer_outputs, class_probabilities
from ..._networks.settings import Layers, check_layers
from .base import Ensemble, Layer


@record
@dataclass(frozen=True)
class NetworkEnsemble(Ensemble):
    """MLPs of one shape, and their ``layers`` in the standard units that they learnt.

    In float32 a member cannot tell 1.7e9 from 1.7e9 + 1, but the committee can.
    """

    layers: list[Layers]

    def outputs(self, X: CompactRows, n_jobs: int | None) -> np.ndarray:
        members = NetworkMembers(self.members, n_jobs=n_jobs)
        outputs = members.outputs(self.layers, X, answer_outputs)
        classes = getattr(self.members[0], "classes_", None)
        return (
            outputs if classes is None else class_probabilities(outputs, len(classes))
        )

    def answers(self, outputs: np.ndarray, loss: Loss) -> np.ndarray:
        return outputs

    def scores(self, outputs: np.ndarray, loss: Loss) -> np.ndarray:
        return loss.link(outputs.mean(axis=0))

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
