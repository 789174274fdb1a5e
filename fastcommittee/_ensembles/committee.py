"""What the committees that take any estimator as their member share."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import Tags, get_tags

from .._base.checks.constraints import ParameterError
from .._base.estimator import Estimator
from .._base.stored import expect_members
from .._tables.targets import check_table_target
from .adapter import has_tags
from .families import family_of


class Committee(Estimator):
    """Fitted copies of one ``estimator``, which judges the values of X itself."""

    # Whether the members get X as the user gave it, rather than as an array.
    _keeps_tables: ClassVar[bool] = False

    estimator_: Any
    estimators_: list[Any]

    @abstractmethod
    def _default_member(self) -> Any:
        """Return the member for ``estimator=None``."""

    def _member(self) -> Any:
        return self._default_member() if self.estimator is None else self.estimator

    def _checked_member(self) -> Any:
        """Return a clone of the member, unless it predicts the wrong kind of target."""
        member = self._member()
        is_wrong = is_regressor if is_classifier(self) else is_classifier
        if has_tags(member) and is_wrong(member):
            raise ParameterError(
                f"{type(self).__name__} cannot have a {type(member).__name__} as a "
                "member: one predicts classes and the other numbers."
            )
        return clone(member)

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        members = family_of(self.estimator_).members
        return members.check_training_rows(
            self, X, reset=reset, as_given=self._keeps_tables
        )

    def _check_y(self, y: ArrayLike, name: str) -> np.ndarray:
        if family_of(self.estimator_).members.takes_tables:
            return check_table_target(self, y, name)
        return super()._check_y(y, name)

    def _member_widths(self) -> list[int] | int:
        """Count the columns that each member reads."""
        return self.n_features_in_

    def _check_stored(self) -> None:
        super()._check_stored()
        expect_members(self, self._member_widths())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if has_tags(member := self._member()):
            inputs = get_tags(member).input_tags
            for name in ("sparse", "allow_nan", "pairwise"):
                setattr(tags.input_tags, name, getattr(inputs, name))
            tags.input_tags.string = family_of(member).members.takes_tables
        return tags


class MemberSequence:
    """Lets a committee act as the list of its members, as scikit-learn's do."""

    # The names of the committee's parameters that are copied to its members: none.
    estimator_params: ClassVar[tuple[str, ...]] = ()

    estimators_: list[Any]

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        return True  # or `if model:` would ask an unfitted one for its length
