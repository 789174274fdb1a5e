"""From a table that has been read to the `CompactRows` that stand for its encoded matrix."""

from typing import NamedTuple

import numpy as np

from ..._base.data.compact_rows import CompactRows, Layout
from ..._core.networks.lookup import MAX_SIZE
from ..._core.tables.compacting import Filler
from ..columns.field import Field
from ..columns.levels import Levels
from ..columns.scales import SOFT_CLIP, Scale
from ..schema import Columns
from .steps import HEIGHT, NO_STEPS, Steps

# With more places than this, training rows keep them in 16 bits. That moves a number by at
# most 1 / 2048 of one of 32 bins.
MAX_EXACT_PLACES = 1 << 20


class FieldPiece(NamedTuple):
    """A field's bins or indicators, which share one compact column. See `Layout`."""

    field: int
    outputs: np.ndarray
    shares: np.ndarray
    blank: int = -1


class _Plan:
    """Lists, field by field, what `Filler` is to make, and which outputs that stands for.

    The sources are first one for each field, and then the fields' further aspects.
    """

    def __init__(self, fields: list[Field], means: list[list[np.ndarray]]) -> None:
        self.n_sources, self.n_outputs = len(fields), 0
        self.value_outputs: list[int] = []
        self.pieces: dict[str, list[FieldPiece]] = {"places": [], "codes": []}
        self.derived: list[tuple[int, int, str]] = []  # a source, its field and aspect
        self.texts: dict[int, list[tuple[np.ndarray, int]]] = {}
        self.scales: list[tuple[int, Scale, int, int]] = []
        self.caps: list[tuple[int, int]] = []
        self.tables: list[tuple[int, np.ndarray, int]] = []
        for index, field in enumerate(fields):
            self._add_field(field, index)
        if not self.n_outputs:
            self._values(1)  # a constant
        learners = [index for index, field in enumerate(fields) if field.n_learnt]
        for fold in means:
            for index, table in zip(learners, fold, strict=True):
                self._add_table(index, table)

    def _add_field(self, field: Field, index: int) -> None:
        if field.learnt_name == "score":
            self.texts[index] = []
        for number, (name, scale) in enumerate(field.aspects().items()):
            source = index
            if name:
                if number > 0 or field.is_flat:
                    source = self.n_sources
                    self.n_sources += 1
                self.derived.append((source, index, name))
            self._add_scale(index, source, scale)
        if (levels := field.categories()) is not None:
            self._add_levels(index, levels)

    def _add_levels(self, index: int, levels: Levels) -> None:
        indicators = levels.indicators
        last, n_shown = len(indicators) - 1, indicators.shape[1]
        if last > MAX_SIZE:
            raise ValueError(f"A category may have at most {MAX_SIZE:,} indicators.")
        if n_shown:
            shares = 1 - indicators.diagonal()
            blank = -1 if indicators[last].any() else last
            piece = FieldPiece(index, self._outputs(n_shown), shares, blank)
            self.pieces["codes"].append(piece)
            self.caps.append((index, last))
        if levels.has_many:
            self._add_table(index, levels.frequencies[:, np.newaxis])

    def _add_scale(self, index: int, source: int, scale: Scale) -> None:
        value = self._values(1) if scale.spread > 0 else -1
        if n_bins := len(scale.bin_means):
            self.pieces["places"].append(
                FieldPiece(index, self._outputs(n_bins), scale.bin_means)
            )
        flag = self._values(1) if scale.has_flag else -1
        self.scales.append((source, scale, value, flag))

    def _add_table(self, index: int, table: np.ndarray) -> None:
        first = self._values(table.shape[1])
        if index in self.texts:
            self.texts[index].append((table, first))
        else:
            self.tables.append((index, table, first))

    def _outputs(self, n: int) -> np.ndarray:
        self.n_outputs += n
        return np.arange(self.n_outputs - n, self.n_outputs)

    def _values(self, n: int) -> int:
        """Make the next outputs values, and return the first of their compact columns."""
        self.value_outputs += self._outputs(n).tolist()
        return len(self.value_outputs) - n


class Compactor:
    """Makes compact rows under one encoding. It is worth keeping, and threads may share it."""

    def __init__(
        self, fields: list[Field], means: list[list[np.ndarray]], steps: list[Steps]
    ) -> None:
        plan = _Plan(fields, means)
        self._fields, self.pieces = fields, plan.pieces
        self.layout = _lay_out(steps, plan)
        sizes = plan.n_sources, len(plan.value_outputs)
        self._filler = Filler(*sizes, plan.scales, plan.caps, plan.tables, SOFT_CLIP)
        self._derived, self._n_sources = plan.derived, plan.n_sources
        self._texts = {index: _side_by_side(own) for index, own in plan.texts.items()}

    def rows(self, columns: Columns, is_exact: bool = True) -> CompactRows:
        """Return what stands for the encoded matrix.

        Unless it ``is_exact``, a large table has its places rounded to save memory.
        """
        n_places = columns.n_rows * len(self.pieces["places"])
        X = self.empty(columns.n_rows, is_exact or n_places <= MAX_EXACT_PLACES)
        for rows, block in columns.blocks(4 * self._n_sources):
            self._fill(X if block is columns else X.take(rows), block.values)
        return CompactRows(X.values, X.places, X.codes, self.layout, columns)

    def dense(self, columns: Columns) -> np.ndarray:
        """Return the encoded matrix."""
        dense = np.empty((columns.n_rows, self.layout.width), np.float32)
        for rows, block in columns.blocks(4 * self._n_sources):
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

    def _fill(self, X: CompactRows, values: list | np.ndarray) -> None:
        sources = values
        if self._derived:
            sources = [*values, *[None] * (self._n_sources - len(values))]
        for source, index, name in self._derived:
            sources[source] = self._fields[index].aspect(values[index], name)
        for index, (weights, outputs) in self._texts.items():
            if len(outputs):
                X.values[:, outputs] = values[index].scores(weights)
        if self._n_sources:
            matrix = np.ascontiguousarray(sources, np.float64)
            unit = self.layout.place_unit
            self._filler.fill(matrix, X.values, X.places, X.codes, unit)


def _lay_out(by_fold: list[Steps], plan: _Plan) -> Layout:
    looked_up = plan.pieces["places"] + plan.pieces["codes"]
    columns, thresholds, shares = map(
        np.concatenate, zip(NO_STEPS, *by_fold, strict=True)
    )
    width = plan.n_outputs + len(columns)
    steps = _rounded_down(thresholds), -HEIGHT * shares, HEIGHT * (1 - shares)
    flags = [(value, flag) for *_, value, flag in plan.scales if min(value, flag) >= 0]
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
        np.array(flags, np.int32).reshape(-1, 2),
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
