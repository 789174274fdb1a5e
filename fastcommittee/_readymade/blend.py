"""The members that predict: ensembles whose raw scores are summed under weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.compact_rows import CompactRows
from .._base.losses import LOSSES, Loss
from .._base.stored import expect, expect_shares, record
from .families import FAMILIES
from .families.base import Ensemble


@record
@dataclass(frozen=True)
class Blend:
    """Ensembles, their weights, which sum to 1, and the loss whose link they meet in."""

    ensembles: list[Ensemble]
    weights: np.ndarray
    loss_name: str
    loss_parameter: float

    @property
    def loss(self) -> Loss:
        """The loss that the members were trained on."""
        return LOSSES[self.loss_name](self.loss_parameter)

    @property
    def families(self) -> dict[str, list[Any]]:
        """The members of each family."""
        members: dict[str, list[Any]] = {}
        for ensemble in self.ensembles:
            members.setdefault(ensemble.family, []).extend(ensemble.members)
        return members

    @property
    def family_weights(self) -> dict[str, float]:
        """The total weight of each family."""
        names = np.array([ensemble.family for ensemble in self.ensembles])
        return {
            name: float(self.weights[names == name].sum()) for name in self.families
        }

    def scores(self, X: CompactRows, n_jobs: int | None) -> np.ndarray:
        """Return the raw scores, as rows x scores."""
        loss = self.loss
        parts = [w * one.scores(out, loss) for w, one, out in self._outputs(X, n_jobs)]
        return np.sum(parts, axis=0)

    def moments(
        self, X: CompactRows, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the raw scores, and the weighted variance within the ensembles."""
        loss, scores, variances = self.loss, [], []
        for weight, ensemble, outputs in self._outputs(X, n_jobs):
            scores.append(weight * ensemble.scores(outputs, loss))
            variances.append(weight * ensemble.answers(outputs, loss).var(axis=0))
        return np.sum(scores, axis=0), np.sum(variances, axis=0)

    def answers(self, family: str, X: CompactRows, n_jobs: int | None) -> np.ndarray:
        """Return a family's members x rows x (classes, or targets in standard units)."""
        own = [ensemble for ensemble in self.ensembles if ensemble.family == family]
        return np.concatenate(
            [one.answers(one.outputs(X, n_jobs), self.loss) for one in own]
        )

    def _outputs(
        self, X: CompactRows, n_jobs: int | None
    ) -> Iterator[tuple[float, Ensemble, np.ndarray]]:
        for weight, ensemble in zip(self.weights, self.ensembles, strict=True):
            if weight > 0:
                yield weight, ensemble, ensemble.outputs(X, n_jobs)

    def check_stored(self, committee: Any, X: CompactRows, n_scores: int) -> None:
        """Refuse a blend from a file, unless it can read rows like X."""
        expect(self.loss_name in LOSSES, f"{self.loss_name!r} is not a loss")
        expect_shares(self.weights, "the families' weights", len(self.ensembles))
        for ensemble in self.ensembles:
            expect(ensemble.family in FAMILIES, f"{ensemble.family!r} is not a family")
            ensemble.check_stored(committee, X, n_scores)
