"""The kinds of column, in the order in which they are tried."""

from .category import Category
from .codes import are_long_codes
from .field import Field, Learnt, TrainingColumn
from .quantity import Quantity
from .tags import Tags
from .text import Text
from .vector import Vector

# The first that takes a column reads it. The last takes any.
KINDS: list[type[Field]] = [Vector, Tags, Quantity, Text, Category]


def learn_fields(given: TrainingColumn) -> list[Learnt]:
    """Learn a column that no parameter names."""
    if given.column.kind == "category" or are_long_codes(given.column):
        return Category.learn_declared(given)
    for kind in KINDS:
        if learnt := kind.learn(given):
            return learnt
    raise given.column.error("is of no known kind.")
