"""The shape of a mixture's tree of gates."""

from itertools import groupby
from operator import index

import numpy as np

MAX_LEAVES = 4096
MAX_DEPTH = 32


cdef tuple children_of(level, n_gates):
    children = level if isinstance(level, tuple) else (level,) * n_gates
    if len(children) != n_gates or min(children) < 1:
        raise ValueError("n_experts needs at least one branch at every gate.")
    if sum(children) > MAX_LEAVES:
        raise ValueError(f"n_experts makes more than {MAX_LEAVES} experts.")
    return children


cdef class GateTree:
    """A tree of gates whose leaves are all at the same depth.

    Each level of `branching` is the number of children of every gate there or, once
    experts have been removed, a tuple with the number of each. `levels` has the slice of
    each level's branches and that tuple. `runs` has the slice and the number of children
    for each stretch of gates that are alike, and can be fitted together.
    """

    def __cinit__(self, branching):
        self.branching = tuple([
            tuple(map(index, n)) if isinstance(n, tuple) else index(n) for n in branching
        ])
        if not 0 < len(self.branching) <= MAX_DEPTH:
            raise ValueError(f"n_experts needs 1 to {MAX_DEPTH} levels.")
        levels, runs, sizes, end, n_gates = [], [], [0], 0, 1
        for level in self.branching:
            children, first = children_of(level, n_gates), end
            for n, alike in groupby(children):
                runs.append((slice(end, end + n * len(list(alike))), n))
                end = runs[len(runs) - 1][0].stop
            levels.append((slice(first, end), children))
            sizes.extend(children)
            n_gates = end - first
        self.levels, self.runs = tuple(levels), tuple(runs)
        self.starts = np.cumsum(sizes, dtype=np.uintp)
        self.c = fc_tree(&self.starts[0], len(sizes) - 1, end, n_gates)

    def __reduce__(self):
        return GateTree, (self.branching,)

    @property
    def n_leaves(self):
        return self.c.n_leaves

    @property
    def n_branches(self):
        return self.c.n_branches

    @property
    def gates(self):
        """The range of each gate's branches. Gate g + 1 is at the end of branch g."""
        return [range(self.starts[g], self.starts[g + 1]) for g in range(self.c.n_gates)]

    def totals(self, leaves):
        """Return the sum of the leaves' values, along the first axis, below each branch."""
        parts = [leaves]
        for _, children in reversed(self.levels[1:]):
            parts.insert(0, np.add.reduceat(parts[0], np.cumsum(children) - children))
        return np.concatenate(parts)
