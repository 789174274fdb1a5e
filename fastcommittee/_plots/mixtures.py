"""Pictures of a mixture of experts."""

from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from .._base.types import MatrixLike
from .._core.mixtures.gate_tree import GateTree
from .._mixtures.base import BaseMixture
from .canvas import PLAIN, Axes, axes, columns_of, name_of, shaped_as

GRID = 240
MAX_DRAWN_EXPERTS = 256


def _colours(n: int) -> np.ndarray:
    return to_rgba_array([f"C{i}" for i in range(n)])


def _tree_of(model: BaseMixture) -> GateTree:
    """Return the tree of a fitted mixture."""
    check_is_fitted(model)
    if not isinstance(model, BaseMixture):
        raise ValueError(
            f"This picture needs a mixture of experts, but got {type(model).__name__}."
        )
    tree = model._model_.mixture.tree
    if tree.n_leaves > MAX_DRAWN_EXPERTS:
        raise ValueError(f"A picture can hold at most {MAX_DRAWN_EXPERTS} experts.")
    return tree


def _drawn_columns(model: BaseMixture) -> list[int]:
    """List the columns of X but for an offset, trials or group that is not an input."""
    roles = model._model_.units.roles
    hidden = {roles.offset, roles.trials, roles.group} - {*roles.gates, *roles.experts}
    return [j for j in range(model.n_features_in_) if j not in hidden]


def _grid_rows(
    model: BaseMixture, X: MatrixLike, columns: list[np.ndarray]
) -> MatrixLike:
    """Make rows from values of the drawn columns, with one trial and no offset."""
    rows = np.zeros((len(columns[0]), model.n_features_in_))
    if (trials := model._model_.units.roles.trials) is not None:
        rows[:, trials] = 1
    rows[:, _drawn_columns(model)] = np.column_stack(columns)
    return shaped_as(X, rows)


def _heights(model: BaseMixture, X: np.ndarray, y: ArrayLike) -> tuple[np.ndarray, str]:
    """Return the targets as they would be on such rows, and what to call them."""
    if is_classifier(model):
        return np.ravel(y) == model.classes_[-1], f"P({model.classes_[-1]})"
    roles, family = model._model_.units.roles, model._model_.number_family
    heights, name = np.ravel(y).astype(np.float64), name_of(y)
    with np.errstate(divide="ignore", invalid="ignore"):  # of no events, or no trials
        if roles.trials is not None:
            heights, name = heights / X[:, roles.trials], f"{name} per trial"
        if roles.offset not in (None, *_drawn_columns(model)):
            heights = family.means(family.scores(heights) - X[:, roles.offset])
            name += " at offset 0"
    return heights, name


def experts(
    model: BaseMixture, X: MatrixLike, y: ArrayLike, *, ax: Axes | None = None
) -> Axes:
    """Draw a mixture's experts and the regions that the gates give them.

    With one feature, each expert's prediction is a line that fades with its gate; for a
    classifier it is the probability of the last class. With two, the plane is coloured
    by the gates, under contours of the prediction. Each row takes the colour of the
    expert that most likely made it. Trials, offsets and groups do not count as features:
    the picture is of one trial at an offset of 0, and so of proportions or rates.

    Parameters
    ----------
    model : MixtureOfExpertsRegressor or MixtureOfExpertsClassifier
        A fitted one, with one or two features and one output.
    X : array-like of shape (n_samples, n_features)
        The rows.
    y : array-like of shape (n_samples,)
        Their targets.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default in a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes.
    """
    colours, drawn = _colours(_tree_of(model).n_leaves), _drawn_columns(model)
    if not model._layout_.is_numeric:
        raise ValueError("This picture needs columns of numbers. Try gate_tree.")
    if len(drawn) not in (1, 2) or np.size(y) != np.shape(y)[0]:
        raise ValueError(
            "This picture needs one or two features and one output. Try gate_tree."
        )
    if model._model_.units.roles.trials in drawn:
        raise ValueError(
            "This picture cannot have the trials as a feature. Try gate_tree."
        )
    owners = colours[model.apply(X, y)]
    numbers = model._features(X).astype(np.float64)
    columns = list(numbers.T[drawn])
    names = [columns_of(X)[1][j] for j in drawn]
    ax = axes(ax)
    if len(columns) == 1:
        heights, name = _heights(model, numbers, y)
        ax.scatter(columns[0], heights, s=14, c=owners, linewidths=0)
        _draw_lines(ax, model, X, _span(columns[0]), colours)
        names.append(name)
    else:
        _draw_plane(ax, model, X, [_span(column) for column in columns], colours)
        _draw_points(ax, model, columns, np.ravel(y), owners)
    ax.set_xlabel(names[0], **PLAIN)
    ax.set_ylabel(names[1], **PLAIN)
    return ax


def _span(column: np.ndarray) -> np.ndarray:
    margin = np.ptp(column) / 25 or 1
    return np.linspace(column.min() - margin, column.max() + margin, GRID)


def _draw_lines(
    ax: Axes, model: BaseMixture, X: MatrixLike, x: np.ndarray, colours: np.ndarray
) -> None:
    rows, limits = _grid_rows(model, X, [x]), ax.get_ylim()
    gates, lines = model.gate_proba(rows), model.predict_members(rows)
    if is_classifier(model):
        lines, mean = lines[..., -1], model.predict_proba(rows)[:, -1]
    else:
        mean = model.predict(rows)
    for line, gate, colour in zip(lines, gates.T, colours, strict=True):
        points = np.column_stack([x, line])
        faded = np.column_stack(
            [np.tile(colour[:3], (GRID - 1, 1)), np.sqrt(gate[1:].clip(0, 1))]
        )
        ax.add_collection(
            LineCollection(
                list(np.stack([points[:-1], points[1:]], 1)), colors=faded, linewidths=2
            )
        )
    ax.plot(x, mean, color="black", linestyle="--", linewidth=1, label="mixture")
    ax.imshow(
        _blend(gates, colours)[np.newaxis],
        extent=(x[0], x[-1], *limits),
        aspect="auto",
        zorder=0,
    )
    ax.set(xlim=(x[0], x[-1]), ylim=limits)  # an expert runs far off outside its region
    ax.legend()


def _blend(gates: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Mix the experts' colours by their gates, as a pale background."""
    return (0.8 + 0.2 * gates @ colours[:, :3]).clip(0, 1)


def _draw_plane(
    ax: Axes,
    model: BaseMixture,
    X: MatrixLike,
    spans: list[np.ndarray],
    colours: np.ndarray,
) -> None:
    across, up = np.meshgrid(*spans)
    rows = _grid_rows(model, X, [across.ravel(), up.ravel()])
    image = _blend(model.gate_proba(rows), colours).reshape(GRID, GRID, 3)
    ax.imshow(
        image,
        extent=(spans[0][0], spans[0][-1], spans[1][0], spans[1][-1]),
        origin="lower",
        aspect="auto",
    )
    contour = partial(ax.contour, across, up, colors="0.25", linewidths=0.8)
    if not is_classifier(model):
        ax.clabel(contour(model.predict(rows).reshape(GRID, GRID)), fontsize=8)
        return
    probabilities = model.predict_proba(rows)
    for k in np.unique(probabilities.argmax(axis=1))[:-1]:  # the borders of the classes
        lead = probabilities[:, k] - np.delete(probabilities, k, axis=1).max(axis=1)
        contour(lead.reshape(GRID, GRID), levels=[0])


def _draw_points(
    ax: Axes,
    model: BaseMixture,
    columns: list[np.ndarray],
    y: np.ndarray,
    owners: np.ndarray,
) -> None:
    if not is_classifier(model):
        ax.scatter(columns[0], columns[1], s=12, c=owners, linewidths=0)
        return
    handles = []
    for label, marker in zip(model.classes_, cycle("o^sDvP*X<>"), strict=False):
        own = y == label
        ax.scatter(
            columns[0][own],
            columns[1][own],
            s=16,
            c=owners[own],
            marker=marker,
            linewidths=0,
        )
        handles.append(Line2D([], [], color="0.4", marker=marker, linestyle=""))
    legend = ax.legend(handles, ["class"] * len(handles))
    for text, label in zip(legend.get_texts(), model.classes_, strict=True):
        text.set(text=str(label), **PLAIN)  # set here, since a legend hides "_a"


def gate_tree(model: BaseMixture, X: MatrixLike, *, ax: Axes | None = None) -> Axes:
    """Draw a mixture's tree of gates, with the share of the rows that takes each branch.

    Parameters
    ----------
    model : MixtureOfExpertsRegressor or MixtureOfExpertsClassifier
        A fitted one.
    X : array-like of shape (n_samples, n_features)
        The rows that are sent down the tree.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default in a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes. Experts have the numbers and the colours that they have elsewhere.
    """
    levels, ax = _tree_of(model).levels, axes(ax)
    shares = model.gate_proba(X).mean(axis=0)
    _label_experts(ax, shares, len(levels))
    heights = -np.arange(len(shares), dtype=float)
    for depth, (_, n_branches) in reversed(list(enumerate(levels))):
        heights, shares = _draw_gates(ax, depth, n_branches, heights, shares)
    ax.set(
        xlim=(-0.15 * len(levels) - 0.1, 1.3 * len(levels) + 0.2),
        ylim=(0.5 - model.n_experts_, 0.5),
    )
    ax.set_axis_off()
    return ax


def _label_experts(ax: Axes, shares: np.ndarray, depth: int) -> None:
    colours = _colours(len(shares))
    for leaf, (share, colour) in enumerate(zip(shares, colours, strict=True)):
        box = {"boxstyle": "round", "facecolor": colour, "alpha": 0.35, "linewidth": 0}
        label = f"expert {leaf}: {share:.0%}"
        ax.text(depth + 0.05, -leaf, label, va="center", bbox=box)


def _draw_gates(
    ax: Axes,
    depth: int,
    n_branches: tuple[int, ...],
    heights: np.ndarray,
    shares: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw one level over its children's heights and shares, and return its own."""
    firsts = np.cumsum(n_branches) - n_branches
    own_heights = np.add.reduceat(heights, firsts) / n_branches
    own_shares = np.add.reduceat(shares, firsts)
    parents = np.repeat(own_heights, n_branches)
    for parent, child, share in zip(parents, heights, shares, strict=True):
        ax.plot(
            [depth, depth + 1],
            [parent, child],
            color="0.6",
            linewidth=0.5 + 10 * share,
            solid_capstyle="round",
        )
    box = {"boxstyle": "round", "facecolor": "white", "edgecolor": "0.4"}
    for height, share in zip(own_heights, own_shares, strict=True):
        ax.text(depth, height, f"gate: {share:.0%}", ha="center", va="center", bbox=box)
    return own_heights, own_shares
