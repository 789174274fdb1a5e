"""The shape of a network, and what its outputs stand for."""

from typing import Literal, NamedTuple

import numpy as np

from .._base.stored import record
from .._core.networks.network import Network

Layers = tuple[list[np.ndarray], list[np.ndarray]]  # coefs, intercepts


class Architecture(NamedTuple):
    """A network's layers above the features, and their units.

    ``loss`` names a kernel, and ``loss_parameter`` is the one number that some have.
    """

    sizes: tuple[int, ...]
    hidden: str = "identity"
    output: str = "identity"
    loss: str = "squared_error"
    skip_connections: bool = False
    loss_parameter: float = 0.0

    def network(
        self,
        n_features: int,
        scales_inputs: bool = False,
        looks_up: bool = False,
        reads_sparse: bool = False,
        is_narrow: bool = False,
    ) -> Network:
        """Lay the network out on that many features."""
        return Network(
            (n_features, *self.sizes),
            self.hidden,
            self.output,
            self.loss,
            self.skip_connections,
            scales_inputs,
            self.loss_parameter,
            looks_up,
            reads_sparse,
            is_narrow,
        )


@record
class Readout(NamedTuple):
    """How a network's output units make its answers.

    Attributes
    ----------
    kind : str
        "numbers" has a unit for each target, and perhaps as many more for their spreads.
        "classes" gives probabilities that sum to 1, and "votes" gives 1 to the class with
        the highest score. Under both, one unit may stand for the second of two classes.
        "labels" has a probability of its own for each label.
    n_answers : int
        The number of targets, classes or labels.
    """

    kind: Literal["numbers", "classes", "votes", "labels"]
    n_answers: int

    @property
    def threshold(self) -> float | None:
        """The output above which a classifier's unit is on."""
        if self.kind == "numbers":
            return None
        return 0.0 if self.kind == "votes" else 0.5

    @property
    def n_units(self) -> int:
        """The fewest output units that give these answers."""
        if self.kind in ("classes", "votes") and self.n_answers <= 2:
            return 1
        return self.n_answers

    def allows(self, n_units: int) -> bool:
        """Tell whether so many output units can give these answers."""
        if self.kind == "numbers":
            return n_units in (self.n_answers, 2 * self.n_answers)
        return n_units in (self.n_answers, self.n_units)

    def normalises(self, n_units: int) -> bool:
        """Tell whether so many output units are to be divided by their sum."""
        return self.kind == "classes" and n_units > 1

    def codes(self, outputs: np.ndarray) -> np.ndarray:
        """Return the place of the class that outputs (... x units) choose."""
        if outputs.shape[-1] > 1:
            return outputs.argmax(axis=-1)
        return np.where(outputs[..., 0] > self.threshold, self.n_answers - 1, 0)

    def answers(self, outputs: np.ndarray) -> np.ndarray:
        """Turn `answer_outputs` (... x units) into ... x answers."""
        if self.kind == "votes":
            codes = self.codes(outputs)[..., np.newaxis]
            return (codes == np.arange(self.n_answers)).astype(np.float64)
        if self.kind == "classes" and self.n_answers == 1:
            return np.ones_like(outputs[..., :1])
        if outputs.shape[-1] == self.n_answers:
            return outputs
        if self.kind == "numbers":
            return outputs[..., : self.n_answers]
        if outputs.shape[-1] == 1:
            return np.concatenate([1 - outputs, outputs], axis=-1)
        return outputs
