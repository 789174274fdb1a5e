"""The rule by which bagging draws a member's rows and columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._base.data.plan import Selection
from .._base.frozen import Frozen
from .._base.stored import MAX_SIZE, record
from .._core.sampling import AliasTable, draw_uniform, permutation


@record
@dataclass(frozen=True)
class Pool(Frozen):
    """``size`` draws from ``n`` things, by their ``weights`` if they have any.

    ``names`` are the indices that the things stand for, if not 0 ... n - 1.
    """

    n: int
    size: int
    replaces: bool
    names: np.ndarray | None = None
    weights: np.ndarray | None = None

    @cached_property
    def _table(self) -> AliasTable | None:
        return None if self.weights is None else AliasTable(self.weights)

    def is_consistent(self) -> bool:
        """Tell whether the sizes are within limits, and agree with the arrays."""
        lengths = {len(one) for one in (self.names, self.weights) if one is not None}
        sizes = self.n, self.size
        return min(sizes) > 0 and max(sizes) <= MAX_SIZE and lengths <= {self.n}

    def draw(self, seed: int) -> np.ndarray:
        """Return the drawn indices, as int32."""
        if self.replaces and self._table:
            drawn = self._table.draw(self.size, seed)
        elif self.replaces:
            drawn = draw_uniform(self.n, self.size, seed)
        elif self.weights is None:
            drawn = permutation(self.n, seed)[: self.size].copy()
        else:
            # The first arrivals of a race with exponential times are such a sample.
            times = np.random.RandomState(divmod(seed, 2**32)).exponential(size=self.n)
            order = np.argsort(np.log(times) - np.log(self.weights))
            drawn = order[: self.size].astype(np.int32)
        return drawn if self.names is None else self.names[drawn]


@record
@dataclass(frozen=True)
class Bag:
    """Rows from one pool, or one for each class, and columns from another or all."""

    rows: tuple[Pool, ...]
    features: Pool | None

    def select(self, seed: int) -> Selection:
        """Draw one member's rows and columns."""
        rows = [pool.draw(_stream(seed, 1 + i)) for i, pool in enumerate(self.rows)]
        # Mixed, or a member that does not shuffle would meet class after class.
        if len(rows) > 1:
            joined = np.concatenate(rows)
            rows = [joined[permutation(len(joined), _stream(seed, 1 + len(rows)))]]
        return Selection(rows[0], self.draw_features(seed))

    def is_consistent(self) -> bool:
        """Tell whether there are rows to draw, and all the pools are consistent."""
        pools = filter(None, [*self.rows, self.features])
        return bool(self.rows) and all(pool.is_consistent() for pool in pools)

    def draw_features(self, seed: int) -> np.ndarray | None:
        """Draw one member's columns; None is all of them, in order."""
        return None if self.features is None else self.features.draw(_stream(seed, 0))


def _stream(seed: int, number: int) -> int:
    """Give each use of a member's 32-bit seed a generator of its own."""
    return number << 32 | seed


def row_pools(
    rows: np.ndarray,
    size: int,
    replaces: bool,
    weights: np.ndarray | None,
    strata: np.ndarray | None,
) -> tuple[Pool, ...]:
    """Share ``size`` draws from ``rows`` among the strata, in proportion to their weight."""
    if strata is None:
        return (_pool(rows, size, replaces, weights),)
    ordered = rows[np.argsort(strata[rows], kind="stable")]
    parts = np.split(ordered, np.flatnonzero(np.diff(strata[ordered])) + 1)
    if size < len(parts):
        raise ValueError(
            f"stratify=True needs a draw for each of the {len(parts)} classes, but "
            f"max_samples gives {size}."
        )
    masses = [
        len(part) if weights is None else (weights[part] / weights.max()).sum()
        for part in parts
    ]
    limits = [size if replaces else len(part) for part in parts]
    sizes = _apportion(size, np.array(masses, np.float64), np.array(limits))
    return tuple(
        _pool(part, int(n), replaces, weights)
        for part, n in zip(parts, sizes, strict=True)
    )


def _pool(
    rows: np.ndarray, size: int, replaces: bool, weights: np.ndarray | None
) -> Pool:
    is_range = rows[-1] == len(rows) - 1
    is_even = weights is None or np.ptp(weights[rows]) == 0
    own = None if weights is None or is_even else weights[rows]
    return Pool(len(rows), size, replaces, None if is_range else rows, own)


def _apportion(total: int, masses: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Split a total by largest remainders, giving each part from 1 to its limit."""
    fair = total * masses / masses.sum()
    sizes = np.clip(fair.astype(np.int64), 1, limits)
    while (missing := total - sizes.sum()) != 0:
        step = np.sign(missing)
        movable = np.flatnonzero(sizes < limits if step > 0 else sizes > 1)
        neediest = np.argsort(step * (sizes - fair)[movable], kind="stable")
        sizes[movable[neediest[: abs(missing)]]] += step
    return sizes
