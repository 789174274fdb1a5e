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
from ..._tables.sources.column import Column, column_from_array
from ..._tables.sources.table import Table

# A row that one partition has more often is a common case, and no copy.
MOST_COPIES = 100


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
        kept = self.data.kept
        return self.frame.iloc[rows if kept is None else np.flatnonzero(kept)[rows]]

    def units(self, keeps_copies: bool) -> np.ndarray:
        """Return a hash that is equal for the rows which must stay together."""
        if (groups := self.data.groups) is not None:
            # As labels, since one partition may have 7 where another has 7.0.
            return _hash_of(column_from_array("groups", groups).as_labels())
        if not keeps_copies:
            return self.keys
        n_equal = pd.Series(self.contents).groupby(self.contents).transform("size")
        return np.where(n_equal <= MOST_COPIES, self.contents, self.keys)


def hashed_rows(part: Partition, estimator: Estimator) -> HashedRows | None:
    """Check a partition for an estimator, unless none of its rows counts."""
    y, weights = cast(ArrayLike, part.others["y"]), part.others["sample_weight"]
    if not len(part.X) or _are_all_zero(weights):
        return None
    data = estimator._checked(part.X, y, weights, part.others["groups"])
    inputs = np.zeros(len(data), np.uint64)
    for place in data.X.places():
        inputs = mixed(inputs, _hash_of(data.X.column(place, is_needed_again=True)))
    contents = inputs
    for target in data.y.reshape(len(data), -1).T:
        contents = mixed(contents, _hash_of(column_from_array("y", target)))
    turns = pd.Series(contents).groupby(contents, sort=False).cumcount()
    keys = mixed(mixed(contents, part.number), turns.to_numpy(np.uint64))
    return HashedRows(data, part.X, inputs, contents, keys)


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
