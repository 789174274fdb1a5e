"""The ready-made committee's derived columns, made from the graph's inputs."""

import numpy as np

from .._core.tables.arithmetic import GREATEST_RESULT
from .._core.tables.binning import MISSING
from .._readymade.derived.arithmetic import OPERATORS, Arithmetic
from .._readymade.derived.crosses import Cross, Factor
from .._readymade.derived.parents import LEVEL_BITS
from .._tables.schema import Schema
from .boosted import Binned
from .graph import Value, total
from .inputs import GraphInputs, looked_up
from .precision import result_needs_doubles, thresholds_need_doubles


def derived_column(
    column: Arithmetic | Cross, schema: Schema, inputs: GraphInputs
) -> Binned:
    """Return what a derived column's codes are made from."""
    if isinstance(column, Arithmetic):
        return _arithmetic(column, schema, inputs)
    return _cross(column, schema, inputs)


def _arithmetic(column: Arithmetic, schema: Schema, inputs: GraphInputs) -> Binned:
    fields = [schema.fields[index] for index in column.fields]
    centres = [field.aspects()[""].centre for field in fields]
    operands = np.array(centres if column.symbol in "+-" else [0.0])
    if result_needs_doubles(column.thresholds, operands):
        inputs.require_doubles()
    left, right = (inputs.aspect(field, "") for field in fields)
    if column.symbol == "/":
        right = right.op("Abs").op("Less", column.least_divisor).where(np.nan, right)
    values = left.op(OPERATORS[column.symbol].onnx_name, right)
    overflows = values.op("Abs").op("Greater", GREATEST_RESULT)
    return Binned(overflows.where(np.nan, values), column.thresholds)


def _cross(column: Cross, schema: Schema, inputs: GraphInputs) -> Binned:
    keys = total(
        [
            _levels(factor, schema, inputs).op("Mul", np.int64(1 << LEVEL_BITS * place))
            for place, factor in enumerate(column.factors)
        ]
    )
    codes = looked_up(keys, column.keys, column.codes[:-1], int(column.codes[-1]))
    return Binned(codes.cast(np.float64), np.arange(MISSING - 1) + 0.5)


def _levels(factor: Factor, schema: Schema, inputs: GraphInputs) -> Value:
    """Return rows x 1, as int64."""
    field = schema.fields[factor.field]
    if factor.edges is None:
        return inputs.category_codes(field, schema)
    if thresholds_need_doubles(factor.edges):
        inputs.require_doubles()
    numbers = inputs.aspect(field, "")
    is_above = numbers.op("Greater", np.append(factor.edges, np.inf))  # never empty
    bins = is_above.cast(np.int64).op("ReduceSum", np.array([1], np.int64))
    return numbers.op("IsNaN").where(np.int64(MISSING), bins)
