"""From a Dask table to a committee: a survey, a sample, the levels, a pilot, and pasting."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from dask.delayed import delayed

from ..._base.checks.constraints import ParameterError
from ..._base.checks.frames import all_in_memory, is_dask_frame
from ..._base.data.training_data import TrainingData
from ..._base.estimator import Estimator
from ..._base.lazy.choice import current_scheduler
from ..._base.lazy.partitions import Partitions, sent_once
from ..._base.lazy.schedulers import Receiver, Scheduler
from ..._base.parallel.tasks import Progress
from ..._base.warning import errors_in, held_warnings
from ..._tables.columns.category import Category
from ..._tables.encoder import TableEncoder, learn_columns
from ..._tables.leaks import warn_of_leaks
from ..._tables.schema import Columns
from ..._tables.sources.table import Table
from ..encoded import with_columns
from ..planning import CommitteeJob, Planner
from ..reports.summary import ShardReport
from ..selection.budget import ENCODING_SHARE, TRAINING_SHARE, Clock, fit_into_time
from ..selection.race import Outcome, Resources, train_on_folds
from ..selection.schedule import Finished, Task
from ..settings import EFFORTS, LEAST_SHARD_ROWS
from ..training import (
    MEMBERS,
    READING,
    FitArguments,
    Prepared,
    TrainCommittee,
    TrainedCommittee,
    finish_committee,
    train_committee,
)
from .dealing import Deal, Shards, choose_deal
from .encoding import SharedEncoding
from .levels import CountedColumn, Counting, Summing, columns_to_count, count_levels
from .members import MemberKind, ShardJob, ShardResult, allot, pasted, train_shard
from .pieces import Cutting, Piece, shuffled_pieces
from .rows import RowChecker
from .sample import Dealt, draw_sample
from .survey import Survey, largest_group, relay_warnings, survey_table

# Of the progress bar: each of the three first passes, the pilot, and the shards' members.
PASS = READING
PILOT = MEMBERS // 10
PASTING = READING + MEMBERS - 3 * PASS - PILOT
# Under max_time: the pilot's share of the time that the passes have left, and the share of
# the rest in which a shard is to be done, at the pilot's pace.
PILOT_SHARE, SHARD_SHARE = 0.3, 0.4
SAMPLE = "a sample of the table"


def open_table(
    estimator: Estimator, given: FitArguments, seed: int, progress: Progress
) -> tuple[FitArguments, TrainCommittee]:
    """Return rows in memory, and what trains on the table that they stand for.

    They are the whole table if it fits into ``max_rows``, and otherwise a sample.
    """
    progress.describe("checking the partitions")
    y = given.y
    if is_dask_frame(y) and len(y.columns) == 1:  # or each partition would warn of it
        y = y.iloc[:, 0]
    others = {"y": y, "sample_weight": given.weights, "groups": given.groups}
    assert is_dask_frame(given.X)
    partitions = Partitions(given.X, others)
    scheduler = current_scheduler(estimator.n_jobs)
    survey = survey_table(partitions, estimator, scheduler, progress, 0)
    max_rows = n_in_memory = estimator.max_rows
    if isinstance(max_rows, str):
        max_rows = _rows_in(scheduler.memory.task, survey)
        n_in_memory = _rows_in(scheduler.memory.whole, survey)
    if survey.n_given <= n_in_memory:
        return FitArguments(*all_in_memory(*given)), train_committee
    progress.advance(PASS)
    _refuse_other_splits(estimator, survey, max_rows)
    relay_warnings(survey.warnings())
    checker = RowChecker(
        estimator, frozenset(number for number, _ in survey.warnings())
    )
    progress.describe("drawing a sample")
    largest = 0
    if given.groups is not None:
        largest = largest_group(partitions, checker, survey.n_rows, scheduler, progress)
    deal = choose_deal(survey, max_rows, largest, seed)
    (X, y, dealt), deal = draw_sample(
        partitions, checker, deal, scheduler, progress, PASS
    )
    weights = dealt.weights * dealt.factors
    has_weights = given.weights is not None or np.ptp(weights) > 0
    table = ShardedTable(checker, partitions, scheduler, survey, deal, dealt, max_rows)
    return FitArguments(
        X, y, weights if has_weights else None, dealt.group_codes()
    ), table.train


def _rows_in(n_bytes: float, survey: Survey) -> int:
    """Round to two digits, so that nearly equal workers give the same model."""
    return max(int(float(f"{n_bytes / survey.bytes_per_row():.1e}")), LEAST_SHARD_ROWS)


def _refuse_other_splits(estimator: Estimator, survey: Survey, max_rows: int) -> None:
    if not survey.n_rows:
        raise ValueError("sample_weight is all zero. At least one must be non-zero.")
    cause = (
        f"X has {survey.n_given:,} rows, more than max_rows={max_rows:,}, and so is "
        "trained on in random shards, with one random sample held out."
    )
    if estimator.time_feature is not None:
        raise ParameterError(
            f"time_feature needs all the rows in memory, but {cause} That would not judge "
            "a forecast. Keep the latest rows or a sample of them, or raise max_rows."
        )
    if not isinstance(estimator.cv, str):
        raise ParameterError(
            f"cv needs all the rows in memory, but {cause} Leave cv at 'auto', or raise "
            "max_rows."
        )


@dataclass(frozen=True)
class ShardedTable:
    """A table that has been surveyed and sampled. ``dealt`` has the sample's rows."""

    checker: RowChecker
    partitions: Partitions
    scheduler: Scheduler
    survey: Survey
    deal: Deal
    dealt: Dealt
    max_rows: int

    def train(
        self,
        whole: TrainingData[Table],
        job: CommitteeJob,
        seeds: Sequence[int],
        clock: Clock,
        progress: Progress,
    ) -> TrainedCommittee:
        """As `train_committee`, given the sample."""
        fold_seed, probe_seed, member_seed = seeds
        data, budget = fit_into_time(
            whole, job.targets_of, job.overrides, clock.limit, fold_seed
        )
        dealt = self.dealt if data.kept is None else self.dealt.take(data.kept)
        like = TrainingData(None, data.y)
        summing = Summing(partial(job.targets_of, like=like), self.survey.usual_weight)
        progress.describe("counting the levels")
        encoder = job.encoder(budget.n_bins)
        counted = self._count_levels(encoder, data, summing, progress)
        with errors_in(SAMPLE):
            columns = _read_sample(encoder, data.X, counted)
        read = with_columns(data, columns, job.owner)
        warn_of_leaks(columns, read)
        encoding = SharedEncoding.learn(read, dealt, counted, summing)
        planner = Planner(job, budget.n_inputs, fold_seed)
        encoded = planner.narrowed(encoding.encode(read, dealt))
        candidates = planner.plan(encoded)
        clock.end("reading and encoding")

        progress.describe("trying the members on a sample")
        seconds = PILOT_SHARE * clock.for_training()
        resources = Resources(seconds, job.n_jobs, progress, PILOT)
        pilot = train_on_folds(candidates, member_seed, resources)
        progress.describe("training the members on shards")
        shard_job = ShardJob(
            encoding,
            planner,
            Piece(list(columns.values), read.y, dealt, []).take(dealt.split[1]),
            read.validation,
            read.classes,
            [MemberKind(one.family, one.kind, one.shared) for one in candidates],
            candidates[0].problem.loss_parameter,
            self._affordable_rows(pilot, clock),
            n_threads=1,
            progress=Progress(),
        )
        outcome, report = self._paste(pilot, shard_job, member_seed, clock, progress)

        progress.describe("measuring the errors")
        # Without the rare classes' further rows, the sample is like any later batch.
        is_typical = np.random.default_rng(fold_seed).random(len(data)) < dealt.factors
        level_rows = {index: own.sums[0] for index, own in encoding.level_sums.items()}
        prepared = Prepared(
            encoder, data, read, encoded, np.flatnonzero(is_typical), None, level_rows
        )
        trained = finish_committee(prepared, planner, outcome, probe_seed, clock)
        return trained._replace(shards=report)

    def _count_levels(
        self,
        encoder: TableEncoder,
        data: TrainingData[Table],
        summing: Summing,
        progress: Progress,
    ) -> dict[int, CountedColumn]:
        with held_warnings(), errors_in(SAMPLE):  # it is learnt again, with the counts
            columns = learn_columns(encoder, data.X)
        most = encoder.max_categories
        chosen, n_levels = columns_to_count(columns, data.X, self.survey.n_rows, most)
        targets, weights = summing.targets_of(data), data.relative_weights
        deviations = targets - np.average(targets, 0, weights)
        variances = np.average(deviations**2, 0, weights)
        counting = Counting(self.checker, self.deal, summing, chosen, variances, most)
        return count_levels(
            self.partitions, counting, n_levels, self.scheduler, progress, PASS
        )

    def _affordable_rows(self, pilot: Outcome, clock: Clock) -> int:
        """Make the shards smaller, if at the pilot's pace none would be done in time."""
        n_tried = pilot.entries[0].candidate.problem.n_rows
        cost = sum(one.finished[0].seconds for one in pilot.entries if one.weight > 0)
        n_rows = n_tried * SHARD_SHARE * _time_for_members(clock) / cost
        return int(min(max(n_rows, n_tried, LEAST_SHARD_ROWS), self.max_rows))

    def _paste(
        self, pilot: Outcome, job: ShardJob, seed: int, clock: Clock, progress: Progress
    ) -> tuple[Outcome, ShardReport]:
        """Train on the shards for as long as there is time, and take what has ended."""
        shards = self.deal.shards(job.max_rows)
        n_members = EFFORTS[job.planner.job.overrides.effort].n_pasted
        by_shard = allot(pilot, shards.n_shards, n_members, seed + 1)
        results: dict[int, ShardResult] = {}
        with progress.part(len(by_shard), PASTING) as own:

            def receive(number: int, result: ShardResult) -> None:
                results[number] = result
                own.advance(1)

            if (seconds := _time_for_members(clock)) > 0:
                self._train_shards(job, shards, by_shard, receive, seconds)
        relay_warnings(one for result in results.values() for one in result.warnings)
        finished: list[list[Finished]] = [[] for _ in pilot.entries]
        for number, result in sorted(results.items()):
            for task, member in zip(by_shard[number], result.finished, strict=False):
                finished[task.place].append(member)
        is_cut = len(results) < len(by_shard) or job.max_rows < self.max_rows
        sizes = [one.n_rows for one in results.values() if one.finished]
        report = ShardReport(
            self.survey.n_given,
            self.survey.n_rows,
            shards.n_shards,
            len(sizes),
            sum(sizes),
        )
        return pasted(pilot, finished, is_cut), report

    def _train_shards(
        self,
        job: ShardJob,
        shards: Shards,
        by_shard: list[list[Task]],
        receive: Receiver,
        seconds: float,
    ) -> None:
        scheduler, n_used = self.scheduler, len(by_shard)
        job = replace(
            job,
            planner=job.planner.for_shards(n_used),
            n_threads=scheduler.threads_for_each(n_used),
            progress=scheduler.new_progress(seconds),
        )
        schema, shared = job.encoding.encoding.schema, sent_once(job)
        cutting = Cutting(self.checker, schema, self.deal, shards, n_used)
        pieces = shuffled_pieces(self.partitions, cutting, scheduler)
        tasks = [
            delayed(partial(train_shard, tasks=members))(own, shared)
            for own, members in zip(pieces, by_shard, strict=True)
        ]
        scheduler.run(scheduler.with_late_inputs(tasks), receive, job.progress)


def _time_for_members(clock: Clock) -> float:
    if clock.limit == math.inf:
        return math.inf
    return clock.left(ENCODING_SHARE + TRAINING_SHARE)


def _read_sample(
    encoder: TableEncoder, table: Table, counted: dict[int, CountedColumn]
) -> Columns:
    """Learn the schema with the levels of the whole table. Those of numbers come last."""
    known = {place: one.levels for place, one in counted.items() if not one.is_number}
    columns = learn_columns(encoder, table, known)
    fields, values = [*columns.schema.fields], [*columns.values]
    for place, one in counted.items():
        if one.is_number:
            fields.append(Category(place, one.levels))
            values.append(one.levels.codes(table.column(place).as_labels()))
    return Columns(replace(columns.schema, learnt=fields), columns.n_rows, values)
