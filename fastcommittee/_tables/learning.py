"""Learning an `Encoding`: first from the table alone, then from its targets.

The `TrainingData` here has standardised targets, as rows x targets.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.data import TrainingData
from .._base.folds import make_folds
from .describing import warn_of_unused, why_unused
from .encoding import Encoding, Parsed
from .fields import learn_field
from .matching import declared_columns
from .reading import Table
from .rows import RowSurvey, check_header
from .steps import MIN_ROWS, NO_STEPS, learn_steps, rows_to_read
from .target_means import level_means

CROSS_FITTING_FOLDS = 10


def learn_encoding(
    table: Table, categorical_features: Any, n_bins: int, max_categories: int
) -> tuple[Encoding, Parsed]:
    """Learn all that needs no target, and return the table as it was read."""
    declared = declared_columns(categorical_features, table)
    fields, columns, unused = [], [], {}
    check_header(table)
    survey = RowSurvey(table)
    for place in range(table.n_columns):
        column = table.column(place)
        field, values = learn_field(
            column, place, place in declared, n_bins, max_categories
        )
        survey.add(column, field, values)
        if field.parts():
            fields.append(field)
            columns.append(values)
        else:
            unused[place] = why_unused(column, field, values)
    survey.warn()
    warn_of_unused(table, unused, declared)
    names = None if table.names is None else list(map(str, table.names))
    has_text_names = names is not None and names == table.names
    encoding = Encoding(table.n_columns, names, has_text_names, fields, [], [], unused)
    return encoding, Parsed(table.n_rows, columns)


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
    for rows in folds:
        if len(rows) < MIN_ROWS or not (has_bins.any() and has_time()):
            steps.append(NO_STEPS)
            continue
        rows = rows_to_read(rows, len(columns))
        some = replace(data.take(rows), X=encoding.encode(parsed.take(rows)))
        steps.append(learn_steps(some, columns, has_bins))
    return replace(encoding, steps=steps)


def with_means(
    encoding: Encoding, parsed: Parsed, data: TrainingData, folds: Sequence[np.ndarray]
) -> Encoding:
    """Add a set of target means, learnt from each of these lists of rows."""
    means = [
        [table.astype(np.float32) for table in _means(encoding, parsed, data, rows)]
        for rows in folds
    ]
    return replace(encoding, means=means)


def cross_fitted(
    encoding: Encoding, parsed: Parsed, data: TrainingData, folds: Sequence[np.ndarray]
) -> np.ndarray:
    """Encode the training rows, none with the help of its own target or its group's."""
    encoded = encoding.encode(parsed)
    for fold, rows in enumerate(folds if encoding.many_levelled else []):
        own = encoding.mean_outputs(fold)
        encoded[np.ix_(rows, own)] = 0
        for others, part in make_folds(data, rows, CROSS_FITTING_FOLDS, 0, adapts=True):
            tables = _means(encoding, parsed, data, others)
            encoded[np.ix_(part, own)] = encoding.look_up(tables, parsed, part)
    return encoded


def _means(
    encoding: Encoding, parsed: Parsed, data: TrainingData, rows: np.ndarray
) -> list[np.ndarray]:
    return [
        level_means(data, parsed.columns[index], n_codes, rows)
        for index, n_codes in encoding.many_levelled.items()
    ]
