"""What y stands for: classes or numbers. An estimator mixes in one of the two."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import (
    check_classification_targets,
    type_of_target,
    unique_labels,
)

from .answers import by_class, row_by_row
from .checks.memory import TooLargeError, check_memory
from .checks.validation import check_weights
from .data.training_data import TrainingData
from .estimator import Estimator
from .stored import Sometimes, expect, expect_array, expect_count
from .types import ClassWeight, TableLike

MAX_RARE_CLASSES = 5000


def _has_probabilities(classifier: "ClassTargets") -> bool:
    return hasattr(classifier, "predict_proba")


class ClassTargets(ClassifierMixin, Estimator):
    """Labels, which are coded as their places in ``classes_``."""

    # How many float64 tables of rows x classes a fit holds at once.
    _n_class_tables: ClassVar[int] = 0
    classes_: np.ndarray

    def _learn_targets(self, y: np.ndarray) -> None:
        if hasattr(self, "classes_"):
            return
        check_labels(y)
        self._expect_one_column(y, "y")
        self.classes_ = np.unique(y)

    def _code_targets(self, y: np.ndarray, name: str) -> np.ndarray:
        self._expect_one_column(y, name)
        return encode_labels(y, self.classes_, name)

    def _adopt_targets(self, data: TrainingData) -> None:
        assert data.classes is not None
        self.classes_ = data.classes

    def _note_training_data(self, data: TrainingData) -> None:
        if self._n_class_tables:
            check_classes(len(self.classes_), len(data), self._n_class_tables)

    @available_if(_has_probabilities)
    @row_by_row(by_class)
    def predict_log_proba(self, X: TableLike) -> np.ndarray:
        """Predict the logarithms of ``predict_proba``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, in any form that ``predict_proba`` takes.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            A probability of 0 gives minus infinity.
        """
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def score(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy of the predictions.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, in any form that ``predict`` takes.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights.

        Returns
        -------
        score : float
            The share of the rows that get their own label.
        """
        predicted, true, weights = self._to_score(X, y, sample_weight)
        return accuracy_score(true, predicted, sample_weight=weights)

    def _expect_one_column(self, y: np.ndarray, name: str) -> None:
        if y.ndim != 1:
            raise ValueError(
                f"{type(self).__name__} needs one column of labels, but {name} is "
                f"{type_of_target(y)} of shape {y.shape}."
            )

    def _declare_classes(self, y: ArrayLike, classes: ArrayLike | None) -> None:
        """Take the ``classes`` argument of ``partial_fit``."""
        if hasattr(self, "classes_"):
            if classes is not None and not np.array_equal(
                self.classes_, unique_labels(classes)
            ):
                raise ValueError(
                    f"classes={classes!r} is not the same as on the first call to "
                    f"partial_fit, which was {self.classes_!r}."
                )
        elif classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        elif not type_of_target(y, input_name="y").startswith("multilabel"):
            self._learn_targets(unique_labels(classes))

    def _check_stored(self) -> None:
        classes = expect_array(self.classes_, "classes_", "biufUSMmO", None)
        is_sorted = len(classes) and (classes[:-1] < classes[1:]).all()
        expect(is_sorted, "classes_ is not sorted")
        n_classes = getattr(self, "n_classes_", len(classes))
        expect(n_classes == len(classes), "n_classes_ is wrong")
        super()._check_stored()


class NumberTargets(RegressorMixin, Estimator):
    """Numbers, as float64: one for each row or, if ``_is_multi_output``, several."""

    _is_multi_output: ClassVar[bool] = True
    _n_targets_: int
    _needs_float64_: Sometimes[bool]

    def _learn_targets(self, y: np.ndarray) -> None:
        if not hasattr(self, "_n_targets_"):
            self._n_targets_ = y.shape[1] if y.ndim > 1 and self._is_multi_output else 1

    def _code_targets(self, y: np.ndarray, name: str) -> np.ndarray:
        if y.size != len(y) * self._n_targets_:
            raise ValueError(
                f"{name} has {y.size // len(y)} columns, but the model has "
                f"{self._n_targets_} outputs."
            )
        try:
            y = np.asarray(y, np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"A regressor needs numbers as {name}: {error}") from error
        assert_all_finite(y, input_name=name)
        return y

    def _adopt_targets(self, data: TrainingData) -> None:
        self._learn_targets(data.y)

    def _note_training_data(self, data: TrainingData) -> None:
        if not fits_float32(data.y if data.weights is None else data.y[data.present]):
            self._needs_float64_ = True

    def score(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the R² of the predictions.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, in any form that ``predict`` takes.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights.

        Returns
        -------
        score : float
            The coefficient of determination.
        """
        predicted, true, weights = self._to_score(X, y, sample_weight)
        return r2_score(true, predicted, sample_weight=weights)

    def _as_output(self, values: np.ndarray, X: object) -> np.ndarray:
        """Follow a float32 X only if that does not round the targets away."""
        return super()._as_output(
            values, None if hasattr(self, "_needs_float64_") else X
        )

    def _numbers(self, outputs: np.ndarray) -> np.ndarray:
        """Return the predictions among outputs (... x units), shaped as y was."""
        n_targets = self._n_targets_
        return outputs[..., 0] if n_targets == 1 else outputs[..., :n_targets]

    def _check_stored(self) -> None:
        expect_count(self._n_targets_, "_n_targets_")
        super()._check_stored()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._is_multi_output
        return tags


def check_classes(n_classes: int, n_rows: int, n_tables: int) -> None:
    """Refuse so many classes that tables of rows x classes are vast."""
    what = f"{n_classes:,} classes in {n_rows:,} rows"
    advice = "If y is a quantity, use a regressor. Otherwise merge the rare classes."
    n_bytes = 8 * n_rows * n_classes
    if n_classes > MAX_RARE_CLASSES and n_rows < 3 * n_classes:
        raise TooLargeError(
            f"y has {what}: too few rows to learn each from, and every table of "
            f"their probabilities takes {n_bytes / 1e9:,.1f} GB of memory. {advice}"
        )
    check_memory(n_tables * n_bytes, what, advice)


def fits_float32(y: np.ndarray) -> bool:
    """Tell whether float32 keeps the targets' units, and five digits of their spread."""
    with np.errstate(over="ignore"):
        errors = np.abs(y - y.astype(np.float32)).max(axis=0)
    return bool((errors < 0.5).all() and (errors <= 1e-5 * y.std(axis=0)).all())


def check_labels(y: np.ndarray, name: str = "y") -> None:
    """Refuse missing labels, a mix of text and numbers, or measurements."""
    if y.dtype == object:
        types = set(map(type, y.flat))
        names = {kind.__name__ for kind in types}
        if missing := names & {"NoneType", "NAType", "NaTType"}:
            raise ValueError(
                f"{name} has a missing value ({missing.pop()}). Fill or drop such rows."
            )
        if len({issubclass(kind, str) for kind in types}) > 1:
            raise ValueError(
                f"{name} mixes text with numbers or NaN. Give it one type."
            )
    if not _are_codes(y, len(y) // 2):  # too few for its warning of many classes
        check_classification_targets(y)


def _are_codes(y: np.ndarray, n_classes: int) -> bool:
    """Tell whether y is a column of integers from 0 to ``n_classes - 1``."""
    is_integer = y.ndim == 1 and y.size > 0 and y.dtype.kind in "iu"
    return bool(is_integer and y.min() >= 0 and y.max() < n_classes)


def encode_labels(y: np.ndarray, classes: np.ndarray, name: str = "y") -> np.ndarray:
    """Return each label's place among the sorted classes, as int32."""
    if _are_codes(classes, len(classes)) and _are_codes(y, len(classes)):
        return y.astype(np.int32)
    if y.dtype == object:
        check_labels(y, name)
    elif y.dtype == classes.dtype:  # the usual case, without another sort
        codes = np.searchsorted(classes, y).clip(max=len(classes) - 1)
        if (classes[codes] == y).all():
            return codes.astype(np.int32)
    labels, inverse = np.unique(y, return_inverse=True)
    places = {label: place for place, label in enumerate(classes.tolist())}
    if unknown := [label for label in labels.tolist() if label not in places]:
        raise ValueError(
            f"{name} has classes that the model was not set up for: {unknown[:10]}. "
            f"Its classes are {classes}."
        )
    return np.array([places[label] for label in labels.tolist()], np.int32)[inverse]


def one_hot(codes: np.ndarray, n_classes: int) -> np.ndarray:
    """Turn class codes into votes, along a new last axis."""
    return (codes[..., np.newaxis] == np.arange(n_classes)).astype(np.float64)


def class_weights(class_weight: ClassWeight, data: TrainingData) -> np.ndarray | None:
    """Return a weight for each class. ``"balanced"`` counts rows by their weights."""
    if class_weight is None or data.classes is None:
        return None
    labels = data.classes.tolist()
    if class_weight == "balanced":
        weights = data.weights if data.draw_weights is None else data.draw_weights
        totals = np.bincount(data.y, weights, len(labels))
        share = totals.sum() / np.count_nonzero(totals)
        return np.divide(share, totals, out=np.zeros(len(totals)), where=totals > 0)
    # A fold may lack a class that the dict names; a misspelt name leaves one unnamed.
    if (unknown := set(class_weight) - set(labels)) and set(labels) - set(class_weight):
        raise ValueError(
            f"class_weight names {unknown}, but the classes are {data.classes}."
        )
    chosen = [class_weight.get(label, 1.0) for label in labels]
    return check_weights(chosen, len(labels), "class_weight")


def loss_weights(data: TrainingData, by_class: np.ndarray | None) -> np.ndarray | None:
    """Return the rows' weights times those of their classes."""
    if by_class is None:
        return data.weights
    weights = by_class[data.y] * (1 if data.weights is None else data.weights)
    if not weights.any():
        raise ValueError("class_weight gives every row of y or of y_val zero weight.")
    return weights
