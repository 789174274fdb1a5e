"""What a ready-made committee predicts with: an encoding, and a blend that reads it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._base.data.compact_rows import CompactRows
from .._base.frozen import Frozen
from .._base.losses import Loss
from .._base.stored import record
from .._core.pooling import weighted_total
from .._tables.encodings.encoding import Encoding
from .blend import Blend
from .families.base import Ensemble, Runner


@record
@dataclass(frozen=True, eq=False)
class CommitteeModel(Frozen):
    """Its methods take only the rows that its own encoding makes. Threads may share it."""

    encoding: Encoding
    blend: Blend

    @cached_property
    def n_members(self) -> int:
        """The size of the largest family."""
        return max(map(len, self.blend.families.values()))

    @cached_property
    def _loss(self) -> Loss:
        return self.blend.loss

    @cached_property
    def _parts(self) -> list[tuple[float, Ensemble, Runner]]:
        """Each ensemble, made ready so that one row costs little but arithmetic."""
        X = self.encoding.compactor.empty(0)
        pairs = zip(self.blend.weights.tolist(), self.blend.ensembles, strict=True)
        return [(weight, ensemble, ensemble.runner(X)) for weight, ensemble in pairs]

    @cached_property
    def _counting(self) -> list[tuple[float, Ensemble, Runner]]:
        return [part for part in self._parts if part[0] > 0]

    def scores(self, X: CompactRows, n_jobs: int | None) -> np.ndarray:
        """Return the raw scores, as rows x scores."""
        # All run before any is pooled, since each drives NumPy's code out of the cache.
        outputs = [run(X, n_jobs) for _, _, run in self._counting]
        pairs = zip(self._counting, outputs, strict=True)
        parts = [ensemble.scores(own, self._loss) for (_, ensemble, _), own in pairs]
        return weighted_total(parts, [weight for weight, _, _ in self._counting])

    def answers(self, family: str, X: CompactRows, n_jobs: int | None) -> np.ndarray:
        """Return a family's members x rows x (classes, or targets in standard units)."""
        return np.concatenate(
            [
                ensemble.answers(run(X, n_jobs), self._loss)
                for _, ensemble, run in self._parts
                if ensemble.family == family
            ]
        )
