"""A graph's inputs, each declared when a model first reads its column."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from .._base.warning import warn
from .._tables.columns.category import Category
from .._tables.columns.field import Field
from .._tables.columns.quantity import LEAST_LOGGED, LOG, Quantity
from .._tables.columns.spellings import Spellings, likely_spellings
from .._tables.encodings.features import FeatureMap
from .._tables.parsing.formats import MISSING_WORDS
from .._tables.schema import Schema
from .._tables.sources.column import Column, column_from_array
from .dates import date_part, seconds_of_digits
from .graph import Graph, Value, as_tensor, side_by_side
from .precision import (
    EXACT_WHOLE,
    logarithm_needs_doubles,
    thresholds_are_crowded,
    thresholds_need_doubles,
)

RESPELT_LEVELS = 1000  # the heaviest, which are also known by their other spellings

ReadCodes = Callable[[Column], np.ndarray]  # gives the codes of a column's levels


@dataclass(frozen=True)
class GraphInputs:
    """The columns of a table, or those of them that one member reads.

    Attributes
    ----------
    names : list of str
        Of all the table's columns; none for an array.
    places : ndarray
        Where the columns that are read stand in the table.
    """

    graph: Graph
    names: list[str]
    n_columns: int
    places: np.ndarray
    _declared: dict[int | None, tuple[Value, DTypeLike]] = field(default_factory=dict)
    _codes: dict[tuple[int, tuple[str, ...]], Value] = field(default_factory=dict)

    @classmethod
    def of_table(cls, names: list[str], n_columns: int) -> Self:
        """Begin a graph."""
        return cls(Graph(names), names, n_columns, np.arange(n_columns))

    def on_columns(self, places: np.ndarray | None) -> Self:
        """Return the inputs of ``X[:, places]``."""
        return self if places is None else replace(self, places=self.places[places])

    def name(self, place: int) -> str:
        """Name a column, as messages do."""
        whole = self.places[place]
        return self.names[whole] if self.names else f"x{whole}"

    def floats(self) -> Value:
        """Return all the columns as a float32 matrix."""
        if self.names:
            columns = [self.number(place) for place in range(len(self.places))]
            return side_by_side(columns).cast(np.float32)
        return self._own_columns(self._array(np.float32))

    def doubles(self) -> Value:
        """Return all the columns as a float64 matrix, which has not been through float32."""
        if self.names:
            return side_by_side([self.number(i) for i in range(len(self.places))])
        self.require_doubles()
        return self._own_columns(self._array(np.float64))

    def require_doubles(self) -> None:
        """Make an array's input float64. A frame's numbers always are."""
        if not self.names:
            self.graph.retype(self._array_input(), np.float64)

    def allow_for(self, features: FeatureMap, thresholds: np.ndarray) -> None:
        """Keep the precision that it takes to compare some features with these."""
        if features.suits_float32:
            needs_doubles = thresholds_need_doubles(thresholds)
        else:
            needs_doubles = thresholds_are_crowded(thresholds)
        if needs_doubles:
            self.require_doubles()

    def matrix(self, features: FeatureMap, indices: Sequence[int]) -> Value:
        """Return some columns of the matrix of features."""
        if features.schema.is_plain and not self.names:
            return self._array(np.float64).columns(self.places[list(indices)])
        return side_by_side([self.feature(features, index) for index in indices])

    def feature(self, features: FeatureMap, index: int) -> Value:
        """Return a column of the matrix of features, as rows x 1."""
        feature, fields = features.features[index], features.schema.fields
        if feature.field is None:
            # No split depends on an unused column, so any input will do to count the rows.
            others = [own.place for own in fields if own.is_flat]
            return self.feature(features, others[0]) if others else self.number(index)
        own = fields[feature.field]
        self.check_readable(own)
        if index in features.levels:
            return self.level_codes(features, own)
        if feature.mean is not None:
            codes = self.category_codes(own, features.schema)
            means = features.level_means[own.place][:, feature.mean]
            return codes.look_up(means.astype(np.float64))
        return self.aspect(own, feature.aspect)

    def aspect(self, own: Field, name: str) -> Value:
        """Return one of the numbers that a field gives."""
        self.check_readable(own)
        assert isinstance(own, Quantity)
        values = self.quantity(own)
        if name == LOG:
            if logarithm_needs_doubles(own.scales[LOG]):
                self.require_doubles()
            return values.op("Less", LEAST_LOGGED).where(LEAST_LOGGED, values).op("Log")
        if name and own.kind == "number":
            self.require_doubles()  # float32 would move the day
            values = seconds_of_digits(values)
        return date_part(values, name, own.local_time) if name else values

    def check_readable(self, own: Field) -> None:
        """Refuse any field but a quantity or a category."""
        if type(own) in (Quantity, Category):
            return
        name = self.name(own.place)
        if own.learnt_name != "score":
            raise ValueError(
                f"A graph cannot read {name!r}, a column of kind {own.kind}."
            )
        raise ValueError(
            f"The model reads the words of {name!r}, and ONNX has no operators that split "
            "text as it does. Fit it again with text_features=None, which reads such a "
            "column as categories, or leave the column out."
        )

    def quantity(self, own: Quantity) -> Value:
        """Return a field's values, and state what to pass if a graph cannot read them."""
        return self.number(own.place, _statement(own))

    def number(self, place: int, statement: str | None = None) -> Value:
        """Return a column as float64. A statement says what it is, if not a plain number."""
        if self.names:
            return self._column(place, np.float64, statement)
        if statement:
            self._refuse_in_array(place, statement.partition(",")[0])
        return self._array(np.float64).columns([self.places[place]])

    def level_codes(self, features: FeatureMap, own: Field) -> Value:
        """Return each row's code in a category as float64, or NaN for any other level."""
        place, labels = own.place, features.levels[own.place]
        levels = own.categories()
        assert levels is not None
        key = int(self.places[place]), tuple(labels)
        if key not in self._codes:
            read = partial(features.level_codes, own)
            found = self._places(place, labels, read, levels.spellings)
            self._codes[key] = found.look_up(np.append(np.arange(len(labels)), np.nan))
        return self._codes[key]

    def category_codes(self, own: Field, schema: Schema) -> Value:
        """Return each row's place among all a field's levels, or their number, as int64."""
        levels, main = own.categories(), schema.main_fields[own.place]
        assert levels is not None
        if isinstance(main, Quantity) and self.names:
            return self._places_of_quantity(main, levels.labels)
        return self._places(own.place, levels.labels, levels.codes, levels.spellings)

    def places_among(self, numbers: Value, known: np.ndarray) -> Value:
        """Return each number's place among some whole ones, or their number, as int64."""
        if (known.astype(np.float32) != known).any():
            self.require_doubles()
        return looked_up(numbers, known, np.arange(len(known)), len(known))

    def _places(
        self, place: int, labels: list[str], read: ReadCodes, spellings: Spellings
    ) -> Value:
        """Return each row's place in ``labels`` as int64, or their number for any other."""
        if self.names:
            column, keys, codes = self._codes_of_text(place, labels, read, spellings)
        else:
            column, keys, codes = self._codes_of_numbers(place, labels)
        return looked_up(column, keys, codes, len(labels))

    def _places_of_quantity(self, own: Quantity, labels: list[str]) -> Value:
        """Return `_places` for a column whose input is a number, since it is one as well."""
        column = Column(self.name(own.place), "text", np.arange(len(labels)), labels)
        if _statement(own):
            raise column.error(
                "holds numbers spelt as text that are also read as codes, which a graph "
                "cannot do. Convert it to numbers, and fit again."
            )
        keys, firsts = np.unique(own.read(column), return_index=True)
        return looked_up(self.quantity(own), keys, firsts, len(labels))

    def _codes_of_text(
        self, place: int, labels: list[str], read: ReadCodes, spellings: Spellings
    ) -> tuple[Value, np.ndarray, np.ndarray]:
        """Ask the model's own reader what the levels' likely spellings stand for."""
        keys = {*MISSING_WORDS, *labels, "True", "False", "true", "false", "NaN"}
        keys |= spellings.merged.keys()
        for label in [*labels[:RESPELT_LEVELS], *MISSING_WORDS]:
            keys |= likely_spellings(label)
        keys |= {unicodedata.normalize("NFD", key) for key in keys}
        texts = np.array(sorted(keys), object)
        codes = read(column_from_array(self.name(place), texts).as_labels())
        codes = np.nan_to_num(codes, nan=len(labels))
        is_kept = (codes < len(labels)) | (texts == "")  # the keys may not be empty
        return _stripped(self._column(place, object)), texts[is_kept], codes[is_kept]

    def _codes_of_numbers(
        self, place: int, labels: list[str]
    ) -> tuple[Value, np.ndarray, np.ndarray]:
        try:
            texts = [label or "nan" for label in dict.fromkeys([*labels, ""])]
            keys = np.array(texts, np.float64)
        except ValueError:
            self._refuse_in_array(place, "holds categories as text")
        if np.nanmax(np.abs(keys), initial=0) >= 2**53 or _have_ties(keys):
            self._refuse_in_array(place, "holds codes that a double cannot tell apart")
        whole, codes = [self.places[place]], np.arange(len(keys))
        singles = keys.astype(np.float32)
        if not (_have_ties(singles) or (np.abs(keys) >= EXACT_WHOLE).any()):
            return self._array(np.float32).columns(whole), singles, codes
        self.require_doubles()
        return self._array(np.float64).columns(whole), keys, codes

    def _refuse_in_array(self, place: int, problem: str) -> None:
        raise ValueError(
            f"Column {self.name(place)!r} {problem}, but a model fitted on an array has "
            "one input of numbers. Fit it on a data frame, whose columns get inputs of "
            "their own."
        )

    def _own_columns(self, array: Value) -> Value:
        is_whole = np.array_equal(self.places, np.arange(self.n_columns))
        return array if is_whole else array.columns(self.places)

    def _array(self, dtype: DTypeLike) -> Value:
        """Return the whole of X through a cast, since its own type may yet change."""
        return self._array_input().cast(dtype)

    def _array_input(self) -> Value:
        if None not in self._declared:
            X = self.graph.input("X", np.float32, self.n_columns)
            self._declared[None] = X, np.float32
        return self._declared[None][0]

    def _column(
        self, place: int, dtype: DTypeLike, statement: str | None = None
    ) -> Value:
        whole, name = int(self.places[place]), self.name(place)
        if whole not in self._declared:
            if not name:
                raise ValueError(
                    f"Column {whole} has an empty name, which ONNX does not allow. Name "
                    "it, and fit again."
                )
            doc = f"Column {name!r} {statement}." if statement else ""
            if doc:
                warn(doc)
            self._declared[whole] = self.graph.input(name, dtype, 1, whole, doc), dtype
        value, declared = self._declared[whole]
        if declared is not dtype:
            raise ValueError(
                f"Column {name!r} is a number to some members and a category to others, "
                "but its input has one type. Name it in their categorical_features."
            )
        return value


def looked_up(column: Value, keys: np.ndarray, codes: np.ndarray, other: int) -> Value:
    """Return the code of each value among the keys, or else ``other``, as int64."""
    return column.op(
        "LabelEncoder",
        keys_tensor=as_tensor(keys),
        values_tensor=as_tensor(codes.astype(np.int64)),
        default_tensor=as_tensor([other]),
    )


def _have_ties(keys: np.ndarray) -> bool:
    return len(np.unique(keys)) < len(keys)


def _statement(quantity: Quantity) -> str | None:
    """Say what the caller must make of a column that a graph cannot read as it was."""
    column_format = quantity.column_format
    if quantity.kind == "time":
        held, number = "dates", "the seconds since 1970-01-01 00:00"
        if column_format.is_zoned:
            number += " UTC"
    elif quantity.kind == "duration":
        held, number = "durations", "the seconds"
    elif (
        column_format.measure is not None
        or column_format.unit
        or column_format.decimal_mark
    ):
        held = "numbers spelt as text"
        unit = column_format.measure or column_format.unit
        number = f"the bare number of {unit!r}" if unit else "the bare number"
    else:
        return None
    return f"holds {held}, which a graph cannot read: its input takes {number}"


def _stripped(text: Value) -> Value:
    """Drop outer spaces, as the model does, by a split that makes no cut."""
    # One more row, since a split of nothing but blanks would have no column.
    longer = text.op("Concat", np.array([["."]], object), axis=0)
    parts = longer.op("StringSplit", maxsplit=0, n_outputs=2)
    return parts.op("Reshape", [-1, 1]).op("Slice", [0], [-1])
