"""A tree as indented text."""

from collections.abc import Callable, Iterator

import numpy as np

from ..._core.tables.binning import MISSING
from ..._core.trees.walker import LEAF, LEVEL_SET, MISSING_RIGHT
from ..._tables.encodings.features import FeatureMap
from .nodes import Nodes

MAX_INDENT = 50  # or the text of a long chain would grow as the square of its length


def plain(text: object) -> str:
    """Spell a user's name or label so that it cannot start a line or move the cursor."""
    return text if isinstance(text, str) and text.isprintable() else repr(text)


def tree_lines(
    nodes: Nodes,
    features: FeatureMap,
    columns: list[str],
    spell_leaf: Callable[[np.ndarray], str],
) -> Iterator[str]:
    """Yield a line for each branch and each leaf, from left to right."""
    pending = [(0, 0, "")]
    while pending:
        node, depth, branch = pending.pop()
        if branch:
            yield _indented(branch, depth - 1)
        child = int(nodes.children[node])
        if nodes.features[node] == LEAF:
            yield _indented(spell_leaf(nodes.values[child]), depth)
            continue
        name = features.name_of(int(nodes.features[node]), columns)
        left, right = _branches(nodes, node, features, plain(name))
        pending += [(child + 1, depth + 1, right), (child, depth + 1, left)]


def _indented(line: str, depth: int) -> str:
    if depth > MAX_INDENT:
        line = f"(depth {depth}) {line}"
    return "|   " * min(depth, MAX_INDENT) + line


def _branches(nodes: Nodes, node: int, features: FeatureMap, name: str) -> list[str]:
    """Spell the conditions for going left and for going right."""
    feature, threshold = int(nodes.features[node]), float(nodes.thresholds[node])
    if nodes.kinds[node] == LEVEL_SET:
        sides = np.unpackbits(nodes.level_sets[int(threshold)], bitorder="little")
        coded = list(zip(features.levels.get(feature, ()), sides, strict=False))
        branches = [
            f"{name} in {sorted(label for label, own in coded if own == side)}"
            for side in (0, 1)
        ]
        branches[sides[MISSING]] += " or missing"
        return branches
    if threshold >= float(np.finfo(np.float32).max):
        return [f"{name} is not missing", f"{name} is missing"]
    kind = features.kind_of(feature)
    value = _spell_threshold(threshold, kind)
    branches = [f"{name} <= {value}", f"{name} > {value}"]
    branches[int(nodes.kinds[node] == MISSING_RIGHT)] += " or missing"
    return branches


def _spell_threshold(threshold: float, kind: str) -> str:
    if kind == "time" and abs(threshold) < 1e15:
        return str(np.datetime64(int(threshold // 1), "s"))
    number = f"{_unshifted(threshold):.{14 if abs(threshold) >= 1e6 else 10}g}"
    return f"{number} s" if kind == "duration" else number


def _unshifted(threshold: float) -> float:
    """Return 2.5 for 2.500008, which lies just past the middle of its gap."""
    for n_decimals in range(7):
        short = round(threshold, n_decimals)
        if abs(threshold - short) <= min(2e-5 * abs(short), 2e-3 / 10**n_decimals):
            return short
    return threshold
