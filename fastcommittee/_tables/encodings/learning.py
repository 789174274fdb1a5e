"""Learning an `Encoding`: first from the table alone, then from its targets.

The `TrainingData` here has standardised targets, as rows x targets.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..._base.data.training_data import TrainingData
from ..columns.categories import learn_levels
from ..columns.codes import halves_of, have_own_effects, levels_recur, ranks_of_whole
from ..columns.fields import Category, Field, learn_field, learn_whole_texts
from ..columns.words import learn_text
from ..diagnostics.describing import warn_of_unused, why_unused
from ..diagnostics.rows import RowSurvey, check_header
from ..sources.column import Column
from ..sources.matching import declared_columns
from ..sources.table import Table
from .compact import Compactor
from .encoding import Encoding, Parsed
from .learnt_tables import LEARNERS, CrossFitting
from .steps import MIN_ROWS, NO_STEPS, learn_steps, rows_to_read


def learn_encoding(
    table: Table,
    categorical_features: Any,
    n_bins: int,
    max_categories: int,
    text_features: Any = None,
) -> tuple[Encoding, Parsed]:
    """Learn all that needs no target, and return the table as it was read."""
    declared = declared_columns(categorical_features, table)
    texts = declared_columns(text_features, table, "text_features")
    finds_text = isinstance(text_features, str)
    fields, columns, unused = [], [], {}
    check_header(table)
    survey = RowSurvey(table)
    for place in table.places():
        column, is_category = table.column(place), place in declared
        field, values = (
            _learn_named_text(column, place, is_category)
            if place in texts
            else learn_field(
                column, place, is_category, n_bins, max_categories, finds_text
            )
        )
        survey.add(column, field, values)
        readings = [(field, column.to_keep(values))]
        if field.kind == "text":
            readings.insert(0, learn_whole_texts(column, place, max_categories))
        readings = [reading for reading in readings if reading[0].has_outputs]
        fields += [one for one, _ in readings]
        columns += [kept for _, kept in readings]
        if not readings:
            unused[place] = why_unused(column, field, values)
    survey.warn()
    warn_of_unused(table, unused, declared, texts)
    unused |= table.skipped
    names = None if table.names is None else list(map(str, table.names))
    has_text_names = names is not None and names == table.names
    encoding = Encoding(table.n_columns, names, has_text_names, fields, [], [], unused)
    return encoding, Parsed(table.n_rows, columns)


def _learn_named_text(
    column: Column, place: int, is_category: bool
) -> tuple[Field, Any]:
    if is_category:
        raise column.error("is named in both text_features and categorical_features.")
    if column.labels:
        return learn_text(column, place)
    if not np.isnan(column.values).all():
        raise column.error(f"is named in text_features, but holds {column.kind}s.")
    return learn_field(column, place, False, 0, 1)


def code_candidates(
    encoding: Encoding, parsed: Parsed, max_categories: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the index and the ranks of each field of many distinct whole numbers."""
    for index, field in enumerate(encoding.fields):
        if field.may_be_codes:
            ranks = ranks_of_whole(parsed.columns[index], max_categories)
            if ranks is not None:
                yield index, ranks


def with_codes(
    encoding: Encoding,
    parsed: Parsed,
    table: Table,
    data: TrainingData,
    rows: np.ndarray,
    max_categories: int,
) -> tuple[Encoding, Parsed]:
    """Read whole numbers as levels too, where those have effects of their own.

    The new fields come last. ``rows`` are one fold's, to show whether levels recur.
    """
    fields, columns, halves = [*encoding.fields], [*parsed.columns], halves_of(data)
    for index, ranks in code_candidates(encoding, parsed, max_categories):
        if levels_recur(ranks, rows) and have_own_effects(data, ranks, halves):
            column = table.column(place := fields[index].place).as_labels()
            if (levels := learn_levels(column, 0)).has_many:
                fields.append(Category(place, levels))
                columns.append(levels.codes(column))
    return replace(encoding, fields=fields), Parsed(parsed.n_rows, columns)


def with_steps(
    encoding: Encoding,
    parsed: Parsed,
    data: TrainingData,
    folds: Sequence[np.ndarray],
    has_time: Callable[[], bool],
) -> Encoding:
    """Add thresholds, learnt from the targets of each of these lists of rows."""
    is_bin, steps = encoding.is_bin, []
    columns = np.flatnonzero(~is_bin)
    has_bins = np.append(is_bin[1:], False)[columns]  # bins follow their value
    # Bins that only repeat a value are not worth encoding for the tree.
    fields = [field.without_bins() for field in encoding.fields]
    plain = Compactor(replace(encoding, fields=fields))
    for rows in folds:
        if len(rows) < MIN_ROWS or not (has_bins.any() and has_time()):
            steps.append(NO_STEPS)
            continue
        rows = rows_to_read(rows, len(columns))
        some = replace(data.take(rows), X=plain.dense(parsed.take(rows)))
        steps.append(learn_steps(some, columns, has_bins))
    return replace(encoding, steps=steps)


def with_means(
    encoding: Encoding, parsed: Parsed, data: TrainingData, folds: Sequence[np.ndarray]
) -> Encoding:
    """Add a set of target means and term weights, from each of these lists of rows."""
    means = [_means(encoding, parsed, data, rows) for rows in folds]
    return replace(encoding, means=means)


def cross_fitted(
    encoding: Encoding, parsed: Parsed, data: TrainingData, folds: Sequence[np.ndarray]
) -> np.ndarray:
    """Encode the training rows, none with the help of its own target or its group's."""
    encoded = Compactor(encoding).dense(parsed)
    for fold, means in enumerate(cross_fitted_means(encoding, parsed, data, folds)):
        encoded[np.ix_(folds[fold], encoding.mean_outputs(fold))] = means
    return encoded


def cross_fitted_means(
    encoding: Encoding, parsed: Parsed, data: TrainingData, folds: Sequence[np.ndarray]
) -> Iterator[np.ndarray]:
    """Give each fold's own rows x its ``mean_outputs``, if there are any such outputs."""
    fitting = CrossFitting(data, folds)
    by_field = [
        LEARNERS[encoding.fields[index].kind].cross_fit(
            fitting, parsed.columns[index], size
        )
        for index, size in encoding.many_levelled.items()
    ]
    return map(np.hstack, zip(*by_field, strict=True))


def _means(
    encoding: Encoding, parsed: Parsed, data: TrainingData, rows: np.ndarray
) -> list[np.ndarray]:
    return [
        LEARNERS[encoding.fields[index].kind].learn(
            data, parsed.columns[index], size, rows
        )
        for index, size in encoding.many_levelled.items()
    ]
