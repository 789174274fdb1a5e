from collections.abc import Callable
from typing import Literal, Self, overload

import numpy as np
from typing_extensions import disjoint_base

from .gate_tree import GateTree

ROW_MULTIPLE: int

@disjoint_base
class Responses:
    def __new__(
        cls, family: str, targets: np.ndarray, offsets: np.ndarray | None = None
    ) -> Self: ...

def scores(weights: np.ndarray, x: np.ndarray) -> np.ndarray: ...
def log_paths(tree: GateTree, weights: np.ndarray, x: np.ndarray) -> np.ndarray: ...
def expect(
    tree: GateTree,
    gate_weights: np.ndarray,
    gate_x: np.ndarray,
    weights: np.ndarray,
    x: np.ndarray,
    log_dispersions: np.ndarray,
    responses: Responses,
    row_weights: np.ndarray,
    counts: np.ndarray,
    pause: Callable[[], None] | None = None,
) -> float: ...
def deviances(responses: Responses, scores: np.ndarray) -> np.ndarray: ...
@overload
def glm_statistics(
    weights: np.ndarray,
    x: np.ndarray,
    responses: Responses,
    counts: np.ndarray,
    derivatives: Literal[True],
    pause: Callable[[], None] | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
@overload
def glm_statistics(
    weights: np.ndarray,
    x: np.ndarray,
    responses: Responses,
    counts: np.ndarray,
    derivatives: Literal[False],
    pause: Callable[[], None] | None = None,
) -> tuple[np.ndarray, None, None]: ...
def gaussian_statistics(
    weights: np.ndarray,
    x: np.ndarray,
    targets: np.ndarray,
    counts: np.ndarray,
    pause: Callable[[], None] | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
@overload
def softmax_statistics(
    weights: np.ndarray,
    x: np.ndarray,
    labels: np.ndarray | None,
    counts: np.ndarray,
    derivatives: Literal[True],
    pause: Callable[[], None] | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
@overload
def softmax_statistics(
    weights: np.ndarray,
    x: np.ndarray,
    labels: np.ndarray | None,
    counts: np.ndarray,
    derivatives: Literal[False],
    pause: Callable[[], None] | None = None,
) -> tuple[np.ndarray, None, None]: ...

@disjoint_base
class Doubles:
    def __new__(cls, n_variables: int) -> Self: ...
