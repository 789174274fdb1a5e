"""A fitted committee made ready to predict, so that one row costs little but arithmetic."""

from weakref import WeakKeyDictionary

import numpy as np

from .._base.data.compact_rows import CompactRows
from .._core.pooling import weighted_total
from .._tables.encodings.encoding import Encoding
from .blend import Blend


class Prepared:
    """What follows from an encoding and a blend. Threads may share it.

    Attributes
    ----------
    encoding : Encoding
        It makes the only rows that the methods take.
    n_members : int
        Of the largest family.
    """

    def __init__(self, encoding: Encoding, blend: Blend) -> None:
        self.encoding, self.loss = encoding, blend.loss
        self.n_members = max(map(len, blend.families.values()))
        X = encoding.compactor.empty(0)
        pairs = zip(blend.weights.tolist(), blend.ensembles, strict=True)
        self._parts = [(weight, one, one.runner(X)) for weight, one in pairs]
        self._counting = [part for part in self._parts if part[0] > 0]

    def scores(self, X: CompactRows, n_jobs: int | None) -> np.ndarray:
        """Return the raw scores, as rows x scores."""
        # All run before any is pooled, since each drives NumPy's code out of the cache.
        outputs = [run(X, n_jobs) for _, _, run in self._counting]
        pairs = zip(self._counting, outputs, strict=True)
        parts = [ensemble.scores(own, self.loss) for (_, ensemble, _), own in pairs]
        return weighted_total(parts, [weight for weight, _, _ in self._counting])

    def answers(self, family: str, X: CompactRows, n_jobs: int | None) -> np.ndarray:
        """Return a family's members x rows x (classes, or targets in standard units)."""
        return np.concatenate(
            [
                ensemble.answers(run(X, n_jobs), self.loss)
                for _, ensemble, run in self._parts
                if ensemble.family == family
            ]
        )


# Not in the estimator, whose state a prediction must not change. An entry goes with its
# blend, which every fit replaces.
_PREPARED: WeakKeyDictionary[Blend, Prepared] = WeakKeyDictionary()


def prepared(encoding: Encoding, blend: Blend) -> Prepared:
    """Prepare on first use. Threads that race here each make a whole one, all alike."""
    found = _PREPARED.get(blend)
    if found is None or found.encoding is not encoding:
        found = _PREPARED[blend] = Prepared(encoding, blend)
    return found
