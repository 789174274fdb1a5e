"""The arithmetic of an `Encoding` in plain NumPy and float64, straight to the dense matrix."""

import numpy as np

from fastcommittee._base.data.training_data import TrainingData
from fastcommittee._tables.columns.cycles import aspect
from fastcommittee._tables.columns.field import ReadOptions
from fastcommittee._tables.columns.scales import SOFT_CLIP
from fastcommittee._tables.encodings.features import learn_features
from fastcommittee._tables.encodings.steps import HEIGHT
from fastcommittee._tables.sources.table import as_table


def scaled(scale, values):
    missing = np.isnan(values)
    centred = np.where(missing, 0, values - scale.centre)
    if scale.spread > 0:
        z = np.clip(centred, scale.low, scale.high) / scale.spread
        yield z / np.sqrt(1 + (z / SOFT_CLIP) ** 2)
    for low, high, mean in zip(
        scale.knots, scale.knots[1:], scale.bin_means, strict=False
    ):
        yield np.clip((centred - low) / (high - low), 0, 1) - mean
    if scale.has_flag:
        yield missing - scale.missing_share


def own_outputs(field, column):
    if field.kind == "text":
        yield from scaled(field.length, column.lengths)
    elif field.kind == "category":
        indicators = field.levels.indicators
        yield indicators[np.minimum(column, len(indicators) - 1)]
        if field.levels.has_many:
            yield field.levels.frequencies[column]
    else:
        for name, scale in field.scales.items():
            yield from scaled(scale, aspect(column[:], name))


def encoded_matrix(encoding, parsed):
    pairs = zip(encoding.fields, parsed.values, strict=True)
    outputs = [output for pair in pairs for output in own_outputs(*pair)]
    for tables in encoding.means:
        for index, table in zip(encoding.many_levelled, tables, strict=True):
            column, is_text = (
                parsed.values[index],
                encoding.fields[index].kind == "text",
            )
            outputs.append(column.scores(table) if is_text else table[column])
    matrix = np.column_stack(outputs).astype(np.float32)
    steps = [
        HEIGHT * ((matrix[:, columns] > thresholds) - shares)
        for columns, thresholds, shares in encoding.steps
    ]
    return np.hstack([matrix, *steps], dtype=np.float32)


def read_features(X, categorical_features="auto", weights=None, max_levels=255):
    table = as_table(X)
    data = TrainingData(table, np.zeros(len(table)), weights)
    return learn_features(data, ReadOptions(categorical_features), max_levels)
