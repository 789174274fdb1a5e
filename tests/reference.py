"""Plain float64 twins of the network kernels, written from the equations."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, log_softmax, xlogy

# Each unit: its output, and its derivative, from the net input.
UNITS = {
    "identity": (lambda z: z, np.ones_like),
    "logistic": (expit, lambda z: expit(z) * expit(-z)),
    "tanh": (np.tanh, lambda z: 1 - np.tanh(z) ** 2),
    "relu": (lambda z: np.maximum(z, 0), lambda z: 1.0 * (z > 0)),
    "silu": (lambda z: z * expit(z), lambda z: expit(z) * (1 + z * expit(-z))),
    "exp": (np.exp, np.exp),
    "softmax": (lambda z: np.exp(log_softmax(z, axis=1)), None),
}


def losses_and_deltas(z, t, output, loss):
    """Return each row's loss, and its derivative by the outputs' net inputs."""
    unit, slope = UNITS[output]
    o = unit(z)
    if loss == "squared_error":
        return ((o - t) ** 2).sum(axis=1) / 2, (o - t) * slope(z)
    if loss == "perceptron":
        errors = (np.where(z > 0, 1, -1) - t) / 2
        return abs(errors).sum(axis=1), errors
    if loss == "poisson":
        return (xlogy(t, t / o) - t + o).sum(axis=1), o - t
    if loss == "gaussian":
        mean, s = np.split(z, 2, axis=1)
        sigma = np.exp(2 * np.arcsinh(s / 2))
        u = (mean - t) / sigma
        losses = np.log(sigma) + u**2 / 2 + np.log(2 * np.pi) / 2
        return losses.sum(axis=1), np.hstack(
            [u / sigma, (1 - u**2) / np.hypot(1, s / 2)]
        )
    if output == "softmax":
        losses = -(t * log_softmax(z, axis=1)).sum(axis=1)
        return losses, o * t.sum(axis=1, keepdims=True) - t
    return (np.logaddexp(0, z) - t * z).sum(axis=1), o - t


@dataclass
class Net:
    """``parameters`` are the weights, then the biases, then any input scales."""

    parameters: list
    hidden: str
    output: str
    loss: str
    skip_connections: bool = False

    @property
    def depth(self):
        return len(self.parameters) // 2

    def forward(self, X, keeps=None):
        """Return every layer's outputs, from the inputs on, and its net inputs."""
        has_scales = len(self.parameters) % 2
        outputs, nets = [X * self.parameters[-1] if has_scales else X], []
        for i in range(self.depth):
            nets.append(
                self.read(outputs) @ self.parameters[i]
                + self.parameters[self.depth + i]
            )
            is_last = i == self.depth - 1
            outputs.append(UNITS[self.output if is_last else self.hidden][0](nets[-1]))
            if keeps and not is_last:
                outputs[-1] = outputs[-1] * keeps[i]
        return outputs, nets

    def read(self, outputs):
        return np.hstack(outputs) if self.skip_connections else outputs[-1]

    def score(self, z, t):
        return losses_and_deltas(z, t, self.output, self.loss)

    def gradient(self, X, t, weights, keeps=None):
        """Return the loss and its gradient, both summed over the rows by weight."""
        outputs, nets = self.forward(X, keeps)
        losses, delta = self.score(nets[-1], t)
        delta = delta * weights[:, None]
        blame = [np.zeros_like(output) for output in outputs]
        gradient = [None] * len(self.parameters)
        for i in reversed(range(self.depth)):
            gradient[i] = self.read(outputs[: i + 1]).T @ delta
            gradient[self.depth + i] = delta.sum(axis=0)
            back = delta @ self.parameters[i].T
            for below in range(i, -1, -1) if self.skip_connections else [i]:
                width = outputs[below].shape[1]
                blame[below] += back[:, -width:]
                back = back[:, :-width]
            if i > 0:
                delta = blame[i] * UNITS[self.hidden][1](nets[i - 1])
                delta *= keeps[i - 1] if keeps else 1
        if len(self.parameters) % 2:
            gradient[-1] = (blame[0] * X).sum(axis=0)
        return losses @ weights, gradient


class WeightedNet(Net):
    """Each row of targets is followed by the weights of the outputs' errors."""

    def score(self, z, t):
        t, v = np.split(t, 2, axis=1)
        if self.output == "softmax":
            o = UNITS["softmax"][0](z)
            o = o / (v * o).sum(axis=1, keepdims=True)
            deltas = v * (o * (v * t).sum(axis=1, keepdims=True) - t)
            return -(v * t * np.log(o)).sum(axis=1), deltas
        losses, deltas = super().score(z.reshape(-1, 1), t.reshape(-1, 1))
        return (v * losses.reshape(z.shape)).sum(axis=1), v * deltas.reshape(z.shape)


@dataclass
class Optimiser:
    """SGD with momentum, or Adam. The arguments are those of the compiled ``Rule``."""

    rate: float
    batch_size: int = 1
    adam: bool = False
    momentum: float = 0.0
    nesterov: bool = False
    alpha: float = 0.0
    weight_decay: float = 0.0
    scale_rate: float = 1.0
    masks: list | None = None
    first: dict = field(default_factory=dict)
    second: dict = field(default_factory=dict)
    steps: int = 0

    def epoch(self, net, X, t, order, weights=None):
        """Train in place; return the mean loss with its penalty."""
        weights = np.ones(len(X)) if weights is None else weights
        total = 0.0
        for start in range(0, len(order), self.batch_size):
            rows = order[start : start + self.batch_size]
            loss, gradient = net.gradient(X[rows], t[rows], weights[rows])
            squares = sum((w**2).sum() for w in net.parameters[: net.depth])
            total += len(rows) * (loss + self.alpha * squares / 2) / weights[rows].sum()
            self.step(net, gradient, weights[rows].sum())
        return total / len(order)

    def step(self, net, gradient, weight):
        self.steps += 1
        for i, (w, g) in enumerate(zip(net.parameters, gradient, strict=True)):
            is_weight = i < net.depth
            if is_weight and self.masks:
                g = g * self.masks[i]
            g = (g + self.alpha * is_weight * w) / weight
            rate = self.rate * (self.scale_rate if i == 2 * net.depth else 1)
            w *= 1 - rate * self.weight_decay * is_weight
            w += (
                self.adam_change(i, g, rate)
                if self.adam
                else self.sgd_change(i, g, rate)
            )

    def sgd_change(self, i, g, rate):
        v = self.first[i] = self.momentum * self.first.get(i, 0) - rate * g
        return self.momentum * v - rate * g if self.nesterov else v

    def adam_change(self, i, g, rate):
        m = self.first[i] = 0.9 * self.first.get(i, 0) + 0.1 * g
        v = self.second[i] = 0.999 * self.second.get(i, 0) + 0.001 * g**2
        size = rate * np.sqrt(1 - 0.999**self.steps) / (1 - 0.9**self.steps)
        return -size * m / (np.sqrt(v) + 1e-8)


def splitmix64(state):
    """Yield the words of the kernels' generator."""
    while True:
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        yield z ^ z >> 31


def dropout_keeps(words, n_rows, n_units, dropout):
    """Return rows x units of 0 or 1 / (1 - dropout), as one block draws them."""
    keys = np.array([next(words) % 2**32 for _ in range(n_units)], np.uint32)
    bits = keys + np.arange(n_rows, dtype=np.uint32)[:, None]
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return ((bits ^ bits >> 16) >> 8 >= dropout * 2**24) / (1 - dropout)
