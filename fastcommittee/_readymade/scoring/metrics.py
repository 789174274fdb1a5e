"""scikit-learn's scorers, applied to what the held-out rows have already been answered."""

import inspect
import math
import threading
import warnings
from collections.abc import Iterable, Sized
from typing import NamedTuple, NoReturn, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

from ..._base.checks.constraints import ParameterError
from ..._base.checks.views import without_views
from ..._base.checks.weights import limited
from ..._base.data.training_data import TrainingData, take_rows
from ..._base.losses.outliers import weighted_quantile
from ..._base.types import Scorer, TableLike
from ..._base.warning import warn

OWN_NAME = "score"  # of a scorer that the user made, as in cross_validate
TRIAL_ROWS = 200
LARGEST_WEIGHT = 2.0**100  # so that a metric's sums are finite

# The filters of warnings belong to the process. Of two threads that changed them at once,
# the later would restore the other's for good.
_CHANGING_FILTERS = threading.RLock()

OF_THE_LABEL_ONE = "precision", "recall", "f1", "jaccard", "average_precision"
OF_PROBABILITIES = "roc_auc", "average_precision", "neg_log_loss"
# The first is the score of an estimator that was given no `scoring`.
FOR_TWO_CLASSES = (
    "accuracy",
    "balanced_accuracy",
    "precision",
    "recall",
    "f1",
    *OF_PROBABILITIES,
)
FOR_MORE_CLASSES = "accuracy", "balanced_accuracy", "f1_macro", "neg_log_loss"
FOR_NUMBERS = "r2", "neg_root_mean_squared_error", "neg_mean_absolute_error"

# The metrics that a regressor's loss suits better than the squared error. The first is its own.
METRICS_OF_LOSS = {
    "absolute_error": (
        "neg_mean_absolute_error",
        "neg_median_absolute_error",
        "d2_absolute_error_score",
    ),
    "poisson": ("neg_mean_poisson_deviance",),
    "gamma": ("neg_mean_gamma_deviance",),
    "squared_log_error": (
        "neg_root_mean_squared_log_error",
        "neg_mean_squared_log_error",
    ),
}


class Answered(NamedTuple):
    """Rows, their targets and what a model said of them. Classes are given by their codes.

    ``X`` has the user's own rows if a scorer of the user's may read them, and else is None.
    """

    X: TableLike | None
    y: np.ndarray
    weights: np.ndarray | None
    predicted: np.ndarray
    probabilities: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Answered":
        """Return some of the rows."""
        return Answered(
            rows_of(self.X, rows),
            self.y[rows],
            take_rows(self.weights, rows),
            self.predicted[rows],
            take_rows(self.probabilities, rows),
        )

    def with_every_class(self) -> "Answered":
        """Add a row of weight 0 for each class that has none, as the log loss asks."""
        assert self.probabilities is not None
        absent = np.setdiff1d(np.arange(self.probabilities.shape[1]), self.y)
        if not len(absent):
            return self
        n_rows = len(self.y)
        more = self.take(np.append(np.arange(n_rows), np.zeros_like(absent)))
        weights = np.ones(n_rows) if self.weights is None else self.weights
        return more._replace(
            y=np.append(self.y, absent), weights=np.pad(weights, (0, len(absent)))
        )

    def by_constants(self, data: TrainingData) -> list["Answered"]:
        """Return the rows as the likeliest constants would answer them."""
        if not data.n_classes:
            targets = data.y.reshape(len(data), -1).T
            means = np.average(targets, 1, data.relative_weights)
            medians = [weighted_quantile(y, data.weights, 0.5) for y in targets]
            return [
                self._replace(predicted=np.full(self.predicted.shape, constant))
                for constant in (means, medians)
            ]
        totals = np.bincount(data.y, data.relative_weights, data.n_classes)
        shares = np.tile(totals / totals.sum(), (len(self.y), 1))
        commonest, rarest = np.argsort(-totals, kind="stable")[[0, -1]]
        return [
            self._replace(predicted=np.full(len(self.y), code), probabilities=shares)
            for code in (commonest, rarest)
        ]


def rows_of(X: TableLike | None, rows: np.ndarray) -> TableLike | None:
    """Take rows of a table that is in the user's own form."""
    if nw.dependencies.is_into_dataframe(X):
        return nw.from_native(without_views(X), eager_only=True)[rows].to_native()
    return take_rows(X, rows)


class StandIn(BaseEstimator):
    """What a scorer gets for the model. It repeats the answers of the held-out rows."""

    def fit(self, X: object, y: object) -> NoReturn:
        """Refuse. Without this method, ``check_is_fitted`` would see no estimator."""
        raise ValueError("A scorer cannot fit the model that it is given.")

    def __sklearn_is_fitted__(self) -> bool:
        return True


class StandInRegressor(RegressorMixin, StandIn):
    """The stand-in for numbers."""

    def __init__(self, answered: Answered) -> None:
        self.answered = answered

    def predict(self, X: Sized) -> np.ndarray:
        """Return the numbers."""
        return _for_all_rows(self.answered.predicted, X)


class StandInClassifier(ClassifierMixin, StandIn):
    """The stand-in for classes. It notes whether it was asked for labels."""

    def __init__(self, answered: Answered, labels: np.ndarray) -> None:
        self.answered, self.labels = answered, labels
        self.classes_, self.gave_labels = labels, False

    def predict(self, X: Sized) -> np.ndarray:
        """Return the labels."""
        self.gave_labels = True
        return _for_all_rows(self.labels[self.answered.predicted], X)

    def predict_proba(self, X: Sized) -> np.ndarray:
        """Return the probabilities."""
        assert self.answered.probabilities is not None
        return _for_all_rows(self.answered.probabilities, X)

    def predict_log_proba(self, X: Sized) -> np.ndarray:
        """Return their logarithms."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


def _for_all_rows(answers: np.ndarray, X: Sized) -> np.ndarray:
    if len(X) != len(answers):
        raise ValueError("A scorer can ask only about the very rows that it is given.")
    return answers.copy()


class Metric(NamedTuple):
    """A scorer and its name. ``labels`` are what it sees for the classes, if there are any."""

    name: str
    scorer: Scorer
    labels: np.ndarray | None
    reads_labels: bool = False
    takes_weights: bool = True

    @classmethod
    def named(cls, name: str, classes: np.ndarray | None) -> Self:
        """Return one of scikit-learn's, which take the label 1 for the positive class."""
        if classes is None:
            return cls(name, get_scorer(name), None)
        labels = np.arange(len(classes))
        needs_one = len(classes) == 2 and name in OF_THE_LABEL_ONE
        if classes.dtype.kind in "iuf" and (1 in classes or not needs_one):
            labels = classes  # which a metric may take for numbers
        elif len(classes) == 2:
            labels += 1 - positive_place(classes)
        return cls(name, get_scorer(name), labels)

    @property
    def is_own(self) -> bool:
        """Whether the user made it."""
        return self.name == OWN_NAME

    def score(self, answered: Answered) -> float:
        """Return the score, or NaN if it is not defined on these rows."""
        if self.name == "neg_log_loss":
            answered = answered.with_every_class()
        try:
            return self.ask(answered)[0]
        except (ArithmeticError, ValueError):
            return math.nan

    def ask(self, answered: Answered) -> tuple[float, bool]:
        """Call the scorer, and also tell whether it asked for labels."""
        X, y, weights = answered.X, answered.y, answered.weights
        if self.labels is None:
            model = StandInRegressor(answered)
        else:
            model, y = StandInClassifier(answered, self.labels), self.labels[y]
        is_weighted = weights is not None and self.takes_weights
        options = {"sample_weight": weights} if is_weighted else {}
        with _CHANGING_FILTERS, warnings.catch_warnings():
            # Constants and trial thresholds leave classes out, of which metrics warn.
            warnings.filterwarnings("ignore", module="sklearn")
            score = self.scorer(model, y if X is None else X, y, **options)
        return float(score), getattr(model, "gave_labels", False)


def positive_place(classes: np.ndarray) -> int:
    """Of two classes, return the place of the label 1 as scikit-learn does, or else the last."""
    return 0 if classes[:1].tolist() == [1] else 1


def usual_metrics(classes: np.ndarray | None, loss: str | None) -> list[Metric]:
    """Return the metrics of a task. A regressor has a ``loss``, and no classes."""
    names: Iterable[str]
    if classes is None:
        names = dict.fromkeys(FOR_NUMBERS + METRICS_OF_LOSS.get(loss or "", ())[:1])
    else:
        names = FOR_TWO_CLASSES if len(classes) == 2 else FOR_MORE_CLASSES
    return [Metric.named(name, classes) for name in names]


def chosen_metric(scoring: str | Scorer, data: TrainingData, X: TableLike) -> Metric:
    """Resolve ``scoring``, and try it on made-up answers so that no training is lost to it."""
    if not isinstance(scoring, str):
        takes_weights = not _declines_weights(scoring)
        metric = Metric(OWN_NAME, scoring, data.classes, takes_weights=takes_weights)
    elif scoring in get_scorer_names():
        metric = Metric.named(scoring, data.classes)
    else:
        raise ParameterError(
            f"scoring={scoring!r} is not a scorer's name. scikit-learn's "
            "get_scorer_names() lists them, and its make_scorer makes one of a function."
        )
    rows = np.arange(len(data))
    if data.n_classes:
        rows = np.union1d(rows[:TRIAL_ROWS], np.unique(data.y, return_index=True)[1])
    trial = answered_rows(data, rows, X if metric.is_own else None, data.y[rows])
    answered = trial.by_constants(data)[0]
    if data.n_classes:  # with every label, as precision needs
        answered = answered._replace(predicted=trial.predicted)
    try:
        _, reads_labels = metric.ask(answered)
    except (ArithmeticError, AttributeError, TypeError, ValueError) as error:
        cause = str(error).replace(StandInRegressor.__name__, "A regressor").rstrip(".")
        cause = cause.replace(StandInClassifier.__name__, "CommitteeClassifier")
        if isinstance(error, TypeError) and "sample_weight" in cause:
            cause += ". With weights, which a rare class gets in shards, it must take sample_weight"
        elif inspect.isfunction(scoring):
            cause += ". It gets (model, X, y), so wrap a metric in make_scorer"
        raise ParameterError(
            f"scoring={scoring!r} cannot score these targets: {cause}."
        ) from error
    return metric._replace(reads_labels=reads_labels)


def _declines_weights(scorer: Scorer) -> bool:
    """Tell whether the user has said ``set_score_request(sample_weight=False)``."""
    if not get_config()["enable_metadata_routing"]:
        return False
    routing = get_routing_for_object(scorer)
    is_consumer = isinstance(routing, MetadataRequest)
    return is_consumer and routing.score.requests.get("sample_weight") is False


def answered_rows(
    data: TrainingData, rows: np.ndarray, X: TableLike | None, predicted: np.ndarray
) -> Answered:
    """Gather some of the data's rows. X has all the rows that the user gave."""
    given = data.given_rows(rows)
    weights = None
    if data.weights is not None:  # of the user's size, as a total cost needs
        size = np.clip(data.weights.max(), 1 / LARGEST_WEIGHT, LARGEST_WEIGHT)
        weights = size * limited(data.relative_weights[rows])
    return Answered(rows_of(X, given), data.y[rows], weights, predicted)


def constant_scores(
    metrics: list[Metric], held: Answered, data: TrainingData
) -> dict[str, float]:
    """Return, for each metric, the best score that a constant gets on the held-out rows."""
    constants, best = held.by_constants(data), {}
    for metric in metrics:
        # The constant classifiers differ only in their labels.
        are_alike = data.n_classes and metric.name in OF_PROBABILITIES
        tried = constants[:1] if are_alike else constants
        best[metric.name] = float(np.fmax.reduce([metric.score(one) for one in tried]))
    return best


def warn_of_better_loss(scoring: object, loss: str) -> None:
    """Say so if a regressor trains on the squared error, and is judged by another loss."""
    if loss != "squared_error" or not isinstance(scoring, str):
        return
    for better, names in METRICS_OF_LOSS.items():
        if scoring in names:
            warn(
                f"scoring={scoring!r} only measures the committee, which still minimises "
                f"the squared error. To train for that metric, set loss={better!r}."
            )
