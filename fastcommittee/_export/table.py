"""A fitted `Encoding`. Columns of one kind go through each operator together."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._base.data.compact_rows import Layout
from .._tables.columns.field import Field
from .._tables.columns.scales import SOFT_CLIP, Scale
from .._tables.encodings.compact import FieldPiece
from .._tables.encodings.encoding import Encoding
from .._tables.schema import Schema
from .graph import Value, side_by_side
from .inputs import GraphInputs


class EncodedValues(NamedTuple):
    """The encoder's outputs as a float32 matrix, and the codes of `CompactRows` as int64.

    Derived columns go back to the ``inputs``, which the ``schema`` reads.
    """

    matrix: Value
    codes: list[Value]
    layout: Layout
    schema: Schema
    inputs: GraphInputs


class OutputBlock(NamedTuple):
    """A matrix, and which of the encoder's outputs its columns are."""

    matrix: Value
    outputs: np.ndarray


class Scaled(NamedTuple):
    """A column of numbers, its scale, and the first of its outputs."""

    numbers: Value
    scale: Scale
    first: int


def encoded(encoding: Encoding, inputs: GraphInputs) -> EncodedValues:
    """Convert an encoding. Its outputs are rounded to float32 only once, as in Python."""
    if not encoding.fields:
        raise ValueError("This model reads none of its columns, so it has no graph.")
    for field in encoding.fields:
        inputs.check_readable(field)
    compactor = encoding.compactor
    layout, levels = compactor.layout, dict(level_codes(encoding, inputs))
    pieces = compactor.pieces["codes"]
    codes = [_capped(levels[one.field], encoding.fields[one.field]) for one in pieces]
    blocks = [
        *_numbers(list(_scaled(encoding, inputs))),
        *_indicators(codes, pieces),
        *_looked_up(encoding, levels),
    ]
    matrix = _in_order(blocks)
    if len(layout.steps):
        thresholds, below, above = layout.steps.T
        values = matrix.columns(layout.value_outputs[layout.step_columns])
        steps = values.op("Greater", thresholds).where(above, below)
        matrix = side_by_side([matrix, steps])
    return EncodedValues(matrix, codes, layout, encoding.schema, inputs)


def _in_order(blocks: Sequence[OutputBlock]) -> Value:
    matrix = side_by_side([block.matrix.cast(np.float32) for block in blocks])
    return matrix.columns(np.argsort(np.concatenate([one.outputs for one in blocks])))


def _firsts(encoding: Encoding) -> list[int]:
    """Return the first output of each field, and then the end of the last."""
    return np.cumsum([0, *(len(field.parts()) for field in encoding.fields)]).tolist()


def level_codes(encoding: Encoding, inputs: GraphInputs) -> Iterator[tuple[int, Value]]:
    """Yield the index and the codes of each category."""
    for index, field in enumerate(encoding.fields):
        if field.categories() is not None:
            yield index, inputs.category_codes(field, encoding.schema)


def _capped(codes: Value, field: Field) -> Value:
    """Give one code to all the levels that have no indicator."""
    levels = field.categories()
    assert levels is not None
    return codes.op("Min", np.int64(len(levels.indicators) - 1))


def _scaled(encoding: Encoding, inputs: GraphInputs) -> Iterator[Scaled]:
    for field, first in zip(encoding.fields, _firsts(encoding), strict=False):
        for name, scale in field.aspects().items():
            yield Scaled(inputs.aspect(field, name), scale, first)
            first += scale.width


def _numbers(columns: Sequence[Scaled]) -> Iterator[OutputBlock]:
    """Yield the values, the bins and the flags of `Scale.encode`."""
    if not columns:
        return
    numbers, scales, firsts = zip(*columns, strict=True)
    centres, spreads, shares, widths = np.array(
        [(one.centre, one.spread, one.missing_share, one.width) for one in scales]
    ).T
    matrix, starts = side_by_side(numbers), np.array(firsts)
    missing = matrix.op("IsNaN")
    centred = missing.where(0.0, matrix.op("Sub", centres))
    if len(own := np.flatnonzero(spreads > 0)):
        values = _soft_clipped(centred.columns(own), [scales[i] for i in own])
        yield OutputBlock(values, starts[own])
    if any(len(scale.knots) for scale in scales):
        yield _bins(centred, scales, starts + 1)
    if len(own := np.flatnonzero([scale.has_flag for scale in scales])):
        flags = missing.columns(own).cast(np.float64).op("Sub", shares[own])
        yield OutputBlock(flags, (starts + widths.astype(int) - 1)[own])


def _soft_clipped(centred: Value, scales: Sequence[Scale]) -> Value:
    lows, highs, spreads = np.array([(s.low, s.high, s.spread) for s in scales]).T
    z = centred.op("Max", lows).op("Min", highs).op("Div", spreads)
    small = z.op("Div", SOFT_CLIP)
    return z.op("Div", small.op("Mul", small).op("Add", 1.0).op("Sqrt"))


def _bins(centred: Value, scales: Sequence[Scale], firsts: np.ndarray) -> OutputBlock:
    sizes = [len(scale.bin_means) for scale in scales]
    lows = np.concatenate([scale.knots[:-1] for scale in scales])
    widths = np.concatenate([np.diff(scale.knots) for scale in scales])
    means = np.concatenate([scale.bin_means for scale in scales])
    numbers = centred.columns(np.repeat(np.arange(len(scales)), sizes))
    bins = numbers.op("Sub", lows).op("Div", widths).op("Clip", 0.0, 1.0)
    outputs = np.concatenate(list(map(np.arange, firsts, firsts + sizes)))
    return OutputBlock(bins.op("Sub", means), outputs)


def _indicators(
    codes: Sequence[Value], pieces: Sequence[FieldPiece]
) -> Iterator[OutputBlock]:
    if not pieces:
        return
    sizes = [len(piece.outputs) for piece in pieces]
    found = side_by_side(codes).columns(np.repeat(np.arange(len(pieces)), sizes))
    own = np.concatenate([np.arange(size, dtype=np.int64) for size in sizes])
    shares = np.concatenate([piece.shares for piece in pieces]).astype(np.float32)
    blanks = np.repeat([piece.blank for piece in pieces], sizes).astype(np.int64)
    centred = found.op("Equal", own).cast(np.float32).op("Sub", shares)
    indicators = found.op("Equal", blanks).where(np.float32(0), centred)
    yield OutputBlock(indicators, np.concatenate([piece.outputs for piece in pieces]))


def _looked_up(encoding: Encoding, levels: dict[int, Value]) -> Iterator[OutputBlock]:
    """Yield the frequency and all the folds' target means of each large category."""
    firsts = _firsts(encoding)
    tables: dict[int, list[np.ndarray]] = {}
    outputs: dict[int, list[int]] = {}
    for index in encoding.many_levelled:
        levels_of_field = encoding.fields[index].categories()
        assert levels_of_field is not None
        tables[index] = [levels_of_field.frequencies]
        outputs[index] = [firsts[index + 1] - 1]
    first = firsts[-1]
    for fold in encoding.means:
        for index, means in zip(tables, fold, strict=True):
            tables[index].append(means)
            outputs[index] += range(first, first + means.shape[1])
            first += means.shape[1]
    for index, columns in tables.items():
        table = np.column_stack(columns).astype(np.float32)
        yield OutputBlock(
            levels[index].columns(0).look_up(table), np.array(outputs[index])
        )
