"""The data of the workloads, and the job that every contender of A and B is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

# Maps rows to members x rows of predicted classes.
Predict = Callable[[np.ndarray], np.ndarray]

TEXTBOOK_RATE, TEXTBOOK_MOMENTUM = 0.1, 0.5
ADAM_RATE = 0.001


def linear_classes(
    n_rows: int, n_features: int, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return standard normal float32 rows, and classes that a linear rule gives them."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features), np.float32)
    return X, (X @ rng.standard_normal((n_features, n_classes))).argmax(axis=1)


def curved_numbers(
    n_rows: int, n_features: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return standard normal float32 rows, and a noisy nonlinear function of seven columns."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_features), np.float32)
    a, b, c, d, e, f, g = X.T[:7]
    y = np.sin(2 * a) + b * c + abs(d) + e / 2 + (f > 0.5) * g
    return X, y + rng.standard_normal(n_rows) / 2


@dataclass(frozen=True)
class Job:
    """Bagged networks: textbook ones at a batch size of 1, and else ReLU ones by Adam."""

    sizes: tuple[int, ...]
    n_rows: int
    n_members: int
    batch_size: int
    epochs: int

    def __str__(self) -> str:
        return "-".join(map(str, self.sizes))

    @cached_property
    def data(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows and their classes."""
        return linear_classes(self.n_rows, self.sizes[0], self.sizes[-1])

    @property
    def init_range(self) -> float:
        """The range of a textbook network's start, which saturates no unit."""
        return self.sizes[0] ** -0.5

    @property
    def steps(self) -> int:
        """The number of times that a member meets a row."""
        return self.n_members * self.n_rows * self.epochs

    @property
    def flops(self) -> int:
        """The arithmetic of the products: three a layer, but two for the first."""
        weights = [a * b for a, b in pairwise(self.sizes)]
        return 2 * (3 * sum(weights) - weights[0]) * self.steps

    def bags(self) -> np.ndarray:
        """Draw members x rows of indices."""
        return np.random.default_rng(1).integers(
            self.n_rows, size=(self.n_members, self.n_rows)
        )

    def orders(self) -> np.ndarray:
        """Return members x epochs x rows of indices: each bag, shuffled for each epoch."""
        bags = np.repeat(self.bags()[:, np.newaxis], self.epochs, axis=1)
        return np.random.default_rng(2).permuted(bags, axis=2).astype(np.int32)

    def start(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Draw each layer's weights (members x inputs x units) and biases."""
        rng, layers = np.random.default_rng(3), []
        for n_in, n_out in pairwise(self.sizes):
            bound = (
                self.init_range if self.batch_size == 1 else np.sqrt(6 / (n_in + n_out))
            )
            drawn = rng.uniform(-bound, bound, (self.n_members, n_in + 1, n_out))
            layers.append(
                (drawn[:, 1:].astype(np.float32), drawn[:, 0].astype(np.float32))
            )
        return layers

    def predictor(self, layers: list[tuple[np.ndarray, np.ndarray]]) -> Predict:
        """Wrap trained weights, laid out as `start`'s."""

        def predict(X: np.ndarray) -> np.ndarray:
            for weights, biases in layers:
                z = X @ np.asarray(weights) + np.asarray(biases)[:, np.newaxis]
                X = (
                    (1 + np.tanh(z / 2)) / 2
                    if self.batch_size == 1
                    else np.maximum(z, 0)
                )
            return z.argmax(axis=2)

        return predict
