"""What a network's outputs stand for: classes or numbers."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import (
    type_of_target,
    unique_labels,
)

from .._core.data import Targets
from .arguments import check_range
from .validation import check_labels, check_numbers, encode_labels


class ClassTargets(ClassifierMixin):
    """One output for each class, or a lone output for the second of two."""

    classes_: np.ndarray
    _takes_multilabel = False
    _threshold = 0.0  # above this a lone output is on

    def _on_and_off(self) -> tuple[float, float]:
        """Return the targets of a class's own output and of the others."""
        return 1.0, -1.0

    def _learn_targets(self, y: np.ndarray) -> None:
        check_labels(y)
        self._multilabel_ = y.ndim == 2
        if y.ndim == 1:
            self.classes_ = np.unique(y)
        elif self._takes_multilabel and type_of_target(y) == "multilabel-indicator":
            self.classes_ = np.arange(y.shape[1])
        else:
            raise ValueError(
                f"{type(self).__name__} needs one column of labels"
                f"{' or a matrix of 0 and 1' * self._takes_multilabel}, but y is "
                f"{type_of_target(y)} of shape {y.shape}."
            )

    def _declare_classes(self, y: Any, classes: Any) -> None:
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

    def _encode(self, y: np.ndarray, name: str) -> Targets:
        on, off = self._on_and_off()
        columns = (len(self.classes_),) if self._multilabel_ else ()
        if y.shape[1:] != columns:
            raise ValueError(
                f"{name} has shape {y.shape}, but the model has "
                f"{len(self.classes_) if columns else 'one'} column(s) of labels."
            )
        if not self._multilabel_:
            return Targets(encode_labels(y, self.classes_, name), None, on, off)
        if not np.isin(y, (0, 1)).all():
            raise ValueError(f"A multilabel {name} may hold only 0 and 1.")
        return Targets(np.ascontiguousarray(np.where(y == 1, on, off), np.float32))

    def _n_class_outputs(self) -> int:
        n_classes = len(self.classes_)
        return n_classes if n_classes > 2 or self._multilabel_ else 1

    def _codes(self, outputs: np.ndarray) -> np.ndarray:
        """Return the place in ``classes_`` that outputs (... x units) choose."""
        if outputs.shape[-1] > 1:
            return outputs.argmax(axis=-1)
        return (outputs[..., 0] > self._threshold) * (len(self.classes_) - 1)


class NumberTargets(RegressorMixin):
    """One output for each column of y."""

    def _learn_targets(self, y: np.ndarray) -> None:
        self._n_targets_ = 1 if y.ndim == 1 else y.shape[1]

    def _encode(self, y: np.ndarray, name: str) -> Targets:
        y = check_numbers(y).reshape(len(y), -1)
        check_range(y, name)
        if y.shape[1] != self._n_targets_:
            raise ValueError(
                f"{name} has {y.shape[1]} columns, but the model has "
                f"{self._n_targets_} outputs."
            )
        return Targets(np.ascontiguousarray(y, np.float32))

    def _numbers(self, outputs: np.ndarray) -> np.ndarray:
        """Return the predictions among outputs (... x units)."""
        n_targets = self._n_targets_
        return outputs[..., 0] if n_targets == 1 else outputs[..., :n_targets]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
