"""Other libraries' estimators as members: each is cloned and fitted on its own rows."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._base.data.plan import Member, Selection
from .._base.data.training_data import TrainingData, take
from .._base.estimator import Estimator
from .._base.models.model import Model
from .._base.parallel.tasks import Progress, blas_libraries, run_with_joblib
from .._base.trainer import Trainer
from .._base.types import Rows
from .foreign import ForeignModel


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
        routing = get_routing_for_object(estimator) if routing_is_on() else None
        if isinstance(routing, MetadataRouter):
            return bool(routing.consumes("fit", ["sample_weight"]))
        return has_fit_parameter(estimator, "sample_weight")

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
        # Members on threads set and restore this limit out of order; this one ends it.
        with (
            blas_libraries().limit(limits=1),
            Progress(len(plan), "member", verbose) as progress,
        ):
            fit_one = Adapter._fit_one
            fitted = run_with_joblib(fit_one, self, plan, n_jobs, progress, lambda _: 1)
        return [ForeignModel(estimator, self.data.classes) for estimator in fitted]

    def _fit_one(self, member: Member, progress: Progress) -> BaseEstimator:
        selection = member.select()
        rows, weights = self._rows_and_weights(selection)
        X, y = take(self.data.X, rows, selection.features), take(self.data.labels, rows)
        params = self._params(rows, weights, selection.features)
        unfitted = seeded(self.estimator, member.seed)
        # BLAS rounds differently on more threads, and workers get fewer than one job does.
        with blas_libraries().limit(limits=1):
            if (offset := _tree_offset(unfitted, y)) is None:
                fitted = self._fit_or_constant(unfitted, X, y, params)
            else:
                fitted = unfitted.fit(X, y - offset, **params)
                fitted.tree_.value[..., 0] += offset
        progress.advance(1)
        return fitted

    def _rows_and_weights(
        self, selection: Selection
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Return the rows, or None for all, and their weights, or None for equal ones."""
        weights, rows = selection.row_weights(self.data.weights), selection.rows
        if not self.takes_weights(self.estimator):
            return self._unweighted_rows(rows, weights), None
        if rows is not None:
            # Counts, not copies: those could fall on both sides of the member's own split.
            counts = np.bincount(rows, minlength=len(self.data))
            if weights is not None or counts.max() > 1 or self._needs_all_rows():
                weights = counts * (1.0 if weights is None else weights)
            else:
                return np.sort(rows), None
        if weights is None or weights.all() or self._needs_all_rows():
            return None, weights
        rows = np.flatnonzero(weights)
        return rows, weights[rows]

    def _needs_all_rows(self) -> bool:
        """Tell whether X is a square matrix of distances or kernel values."""
        return has_tags(self.estimator) and get_tags(self.estimator).input_tags.pairwise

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

    def _fit_or_constant(
        self, member: BaseEstimator, X: Rows, y: np.ndarray, params: dict[str, object]
    ) -> BaseEstimator:
        for name, weights in class_weight_dicts(member).items():
            # scikit-learn refuses a weight for a class that the draw has missed.
            missed = set(np.setdiff1d(self.data.labels, y).tolist())
            kept = {k: w for k, w in weights.items() if k not in missed}
            member.set_params(**{name: kept})
        try:
            member.fit(X, y, **params)
        except ValueError:
            # Many classifiers refuse a draw that happens to hold a single class.
            if not (
                is_classifier(member)
                and len(np.unique(y)) == 1 < len(np.unique(self.data.y))
            ):
                raise
            return DummyClassifier().fit(X, y)
        return member


def has_tags(member: object) -> bool:
    """Tell whether a parameter, which may be anything, is an estimator with tags."""
    return hasattr(member, "__sklearn_tags__") and not isinstance(member, type)


def routing_is_on() -> bool:
    """Tell whether the user has turned scikit-learn's metadata routing on."""
    return get_config()["enable_metadata_routing"]


def class_weight_dicts(estimator: BaseEstimator) -> dict[str, Mapping[object, float]]:
    """Find each ``class_weight`` that is a dict, nested ones too, by its parameter's name."""
    return {
        name: value
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "class_weight" and isinstance(value, Mapping)
    }


def _tree_offset(estimator: BaseEstimator, y: np.ndarray) -> np.ndarray | None:
    """Return the mean of targets so far from 0 that a tree must be grown without it.

    scikit-learn's trees take a variance as E[y²] - E[y]², which then cancels.
    """
    is_tree = type(estimator) in (DecisionTreeRegressor, ExtraTreeRegressor)
    if not is_tree or estimator.criterion == "poisson":
        return None
    mean, spread = y.mean(axis=0), np.ptp(y, axis=0)
    return mean if ((spread > 0) & (np.abs(mean) > 1e4 * spread)).any() else None


def _copies_as_groups(estimator: BaseEstimator, rows: np.ndarray) -> dict[str, object]:
    """Keep copies of a row on one side of the splits of a pipeline's last step."""
    is_ours = isinstance(estimator, Pipeline) and isinstance(estimator[-1], Estimator)
    takes_groups = is_ours and has_fit_parameter(estimator[-1], "groups")
    if takes_groups and np.bincount(rows).max() > 1:
        return {f"{estimator.steps[-1][0]}__groups": rows}
    return {}


def seeded(estimator: BaseEstimator, seed: int) -> BaseEstimator:
    """Clone an estimator, with this seed as every ``random_state`` in it."""
    member = clone(estimator)
    names = [k for k in member.get_params() if k.split("__")[-1] == "random_state"]
    seeds = {name: (seed + i) % 2**31 for i, name in enumerate(sorted(names))}
    return member.set_params(**seeds) if seeds else member


def _is_by_row(value: object, n_rows: int) -> bool:
    if isinstance(value, list | tuple):
        return len(value) == n_rows
    return getattr(value, "shape", ())[:1] == (n_rows,)
