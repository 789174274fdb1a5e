"""A bagged committee built by hand on the kernels, which release the GIL."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from sklearn.datasets import load_digits

from fastcommittee import kernels

X, y = load_digits(return_X_y=True)
X, one_hot = (X / 16).astype(np.float32), np.eye(10, dtype=np.float32)[y]
is_training = np.arange(len(y)) % 2 == 0


def train(seed):
    """Train one 64-20-10 network on a bootstrap sample; return its test answers."""
    rng = np.random.default_rng(seed)
    shapes = [(64, 20), (20, 10), 20, 10]
    w1, w2, b1, b2 = (
        rng.uniform(-0.2, 0.2, shape).astype(np.float32) for shape in shapes
    )
    bag = kernels.weighted_resample(is_training, is_training.sum(), seed=seed)
    for _ in range(30):
        kernels.backprop_epoch(
            [w1, w2],
            [b1, b2],
            X,
            one_hot,
            learning_rate=0.05,
            order=rng.permutation(bag),
            activation="tanh",
            output="softmax",
            loss="log_loss",
        )
    return kernels.softmax_gate(np.tanh(X[~is_training] @ w1 + b1), w2, b2)


with ThreadPoolExecutor() as pool:
    answers = np.array(list(pool.map(train, range(10))))
truth = y[~is_training]
print(f"A member: {np.mean(answers.argmax(axis=2) == truth):.1%} right")
print(
    f"The committee: {np.mean(answers.mean(axis=0).argmax(axis=1) == truth):.1%} right"
)
