"""What has been learnt of a table, and which outputs that gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._base.checks.validation import row_blocks
from ..._base.stored import expect, expect_array, expect_indices, record
from ..columns.fields import Field
from .steps import Steps


class Parsed(NamedTuple):
    """A table that has been read: each field's values, codes or `Documents`.

    Take rows of a column, if only by ``[:]``, before any arithmetic: numbers may be
    `Widened`. A later table's columns may be the rows of one float64 matrix, codes too.
    """

    n_rows: int
    columns: Any

    def take(self, rows: np.ndarray) -> "Parsed":
        """Return some of the rows."""
        return Parsed(len(rows), [values[rows] for values in self.columns])

    def blocks(self, row_size: int) -> Iterator[tuple[slice, "Parsed"]]:
        """Yield runs of rows, and their places, for work that takes ``row_size`` a row."""
        blocks = row_blocks(self.n_rows, row_size)
        if len(blocks) == 1:
            yield blocks[0], self
            return
        for rows in blocks:
            n_rows = len(range(self.n_rows)[rows])
            yield rows, Parsed(n_rows, [values[rows] for values in self.columns])


@record
@dataclass(frozen=True)
class Encoding:
    """The outputs are the fields' parts, then each fold's means, then each fold's steps.

    Attributes
    ----------
    n_columns : int
        The number of columns in training.
    names : list of str or None
        Their names, spelt as text.
    has_text_names : bool
        Whether those were text to begin with.
    fields : list
        The readings of the columns that are used. A column may have two: text and
        whole numbers can be categories as well.
    means : list of list of ndarray of shape (n_codes, n_targets)
        For each fold, the target means of each category with many levels, and the
        weights of each text's terms.
    steps : list of Steps
        For each fold.
    unused : dict
        Why each other column was left out, by its place. Empty in models of format 1.
    """

    n_columns: int
    names: list[str] | None
    has_text_names: bool
    fields: list[Field]
    means: list[list[np.ndarray]]
    steps: list[Steps]
    unused: dict[int, str]

    @property
    def parts(self) -> list[str]:
        """What each of the outputs is that owe nothing to the target."""
        return [part for field in self.fields for part in field.parts()] or ["value"]

    @property
    def is_bin(self) -> np.ndarray:
        """Which of those outputs are bins."""
        return np.array([part[0] != "=" and "bin" in part for part in self.parts])

    @property
    def many_levelled(self) -> dict[int, int]:
        """The rows of the table in ``means`` of each field that has one, by its index."""
        sizes = enumerate(field.n_learnt for field in self.fields)
        return {index: size for index, size in sizes if size}

    @property
    def width(self) -> int:
        """The number of outputs."""
        n_means = sum(means.shape[1] for fold in self.means for means in fold)
        return len(self.parts) + n_means + sum(len(own.columns) for own in self.steps)

    @property
    def sources(self) -> np.ndarray:
        """The place of the column that each output comes from."""
        places = [field.place for field in self.fields for _ in field.parts()] or [0]
        for tables in self.means:
            for index, means in zip(self.many_levelled, tables, strict=True):
                places += [self.fields[index].place] * means.shape[1]
        places += [places[output] for steps in self.steps for output in steps.columns]
        return np.array(places)

    def mean_outputs(self, fold: int) -> np.ndarray:
        """List the outputs that are one fold's target means."""
        size = sum(means.shape[1] for means in self.means[fold])
        return len(self.parts) + fold * size + np.arange(size)

    def step_outputs(self, fold: int) -> np.ndarray:
        """List the outputs that are one fold's steps."""
        sizes = [len(steps.columns) for steps in self.steps]
        return self.width - sum(sizes[fold:]) + np.arange(sizes[fold])

    def output_names(self, columns: Sequence[str]) -> list[str]:
        """Name the outputs after the columns."""
        names = [
            columns[field.place] + "_" * (not part.startswith("=")) + part
            for field in self.fields
            for part in field.parts()
        ] or ["constant"]
        for fold, tables in enumerate(self.means):
            suffix = f"_fold{fold}" * (len(self.means) > 1)
            for index, means in zip(self.many_levelled, tables, strict=True):
                field = self.fields[index]
                stem = f"{columns[field.place]}_{field.learnt_name}"
                names += [f"{stem}{i}{suffix}" for i in range(means.shape[1])]
        for fold, steps in enumerate(self.steps):
            stems = [names[place].removesuffix("_value") for place in steps.columns]
            names += [f"{stem}_step{i}_fold{fold}" for i, stem in enumerate(stems)]
        return names

    def check_stored(self) -> None:
        """Refuse parts from a file that do not go together."""
        is_named = self.names is None or len(self.names) == self.n_columns
        expect(is_named, "it has the wrong names")
        for field in self.fields:
            expect(0 <= field.place < self.n_columns, "a column is out of range")
            field.check_stored()
        readings = {(field.place, field.kind == "category") for field in self.fields}
        expect(len(readings) == len(self.fields), "a column is read twice")
        for columns, thresholds, shares in self.steps:
            expect_indices(columns, "a step's column", len(self.parts))
            expect_array(thresholds, "thresholds", "f", len(columns))
            expect_array(shares, "shares", "f", len(columns))
        sizes = self.many_levelled.values()
        for tables in self.means:
            for means, first, n_codes in zip(tables, self.means[0], sizes, strict=True):
                expect_array(means, "the target means", "f", n_codes, first.shape[1])
