"""JAX: ``jit`` of ``vmap`` over the members of ``scan`` over the steps.

The orders of rows and the starting weights are made beforehand, outside its time.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..job import ADAM_RATE, TEXTBOOK_MOMENTUM, TEXTBOOK_RATE, Job, Predict


def textbook_step(state: Any, x: Any, target: Any) -> Any:
    """Take one per-row step with momentum."""

    def loss(layers: Any) -> Any:
        output = x
        for weights, biases in layers:
            output = jax.nn.sigmoid(output @ weights + biases)
        return jnp.sum((output - target) ** 2) / 2

    layers, velocity, *rest = state
    gradient = jax.grad(loss)(layers)
    velocity = jax.tree.map(
        lambda v, g: TEXTBOOK_MOMENTUM * v - TEXTBOOK_RATE * g, velocity, gradient
    )
    return jax.tree.map(jnp.add, layers, velocity), velocity, *rest


def adam_step(state: Any, X: Any, targets: Any) -> Any:
    """Take one mini-batch step of Adam."""

    def loss(layers: Any) -> Any:
        z = X @ layers[0][0] + layers[0][1]
        for weights, biases in layers[1:]:
            z = jax.nn.relu(z) @ weights + biases
        return -jnp.sum(targets * jax.nn.log_softmax(z)) / len(X)

    layers, first, second, t = state
    gradient, t = jax.grad(loss)(layers), t + 1
    first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
    second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradient)
    size = ADAM_RATE * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
    layers = jax.tree.map(
        lambda w, m, v: w - size * m / (jnp.sqrt(v) + 1e-8), layers, first, second
    )
    return layers, first, second, t


def prepare(job: Job, n_threads: int, unroll: int) -> Callable[[], Predict]:
    """Return the call to time, which shares the members among ``n_threads`` calls.

    ``unroll`` is the number of steps in one turn of the compiled loop.
    """
    X, targets = jnp.asarray(job.data[0]), jax.nn.one_hot(job.data[1], job.sizes[-1])
    step = textbook_step if job.batch_size == 1 else adam_step
    steps = job.orders()[..., : job.n_rows // job.batch_size * job.batch_size]
    steps = steps.reshape(job.n_members, -1, *[job.batch_size] * (job.batch_size > 1))

    def train_member(layers: Any, steps: Any, X: Any, targets: Any) -> Any:
        zeros = jax.tree.map(jnp.zeros_like, layers)
        state = layers, zeros, zeros, jnp.float32(0)
        return jax.lax.scan(
            lambda s, rows: (step(s, X[rows], targets[rows]), None),
            state,
            steps,
            unroll=unroll,
        )[0][0]

    train = jax.jit(jax.vmap(train_member, in_axes=(0, 0, None, None)))
    whole = job.start(), steps
    parts = [
        jax.tree.map(lambda array, i=i: jnp.asarray(array[i::n_threads]), whole)
        for i in range(n_threads)
    ]

    def run() -> Predict:
        with ThreadPoolExecutor(n_threads) as pool:
            trained = list(
                pool.map(
                    lambda part: jax.block_until_ready(train(*part, X, targets)), parts
                )
            )
        return job.predictor(
            jax.tree.map(lambda *arrays: np.concatenate(arrays), *trained)
        )

    return run
