"""Other libraries' estimators as members: each is cloned and fitted on its own rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor
from sklearn.utils.validation import has_fit_parameter

from .._base.data.plan import Member, Selection
from .._base.data.training_data import TrainingData, take
from .._base.estimator import Estimator
from .._base.models.model import Model
from .._base.parallel.blas import ONE_BLAS_THREAD
from .._base.parallel.tasks import Progress, run_with_joblib
from .._base.trainer import Trainer
from .bags import Bag
from .foreign import ForeignModel
from .inspection import (
    class_weight_dicts,
    fit_takes_weights,
    has_tags,
    ignores_weightless,
    is_pairwise,
    routing_is_on,
)
from .seeds import seeded

# Errors that say nothing about a member's rows. A warning is one if the user's filter says so.
NO_REFUSALS = MemoryError, Warning


class MemberRows(NamedTuple):
    """A member's rows (None is all), their targets, and their weights (None is equal)."""

    rows: np.ndarray | None
    y: np.ndarray
    weights: np.ndarray | None


class Adapter(Trainer):
    """Trains any estimator through its own ``fit``, which gets ``fit_params`` too."""

    model_class = ForeignModel
    fits_estimators = True

    def __init__(
        self,
        estimator: BaseEstimator,
        data: TrainingData,
        n_jobs: int | None,
        fit_params: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(estimator, data, n_jobs)
        self.fit_params = fit_params or {}

    @staticmethod
    def takes_weights(estimator: BaseEstimator) -> bool:
        """Tell whether ``fit`` can be given ``sample_weight``."""
        return fit_takes_weights(estimator)

    @staticmethod
    def as_estimator(
        model: Model, estimator: BaseEstimator, classes: np.ndarray | None, seed: int
    ) -> BaseEstimator:
        """Return the estimator that the model holds."""
        assert isinstance(model, ForeignModel)
        return model.estimator

    def fit_filtered(self, member: Member) -> Model:
        """Fit one member, or a constant to rows of one class, which many would refuse."""
        if np.ptp(self.data.y) > 0:
            return self.fit_weak(member)
        constant = DummyClassifier().fit(self.data.X, self.data.labels)
        return ForeignModel(constant, self.data.classes)

    def fit(self, plan: Sequence[Member], verbose: int = 0) -> list[ForeignModel]:
        """Fit a clone of the estimator for each entry of the plan."""
        n_jobs = self.n_jobs if len(plan) > 1 else 1  # sending one away gains nothing
        with ONE_BLAS_THREAD, Progress(len(plan), "member", verbose) as progress:
            fit_one = Adapter._fit_one
            fitted = run_with_joblib(fit_one, self, plan, n_jobs, progress, lambda _: 1)
        return [ForeignModel(estimator, self.data.classes) for estimator in fitted]

    def _fit_one(self, member: Member, progress: Progress) -> BaseEstimator:
        # BLAS rounds differently on more threads, and workers get fewer than one job does.
        with ONE_BLAS_THREAD:
            fitted = self._fit_first_accepted(member)
        progress.advance(1)
        return fitted

    def _fit_first_accepted(self, member: Member) -> BaseEstimator:
        """Fit the first form of the member's rows that the estimator does not refuse.

        A constant takes the place of a classifier that refuses a single class.
        """
        selection, refusals = member.select(), []
        for sample in self._samples(selection, isinstance(member.rule, Bag)):
            try:
                return self._fit_sample(sample, selection.features, member.seed)
            except Exception as error:  # CatBoost refuses with a class of its own
                is_refusal = not isinstance(error, NO_REFUSALS)
                if is_refusal and self._has_single_class(sample):
                    X = take(self.data.X, sample.rows, selection.features)
                    return DummyClassifier().fit(X, sample.y)
                if not isinstance(error, ValueError):
                    raise
                refusals.append(error)
        raise refusals[0]

    def _has_single_class(self, sample: MemberRows) -> bool:
        """Tell whether a classifier has drawn only one of several classes."""
        is_single = len(np.unique(sample.y)) == 1 and len(np.unique(self.data.y)) > 1
        return is_single and self._missed_classes(sample.y).size > 0

    def _samples(self, selection: Selection, is_bag: bool) -> Iterator[MemberRows]:
        """Yield forms of one selection that mean the same, the preferred one first.

        Libraries disagree about a class that has no weight. XGBoost insists on seeing it,
        whereas scikit-learn's SVMs then predict wrong labels, and raise no error. So such
        a class is shown only to a classifier that has refused to go without it.
        """
        rows, weights = self._rows_and_weights(selection)
        drawn = MemberRows(rows, take(self.data.labels, rows), weights)
        missed = self._missed_classes(drawn.y)
        may_count = is_bag and rows is not None and not missed.size
        if may_count and ignores_weightless(self.estimator):
            counts = selection.counted_weights(self.data.weights, len(self.data))
            yield MemberRows(None, self.data.labels, counts)
        yield drawn
        if missed.size and self.takes_weights(self.estimator):
            yield _with_placeholders(drawn, missed)

    def _missed_classes(self, y: np.ndarray) -> np.ndarray:
        """Return the committee's classes that a classifier would not find in ``y``."""
        classes, estimator = self.data.classes, self.estimator
        if classes is None or not (has_tags(estimator) and is_classifier(estimator)):
            return np.empty(0)
        return np.setdiff1d(classes, y)

    def _fit_sample(
        self, sample: MemberRows, features: np.ndarray | None, seed: int
    ) -> BaseEstimator:
        member, y = seeded(self.estimator, seed), sample.y
        X = take(self.data.X, sample.rows, features)
        params = self._params(sample.rows, sample.weights, features)
        for name, weights in class_weight_dicts(member).items():
            # scikit-learn refuses a weight for a class that the draw has missed.
            missed = set(np.setdiff1d(self.data.labels, y).tolist())
            kept = {k: w for k, w in weights.items() if k not in missed}
            member.set_params(**{name: kept})
        if (offset := _tree_offset(member, y, sample.weights)) is None:
            member.fit(X, y, **params)
        else:
            member.fit(X, y - offset, **params)
            member.tree_.value[..., 0] += offset
        return member

    def _rows_and_weights(
        self, selection: Selection
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Return the rows, or None for all, and their weights, or None for equal ones."""
        weights, rows = selection.row_weights(self.data.weights), selection.rows
        if not self.takes_weights(self.estimator):
            return self._unweighted_rows(rows, weights), None
        needs_all_rows = is_pairwise(self.estimator)
        if rows is not None:
            # Counts, not copies: those could fall on both sides of the member's own split.
            counts = np.bincount(rows, minlength=len(self.data))
            if weights is not None or counts.max() > 1 or needs_all_rows:
                weights = counts * (1.0 if weights is None else weights)
            else:
                return np.sort(rows), None
        if weights is None or weights.all() or needs_all_rows:
            return None, weights
        rows = np.flatnonzero(weights)
        return rows, weights[rows]

    def _unweighted_rows(
        self, rows: np.ndarray | None, weights: np.ndarray | None
    ) -> np.ndarray | None:
        if weights is None:
            return rows
        rows = self.data.present if rows is None else rows
        rows = rows[weights[rows] > 0]
        if np.ptp(weights[rows]) > 0:
            raise ValueError(
                f"{type(self.estimator).__name__} takes no sample_weight. Bagging can "
                "use the weights instead, as the chances of drawing the rows."
            )
        return rows

    def _params(
        self,
        rows: np.ndarray | None,
        weights: np.ndarray | None,
        features: np.ndarray | None,
    ) -> dict[str, object]:
        params = {
            name: take(value, rows) if _is_by_row(value, len(self.data)) else value
            for name, value in self.fit_params.items()
        }
        if weights is not None:
            params["sample_weight"] = weights * np.asarray(
                params.get("sample_weight", 1)
            )
        elif rows is not None and not routing_is_on():
            params |= _copies_as_groups(self.estimator, rows)
        if (given := self.data.validation) is not None:
            params |= {"X_val": take(given.X, None, features), "y_val": given.labels}
            if given.weights is not None:
                params["sample_weight_val"] = given.weights
        return params


def _with_placeholders(sample: MemberRows, missed: np.ndarray) -> MemberRows:
    """Add a row of weight 0 for each missed class. Any row will do, so it is the first."""
    rows = np.arange(len(sample.y)) if sample.rows is None else sample.rows
    weights = np.ones(len(rows)) if sample.weights is None else sample.weights
    return MemberRows(
        np.concatenate([rows, np.full(len(missed), rows[0])]),
        np.concatenate([sample.y, missed]),
        np.concatenate([weights, np.zeros(len(missed))]),
    )


def _tree_offset(
    estimator: BaseEstimator, y: np.ndarray, weights: np.ndarray | None
) -> np.ndarray | None:
    """Return the mean of targets so far from 0 that a tree must be grown without it.

    scikit-learn's trees take a variance as E[y²] - E[y]², which then cancels.
    """
    is_tree = type(estimator) in (DecisionTreeRegressor, ExtraTreeRegressor)
    if not is_tree or estimator.criterion == "poisson":
        return None
    present = y if weights is None else y[weights > 0]
    mean, spread = present.mean(axis=0), np.ptp(present, axis=0)
    return mean if ((spread > 0) & (np.abs(mean) > 1e4 * spread)).any() else None


def _copies_as_groups(estimator: BaseEstimator, rows: np.ndarray) -> dict[str, object]:
    """Keep copies of a row on one side of the splits of a pipeline's last step."""
    is_ours = isinstance(estimator, Pipeline) and isinstance(estimator[-1], Estimator)
    takes_groups = is_ours and has_fit_parameter(estimator[-1], "groups")
    if takes_groups and np.bincount(rows).max() > 1:
        return {f"{estimator.steps[-1][0]}__groups": rows}
    return {}


def _is_by_row(value: object, n_rows: int) -> bool:
    if isinstance(value, list | tuple):
        return len(value) == n_rows
    return getattr(value, "shape", ())[:1] == (n_rows,)
