"""The partitions of a Dask frame, each with its own rows of the other arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import Delayed, delayed
from dask.task_spec import Alias
from dask.utils import key_split
from numpy.typing import ArrayLike

from ..checks.frames import in_memory
from ..data.odd_rows import as_cells
from ..warning import errors_in

Shared = TypeVar("Shared")

SHUFFLED = (
    "X comes from a merge, a sort or another shuffle, after which Dask may order the rows "
    "differently each time that they are computed."
)


class Partition(NamedTuple):
    """A partition's place, its rows, and by name what other arguments have for those."""

    number: int
    X: pd.DataFrame
    others: dict[str, ArrayLike | None]

    @property
    def name(self) -> str:
        """What messages call it."""
        return f"partition {self.number}"


class Partitions:
    """Runs a function on each `Partition`, lazily. Its errors name the partition.

    The other arguments may be None, a number, Dask's, or in memory.
    """

    def __init__(self, X: dd.DataFrame, others: Mapping[str, ArrayLike | None]) -> None:
        self._constants: dict[str, ArrayLike | None] = {}
        self._lazy: dict[str, dd.Series | dd.DataFrame] = {}
        self.X, lengths = X, None
        for name, values in others.items():
            if values is None or np.isscalar(values):
                self._constants[name] = values
            elif getattr(values, "npartitions", 0) == X.npartitions and isinstance(
                values, dd.Series | dd.DataFrame
            ):
                self._lazy[name] = values
            else:
                refuse_unpaired(X, name)
                lengths = lengths or Partitions(X, {}).lengths()
                self._lazy[name] = _cut(name, in_memory(values), lengths)

    def __len__(self) -> int:
        return int(self.X.npartitions)

    def lengths(self) -> tuple[int, ...]:
        """Count the rows of each partition."""
        return tuple(dask.compute(*self.each(lambda part, _: len(part.X), None)))

    def each(
        self, function: Callable[[Partition, Shared], object], shared: Shared
    ) -> list[Delayed]:
        """Return ``function(partition, shared)`` for each partition."""
        return list(self.frame(function, shared, self.X._meta).to_delayed(False))

    def frame(
        self,
        function: Callable[[Partition, Shared], object],
        shared: Shared,
        meta: pd.DataFrame,
    ) -> dd.DataFrame:
        """As `each`, for a function that returns frames with the columns of ``meta``.

        The arguments are one expression, so that a shuffle upstream orders them all alike.
        """
        call = _Call(function, shared, list(self.X), list(self._lazy), self._constants)
        mapped = dd.map_partitions(
            _apply,
            self.X,
            sent_once(call),
            *self._lazy.values(),
            meta=meta,
            enforce_metadata=False,
            clear_divisions=True,
        )
        # Tuning would merge the partitions of Parquet files of which few columns are read.
        with dask.config.set({"optimization.tune.active": False}):
            return dd.from_graph(*_graph_of(mapped.optimize()))


def is_shuffled(X: dd.DataFrame) -> bool:
    """Tell whether each run of a frame may put its rows in another order.

    That is so after a shuffle by disk or between workers, which both have a barrier task.
    """
    return any("barrier" in key_split(key) for key in X.optimize().__dask_graph__())


def refuse_unpaired(X: dd.DataFrame, name: str) -> None:
    """Raise an error if an argument cannot be paired with the rows by its positions."""
    if is_shuffled(X):
        raise ValueError(
            f"{SHUFFLED} So {name} cannot be paired with it by position. Pass a column of "
            "the same Dask frame, without .values, or call persist() on the frame first."
        )


def _graph_of(frame: dd.DataFrame) -> tuple[object, ...]:
    """Describe a frame by its tasks alone, which no later optimisation looks into."""
    graph = dict(frame.__dask_graph__())
    for key, task in graph.items():
        # from_delayed names its aliases wrongly, on which an array's optimisation fails.
        if isinstance(task, Alias):
            graph[key] = Alias(key, task.target)
    return graph, frame._meta, frame.divisions, frame.__dask_keys__(), "partitions"


def sent_once(value: object) -> Delayed:
    """Make a value a task of its own, which each worker fetches once."""
    return delayed(value, traverse=False)


@dataclass(frozen=True)
class _Call:
    """A function of a partition, with all that it needs but the rows."""

    function: Callable[..., object]
    shared: object
    columns: list[object]
    names: list[str]  # of the arguments that come with each partition
    constants: Mapping[str, ArrayLike | None]


def _apply(
    X: pd.DataFrame,
    call: _Call,
    *others: pd.Series,
    partition_info: Mapping[str, int],
) -> object:
    lazy = dict(zip(call.names, others, strict=True))
    part = Partition(partition_info["number"], X, {**call.constants, **lazy})
    with errors_in(part.name):
        for name, values in lazy.items():
            if len(values) != len(X):
                raise ValueError(
                    f"X has {len(X):,} rows and {name} has {len(values):,}. Take both from "
                    "one Dask frame, after any filter or repartition."
                )
        if len(X) and list(X) != call.columns:
            if missing := [name for name in call.columns if name not in X]:
                raise ValueError(f"X lacks the columns {missing[:10]}.")
            part = part._replace(X=X[call.columns])
        return call.function(part, call.shared)


def _cut(name: str, values: ArrayLike, lengths: tuple[int, ...]) -> dd.Series:
    """Give each partition its own rows of an argument that is in memory."""
    cells = values if isinstance(values, pd.Series | pd.DataFrame) else as_cells(values)
    if np.shape(cells)[:1] != (sum(lengths),):
        raise ValueError(
            f"{name} needs an entry for each of the {sum(lengths):,} rows of X, but has "
            f"shape {np.shape(cells)}."
        )
    rows, ends = getattr(cells, "iloc", cells), np.cumsum(lengths).tolist()
    pairs = zip(ends, lengths, strict=True)
    pieces = [sent_once(rows[end - length : end]) for end, length in pairs]
    return dd.from_delayed(pieces, pd.Series(dtype=float), verify_meta=False)
