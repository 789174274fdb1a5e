"""The shapes of predictions, by which a Dask frame or a table of no rows is answered."""

import functools
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .checks.frames import is_dask_frame

Method = TypeVar("Method", bound=Callable[..., object])
# From an estimator and a method's arguments after X to the method's answer for no rows.
Empty: TypeAlias = Callable[..., Any]


def row_by_row(empty: Empty, axis: int = 0) -> Callable[[Method], Method]:
    """Mark a method whose answer for a row, along ``axis``, owes nothing to other rows.

    It then answers a Dask frame lazily, and a table of no rows with no rows.
    """

    def decorate(method: Method) -> Method:
        @functools.wraps(method)
        def answer(
            self: BaseEstimator, X: object, *arguments: object, **options: object
        ) -> object:
            if not is_dask_frame(X):
                try:
                    return method(self, X, *arguments, **options)
                except ValueError:
                    if self._is_drop_in or not _has_no_rows(X):
                        raise
            check_is_fitted(self)
            _check_columns(self, X)
            nothing = empty(self, *arguments, **options)
            if not is_dask_frame(X):
                return nothing
            from .lazy.predictions import Question, lazy_answer

            question = Question(self, method.__name__, arguments, options, nothing)
            return lazy_answer(X, question, axis)

        return cast(Method, answer)

    return decorate


def _has_no_rows(X: object) -> bool:
    shape = getattr(X, "shape", None)
    if shape is None:
        return isinstance(X, list | tuple) and not X
    return len(shape) == 2 and shape[0] == 0


def _check_columns(estimator: BaseEstimator, X: object) -> None:
    """Refuse a frame that clearly lacks a column, though there are no rows to read."""
    names = [one for one in getattr(X, "columns", ()) if isinstance(one, str)]
    known = list(getattr(estimator, "feature_names_in_", ()))
    given = set(_letters(names))
    pairs = zip(known, _letters(known), strict=True)
    if names and (lost := [name for name, own in pairs if own not in given]):
        raise ValueError(
            f"The table lacks columns that {type(estimator).__name__} was fitted with: "
            f"{lost[:10]}."
        )


def _letters(names: Iterable[str]) -> list[str]:
    plain = (unicodedata.normalize("NFKC", name).casefold() for name in names)
    return ["".join(filter(str.isalnum, name)) for name in plain]


def one_number(estimator: BaseEstimator, *_: object, **__: object) -> np.ndarray:
    """Return no rows of one float."""
    return np.empty(0)


def one_place(estimator: BaseEstimator) -> np.ndarray:
    """Return no rows of the number of a leaf or an expert."""
    return np.empty(0, np.intp)


def labels(classifier: BaseEstimator, **_: object) -> np.ndarray:
    """Return no rows of a class."""
    return np.empty(0, classifier.classes_.dtype)


def by_class(classifier: BaseEstimator, **_: object) -> np.ndarray:
    """Return no rows of a float for each class."""
    return np.empty((0, len(classifier.classes_)))


def class_scores(classifier: BaseEstimator, **_: object) -> np.ndarray:
    """Return no rows of a score for each class, or of one for two classes."""
    return np.empty(0) if len(classifier.classes_) == 2 else by_class(classifier)


def numbers(
    regressor: BaseEstimator, return_std: bool = False, **_: object
) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
    """Return no rows of the targets and, if asked, of their deviations."""
    values = by_target(regressor, 0)
    return (values, values) if return_std else values


def intervals(
    regressor: BaseEstimator, *_: object, **__: object
) -> tuple[np.ndarray, np.ndarray]:
    """Return no rows of the two ends."""
    return by_target(regressor, 0), by_target(regressor, 0)


def by_quantile(regressor: BaseEstimator, quantiles: object) -> np.ndarray:
    """Return no rows of the targets at each quantile."""
    return by_target(regressor, 0, np.size(cast(np.ndarray, quantiles)))


def by_member(estimator: BaseEstimator, n_members: int) -> np.ndarray:
    """Return members x no rows of the probabilities, or of the targets."""
    if hasattr(estimator, "classes_"):
        return np.empty((n_members, 0, len(estimator.classes_)))
    return by_target(estimator, n_members, 0)


def by_target(regressor: BaseEstimator, *shape: int) -> np.ndarray:
    """Return an array of a shape, with a last axis for the targets if there are several."""
    n_targets = regressor._n_targets_
    return np.empty(shape if n_targets == 1 else (*shape, n_targets))
