"""What all the pictures share."""

from collections.abc import Sequence
from typing import TypedDict

import narwhals.stable.v2 as nw
import numpy as np

from .._base.types import TableLike

try:
    from matplotlib.axes import Axes
except ImportError as error:
    raise ImportError(
        "fastcommittee.plot needs matplotlib: install the `plot` extra."
    ) from error


class TextOptions(TypedDict):
    """How matplotlib reads a text."""

    parse_math: bool
    usetex: bool


# Names come from users' data, so a $ or a _ in one must not be read as TeX.
PLAIN: TextOptions = {"parse_math": False, "usetex": False}


def axes(ax: Axes | None) -> Axes:
    """Return the given axes, or those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def require(model: object, attribute: str, what: str) -> None:
    """Refuse a model without an attribute that the picture needs, and say which has it."""
    if getattr(model, attribute, None) is None:
        raise ValueError(
            f"This picture needs {what}, but got {type(model).__name__} without {attribute}."
        )


def columns_of(X: TableLike) -> tuple[list[np.ndarray], list[str]]:
    """Return a table's or an array's columns, and their names."""
    if nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        columns = [one.to_numpy() for one in frame.iter_columns()]
        return columns, [str(name) for name in frame.columns]
    X = np.asarray(X)
    if X.ndim != 2:
        raise ValueError(f"X must be rows x columns, got shape {X.shape}.")
    return list(X.T), [f"x{i}" for i in range(X.shape[1])]


def shaped_as(X: TableLike, values: np.ndarray) -> TableLike:
    """Put new rows into a table with X's column names, if it has any."""
    if not nw.dependencies.is_into_dataframe(X):
        return values
    frame = nw.from_native(X, eager_only=True)
    columns = dict(zip(frame.columns, values.T, strict=True))
    return nw.from_dict(columns, backend=frame.implementation).to_native()


def name_of(y: object) -> str:
    """Return a target's own name, if it has one."""
    return str(getattr(y, "name", None) or "y")


def shortened(text: object, width: int = 36) -> str:
    """Put a name on one line, without its middle if it would crowd the picture out."""
    line = " ".join(str(text).split())
    if len(line) <= width:
        return line
    return f"{line[: width * 2 // 3]}…{line[width * 2 // 3 + 1 - width :]}"


def label_rows(ax: Axes, labels: list[str]) -> None:
    """Name the heights 0, 1, ..., which then run downwards."""
    ax.set_yticks(range(len(labels)), labels, **PLAIN)
    ax.set_ylim(len(labels) - 0.4, -0.6)


def place_of_output(output: object, names: Sequence[object]) -> int:
    """Find a class among the classes, or an output among their numbers."""
    if output not in names:
        raise ValueError(f"output must be one of {names[:30]}, got {output!r}.")
    return names.index(output)
