"""What the experiments share."""

import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from sklearn.preprocessing import StandardScaler

from fastcommittee import MLPClassifier

from ..data import read_table

PICTURES = Path(__file__).parents[2] / "docs" / "pictures"
N_TRAINING_ROWS = {"letter": 16_000, "satimage": 4435}


class Line(NamedTuple):
    """One line of the results."""

    what: str
    published: str
    ours: str


def panels(n: int = 1, height: float = 3.2) -> Any:
    """Return a row of axes in a new figure."""
    return Figure((4.4 * n, height), layout="constrained").subplots(1, n)


def keep(ax: Any, name: str) -> None:
    """Save the figure that the axes are in."""
    PICTURES.mkdir(exist_ok=True)
    ax.figure.savefig(PICTURES / f"{name}.png", dpi=90)


def timed_fit(model: Any, *data: Any, **options: Any) -> float:
    """Fit a model and return the seconds that it took."""
    start = time.perf_counter()
    model.fit(*data, **options)
    return time.perf_counter() - start


def mean_and_range(values: Any, form: str = ".1%") -> str:
    """Describe the results of several seeds."""
    return f"{np.mean(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def standard_split(name: str) -> tuple[np.ndarray, ...]:
    """Return training and test rows and labels, standardised by the training rows."""
    (table, y), n = read_table(name), N_TRAINING_ROWS[name]
    X, y = StandardScaler().fit(table[:n]).transform(table), y.astype(str)
    return X[:n], y[:n], X[n:], y[n:]


def letter_network() -> MLPClassifier:
    """Make the 16-40-26 network of Opitz and Maclin (1999)."""
    return MLPClassifier.textbook(
        (40,), learning_rate_init=0.15, momentum=0.9, init_range=0.5, max_iter=30
    )
