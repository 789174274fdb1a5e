"""Boosted trees as members of a ready-made committee."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.compact_rows import CompactRows
from ..._base.data import TrainingData
from ..._base.folds import Split
from ..._base.losses import Loss
from ..._base.parallel import Progress, count_workers
from ..._base.stored import expect, record
from ..._boosting.booster import Boosted, BoostingSettings, Columns, boost
from ..._tables.binning import Bins
from ..problem import Problem
from ..settings import Wishes
from .base import Candidate, Ensemble, Trained
from .tree_columns import column_outputs, learn_bins, tree_codes
from .tree_settings import TreeStyle, choose_styles

MAX_SCORES = 256  # with more, trees are far slower than networks, and no better
N_REFITS = 3  # members that train on all the rows, under time_feature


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
        targets, began = data.y.reshape(len(data), -1).T, time.monotonic()
        models, reasons = [], set()
        for n_done, y in enumerate(targets, 1):
            deadline = began + seconds * n_done / len(targets)
            model, reason = boost(
                columns,
                replace(data, y=y),
                split,
                settings,
                progress if n_done == len(targets) else progress.quiet(),
                deadline=deadline,
            )
            model.trees.tests[..., 0] = places[model.trees.tests[..., 0]]
            models.append(model)
            reasons.add(reason)
        member = TreeMember(models)
        return Trained(
            member, member.n_iter_, max(reasons)
        )  # "max_time" is the greatest

    def ensemble(self, members: list[Any]) -> TreeEnsemble:
        return TreeEnsemble(self.family, members, self.bins)

    def _columns(self, index: int) -> tuple[np.ndarray, Columns]:
        """Return the columns that a member's fold reads, and their places among all."""
        X = self.problem.data.X
        outputs = column_outputs(X)
        places = np.flatnonzero(np.isin(outputs, self.fold(index).features))
        if not len(places):  # then the trees are constants
            blank = np.zeros((1, self.codes.shape[1]), np.uint8)
            return np.zeros(1, int), Columns(
                blank, np.zeros(1, bool), np.zeros(1, "i1")
            )
        codes = self.codes if len(places) == len(outputs) else self.codes[places]
        signs = self.problem.signs[outputs[places]]
        return places, Columns(codes, places < X.codes.shape[1], signs)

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


def candidates(problem: Problem, wishes: Wishes) -> list[Candidate]:
    """Plan trees of each style. Those with as many bins share their codes."""
    styles = choose_styles(problem.n_rows, problem.n_scores, wishes.effort)
    binned = {n: _binned(problem, n) for n in {style.max_bins for style in styles}}
    planned = "trees", problem, min(N_REFITS, len(problem.folds)), 0
    return [
        TreeCandidate(*planned, style.n_rounds, style, *binned[style.max_bins])
        for style in styles
    ]


def _binned(problem: Problem, max_bins: int) -> tuple[Bins, np.ndarray]:
    bins, codes = learn_bins(problem, max_bins)
    if (given := problem.data.validation) is not None:
        codes = np.hstack([codes, tree_codes(bins, given.X)])
    return bins, codes


def obstacle(problem: Problem) -> str | None:
    """Say why trees cannot learn a problem."""
    if problem.n_scores > MAX_SCORES:
        return (
            f"takes at most {MAX_SCORES} classes or targets, not {problem.n_scores:,}"
        )
    if problem.n_scores > 1 and problem.data.n_classes and problem.signs.any():
        return "can keep monotonic_cst only for two classes, as more cannot all rise"
    return None
