"""Boosted trees as members of a ready-made committee."""

import math
import time
from collections.abc import Mapping, Sequence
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
    boost,
    boost_targets,
)
from ..._boosting.gradient.validation import boost_patiently, least_rounds
from ..._tables.encodings.binning import Bins
from ..._tables.schema import Schema
from ..derived.columns import (
    CLEAR_SCORE,
    NO_DERIVED_COLUMNS,
    NOTHING,
    ColumnSearch,
    DerivedColumns,
    Findings,
)
from ..derived.residuals import with_a_mean
from ..problem import Problem
from ..settings import Overrides, choose_refits
from .base import Candidate, Curve, Stages, Trained
from .tree_columns import (
    column_outputs,
    count_columns,
    fold_columns,
    learn_bins,
    tree_codes,
)
from .tree_member import TreeMember
from .tree_settings import TreeHyperparameters, choose_kinds

MAX_SCORES = 256  # with more, trees are far slower than networks, and no better
USUAL_ROUNDS, MOST_FACTOR = 400, 2.5  # by which shorter members get more refits
STAGE_RATIO = 1.1  # from one round that the folds compare to the next
MORE_ROUNDS = 1.1  # that all the rows can bear, as a factor on the folds' best


@dataclass(frozen=True, kw_only=True)
class TreeCandidate(Candidate):
    """Trees of one kind. ``codes`` has the training rows, and then any to stop on.

    Refits have ``lengths``: the rounds for each target. Member 0 derives the columns of
    ``findings``, which are those of the first fold.
    """

    hyperparameters: TreeHyperparameters
    bins: Bins
    codes: np.ndarray
    lengths: Sequence[int] = ()
    findings: Findings = NOTHING

    @classmethod
    def plan(cls, family: str, problem: Problem, overrides: Overrides) -> list[Self]:
        """Plan trees of each kind. Those with as many bins share their codes."""
        is_read = np.isin(column_outputs(problem.data.X), problem.folds[0].features)
        shape = problem.n_rows, max(int(is_read.sum()), 1), problem.n_scores
        kinds = choose_kinds(*shape, overrides.effort, problem.is_ample)
        binned = {n: learn_bins(problem, n) for n in {kind.max_bins for kind in kinds}}
        candidates = [
            cls(
                family=family,
                kind=kind.name,
                problem=problem,
                n_refits=round(
                    MOST_FACTOR * choose_refits(len(problem.data), overrides)
                ),
                length=kind.n_rounds(overrides.n_epochs),
                hyperparameters=kind,
                bins=binned[kind.max_bins][0],
                codes=binned[kind.max_bins][1],
            )
            for kind in kinds
        ]
        deriving = [one for one in candidates if one.hyperparameters.derives]
        found = deriving[0]._search(0, 0, overrides.deadline).find()
        return [
            replace(one, findings=found)
            for one in candidates
            if found.best_score > CLEAR_SCORE or not one.hyperparameters.derives
        ]

    def _search(self, index: int, seed: int, deadline: float) -> ColumnSearch:
        problem, (places, columns) = self.problem, self._columns(index)
        assert problem.sources is not None
        sources = problem.sources[column_outputs(problem.data.X)[places]]
        return ColumnSearch(problem, self.fold(index), columns, sources, seed, deadline)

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
        deadline = time.monotonic() + seconds
        (places, columns), derived = self._columns(index), NO_DERIVED_COLUMNS
        if self.hyperparameters.derives:
            derived, columns = self._derive(index, seed, deadline)
            places = np.append(places, len(self.codes) + np.arange(len(derived)))
        data, split = self._rows(index, seed)
        data = with_a_mean(data, split[0])
        settings = self._settings(seed, stops=len(split[1]) > 0)
        job = BoostingJob(columns, data, split, settings, progress, deadline)
        models, stages, reason = self._boost(job, index)
        flags = self.problem.data.X.layout.flags
        member = TreeMember(models, self.bins, flags, derived)
        member = replace(member, models=member.with_columns(places))
        member = member.without_unused(len(self.codes))
        return Trained(member, reason, member.n_iter_, stages)

    def _derive(
        self, index: int, seed: int, deadline: float
    ) -> tuple[DerivedColumns, BinnedColumns]:
        """Return a member's derived columns, and its fold's columns with theirs appended."""
        search = self._search(index, seed, deadline)
        derived, codes = search.derive(search.find() if index else self.findings)
        return derived, search.columns.with_numbers(codes)

    def _boost(
        self, job: BoostingJob, index: int
    ) -> tuple[list[Boosted], list[Stages], str]:
        """Boost each target for its length, or else to its best on the held-out rows."""
        lengths, stages = list(self.lengths), []

        def boost_one(own: BoostingJob, _: Boosted | None) -> tuple[Boosted, str]:
            if not len(own.split[1]):
                return boost(own.for_rounds(lengths.pop(0)) if lengths else own, None)
            model, reason = boost_patiently(own, None)
            n_least = min(least_rounds(own, own.split[1]), len(model.trees))
            stages.append(self._stages(model, own, n_least, index))
            n_best = n_least + int(model.curves[n_least - 1 :, 1].argmin())
            return model.first(n_best), reason

        models, reason = boost_targets(job, boost_one=boost_one)
        return models, [] if reason == "max_time" else stages, reason

    def _stages(
        self, model: Boosted, job: BoostingJob, n_least: int, index: int
    ) -> Stages:
        n_rounds = len(model.trees)
        powers = np.arange(math.ceil(math.log(n_rounds, STAGE_RATIO)) + 1)
        steps = np.unique((STAGE_RATIO**powers).astype(int).clip(n_least, n_rounds))
        curve = Curve(steps, model.curves[steps - 1, 1], is_held_out=True)
        if not self.keeps_answers(index, len(steps)):
            return Stages(curve, None)
        codes = job.columns.codes.take(job.split[1], axis=1)
        scores = np.array(list(model.uncorrected().staged_scores(codes, steps)))
        return Stages(curve, list(model.loss.inverse_link(scores).astype(np.float32)))

    def count_refits(self, weight: float, lengths: Sequence[int]) -> int:
        """Give more to trees that stop early, which are cheap, and differ most by chance."""
        factor = math.sqrt(USUAL_ROUNDS / max(lengths, default=USUAL_ROUNDS))
        share = min(max(factor, 1) / MOST_FACTOR, 1)
        return super().count_refits(share * weight, lengths)

    def _for_lengths(self, lengths: Sequence[int]) -> Self:
        lengths = [min(math.ceil(MORE_ROUNDS * n), self.length) for n in lengths]
        return replace(self, lengths=lengths, length=max(lengths))

    @property
    def shared(self) -> Bins:
        return self.bins

    def sharing(self, shared: object) -> Self:
        assert isinstance(shared, Bins)
        data = self.problem.data
        tables = [data.X] if data.validation is None else [data.X, data.validation.X]
        codes = np.hstack([tree_codes(shared, X.layout.flags, X) for X in tables])
        return replace(self, bins=shared, codes=codes)

    def _columns(self, index: int) -> tuple[np.ndarray, BinnedColumns]:
        """Return the columns that a member's fold reads, and their places among all."""
        fold = self.fold(index)
        features = fold.features
        if self.hyperparameters.reads_idle:
            features = np.append(features, fold.idle)
        return fold_columns(self.problem, self.codes, features)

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
            restores_best=False,  # since other folds may favour a later round
        )

    @staticmethod
    def curves(model: Model) -> list[Curve]:
        assert isinstance(model, TreeMember)
        return list(map(_curve, model.models))

    @staticmethod
    def derived_gains(model: Model, schema: Schema) -> dict[tuple[str, str], float]:
        assert isinstance(model, TreeMember)
        return model.derived_gains(schema)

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
        model.check_stored(count_columns(like) + len(model.derived), n_scores)
        model.check_reading(like)


def _curve(model: Boosted) -> Curve:
    rounds = np.arange(1, len(model.curves) + 1)
    training, held_out = model.curves.T
    if np.isnan(held_out).all():
        return Curve(rounds, training, is_held_out=False)
    return Curve(rounds, held_out, is_held_out=True)
