"""From a table that has been read to the `CompactRows` that stand for its encoded matrix."""

from collections.abc import Callable
from functools import partial, singledispatchmethod
from typing import Any, NamedTuple

import numpy as np

from ..._base.data.compact_rows import CompactRows, Layout
from ..._core.networks.lookup import MAX_SIZE
from ..._core.tables.compacting import Filler
from ..columns.fields import Category, Quantity
from ..columns.scales import SOFT_CLIP, Scale, aspect
from ..columns.words import Text
from .encoding import Encoding, Parsed
from .steps import HEIGHT, NO_STEPS

# With more places than this, training rows keep them in 16 bits. That moves a number by at
# most 1 / 2048 of one of 32 bins.
MAX_EXACT_PLACES = 1 << 20


class Piece(NamedTuple):
    """A field's bins or indicators, which share one compact column. See `Layout`."""

    field: int
    outputs: np.ndarray
    shares: np.ndarray
    blank: int = -1


class _Plan:
    """Lists, field by field, what `Filler` is to make, and which outputs that stands for.

    The sources are first the fields' own columns, and then those derived from them.
    """

    def __init__(self, encoding: Encoding) -> None:
        self.n_sources, self.n_outputs = len(encoding.fields), 0
        self.value_outputs: list[int] = []
        self.pieces: dict[str, list[Piece]] = {"places": [], "codes": []}
        self.derived: list[tuple[int, Callable[[Any], np.ndarray]]] = []
        self.texts: dict[int, list[tuple[np.ndarray, int]]] = {}
        self.scales: list[tuple[int, Scale, int, int]] = []
        self.caps: list[tuple[int, int]] = []
        self.tables: list[tuple[int, np.ndarray, int]] = []
        for index, field in enumerate(encoding.fields):
            self._add_field(field, index)
        if not self.n_outputs:
            self._values(1)  # a constant
        learners = encoding.many_levelled
        for fold in encoding.means:
            for index, table in zip(learners, fold, strict=True):
                self._add_table(index, table)

    @singledispatchmethod
    def _add_field(self, field: Any, index: int) -> None:
        raise NotImplementedError

    @_add_field.register
    def _(self, field: Quantity, index: int) -> None:
        for name, scale in field.scales.items():
            source = self._derive(index, partial(aspect, name=name)) if name else index
            self._add_scale(index, source, scale)

    @_add_field.register
    def _(self, field: Text, index: int) -> None:
        self.texts[index] = []
        self._add_scale(index, index, field.length)

    @_add_field.register
    def _(self, field: Category, index: int) -> None:
        indicators = field.levels.indicators
        last, n_shown = len(indicators) - 1, indicators.shape[1]
        if last > MAX_SIZE:
            raise ValueError(f"A category may have at most {MAX_SIZE:,} indicators.")
        if n_shown:
            shares, blank = (
                1 - indicators.diagonal(),
                -1 if indicators[last].any() else last,
            )
            self.pieces["codes"].append(
                Piece(index, self._outputs(n_shown), shares, blank)
            )
            self.caps.append((index, last))
        if field.levels.has_many:
            self._add_table(index, field.levels.frequencies[:, np.newaxis])

    def _add_scale(self, index: int, source: int, scale: Scale) -> None:
        value = self._values(1) if scale.spread > 0 else -1
        if n_bins := len(scale.bin_means):
            self.pieces["places"].append(
                Piece(index, self._outputs(n_bins), scale.bin_means)
            )
        gap = self._values(1) if 0 < scale.missing_share < 1 else -1
        self.scales.append((source, scale, value, gap))

    def _add_table(self, index: int, table: np.ndarray) -> None:
        first = self._values(table.shape[1])
        if index in self.texts:
            self.texts[index].append((table, first))
        else:
            self.tables.append((index, table, first))

    def _derive(self, index: int, derive: Callable[[Any], np.ndarray]) -> int:
        self.derived.append((index, derive))
        self.n_sources += 1
        return self.n_sources - 1

    def _outputs(self, n: int) -> np.ndarray:
        self.n_outputs += n
        return np.arange(self.n_outputs - n, self.n_outputs)

    def _values(self, n: int) -> int:
        """Make the next outputs values, and return the first of their compact columns."""
        self.value_outputs += self._outputs(n).tolist()
        return len(self.value_outputs) - n


class Compactor:
    """Makes compact rows under one encoding. It is worth keeping, and threads may share it."""

    def __init__(self, encoding: Encoding) -> None:
        plan = _Plan(encoding)
        self.encoding, self.pieces = encoding, plan.pieces
        self.layout = _lay_out(encoding, plan)
        sizes = plan.n_sources, len(plan.value_outputs)
        self._filler = Filler(*sizes, plan.scales, plan.caps, plan.tables, SOFT_CLIP)
        self._derived, self._n_sources = plan.derived, plan.n_sources
        self._texts = {index: _side_by_side(own) for index, own in plan.texts.items()}

    def rows(self, parsed: Parsed, is_exact: bool = True) -> CompactRows:
        """Return what stands for the encoded matrix.

        Unless it ``is_exact``, a large table has its places rounded to save memory.
        """
        n_places = parsed.n_rows * len(self.pieces["places"])
        X = self.empty(parsed.n_rows, is_exact or n_places <= MAX_EXACT_PLACES)
        for rows, block in parsed.blocks(4 * self._n_sources):
            self._fill(X if block is parsed else X.take(rows), block.columns)
        return X

    def dense(self, parsed: Parsed) -> np.ndarray:
        """Return the encoded matrix."""
        dense = np.empty((parsed.n_rows, self.layout.width), np.float32)
        for rows, block in parsed.blocks(4 * self._n_sources):
            self.rows(block).dense(out=dense[rows])
        return dense

    def empty(self, n_rows: int, is_exact: bool = True) -> CompactRows:
        """Make room for some rows."""
        n_places, n_codes = len(self.pieces["places"]), len(self.pieces["codes"])
        return CompactRows(
            np.zeros((n_rows, len(self.layout.value_outputs)), np.float32),
            np.empty((n_rows, n_places), np.float32 if is_exact else np.uint16),
            np.empty((n_rows, n_codes), np.uint16),
            self.layout,
        )

    def _fill(self, X: CompactRows, columns: Any) -> None:
        sources = columns
        if self._derived or self._texts:
            derived = [derive(columns[index][:]) for index, derive in self._derived]
            sources = [*columns, *derived]
        for index, (weights, outputs) in self._texts.items():
            sources[index] = columns[index].lengths
            if len(outputs):
                X.values[:, outputs] = columns[index].scores(weights)
        if self._n_sources:
            matrix = np.ascontiguousarray(sources, np.float64)
            unit = self.layout.place_unit
            self._filler.fill(matrix, X.values, X.places, X.codes, unit)


def _lay_out(encoding: Encoding, plan: _Plan) -> Layout:
    looked_up = plan.pieces["places"] + plan.pieces["codes"]
    columns, thresholds, shares = map(
        np.concatenate, zip(NO_STEPS, *encoding.steps, strict=True)
    )
    width = plan.n_outputs + len(columns)
    steps = _rounded_down(thresholds), -HEIGHT * shares, HEIGHT * (1 - shares)
    return Layout(
        width,
        np.array(plan.value_outputs, np.int32),
        np.arange(plan.n_outputs, width, dtype=np.int32),
        np.searchsorted(plan.value_outputs, columns).astype(np.int32),
        np.column_stack(steps).astype(np.float32),
        np.array([len(piece.outputs) for piece in looked_up], np.int32),
        _joined([piece.outputs for piece in looked_up], np.int32),
        _joined([piece.shares for piece in looked_up], np.float32),
        np.array([piece.blank for piece in plan.pieces["codes"]], np.int32),
    )


def _side_by_side(
    tables: list[tuple[np.ndarray, int]],
) -> tuple[np.ndarray, np.ndarray]:
    """Join the folds' weights of a text, and list the columns of the values they fill."""
    columns = [first + np.arange(table.shape[1]) for table, first in tables]
    weights = [table for table, _ in tables] or [np.empty(0)]
    return np.hstack(weights, dtype=np.float32), _joined(columns, np.intp)


def _joined(arrays: list[np.ndarray], dtype: type) -> np.ndarray:
    return np.concatenate([[], *arrays]).astype(dtype)


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """Return float32 thresholds that the same float32 values are above."""
    near = thresholds.astype(np.float32)
    return np.where(near > thresholds, np.nextafter(near, np.float32(-np.inf)), near)
