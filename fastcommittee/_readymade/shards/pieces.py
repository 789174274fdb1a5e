"""The last pass: each partition is read, and cut into a piece for each shard.

Dask's shuffle brings a shard's pieces together. They travel as bytes, since it would turn
a frame into Arrow's types and back, which not every column survives.
"""

import pickle
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from dask.delayed import Delayed, delayed

from ..._base.lazy.partitions import Partition, Partitions
from ..._base.lazy.schedulers import Scheduler
from ..._base.warning import held_warnings
from ..._tables.columns.words import Documents
from ..._tables.schema import Schema
from ..._tables.sources.column import Widened
from .dealing import Deal, Draws, Shards
from .rows import RowChecker
from .sample import Dealt


class Piece(NamedTuple):
    """Rows that have been read: each field's values, the coded targets, and the rest.

    ``warnings`` are those of the reading, each after its partition's number.
    """

    values: list
    y: np.ndarray
    dealt: Dealt
    warnings: list[tuple[int, str]]

    def take(self, rows: np.ndarray) -> "Piece":
        """Take some rows, and leave their numbers as narrow as the table had them."""
        values = [
            Widened(own.stored[rows]) if isinstance(own, Widened) else own[rows]
            for own in self.values
        ]
        return Piece(values, self.y[rows], self.dealt.take(rows), self.warnings)

    @classmethod
    def joined(cls, pieces: list["Piece"]) -> "Piece":
        """Put pieces end to end."""
        by_field = zip(*(piece.values for piece in pieces), strict=True)
        return cls(
            list(map(_joined_values, by_field)),
            np.concatenate([piece.y for piece in pieces]),
            Dealt.joined([piece.dealt for piece in pieces]),
            [warning for piece in pieces for warning in piece.warnings],
        )


def _joined_values(parts: tuple) -> np.ndarray | Widened | Documents:
    if isinstance(parts[0], Documents):
        return Documents.joined(parts)
    if all(isinstance(part, Widened) for part in parts):
        return Widened(np.concatenate([part.stored for part in parts]))
    return np.concatenate([part[:] for part in parts])


@dataclass(frozen=True)
class Cutting:
    """What the workers need. Only the first ``n_used`` shards get members."""

    checker: RowChecker
    schema: Schema
    deal: Deal
    shards: Shards
    n_used: int


def shuffled_pieces(
    partitions: Partitions, cutting: Cutting, scheduler: Scheduler
) -> list[Delayed]:
    """Return, for each shard that is used, its pieces in the order of their partitions."""
    pieces = partitions.frame(_cut, cutting, _frame_of(0, []))
    by_shard = pieces.set_index(
        "shard",
        divisions=list(range(cutting.n_used + 1)),
        shuffle_method=scheduler.shuffle_method,
    )
    return list(map(delayed(_unpacked), by_shard.to_delayed()))


def _unpacked(frame: pd.DataFrame) -> list[Piece]:
    packed = frame["piece"].array
    order = np.argsort(frame["partition"].to_numpy())
    return [pickle.loads(packed[place]) for place in order]


def _frame_of(number: int, packed: list[bytes]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "shard": np.arange(len(packed)),
            "partition": np.full(len(packed), number),
            "piece": pd.array(packed, pd.ArrowDtype(pa.large_binary())),
        }
    )


def _cut(part: Partition, cutting: Cutting) -> pd.DataFrame:
    checker, deal, shards = cutting.checker, cutting.deal, cutting.shards
    if (rows := checker.rows_again(part)) is None:
        return _frame_of(part.number, [])
    with held_warnings() as warnings:
        data = checker.coded(rows)
        columns = cutting.schema.read_unchecked(data.X, "the committee")
    draws = deal.draws(rows)
    dealt = Dealt(
        np.ones(len(data)) if data.weights is None else data.weights,
        (deal.training_factors / shards.repeats)[draws.codes],
        draws.units,
        rows.contents,
        np.zeros(len(data), bool),
    )
    order = np.argsort(rows.keys)
    order = order[deal.is_training(draws)[order]]
    whole = Piece(list(columns.values), data.y, dealt, [])
    draws = Draws(*(own[order] for own in draws))
    packed = []
    for number in range(cutting.n_used):
        piece = whole.take(order[shards.rows_of(number, draws)])
        if number == 0:
            piece = piece._replace(warnings=[(part.number, one) for one in warnings])
        packed.append(pickle.dumps(piece))
    return _frame_of(part.number, packed)
