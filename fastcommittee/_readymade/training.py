"""From a raw table to a committee's model, and the held-out rows that judge it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._base.data.training_data import TrainingData
from .._base.parallel.tasks import Progress, count_workers
from .._base.types import ColumnChoice, MonotonicConstraints, Split
from .._tables.diagnostics.batches import LEAST_ROWS
from .._tables.encoder import TableEncoder, adopt_encoding
from .._tables.leaks import warn_of_leaks
from .._tables.schema import Columns
from .._tables.sources.table import Table
from .derived.parents import table_of
from .encoded import EncodedTable, encode, read_for_training
from .families import Families, plan_candidates
from .families.base import Candidate
from .importances import Moments, learn_overview
from .model import CommitteeModel
from .problem import Problem
from .reports.reference import Reference, learn_reference
from .selection import splits
from .selection.budget import ENCODING_SHARE, Clock, affordable_members, fit_into_time
from .selection.cycles import without_idle_cycles
from .selection.race import Outcome, Resources, train_forward, train_on_folds
from .selection.trend_search import find_trend
from .settings import EFFORTS, Overrides, choose_folds
from .uncertainty.entities import find_entities
from .uncertainty.newcomers import Cohort, Probing, form_cohorts

# The stages' shares of a progress bar.
READING, MEMBERS, FINISHING = 500, 9000, 500
WHOLE_FIT = READING + MEMBERS + FINISHING


class CommitteeJob(NamedTuple):
    """What an estimator asks for.

    Attributes
    ----------
    owner : str
        The class that messages speak of.
    targets_of : callable
        Gives rows x standardised targets, for the encoder to learn from.
    weights_of : callable
        Gives the rows' weights in the loss, or None if they are equal.
    problem_of : callable
        Gives encoded rows the targets, the weights and the loss of the members.
    folds : int, None or callable
        Their number, None to choose it, or what makes the user's own splits.
    loss : str or None
        A regressor's.
    """

    owner: str
    targets_of: Callable[[TrainingData], np.ndarray]
    weights_of: Callable[[TrainingData], np.ndarray | None]
    problem_of: Callable[[EncodedTable], Problem]
    folds: int | Callable[[TrainingData], list[Split]] | None
    overrides: Overrides
    loss: str | None
    families: Families
    categorical_features: ColumnChoice
    text_features: ColumnChoice
    time_feature: str | int | None
    monotonic_cst: MonotonicConstraints
    n_jobs: int | None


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

    @property
    def table(self) -> Columns:
        """The rows of ``data`` as they were read."""
        return table_of(self.problem.data.X)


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
    encoder = TableEncoder(
        job.categorical_features, n_bins=budget.n_bins, text_features=job.text_features
    )
    read = read_for_training(encoder, data, targets, rows[0][0], job.owner)
    warn_of_leaks(read.X, read, known=time_place)

    recency, deadline = splits.recency(times), clock.deadline(ENCODING_SHARE)

    def encode_folds(rows: list[Split]) -> EncodedTable:
        encoded = encode(read, targets, rows, lambda: clock.left(ENCODING_SHARE) > 0)
        return encoded.constrained(job.monotonic_cst).screened(budget.n_inputs)

    def plan(encoded: EncodedTable) -> list[Candidate]:
        problem = replace(job.problem_of(encoded), recency=recency)
        problem = without_idle_cycles(problem, encoded, fold_seed, deadline)
        overrides = job.overrides._replace(deadline=deadline)
        return plan_candidates(job.families, problem, overrides)

    def replan(rows: list[Split]) -> tuple[EncodedTable, list[Candidate]]:
        again = replace(encode_folds(rows), trend=encoded.trend)
        return again, plan(again)

    encoded = encode_folds(rows)
    if time_place is not None and recency is not None and job.loss is not None:
        trend = find_trend(encoded, time_place, recency, job.loss, deadline)
        encoded = replace(encoded, trend=trend)
    candidates = plan(encoded)
    problem = candidates[0].problem
    clock.end("reading and encoding")
    progress.advance(READING)

    progress.describe("training the members")
    train = train_on_folds if times is None else train_forward
    resources = Resources(clock.for_training(), job.n_jobs, progress, MEMBERS)
    outcome = train(candidates, member_seed, resources)
    progress.describe("measuring the errors")
    reference = learn_reference(read.X, problem.data.present)
    model, moments = _model(
        encoded, problem, outcome, reference, clock.left() / 4, job.n_jobs
    )
    adopt_encoding(encoder, model.encoding)
    clock.end("members")

    assert model.overview is not None
    importances = model.overview.importances
    kinds = find_entities(read.X, targets, importances, problem, outcome.held)
    probing = Probing(read.X, problem, outcome, replan, probe_seed, clock, job.n_jobs)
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
    n_members = n_turns * count_workers(job.n_jobs)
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
