"""Boosted trees that read the encoder's outputs, alone and together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..._base.data.compact_rows import CompactRows
from ..._base.models.attributions import Attributions
from ..._base.models.ensemble import Ensemble
from ..._base.models.model import Explaining, Model
from ..._base.stored import expect, expect_array, record
from ..._boosting.gradient.booster import Boosted, BoostedTargets
from ..._core.boosting.tree_sums import TreeSums
from ..._tables.encodings.binning import Bins
from ..._tables.schema import Schema
from ..._trees.boosted.complete import CALL_WORK, MIN_TASK_ROWS
from ..derived.columns import DerivedColumns
from ..derived.parents import table_of
from .tree_columns import column_outputs, count_columns, tree_codes


@record
@dataclass(frozen=True, eq=False)
class TreeMember(Model[CompactRows]):
    """Boosted trees for the classes, or for each target.

    They test the `tree_codes` under ``bins`` and ``flags``, and then the derived columns.
    """

    models: list[Boosted]
    bins: Bins
    flags: np.ndarray
    derived: DerivedColumns

    @classmethod
    def ensemble(cls, models: Sequence[Self]) -> Ensemble[CompactRows]:
        """Gather members, to bin the rows once if they share their bins."""
        first = models[0]
        share_bins = all(
            np.array_equal(member.bins.thresholds, first.bins.thresholds)
            and np.array_equal(member.bins.starts, first.bins.starts)
            and np.array_equal(member.flags, first.flags)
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
        """Return the Shapley values of the raw scores.

        A derived column is a player of its own, whose value its parents then share.
        """
        n_columns, n_players = how.n_columns, how.n_columns + len(self.derived)
        sources = np.r_[how.sources[column_outputs(rows)], n_columns:n_players]
        how = how._replace(sources=sources, n_columns=n_players)
        codes = BinnedEnsemble([self]).codes(rows)
        found = BoostedTargets(self.models).contributions(codes, how)
        values = found.values[:, :n_columns]
        fields = table_of(rows[:0]).schema.fields
        for player, column in enumerate(self.derived.columns, n_columns):
            for parent in column.fields:
                share = found.values[:, player] / len(column.fields)
                values[:, fields[parent].place] += share
        return found._replace(values=values)

    def with_columns(self, places: np.ndarray) -> list[Boosted]:
        """Return copies of the models, which test column ``places[j]`` instead of j."""
        models = []
        for model in self.models:
            tests = model.trees.tests.copy()
            tests[..., 0] = places[tests[..., 0]]
            models.append(replace(model, trees=replace(model.trees, tests=tests)))
        return models

    def without_unused(self, n_encoded: int) -> Self:
        """Drop the derived columns that no tree tests. They follow so many others."""
        if not len(self.derived):
            return self
        is_used = np.arange(n_encoded + len(self.derived)) < n_encoded
        for model in self.models:
            is_used[model.trees.tests[..., 0]] = True
        models = self.with_columns(np.cumsum(is_used) - 1)
        return replace(
            self, models=models, derived=self.derived.only(is_used[n_encoded:])
        )

    def derived_gains(self, schema: Schema) -> dict[tuple[str, str], float]:
        """Return each derived column's share of the trees' gain, by its name and kind."""
        gains = np.zeros(len(self.derived))
        if len(gains):
            # The last derived column is tested, so the counts reach it.
            width = 1 + max(model.trees.tests[..., 0].max() for model in self.models)
            totals = np.sum([one.trees.gain_by_column(width) for one in self.models], 0)
            gains = totals[-len(gains) :] / (totals.sum() or 1)
        shares: dict[tuple[str, str], float] = {}
        for column, gain in zip(self.derived.columns, gains.tolist(), strict=True):
            key = column.name(schema), column.kind
            shares[key] = shares.get(key, 0) + gain
        return shares

    def check_reading(self, like: CompactRows) -> None:
        """Refuse a member from a file, unless it can make its codes of such rows."""
        if n_values := like.values.shape[1]:
            self.bins.check_stored(n_values)
        flags = expect_array(self.flags, "flags", "i", None, 2)
        expect(((flags >= 0) & (flags < n_values)).all(), "a flag is out of range")
        self.derived.check_stored(table_of(like).schema)
        if len(self.derived):
            last = max(model.trees.tests[..., 0].max() for model in self.models)
            is_tested = last == count_columns(like) + len(self.derived) - 1
            expect(is_tested, "a derived column is not its trees'")

    def check_stored(self, n_inputs: int, n_outputs: int) -> None:
        """Refuse damaged trees. A category is one of their inputs, whatever its levels."""
        expect(len(self.models) in (1, n_outputs), "a member lacks an output")
        for model in self.models:
            model.check_stored(n_inputs, n_outputs // len(self.models))


def joined_columns(members: Sequence[TreeMember]) -> DerivedColumns:
    """Return the derived columns of all the members."""
    return DerivedColumns(
        [column for member in members for column in member.derived.arithmetic],
        [column for member in members for column in member.derived.crosses],
    )


def on_joined_columns(
    members: Sequence[TreeMember], n_encoded: int
) -> list[list[Boosted]]:
    """Return the members' models, for codes in which the `joined_columns` follow so many."""
    columns = joined_columns(members).columns
    places = {column: place for place, column in enumerate(columns, n_encoded)}
    joined = []
    for member in members:
        own = [*range(n_encoded), *map(places.get, member.derived.columns)]
        is_moved = len(own) > n_encoded
        joined.append(member.with_columns(np.array(own)) if is_moved else member.models)
    return joined


@dataclass(frozen=True, eq=False)
class BinnedEnsemble(Ensemble[CompactRows]):
    """Members with the same bins, which score in one pass over the rows.

    They share ``n_columns`` of codes, after which come their `joined_columns`.
    """

    models: Sequence[TreeMember]
    n_columns: int | None = None

    def prepared_for(self, like: CompactRows) -> "BinnedEnsemble":
        """Say how many columns there will be, so that the trees are checked only once."""
        return BinnedEnsemble(self.models, count_columns(like))

    def scores(self, rows: CompactRows, n_jobs: int | None = 1) -> np.ndarray:
        """Return members x rows x scores. The committee shares its rows among threads."""
        if self.n_columns is None:
            return self.prepared_for(rows).scores(rows, n_jobs)
        out = np.empty((len(self.models), len(rows), self._n_scores))
        step = self._rows_per_call  # Ctrl-C is seen only between calls
        if len(rows) <= step:
            self._sums.fill(self.codes(rows), out)
            return out
        for first in range(0, len(rows), step):
            block = slice(first, first + step)
            self._sums.fill(self.codes(rows[block]), out[:, block])
        return out

    def codes(self, X: CompactRows) -> np.ndarray:
        """Return columns x rows."""
        first = self.models[0]
        codes = tree_codes(first.bins, first.flags, X)
        if not len(self._derived):
            return codes
        return np.concatenate([codes, self._derived.codes(table_of(X))])

    @cached_property
    def _derived(self) -> DerivedColumns:
        return joined_columns(self.models)

    @cached_property
    def _sums(self) -> TreeSums:
        assert self.n_columns is not None
        members = on_joined_columns(self.models, self.n_columns)
        return TreeSums(members, self.n_columns + len(self._derived))

    @cached_property
    def _n_scores(self) -> int:
        return sum(len(model.start) for model in self.models[0].models)

    @cached_property
    def _rows_per_call(self) -> int:
        work = sum(
            len(model.trees) * len(model.start)
            for member in self.models
            for model in member.models
        )
        return max(CALL_WORK // max(work, 1), MIN_TASK_ROWS)
