"""From a raw table to a committee's model, and the held-out rows that judge it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._base.data.training_data import TrainingData
from .._base.parallel.tasks import count_workers
from .._base.types import ColumnChoice, MonotonicConstraints, Split
from .._tables.encoder import TableEncoder, adopt_encoding
from .._tables.encodings.encoding import Encoding
from .._tables.leaks import warn_of_leaks
from .._tables.schema import Columns
from .._tables.sources.table import Table
from .diagnostics import date_ranges
from .encoded import EncodedTable, encode, read_for_training
from .families import plan_candidates
from .families.base import Candidate
from .importances import learn_overview
from .model import CommitteeModel
from .problem import Problem
from .selection import splits
from .selection.budget import ENCODING_SHARE, Clock, affordable_members, fit_into_time
from .selection.cycles import without_idle_cycles
from .selection.race import Outcome, Resources, train_forward, train_on_folds
from .settings import EFFORTS, Overrides, choose_folds
from .uncertainty.entities import find_entities
from .uncertainty.newcomers import Cohort, Probing, form_cohorts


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
    """

    owner: str
    targets_of: Callable[[TrainingData], np.ndarray]
    weights_of: Callable[[TrainingData], np.ndarray | None]
    problem_of: Callable[[EncodedTable], Problem]
    folds: int | Callable[[TrainingData], list[Split]] | None
    overrides: Overrides
    families: Sequence[str] | str
    categorical_features: ColumnChoice
    text_features: ColumnChoice
    time_feature: str | int | None
    monotonic_cst: MonotonicConstraints
    n_jobs: int | None
    verbose: int


class TrainedCommittee(NamedTuple):
    """A model, and how it came about. ``data`` has the rows that there was time for."""

    encoder: TableEncoder
    model: CommitteeModel
    data: TrainingData[Table]
    encoded: EncodedTable
    problem: Problem
    outcome: Outcome
    cohorts: list[Cohort]


def train_committee(
    whole: TrainingData[Table], job: CommitteeJob, seeds: Sequence[int], clock: Clock
) -> TrainedCommittee:
    """Encode the table, race the families, and try their blend on new entities."""
    fold_seed, probe_seed, member_seed = seeds
    data, budget = fit_into_time(
        whole, job.targets_of, job.overrides, clock.limit, fold_seed
    )
    times = splits.read_times(data, job.time_feature)
    data = splits.without_series(data, times)
    rows = _splits(data, job, times, fold_seed, clock.limit)
    targets = job.targets_of(data)
    encoder = TableEncoder(
        job.categorical_features, n_bins=budget.n_bins, text_features=job.text_features
    )
    read = read_for_training(encoder, data, targets, rows[0][0], job.owner)
    warn_of_leaks(read.X, read)

    def plan(rows: list[Split]) -> tuple[EncodedTable, list[Candidate]]:
        encoded = encode(read, targets, rows, lambda: clock.left(ENCODING_SHARE) > 0)
        encoded = encoded.constrained(job.monotonic_cst).screened(budget.n_inputs)
        problem = replace(job.problem_of(encoded), recency=splits.recency(times))
        deadline = clock.deadline(ENCODING_SHARE)
        problem = without_idle_cycles(problem, encoded, fold_seed, deadline)
        overrides = job.overrides._replace(deadline=deadline)
        return encoded, plan_candidates(job.families, problem, overrides)

    encoded, candidates = plan(rows)
    problem = candidates[0].problem
    clock.end("reading and encoding")

    train = train_on_folds if times is None else train_forward
    resources = Resources(clock.for_training(), job.n_jobs, job.verbose)
    outcome = train(candidates, member_seed, resources)
    model = _model(
        read.X, encoded.encoding, problem, outcome, clock.left() / 4, job.n_jobs
    )
    adopt_encoding(encoder, model.encoding)
    clock.end("members")

    assert model.overview is not None
    importances = model.overview.importances
    kinds = find_entities(read.X, targets, importances, problem, outcome.held)
    probing = Probing(read.X, problem, outcome, plan, probe_seed, clock, job.n_jobs)
    cohorts = form_cohorts(kinds, probing)
    return TrainedCommittee(encoder, model, data, encoded, problem, outcome, cohorts)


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
    columns: Columns,
    encoding: Encoding,
    problem: Problem,
    outcome: Outcome,
    seconds: float,
    n_jobs: int | None,
) -> CommitteeModel:
    """Join the blend with what later rows are checked and explained by."""
    blend = outcome.blend()
    overview = learn_overview(blend, encoding, problem, seconds, count_workers(n_jobs))
    schema = columns.profiled(problem.data.present).schema
    encoding = replace(encoding, schema=schema.relying_on(overview.importances))
    ranges = date_ranges(columns) if problem.recency is None else {}
    return CommitteeModel(encoding, blend, problem.n_scores, ranges, overview)
