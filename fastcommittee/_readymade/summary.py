"""What a fit read, left out and achieved, for people."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._base.estimator import Estimator
from .._base.printing import html_block, html_element, html_table, printable, text_table
from .._base.stored import record
from .._tables.schema import ColumnDescription
from .selection.out_of_fold import OutOfFold, blended
from .selection.race import Outcome

LONGEST_CELL = 120  # characters
MOST_DERIVED = 20  # columns that are printed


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
@dataclass(frozen=True)
class FitReport:
    """What `Summary` needs and no other attribute tells.

    ``seconds`` is by stage, and ``newcomers`` has the score on the new entities of some
    columns, by their names.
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


@dataclass(frozen=True, repr=False)
class Summary:
    """An account of a fit, which prints as text and shows in a notebook.

    Attributes
    ----------
    title : str
        The estimator's class.
    notes : list of str
        Sentences on the rows, their copies and the time.
    columns : list of (name, kind, detail)
        How each column was read, or why it was left out.
    families : list of (name, n_members, oof_score, share, seconds)
        Each family that was tried, with its seconds summed over the threads.
    derived : list of (name, kind, share)
        The derived columns that the trees read, the most useful first.
    n_copies : int or None
        The rows that are copies of an earlier one.
    """

    title: str
    notes: list[str]
    columns: list[ColumnDescription]
    families: list[FamilyDescription]
    derived: list[DerivedDescription]
    n_copies: int | None

    def _tables(self) -> list[list[list[str]]]:
        families = [["family", "members", "out-of-fold score", "share", "seconds"]]
        for name, n_members, score, share, seconds in self.families:
            time = "unknown" if seconds is None else f"{seconds:.1f}"
            families.append(
                [name, str(n_members), f"{score:.4g}", f"{share:.0%}", time]
            )
        columns = [list(map(_shortened, column)) for column in self.columns]
        tables = [[["column", "read as", "detail"], *columns], families]
        if self.derived:
            derived = [
                [_shortened(name), kind, f"{share:.1%}"]
                for name, kind, share in self.derived[:MOST_DERIVED]
            ]
            tables.append([["derived column", "kind", "share of the gain"], *derived])
        return tables

    def __repr__(self) -> str:
        head = "\n".join([self.title, *map(printable, self.notes)])
        return "\n\n".join([head, *map(text_table, self._tables())])

    def _repr_html_(self) -> str:
        title = html_element("strong", self.title)
        notes = [html_element("p", note) for note in self.notes]
        return html_block([title, *notes, *map(html_table, self._tables())])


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
    model: Estimator,
    report: FitReport | None,
    columns: list[ColumnDescription],
    derived_gains: dict[tuple[str, str], float],
) -> Summary:
    """Describe a fitted committee. One from an earlier release has no report."""
    if report is None:
        n_networks = len(model.estimators_)
        families = [
            FamilyDescription("networks", n_networks, model.oof_score_, 1.0, None)
        ]
    else:
        families = report.families
    n_unused = sum(column.kind == "unused" for column in columns)
    n_rows = len(model.oof_prediction_)
    notes = [
        f"{n_rows:,} rows and {len(columns):,} columns, of which {n_unused:,} are left out."
    ]
    if report is not None:
        notes += _notes(report, n_rows)
    is_held = ~np.isnan(model.oof_prediction_.reshape(n_rows, -1)[:, 0])
    if not is_held.all():
        notes.append(f"The scores are those of {is_held.sum():,} held-out rows.")
    if model.stop_reason_ == "max_time":
        notes.append("max_time cut the fit short.")
    derived = [DerivedDescription(*key, share) for key, share in derived_gains.items()]
    derived.sort(key=lambda one: -one.share)
    if len(derived) > MOST_DERIVED:
        notes.append(
            f"The trees read {len(derived)} derived columns, of which the most useful "
            f"{MOST_DERIVED} are shown."
        )
    n_copies = None if report is None else report.n_copies
    return Summary(type(model).__name__, notes, columns, families, derived, n_copies)


def _notes(report: FitReport, n_rows: int) -> list[str]:
    notes = []
    if n_absent := n_rows - report.n_weighted_rows:
        notes.append(f"{n_absent:,} rows have weight 0, and are left out.")
    if report.n_used_rows < report.n_weighted_rows:
        notes.append(f"There was time for a sample of {report.n_used_rows:,} rows.")
    if report.n_inputs_read is not None:
        notes.append(
            f"There was time for the {report.n_inputs_read:,} strongest inputs."
        )
    fate = ""
    if report.keeps_copies_together:
        fate = ", and stay on its side of each fold"
    notes.append(
        f"Duplicates: {report.n_copies:,} rows are copies of an earlier one{fate}."
    )
    if report.time_feature is not None:
        notes.append(
            f"Scores are those of the next period, by column {report.time_feature!r}."
        )
    for name, score in report.newcomers.items():
        notes.append(
            f"For a new value of column {name!r}, the score is only about {score:.2g}."
        )
    stages = ", ".join(f"{s:.1f} s on {name}" for name, s in report.seconds.items())
    return [*notes, f"The fit spent {stages}."]


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_CELL else text[: LONGEST_CELL - 3] + "..."
