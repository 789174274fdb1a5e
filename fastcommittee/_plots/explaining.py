"""Pictures of what the columns contribute: to all predictions, and to one."""

from numbers import Integral

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._base.checks import constraints as allow
from .._base.explanation import Explanation, fitted_names, spell_cell
from .canvas import PLAIN, Axes, axes, label_rows, place_of_output, require, shortened

RISE, FALL = "tab:red", "tab:blue"


def importances(
    model: BaseEstimator, *, max_columns: int = 20, ax: Axes | None = None
) -> Axes:
    """Draw the columns' shares of a model's importance, the largest at the top.

    Parameters
    ----------
    model : estimator
        A fitted one with ``feature_importances_``.
    max_columns : int, default=20
        The most bars. The last holds the sum of all the other columns.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default in a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes.
    """
    check_is_fitted(model)
    if not hasattr(type(model), "feature_importances_"):
        require(model, "feature_importances_", "a model with importances")
    shares = model.feature_importances_  # a property may say why it has none
    names = fitted_names(model) or [f"x{place}" for place in range(len(shares))]
    shares, labels = _largest(shares, list(map(shortened, names)), max_columns)
    ax = axes(ax)
    bars = ax.barh(np.arange(len(shares)), shares)
    ax.bar_label(bars, fmt="{:.1%}", padding=3, fontsize="small")
    label_rows(ax, labels)
    ax.margins(x=0.15)
    ax.set_xlabel("share of the importance")
    return ax


def contributions(
    explanation: Explanation,
    row: int = 0,
    *,
    output: object = None,
    max_columns: int = 12,
    ax: Axes | None = None,
) -> Axes:
    """Draw how the columns lead from the base value to one row's prediction.

    Parameters
    ----------
    explanation : Explanation
        What a model's ``explain`` returned.
    row : int, default=0
        The row's position among those that were explained.
    output : class or int, default=None
        Which of several classes or outputs; by default the highest for this row.
    max_columns : int, default=12
        The most bars. The last holds the sum of all the other columns.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default in a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes. The bars run from the base value at the bottom to the total at the top.
    """
    values, base, subject = _one_row(explanation, row, output)
    cells = zip(explanation.feature_names, explanation.data[row], strict=True)
    labels = [f"{shortened(n, 26)} = {shortened(spell_cell(c), 22)}" for n, c in cells]
    values, labels = _largest(values, labels, max_columns)
    ends, ax = base + np.cumsum(values[::-1])[::-1], axes(ax)
    colours = np.where(values < 0, FALL, RISE)
    bars = ax.barh(np.arange(len(values)), values, left=ends - values, color=colours)
    amounts = [("+" if value > 0 else "") + spell_cell(value) for value in values]
    ax.bar_label(bars, amounts, padding=3, fontsize="small")
    for place in (base, ends[0]):
        ax.axvline(place, color="0.5", linestyle=":", linewidth=1, zorder=0)
    label_rows(ax, labels)
    ax.use_sticky_edges = False
    ax.margins(x=0.25)
    ax.locator_params("x", nbins=5)
    journey = f"from the base value {spell_cell(base)} to {spell_cell(ends[0])}"
    ax.set_xlabel(subject + journey, **PLAIN)
    return ax


def _one_row(
    explanation: Explanation, row: int, output: object
) -> tuple[np.ndarray, float, str]:
    """Return the contributions, their base, and the words that say of which output."""
    require(explanation, "base_values", "what explain(X) returns")
    bases = explanation.base_values
    if not (isinstance(row, Integral) and -len(bases) <= int(row) < len(bases)):
        raise ValueError(
            f"row must be a position among the {len(bases)} rows, got {row!r}."
        )
    values, base, names = explanation.values[row], bases[row], explanation.output_names
    if values.ndim == 1:
        if output is not None:
            raise ValueError("This explanation is of one output, so leave output out.")
        return values, base, ""
    names = names or list(range(len(base)))
    highest = (base + values.sum(axis=0)).argmax()
    place = highest if output is None else place_of_output(output, names)
    return values[:, place], base[place], f"{shortened(names[place])}: "


def _largest(
    values: np.ndarray, labels: list[str], max_columns: int
) -> tuple[np.ndarray, list[str]]:
    """Sort by size, and sum the smallest into one if there are too many."""
    allow.integer(2).check(max_columns, "max_columns")
    order = np.argsort(-np.abs(values), kind="stable")
    if len(order) <= max_columns:
        return values[order], [labels[i] for i in order]
    shown, rest = np.split(order, [max_columns - 1])
    return (
        np.append(values[shown], values[rest].sum()),
        [*(labels[i] for i in shown), f"{len(rest):,} other columns"],
    )
