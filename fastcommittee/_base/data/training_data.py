"""The arguments of ``fit``, checked once, as all that trains gets them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, singledispatch
from typing import Generic, TypeVar

import numpy as np
from sklearn.utils import _safe_indexing

from ..checks.validation import present_rows
from ..types import RowIndex, Sparse
from .copies import find_originals

# The forms that X takes on its way down: as given, read, binned, a matrix, or None.
Form = TypeVar("Form", covariant=True)
NewForm = TypeVar("NewForm")
Values = TypeVar("Values")


@dataclass(frozen=True)
class TrainingData(Generic[Form]):
    """Rows and their coded targets. It travels down from ``fit``, and never back up.

    Attributes
    ----------
    X
        The rows, as the estimator's ``_check_X`` returned them.
    y : ndarray
        Places in ``classes`` as int32, rows x classes of 0 and 1, or float64 numbers.
    weights, groups : ndarray or None
        The user's, for each row.
    classes : ndarray or None
        The sorted labels. None stands for regression.
    validation : TrainingData or None
        The user's rows to stop on.
    kept : ndarray of bool or None
        Which of the user's rows these are, if some have been dropped.
    draw_weights : ndarray or None
        The user's weights, where a committee has used them up as chances of being drawn.
    """

    X: Form
    y: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    classes: np.ndarray | None = None
    validation: "TrainingData[Form] | None" = None
    kept: np.ndarray | None = None
    draw_weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def n_classes(self) -> int:
        """The number of classes, which is 0 in regression."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def strata(self) -> np.ndarray | None:
        """The class codes that splits keep in proportion, if there are any."""
        return self.y if self.classes is not None and self.y.ndim == 1 else None

    @cached_property
    def labels(self) -> np.ndarray:
        """The targets as the user would give them, for other libraries' code."""
        if self.classes is None or self.y.ndim > 1:
            return self.y
        return self.classes[self.y]

    @property
    def present(self) -> np.ndarray:
        """A new int32 array of the rows that have weight."""
        return present_rows(self.weights, len(self))

    @property
    def relative_weights(self) -> np.ndarray:
        """A new array of the weights as shares of the largest; without any, ones."""
        weights = np.ones(len(self)) if self.weights is None else self.weights
        return weights / weights.max()

    @cached_property
    def originals(self) -> np.ndarray:
        """For each row the first of its copies, or itself. Without an X none has any."""
        if self.X is None:
            return np.arange(len(self), dtype=np.int32)
        return find_originals(self.X, self.y, self.present)

    @property
    def n_copies(self) -> int:
        """The number of rows that are copies of an earlier one."""
        return int(np.count_nonzero(self.originals != np.arange(len(self))))

    def keep(self, rows: np.ndarray) -> "TrainingData[Form]":
        """Drop all but these ascending rows, and remember which of the user's they are."""
        kept = np.zeros(len(self), bool)
        kept[rows] = True
        kept = self.to_all_rows(kept, False)
        return replace(self.take(rows), validation=self.validation, kept=kept)

    def take(self, rows: np.ndarray) -> "TrainingData[Form]":
        """Return some of the rows, without the validation rows."""
        return TrainingData(
            take_rows(self.X, rows),
            self.y[rows],
            take_rows(self.weights, rows),
            take_rows(self.groups, rows),
            self.classes,
        )

    def joined_targets(self, more: "TrainingData[object]") -> "TrainingData[None]":
        """Return the targets and weights of these rows and then of more, without an X."""
        y, weights = np.concatenate([self.y, more.y]), None
        if self.weights is not None or more.weights is not None:
            weights = np.concatenate(
                [
                    np.ones(len(one)) if one.weights is None else one.weights
                    for one in (self, more)
                ]
            )
        return TrainingData(None, y, weights, None, self.classes)

    def with_X(self, convert: Callable[[Form], NewForm]) -> "TrainingData[NewForm]":
        """Convert X, and then the X of the validation rows."""
        X = convert(self.X)
        given = None if self.validation is None else self.validation.with_X(convert)
        return TrainingData(
            X,
            self.y,
            self.weights,
            self.groups,
            self.classes,
            given,
            self.kept,
            self.draw_weights,
        )

    def given_rows(self, rows: np.ndarray) -> np.ndarray:
        """Return the places of some of these rows among all that the user gave."""
        return rows if self.kept is None else np.flatnonzero(self.kept)[rows]

    def to_all_rows(self, values: np.ndarray, fill: float) -> np.ndarray:
        """Spread values for each of these rows over all the rows that the user gave."""
        if self.kept is None:
            return values
        spread = np.full((len(self.kept), *values.shape[1:]), fill, values.dtype)
        spread[self.kept] = values
        return spread


@singledispatch
def take_rows(values: Values, rows: RowIndex | None) -> Values:
    """Return some rows of an array, a matrix, a frame or a list; None is all."""
    return values if values is None or rows is None else _safe_indexing(values, rows)


def take(
    X: Values, rows: RowIndex | None, features: np.ndarray | None = None
) -> Values:
    """Return some rows and columns of any table; None stands for all."""
    some = X if rows is None else take_rows(X, rows)
    return some if features is None else some[:, features]  # type: ignore[index]


def sliceable(X: Values) -> Values:
    """Return a table in a form from which rows are quick to take."""
    return X.tocsr() if isinstance(X, Sparse) else X
