"""Generated data sets."""

from collections.abc import Iterator as _Iterator
from itertools import count as _count

import numpy as _np
from sklearn.utils import check_random_state as _check_random_state

from ._base.checks import constraints as _allow
from ._base.types import RandomStateLike as _RandomStateLike

__all__ = ["make_two_gaussians", "stream_two_gaussians"]


def make_two_gaussians(
    n_samples: int, random_state: _RandomStateLike = None
) -> tuple[_np.ndarray, _np.ndarray]:
    """Draw from Haykin's two overlapping Gaussians.

    Class 0 has mean (0, 0) and variance 1, class 1 mean (2, 0) and variance 4, and they
    are equally likely. No classifier can be right more than 81.51% of the time.

    Parameters
    ----------
    n_samples : int
        The number of rows.
    random_state : int, RandomState or None, default=None
        Fixes the draw.

    Returns
    -------
    X : ndarray of shape (n_samples, 2)
        The points.
    y : ndarray of shape (n_samples,)
        Their classes, 0 or 1.

    Examples
    --------
    >>> from fastcommittee.datasets import make_two_gaussians
    >>> X, y = make_two_gaussians(500, random_state=0)
    >>> X.shape, y.shape
    ((500, 2), (500,))
    """
    _allow.integer(1).check(n_samples, "n_samples")
    random = _check_random_state(random_state)
    y = random.randint(2, size=n_samples)
    X = random.standard_normal((n_samples, 2)) * (1 + y[:, _np.newaxis])
    X[:, 0] += 2 * y
    return X, y


def stream_two_gaussians(
    batch_size: int = 1000, random_state: _RandomStateLike = None
) -> _Iterator[tuple[_np.ndarray, _np.ndarray]]:
    """Draw batches from `make_two_gaussians` without end.

    Parameters
    ----------
    batch_size : int, default=1000
        The number of rows in each batch.
    random_state : int, RandomState or None, default=None
        Fixes the whole stream.

    Returns
    -------
    batches : iterator of (X, y)
        Fresh points and their classes.

    Examples
    --------
    >>> from fastcommittee.datasets import stream_two_gaussians
    >>> X, y = next(stream_two_gaussians(100, random_state=0))
    >>> X.shape, y.shape
    ((100, 2), (100,))
    """
    _allow.integer(1).check(batch_size, "batch_size")
    random = _check_random_state(random_state)
    return (make_two_gaussians(batch_size, random) for _ in _count())
