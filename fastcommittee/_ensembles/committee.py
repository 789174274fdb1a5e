"""What follows from the ``estimator`` of a committee that takes any as its member."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.utils import Tags, get_tags

from .._base.checks.constraints import ParameterError
from .._base.checks.validation import check_target
from .._base.estimator import Estimator
from .._base.types import Rows
from .._tables.sources.table import as_table
from .._tables.targets import check_table_target
from .families import family_of
from .inspection import has_tags


def chosen_member(committee: Estimator) -> BaseEstimator:
    """Return the parameter ``estimator``, or what None stands for."""
    if committee.estimator is None:
        return committee._default_member()
    return committee.estimator


def checked_member(committee: Estimator) -> BaseEstimator:
    """Return a clone of the member, unless it predicts the wrong kind of target."""
    member = chosen_member(committee)
    is_wrong = is_regressor if is_classifier(committee) else is_classifier
    if has_tags(member) and is_wrong(member):
        raise ParameterError(
            f"{type(committee).__name__} cannot have a {type(member).__name__} as a "
            "member: one predicts classes and the other numbers."
        )
    return clone(member)


def check_member_target(committee: Estimator, y: ArrayLike, name: str) -> np.ndarray:
    """Check y as the committee's member would."""
    if family_of(committee.estimator_).takes_tables:
        return check_table_target(committee, y, name)
    return check_target(committee, y, name)


def member_table(committee: Estimator, rows: Rows) -> Rows:
    """Return checked rows as a table, if the member will read them as one.

    A member that gets only a draw of them could not tell a row of totals by its sums.
    """
    member = committee.estimator_
    reads_tables = isinstance(member, Estimator) and get_tags(member).input_tags.string
    return as_table(rows) if reads_tables else rows


def with_member_inputs(committee: Estimator, tags: Tags) -> Tags:
    """Note in a committee's tags that it takes whatever X its member does."""
    member = chosen_member(committee)
    if has_tags(member):
        inputs = get_tags(member).input_tags
        tags.input_tags.sparse = inputs.sparse
        tags.input_tags.allow_nan = inputs.allow_nan
        tags.input_tags.pairwise = inputs.pairwise
        tags.input_tags.string = family_of(member).takes_tables
    return tags
