"""The picture of whether a model's probabilities, intervals or means come true."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from .._base.checks import constraints as allow
from .._base.checks.frames import in_memory, warn_if_reordered
from .._base.checks.validation import check_target
from .._base.targets import encode_labels
from .._base.types import TableLike
from .canvas import PLAIN, Axes, axes, require, shortened

COVERAGES = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])
Z = 1.96  # for 95% intervals


class Points(NamedTuple):
    """What was claimed and what was observed, the ends of its intervals, and their names."""

    claimed: np.ndarray
    observed: np.ndarray
    ends: tuple[np.ndarray, np.ndarray]
    names: tuple[str, str]


def calibration(
    model: BaseEstimator,
    X: TableLike,
    y: ArrayLike,
    *,
    n_bins: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw what a model claims against what happened, with 95% intervals.

    For two classes the claim is the second's probability, and for more it is the best
    class's. For a regressor with ``predict_interval`` it is the intervals' coverage, and
    for any other the prediction. A calibrated model lies on the diagonal.

    Parameters
    ----------
    model : estimator
        A fitted one, with one output.
    X : array-like or data frame of shape (n_samples, n_features)
        Rows that it was not fitted on.
    y : array-like of shape (n_samples,)
        Their targets.
    n_bins : int, default=10
        The rows are sorted by the claim, and cut into at most this many equal groups.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default in a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes.
    """
    check_is_fitted(model)
    allow.integer(1).check(n_bins, "n_bins")
    X, y = in_memory(X), in_memory(y)
    warn_if_reordered(X=X, y=y)
    if (y := check_target(model, y)).ndim != 1:
        raise ValueError(f"This picture needs one output, but y has {y.shape[1]}.")
    check_consistent_length(X, y)
    if is_classifier(model):
        points = _probabilities(model, X, y, n_bins)
    elif hasattr(model, "predict_interval"):
        points = _coverages(model, X, y.astype(np.float64))
    else:
        points = _means(_one_output(model.predict(X)), y.astype(np.float64), n_bins)
    ax = axes(ax)
    (line,) = ax.plot(points.claimed, points.observed, "o-", markersize=4)
    ax.vlines(points.claimed, *points.ends, color=line.get_color(), alpha=0.5)
    ax.axline((points.claimed[0],) * 2, slope=1, color="0.6", linestyle=":", zorder=0)
    ax.set_xlabel(points.names[0], **PLAIN)
    ax.set_ylabel(points.names[1], **PLAIN)
    return ax


def _probabilities(
    model: BaseEstimator, X: TableLike, y: np.ndarray, n_bins: int
) -> Points:
    require(model, "predict_proba", "a model with probabilities")
    shares = model.predict_proba(X)
    codes = encode_labels(y, model.classes_)
    if shares.shape[1] == 2:
        claims, hits = shares[:, 1], codes == 1
        name = f"class {shortened(model.classes_[1])}"
    else:
        claims, hits = shares.max(axis=1), codes == shares.argmax(axis=1)
        name = "the predicted class"
    bins, counts = _bins(claims, n_bins)
    claimed, observed = (np.bincount(bins, one) / counts for one in (claims, hits))
    names = f"probability of {name}", "share of rows that have it"
    return Points(claimed, observed, _wilson(observed, counts), names)


def _coverages(model: BaseEstimator, X: TableLike, y: np.ndarray) -> Points:
    observed = np.empty(len(COVERAGES))
    for place, coverage in enumerate(COVERAGES.tolist()):
        low, high = map(_one_output, model.predict_interval(X, coverage))
        observed[place] = np.mean((low <= y) & (y <= high))
    names = "coverage that was asked for", "share of targets inside their intervals"
    return Points(COVERAGES, observed, _wilson(observed, len(y)), names)


def _means(predicted: np.ndarray, y: np.ndarray, n_bins: int) -> Points:
    bins, counts = _bins(predicted, n_bins)
    claimed, observed = (np.bincount(bins, one) / counts for one in (predicted, y))
    variances = np.bincount(bins, (y - observed[bins]) ** 2) / np.maximum(counts - 1, 1)
    error = Z * np.sqrt(variances / counts)
    ends = observed - error, observed + error
    return Points(claimed, observed, ends, ("mean prediction", "mean target"))


def _one_output(values: np.ndarray) -> np.ndarray:
    if values.size != len(values):
        raise ValueError(
            f"This picture needs one output, but the model has {values.shape[1]}."
        )
    return values.ravel()


def _bins(claims: np.ndarray, n_bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's bin and each bin's size. Equal claims share a bin."""
    ranks = np.searchsorted(np.sort(claims), claims)
    bins = ranks * min(n_bins, len(claims)) // len(claims)
    return np.unique(bins, return_inverse=True, return_counts=True)[1:]


def _wilson(
    shares: np.ndarray, counts: np.ndarray | int
) -> tuple[np.ndarray, np.ndarray]:
    """Return Wilson's interval, which keeps a width at shares of 0 and 1."""
    extra = Z**2 / counts
    middle = shares + extra / 2
    half = np.sqrt(extra * shares * (1 - shares) + extra**2 / 4)
    return (middle - half) / (1 + extra), (middle + half) / (1 + extra)
