"""From a table that has been read to the `CompactRows` that stand for its encoded matrix."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, singledispatch
from typing import Any, NamedTuple

import numpy as np

from .._base.compact_rows import CompactRows, Layout
from .._base.validation import row_blocks
from .._core.lookup import MAX_SIZE
from .encoding import Encoding, Parsed
from .fields import Category, Quantity
from .numbers import Scale, aspect
from .steps import HEIGHT, NO_STEPS

# With more places than this, training rows keep them in 16 bits. That moves a number by at
# most 1 / 2048 of one of 32 bins.
MAX_EXACT_PLACES = 1 << 20


class Piece(NamedTuple):
    """Some outputs of a field, and how to make their compact columns from its own.

    Values have a column for each output. Bins or indicators share one, and have ``shares``.
    """

    kind: str  # "values", "places" or "codes"
    outputs: np.ndarray
    make: Callable[[np.ndarray], np.ndarray]
    shares: np.ndarray = np.empty(0)
    blank: int = -1
    field: int = 0


@singledispatch
def pieces_of(field: Any) -> list[Piece]:
    """Cut a field into pieces. Unless its kind knows better, all its outputs are values."""
    n_parts = len(field.parts())
    make = partial(_encoded, field, n_parts)
    return [Piece("values", np.arange(n_parts), make)] if n_parts else []


def _encoded(coder: Any, n_parts: int, column: np.ndarray) -> np.ndarray:
    out = np.zeros((len(column), n_parts), np.float32)
    coder.encode(column, out)
    return out


@pieces_of.register
def _(field: Quantity) -> list[Piece]:
    pieces, first, none = [], 0, np.empty(0)
    for name, scale in field.scales.items():
        outputs, n_bins = first + np.arange(len(scale.parts())), len(scale.bin_means)
        bins = slice(1, 1 + n_bins)  # they follow their value
        plain = replace(scale, knots=none, bin_means=none)
        make = partial(_values, plain, name)
        pieces.append(Piece("values", np.delete(outputs, bins), make))
        if n_bins:
            make = partial(_places, scale, name)
            pieces.append(Piece("places", outputs[bins], make, scale.bin_means))
        first += len(outputs)
    return pieces


def _values(scale: Scale, name: str, column: np.ndarray) -> np.ndarray:
    return _encoded(scale, len(scale.parts()), aspect(column, name))


def _places(scale: Scale, name: str, column: np.ndarray) -> np.ndarray:
    values = aspect(column, name)
    centred = np.where(np.isnan(values), 0, values - scale.centre)
    return np.interp(centred, scale.knots, np.arange(len(scale.knots)))


@pieces_of.register
def _(field: Category) -> list[Piece]:
    levels, pieces = field.levels, []
    last, n_shown = len(levels.indicators) - 1, levels.indicators.shape[1]
    if last > MAX_SIZE:
        raise ValueError(f"A category may have at most {MAX_SIZE:,} indicators.")
    if n_shown:
        shares = 1 - levels.indicators.diagonal()
        blank = -1 if levels.indicators[last].any() else last
        make = partial(np.minimum, last)
        pieces.append(Piece("codes", np.arange(n_shown), make, shares, blank))
    if levels.has_many:
        frequencies = levels.frequencies[:, np.newaxis]
        pieces.append(Piece("values", np.array([n_shown]), frequencies.__getitem__))
    return pieces


class Compactor:
    """Makes compact rows under one encoding. It is worth keeping for many small tables."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self.pieces: dict[str, list[Piece]] = {"values": [], "places": [], "codes": []}
        first = 0
        for index, field in enumerate(encoding.fields):
            for piece in pieces_of(field):
                placed = piece._replace(outputs=first + piece.outputs, field=index)
                self.pieces[piece.kind].append(placed)
            first += len(field.parts())
        self.layout = self._lay_out(first)

    def _lay_out(self, n_parts: int) -> Layout:
        encoding, looked_up = (
            self.encoding,
            self.pieces["places"] + self.pieces["codes"],
        )
        columns, thresholds, shares = map(
            np.concatenate, zip(NO_STEPS, *encoding.steps, strict=True)
        )
        first_step = encoding.width - len(columns)
        own = [piece.outputs for piece in self.pieces["values"]]
        value_outputs = _joined([*own, np.arange(n_parts, first_step)], np.int32)
        steps = _rounded_down(thresholds), -HEIGHT * shares, HEIGHT * (1 - shares)
        return Layout(
            encoding.width,
            value_outputs,
            np.arange(first_step, encoding.width, dtype=np.int32),
            np.searchsorted(value_outputs, columns).astype(np.int32),
            np.column_stack(steps).astype(np.float32),
            np.array([len(piece.outputs) for piece in looked_up], np.int32),
            _joined([piece.outputs for piece in looked_up], np.int32),
            _joined([piece.shares for piece in looked_up], np.float32),
            np.array([piece.blank for piece in self.pieces["codes"]], np.int32),
        )

    def rows(self, parsed: Parsed, is_exact: bool = True) -> CompactRows:
        """Return what stands for ``encoding.encode(parsed)``.

        Unless it ``is_exact``, a large table has its places rounded to save memory.
        """
        n_places = parsed.n_rows * len(self.pieces["places"])
        X = self.empty(parsed.n_rows, is_exact or n_places <= MAX_EXACT_PLACES)
        for rows in row_blocks(len(X), 2 * X.size // max(len(X), 1)):
            self._fill(X.take(rows), parsed, rows)
        return X

    def empty(self, n_rows: int, is_exact: bool = True) -> CompactRows:
        """Make room for some rows."""
        n_places, n_codes = len(self.pieces["places"]), len(self.pieces["codes"])
        return CompactRows(
            np.zeros((n_rows, len(self.layout.value_outputs)), np.float32),
            np.empty((n_rows, n_places), np.float32 if is_exact else np.uint16),
            np.empty((n_rows, n_codes), np.uint16),
            self.layout,
        )

    def _fill(self, X: CompactRows, parsed: Parsed, rows: slice) -> None:
        def made(piece: Piece) -> np.ndarray:
            return piece.make(parsed.columns[piece.field][rows])

        encoding, first = self.encoding, 0
        for piece in self.pieces["values"]:
            X.values[:, first : first + len(piece.outputs)] = made(piece)
            first += len(piece.outputs)
        if means := [
            encoding.look_up(one, parsed, rows) for one in encoding.means if one
        ]:
            X.values[:, -sum(one.shape[1] for one in means) :] = np.hstack(means)
        is_coarse, unit = X.places.dtype == np.uint16, self.layout.place_unit
        for j, piece in enumerate(self.pieces["places"]):
            X.places[:, j] = np.rint(made(piece) / unit) if is_coarse else made(piece)
        for j, piece in enumerate(self.pieces["codes"]):
            X.codes[:, j] = made(piece)


def _joined(arrays: list[np.ndarray], dtype: type) -> np.ndarray:
    return np.concatenate([[], *arrays]).astype(dtype)


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """Return float32 thresholds that the same float32 values are above."""
    near = thresholds.astype(np.float32)
    return np.where(near > thresholds, np.nextafter(near, np.float32(-np.inf)), near)
