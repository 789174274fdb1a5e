"""Trees as members. They grow on one binned table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from ..._base.data.plan import Member
from ..._base.data.training_data import TrainingData
from ..._base.models.ensemble import Transform
from ..._base.parallel.tasks import Progress, count_workers, run_tasks
from ..._base.trainer import Round
from ..members import LeafTrainer
from .estimators import BaseTree
from .grower import TreeGrower
from .model import TreeModel


def _grow_member(
    shared: tuple[TreeGrower, np.ndarray | None], member: Member, progress: Progress
) -> TreeModel:
    """Grow a member's tree. A row drawn twice weighs twice as much."""
    (grower, weights), selection = shared, member.select()
    weights = selection.counted_weights(weights, grower.table.codes.shape[1])
    tree = grower.grow(weights, selection.features, member.seed, progress)
    progress.advance(1)
    return tree


class TreeTrainer(LeafTrainer):
    """Bins the table once, and grows trees on it on threads."""

    model_class = TreeModel

    def __init__(
        self, estimator: BaseTree, data: TrainingData, n_jobs: int | None
    ) -> None:
        super().__init__(estimator, data, n_jobs)
        self.grower = TreeGrower(
            estimator._settings(), self.data, count_workers(n_jobs)
        )

    @classmethod
    def for_boosting(
        cls, estimator: BaseTree, data: TrainingData, n_jobs: int | None
    ) -> Self:
        """Prepare for rounds. The data's weights place the bins, and no more."""
        data = replace(data, weights=None, draw_weights=data.weights)
        return cls(estimator, data, n_jobs)

    def fit(self, plan: Sequence[Member], verbose: int = 0) -> list[TreeModel]:
        """Return a tree for each entry of the plan."""
        shared = self.grower, self.data.weights
        n_jobs = self.n_jobs if len(plan) > 1 else 1
        with Progress(len(plan), "member", verbose) as progress:
            return run_tasks(_grow_member, shared, plan, n_jobs, progress, lambda _: 1)

    def boost(
        self,
        member: Member,
        shares: np.ndarray,
        resamples: bool,
        transform: Transform | None,
    ) -> Round:
        """Work on the tree's values, so that no matrix of rows x classes is made."""
        tree, y = self.fit_round(member, shares, resamples), self.data.y
        assert isinstance(tree, TreeModel)
        values = tree.leaf_values
        places = tree.value_places(self.data.X.matrix, count_workers(self.n_jobs))
        wrong = (values.argmax(axis=1)[places] != y).astype(np.float64)
        losses = wrong if transform is None else -transform(values)[places, y]
        return Round(tree, float((shares * wrong).sum()), losses)
