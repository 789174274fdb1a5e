"""The picture of how a model's mean prediction changes with one column."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

from .._base.checks import constraints as allow
from .._base.types import TableLike
from .._tables.diagnostics.batches import BROKEN_BATCH
from .._tables.sources.table import as_table
from .canvas import PLAIN, Axes, axes, label_rows, place_of_output, shortened
from .grid import Grid, Sliceable, as_sliceable, make_grid, with_value

MAX_CURVES = 10  # as many as there are colours
SPREAD = "± the members' standard deviation"


class DependenceCurve(NamedTuple):
    """One output's mean at each row of a grid, and any deviation of the members' means."""

    label: str
    means: np.ndarray
    spread: np.ndarray | None


def dependence(
    model: BaseEstimator,
    X: TableLike,
    column: int | str,
    *,
    output: object = None,
    max_rows: int = 500,
    ax: Axes | None = None,
) -> Axes:
    """Draw the mean prediction when all rows are given one value in a column.

    Numbers and dates make a curve from their 1st to their 99th percentile, and the 20
    commonest categories a dot each. Text is read as the models read it. If the model has
    ``predict_members``, a band shows the standard deviation of the members' own means.
    A ready-made committee's members count by their shares of the prediction.

    Parameters
    ----------
    model : estimator
        A fitted one. A classifier's probabilities are drawn, or else its scores.
    X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
        Rows like those that the model is for.
    column : str or int
        A name or a position.
    output : class or int, default=None
        Which class or output to draw; by default all, or the second of two classes.
    max_rows : int, default=500
        The mean is taken over at most this many rows, always drawn in the same way.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default in a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes.
    """
    check_is_fitted(model)
    allow.integer(1).check(max_rows, "max_rows")
    X = as_sliceable(X)
    grid = make_grid(X, column, getattr(model, "categorical_features", None))
    rows = np.random.default_rng(0).permutation(len(as_table(X)))[:max_rows]
    predict, quantity = _method(model)
    with warnings.catch_warnings():
        # A column that is missing or extreme in every row is our own doing here.
        warnings.filterwarnings("ignore", BROKEN_BATCH)
        curves = _curves(model, predict, X, rows, grid, output)
    if len(curves) == 1 and curves[0].label:
        quantity += f" of {curves[0].label}"
    ax = axes(ax)
    draw = _draw_levels if isinstance(grid.points, list) else _draw_numbers
    draw(ax, grid, curves, quantity)
    if ax.get_legend_handles_labels()[0]:
        for text in ax.legend(fontsize="small").get_texts():
            text.set(**PLAIN)
    return ax


def _method(model: BaseEstimator) -> tuple[Callable[[TableLike], np.ndarray], str]:
    if not is_classifier(model):
        return model.predict, "mean prediction"
    if hasattr(model, "predict_proba"):
        return model.predict_proba, "mean probability"
    return model.decision_function, "mean score"


def _curves(
    model: BaseEstimator,
    predict: Callable[[TableLike], np.ndarray],
    X: Sliceable,
    rows: np.ndarray,
    grid: Grid,
    output: object,
) -> list[DependenceCurve]:
    means, spreads = [], []
    for source in grid.rows.tolist():
        changed = with_value(X, rows, grid.place, source)
        means.append(np.atleast_1d(predict(changed).mean(axis=0, dtype=np.float64)))
        if is_classifier(model) and len(means[-1]) < len(model.classes_):
            means[-1] = means[-1] * [-1, 1]  # one score stands for two classes
        if hasattr(model, "predict_members"):
            spreads.append(np.atleast_1d(_spread(model, changed)))
    return [
        DependenceCurve(
            label, np.array(means)[:, k], np.array(spreads)[:, k] if spreads else None
        )
        for k, label in _chosen_outputs(model, len(means[0]), output).items()
    ]


def _spread(model: BaseEstimator, X: Sliceable) -> np.ndarray:
    """Return the deviation of the members' means, each weighted as in the prediction."""
    if hasattr(model, "_weighted_members"):
        answers, weights = model._weighted_members(X)
    else:
        answers, weights = model.predict_members(X), None
    means = answers.mean(axis=1, dtype=np.float64)
    squares = (means - np.average(means, axis=0, weights=weights)) ** 2
    return np.sqrt(np.average(squares, axis=0, weights=weights))


def _chosen_outputs(
    model: BaseEstimator, n_outputs: int, output: object
) -> dict[int, str]:
    """Return the places of the outputs to draw, with their labels."""
    names = np.asarray(getattr(model, "classes_", range(n_outputs))).tolist()
    word, places = "class" if is_classifier(model) else "output", list(range(n_outputs))
    if output is not None:
        places = [place_of_output(output, names)]
    elif is_classifier(model) and n_outputs == 2:
        places = [1]
    elif n_outputs > MAX_CURVES:
        raise ValueError(f"{n_outputs} curves are too many: choose one with output=.")
    if n_outputs == 1:
        return dict.fromkeys(places, "")
    return {k: f"{word} {shortened(names[k])}" for k in places}


def _draw_numbers(
    ax: Axes, grid: Grid, curves: list[DependenceCurve], quantity: str
) -> None:
    x, n = np.asarray(grid.points), len(grid.points)
    for label, means, spread in curves:
        is_last, name = label == curves[-1].label, label if len(curves) > 1 else None
        colour = ax.plot(x, means[:n], ".-", label=name)[0].get_color()
        if spread is not None:
            band = (means - spread)[:n], (means + spread)[:n]
            name = SPREAD if is_last else None
            ax.fill_between(x, *band, color=colour, alpha=0.2, linewidth=0, label=name)
        if len(means) > n:
            name = "where it is missing" if is_last else None
            ax.plot(x[[0, -1]], means[[n, n]], ":", color=colour, label=name)
    if x.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := AutoDateLocator())
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    elif (x == x.round()).all():
        ax.locator_params("x", integer=True)
    ax.set_xlabel(shortened(grid.name, 60), **PLAIN)
    ax.set_ylabel(quantity, **PLAIN)


def _draw_levels(
    ax: Axes, grid: Grid, curves: list[DependenceCurve], quantity: str
) -> None:
    labels = [*map(shortened, grid.points), "(missing)"]
    order = np.argsort(-curves[0].means, kind="stable")
    offsets = np.linspace(-0.4, 0.4, len(curves) + 2)[1:-1]
    for (label, means, spread), offset in zip(curves, offsets, strict=True):
        y = np.arange(len(order)) + offset
        (dots,) = ax.plot(
            means[order], y, "o", label=label if len(curves) > 1 else None
        )
        if spread is not None:
            ends = (means - spread)[order], (means + spread)[order]
            name = SPREAD if label == curves[-1].label else ""
            ax.hlines(y, *ends, color=dots.get_color(), alpha=0.5, label=name)
    label_rows(ax, [labels[i] for i in order])
    ax.grid(axis="y", color="0.92")
    ax.locator_params("x", nbins=4)
    rest = f" ({grid.n_left_out:,} rarer not shown)" if grid.n_left_out else ""
    ax.set_ylabel(shortened(grid.name) + rest, **PLAIN)
    ax.set_xlabel(quantity, **PLAIN)
