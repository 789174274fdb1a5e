"""The one route from a table: a `Schema` is learnt from it, and reads it into `Columns`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks.validation import row_blocks
from .._base.data.odd_rows import stand_ins
from .._base.frozen import Frozen
from .._base.stored import expect, expect_count, record
from .._base.types import Matrix, RowIndex, TableLike
from .._core.tables.cells import CellReader
from .columns.category import Category
from .columns.codes import has_long_codes
from .columns.cycles import COLLINEAR, CYCLES, has_digit_dates
from .columns.field import Field, Learnt, ReadOptions, TrainingColumn, suffix_of
from .columns.kinds import learn_fields
from .columns.quantity import Quantity
from .columns.text import Text
from .diagnostics.batches import (
    BATCH_SAMPLE,
    LEAST_ROWS,
    TRAINING_SAMPLE,
    Profile,
    sample_size,
    some_rows,
    unseen_share,
    warn_of_fault,
)
from .diagnostics.matrices import check_later_matrix, check_training_matrix
from .diagnostics.odd_rows import LaterOddRows
from .diagnostics.rows import check_header, check_last_row
from .diagnostics.unused import ANY_REASON, warn_of_unused
from .parsing.formats import BARE, ColumnFormat
from .sources.column import LARGEST
from .sources.matching import declared_columns, find_training_columns
from .sources.table import Table, as_table

DEFAULTS = ReadOptions()
LEAST_IMPORTANCE = 0.05  # of a column that matters, over that of the most important


class ColumnDescription(NamedTuple):
    """A training column's name, its kind as in ``kinds_``, and how it was read."""

    name: str
    kind: str
    detail: str


@record
@dataclass(frozen=True, eq=False)
class Schema(Frozen):
    """How each column of a table is read. Threads may share it.

    Attributes
    ----------
    n_columns : int
        The number of columns in training.
    names : list of str or None
        Their names, spelt as text.
    has_text_names : bool
        Whether those were text to begin with.
    learnt : list of Field or None
        The readings of the columns that are used. A column may have two: text and whole
        numbers can be categories as well. None stands for a plain schema, whose columns
        are all bare numbers that are taken as they are.
    unused : dict
        Why each other column was left out, by its place, if that is known.
    profile : Profile or None
        What later batches are compared with.
    plain_format : ColumnFormat
        How a plain schema reads numbers that come later as text.
    """

    n_columns: int
    names: list[str] | None
    has_text_names: bool
    learnt: list[Field] | None
    unused: dict[int, str]
    profile: Profile | None = None
    plain_format: ColumnFormat = BARE

    @staticmethod
    def learn(X: TableLike | Table, options: ReadOptions = DEFAULTS) -> "Schema":
        """Learn from a training table. `Columns.learn` also keeps what it read there."""
        return Columns.learn(X, options).schema

    @classmethod
    def plain(cls, n_columns: int) -> "Schema":
        """Return the schema of an array of numbers."""
        return cls(n_columns, None, False, None, {})

    @property
    def is_plain(self) -> bool:
        """Whether a float array or a sparse matrix is read without a copy."""
        return self.learnt is None

    @cached_property
    def fields(self) -> list[Field]:
        """The readings of the columns that are used."""
        if self.learnt is None:
            places = range(self.n_columns)
            return [Quantity.plain(place, self.plain_format) for place in places]
        return self.learnt

    @cached_property
    def main_fields(self) -> dict[int, Field]:
        """The field that gives each used column its kind, by the column's place."""
        ordered = sorted(self.fields, key=lambda field: field.categories() is None)
        return {field.place: field for field in ordered}

    @property
    def kinds(self) -> list[str]:
        """The kind of each column."""
        kinds = {place: field.kind for place, field in self.main_fields.items()}
        return [kinds.get(place, "unused") for place in range(self.n_columns)]

    @property
    def column_names(self) -> list[str]:
        """The names of the columns, or x0, x1, ... for an array."""
        return self.names or [f"x{place}" for place in range(self.n_columns)]

    @property
    def has_no_order(self) -> np.ndarray:
        """A mask of the columns that a prediction cannot be made to rise or fall with."""
        marks = np.zeros(self.n_columns, bool)
        if not self.is_plain:
            for place, field in self.main_fields.items():
                marks[place] = not field.is_ordered
        return marks

    def name_of(self, index: int) -> str:
        """Return the name of a field's column."""
        return self.column_names[self.fields[index].place]

    def relying_on(self, importances: np.ndarray) -> "Schema":
        """Check later batches only in the columns that matter to a model."""
        if self.profile is None:
            return self
        matters = importances > LEAST_IMPORTANCE * importances.max()
        by_field = matters if self.is_plain else matters[self._places]
        return replace(self, profile=self.profile.among(by_field))

    def describe(self) -> list[ColumnDescription]:
        """Say how each column is read, or why it is not."""
        phrases = {place: field.describe() for place, field in self.main_fields.items()}
        for field in self.fields:
            if (main := self.main_fields[field.place]) is not field:
                phrases[field.place].append(field.describe_beside(main))
        details = self.unused | {i: ", ".join(own) for i, own in phrases.items()}
        pairs = zip(self.column_names, self.kinds, strict=True)
        return [
            ColumnDescription(name, kind, details.get(place, ANY_REASON))
            for place, (name, kind) in enumerate(pairs)
        ]

    def on_columns(self, places: list[int]) -> "Schema":
        """Return the schema of ``X[:, places]``."""
        names = None if self.names is None else [self.names[old] for old in places]
        learnt = None
        if self.learnt is not None:
            by_place: dict[int, list[Field]] = {}
            for field in self.learnt:
                by_place.setdefault(field.place, []).append(field)
            learnt = [
                replace(field, place=new)
                for new, old in enumerate(places)
                for field in by_place.get(old, ())
            ]
        unused = {
            i: self.unused[old] for i, old in enumerate(places) if old in self.unused
        }
        kept = replace(self, n_columns=len(places), names=names, learnt=learnt)
        return replace(kept, unused=unused, profile=None)

    def find_columns(self, table: Table, owner: str) -> Sequence[int]:
        """Return the place of each training column in a table."""
        known = self.n_columns, self.names, self.has_text_names
        return find_training_columns(table, *known, owner)

    def read(self, X: TableLike | Table, owner: str = "the model") -> "Columns":
        """Read a later table. Messages speak of the estimator ``owner``."""
        columns = self.read_unchecked(as_table(X), owner)
        columns.warn_if_broken()
        return columns

    def read_unchecked(self, table: Table, owner: str) -> "Columns":
        """Read a later table, and do not compare it with training."""
        places = self.find_columns(table, owner)
        if self.is_plain:
            own = table.on_columns(places)
            if (numbers := own.numbers()) is not None:
                check_later_matrix(own, numbers)
                return Columns(self, table.n_rows, [], numbers)
        values, odd_rows = self._read_fields(table, places)
        if odd_rows is None:
            check_last_row(table, map(values.__getitem__, self._numbers))
        else:
            odd_rows.warn()
        return Columns(self, table.n_rows, values)

    def _read_fields(
        self, table: Table, places: Sequence[int]
    ) -> tuple[list | np.ndarray, LaterOddRows | None]:
        """Take the plain cells in one compiled pass, if the table has its cells at hand.

        A column with any other cell goes whole to its field. If that refuses it, the
        fault may lie in rows that are not data, which are then returned too.
        """
        own = self._places
        if type(places) is not range:
            own = [places[place] for place in own]
        values: list | np.ndarray
        if (cells := table.cells(own)) is None:
            values, left = [None] * len(own), list(range(len(own)))
        else:
            matrix, left = self._cell_reader.read(*cells)
            values = matrix if self._is_flat else list(matrix)
        odd_rows = None
        for index in left:
            field, column = self.fields[index], table.column(own[index])
            try:
                read = field.read(column)
            except ValueError:
                odd_rows = odd_rows or LaterOddRows(table.on_columns(places))
                if not odd_rows.has_any:
                    raise
                read = field.read(odd_rows.blanked(column))
            values[index] = column.to_keep(read)
        return values, odd_rows

    @cached_property
    def _cell_reader(self) -> CellReader:
        return CellReader([field.plain_cells() for field in self.fields], LARGEST)

    @cached_property
    def _places(self) -> list[int]:
        return [field.place for field in self.fields]

    @cached_property
    def _is_flat(self) -> bool:
        return all(field.is_flat for field in self.fields)

    @cached_property
    def _numbers(self) -> list[int]:
        """The fields that a row of totals would sum up."""
        return [i for i, field in enumerate(self.fields) if field.kind == "number"]

    def check_stored(self) -> None:
        """Refuse parts from a file that do not go together."""
        expect_count(self.n_columns, "the number of columns")
        is_named = self.names is None or len(self.names) == self.n_columns
        expect(is_named, "it has the wrong names")
        Quantity.plain(0, self.plain_format).check_stored()
        fields = self.learnt or []
        for field in fields:
            expect(0 <= field.place < self.n_columns, "a column is out of range")
            field.check_stored()
        readings = {(field.place, field.categories() is None) for field in fields}
        expect(len(readings) == len(fields), "a column is read twice")
        if self.profile is not None:
            self.profile.check_stored(self.n_columns if self.is_plain else len(fields))


class NamedMatrix(NamedTuple):
    """Float64 rows x inputs, with each input's name and the place of its column."""

    values: np.ndarray
    names: list[str]
    sources: np.ndarray


class Columns(NamedTuple):
    """A table that has been read.

    Attributes
    ----------
    schema : Schema
    n_rows : int
    values : list or ndarray
        What each field read. Take rows of an entry, if only by ``[:]``, before any
        arithmetic, since numbers may be `Widened`. The entries may be the rows of one
        float64 matrix, codes too.
    numbers : ndarray, sparse matrix or None
        In place of the values, the table itself, if that and the schema are plain.
    """

    schema: Schema
    n_rows: int
    values: list | np.ndarray
    numbers: Matrix | None = None

    @staticmethod
    def learn(
        X: TableLike | Table,
        options: ReadOptions = DEFAULTS,
        weights: np.ndarray | None = None,
    ) -> "Columns":
        """Learn a table's schema and read it, in one pass and with one set of warnings.

        Rows of weight 0 have no say in either. Unless the table is taken as it is, they
        are not read, and hold the values of their `stand_ins`.
        """
        table = as_table(X)
        declared = declared_columns(options.categorical_features, table)
        texts = declared_columns(options.text_features, table, "text_features")
        check_header(table)
        present = None if weights is None or weights.all() else np.flatnonzero(weights)
        may_be_plain = not (options.is_scaled or declared or texts)
        numbers = table.numbers() if may_be_plain else None
        if numbers is not None and _are_bare(table, numbers, present):
            check_training_matrix(table, numbers, present)
            return Columns(_plain_schema(table), table.n_rows, [], numbers)
        columns = _learn_columns(table.take(present), options, declared, texts)
        if present is None:
            return columns
        return columns.take(np.searchsorted(present, stand_ins(present, table.n_rows)))

    def take(self, rows: RowIndex) -> "Columns":
        """Return some of the rows."""
        n_rows = len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows)
        numbers = None if self.numbers is None else self.numbers[rows]
        return Columns(self.schema, n_rows, [own[rows] for own in self.values], numbers)

    def blocks(self, row_size: int) -> Iterator[tuple[slice, "Columns"]]:
        """Yield runs of rows, and their places, for work that takes ``row_size`` a row."""
        blocks = row_blocks(self.n_rows, row_size)
        for rows in blocks:
            yield rows, self if len(blocks) == 1 else self.take(rows)

    @property
    def can_sample(self) -> bool:
        """Whether it has fields, and is not sparse."""
        return len(self.values) > 0 or isinstance(self.numbers, np.ndarray)

    def sample(self, rows: np.ndarray, indices: ArrayLike | None = None) -> np.ndarray:
        """Return fields x rows, with one `Field.gist` of each cell."""
        if self.numbers is not None:
            numbers = self.numbers
            if indices is None or len(rows) <= BATCH_SAMPLE:  # whole rows are quicker
                some = numbers[rows].T[slice(None) if indices is None else indices]
            else:
                some = numbers[np.ix_(rows, np.asarray(indices))].T
            return np.array(some, np.float64, order="C")
        fields = self.schema.fields
        own = range(len(fields)) if indices is None else np.asarray(indices).tolist()
        gists = [fields[index].gist(self.values[index][rows]) for index in own]
        return np.array(gists, np.float64).reshape(len(own), len(rows))

    def profiled(self, rows: np.ndarray) -> "Columns":
        """Let the schema compare later batches with some of its rows."""
        if not self.can_sample or len(rows) < LEAST_ROWS:
            return self
        size = sample_size(TRAINING_SAMPLE, self.schema.n_columns)
        profile = self.learn_profile(rows, rows[some_rows(len(rows), size)])
        return self._replace(schema=replace(self.schema, profile=profile))

    def learn_profile(self, rows: np.ndarray, sampled: np.ndarray) -> Profile:
        """Sum up some rows, mostly by a sample of them."""
        sample = self.sample(sampled)
        unseen, is_amount = np.zeros(len(sample)), np.ones(len(sample), bool)
        for index, field in enumerate(self.schema.learnt or ()):
            is_amount[index] = field.kind in ("number", "duration")
            if (levels := field.categories()) is not None:
                unseen[index] = unseen_share(
                    self.values[index][rows], len(levels.labels)
                )
        return Profile.learn(sample, unseen, is_amount)

    def faults(self, profile: Profile) -> dict[str, np.ndarray]:
        """Return a mask of the profile's fields for each way in which a batch may be broken."""
        if self.n_rows < LEAST_ROWS or not self.can_sample:
            return {}
        size = sample_size(BATCH_SAMPLE, len(profile.fields))
        return profile.faults(self.sample(some_rows(self.n_rows, size), profile.fields))

    def warn_if_broken(self) -> None:
        """Compare a later batch with training. A few rows are not looked at."""
        if (profile := self.schema.profile) is not None:
            for fault, is_found in self.faults(profile).items():
                if indices := profile.fields[is_found].tolist():
                    warn_of_fault(list(map(self.schema.name_of, indices)), fault)

    def matrix(self) -> NamedMatrix:
        """Return unscaled numbers and indicators, as a linear model reads them.

        A missing number is NaN. A category's commonest level has no indicator, and nor
        has one that is rare or new.
        """
        schema, columns = self.schema, self.schema.column_names
        if (numbers := self.numbers) is not None:
            dense = numbers if isinstance(numbers, np.ndarray) else numbers.toarray()
            sources = np.arange(schema.n_columns)
            return NamedMatrix(np.asarray(dense, np.float64), columns, sources)
        inputs: list[tuple[np.ndarray, str, int]] = []
        for field, values in zip(schema.fields, self.values, strict=True):
            stem = columns[field.place]
            for name, scale in field.aspects().items():
                if not name or (scale.spread > 0 and name not in COLLINEAR):
                    label = stem + suffix_of(name)
                    own = field.aspect(values, name) if self.n_rows else np.empty(0)
                    inputs.append((own, label, field.place))
            if (levels := field.categories()) is not None:
                for code in range(1, len(levels.indicators) - 1):
                    label = f"{stem}={levels.labels[code]}"
                    inputs.append((values[:] == code, label, field.place))
        matrix = np.empty((self.n_rows, len(inputs)))
        for index, (column, _, _) in enumerate(inputs):
            matrix[:, index] = column
        sources = np.array([place for _, _, place in inputs], np.intp)
        return NamedMatrix(matrix, [name for _, name, _ in inputs], sources)


def _are_bare(table: Table, numbers: Matrix, present: np.ndarray | None) -> bool:
    """Tell whether no column of numbers stands for long codes or for dates."""
    if not isinstance(numbers, np.ndarray):
        return True
    return not (has_long_codes(table, numbers) or has_digit_dates(numbers, present))


def _plain_schema(table: Table) -> Schema:
    names = None if table.names is None else list(map(str, table.names))
    has_text_names = names is not None and names == table.names
    return Schema(table.n_columns, names, has_text_names, None, {})


def _learn_columns(
    table: Table, options: ReadOptions, declared: set[int], texts: set[int]
) -> Columns:
    """Learn column by column. The schema is still plain if all hold bare numbers."""
    may_be_plain = not (options.is_scaled or declared or texts)
    fields, values, unused, bare = [], [], {}, []
    for place in table.places():
        column = table.column(place)
        given = TrainingColumn(column, place, options)
        learnt = _learn_column(given, place in declared, place in texts)
        main = learnt[-1]
        kept = [one for one in learnt if _is_of_use(one.field, options)]
        fields += [one.field for one in kept]
        values += [column.to_keep(one.values) for one in kept]
        if not kept:
            unused[place] = main.field.why_unused(column)
        is_date = not CYCLES.keys().isdisjoint(main.field.aspects())
        if may_be_plain and column.kind == main.field.kind == "number" and not is_date:
            bare.append(column.to_keep(main.values))
    warn_of_unused(table, unused, declared, texts)
    schema = _plain_schema(table)
    if len(bare) == table.n_columns:
        return Columns(schema, table.n_rows, bare)
    schema = replace(schema, learnt=fields, unused={**unused, **table.skipped})
    return Columns(schema, table.n_rows, values)


def _learn_column(
    given: TrainingColumn, is_category: bool, is_text: bool
) -> list[Learnt]:
    if is_category and is_text:
        raise given.column.error(
            "is named in both text_features and categorical_features."
        )
    if is_category:
        return Category.learn_declared(given)
    return Text.learn_declared(given) if is_text else learn_fields(given)


def _is_of_use(field: Field, options: ReadOptions) -> bool:
    return field.has_outputs if options.is_scaled else field.varies
