"""How a trained committee does on its held-out rows, and the report of its fit."""

from collections.abc import Callable

import numpy as np

from ..._base.data.folds import has_copies
from ..._base.data.training_data import TrainingData
from ..._base.types import RowIndex, TableLike
from ..._tables.schema import Columns
from ..planning import CommitteeJob
from ..reports.summary import FitReport, describe_families
from ..scoring.metrics import (
    Answered,
    Metric,
    answered_rows,
    chosen_metric,
    constant_scores,
    usual_metrics,
)
from ..selection.budget import Clock
from ..selection.out_of_fold import OutOfFold
from ..training import TrainedCommittee


def metrics_of(
    scoring: str | Callable[..., float] | None,
    job: CommitteeJob,
    whole: TrainingData,
    X: TableLike,
) -> list[Metric]:
    """Return the usual metrics of the task, after the user's if there is one."""
    usual = usual_metrics(whole.classes, job.loss)
    if scoring is None:
        return usual
    chosen = chosen_metric(scoring, whole, X)
    return [chosen, *(one for one in usual if one.name != chosen.name)]


def answer_held_out(
    trained: TrainedCommittee,
    predictions: Callable[[np.ndarray, Columns, RowIndex], np.ndarray],
    X: TableLike | None,
    held: OutOfFold,
) -> Answered:
    """Turn held-out scores into answers. Only a scorer of the user's needs X."""
    predicted = predictions(held.scores, trained.table, held.rows)
    return answered_rows(trained.data, held.rows, X, predicted)


def listed_predictions(trained: TrainedCommittee, answered: Answered) -> np.ndarray:
    """Return an answer for each row of X, which is NaN if the row was never held out.

    The rows of a table in shards are too many to list, so it gets only the answers.
    """
    if trained.shards is not None:
        return answered.predicted
    by_row = np.full((len(trained.data), *answered.predicted.shape[1:]), np.nan)
    by_row[trained.outcome.held.rows] = answered.predicted
    return trained.data.to_all_rows(by_row, np.nan)


def stop_reason(whole: TrainingData, trained: TrainedCommittee) -> str:
    """Return why the members stopped, unless time was too short for some rows or inputs."""
    if trained.encoded.n_inputs_read is not None or len(trained.data) < len(whole):
        return "max_time"
    return trained.outcome.stop_reason()


def report_fit(
    whole: TrainingData,
    job: CommitteeJob,
    trained: TrainedCommittee,
    metrics: list[Metric],
    answered: Answered,
    score: Callable[[OutOfFold], float],
    clock: Clock,
) -> FitReport:
    """Gather what the summary needs, and end the clock's last stage.

    ``score`` judges any held-out rows by the first of the metrics.
    """
    data = trained.data
    constants = constant_scores(metrics, answered, data)
    newcomers = {
        trained.table.schema.name_of(entities.key.field): score(held)
        for held, entities in trained.cohorts
        if entities is not None
    }
    families = describe_families(trained.outcome, score)
    clock.end("uncertainty")
    return FitReport(
        n_weighted_rows=len(whole),
        n_used_rows=len(data),
        n_copies=data.n_copies,
        keeps_copies_together=has_copies(data) and not callable(job.folds),
        n_inputs_read=trained.encoded.n_inputs_read,
        seconds=clock.seconds,
        families=families,
        newcomers=newcomers,
        time_feature=job.time_feature,
        metric=metrics[0].name,
        constant_scores=constants,
        shards=trained.shards,
    )
