"""The networks' first layer by lookup, against the same networks on the dense matrix.

Run with ``python -m bench.speed.lookup``.
"""

import math
from dataclasses import replace

import numpy as np

from fastcommittee import MLPRegressor
from fastcommittee._base.data.plan import Member
from fastcommittee._base.data.training_data import TrainingData
from fastcommittee._core import dispatch
from fastcommittee._networks.outputs import NetworkRows
from fastcommittee._networks.training.settings import Start
from fastcommittee._networks.training.trainer import train_networks
from fastcommittee._tables.columns.field import ReadOptions
from fastcommittee._tables.encodings.encoding import Encoding
from fastcommittee._tables.schema import Columns

from ..job import curved_numbers
from .scaling import Fit, time_ratio

N_STEPS = 500
# Rows, columns, bins, hidden layers and the batch, as the ready-made committee has them.
SHAPES = [
    (800, 8, 32, (64, 64), 64),
    (800, 20, 16, (64, 64), 64),
    (4000, 57, 16, (96, 96), 128),
    (16_000, 8, 32, (96, 96), 256),
    (16_000, 16, 16, (128, 128), 256),
    (100_000, 50, 16, (128, 128), 512),
    (16_000, 16, 32, (), 256),
]


def prepare(
    X: NetworkRows, y: np.ndarray, hidden: tuple[int, ...], batch_size: int
) -> Fit:
    """Return a call that trains one member on these encoded rows."""
    member = MLPRegressor(
        hidden_layer_sizes=hidden,
        activation="silu",
        batch_size=batch_size,
        max_iter=math.ceil(N_STEPS * batch_size / len(y)),
        n_iter_no_change=None,
        weight_decay=0.3,
        dropout=0.1,
    )
    examples = member._examples(TrainingData(X, y))
    start = Start(0.1, input_scales=np.ones(X.shape[1]))
    settings = replace(member._settings(examples), start=start)
    return lambda: train_networks(examples, settings, [Member(0)])


def main() -> None:
    """Print the ratios, for each instruction set with vectors."""
    isas = [isa for isa in dispatch.available_isas() if isa != "generic"]
    for n_rows, n_columns, n_bins, *network in SHAPES:
        table, y = curved_numbers(n_rows, n_columns, 0)
        parsed = Columns.learn(
            table, ReadOptions(None, None, n_bins, 32, is_scaled=True)
        )
        encoding = Encoding(parsed.schema, [], [])
        X = encoding.compactor.rows(parsed, is_exact=False)
        dense, compact = (prepare(rows, y, *network) for rows in (X.dense(), X))
        line = f"{n_rows:,} x {n_columns}, {n_bins} bins, layers and batch {network}:"
        for isa in isas:
            dispatch.use_isa(isa)
            line += f" {time_ratio(dense, compact):.2f}x on {isa}"
        print(line)


if __name__ == "__main__":
    main()
