"""Fitted boosted trees that predict together."""

from dataclasses import dataclass, replace

import numpy as np

from ..._base.data.compact_rows import CompactRows
from ..._base.losses import Loss
from ..._base.models.attributions import Attributions, weighted_sum
from ..._base.models.model import Explaining
from ..._base.parallel.tasks import count_workers, map_on_threads
from ..._base.stored import expect, record
from ..._boosting.gradient.booster import Boosted, BoostedTargets
from ..._core.arrays import mean_in_order
from ..._core.boosting.tree_sums import TreeSums
from ..._tables.encodings.binning import Bins
from ..._trees.boosted.complete import MIN_TASK_ROWS, TASK_WORK
from .base import Curve, Ensemble, Runner
from .tree_columns import column_outputs, tree_codes


@record
@dataclass(frozen=True)
class TreeMember:
    """Boosted trees on the encoder's outputs: for the classes, or for each target."""

    models: list[Boosted]

    @property
    def n_iter_(self) -> int:
        """The most rounds that it keeps."""
        return max(len(model.trees) for model in self.models)

    def shares(
        self, codes: np.ndarray, players: np.ndarray, how: Explaining
    ) -> Attributions:
        """Return the Shapley values of the raw scores."""
        return BoostedTargets(self.models).contributions(
            codes, how._replace(sources=players)
        )


@record
@dataclass(frozen=True)
class TreeEnsemble(Ensemble):
    """Members that share their ``bins``, and whose raw scores are averaged."""

    members: list[TreeMember]
    bins: Bins

    def runner(self, X: CompactRows) -> Runner:
        models = [member.models for member in self.members]
        sums = TreeSums(models, X.codes.shape[1] + X.values.shape[1])
        n_scores = sum(len(model.start) for model in models[0])
        work = sum(
            len(model.trees) * len(model.start) for own in models for model in own
        )
        step = max(TASK_WORK // max(work, 1), MIN_TASK_ROWS)

        def run(X: CompactRows, n_jobs: int | None) -> np.ndarray:
            out = np.empty((len(models), n_rows := len(X), n_scores))
            if n_rows <= step:
                sums.fill(tree_codes(self.bins, X), out)
                return out

            def fill(first: int) -> None:
                rows = slice(first, first + step)
                sums.fill(tree_codes(self.bins, X, rows), out[:, rows])

            map_on_threads(fill, range(0, n_rows, step), count_workers(n_jobs))
            return out

        return run

    def answers(self, outputs: np.ndarray, loss: Loss) -> np.ndarray:
        return loss.inverse_link(outputs)

    def scores(self, outputs: np.ndarray, loss: Loss) -> np.ndarray:
        return mean_in_order(outputs)

    def shares(self, X: CompactRows, loss: Loss, how: Explaining) -> Attributions:
        codes, players = tree_codes(self.bins, X), how.sources[column_outputs(X)]
        parts = (member.shares(codes, players, how) for member in self.members)
        return weighted_sum(parts, [1 / len(self.members)] * len(self.members))

    def first(self, n_members: int) -> "TreeEnsemble":
        return replace(self, members=self.members[:n_members])

    def curves(self) -> list[Curve]:
        return [_curve(model) for member in self.members for model in member.models]

    def check_stored(self, committee: object, X: CompactRows, n_scores: int) -> None:
        n_values = X.values.shape[1]
        if n_values:
            self.bins.check_stored(n_values)
        expect(self.members, "it has no members")
        for member in self.members:
            expect(len(member.models) in (1, n_scores), "a member lacks an output")
            for model in member.models:
                n_columns = X.codes.shape[1] + n_values
                model.check_stored(n_columns, n_scores // len(member.models))


def _curve(model: Boosted) -> Curve:
    is_held_out = not np.isnan(model.curves[:, 1]).all()
    rounds = np.arange(1, len(model.curves) + 1)
    return Curve(rounds, model.curves[:, int(is_held_out)], is_held_out)
