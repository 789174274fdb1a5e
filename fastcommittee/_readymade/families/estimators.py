"""The user's own scikit-learn estimators as members of a ready-made committee."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import get_tags

from ..._base.data.compact_rows import CompactRows
from ..._base.data.plan import Member
from ..._base.data.training_data import TrainingData
from ..._base.losses import LOSSES, POSITIVE_LOSSES
from ..._base.models.model import Model
from ..._base.parallel.blas import ONE_BLAS_THREAD
from ..._base.parallel.tasks import Progress
from ..._base.stored import InconsistencyError, expect, expect_indices, record
from ..._ensembles.adapter import Adapter
from ..._ensembles.foreign import ForeignModel
from ..._ensembles.inspection import class_weight_dicts, has_tags
from ..problem import Problem
from ..target_units import TargetUnits
from .base import Candidate, Trained

LEAST_MEAN = 1e-3  # under a log link, where the targets have a mean of 1


@record
@dataclass(frozen=True, eq=False)
class EstimatorMember(Model[CompactRows]):
    """A fitted estimator, and those of the encoder's outputs that it reads.

    Attributes
    ----------
    family : str
    estimator : estimator
    features : ndarray
    labels : ndarray or None
        What it was given for the classes.
    n_rows : int
        Those that it was fitted on, which can vouch for no probability far below 1 / n.
    loss_name, loss_parameter
        Those of the loss whose link makes raw scores of its answers.
    """

    family: str
    estimator: BaseEstimator
    features: np.ndarray
    labels: np.ndarray | None
    n_rows: int
    loss_name: str
    loss_parameter: float

    def scores(self, rows: CompactRows | np.ndarray, n_threads: int = 1) -> np.ndarray:
        """Return rows x scores."""
        return LOSSES[self.loss_name](self.loss_parameter).link(self.predict(rows))

    def predict(self, rows: CompactRows | np.ndarray, n_threads: int = 1) -> np.ndarray:
        """Return probabilities, or numbers in standard units, as rows x outputs."""
        if isinstance(rows, CompactRows):
            matrix = rows.dense(self.features)
        else:
            matrix = rows[:, self.features]
        # Blocks of rows come on several threads, which another library may not expect.
        with vars(self).setdefault("_lock", threading.Lock()), ONE_BLAS_THREAD:
            model = ForeignModel(self.estimator, self.labels)
            answers = np.ascontiguousarray(model.predict(matrix.astype(float)), float)
        if not np.isfinite(answers).all():
            raise ValueError(f"The family {self.family!r} predicted NaN or infinity.")
        if self.labels is not None:
            return (answers * self.n_rows + 1 / len(self.labels)) / (self.n_rows + 1)
        if self.loss_name in POSITIVE_LOSSES:
            return np.maximum(answers, LEAST_MEAN)
        return answers

    def check_stored(self, n_inputs: int, n_outputs: int) -> None:
        """Refuse a member from a file. Only an estimator of our own can be in one."""
        n_features = len(expect_indices(self.features, "a member's inputs", n_inputs))
        is_own = getattr(self.estimator, "n_features_in_", None) == n_features
        expect(is_own and self.n_rows > 0, "a member is not fitted to its inputs")
        expect(self.loss_name in LOSSES, f"{self.loss_name!r} is not a loss")


@dataclass(frozen=True, kw_only=True)
class EstimatorCandidate(Candidate):
    """Clones of an estimator, on numbers and indicators. Bins would swamp its distances."""

    averages_scores = False

    estimator: BaseEstimator

    def train(
        self, index: int, seed: int, seconds: float, progress: Progress
    ) -> Trained:
        problem, fold, estimator = self.problem, self.fold(index), self.estimator
        features = fold.features if fold.is_bin.all() else fold.features[~fold.is_bin]
        data = self._data(fold.rows, features)
        if data.y.ndim > 1 and not get_tags(estimator).target_tags.multi_output:
            estimator = MultiOutputRegressor(estimator)
        try:
            with ONE_BLAS_THREAD:
                (model,) = Adapter(estimator, data, n_jobs=1).fit([Member(seed)])
        except Exception as error:
            error.add_note(
                f"This was raised by a member of the family {self.family!r}."
            )
            raise
        member = EstimatorMember(
            self.family,
            model.estimator,
            features,
            data.classes,
            len(data),
            problem.loss_name,
            problem.loss_parameter,
        )
        return Trained(member, "max_iter")

    def _data(self, rows: np.ndarray, features: np.ndarray) -> TrainingData:
        data, recency = self.problem.data, self.problem.recency
        weights = data.relative_weights[rows]
        rows, weights = rows[weights > 0], weights[weights > 0]
        if recency is not None and Adapter.takes_weights(self.estimator):
            weights = weights * recency[rows]
        y, labels = data.y[rows], data.classes
        if labels is None:
            y = y[:, 0] if y.shape[1] == 1 else y
        elif not class_weight_dicts(self.estimator):  # some take only codes
            labels = np.arange(len(labels))
        X = data.X[rows].dense(features).astype(np.float64)
        own = TrainingData(X, y, classes=labels)
        return (
            replace(own, weights=weights / weights.mean()) if np.ptp(weights) else own
        )

    def count_refits(self, weight: float, lengths: Sequence[int]) -> int:
        """Refit one, since most estimators would be the same again."""
        return self.n_refits

    @staticmethod
    def public_member(
        model: Model,
        parameters: Mapping[str, object] | None,
        classes: np.ndarray | None,
        units: TargetUnits | None,
    ) -> object:
        assert isinstance(model, EstimatorMember)
        return model.estimator

    @staticmethod
    def check_member(
        model: Model,
        parameters: Mapping[str, object] | None,
        like: CompactRows,
        n_classes: int,
        n_scores: int,
    ) -> None:
        if not isinstance(model, EstimatorMember):
            raise InconsistencyError("a member is not of its family")
        model.check_stored(like.shape[1], n_scores)
        n_labels = 0 if model.labels is None else len(model.labels)
        n_targets = getattr(model.estimator, "_n_targets_", n_scores)
        is_own = n_labels == n_classes and is_classifier(model.estimator) == (
            n_classes > 0
        )
        expect(is_own and n_targets == n_scores, "a member has other outputs")


def unsuited_reason(estimator: BaseEstimator, problem: Problem) -> str | None:
    """Say why an estimator cannot learn a problem, if it cannot."""
    data, name = problem.data, type(estimator).__name__
    is_of_task = is_classifier if data.n_classes else is_regressor
    if not (has_tags(estimator) and is_of_task(estimator)):
        task = "classifier" if data.n_classes else "regressor"
        return f"needs a scikit-learn {task}, which {name} is not"
    if data.n_classes and not hasattr(estimator, "predict_proba"):
        return (
            f"cannot give probabilities, since this {name} has no predict_proba. Wrap it "
            "in CalibratedClassifierCV"
        )
    weights = data.relative_weights
    if np.ptp(weights[weights > 0]) and not Adapter.takes_weights(estimator):
        return (
            f"cannot weigh rows or classes, since {name} takes no sample_weight. In shards, "
            "a rare class needs that too"
        )
    return Candidate.unsupported_reason(problem)
