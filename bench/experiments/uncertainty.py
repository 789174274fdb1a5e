"""The ready-made regressor beside deep ensembles."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import ShuffleSplit

from fastcommittee import CommitteeRegressor

from ..data import read_table
from .lab import Line, keep, panels

# RMSE and negative log-likelihood in Lakshminarayanan, Pritzel and Blundell (2017).
PUBLISHED = {"concrete": "6.03, 3.06", "energy": "2.09, 1.38", "kin8nm": "0.09, -1.20"}
COVERAGES = np.array([0.5, 0.6, 0.7, 0.8, 0.9, 0.95])


def deep_ensembles() -> Iterator[Line]:
    """RMSE and NLL of the default `CommitteeRegressor`; 5 random 90/10 splits."""
    ax = panels()
    ax.plot(COVERAGES, COVERAGES, color="black", linestyle="--", linewidth=1)
    for name, published in PUBLISHED.items():
        (X, y), figures = read_table(name), []
        for train, test in ShuffleSplit(5, test_size=0.1, random_state=0).split(y):
            model = CommitteeRegressor(random_state=0).fit(X.iloc[train], y[train])
            figures.append(_figures(model, X.iloc[test], y[test]))
        rmse, nll, *inside = np.mean(figures, axis=0)
        ax.plot(COVERAGES, inside, marker="o", label=name)
        yield Line(
            name,
            published,
            f"{rmse:.3g}, {nll:.2f}; {inside[4]:.1%} inside the 90% interval",
        )
    ax.set(xlabel="coverage asked for", ylabel="share of test rows inside")
    ax.legend()
    keep(ax, "coverage")


def _figures(model: CommitteeRegressor, X: object, y: np.ndarray) -> list[float]:
    intervals = [model.predict_interval(X, coverage) for coverage in COVERAGES]
    inside = [np.mean((low <= y) & (y <= high)) for low, high in intervals]
    return [
        root_mean_squared_error(y, model.predict(X)),
        -model.log_likelihood(X, y).mean(),
        *inside,
    ]
