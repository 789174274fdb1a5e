"""Any fitted estimator as a model: another library's, or a user's subclass of one of ours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from .._base.models.ensemble import Ensemble, aligned
from .._base.models.model import Model
from .._base.stored import InconsistencyError
from .._base.targets import one_hot
from .._base.types import Rows


@dataclass(frozen=True, eq=False)
class ForeignModel(Model[Rows]):
    """An estimator that is asked through its own methods, and so may be edited freely.

    Attributes
    ----------
    estimator : estimator
    classes : ndarray or None
        The committee's labels, of which it may know only some. None is regression.
    params : dict
        Metadata for its methods.
    """

    estimator: BaseEstimator
    classes: np.ndarray | None
    params: Mapping[str, object] = field(default_factory=dict)

    @classmethod
    def ensemble(cls, models: Sequence[Self]) -> Ensemble[Rows]:
        """Gather estimators, which need not be alike."""
        return ForeignEnsemble(models)

    def predict(self, rows: Rows, n_threads: int = 1) -> np.ndarray:
        """Return its probabilities if it has any, and else its vote or its numbers."""
        if self.classes is None or not hasattr(self.estimator, "predict_proba"):
            return self.vote(rows)
        return self._aligned(self.estimator.predict_proba(rows, **self.params), 0.0)

    def vote(self, rows: Rows) -> np.ndarray:
        """Return 1 for the class that it predicts, or the numbers."""
        predicted = self.estimator.predict(rows, **self.params)
        if self.classes is None:
            numbers = np.asarray(predicted, np.float64)
            return numbers.reshape(len(numbers), -1)
        labels, n_classes = np.ravel(predicted), len(self.classes)
        codes = np.minimum(np.searchsorted(self.classes, labels), n_classes - 1)
        is_unknown = self.classes[codes] != labels
        if is_unknown.any():
            raise ValueError(
                f"A member predicted {labels[is_unknown][0]!r}, which is none of the "
                f"classes {self.classes}."
            )
        return one_hot(codes, n_classes)

    def log_probabilities(self, rows: Rows) -> np.ndarray:
        """Return the logarithms of `predict`, as finely as the estimator gives them."""
        with np.errstate(divide="ignore"):
            if not hasattr(self.estimator, "predict_log_proba"):
                return np.log(replace(self, params={}).predict(rows))
            logs = self.estimator.predict_log_proba(rows, **self.params)
        return self._aligned(logs, -np.inf)

    def scores(self, rows: Rows, n_threads: int = 1) -> np.ndarray:
        """Return its ``decision_function``, in which classes that it never saw score lowest."""
        if self.classes is None:
            return self.vote(rows)
        n_classes = len(self.classes)
        n_known = len(getattr(self.estimator, "classes_", self.classes))
        if n_known == 1 < n_classes:
            scores = np.ones((rows.shape[0], 1))
        else:
            scores = self.estimator.decision_function(rows, **self.params)
        if n_known == n_classes:
            return np.asarray(scores, np.float64).reshape(len(scores), -1)
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        lowest = scores.min(axis=1, keepdims=True, initial=0) - 1
        scores = self._aligned(scores, lowest)
        return scores[:, 1:] if n_classes == 2 else scores

    def check_stored(self, n_inputs: int, n_outputs: int) -> None:
        """Refuse it: a committee stores the estimator itself."""
        raise InconsistencyError("another library's estimator is no stored model")

    def _aligned(self, values: np.ndarray, missing: float | np.ndarray) -> np.ndarray:
        assert self.classes is not None
        known = getattr(self.estimator, "classes_", self.classes)
        return aligned(values, known, self.classes, missing)


@dataclass(frozen=True, eq=False)
class ForeignEnsemble(Ensemble[Rows]):
    """Estimators, each of which predicts on one thread."""

    has_finer_logs = True

    models: Sequence[ForeignModel]

    def with_metadata(self, params: Mapping[str, object]) -> "ForeignEnsemble":
        """Return the ensemble whose estimators get these arguments when they predict."""
        if not params:
            return self
        models = [replace(one, params=params) for one in self.models]
        return replace(self, models=models)

    def answers(self, rows: Rows, n_jobs: int | None = 1) -> np.ndarray:
        """Return each estimator's probabilities or numbers, as models x rows x outputs."""
        return np.stack(list(self.each(lambda i: self.answer(i, rows), n_jobs)))

    def answer(self, index: int, rows: Rows, combine: str = "mean") -> np.ndarray:
        """Ask one estimator. Its vote is what it predicts, whatever its probabilities."""
        model, own = self.models[index], self.own_rows(index, rows)
        return model.vote(own) if combine == "vote" else model.predict(own)

    def log_mean(self, rows: Rows, n_jobs: int | None = 1) -> np.ndarray:
        """Return the log of the mean probabilities, from the estimators' own logs."""

        def logs_of(index: int) -> np.ndarray:
            return self.models[index].log_probabilities(self.own_rows(index, rows))

        return reduce(np.logaddexp, self.each(logs_of, n_jobs)) - np.log(len(self))
