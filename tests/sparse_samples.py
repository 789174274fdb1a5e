"""Sparse rows for the tests of the kernels that read just their stored values."""

import numpy as np
from scipy import sparse


def sparse_rows(rng, n_rows, n_columns):
    """Return rows of 0 to 8 values, in no order and with some columns twice."""
    starts = np.append(0, np.cumsum(rng.integers(9, size=n_rows)))
    columns = (n_columns * rng.random(starts[-1]) ** 3).astype(np.int32)
    values = rng.standard_normal(starts[-1], np.float32) / 2
    return sparse.csr_array((values, columns, starts), (n_rows, n_columns))
