"""Pictures for the use of a ready-made committee: its threshold, and drift in later rows."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._base.checks import constraints as allow
from .._readymade.reports.drift import DriftReport
from .canvas import PLAIN, Axes, axes, label_rows, shortened

DRIFT_COLOURS = {
    "missing": "tab:gray",
    "unseen": "tab:purple",
    "outside": "tab:orange",
    "shift": "tab:blue",
}


def thresholds(model: BaseEstimator, *, ax: Axes | None = None) -> Axes:
    """Draw a classifier's out-of-fold metric against the threshold, and mark its own.

    Parameters
    ----------
    model : CommitteeClassifier
        One of two classes, fitted with a metric of labels as its ``scoring``.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default in a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes.
    """
    check_is_fitted(model)
    if (curve := getattr(model, "_threshold_curve_", None)) is None:
        raise ValueError(
            "This picture needs a CommitteeClassifier of two classes that was fitted with "
            "a metric of labels, such as scoring='f1' or scoring='accuracy'."
        )
    ax = axes(ax)
    (line,) = ax.plot(curve.thresholds, curve.scores, ".-", markersize=4)
    label = f"threshold_ = {model.threshold_:.3g}"
    ax.axvline(model.threshold_, color=line.get_color(), linestyle=":", label=label)
    name = shortened(model.classes_[1])
    ax.set_xlabel(f"threshold on the probability of class {name}", **PLAIN)
    ax.set_ylabel(f"out-of-fold {curve.metric}", **PLAIN)
    ax.legend()
    return ax


def drift(
    report: DriftReport, *, max_columns: int = 15, ax: Axes | None = None
) -> Axes:
    """Draw each column's drift. Those that are flagged come first, and in bold.

    Parameters
    ----------
    report : object
        What a ready-made committee's ``drift`` returned.
    max_columns : int, default=15
        The most columns. Of those that are not flagged, the most important are drawn.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default in a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes.
    """
    if not isinstance(report, DriftReport):
        raise ValueError(
            f"This picture needs what drift(X) returns, but got {type(report).__name__}."
        )
    allow.integer(1).check(max_columns, "max_columns")
    columns, ax = report.ranked()[:max_columns], axes(ax)
    height = 0.8 / len(DRIFT_COLOURS)
    for place, (name, colour) in enumerate(DRIFT_COLOURS.items()):
        middles = np.arange(len(columns)) + (place + 0.5) * height - 0.4
        sizes = [getattr(one, name) for one in columns]
        ax.barh(middles, sizes, height, color=colour, label=name)
    label_rows(
        ax, [f"{shortened(one.column)} ({one.importance:.0%})" for one in columns]
    )
    for label, column in zip(ax.get_yticklabels(), columns, strict=True):
        if column.drifted:
            label.set(color="tab:red", fontweight="bold")
    ax.set_xlim(0, max(ax.get_xlim()[1], 0.25))  # so that chance looks small
    ax.set_xlabel("share of the rows")
    ax.set_ylabel("column (importance)")
    ax.legend(loc="lower right")
    return ax
