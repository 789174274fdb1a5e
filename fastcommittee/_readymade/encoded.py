"""The training table once it is encoded, and which of its inputs each fold reads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._base.checks.monotonic import monotonic_signs
from .._base.data.training_data import TrainingData
from .._base.types import MonotonicConstraints, Split
from .._tables.encoder import TableEncoder, encoding_of, fit_on_folds
from .._tables.encodings.rare_values import supported_outputs
from .._tables.encodings.target_means import EncoderData
from .folds import Fold, with_inputs
from .problem import Problem


@dataclass(frozen=True)
class EncodedTable:
    """Encoded rows and their folds.

    Attributes
    ----------
    data : TrainingData
        With `CompactRows` for X, and the user's targets.
    targets : ndarray
        The standardised ones that the encoder learnt from.
    folds : list of Fold
    n_shared : int
        How many of the encoder's outputs owe nothing to the targets.
    date_ranges : dict
        The first and last date of each field that holds dates.
    signs : ndarray
        The monotone constraint on each of the encoder's outputs.
    n_inputs_read : int or None
        How many inputs each fold was narrowed to, if it was.
    """

    data: TrainingData
    targets: np.ndarray
    folds: list[Fold]
    n_shared: int
    date_ranges: dict[int, tuple[float, float]]
    signs: np.ndarray
    n_inputs_read: int | None = None

    def problem(self, data: TrainingData, loss_name: str, parameter: float) -> Problem:
        """State the members' problem, for these rows with other targets or weights."""
        return Problem(
            data, self.folds, self.n_shared, loss_name, parameter, self.signs
        )

    def for_the_future(self) -> Self:
        """Forget the ranges of the dates, since later ones are to be expected."""
        return replace(self, date_ranges={})

    def constrained(
        self, encoder: TableEncoder, monotonic_cst: MonotonicConstraints
    ) -> Self:
        """Leave a constrained column only its value and its flag of missing values."""
        encoding = encoding_of(encoder)
        names = getattr(encoder, "feature_names_in_", None)
        has_no_order = encoding.schema.has_no_order
        by_column = monotonic_signs(monotonic_cst, names, has_no_order)
        if not by_column.any():
            return self
        signs = by_column[encoding.sources]
        parts = np.array(encoding.parts + [""] * (len(signs) - len(encoding.parts)))
        is_allowed = (signs == 0) | np.isin(parts, ["value", "gap"])
        folds = [fold.among(is_allowed) for fold in self.folds]
        return replace(self, folds=folds, signs=signs * (parts == "value"))

    def screened(self, n_inputs: float) -> Self:
        """Keep the inputs that correlate most with some target, on each fold's own rows."""
        if max(len(fold.features) for fold in self.folds) <= n_inputs:
            return self
        folds = []
        for fold in self.folds:
            correlations = self.data.X.correlations(fold.rows, self.targets)
            strengths = np.abs(correlations).max(axis=0)[fold.features]
            order = np.argsort(-strengths, kind="stable")
            folds.append(fold.reading(np.sort(order[: int(n_inputs)])))
        return replace(self, folds=folds, n_inputs_read=int(n_inputs))


def encode(
    encoder: TableEncoder,
    data: TrainingData,
    targets: np.ndarray,
    splits: list[Split],
    has_time: Callable[[], bool],
    owner: str,
) -> EncodedTable:
    """Fit the encoder. Messages about the validation rows speak of the class ``owner``."""
    weights = None if data.weights is None else data.relative_weights
    aims = EncoderData(None, targets, weights, data.groups, class_codes=data.strata)
    rows = [train for train, _ in splits]
    X, ranges = fit_on_folds(encoder, data.X, aims, rows, has_time)
    encoding = encoding_of(encoder)
    if (given := data.validation) is not None:
        columns = encoding.schema.read(given.X, owner)
        given = replace(given, X=encoding.compactor.rows(columns))
    data = replace(data, X=X, weights=weights, validation=given)
    folds = [with_inputs(split, k, encoding) for k, split in enumerate(splits)]
    folds = [
        fold.among(supported_outputs(data, fold.rows, fold.features[~fold.is_bin]))
        for fold in folds
    ]
    signs = np.zeros(encoding.width, np.int8)
    return EncodedTable(data, targets, folds, len(encoding.parts), ranges, signs)
