from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from typing_extensions import disjoint_base

ROW_MULTIPLE: int
MAX_LEAVES: int

@disjoint_base
class Tree:
    branching: tuple[int, ...]
    n_leaves: int
    n_branches: int
    levels: list[tuple[slice, int]]
    def __new__(cls, branching: Iterable[int]) -> Self: ...

def scores(weights: np.ndarray, x: np.ndarray) -> np.ndarray: ...
def log_paths(tree: Tree, weights: np.ndarray, x: np.ndarray) -> np.ndarray: ...
def expect(
    tree: Tree,
    gate_weights: np.ndarray,
    gate_x: np.ndarray,
    weights: np.ndarray,
    x: np.ndarray,
    log_stds: np.ndarray | None,
    targets: np.ndarray,
    row_weights: np.ndarray,
    counts: np.ndarray,
    pause: Callable[[], None] | None = None,
) -> float: ...
def gaussian_statistics(
    weights: np.ndarray,
    x: np.ndarray,
    targets: np.ndarray,
    counts: np.ndarray,
    pause: Callable[[], None] | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
def softmax_statistics(
    weights: np.ndarray,
    x: np.ndarray,
    labels: np.ndarray | None,
    counts: np.ndarray,
    derivatives: bool,
    pause: Callable[[], None] | None = None,
) -> tuple[np.ndarray, Any, Any]: ...

@disjoint_base
class Doubles:
    def __new__(cls, n_variables: int) -> Self: ...
