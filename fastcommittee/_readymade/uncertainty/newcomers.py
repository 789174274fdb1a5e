"""Measuring the blend's errors on entities that it has never seen."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._base.checks.weights import limited
from ..._base.data.training_data import TrainingData
from ..._base.parallel.tasks import Progress
from ..._base.types import Split
from ..._tables.schema import Columns
from ..blend import Subcommittee
from ..encoded import EncodedTable
from ..families import like_one_of
from ..families.base import Candidate
from ..model import CommitteeModel
from ..problem import Problem
from ..selection.budget import Clock
from ..selection.out_of_fold import OutOfFold
from ..selection.race import Outcome
from ..selection.schedule import Schedule
from .entities import Entities, EntityKey

ENOUGH_ENTITIES = 300  # whose errors tell a coverage to about two points
LEAST_PARTS, MOST_PARTS = 3, 10  # that the entities are dealt into
# With no more of the held-out rows, the folds already test new entities.
FEW_KNOWN = 0.1
# With fewer rows of known entities, all the held-out rows stand for them.
LEAST_KNOWN = 40

# Encodes the table again for other folds, and plans the candidates on those.
Replan = Callable[[list[Split]], tuple[EncodedTable, Sequence[Candidate]]]


class Cohort(NamedTuple):
    """Held-out rows that stand for later ones. With ``entities`` they are of new ones."""

    held: OutOfFold
    entities: Entities | None = None

    def weights(self, data: TrainingData) -> np.ndarray:
        """Weight the rows so that no row decides, nor a large entity among the new ones."""
        weights = data.relative_weights[self.held.rows]
        if self.entities is not None:
            codes = self.entities.codes[self.held.rows]
            weights /= np.bincount(codes)[codes]
        return limited(weights / weights.max())


class Probing(NamedTuple):
    """What it takes to train members like those of a blend on other folds.

    ``level_weights`` are as in `Prepared`.
    """

    columns: Columns
    problem: Problem
    outcome: Outcome
    replan: Replan
    seed: int
    clock: Clock
    n_jobs: int | None
    level_weights: dict[int, np.ndarray]


def form_cohorts(kinds: list[Entities], probing: Probing) -> list[Cohort]:
    """Return the cohort of known entities, and then one for the new ones of each kind.

    The folds may have held out enough entities whole by chance. If not, probes do.
    """
    held = probing.outcome.held
    cohorts, is_known = [], np.ones(len(held.rows), bool)
    for entities in kinds:
        codes = entities.codes
        is_new = _are_unseen(entities, probing, held)
        if (is_known & ~is_new).mean() <= FEW_KNOWN:
            continue
        new: OutOfFold | None = held.on(held.rows[is_new])
        if len(np.unique(codes[held.rows[is_new]])) < ENOUGH_ENTITIES:
            new = _probe(codes, probing)
        if new is not None:
            cohorts.append(Cohort(new, entities))
            is_known &= ~is_new
    # A row that is new in several ways belongs to the last of them: the hardest.
    cohorts.sort(key=lambda one: _mean_loss(probing.problem, one.held))
    if np.count_nonzero(is_known) >= LEAST_KNOWN:
        held = held.on(held.rows[is_known])
    return [Cohort(held), *cohorts]


def cohorts_of(keys: list[EntityKey], columns: Columns) -> np.ndarray:
    """Return the place of each later row's cohort."""
    places = np.zeros(columns.n_rows, np.intp)
    for place, key in enumerate(keys, 1):
        places[key.are_new(columns)] = place
    return places


def _mean_loss(problem: Problem, held: OutOfFold) -> float:
    return float(problem.losses(held.rows, held.scores).mean())


def _are_unseen(entities: Entities, probing: Probing, held: OutOfFold) -> np.ndarray:
    """Mark the held-out rows whose members trained on no row of their entity."""
    codes, field, problem = entities.codes, entities.key.field, probing.problem
    if (weights := probing.level_weights.get(field)) is not None:
        levels = probing.columns.values[field][held.rows]
        return np.asarray((weights[levels] == 0) | (levels == len(weights) - 1))
    is_unseen = np.zeros(len(held.rows), bool)
    for index, fold in enumerate(problem.folds):
        own = held.folds == index
        is_unseen[own] = ~np.isin(codes[held.rows[own]], codes[fold.rows])
    return is_unseen


def _probe(codes: np.ndarray, probing: Probing) -> OutOfFold | None:
    """Train the blend's kinds of member without some entities, and score those.

    A probe stops on known entities, as the real members did, and so overfits as they do.
    """
    splits, scored = _probe_splits(codes, probing.problem, probing.seed)
    if not splits:
        return None
    encoded, planned = probing.replan(splits)
    candidates, weights = _like_the_blend(planned, probing.outcome)
    seconds, n_jobs = probing.clock.left() / 2, probing.n_jobs
    schedule = Schedule(candidates, probing.seed, seconds, n_jobs, Progress())
    schedule.train_up_to([len(splits)] * len(candidates))
    blend, found = probing.outcome.blend(), []
    for index, ((trained_on, _), rows) in enumerate(zip(splits, scored, strict=True)):
        done = [i for i, own in enumerate(schedule.finished) if len(own) > index]
        if not done:  # time ran out
            break
        parts = [
            Subcommittee.of(candidates[i], [schedule.finished[i][index].trained])
            for i in done
        ]
        probe = replace(blend, parts=parts, weights=weights[done] / weights[done].sum())
        model = CommitteeModel(
            encoded.encoding, probe, probing.problem.n_scores, {}, None
        )
        later = _as_later_rows(probing.columns, rows, trained_on)
        scores = np.concatenate(model.map_blocks(model.scores, later, n_jobs))
        found.append((rows, scores, np.full(len(rows), index)))
    rows, scores, folds = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(rows)
    return OutOfFold(rows[order], scores[order], folds[order])


def _probe_splits(
    codes: np.ndarray, problem: Problem, seed: int
) -> tuple[list[Split], list[np.ndarray]]:
    """Take a part of the entities out of each of the first folds, and list their rows."""
    sizes = np.bincount(codes)
    n_parts = int(np.clip(len(sizes) // ENOUGH_ENTITIES, LEAST_PARTS, MOST_PARTS))
    parts = np.random.default_rng(seed).permutation(len(sizes)) % n_parts
    parts[sizes > len(codes) / (2 * n_parts)] = -1  # no newcomer is like so large a one
    folds = [fold for fold in problem.folds if fold.held_out is not None]
    splits, scored = [], []
    for part in range(min(math.ceil(ENOUGH_ENTITIES * n_parts / len(sizes)), n_parts)):
        is_out, fold = parts[codes] == part, folds[part % len(folds)]
        trained_on, stopped_on = fold.rows, fold.held_out
        assert stopped_on is not None
        rows = np.flatnonzero(is_out).astype(np.int32)
        if problem.recency is not None:  # newcomers come later, too
            rows = stopped_on[is_out[stopped_on]]
        split = trained_on[~is_out[trained_on]], stopped_on[~is_out[stopped_on]]
        if min(len(rows), *map(len, split)) > 1:
            splits.append(split)
            scored.append(rows)
    return splits, scored


def _like_the_blend(
    planned: Sequence[Candidate], outcome: Outcome
) -> tuple[list[Candidate], np.ndarray]:
    """Return the candidates whose kinds count in the blend, and their weights there."""
    candidates, weights = [], []
    for entry in outcome.entries:
        if entry.weight > 0:
            own = entry.candidate
            candidates.append(like_one_of(planned, own.family, own.kind))
            weights.append(entry.weight)
    return candidates, np.array(weights)


def _as_later_rows(
    columns: Columns, rows: np.ndarray, trained_on: np.ndarray
) -> Columns:
    """Return some rows, in which any level that a probe did not train on is unknown."""
    later = columns.take(rows)
    for index, field in enumerate(columns.schema.fields):
        if (levels := field.categories()) is not None:
            is_seen = np.isin(later.values[index], columns.values[index][trained_on])
            later.values[index][~is_seen] = len(levels.labels)
    return later
