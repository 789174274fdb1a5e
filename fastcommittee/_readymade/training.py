"""From a raw table to a committee's model, and the held-out rows that judge it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._base.data.training_data import TrainingData
from .._base.parallel.tasks import Progress, count_task_workers, count_workers
from .._base.types import Split, TableLike
from .._tables.diagnostics.batches import LEAST_ROWS
from .._tables.encoder import TableEncoder, adopt_encoding
from .._tables.leaks import warn_of_leaks
from .._tables.schema import Columns
from .._tables.sources.table import Table
from .derived.parents import table_of
from .encoded import EncodedTable, encode, read_for_training
from .families.base import Candidate
from .importances import Moments, learn_overview
from .model import CommitteeModel
from .planning import CommitteeJob, Planner
from .problem import Problem
from .reports.reference import Reference, learn_reference
from .reports.summary import ShardReport
from .selection import splits
from .selection.budget import ENCODING_SHARE, Clock, affordable_members, fit_into_time
from .selection.race import Outcome, Resources, train_forward, train_on_folds
from .selection.trend_search import find_trend
from .settings import EFFORTS, choose_folds
from .uncertainty.entities import find_entities
from .uncertainty.newcomers import Cohort, Probing, form_cohorts

# The stages' shares of a progress bar.
READING, MEMBERS, FINISHING = 500, 9000, 500
WHOLE_FIT = READING + MEMBERS + FINISHING


class FitArguments(NamedTuple):
    """Those of ``fit`` that have an entry for each training row."""

    X: TableLike
    y: ArrayLike
    weights: ArrayLike | None
    groups: ArrayLike | None


class Prepared(NamedTuple):
    """The rows that there was time for, in each form that they took.

    Attributes
    ----------
    encoder : TableEncoder
    data, read, encoded
        The rows as they were given, read and encoded.
    typical : ndarray
        The rows that later ones are compared with.
    time_place : int or None
    level_weights : dict
        If the rows are only a sample: the weight of each level in all the training rows, by
        the index of its field.
    """

    encoder: TableEncoder
    data: TrainingData[Table]
    read: TrainingData[Columns]
    encoded: EncodedTable
    typical: np.ndarray
    time_place: int | None
    level_weights: dict[int, np.ndarray]


class TrainedCommittee(NamedTuple):
    """A model, and how it came about. ``data`` has the rows that there was time for."""

    encoder: TableEncoder
    model: CommitteeModel
    data: TrainingData[Table]
    encoded: EncodedTable
    problem: Problem
    outcome: Outcome
    cohorts: list[Cohort]
    moments: Moments
    reference: Reference
    time_place: int | None
    shards: ShardReport | None = None

    @property
    def table(self) -> Columns:
        """The rows of ``data`` as they were read."""
        return table_of(self.problem.data.X)


TrainCommittee = Callable[
    [TrainingData[Table], CommitteeJob, Sequence[int], Clock, Progress],
    TrainedCommittee,
]


def train_committee(
    whole: TrainingData[Table],
    job: CommitteeJob,
    seeds: Sequence[int],
    clock: Clock,
    progress: Progress,
) -> TrainedCommittee:
    """Encode the table, race the families, and try their blend on new entities."""
    fold_seed, probe_seed, member_seed = seeds
    progress.describe("reading the table")
    data, budget = fit_into_time(
        whole, job.targets_of, job.overrides, clock.limit, fold_seed
    )
    time_place = splits.find_time(data, job.time_feature)
    times = splits.read_times(data, time_place)
    data = splits.without_series(data, times)
    rows = _splits(data, job, times, fold_seed, clock.limit)
    targets = job.targets_of(data)
    encoder = job.encoder(budget.n_bins)
    read = read_for_training(encoder, data, targets, rows[0][0], job.owner)
    warn_of_leaks(read.X, read, known=time_place)

    recency, deadline = splits.recency(times), clock.deadline(ENCODING_SHARE)
    planner = Planner(job, budget.n_inputs, fold_seed, recency, deadline)
    encoded = planner.narrowed(encode(read, targets, rows, deadline))
    if time_place is not None and recency is not None and job.loss is not None:
        trend = find_trend(encoded, time_place, recency, job.loss, deadline)
        encoded = replace(encoded, trend=trend)
    candidates = planner.plan(encoded)
    clock.end("reading and encoding")
    progress.advance(READING)

    progress.describe("training the members")
    train = train_on_folds if times is None else train_forward
    resources = Resources(clock.for_training(), job.n_jobs, progress, MEMBERS)
    outcome = train(candidates, member_seed, resources)
    progress.describe("measuring the errors")
    typical = candidates[0].problem.data.present
    prepared = Prepared(encoder, data, read, encoded, typical, time_place, {})
    return finish_committee(prepared, planner, outcome, probe_seed, clock)


def finish_committee(
    prepared: Prepared, planner: Planner, outcome: Outcome, seed: int, clock: Clock
) -> TrainedCommittee:
    """Make a model of the members, and try their blend on new entities."""
    encoder, data, read, encoded, typical, time_place, level_weights = prepared
    problem, n_jobs = outcome.entries[0].candidate.problem, planner.job.n_jobs
    reference = learn_reference(read.X, typical)
    model, moments = _model(
        encoded, problem, outcome, reference, clock.left() / 4, n_jobs
    )
    adopt_encoding(encoder, model.encoding)
    clock.end("members")

    def replan(rows: list[Split]) -> tuple[EncodedTable, list[Candidate]]:
        again = planner.narrowed(encode(read, encoded.targets, rows, planner.deadline))
        again = replace(again, trend=encoded.trend)
        return again, planner.plan(again)

    assert model.overview is not None
    importances = model.overview.importances
    kinds = find_entities(read.X, encoded.targets, importances, problem, outcome.held)
    probing = Probing(
        read.X, problem, outcome, replan, seed, clock, n_jobs, level_weights
    )
    cohorts = form_cohorts(kinds, probing)
    return TrainedCommittee(
        encoder,
        model,
        data,
        encoded,
        problem,
        outcome,
        cohorts,
        moments,
        reference,
        time_place,
    )


def _splits(
    data: TrainingData,
    job: CommitteeJob,
    times: np.ndarray | None,
    seed: int,
    seconds: float,
) -> list[Split]:
    """Return the user's splits, periods or shuffled folds, and last any for refits."""
    if callable(job.folds):
        return splits.with_whole(job.folds(data))
    if times is not None:
        return splits.forward_splits(data, times, job.folds or splits.N_PERIODS)
    n_folds = job.folds or choose_folds(len(data), job.overrides)
    if job.folds or job.overrides.n_networks:
        folds = splits.with_whole(splits.shuffled_splits(data, n_folds, seed))
    else:
        wanted = EFFORTS[job.overrides.effort].evidence
        folds = splits.enough_splits(data, n_folds, wanted, job.weights_of(data), seed)
    # Each fold has its own target means, so leave out those that will get no member.
    n_turns = affordable_members(data, job.overrides, seconds)
    n_members = n_turns * count_task_workers(job.n_jobs)
    n_folds = sum(len(held) > 0 for _, held in folds)
    return folds if n_members >= n_folds else folds[: int(n_members)]


def _model(
    encoded: EncodedTable,
    problem: Problem,
    outcome: Outcome,
    reference: Reference,
    seconds: float,
    n_jobs: int | None,
) -> tuple[CommitteeModel, Moments]:
    """Join the blend with what later rows are checked and explained by."""
    blend, encoding, trend = outcome.blend(), encoded.encoding, encoded.trend
    overview, moments = learn_overview(
        blend, encoding, problem, trend, seconds, count_workers(n_jobs)
    )
    schema = encoding.schema
    if reference.n_rows >= LEAST_ROWS:
        schema = replace(schema, profile=reference.profile)
    encoding = replace(encoding, schema=schema.relying_on(overview.importances))
    ranges = reference.date_ranges(schema) if problem.recency is None else {}
    model = CommitteeModel(encoding, blend, problem.n_scores, ranges, overview, trend)
    return model, moments
