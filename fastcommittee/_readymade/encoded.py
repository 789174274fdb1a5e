"""The training table once it is encoded, and which of its inputs each fold reads."""

import time
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._base.checks.monotonic import monotonic_signs
from .._base.data.compact_rows import CompactRows
from .._base.data.folds import bonds
from .._base.data.training_data import TrainingData
from .._base.types import MonotonicConstraints, Split
from .._tables.encoder import TableEncoder, learn_columns
from .._tables.encodings.encoding import Encoding
from .._tables.encodings.learning import encode_on_folds, with_codes
from .._tables.encodings.rare_values import supported_outputs
from .._tables.encodings.target_means import EncoderData
from .._tables.schema import Columns
from .._tables.sources.table import Table
from .problem import Fold, Problem
from .trend import Trend


@dataclass(frozen=True)
class EncodedTable:
    """Encoded rows and their folds.

    Attributes
    ----------
    data : TrainingData
        With `CompactRows` for X, and the user's targets.
    encoding : Encoding
    targets : ndarray
        The standardised ones that the encoder learnt from.
    folds : list of Fold
        The last may hold no rows out, and is then for refits.
    signs : ndarray
        The monotone constraint on each of the encoder's outputs.
    n_inputs_read : int or None
        How many inputs each fold was narrowed to, if it was.
    trend : Trend or None
        What a regressor is to take out of the targets.
    """

    data: TrainingData
    encoding: Encoding
    targets: np.ndarray
    folds: list[Fold]
    signs: np.ndarray
    n_inputs_read: int | None = None
    trend: Trend | None = None

    def problem(self, data: TrainingData, loss_name: str, parameter: float) -> Problem:
        """State the members' problem, for these rows with other targets or weights."""
        return Problem(
            data,
            [fold for fold in self.folds if fold.held_out is not None],
            len(self.encoding.parts),
            loss_name,
            parameter,
            self.signs,
            sources=self.encoding.sources,
            whole=self.folds[-1] if self.folds[-1].held_out is None else None,
        )

    def constrained(self, monotonic_cst: MonotonicConstraints) -> Self:
        """Leave a constrained column only its value and its flag of missing values."""
        encoding, schema = self.encoding, self.encoding.schema
        names = np.array(schema.names, object) if schema.has_text_names else None
        has_no_order = schema.has_no_order
        by_column = monotonic_signs(monotonic_cst, names, has_no_order)
        if not by_column.any():
            return self
        signs = by_column[encoding.sources]
        parts = np.array(encoding.parts + [""] * (len(signs) - len(encoding.parts)))
        is_allowed = (signs == 0) | np.isin(parts, ["value", "gap"])
        folds = [fold.among(is_allowed) for fold in self.folds]
        return replace(self, folds=folds, signs=signs * (parts == "value"))

    def strongest(
        self, inputs: np.ndarray, rows: np.ndarray, targets: np.ndarray, n_inputs: int
    ) -> np.ndarray:
        """Return the places in ``inputs`` of those that correlate most with some target."""
        correlations = self.data.X.correlations(rows, targets)
        strengths = np.abs(correlations).max(axis=0)[inputs]
        return np.argsort(-strengths, kind="stable")[:n_inputs]

    def screened(self, n_inputs: float) -> Self:
        """Keep the inputs that correlate most with some target, on each fold's own rows."""
        if max(len(fold.features) for fold in self.folds) <= n_inputs:
            return self
        folds = []
        for fold in self.folds:
            best = self.strongest(fold.features, fold.rows, self.targets, int(n_inputs))
            folds.append(fold.reading(np.sort(best)))
        return replace(self, folds=folds, n_inputs_read=int(n_inputs))


def read_for_training(
    encoder: TableEncoder,
    data: TrainingData[Table],
    targets: np.ndarray,
    rows: np.ndarray,
    owner: str,
) -> TrainingData[Columns]:
    """Let the encoder learn the columns, and read them. ``rows`` are one fold's.

    Messages about the validation rows speak of the class ``owner``.
    """
    data = replace(data, groups=bonds(data))
    aims = encoder_data(_relative(data), targets)
    columns = learn_columns(encoder, data.X)
    columns = with_codes(columns, data.X, aims, rows, encoder.max_categories)
    return with_columns(data, columns, owner)


def with_columns(
    data: TrainingData[Table], columns: Columns, owner: str
) -> TrainingData[Columns]:
    """Put the table as it was read in the place of X, and read any validation rows."""
    return _relative(data).with_X(
        lambda X: columns if X is data.X else columns.schema.read(X, owner)
    )


def _relative(data: TrainingData[Table]) -> TrainingData[Table]:
    return (
        data if data.weights is None else replace(data, weights=data.relative_weights)
    )


def encode(
    read: TrainingData[Columns],
    targets: np.ndarray,
    splits: list[Split],
    deadline: float,
) -> EncodedTable:
    """Learn an encoding and encode the rows. Past the deadline, folds get no steps."""
    rows, aims = [train for train, _ in splits], encoder_data(read, targets)
    encoding, X = encode_on_folds(
        read.X, aims, rows, lambda: time.monotonic() < deadline
    )
    return with_folds(read, encoding, X, targets, splits)


def with_folds(
    read: TrainingData[Columns],
    encoding: Encoding,
    X: CompactRows,
    targets: np.ndarray,
    splits: list[Split],
) -> EncodedTable:
    """Give each fold of the encoded rows X the inputs that its own rows can teach."""
    data = read.with_X(lambda own: X if own is read.X else encoding.compactor.rows(own))
    folds = [_with_inputs(split, k, encoding) for k, split in enumerate(splits)]
    folds = [
        fold.among(supported_outputs(data, fold.rows, fold.features[~fold.is_bin]))
        for fold in folds
    ]
    signs = np.zeros(encoding.width, np.int8)
    return EncodedTable(data, encoding, targets, folds, signs)


def _with_inputs(split: Split, index: int, encoding: Encoding) -> Fold:
    """Give a fold the shared inputs, and the means and steps learnt from its own rows."""
    means, steps = encoding.mean_outputs(index), encoding.step_outputs(index)
    shared = encoding.is_bin
    is_bin = np.append(shared, np.repeat([False, True], [len(means), len(steps)]))
    features = np.r_[: len(shared), means, steps].astype(np.int32)
    rows, held_out = split
    return Fold(rows, held_out if len(held_out) else None, features, is_bin)


def encoder_data(data: TrainingData, targets: np.ndarray) -> EncoderData:
    """Return what the encoder learns from, given the standardised targets."""
    return EncoderData(
        None, targets, data.weights, data.groups, class_codes=data.strata
    )
