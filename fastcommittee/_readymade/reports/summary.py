"""What a fit read, left out and achieved, for people."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._base.estimator import Estimator
from ..._base.explanation import spell_cell
from ..._base.printing import Cells, Page, counted, shortened_cell
from ..._base.stored import record
from ..._tables.parsing.units import YEAR
from ..._tables.schema import ColumnDescription
from ..model import CommitteeModel
from ..scoring.metrics import positive_place
from ..selection.out_of_fold import OutOfFold, blended
from ..selection.race import Outcome
from ..trend import time_field

# The most that are printed.
MOST_COLUMNS, MOST_UNUSED, MOST_DERIVED, MOST_CLASSES = 20, 10, 10, 10
# What people call the metrics whose scorers' names do not say it.
WORDS = {
    "f1": "F1",
    "f1_macro": "F1, mean of the classes",
    "r2": "R²",
    "roc_auc": "ROC AUC",
    "score": "your scorer",
}


class ScoreDescription(NamedTuple):
    """A scorer's name, the out-of-fold score, and the best constant's on the same rows."""

    name: str
    committee: float
    constant: float


class DerivedDescription(NamedTuple):
    """A derived column, and its share of its member's gain times that member's weight."""

    name: str
    kind: str
    share: float


@record
class FamilyDescription(NamedTuple):
    """One family. One that was dropped has no members, and the score of its first folds.

    ``seconds`` is summed over the threads, and None if the model did not record it.
    """

    name: str
    n_members: int
    oof_score: float
    share: float
    seconds: float | None


@record
class ShardReport(NamedTuple):
    """A Dask table's rows, those with weight, its shards, and the shards and rows trained on."""

    n_rows: int
    n_weighted_rows: int
    n_shards: int
    n_used_shards: int
    n_used_rows: int


@record
@dataclass(frozen=True)
class FitReport:
    """What `Summary` needs and no other attribute tells.

    ``seconds`` is by stage, and ``newcomers`` has the score on the new entities of some
    columns, by their names. Those and the families' scores are by the scorer ``metric``.
    With ``shards``, the other counts are those of the sample.
    """

    n_weighted_rows: int
    n_used_rows: int
    n_copies: int
    keeps_copies_together: bool
    n_inputs_read: int | None
    seconds: dict[str, float]
    families: list[FamilyDescription]
    newcomers: dict[str, float]
    time_feature: str | int | None
    metric: str
    constant_scores: dict[str, float]
    shards: ShardReport | None


@dataclass(frozen=True, repr=False)
class Summary:
    """An account of a fit, which prints as text and shows in a notebook.

    Attributes
    ----------
    title : str
        The estimator's class.
    notes : list of str
        Sentences on the rows, their copies and the time.
    scores : list of (name, committee, constant)
        By scikit-learn's scorers, the chosen one first, beside the best constant's.
    columns : list of (name, kind, detail)
        How each column was read, or why it was left out, in the table's order.
    importances : ndarray or None
        Those of the columns, by which they are printed.
    families : list of (name, n_members, oof_score, share, seconds)
        Each family that was tried, with its seconds summed over the threads.
    derived : list of (name, kind, share)
        The derived columns that the trees read, the most useful first.
    n_copies : int or None
        The rows that are copies of an earlier one, if the table was in memory.
    """

    title: str
    notes: list[str]
    scores: list[ScoreDescription]
    columns: list[ColumnDescription]
    importances: np.ndarray | None
    families: list[FamilyDescription]
    derived: list[DerivedDescription]
    n_copies: int | None

    def _score_lines(self) -> Cells:
        lines = [["out of fold", "committee", "best constant", "better", "scorer"]]
        for name, *scores in self.scores:
            figures = [_spell_score(name, score) for score in scores]
            direction = "lower" if name.startswith("neg_") else "higher"
            lines.append([_words(name), *figures, direction, name])
        return lines

    def _column_lines(self) -> Cells:
        shares = self.importances
        order = (
            range(len(self.columns))
            if shares is None
            else np.argsort(-shares, kind="stable")
        )
        lines, unused = [], []
        for place in order:
            name, kind, detail = map(shortened_cell, self.columns[place])
            if kind == "unused":
                unused.append([name, "", kind, detail])
            else:
                share = "unknown" if shares is None else f"{shares[place]:.1%}"
                lines.append([name, share, kind, detail])
        head = ["column", "importance", "read as", "detail"]
        return [head, *_cut(lines, MOST_COLUMNS), *_cut(unused, MOST_UNUSED, " unused")]

    def _family_lines(self) -> Cells:
        metric = self.scores[0].name
        lines = [["family", "members", _words(metric), "share", "seconds"]]
        for name, n_members, score, share, seconds in self.families:
            time = "unknown" if seconds is None else f"{seconds:.1f}"
            figures = str(n_members), _spell_score(metric, score), f"{share:.0%}", time
            lines.append([shortened_cell(name), *figures])
        return lines

    def _page(self) -> Page:
        tables = [self._score_lines(), self._column_lines(), self._family_lines()]
        if self.derived:
            lines = [
                [shortened_cell(name), kind, f"{share:.1%}"]
                for name, kind, share in self.derived
            ]
            head = ["derived column", "kind", "share of the gain"]
            tables.append([head, *_cut(lines, MOST_DERIVED)])
        return Page(self.title, self.notes, tables)

    def __repr__(self) -> str:
        return self._page().text()

    def _repr_html_(self) -> str:
        return self._page().html()


def _cut(lines: list[list[str]], n_shown: int, kind: str = "") -> list[list[str]]:
    """Put a count in place of the last lines, if they are more than one."""
    if len(lines) <= n_shown + 1:
        return lines
    blanks = [""] * (len(lines[0]) - 1)
    return [*lines[:n_shown], [f"... {len(lines) - n_shown:,} more{kind}", *blanks]]


def _words(name: str) -> str:
    return WORDS.get(name, name.removeprefix("neg_").replace("_", " "))


def _spell_score(name: str, score: float) -> str:
    """Write an error as people do, without the minus of scikit-learn's scorers."""
    if np.isnan(score):
        return "unknown"
    score = -score if name.startswith("neg_") else score
    return spell_cell(score + 0.0)  # without -0


def describe_families(
    outcome: Outcome, score: Callable[[OutOfFold], float]
) -> list[FamilyDescription]:
    """Sum up each family that was tried. With no share, it is judged by its first kind."""
    descriptions = []
    for name in dict.fromkeys(entry.candidate.family for entry in outcome.entries):
        own = [entry for entry in outcome.entries if entry.candidate.family == name]
        weights = np.array([entry.weight for entry in own])
        held, share = own[0].held, float(weights.sum())
        if share:
            held = blended([entry.held for entry in own], weights / share)
        n_members = sum(len(entry.members) for entry in own if entry.is_kept)
        seconds = sum(entry.seconds for entry in own)
        descriptions.append(
            FamilyDescription(name, n_members, score(held), share, seconds)
        )
    return descriptions


def summarise(
    model: Estimator, committee: CommitteeModel, report: FitReport | None
) -> Summary:
    """Describe a fitted committee. One from an earlier release has no report."""
    schema, overview = committee.encoding.schema, committee.overview
    columns = schema.describe()
    if report is None:
        n_networks = len(model.estimators_)
        families = [
            FamilyDescription("networks", n_networks, model.oof_score_, 1.0, None)
        ]
    else:
        families = report.families
    n_unused = sum(column.kind == "unused" for column in columns)
    is_held = ~np.isnan(model.oof_prediction_.reshape(len(model.oof_prediction_), -1))
    n_rows, n_held = len(is_held), is_held[:, 0].sum()
    if report is not None and report.shards is not None:
        n_rows = report.shards.n_rows
    left_out = ""
    if n_unused:
        left_out = (
            f", of which {n_unused:,} {'is' if n_unused == 1 else 'are'} left out"
        )
    notes = [
        f"{counted(n_rows, 'row')} and {counted(len(columns), 'column')}{left_out}."
    ]
    if report is not None:
        notes += _notes(report, n_rows)
    if n_held < n_rows:
        notes.append(f"The scores are those of {n_held:,} held-out rows.")
    if model.stop_reason_ == "max_time":
        notes.append("max_time cut the fit short.")
    notes += _decision_notes(model) + _trend_notes(committee)
    gains = committee.blend.derived_gains(schema)
    derived = [DerivedDescription(*key, share) for key, share in gains.items()]
    derived.sort(key=lambda one: -one.share)
    constants = {} if report is None else report.constant_scores
    scores = [
        ScoreDescription(name, score, constants.get(name, math.nan))
        for name, score in model.oof_scores_.items()
    ]
    return Summary(
        type(model).__name__,
        notes,
        scores,
        columns,
        None if overview is None else overview.importances.copy(),
        families,
        derived,
        None if report is None or report.shards else report.n_copies,
    )


def _decision_notes(model: Estimator) -> list[str]:
    labels = [
        shortened_cell(repr(one))
        for one in getattr(model, "classes_", np.empty(0)).tolist()
    ]
    if len(labels) == 2:
        positive = labels[positive_place(model.classes_)]
        return [
            f"It predicts {labels[1]} where that has a probability above "
            f"{model.threshold_:.3g}. Precision, recall and F1 are those of {positive}."
        ]
    if not labels or not np.ptp(weights := np.asarray(model.decision_weights_, float)):
        return []
    heaviest = np.argsort(-weights, kind="stable")[:MOST_CLASSES]
    listed = ", ".join(f"{labels[code]} by {weights[code]:.2g}" for code in heaviest)
    more = ", and so on" if len(labels) > MOST_CLASSES else ""
    return [f"To pick a class, it weighs the probability of {listed}{more}."]


def _trend_notes(committee: CommitteeModel) -> list[str]:
    if (trend := committee.trend) is None:
        return []
    schema, units = committee.encoding.schema, committee.blend.units
    field, name = time_field(schema, trend.field), schema.name_of(trend.field)
    has_dates = field.kind != "number" or trend.digits is not None
    span, unit = (YEAR, "year") if has_dates else (1.0, "unit")
    rises = trend.paces(span)[:MOST_CLASSES]
    are_factors = trend.is_growth | (units is not None and units.takes_log)
    with np.errstate(over="ignore"):
        steps = [
            f"{100 * np.expm1(rise):+,.1f}%" if is_factor else f"{rise:+.3g}"
            for rise, is_factor in zip(rises, are_factors, strict=False)
        ]
    return [f"A trend goes on along column {name!r}, of {', '.join(steps)} a {unit}."]


def _shard_note(shards: ShardReport) -> str:
    if not shards.n_used_shards:
        trained_on = "a sample, since there was no time for a shard"
    else:
        size = shards.n_used_rows // shards.n_used_shards
        trained_on = f"{counted(shards.n_shards, 'shard')} of about {size:,} rows"
        if shards.n_used_shards < shards.n_shards:
            trained_on = f"{shards.n_used_shards:,} of {trained_on}"
    return f"The members trained on {trained_on}. Levels were counted in all the rows."


def _notes(report: FitReport, n_rows: int) -> list[str]:
    notes, shards = [], report.shards
    if n_absent := n_rows - (shards or report).n_weighted_rows:
        notes.append(f"{n_absent:,} rows have weight 0, and are left out.")
    if shards is not None:
        notes.append(_shard_note(shards))
    elif report.n_used_rows < report.n_weighted_rows:
        notes.append(f"There was time for a sample of {report.n_used_rows:,} rows.")
    if report.n_inputs_read is not None:
        notes.append(
            f"There was time for the {report.n_inputs_read:,} strongest inputs."
        )
    if report.n_copies and shards is None:
        fate = (
            ", and stay on its side of each fold"
            if report.keeps_copies_together
            else ""
        )
        notes.append(
            f"Duplicates: {report.n_copies:,} rows are copies of an earlier one{fate}."
        )
    if report.time_feature is not None:
        notes.append(
            f"Scores are those of the next period, by column {report.time_feature!r}."
        )
    for name, score in report.newcomers.items():
        notes.append(
            f"For a new value of column {name!r}, the score is only about {score:.2g} "
            f"({report.metric})."
        )
    stages = ", ".join(f"{s:.1f} s on {name}" for name, s in report.seconds.items())
    return [*notes, f"The fit spent {stages}."]
