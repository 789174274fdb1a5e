"""Learning an `Encoding`: what a table's targets add to its schema.

The `TrainingData` here has standardised targets, as rows x targets.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..._base.data.compact_rows import CompactRows
from ..._base.data.folds import make_folds
from ..._base.data.training_data import TrainingData
from ..columns.category import Category
from ..columns.codes import halves_of, have_own_effects, levels_recur, ranks_of_whole
from ..columns.levels import learn_levels
from ..schema import Columns
from ..sources.table import Table
from .compact import Compactor
from .encoding import Encoding
from .steps import MIN_ROWS, NO_STEPS, learn_steps, rows_to_read
from .target_means import N_ALONE, cross_fitted_means, level_means
from .word_scores import cross_fitted_scores, term_weights

CROSS_FITTING_FOLDS = 10


def code_candidates(
    columns: Columns, max_categories: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the index and the ranks of each field of many distinct whole numbers."""
    for index, field in enumerate(columns.schema.fields):
        if field.may_be_codes:
            ranks = ranks_of_whole(columns.values[index], max_categories)
            if ranks is not None:
                yield index, ranks


def with_codes(
    columns: Columns,
    table: Table,
    data: TrainingData,
    rows: np.ndarray,
    max_categories: int,
) -> Columns:
    """Read whole numbers as levels too, where those have effects of their own.

    The new fields come last. ``rows`` are one fold's, to show whether levels recur.
    """
    fields, values = [*columns.schema.fields], [*columns.values]
    halves = halves_of(data)
    for index, ranks in code_candidates(columns, max_categories):
        if levels_recur(ranks, rows) and have_own_effects(data, ranks, halves):
            place = fields[index].place
            column = table.column(place).as_labels()
            if (levels := learn_levels(column, 0)).has_many:
                fields.append(Category(place, levels))
                values.append(levels.codes(column))
    return Columns(replace(columns.schema, learnt=fields), columns.n_rows, values)


def encode_on_folds(
    columns: Columns,
    data: TrainingData,
    folds: Sequence[np.ndarray],
    has_time: Callable[[], bool],
) -> tuple[Encoding, CompactRows]:
    """Learn and encode, with outputs for each fold that owe all to its own rows' targets.

    The steps are a refinement, which a fold goes without if there is no time for it.
    """
    encoding = Encoding(columns.schema, [], [])
    encoding = with_steps(encoding, columns, data, folds, has_time)
    encoding = with_means(encoding, columns, data, folds)
    X = encoding.compactor.rows(columns, is_exact=False)
    hide_own_targets(X, encoding, columns, data, folds)
    return encoding, X


def with_steps(
    encoding: Encoding,
    columns: Columns,
    data: TrainingData,
    folds: Sequence[np.ndarray],
    has_time: Callable[[], bool],
) -> Encoding:
    """Add thresholds, learnt from the targets of each of these lists of rows."""
    is_bin, steps = encoding.is_bin, []
    outputs = np.flatnonzero(~is_bin)
    has_bins = np.append(is_bin[1:], False)[outputs]  # bins follow their value
    # Bins that only repeat a value are not worth encoding for the tree.
    plain = Compactor([field.without_bins() for field in encoding.fields], [], [])
    for rows in folds:
        if len(rows) < MIN_ROWS or not (has_bins.any() and has_time()):
            steps.append(NO_STEPS)
            continue
        rows = rows_to_read(rows, len(outputs))
        X, y = plain.dense(columns.take(rows)), data.y[rows, :N_ALONE]
        some = replace(data.take(rows), X=X, y=y)
        steps.append(learn_steps(some, outputs, has_bins))
    return replace(encoding, steps=steps)


def with_means(
    encoding: Encoding,
    columns: Columns,
    data: TrainingData,
    folds: Sequence[np.ndarray],
) -> Encoding:
    """Add a set of target means and term weights, from each of these lists of rows."""
    means = [
        [_learn_table(columns, index, data, rows) for index in encoding.many_levelled]
        for rows in folds
    ]
    return replace(encoding, means=means)


def _learn_table(
    columns: Columns, index: int, data: TrainingData, rows: np.ndarray
) -> np.ndarray:
    field, values = columns.schema.fields[index], columns.values[index]
    if field.learnt_name == "score":
        return term_weights(data, values, rows)
    return level_means(data, values, field.n_learnt, rows).astype(np.float32)


def hide_own_targets(
    X: np.ndarray | CompactRows,
    encoding: Encoding,
    columns: Columns,
    data: TrainingData,
    folds: Sequence[np.ndarray],
) -> None:
    """Cross-fit the means and scores of encoded training rows, in place.

    No row then has the help of its own target or its group's.
    """
    sizes = encoding.many_levelled
    if not sizes:
        return
    scores = {
        index: cross_fitted_scores(data, columns.values[index], folds)
        for index in sizes
        if encoding.fields[index].learnt_name == "score"
    }
    for fold, rows in enumerate(folds):
        splits = []
        if len(scores) < len(sizes):
            splits = make_folds(data, rows, CROSS_FITTING_FOLDS, 0, adapts=True)
        parts = [
            next(scores[index])
            if index in scores
            else cross_fitted_means(data, columns.values[index], size, splits)[rows]
            for index, size in sizes.items()
        ]
        X[np.ix_(rows, encoding.mean_outputs(fold))] = np.hstack(parts)
