"""The README's picture of error against time, beside CatBoost and LightGBM.

A full run of ``python -m bench.accuracy`` saves its results and draws them. Run
``python -m bench.accuracy.picture`` to draw the saved results again, without fitting.
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "build" / "accuracy.csv"
PICTURE = ROOT / "docs" / "pictures" / "accuracy.png"
REFERENCE = "CatBoost"
BLUE, ORANGE, GREY = "#0b62a4", "#c2570c", "#444444"
# Each model that is drawn, with its label and its colour.
STYLES = {
    "Fast": ("fast", BLUE),
    "Committee": ("default", BLUE),
    "Best": ("best", BLUE),
    "LightGBM": ("LightGBM", ORANGE),
    REFERENCE: ("CatBoost", GREY),
}
TABLE = {"marker": "o", "markersize": 4.5, "alpha": 0.45, "markeredgewidth": 0}
MEDIAN = {"marker": "_", "markersize": 20, "markeredgewidth": 3}
LOWEST = (
    0.5  # of the ratios that are drawn, so that one table does not flatten the rest
)
JUST_ABOVE = {"xytext": (0, 7)}
# The reference has no spread, so a label just above it would run into its neighbours.
FAR_ABOVE = {
    "xytext": (-45, 45),
    "arrowprops": {"arrowstyle": "->", "color": "#999999"},
}


def save(results: pd.DataFrame) -> None:
    """Keep a run's results: a task, table, model, error and seconds in each row."""
    RESULTS.parent.mkdir(exist_ok=True)
    results.to_csv(RESULTS, index=False)


def draw() -> None:
    """Draw the saved results, with a panel for each task."""
    tasks = pd.read_csv(RESULTS).groupby("task")
    figure = Figure((8.6, 3.5), layout="constrained")
    axes = figure.subplots(1, len(tasks), sharey=True)
    for ax, (task, results) in zip(axes, tasks, strict=True):
        _draw_models(ax, results)
        _label_axes(ax, f"{task.capitalize()}, {results['table'].nunique()} tables")
    axes[0].set_ylabel(f"test error ÷ CatBoost's\n(lower is better; cut at {LOWEST})")
    figure.legend(handles=_legend(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(PICTURE, dpi=130)


def _draw_models(ax: Axes, results: pd.DataFrame) -> None:
    """Put each model's tables in a column, at the time that it took for them all."""
    errors = results.pivot(index="table", columns="model", values="error")
    totals = results.groupby("model")["seconds"].sum()
    ax.axhline(1, color=GREY, linewidth=0.7, linestyle="--")
    for model, (label, colour) in STYLES.items():
        ratios, seconds = errors[model] / errors[REFERENCE], totals[model]
        ratios = ratios.clip(lower=LOWEST)
        ax.plot([seconds] * len(ratios), ratios, color=colour, linewidth=0.8, **TABLE)
        ax.plot(seconds, ratios.median(), color=colour, **MEDIAN)
        ax.annotate(
            label,
            (seconds, ratios.max()),
            textcoords="offset points",
            color=colour,
            fontweight="bold",
            ha="center",
            **(FAR_ABOVE if model == REFERENCE else JUST_ABOVE),
        )


def _label_axes(ax: Axes, title: str) -> None:
    ax.set(title=title, xlabel="seconds to fit them all", xscale="log", yscale="log")
    ax.margins(0.16, 0.12)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(NullLocator())
    ax.spines[["top", "right"]].set_visible(False)


def _legend() -> list[Line2D]:
    marks = {
        "fastcommittee, at each effort": {"color": BLUE, "marker": "s"},
        "one table": {"color": GREY, **TABLE},
        "the median table": {"color": GREY, **MEDIAN},
    }
    return [
        Line2D([], [], linestyle="none", label=label, **mark)
        for label, mark in marks.items()
    ]


if __name__ == "__main__":
    if not RESULTS.exists():
        sys.exit(f"There are no results at {RESULTS}. Run `make accuracy` first.")
    draw()
