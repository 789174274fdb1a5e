"""What has been learnt of a table, and which outputs that gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._base.frozen import Frozen
from ..._base.stored import expect, expect_array, expect_indices, record
from ..columns.field import Field
from ..schema import Schema
from .compact import Compactor
from .steps import Steps


@record
@dataclass(frozen=True, eq=False)
class Encoding(Frozen):
    """The outputs are the fields' parts, then each fold's means, then each fold's steps.

    Attributes
    ----------
    schema : Schema
    means : list of list of ndarray of shape (n_codes, n_targets)
        For each fold, the target means of each category with many levels, and the
        weights of each text's terms.
    steps : list of Steps
        For each fold.
    """

    schema: Schema
    means: list[list[np.ndarray]]
    steps: list[Steps]

    @property
    def n_columns(self) -> int:
        """The number of columns in training."""
        return self.schema.n_columns

    @property
    def fields(self) -> list[Field]:
        """The readings of the columns that are used."""
        return self.schema.fields

    @cached_property
    def compactor(self) -> Compactor:
        """What makes compact rows, or the dense matrix, of columns that have been read."""
        return Compactor(self.fields, self.means, self.steps)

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
            columns[field.place] + (part if part.startswith("=") else f"_{part}")
            for field in self.fields
            for part in field.parts()
        ] or ["constant"]
        for fold, tables in enumerate(self.means):
            suffix = f"_fold{fold}" if len(self.means) > 1 else ""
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
        self.schema.check_stored()
        expect(not self.schema.is_plain, "its columns have no scales")
        for columns, thresholds, shares in self.steps:
            expect_indices(columns, "a step's column", len(self.parts))
            expect_array(thresholds, "thresholds", "f", len(columns))
            expect_array(shares, "shares", "f", len(columns))
        sizes = self.many_levelled.values()
        for tables in self.means:
            for means, first, n_codes in zip(tables, self.means[0], sizes, strict=True):
                expect_array(means, "the target means", "f", n_codes, first.shape[1])
