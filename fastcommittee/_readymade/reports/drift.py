"""How later rows differ from those of training, for people."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..._base.printing import Page, counted, shortened_cell
from ..._tables.parsing.formats import is_missing_word
from ..._tables.schema import Columns, Schema
from ..._tables.sources.table import Table
from .reference import Reference

if TYPE_CHECKING:
    import pandas

MOST_SHOWN = 20  # columns
FRAME_COLUMNS = (
    "column",
    "missing",
    "unseen",
    "outside",
    "shift",
    "importance",
    "drifted",
)


class ColumnDrift(NamedTuple):
    """One column of a `DriftReport`. One that the model does not read has NaN for figures."""

    column: str
    missing: float
    unseen: float
    outside: float
    shift: float
    importance: float
    findings: list[str]

    @property
    def drifted(self) -> bool:
        """Whether it differs from training by more than chance, and by enough to matter."""
        return bool(self.findings)


@dataclass(frozen=True, repr=False)
class DriftReport:
    """How some rows differ from those of training. It prints, and shows in a notebook.

    Attributes
    ----------
    n_rows : int
    columns : list of ColumnDrift
        In the order of training.
    """

    n_rows: int
    columns: list[ColumnDrift]

    def to_frame(self) -> "pandas.DataFrame":
        """Return a pandas frame with a row for each column of the table.

        Returns
        -------
        frame : DataFrame
            ``missing``, ``unseen`` and ``outside`` are the shares of the rows with no
            value, with a level that training did not have, and with a number beyond
            training's range. ``shift`` is the largest change in the share of any range
            of values or of levels, from 0 to 1. ``importance`` is the column's in the
            model, and ``drifted`` tells whether any figure is beyond chance.
        """
        import pandas

        rows = [[getattr(one, name) for name in FRAME_COLUMNS] for one in self.columns]
        return pandas.DataFrame(rows, columns=FRAME_COLUMNS)

    def ranked(self) -> list[ColumnDrift]:
        """List the columns that are read: first those that have drifted, by importance."""
        read = [one for one in self.columns if not np.isnan(one.missing)]
        return sorted(read, key=lambda one: (not one.drifted, -one.importance))

    def _page(self) -> Page:
        ranked = self.ranked()
        drifted = [one for one in ranked if one.drifted]
        notes = [f"Of {counted(len(ranked), 'column')}, none has drifted."]
        if drifted:
            verb = "has" if len(drifted) == 1 else "have"
            notes = [
                f"Of {counted(len(ranked), 'column')}, {len(drifted):,} {verb} drifted, with "
                f"{sum(one.importance for one in drifted):.0%} of the importance."
            ]
        if len(ranked) > MOST_SHOWN:
            notes.append(f"{MOST_SHOWN} are shown, and to_frame() has them all.")
        lines = [[*FRAME_COLUMNS[:-1], "finding"]]
        for name, missing, unseen, outside, shift, share, findings in ranked[
            :MOST_SHOWN
        ]:
            shares = [f"{one:.1%}" for one in (missing, unseen, outside)]
            figures = *shares, f"{shift:.3f}", f"{share:.1%}"
            lines.append([shortened_cell(name), *figures, "; ".join(findings)])
        return Page(f"Drift in {counted(self.n_rows, 'row')}", notes, [lines])

    def __repr__(self) -> str:
        return self._page().text()

    def _repr_html_(self) -> str:
        return self._page().html()


def report_drift(
    reference: Reference,
    schema: Schema,
    table: Table,
    importances: np.ndarray,
    time_place: int | None,
    owner: str,
) -> DriftReport:
    """Compare a later table with training. Messages speak of the class ``owner``."""
    later = schema.read_unchecked(table, owner)
    table = table.on_columns(schema.find_columns(table, owner))
    found = reference.compare(later, *_shares(table, later))
    findings = found.findings | later.faults(reference.profile)
    figures = np.full((schema.n_columns, 4), np.nan)
    phrases: list[dict[str, None]] = [{} for _ in range(schema.n_columns)]
    for index, field in enumerate(schema.fields):
        own = [array[index] for array in found[:4]]
        figures[field.place] = np.fmax(figures[field.place], own)
        # Time moves on, and the committee was judged on just that.
        is_time = field.place == time_place
        for phrase, is_found in findings.items():
            if is_found[index] and (not is_time or "missing" in phrase):
                phrases[field.place][phrase] = None
    by_column = zip(
        schema.column_names,
        figures.tolist(),
        importances.tolist(),
        phrases,
        strict=True,
    )
    columns = [
        ColumnDrift(name, missing, unseen, outside, shift, importance, list(own))
        for name, (missing, unseen, outside, shift), importance, own in by_column
    ]
    return DriftReport(later.n_rows, columns)


def _shares(table: Table, later: Columns) -> np.ndarray:
    """Return each field's share of missing values, and of new levels."""
    shares = np.zeros((2, len(later.schema.fields)))
    for index, field in enumerate(later.schema.fields):
        values = later.values[index][:]
        is_missing = np.isnan(field.gist(values))
        if (levels := field.categories()) is not None:
            # If training had no missing values, a model takes one for a new level.
            is_new = values == len(levels.labels)
            column = table.column(field.place).as_labels()
            is_missing_label = np.array(list(map(is_missing_word, column.labels)))
            is_spelt_missing = is_missing_label[column.values]
            is_missing |= is_new & is_spelt_missing
            shares[1, index] = np.mean(is_new & ~is_spelt_missing)
        shares[0, index] = is_missing.mean()
    return shares
