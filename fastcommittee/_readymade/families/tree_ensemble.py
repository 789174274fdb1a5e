"""Fitted boosted trees that predict together."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.compact_rows import CompactRows
from ..._base.losses import Loss
from ..._base.parallel import count_workers
from ..._base.stored import expect, record
from ..._boosting.booster import Boosted
from ..._tables.binning import Bins
from .base import Ensemble
from .tree_columns import tree_codes


@record
@dataclass(frozen=True)
class TreeMember:
    """Boosted trees on the encoder's outputs: for the classes, or for each target."""

    models: list[Boosted]

    @property
    def n_iter_(self) -> int:
        """The most rounds that it keeps."""
        return max(len(model.trees) for model in self.models)

    def raw_scores(self, codes: np.ndarray, n_threads: int) -> np.ndarray:
        """Return rows x scores."""
        return np.hstack([model.raw_scores(codes, n_threads) for model in self.models])


@record
@dataclass(frozen=True)
class TreeEnsemble(Ensemble):
    """Members that share their ``bins``, and whose raw scores are averaged."""

    members: list[TreeMember]
    bins: Bins

    def outputs(self, X: CompactRows, n_jobs: int | None) -> np.ndarray:
        n_threads = count_workers(n_jobs)
        codes = tree_codes(self.bins, X, n_threads)
        return np.stack([one.raw_scores(codes, n_threads) for one in self.members])

    def answers(self, outputs: np.ndarray, loss: Loss) -> np.ndarray:
        return loss.inverse_link(outputs)

    def scores(self, outputs: np.ndarray, loss: Loss) -> np.ndarray:
        return outputs.mean(axis=0)

    def check_stored(self, committee: Any, X: CompactRows, n_scores: int) -> None:
        n_values = X.values.shape[1]
        if n_values:
            self.bins.check_stored(n_values)
        expect(self.members, "it has no members")
        for member in self.members:
            expect(len(member.models) in (1, n_scores), "a member lacks an output")
            for model in member.models:
                n_columns = X.codes.shape[1] + n_values
                model.check_stored(n_columns, n_scores // len(member.models))
