"""Boosted trees as members of a ready-made committee."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._base.data.compact_rows import CompactRows
from ..._base.data.training_data import TrainingData
from ..._base.models.model import Model
from ..._base.parallel.tasks import Progress
from ..._base.stored import InconsistencyError
from ..._base.types import Split
from ..._boosting.gradient.booster import (
    BinnedColumns,
    Boosted,
    BoostingJob,
    BoostingSettings,
    boost_targets,
)
from ..._boosting.gradient.validation import boost_patiently
from ..._tables.encodings.binning import Bins
from ..problem import Problem
from ..settings import Overrides
from .base import N_REFITS, Candidate, Curve, Trained
from .tree_columns import column_outputs, count_columns, learn_bins, tree_codes
from .tree_member import TreeMember
from .tree_settings import TreeHyperparameters, choose_kinds

MAX_SCORES = 256  # with more, trees are far slower than networks, and no better


@dataclass(frozen=True, kw_only=True)
class TreeCandidate(Candidate):
    """Trees of one kind. ``codes`` has the training rows, and then any to stop on."""

    hyperparameters: TreeHyperparameters
    bins: Bins
    codes: np.ndarray

    @classmethod
    def plan(cls, family: str, problem: Problem, overrides: Overrides) -> list[Self]:
        """Plan trees of each kind. Those with as many bins share their codes."""
        kinds = choose_kinds(problem.n_rows, problem.n_scores, overrides.effort)
        binned = {n: _binned(problem, n) for n in {kind.max_bins for kind in kinds}}
        candidates = []
        for kind in kinds:
            bins, codes = binned[kind.max_bins]
            candidate = cls(
                family=family,
                problem=problem,
                n_members=min(N_REFITS, len(problem.folds)),
                length=kind.n_rounds(overrides.n_epochs),
                hyperparameters=kind,
                bins=bins,
                codes=codes,
            )
            candidates.append(candidate)
        return candidates

    @staticmethod
    def unsupported_reason(problem: Problem) -> str | None:
        n_scores = problem.n_scores
        if n_scores > MAX_SCORES:
            return f"takes at most {MAX_SCORES} classes or targets, not {n_scores:,}"
        if n_scores > 1 and problem.data.n_classes and problem.signs.any():
            return (
                "can keep monotonic_cst only for two classes, as more cannot all rise"
            )
        return None

    def train(
        self, index: int, seed: int, seconds: float, progress: Progress
    ) -> Trained:
        places, columns = self._columns(index)
        data, split = self._rows(index, seed)
        settings = self._settings(seed, stops=len(split[1]) > 0)
        if not data.n_classes:  # a log link cannot start from a fold of zeros
            is_zero = ~data.y[split[0]].any(axis=0)
            if is_zero.any():
                data = replace(data, y=data.y + 1e-6 * is_zero)
        deadline = time.monotonic() + seconds
        job = BoostingJob(columns, data, split, settings, progress, deadline)
        models, reason = boost_targets(job, boost_one=boost_patiently)
        for model in models:
            model.trees.tests[..., 0] = places[model.trees.tests[..., 0]]
        member = TreeMember(models, self.bins)
        return Trained(member, reason, member.n_iter_, best_length=member.n_iter_)

    def _columns(self, index: int) -> tuple[np.ndarray, BinnedColumns]:
        """Return the columns that a member's fold reads, and their places among all."""
        X = self.problem.data.X
        outputs = column_outputs(X)
        places = np.flatnonzero(np.isin(outputs, self.fold(index).features))
        if not len(places):  # then the trees are constants
            blank = np.zeros((1, self.codes.shape[1]), np.uint8)
            return np.zeros(1, int), BinnedColumns(
                blank, np.zeros(1, bool), np.zeros(1, "i1")
            )
        codes = self.codes if len(places) == len(outputs) else self.codes[places]
        signs = self.problem.signs[outputs[places]]
        return places, BinnedColumns(codes, places < X.codes.shape[1], signs)

    def _rows(self, index: int, seed: int) -> tuple[TrainingData, Split]:
        """Return the targets and weights of all the codes, and a member's rows."""
        data, rows = self.problem.data, self.fold(index).rows
        held_out = self.stopping_rows(index, seed)
        if self.problem.recency is not None:
            weights = data.relative_weights
            weights[rows] *= self.problem.recency[rows]
            data = replace(data, weights=weights)
        if (given := data.validation) is not None:
            return data.joined_targets(given), (rows, len(data) + given.present)
        return data, (rows, rows[:0] if held_out is None else held_out)

    def _settings(self, seed: int, stops: bool) -> BoostingSettings:
        problem, chosen = self.problem, self.hyperparameters
        return BoostingSettings(
            loss=problem.loss_name,
            loss_parameter=problem.loss_parameter,
            growth=chosen.growth,
            learning_rate=chosen.learning_rate,
            max_rounds=self.length,
            patience=chosen.patience if stops else None,
            seed=seed,
        )

    @staticmethod
    def curves(model: Model) -> list[Curve]:
        assert isinstance(model, TreeMember)
        return list(map(_curve, model.models))

    @staticmethod
    def check_member(
        model: Model,
        parameters: Mapping[str, object] | None,
        like: CompactRows,
        n_classes: int,
        n_scores: int,
    ) -> None:
        if not isinstance(model, TreeMember):
            raise InconsistencyError("a member has no trees")
        if n_values := like.values.shape[1]:
            model.bins.check_stored(n_values)
        model.check_stored(count_columns(like), n_scores)


def _curve(model: Boosted) -> Curve:
    rounds = np.arange(1, len(model.curves) + 1)
    training, held_out = model.curves.T
    if np.isnan(held_out).all():
        return Curve(rounds, training, is_held_out=False)
    return Curve(rounds, held_out, is_held_out=True)


def _binned(problem: Problem, max_bins: int) -> tuple[Bins, np.ndarray]:
    bins, codes = learn_bins(problem, max_bins)
    if (given := problem.data.validation) is not None:
        codes = np.hstack([codes, tree_codes(bins, given.X)])
    return bins, codes
