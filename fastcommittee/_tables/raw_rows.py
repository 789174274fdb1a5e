"""A table as the user gave it, which is read once however many trees ask for it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from .._base.checks.validation import check_table, is_float_array
from .._base.data.copies import columns_of
from .._base.data.training_data import take_rows
from .schema import Schema, learn_schema
from .sources.matching import in_fitted_order
from .sources.records import Records, as_records
from .sources.table import Table


class RawRows:
    """An array, a sparse matrix, a data frame or `Records`, and the names of its columns."""

    def __init__(self, X: Any, names: np.ndarray | None = None) -> None:
        self._X, self.names, self.shape = X, names, X.shape
        self.dtype = getattr(X, "dtype", None)
        self._last_read: tuple[Schema, Any] | None = None

    @property
    def raw(self) -> Any:
        """The table itself."""
        return self._X

    def learn(
        self, categorical_features: Any, weights: np.ndarray | None, max_levels: int
    ) -> tuple[Schema, Any]:
        """Return the schema of these training rows, and their matrix."""
        self._last_read = learn_schema(
            self.raw, categorical_features, weights, max_levels
        )
        return self._last_read

    def matrix(self, schema: Schema) -> Any:
        """Return ``schema.matrix(X)``."""
        last = self._last_read
        if last is None or last[0] != schema:
            last = self._last_read = schema, self._read(schema)
        return last[1]

    def _read(self, schema: Schema) -> Any:
        return schema.matrix(self.raw)

    def __getitem__(self, key: Any) -> "RawRows":
        """Take ``[rows]`` or ``[:, columns]``."""
        if not isinstance(key, tuple):
            return _SomeRows(self, key)
        if isinstance(self.raw, Records):
            return RawRows(self.raw.on_columns(np.arange(self.shape[1])[key[1]]))
        return RawRows(_safe_indexing(self.raw, key[1], axis=1))

    def __len__(self) -> int:
        return int(self.shape[0])


class _SomeRows(RawRows):
    """Rows that are cut from their table's matrix, and not read again."""

    def __init__(self, whole: RawRows, rows: Any) -> None:
        self._whole, self._rows, self._last_read = whole, rows, None
        self.names, self.dtype = whole.names, whole.dtype
        places = range(len(whole))[rows] if isinstance(rows, slice) else rows
        self.shape = len(places), whole.shape[1]

    @cached_property
    def raw(self) -> Any:
        """These rows of the table."""
        return take_rows(self._whole.raw, self._rows)

    def _read(self, schema: Schema) -> Any:
        return self._whole.matrix(schema)[self._rows]


@take_rows.register
def _take_rows(values: RawRows, rows: Any) -> RawRows:
    return values if rows is None else values[rows]


@columns_of.register
def _columns_of(X: RawRows) -> Iterator[np.ndarray]:
    return columns_of(X.raw)


def check_raw_rows(estimator: Any, X: Any, *, reset: bool = False) -> RawRows:
    """Check the number and the names of the columns. Their values are read later."""
    X = X.raw if isinstance(X, RawRows) else X
    if (records := as_records(X)) is not None:
        if reset:
            estimator.n_features_in_ = Table(records).n_columns
            estimator.feature_names_in_ = np.array(
                list(map(str, records.names)), object
            )
        records = in_fitted_order(estimator, records)
        return RawRows(records, getattr(estimator, "feature_names_in_", None))
    if isinstance(X, list | tuple):
        # As objects, or one string would turn every number into text.
        array = np.asarray(X)
        X = array if array.dtype.kind in "biufc" else np.array(X, object)
    if reset or not is_float_array(estimator, X):
        is_frame = hasattr(X, "shape") and hasattr(X, "columns")
        X = check_table(estimator, X, reset=reset, as_given=is_frame)
    return RawRows(X, getattr(estimator, "feature_names_in_", None))
