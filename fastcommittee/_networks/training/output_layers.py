"""The output units of a multi-layer perceptron, and their loss, for each kind of target."""

from collections.abc import Sequence
from typing import NamedTuple

from ..._base.data.training_data import TrainingData
from ..._base.losses import Loss, SquaredErrorLoss
from ..._base.losses.base import DevianceLoss, ScoreUnits
from ..architecture import Architecture, Readout
from .examples import Examples


class OutputLayer(NamedTuple):
    """The last layer. ``loss_scale`` is a factor on the loss that is reported."""

    readout: Readout
    n_units: int
    unit: str
    loss: str
    loss_parameter: float = 0.0
    loss_scale: float = 1.0

    def above(
        self, hidden_sizes: Sequence[int], hidden: str, skip_connections: bool = False
    ) -> Architecture:
        """Put this layer on some hidden layers."""
        return Architecture(
            (*hidden_sizes, self.n_units),
            hidden,
            self.unit,
            self.loss,
            skip_connections,
            self.loss_parameter,
        )


def class_outputs(data: TrainingData, loss: str = "log_loss") -> OutputLayer:
    """Choose the outputs for classes or labels, under the log loss or the squared error."""
    readout = Readout("labels" if data.y.ndim == 2 else "classes", data.n_classes)
    if loss == "squared_error":
        return OutputLayer(readout, data.n_classes, "logistic", loss)
    unit = "softmax" if readout.normalises(readout.n_units) else "logistic"
    return OutputLayer(readout, readout.n_units, unit, loss)


def number_outputs(examples: Examples, loss: Loss) -> OutputLayer:
    """Choose an output for each target. They share the mean of the loss's parameters."""
    n_targets = examples.n_targets
    parameters = [
        loss.adapted(y, examples.weights).kernel_parameter(ScoreUnits())
        for y in examples.targets.values.T
    ]
    return OutputLayer(
        Readout("numbers", n_targets),
        n_targets,
        "exp" if isinstance(loss, DevianceLoss) else "identity",
        loss.kernel,
        loss_parameter=sum(parameters) / n_targets,
        # scikit-learn reports the mean over the outputs, but descends their sum.
        loss_scale=1 / n_targets if isinstance(loss, SquaredErrorLoss) else 1.0,
    )


def gaussian_outputs(examples: Examples) -> OutputLayer:
    """Choose outputs for the means of the targets, and then for their spreads."""
    n_targets = examples.n_targets
    return OutputLayer(
        Readout("numbers", n_targets), 2 * n_targets, "identity", "gaussian"
    )
