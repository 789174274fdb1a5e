"""Boosted trees that read the encoder's outputs, alone and together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..._base.data.compact_rows import CompactRows
from ..._base.models.attributions import Attributions
from ..._base.models.ensemble import Ensemble
from ..._base.models.model import Explaining, Model
from ..._base.parallel.tasks import count_workers, map_on_threads
from ..._base.stored import expect, record
from ..._boosting.gradient.booster import Boosted, BoostedTargets
from ..._core.boosting.tree_sums import TreeSums
from ..._tables.encodings.binning import Bins
from ..._trees.boosted.complete import MIN_TASK_ROWS, TASK_WORK
from .tree_columns import column_outputs, count_columns, tree_codes


@record
@dataclass(frozen=True, eq=False)
class TreeMember(Model[CompactRows]):
    """Boosted trees for the classes, or for each target, and the bins of their values."""

    models: list[Boosted]
    bins: Bins

    @classmethod
    def ensemble(cls, models: Sequence[Self]) -> Ensemble[CompactRows]:
        """Gather members, to bin the rows once if they share their bins."""
        first = models[0].bins
        share_bins = all(
            np.array_equal(member.bins.thresholds, first.thresholds)
            and np.array_equal(member.bins.starts, first.starts)
            for member in models
        )
        return BinnedEnsemble(models) if share_bins else Ensemble(models)

    @property
    def n_iter_(self) -> int:
        """The most rounds that it keeps."""
        return max(len(model.trees) for model in self.models)

    def scores(self, rows: CompactRows, n_threads: int = 1) -> np.ndarray:
        """Return rows x scores."""
        return BinnedEnsemble([self]).scores(rows, n_threads)[0]

    def predict(self, rows: CompactRows, n_threads: int = 1) -> np.ndarray:
        """Return probabilities or means, as rows x outputs."""
        return self.models[0].loss.inverse_link(self.scores(rows, n_threads))

    def contributions(self, rows: CompactRows, how: Explaining) -> Attributions:
        """Return the Shapley values of the raw scores."""
        how = how._replace(sources=how.sources[column_outputs(rows)])
        codes = tree_codes(self.bins, rows)
        return BoostedTargets(self.models).contributions(codes, how)

    def check_stored(self, n_inputs: int, n_outputs: int) -> None:
        """Refuse damaged trees. A category is one of their inputs, whatever its levels."""
        expect(len(self.models) in (1, n_outputs), "a member lacks an output")
        for model in self.models:
            model.check_stored(n_inputs, n_outputs // len(self.models))


@dataclass(frozen=True, eq=False)
class BinnedEnsemble(Ensemble[CompactRows]):
    """Members with the same bins, which score in one pass over ``n_columns`` of codes."""

    models: Sequence[TreeMember]
    n_columns: int | None = None

    def prepared_for(self, like: CompactRows) -> "BinnedEnsemble":
        """Say how many columns there will be, so that the trees are checked only once."""
        return BinnedEnsemble(self.models, count_columns(like))

    def scores(self, rows: CompactRows, n_jobs: int | None = 1) -> np.ndarray:
        """Return members x rows x scores."""
        if self.n_columns is None:
            return self.prepared_for(rows).scores(rows, n_jobs)
        n_rows, bins = len(rows), self.models[0].bins
        sums, step = self._sums, self._rows_per_task
        out = np.empty((len(self.models), n_rows, self._n_scores))
        if n_rows <= step:
            sums.fill(tree_codes(bins, rows), out)
            return out

        def fill(first: int) -> None:
            block = slice(first, first + step)
            sums.fill(tree_codes(bins, rows, block), out[:, block])

        map_on_threads(fill, range(0, n_rows, step), count_workers(n_jobs))
        return out

    @cached_property
    def _sums(self) -> TreeSums:
        assert self.n_columns is not None
        return TreeSums([member.models for member in self.models], self.n_columns)

    @cached_property
    def _n_scores(self) -> int:
        return sum(len(model.start) for model in self.models[0].models)

    @cached_property
    def _rows_per_task(self) -> int:
        work = sum(
            len(model.trees) * len(model.start)
            for member in self.models
            for model in member.models
        )
        return max(TASK_WORK // max(work, 1), MIN_TASK_ROWS)
