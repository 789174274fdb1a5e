"""What every kind of column supplies. kinds.py lists them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from ..._base.frozen import Frozen
from ..._base.stored import expect
from ..._base.types import ColumnChoice
from ..diagnostics.unused import CONSTANT
from ..parsing.detection import LabelCounts, sample_of
from ..sources.column import Column
from .levels import Levels, learn_levels
from .scales import Scale

ValuesT = TypeVar("ValuesT")


class ReadOptions(NamedTuple):
    """How to learn a schema.

    Attributes
    ----------
    categorical_features, text_features
        The user's parameters. With None for ``text_features`` no words are read.
    n_bins, max_categories : int
        The most bins of a number, and the most indicators of a category.
    is_scaled : bool
        Whether the numbers will be scaled. If not, a table of nothing but numbers is
        taken as it is, and a level of a small category is kept even if it has one row.
    how_to_declare : str
        What a warning advises for a column that is meant as a category.
    levels : dict
        The levels of some categories by their places, if the rows are only a sample.
    """

    categorical_features: ColumnChoice = "auto"
    text_features: ColumnChoice = None
    n_bins: int = 0
    max_categories: int = 32
    is_scaled: bool = False
    how_to_declare: str = "name the column in categorical_features"
    levels: Mapping[int, Levels] = MappingProxyType({})


@dataclass(frozen=True, eq=False)
class TrainingColumn(Frozen):
    """A column, its place in the training table, and the options to learn it under."""

    column: Column
    place: int
    options: ReadOptions

    @cached_property
    def sample(self) -> LabelCounts:
        """Some of its labels, by which to judge them all. It is empty for typed values."""
        return sample_of(self.column) if self.column.labels else {}

    def levels(self, labelled: Column) -> Levels:
        """Return its levels, given the column as labels."""
        known = self.options.levels.get(self.place)
        return known or learn_levels(labelled, self.options.max_categories)


class PlainCells(NamedTuple):
    """The cells that a field reads without judgement. See `CellReader`."""

    takes_numbers: bool = False
    is_numeral: Callable[[str], object] | None = None
    known: dict[object, int] | None = None


@dataclass(frozen=True, eq=False)
class Field(Frozen, ABC, Generic[ValuesT]):
    """One reading of the column at ``place``.

    It reads a column into values, which have an entry for each row and are indexed by
    rows. Models see those only as `aspects`, which are numbers, as the codes of
    `categories`, or through a table of ``n_learnt`` rows that is learnt from the targets.
    """

    place: int

    learnt_name: ClassVar[str] = ""  # "mean" or "score", if it has a learnt table

    if TYPE_CHECKING:

        @property
        def kind(self) -> str:
            """The word for it in ``kinds_`` and in messages."""

    @classmethod
    @abstractmethod
    def learn(cls, given: TrainingColumn) -> "list[Learnt]":
        """Return the column's fields, the main one last, or none if it is of another kind."""

    @abstractmethod
    def read(self, column: Column) -> ValuesT:
        """Read a later column. The warnings and errors of prediction come from here."""

    @abstractmethod
    def check_stored(self) -> None:
        """Refuse what a file gave, unless it can be read and encoded."""

    def aspects(self) -> dict[str, Scale]:
        """Name the numbers that it gives, with their scales. "" is the values themselves."""
        return {}

    def aspect(self, values: ValuesT, name: str) -> np.ndarray:
        """Return one of the aspects as float64, with NaN for a missing value."""
        raise NotImplementedError

    def gist(self, values: ValuesT) -> np.ndarray:
        """Return one float for each row: NaN if it is missing, and infinity if it is new."""
        return self.aspect(values, next(iter(self.aspects())))

    def categories(self) -> Levels | None:
        """Return its levels, if its values are their codes."""
        return None

    def plain_cells(self) -> PlainCells:
        """Say which cells the compiled reader may take. By default it takes none."""
        return PlainCells()

    def without_bins(self) -> Self:
        """Return the field with only its values and flags."""
        return self

    def describe(self) -> list[str]:
        """Say in a few phrases how the column is read."""
        return [self.kind]

    def describe_beside(self, main: "Field") -> str:
        """Say what it adds to the column's main field."""
        return f"also {self.kind}"

    def why_unused(self, column: Column) -> str:
        """Give the reason that its training column has no outputs."""
        return CONSTANT

    def parts(self) -> list[str]:
        """Name the encoder's outputs that owe nothing to the target."""
        parts = [
            f"{name}_{part}".lstrip("_")
            for name, scale in self.aspects().items()
            for part in scale.parts()
        ]
        levels = self.categories()
        return parts if levels is None else parts + levels.parts()

    @property
    def has_outputs(self) -> bool:
        """Whether it gives the encoder anything."""
        return bool(self.parts())

    @property
    def varies(self) -> bool:
        """Whether it tells any of the training rows apart."""
        return self.has_outputs

    @property
    def is_flat(self) -> bool:
        """Whether its values are one number for each row."""
        return "" in self.aspects() or self.categories() is not None

    @property
    def is_ordered(self) -> bool:
        """Whether its values are numbers whose order means something."""
        return "" in self.aspects()

    @property
    def may_be_codes(self) -> bool:
        """Whether it holds bare numbers, which could stand for levels."""
        return False

    @property
    def n_learnt(self) -> int:
        """The rows of its table that is learnt from the targets, if it has one."""
        return 0


class Learnt(NamedTuple, Generic[ValuesT]):
    """A field, and what it reads in its training column."""

    field: Field[ValuesT]
    values: ValuesT


@dataclass(frozen=True, eq=False)
class NumericField(Field[np.ndarray]):
    """A field that gives only numbers. ``scales`` has a `Scale` for each of its aspects."""

    scales: dict[str, Scale]

    def aspects(self) -> dict[str, Scale]:
        return self.scales

    def aspect(self, values: np.ndarray, name: str) -> np.ndarray:
        return values[:]

    @property
    def varies(self) -> bool:
        return any(scale.varies for scale in self.scales.values())

    def without_bins(self) -> Self:
        none = np.empty(0)
        scales = {
            name: replace(scale, knots=none, bin_means=none)
            for name, scale in self.scales.items()
        }
        return replace(self, scales=scales)

    def check_stored(self) -> None:
        expect(bool(self.scales), "a column is of an unknown kind")
        for scale in self.scales.values():
            scale.check_stored()


def suffix_of(aspect: str) -> str:
    """Return what an aspect adds to its column's name, as in sold_hour and tags=red."""
    return aspect if aspect[:1] in ("", "=") else f"_{aspect}"


def percent(share: float) -> str:
    """Word a share of the rows for `Field.describe`."""
    if share > 0.99:
        return "over 99%"
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
