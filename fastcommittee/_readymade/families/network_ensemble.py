"""Fitted networks, or linear members, that predict together."""

from dataclasses import dataclass, replace

import numpy as np

from ..._base.data.compact_rows import CompactRows
from ..._base.estimator import Estimator
from ..._base.losses import Loss
from ..._base.models.attributions import (
    Attributions,
    through_inverse_link,
    through_link,
    weighted_sum,
)
from ..._base.models.model import Explaining
from ..._base.stored import expect, record
from ..._core.arrays import mean_in_order
from ..._networks.architecture import Readout
from ..._networks.ensemble import are_alike
from ..._networks.estimators.base import as_estimator
from ..._networks.estimators.mlp import BaseMLP
from ..._networks.estimators.mlp_classifier import MLPClassifier
from ..._networks.estimators.mlp_regressor import MLPRegressor
from ..._networks.model import NetworkModel
from ..._networks.record import TrainingRecord
from ..target_units import TargetUnits
from .base import Curve, Ensemble, Runner


@record
@dataclass(frozen=True, eq=False)
class NetworkMember:
    """A network, and the parameters of the MLP that stands for it before the user.

    The network answers in the standard units that it learnt. In float32 it could not
    tell 1.7e9 from 1.7e9 + 1, but the committee can.
    """

    network: NetworkModel
    parameters: dict[str, object]

    @property
    def n_iter_(self) -> int:
        """The epochs that it trained for."""
        return self.network.training.n_epochs

    def unfitted(self) -> BaseMLP:
        """Return an MLP with the member's parameters."""
        is_regressor = self.network.readout.kind == "numbers"
        mlp = MLPRegressor() if is_regressor else MLPClassifier()
        return mlp.set_params(**self.parameters)

    def public(self, classes: np.ndarray | None, units: TargetUnits | None) -> BaseMLP:
        """Return a fitted MLP that answers in the user's units."""
        # New lists, so that the user's changes to them leave the committee alone.
        coefs, intercepts = list(self.network.coefs), list(self.network.intercepts)
        if units is not None:
            coefs[-1], intercepts[-1] = units.restored_layer(
                coefs[-1], intercepts[-1], is_exponential=self.network.output == "exp"
            )
        network = replace(self.network, coefs=coefs, intercepts=intercepts)
        mlp = self.unfitted()
        return as_estimator(network, mlp, classes, mlp.random_state)


@record
@dataclass(frozen=True)
class NetworkEnsemble(Ensemble):
    """Networks of one shape, whose probabilities or numbers are averaged."""

    members: list[NetworkMember]

    @property
    def networks(self) -> list[NetworkModel]:
        """The members' plain networks."""
        return [member.network for member in self.members]

    def runner(self, X: CompactRows) -> Runner:
        return NetworkModel.ensemble(self.networks).prepared_for(X).answers

    def answers(self, outputs: np.ndarray, loss: Loss) -> np.ndarray:
        return outputs

    def scores(self, outputs: np.ndarray, loss: Loss) -> np.ndarray:
        return loss.link(mean_in_order(outputs))

    def shares(self, X: CompactRows, loss: Loss, how: Explaining) -> Attributions:
        matrix, n_members = X.dense(), len(self.members)
        answers = (
            through_inverse_link(loss, network.contributions(matrix, how))
            for network in self.networks
        )
        return through_link(loss, weighted_sum(answers, [1 / n_members] * n_members))

    def first(self, n_members: int) -> "NetworkEnsemble":
        return replace(self, members=self.members[:n_members])

    def curves(self) -> list[Curve]:
        return [_curve(network.training) for network in self.networks]

    def public_members(
        self, classes: np.ndarray | None, units: TargetUnits | None
    ) -> list[object]:
        return [member.public(classes, units) for member in self.members]

    def check_stored(self, committee: Estimator, X: CompactRows, n_scores: int) -> None:
        expect(self.members, "it has no members")
        readout = Readout("numbers", n_scores)
        if hasattr(committee, "classes_"):
            readout = Readout("classes", len(committee.classes_))
        for member in self.members:
            network = member.network
            network.check_stored(X.shape[1], n_scores)
            is_own = network.readout == readout and network.n_units == n_scores
            expect(is_own, "a member has other outputs")
            expect(not network.skip_connections, "a member has skip connections")
            member.unfitted()._check_parameters()
        expect(are_alike(self.networks), "its members are unlike")


def _curve(training: TrainingRecord) -> Curve:
    if training.validation_losses:
        losses = np.array(training.validation_losses)
        return Curve(training.validation_epochs(), losses, is_held_out=True)
    losses = np.array(training.loss_curve or [])
    return Curve(np.arange(1, len(losses) + 1), losses, is_held_out=False)
