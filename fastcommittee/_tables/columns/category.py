"""A column of labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..._base.stored import record
from ..._base.warning import warn
from ..diagnostics.batches import LEAST_ROWS
from ..diagnostics.unused import CONSTANT, EMPTY, IDENTIFIER
from ..parsing.formats import is_missing_word
from ..sources.column import Column
from .field import Field, Learnt, PlainCells, TrainingColumn
from .levels import Levels, count_levels
from .spellings import EXACT, case_twins
from .unread import warn_of_unread_text


@record
@dataclass(frozen=True, eq=False)
class Category(Field[np.ndarray]):
    """A column of labels. Its values are their codes."""

    levels: Levels
    kind: ClassVar[str] = "category"
    learnt_name: ClassVar[str] = "mean"

    @classmethod
    def learn(cls, given: TrainingColumn) -> list[Learnt]:
        warn_of_unread_text(given.column, given.sample, given.options)
        return cls.learn_declared(given)

    @classmethod
    def learn_declared(cls, given: TrainingColumn) -> list[Learnt]:
        """Learn a column that is to be read as labels, whatever it holds."""
        given.column.refuse_lists()
        column, max_categories = given.column.as_labels(), given.options.max_categories
        levels = given.levels(column)
        keeps_case = levels.spellings.keeps_case
        if keeps_case and (twins := case_twins(levels.labels[:max_categories])):
            warn(
                f"Column {column.name!r} has categories that differ only in letter "
                f"case, such as {[twin[:60] for twin in twins]}. They look like codes, "
                "and are kept apart; if they are the same, spell them alike.",
            )
        return [Learnt(cls(given.place, levels), levels.codes(column))]

    def read(self, column: Column) -> np.ndarray:
        column.refuse_lists()
        if self.levels.index.needs_integers and _has_large_floats(column):
            raise column.error(
                "held codes too long for float64 in training, but now holds floats, which "
                "have lost their last digits. Pass the codes as integers or as text."
            )
        column = column.as_labels()
        codes = self.levels.codes(column)
        if self._is_recoded(codes):
            labels = [label for label in column.labels if not is_missing_word(label)]
            # One new label is to be expected, unless a whole batch has it.
            if len(labels) > 1 or len(codes) >= LEAST_ROWS:
                self._warn_of_recoding(column.name, labels)
        return codes

    def _warn_of_recoding(self, name: str, new_labels: list[str]) -> None:
        known = self.levels.labels[:3]
        if new_labels:
            warn(
                f"Column {name!r} holds only categories that training did not have: "
                f"{new_labels[:3]} against {known}.",
            )
        else:
            warn(
                f"Column {name!r} is missing in every row. In training it was never "
                f"missing, and held categories such as {known}.",
            )

    def _is_recoded(self, codes: np.ndarray) -> bool:
        """Tell whether all the rows are new to a short list that had no rare level."""
        unknown, indicators = len(self.levels.labels), self.levels.indicators
        has_every_indicator = unknown > 0 and len(indicators) == unknown + 1
        is_closed = has_every_indicator and not indicators[-1].any()
        return is_closed and bool((codes == unknown).all())

    def gist(self, values: np.ndarray) -> np.ndarray:
        if self._is_recoded(values):  # `read` has said so, and in more detail
            return values
        gists = np.where(values == len(self.levels.labels), np.inf, values)
        return np.where(values == self._missing_code, np.nan, gists)

    @cached_property
    def _missing_code(self) -> int:
        labels = self.levels.labels
        return labels.index("") if "" in labels else -1

    def categories(self) -> Levels:
        return self.levels

    def plain_cells(self) -> PlainCells:
        return PlainCells(known=self.levels.index.by_cell())

    @property
    def varies(self) -> bool:
        return self.has_outputs or len(self.levels.labels) > 1

    @property
    def n_learnt(self) -> int:
        """A row of target means for each code, if the indicators leave levels out."""
        return len(self.levels.labels) + 1 if self.levels.has_many else 0

    def why_unused(self, column: Column) -> str:
        return why_labels_are_unused(column, IDENTIFIER)

    def describe(self) -> list[str]:
        levels = self.levels
        n_labels, n_common = len(levels.labels), len(levels.indicators) - 1
        if n_labels == n_common and levels.indicators[-1].any():
            return [f"{IDENTIFIER}, so only values on many rows are used ({n_common})"]
        phrases = [f"{n_labels} levels"]
        if levels.has_many:
            phrases.append(f"{n_labels - n_common} of them without an indicator")
        elif n_labels > n_common:
            phrases.append(f"{n_labels - n_common} of them rare and pooled")
        if n_merged := len(levels.spellings.merged):
            phrases.append(f"{n_merged} more spellings merged into them")
        if "" in levels.labels:
            phrases.append("missing values are a level")
        return phrases

    def describe_beside(self, main: Field) -> str:
        n_labels = len(self.levels.labels)
        if main.may_be_codes:
            return f"also {n_labels:,} codes, each with its own mean target"
        return f"also {n_labels:,} whole texts as levels"

    def check_stored(self) -> None:
        self.levels.check_stored()


def _has_large_floats(column: Column) -> bool:
    return column.kind == "number" and bool((np.abs(column.values) > EXACT).any())


def why_labels_are_unused(column: Column, if_varied: str) -> str:
    """Tell empty and constant labels from those that vary."""
    labels, _ = count_levels(column.as_labels())
    if all(map(is_missing_word, labels)):
        return EMPTY
    if len(labels) == 2 and min(labels.values()) == 1 < max(labels.values()):
        return f"{CONSTANT} but for one row"
    return CONSTANT if len(labels) == 1 else if_varied
