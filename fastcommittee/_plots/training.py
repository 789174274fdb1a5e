"""Pictures of how a learner or a committee trained."""

import math
from collections.abc import Iterable, Iterator
from itertools import repeat

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import root_mean_squared_error, zero_one_loss
from sklearn.utils.validation import check_is_fitted

from .._base.types import TableLike
from .._ensembles.members import has_members
from .canvas import PLAIN, Axes, axes, require


def learning_curves(model: BaseEstimator, *, ax: Axes | None = None) -> Axes:
    """Draw a network's training and validation losses, and where it stopped.

    For a ready-made committee it draws the loss of each fold's member on the rows that it
    held out, in its family's colour, with a dot at the lowest. Targets are in standard units.

    Parameters
    ----------
    model : estimator
        A fitted MLP, delta rule or perceptron, such a member of a committee, or a
        ready-made committee.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default in a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes.
    """
    check_is_fitted(model)
    if hasattr(model, "_curves"):
        return _family_curves(model, axes(ax))
    require(model, "loss_curve_", "a network trained by epochs")
    training = model.loss_curve_
    ax = axes(ax)
    ax.plot(np.arange(1, len(training) + 1), training, label="training")
    if validation := getattr(model, "validation_loss_curve_", None):
        # The last epoch is validated even if the interval does not end there.
        interval = getattr(model, "validation_interval", 1)
        epochs = np.arange(1, len(validation) + 1) * interval
        ax.plot(np.minimum(epochs, len(training)), validation, label="validation")
    if best := getattr(model, "best_iteration_", None):
        ax.axvline(best, color="0.3", linestyle=":", label=f"kept: epoch {best}")
    ax.set(xlabel="epoch", ylabel="loss")
    ax.legend()
    return ax


def _family_curves(model: BaseEstimator, ax: Axes) -> Axes:
    families, shares = model._curves(), model.family_weights_
    for place, (family, curves) in enumerate(families.items()):
        colour, label = f"C{place}", f"{family}: {shares[family]:.0%} of the prediction"
        for steps, losses, _ in curves:
            ax.plot(steps, losses, color=colour, alpha=0.5, linewidth=1, label=label)
            ax.plot(steps[losses.argmin()], losses.min(), ".", color=colour)
            label = ""
    is_held_out = all(one.is_held_out for own in families.values() for one in own)
    ax.set(xscale="log", xlabel="epoch, or round of boosting")
    ax.set_ylabel("held-out loss" if is_held_out else "training loss")
    ax.xaxis.set_major_formatter("{x:,g}")
    ax.legend(fontsize="small")
    return ax


def committee_error(
    model: BaseEstimator,
    X: TableLike,
    y: ArrayLike,
    *,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a committee's error against the number of its members.

    Parameters
    ----------
    model : estimator
        A fitted AdaBoost, filtering, averaging, bagging or ready-made committee. Those
        that do not boost are drawn as the mean of their first members, or as ``combine``
        says. A ready-made committee's are those with a share of the prediction, family
        by family and weighted by it, and the last point is that of its ``predict``.
    X : array-like of shape (n_samples, n_features)
        The rows.
    y : array-like of shape (n_samples,)
        Their targets.
    label : str, default=None
        The curve's name in the legend.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default in a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes. The error is the share of mistakes, or the RMSE.
    """
    check_is_fitted(model)
    if not has_members(model):  # reading estimators_ would wrap them all
        require(model, "estimators_", "a committee")
    has_classes = is_classifier(model)
    measure = zero_one_loss if has_classes else root_mean_squared_error
    errors = [measure(y, predicted) for predicted in _stages(model, X)]
    ax = axes(ax)
    ax.plot(np.arange(1, len(errors) + 1), errors, label=label)
    ax.set(xlabel="members", ylabel="error rate" if has_classes else "RMSE")
    return _with_legend(ax, label)


def _stages(model: BaseEstimator, X: TableLike) -> Iterator[np.ndarray]:
    if hasattr(model, "staged_predict"):
        yield from model.staged_predict(X)
        return
    if hasattr(model, "_weighted_members"):
        answers, weights = model._weighted_members(X)
        answers, weights = answers[weights > 0], weights[weights > 0]
        yield from _running_means(model, answers[:-1], weights)
        yield model.predict(X)  # which also goes through the links and the calibration
    else:
        yield from _running_means(model, _contributions(model, X), repeat(1))


def _running_means(
    model: BaseEstimator, answers: Iterable[np.ndarray], weights: Iterable[float]
) -> Iterator[np.ndarray]:
    total, mass = np.zeros(()), 0.0
    for answer, weight in zip(answers, weights, strict=False):
        total = total + weight * answer
        mass += weight
        if is_classifier(model):
            yield model.classes_[total.argmax(axis=1)]
        else:
            yield total / mass


def _contributions(model: BaseEstimator, X: TableLike) -> Iterable[np.ndarray]:
    require(model, "predict_members", "members that are averaged or boosted")
    if not hasattr(model, "_each_answer"):
        return model.predict_members(X)
    answers, _ = model._each_answer(X, model._combine)
    return answers


def margins(
    model: BaseEstimator,
    X: TableLike,
    y: ArrayLike,
    *,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the cumulative distribution of AdaBoost's margins.

    Parameters
    ----------
    model : AdaBoostClassifier
        A fitted one.
    X : array-like of shape (n_samples, n_features)
        The rows.
    y : array-like of shape (n_samples,)
        Their labels.
    label : str, default=None
        The curve's name in the legend.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default in a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes. The curve's height at 0 is the error rate.
    """
    require(model, "margins", "an AdaBoostClassifier")
    values = np.sort(model.margins(X, y))
    ax = axes(ax)
    shares = np.arange(len(values) + 1) / len(values)
    ax.step(np.r_[-1, values, 1], np.r_[shares, 1], where="post", label=label)
    ax.axvline(0, color="0.8", linewidth=1, zorder=0)
    ax.set(xlabel="margin", ylabel="share of rows at or below", xlim=(-1, 1))
    ax.set_xticks([-1, -0.5, 0, 0.5, 1])
    return _with_legend(ax, label)


def _with_legend(ax: Axes, label: str | None) -> Axes:
    if label is not None:
        for text in ax.legend().get_texts():
            text.set(**PLAIN)
    return ax


def weight_images(
    model: BaseEstimator, shape: tuple[int, int], *, ax: Axes | None = None
) -> Axes:
    """Draw each first-layer unit's weights as an image.

    Parameters
    ----------
    model : estimator
        A fitted MLP, delta rule or perceptron whose inputs are pixels.
    shape : tuple of int
        The height and the width of an input image.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default in a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes. White is positive, black negative and grey 0, on one scale for all.
    """
    check_is_fitted(model)
    require(model, "_network", "one network")
    weights = model._network().coefs[0]
    if np.shape(shape) != (2,) or min(shape) < 1 or math.prod(shape) != len(weights):
        raise ValueError(
            f"shape must be a height and a width of {len(weights)} pixels in all, got {shape}."
        )
    n_units, (height, width) = weights.shape[1], shape
    across = n_units if n_units <= 5 else math.ceil(math.sqrt(n_units))
    down = math.ceil(n_units / across)
    # One more row and column leave a space between the tiles.
    tiles = np.full((down * across, height + 1, width + 1), np.nan)
    tiles[:n_units, :height, :width] = weights.T.reshape(n_units, height, width)
    sheet = tiles.reshape(down, across, height + 1, width + 1).swapaxes(1, 2)
    limit, ax = float(np.abs(weights).max()) or 1, axes(ax)
    ax.imshow(
        sheet.reshape(down * (height + 1), -1)[:-1, :-1],
        "gray",
        vmin=-limit,
        vmax=limit,
        interpolation="nearest",
    )
    ax.set_axis_off()
    return ax
