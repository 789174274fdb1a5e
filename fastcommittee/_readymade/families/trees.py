"""Boosted trees as members of a ready-made committee."""

import time
from dataclasses import dataclass, replace

import numpy as np

from ..._base.data.training_data import TrainingData
from ..._base.parallel.tasks import Progress
from ..._base.types import Split
from ..._boosting.gradient.booster import BinnedColumns, BoostingSettings, boost_targets
from ..._tables.encodings.binning import Bins
from ..problem import Problem
from ..settings import Overrides
from .base import N_REFITS, Candidate, Trained
from .tree_columns import column_outputs, learn_bins, tree_codes
from .tree_ensemble import TreeEnsemble, TreeMember
from .tree_settings import TreeStyle, choose_styles

MAX_SCORES = 256  # with more, trees are far slower than networks, and no better


@dataclass(frozen=True)
class TreeCandidate(Candidate):
    """Trees of one style. ``codes`` has the training rows, and then any to stop on."""

    style: TreeStyle
    bins: Bins
    codes: np.ndarray

    def train(
        self, index: int, seed: int, seconds: float, progress: Progress
    ) -> Trained:
        places, columns = self._columns(index)
        data, split = self._rows(index, seed)
        settings = self._settings(seed, stops=len(split[1]) > 0)
        if not data.n_classes:  # a log link cannot start from a fold of zeros
            is_zero = ~data.y[split[0]].any(axis=0)
            data = replace(data, y=data.y + 1e-6 * is_zero) if is_zero.any() else data
        deadline = time.monotonic() + seconds
        models, reason = boost_targets(
            columns, data, split, settings, progress, deadline=deadline
        )
        for model in models:
            model.trees.tests[..., 0] = places[model.trees.tests[..., 0]]
        member = TreeMember(models)
        return Trained(member, member.n_iter_, reason)

    def ensemble(self, members: list[TreeMember]) -> TreeEnsemble:
        return TreeEnsemble(self.family, members, self.bins)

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
        problem, style = self.problem, self.style
        return BoostingSettings(
            loss=problem.loss_name,
            loss_parameter=problem.loss_parameter,
            growth=style.growth,
            learning_rate=style.learning_rate,
            max_rounds=self.length,
            patience=style.patience if stops else None,
            seed=seed,
        )


def candidates(problem: Problem, overrides: Overrides) -> list[Candidate]:
    """Plan trees of each style. Those with as many bins share their codes."""
    styles = choose_styles(problem.n_rows, problem.n_scores, overrides.effort)
    binned = {n: _binned(problem, n) for n in {style.max_bins for style in styles}}
    planned = "trees", problem, min(N_REFITS, len(problem.folds)), 0
    return [
        TreeCandidate(
            *planned, style.n_rounds(overrides.n_epochs), style, *binned[style.max_bins]
        )
        for style in styles
    ]


def _binned(problem: Problem, max_bins: int) -> tuple[Bins, np.ndarray]:
    bins, codes = learn_bins(problem, max_bins)
    if (given := problem.data.validation) is not None:
        codes = np.hstack([codes, tree_codes(bins, given.X)])
    return bins, codes


def unsupported_reason(problem: Problem) -> str | None:
    """Say why trees cannot learn a problem."""
    if problem.n_scores > MAX_SCORES:
        return (
            f"takes at most {MAX_SCORES} classes or targets, not {problem.n_scores:,}"
        )
    if problem.n_scores > 1 and problem.data.n_classes and problem.signs.any():
        return "can keep monotonic_cst only for two classes, as more cannot all rise"
    return None
