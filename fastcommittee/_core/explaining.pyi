import numpy as np

from .networks.network import Network

def add_shapley_values(
    tests: np.ndarray,
    values: np.ndarray,
    covers: np.ndarray,
    players: np.ndarray,
    rule: np.ndarray,
    codes: np.ndarray,
    sums: np.ndarray,
) -> None: ...
def integrate_gradients(
    network: Network,
    coefs: list[np.ndarray],
    intercepts: list[np.ndarray],
    baseline: np.ndarray,
    groups: np.ndarray,
    n_steps: int,
    X: np.ndarray,
    out: np.ndarray,
) -> None: ...
