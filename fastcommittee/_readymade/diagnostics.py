"""Warnings that a fitted committee is not to be trusted, or not on these rows."""

import math

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._base.checks.weights import limited
from .._base.warning import warn
from .._tables.schema import Columns
from .problem import Problem
from .selection.out_of_fold import OutOfFold

CLEAR_GAIN = 0.2  # of the constant's loss; it needs no test of significance
# A share of the new rows. A few of any sample are beyond another sample's ends.
MANY_BEYOND = 0.1


def warn_unless_useful(problem: Problem, held: OutOfFold, was_cut: bool) -> None:
    """Compare the held-out rows' losses with those of the best constant.

    A gain within two standard errors is none.
    """
    weights = limited(problem.data.relative_weights[held.rows])
    constant = problem.losses(held.rows, problem.constant_scores(len(held.rows)))
    shares = weights / weights.sum()
    gains = constant - problem.losses(held.rows, held.scores)
    gain, baseline = shares @ gains, shares @ constant
    error = math.sqrt(shares**2 @ (gains - gain) ** 2)
    if baseline > 1e-12 and not gain > min(2 * error, CLEAR_GAIN * baseline):
        cause = "max_time may be too short, or X" if was_cut else "X"
        warn(
            "The committee is no better than a constant: on held-out rows its loss is "
            f"{1 - gain / baseline:.0%} of a constant's. {cause} may say little about y, "
            "have too few rows for its columns, or be out of step with y.",
            ConvergenceWarning,
        )


def warn_of_new_dates(columns: Columns, ranges: dict[int, tuple[float, float]]) -> None:
    """Say so if a column of dates lies outside its training range, kept by field."""
    for index, (first, last) in ranges.items():
        times = columns.values[index]
        n_beyond = np.count_nonzero((times < first) | (times > last))
        if n_beyond > MANY_BEYOND * np.count_nonzero(~np.isnan(times)):
            place = columns.schema.fields[index].place
            name = columns.schema.names[place] if columns.schema.names else place
            warn(
                f"Column {name!r} has dates outside those of training, in {n_beyond} of "
                f"{len(times)} rows. The score and the intervals were measured within "
                "them, and are too good if the data drifts. To predict the future, fit "
                f"with time_feature={name!r}.",
            )
