"""The picture of a prediction and its interval."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._base.types import TableLike
from .canvas import PLAIN, Axes, axes, columns_of, name_of, require


def prediction_band(
    model: BaseEstimator,
    X: TableLike,
    y: ArrayLike | None = None,
    *,
    feature: int | str = 0,
    coverage: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Draw the predictions of some rows and their intervals, along one feature.

    The band is smooth where the other features are constant or do not matter.

    Parameters
    ----------
    model : CommitteeRegressor or MixtureOfExpertsRegressor
        A fitted one, with one output.
    X : array-like of shape (n_samples, n_features)
        The rows.
    y : array-like of shape (n_samples,), default=None
        Their targets, drawn as points.
    feature : int or str, default=0
        The place or the name of the column along the horizontal axis.
    coverage : float, default=0.9
        The share of targets that the band should hold.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default in a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes.
    """
    require(model, "predict_interval", "a model with intervals")
    low, high = model.predict_interval(X, coverage)
    if low.ndim != 1:
        raise ValueError(
            f"This picture needs one output, but the model has {low.shape[1]}."
        )
    x, name = _column(X, feature)
    order, ax = np.argsort(x), axes(ax)
    ax.fill_between(
        x[order],
        low[order],
        high[order],
        alpha=0.25,
        linewidth=0,
        label=f"{coverage:.0%} interval",
    )
    ax.plot(x[order], model.predict(X)[order], label="prediction")
    if y is not None:
        ax.scatter(x, np.ravel(y), s=8, color="0.2", linewidths=0)
    ax.set_xlabel(name, **PLAIN)
    ax.set_ylabel(name_of(y), **PLAIN)
    ax.legend()
    return ax


def _column(X: TableLike, feature: int | str) -> tuple[np.ndarray, str]:
    columns, names = columns_of(X)
    if feature not in [*names, *range(len(names))]:
        raise ValueError(
            f"feature must be a place or a name among {names}, got {feature!r}."
        )
    place = names.index(feature) if isinstance(feature, str) else feature
    if columns[place].dtype.kind == "M":
        return columns[place], names[place]
    try:
        return np.asarray(columns[place], np.float64), names[place]
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Column {names[place]!r} holds neither numbers nor dates."
        ) from error
