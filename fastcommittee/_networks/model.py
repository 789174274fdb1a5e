"""A trained network."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from .._base.models.attributions import Attributions
from .._base.models.ensemble import Ensemble
from .._base.models.model import Explaining, Model
from .._base.stored import expect, expect_array, record
from .architecture import Architecture, Layers, Readout
from .ensemble import NetworkEnsemble, are_alike
from .integrated_gradients import N_STEPS, ROUGH_STEPS, integrated_gradients
from .outputs import (
    NetworkRows,
    Threads,
    answer_outputs,
    are_double,
    as_dense,
    network_outputs,
)
from .record import TrainingRecord, checksum

# Prediction needs no loss, but the compiled layer asks for one that suits the outputs.
LOSS_OF_OUTPUT = {"softmax": "log_loss", "exp": "poisson"}


@record
@dataclass(frozen=True, eq=False)
class NetworkModel(Model[NetworkRows]):
    """A network's weights, its units, and the record of its training.

    An estimator hands the two lists to its user, who may edit them and their arrays. So
    nothing that follows from them is cached here.

    Attributes
    ----------
    coefs : list of ndarray of shape (n_inputs, n_units)
    intercepts : list of ndarray of shape (n_units,)
    readout : Readout
    hidden, output : str
        The units of the hidden layers, and of the last.
    skip_connections : bool
        Whether each layer reads the inputs and all the earlier layers.
    training : TrainingRecord
    """

    coefs: list[np.ndarray]
    intercepts: list[np.ndarray]
    readout: Readout
    hidden: str = "identity"
    output: str = "identity"
    skip_connections: bool = False
    training: TrainingRecord = field(default_factory=TrainingRecord)

    @classmethod
    def of(cls, layers: Layers, architecture: Architecture, readout: Readout) -> Self:
        """Make the network of these weights, with a blank record."""
        coefs, intercepts = layers
        return cls(
            coefs,
            intercepts,
            readout,
            architecture.hidden,
            architecture.output,
            architecture.skip_connections,
        )

    @classmethod
    def ensemble(cls, models: Sequence[Self]) -> Ensemble[NetworkRows]:
        """Gather networks, to run in one pass if they are all of one shape."""
        return NetworkEnsemble(models) if are_alike(models) else Ensemble(models)

    @property
    def layers(self) -> Layers:
        """The weights and the biases, not copies of them."""
        return self.coefs, self.intercepts

    @property
    def n_inputs(self) -> int:
        """The number of columns that it reads."""
        return len(self.coefs[0])

    @property
    def n_units(self) -> int:
        """The number of output units."""
        return len(self.intercepts[-1])

    @property
    def n_scores(self) -> int:
        """The number of output units, but for those of any spreads."""
        if self.readout.kind == "numbers":
            return self.readout.n_answers
        return self.n_units

    @property
    def is_linear(self) -> bool:
        """Whether its outputs are a linear function of its inputs, by one layer."""
        return len(self.coefs) == 1 and self.output == "identity"

    @property
    def is_double(self) -> bool:
        """Whether it computes in float64."""
        return are_double(self.architecture, [self.layers])

    @property
    def architecture(self) -> Architecture:
        """The shape of the network."""
        return Architecture(
            tuple(map(len, self.intercepts)),
            self.hidden,
            self.output,
            LOSS_OF_OUTPUT.get(self.output, "squared_error"),
            self.skip_connections,
        )

    def outputs(
        self, rows: NetworkRows, n_threads: Threads = 1, n_units: int | None = None
    ) -> np.ndarray:
        """Return rows x units: the output units, or else the last ``n_units`` of all."""
        return network_outputs(
            self.architecture, [self.layers], rows, n_units=n_units, n_jobs=n_threads
        )[0]

    def scores(self, rows: NetworkRows, n_threads: Threads = 1) -> np.ndarray:
        """Return the net inputs of the output units, but for those of any spreads."""
        scores = self.without_link().outputs(rows, n_threads)
        return scores[:, : self.n_scores]

    def predict(self, rows: NetworkRows, n_threads: Threads = 1) -> np.ndarray:
        """Return numbers, probabilities or votes, as rows x answers."""
        outputs = answer_outputs(
            self.architecture,
            [self.layers],
            rows,
            normalises=self.readout.normalises(self.n_units),
            n_jobs=n_threads,
        )
        return self.readout.answers(outputs[0])

    def contributions(self, rows: NetworkRows, how: Explaining) -> Attributions:
        """Share the raw scores out by their integrated gradients from the baseline."""
        matrix = as_dense(rows)
        if self.skip_connections:  # which the kernel for gradients does not follow
            return super().contributions(matrix, how)
        values, base = integrated_gradients(
            self.layers,
            self.hidden,
            matrix,
            how.baseline,
            how.sources,
            how.n_columns,
            n_steps=ROUGH_STEPS if how.is_rough else N_STEPS,
            n_threads=how.n_threads,
        )
        return Attributions.of(values[..., : self.n_scores], base[: self.n_scores])

    def without_link(self) -> Self:
        """Return the network whose outputs are this one's raw scores."""
        return replace(self, output="identity")

    def widened(self, features: np.ndarray, n_columns: int) -> Self:
        """Return the network that reads all the columns, and ignores all but its own."""
        first, *rest = self.coefs
        wide = np.zeros((n_columns, first.shape[1]), np.float32)
        wide[features] = first
        return replace(self, coefs=[wide, *rest])

    def at_full_rate(self) -> Self:
        """Return the network that trains on at its first rate, however far that had fallen."""
        checkpoint = self.training.checkpoint
        if checkpoint is None or checkpoint.rate_factor == 1:
            return self
        checkpoint = replace(checkpoint, rate_factor=1.0)
        return replace(self, training=replace(self.training, checkpoint=checkpoint))

    def without_stale_moments(self) -> Self:
        """Return the network that gets a new optimiser if its weights have been edited."""
        checkpoint = self.training.checkpoint
        if checkpoint is None or checkpoint.checksum == checksum(self.layers):
            return self
        checkpoint = replace(
            checkpoint, moments=[], best_loss=math.inf, stalled_epochs=0
        )
        return replace(self, training=replace(self.training, checkpoint=checkpoint))

    def check_stored(self, n_inputs: int, n_outputs: int) -> None:
        """Refuse what a file gave, unless it leads from so many inputs to so many scores."""
        for biases in self.intercepts:
            expect_array(biases, "an array of biases", "f", None)
        weight_shapes = self.architecture.network(n_inputs).shapes
        shapes = [*weight_shapes, *((n_units,) for _, n_units in weight_shapes)]
        _check_shapes([*self.coefs, *self.intercepts], shapes)
        expect(self.readout.allows(self.n_units), "its units miss its answers")
        expect(self.n_scores == n_outputs, "a network has the wrong outputs")
        if (statistics := self.training.statistics) is not None:
            n_targets = n_outputs if self.readout.kind == "numbers" else 0
            statistics.check_stored(n_inputs + n_targets)
        if (checkpoint := self.training.checkpoint) is not None:
            checkpoint.check_stored()
            for moment in checkpoint.moments:
                # Adam's squared gradients may have overflowed while the weights stayed finite.
                _check_shapes([array.clip(max=1) for array in moment], shapes)


def _check_shapes(arrays: list[np.ndarray], shapes: list[tuple[int, ...]]) -> None:
    expect(len(arrays) == len(shapes), "weights and biases differ in number")
    for array, shape in zip(arrays, shapes, strict=True):
        expect_array(array, "an array of weights", "f", *shape)
