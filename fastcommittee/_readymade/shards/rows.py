"""A partition's rows, checked as any fit's are, and the hashes that they are dealt by.

No hash depends on the order of the rows, which a shuffle upstream may change between two
passes over the table. A row that is held out in one pass is therefore held out in all.
"""

from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.util import hash_array

from ..._base.data.training_data import TrainingData
from ..._base.estimator import Estimator
from ..._base.lazy.partitions import Partition
from ..._base.warning import held_warnings
from ..._tables.sources.column import Column, column_from_array
from ..._tables.sources.table import Table


class HashedRows(NamedTuple):
    """The rows that have weight, with the targets as the user spells them.

    Attributes
    ----------
    data : TrainingData
    frame : DataFrame
        The whole partition.
    inputs, contents : ndarray of uint64
        Equal for rows with the same X, and for those with the same X and y.
    keys : ndarray of uint64
        Different for every row.
    """

    data: TrainingData[Table]
    frame: pd.DataFrame
    inputs: np.ndarray
    contents: np.ndarray
    keys: np.ndarray

    def given(self, rows: np.ndarray) -> pd.DataFrame:
        """Return some rows as the user gave them."""
        return self.frame.iloc[self.data.given_rows(rows)]

    def units(self, common_cases: np.ndarray | None = None) -> np.ndarray:
        """Return a hash that is equal for the rows which must stay together.

        Those are groups or else, if ``common_cases`` is given, the copies of any other row.
        """
        if (groups := self.data.groups) is not None:
            # As labels, since one partition may have 7 where another has 7.0.
            return _hash_of(column_from_array("groups", groups).as_labels())
        if common_cases is None:
            return self.keys
        return np.where(np.isin(self.contents, common_cases), self.keys, self.contents)


class RowChecker(NamedTuple):
    """Checks partitions for an estimator.

    Seeking rows that are not data, such as totals, takes longer than all the rest. So once
    the survey has listed the ``suspects``, only those partitions are searched.
    """

    estimator: Estimator
    suspects: frozenset[int] | None = None

    def rows(self, part: Partition) -> HashedRows | None:
        """Return a partition's rows, unless none of them counts."""
        y, weights = cast(ArrayLike, part.others["y"]), part.others["sample_weight"]
        if not len(part.X) or _are_all_zero(weights):
            return None
        is_clean = self.suspects is not None and part.number not in self.suspects
        data = self.estimator._checked(
            part.X, y, weights, part.others["groups"], keeps_odd_rows=is_clean
        )
        inputs = np.zeros(len(data), np.uint64)
        for place in data.X.places():
            inputs = mixed(inputs, _hash_of(data.X.column(place, is_needed_again=True)))
        contents = inputs
        for target in data.y.reshape(len(data), -1).T:
            contents = mixed(contents, _hash_of(column_from_array("y", target)))
        turns = pd.Series(contents).groupby(contents, sort=False).cumcount()
        keys = mixed(mixed(contents, part.number), turns.to_numpy(np.uint64))
        return HashedRows(data, part.X, inputs, contents, keys)

    def rows_again(self, part: Partition) -> HashedRows | None:
        """As `rows`, without the warnings that the survey has passed on."""
        with held_warnings():
            return self.rows(part)

    def coded(self, rows: HashedRows) -> TrainingData[Table]:
        """Code the targets, once the estimator has learnt them from the sample."""
        return self.estimator._coded(rows.data, "y")


def _are_all_zero(weights: ArrayLike | None) -> bool:
    return weights is not None and bool(pd.Series(np.ravel(weights)).isin([0]).all())


def _hash_of(column: Column) -> np.ndarray:
    if not column.labels:
        return np.asarray(hash_array(column.values))
    labels = np.array(column.labels, object)
    return np.asarray(hash_array(labels, categorize=False)[column.values])


def mixed(hashes: np.ndarray, more: np.ndarray | int) -> np.ndarray:
    """Hash each hash together with a further value."""
    return np.asarray(hash_array(hash_array(hashes) ^ np.asarray(more, np.uint64)))


def uniform(hashes: np.ndarray, seed: int) -> np.ndarray:
    """Turn hashes into draws from [0, 1), which are independent for each seed."""
    return (mixed(hashes, seed) >> np.uint64(11)) * 2.0**-53
