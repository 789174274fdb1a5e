"""What all the estimators share: checked parameters and arguments, and all-or-nothing fits."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from types import ModuleType
from typing import TYPE_CHECKING, ClassVar, Self, SupportsIndex, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted

from .checks.constraints import Constraint
from .checks.frames import all_in_memory, describe_reordered, is_dask_frame
from .checks.validation import (
    as_output,
    check_features,
    check_groups,
    check_target,
    check_weights,
)
from .checks.weights import check_heavy_rows
from .data.odd_rows import ByRow, leave_out_odd_rows
from .data.training_data import TrainingData
from .stored import Sometimes, expect_array, expect_count, is_fitted_name
from .types import RandomStateLike, Rows, TableLike
from .warning import warn

if TYPE_CHECKING:
    from .._storage.pickling import PickledState

Method = TypeVar("Method", bound=Callable[..., object])


class Estimator(BaseEstimator):
    """An estimator whose ``_constraints``, and its bases', say what each parameter may be.

    Fitted attributes end in an underscore, the private ones too, and are declared as
    stored.py describes. The classes of targets.py say what y stands for.
    """

    _constraints: ClassVar[dict[str, Constraint]] = {}
    # Whether rows of weight 0 are dropped at once, and with them classes of no others.
    _drops_absent_rows: ClassVar[bool] = False
    # Whether at least those are dropped that are not data, such as a table's totals.
    _drops_odd_rows: ClassVar[bool] = False
    # Whether it stands in for a class of scikit-learn's, and so goes by positions as that does.
    _is_drop_in: ClassVar[bool] = False
    # Whether a weight that would leave the other rows no say is lowered, or only named.
    _lowers_heavy_weights: ClassVar[bool] = False
    # Whether its fit gets a Dask frame as it is.
    _takes_shards: ClassVar[bool] = False
    # The parameters that may be functions, which only a fit calls. A file leaves those out.
    _fit_only_functions: ClassVar[tuple[str, ...]] = ()
    # Routing then sends sample_weight unasked. It is all there is to the AutoRequestMixin of
    # scikit-learn 1.10, which earlier releases lack.
    _auto_request_sample_weight: ClassVar[bool] = True

    n_features_in_: int
    feature_names_in_: Sometimes[np.ndarray]
    _integer_names_: Sometimes[np.ndarray]
    _spelt_names_: Sometimes[
        np.ndarray
    ]  # names of other types, such as tuples or dates

    def _check_parameters(self) -> None:
        for name, constraint in self._all_constraints().items():
            label = f"The {name!r} parameter of {type(self).__name__}"
            constraint.check(getattr(self, name), label)

    @classmethod
    def _all_constraints(cls) -> dict[str, Constraint]:
        constraints: dict[str, Constraint] = {}
        for base in reversed(cls.__mro__):
            constraints |= vars(base).get("_constraints", {})
        return constraints

    def _check_stored(self) -> None:
        """Refuse fitted attributes from a file that do not agree with each other."""
        expect_count(self.n_features_in_, "n_features_in_")
        if (names := getattr(self, "feature_names_in_", None)) is not None:
            expect_array(names, "feature_names_in_", "OU", self.n_features_in_)

    def _check_fitted(self) -> None:
        """Refuse to go on unfitted. scikit-learn's check alone would slow a single row."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _forget(self) -> None:
        """Drop all that an earlier fit left."""
        for name in list(filter(is_fitted_name, vars(self))):
            delattr(self, name)

    def _learn_targets(self, y: np.ndarray) -> None:
        """Note what there is to know of y, unless an earlier call has."""

    def _code_targets(self, y: np.ndarray, name: str) -> np.ndarray:
        """Return y as `TrainingData` holds it."""
        return y

    def _adopt_targets(self, data: TrainingData) -> None:
        """Note of y what the committee that made the data has."""

    def _check_row_order(self, **arguments: object) -> None:
        """Refuse pandas arguments whose rows have the same labels in different orders."""
        if (message := describe_reordered(arguments)) is None:
            return
        if not self._is_drop_in:
            raise ValueError(message)
        warn(message)

    def _check_X(self, X: TableLike, *, reset: bool) -> Rows:
        return check_features(self, X, reset=reset)

    def _table_of(self, rows: Rows) -> Rows:
        """Return checked rows in the form that is searched for those that are not data."""
        return rows

    def _check_y(self, y: ArrayLike, name: str) -> np.ndarray:
        return check_target(self, y, name)

    def _as_output(self, values: np.ndarray, X: object) -> np.ndarray:
        """Give predictions for X their dtype."""
        return as_output(values, X)

    def _to_score(
        self, X: TableLike, y: ArrayLike, weights: ArrayLike | None
    ) -> Sequence[ArrayLike | None]:
        """Return the predictions for X, and the targets and the weights that go with them."""
        if is_dask_frame(X):
            from .lazy.predictions import predictions_and_targets

            check_is_fitted(self)
            return predictions_and_targets(self, X, y, weights)
        X, y, weights = all_in_memory(X, y, weights)
        self._check_row_order(X=X, y=y, sample_weight=weights)
        return self.predict(X), y, weights

    def _note_training_data(self, data: TrainingData) -> None:
        """Learn from the coded rows, or refuse them, before any training."""

    def _training_data(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        X_val: TableLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> TrainingData:
        """Check the arguments of ``fit``. What an earlier fit has left must agree."""
        data = self._checked(X, y, sample_weight, groups)
        self._learn_targets(data.y)
        data = self._coded(data, "y")
        self._note_training_data(data)
        if X_val is None and y_val is None and sample_weight_val is None:
            return data
        if X_val is None or y_val is None:
            raise ValueError("Validation rows need both X_val and y_val.")
        given = self._checked(X_val, y_val, sample_weight_val, suffix="_val")
        return replace(data, validation=self._coded(given, "y_val"))

    def _test_data(self, X: TableLike, y: ArrayLike) -> TrainingData:
        """Check more rows and their targets, once the classes or outputs are known."""
        return self._coded(self._checked(X, y, keeps_odd_rows=True), "y")

    def _checked(
        self,
        X: TableLike,
        y: ArrayLike,
        weights: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        suffix: str = "",
        keeps_odd_rows: bool = False,
    ) -> TrainingData:
        X, y, weights = all_in_memory(X, y, weights)
        by_row = {"X": X, "y": y, "sample_weight": weights, "groups": groups}
        self._check_row_order(**{name + suffix: one for name, one in by_row.items()})
        rows = self._check_X(X, reset=not hasattr(self, "n_features_in_"))
        is_weighted, is_odd = weights is not None, None
        if not keeps_odd_rows:
            given, table = ByRow(rows, y, weights, groups), self._table_of(rows)
            (rows, y, weights, groups), is_odd = leave_out_odd_rows(given, table)
        y = self._check_y(y, f"y{suffix}")
        check_consistent_length(rows, y)
        name = f"sample_weight{suffix}"
        weights = check_weights(weights, len(y), name)
        weights = check_heavy_rows(weights, name, self._lowers_heavy_weights)
        data = TrainingData(rows, y, weights, check_groups(groups, len(y)))
        if self._drops_absent_rows and weights is not None and not weights.all():
            data = data.keep(data.present)
        elif self._drops_odd_rows and is_odd is not None:
            data = data.keep(np.flatnonzero(~is_odd))
        if data.kept is not None and not is_weighted:
            return replace(data, weights=None)
        return data

    def _coded(self, data: TrainingData, name: str) -> TrainingData:
        y = self._code_targets(data.y, name)
        return replace(data, y=y, classes=getattr(self, "classes_", None))

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        return _pickling().reduce(self) or super().__reduce_ex__(protocol)

    def __getstate__(self) -> "PickledState":
        return _pickling().pickled_state(self)

    def __setstate__(self, state: "PickledState") -> None:
        self.__dict__ = _pickling().unpickled_state(type(self), state)

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        twin.__dict__ = dict(vars(self))
        return twin


def _pickling() -> ModuleType:
    from .._storage import pickling  # on use, since storage builds on the models

    return pickling


def fitting(method: Method) -> Method:
    """Make a fit check the parameters first and, if it fails, change nothing.

    The method must replace fitted attributes, never change them in place. It gets
    Dask's collections computed, since it may read an argument more than once, unless
    it takes a Dask frame in shards.
    """

    @functools.wraps(method)
    def all_or_nothing(self: Estimator, *args: object, **kwargs: object) -> object:
        self._check_parameters()
        X = args[0] if args else kwargs.get("X")
        if not (self._takes_shards and is_dask_frame(X)):
            given = (*args, *kwargs.values())
            _refuse_unpaired(X, *given)
            values = all_in_memory(*given)
            kwargs = dict(zip(kwargs, values[len(args) :], strict=True))
            args = values[: len(args)]
        before = dict(vars(self))
        try:
            return method(self, *args, **kwargs)
        except BaseException as error:
            if isinstance(error, MemoryError) and not isinstance(error, ValueError):
                error.add_note(_likely_cause(self))
            self.__dict__ = before
            raise

    return cast(Method, all_or_nothing)


def _refuse_unpaired(X: object, *others: object) -> None:
    """Refuse a Dask array beside a Dask frame, if the two may come in different orders."""
    if is_dask_frame(X) and any(hasattr(type(one), "numblocks") for one in others):
        from .lazy.partitions import refuse_unpaired

        refuse_unpaired(X, "a Dask array")


def _likely_cause(estimator: Estimator) -> str:
    """Explain a MemoryError that no check of the sizes foresaw."""
    note = f"{type(estimator).__name__} ran out of memory."
    if (n_classes := len(getattr(estimator, "classes_", ()))) > 100:
        return (
            f"{note} y has {n_classes:,} classes: if it is a quantity, use a regressor."
        )
    return f"{note} Use fewer or smaller members, fewer rows, or a lower n_jobs."


def member_seeds(random_state: RandomStateLike, n_members: int) -> list[int]:
    """Draw a seed for each member; more members only add to the list."""
    random = check_random_state(random_state)
    return random.randint(np.iinfo(np.int32).max, size=n_members).tolist()


def own_seed(random_state: RandomStateLike) -> int:
    """Return the seed of a single learner, which is ``random_state`` if that is one."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return member_seeds(random_state, 1)[0]


def documented(**parts: str) -> Callable[[Method], Method]:
    """Fill the ``%(name)s`` slots of a docstring with text that several share."""

    def fill(owner: Method) -> Method:
        # Dedenting both sides makes them agree, as Python 3.13 dedents docstrings.
        texts = {name: inspect.cleandoc(text) for name, text in parts.items()}
        if owner.__doc__ is not None:  # python -OO drops them
            owner.__doc__ = inspect.cleandoc(owner.__doc__) % texts
        return owner

    return fill
