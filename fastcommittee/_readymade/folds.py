"""The rows and the inputs that each fold's members get."""

from typing import NamedTuple

import numpy as np

from .._base.types import Split
from .._tables.encodings.encoding import Encoding


class Fold(NamedTuple):
    """Rows to train on and to stop on, the inputs to read, and a mask of their bins."""

    rows: np.ndarray
    held_out: np.ndarray | None
    features: np.ndarray
    is_bin: np.ndarray

    def reading(self, chosen: np.ndarray) -> "Fold":
        """Narrow the fold to some of its inputs."""
        return self._replace(features=self.features[chosen], is_bin=self.is_bin[chosen])

    def among(self, is_allowed: np.ndarray) -> "Fold":
        """Narrow the fold by a mask of all the inputs, unless that would leave it none."""
        chosen = is_allowed[self.features]
        return self.reading(chosen) if chosen.any() else self


def with_inputs(split: Split, index: int, encoding: Encoding) -> Fold:
    """Give a fold the shared inputs, and the means and steps learnt from its own rows."""
    means, steps = encoding.mean_outputs(index), encoding.step_outputs(index)
    shared = encoding.is_bin
    is_bin = np.append(shared, np.repeat([False, True], [len(means), len(steps)]))
    features = np.r_[: len(shared), means, steps].astype(np.int32)
    rows, held_out = split
    return Fold(rows, held_out if len(held_out) else None, features, is_bin)
