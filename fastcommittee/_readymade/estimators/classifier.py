"""The ready-made committee for classes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import ClassVar

import numpy as np

from ..._base.answers import by_class, labels, row_by_row
from ..._base.checks import constraints as allow
from ..._base.checks.validation import as_output
from ..._base.checks.weights import limited
from ..._base.data.training_data import TrainingData
from ..._base.estimator import documented
from ..._base.losses.log_loss import LogLoss
from ..._base.stored import Sometimes, expect, expect_array
from ..._base.targets import ClassTargets, class_weights, loss_weights
from ..._base.types import (
    ClassWeight,
    ColumnChoice,
    CrossValidation,
    MonotonicConstraints,
    RandomStateLike,
    RowIndex,
    Scorer,
    TableLike,
)
from ..._base.warning import warn
from ..._ensembles.disagreement import mutual_information
from ..._tables.encodings.target_means import class_targets
from ..._tables.schema import Columns
from ..encoded import EncodedTable
from ..explaining.scales import ClassScale
from ..families import Families
from ..problem import Problem
from ..scoring.decisions import Rule, ThresholdCurve, decide, plain_rule, tune
from ..scoring.metrics import Answered, Metric
from ..training import TrainedCommittee
from ..uncertainty.calibration import Calibration, NewLevels, calibrate, logs_of
from ..uncertainty.conformal import count_scores, equally_weighted, least_score
from ..uncertainty.entities import EntityKey
from ..uncertainty.newcomers import Cohort, cohorts_of
from .base import ReadyCommittee
from .parameters import ATTRIBUTES, PARAMETERS

MAX_CLASS_SCORES = 1000  # of one class, for its sets


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class CommitteeClassifier(ClassTargets, ReadyCommittee):
    """Networks, trees and linear members for a raw table, with calibrated probabilities.

    It needs no scaling, encoding or tuning.

    Parameters
    ----------
    %(parameters)s
    class_weight : dict, "balanced" or None, default=None
        Weights the training, the stopping and the calibration, so the probabilities
        are those of the weighted classes.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    oof_prediction_ : ndarray of shape (n_samples, n_classes)
        Each training row's calibrated probabilities, from the members that held it out.
        NaN for a row that none did, as are most rows of a long table unless ``cv`` is given.
        Of a table in shards it has only the held-out rows.
    oof_score_ : float
        Their score by ``scoring``, or else their accuracy. Each fold is scored where the
        other folds would have stopped it.
    threshold_ : float
        With two classes, `predict` gives the second where its probability is above this.
        It is 0.5 unless ``scoring`` is a metric of labels. You may set it.
    decision_weights_ : ndarray of shape (n_classes,)
        Likewise for more classes: `predict` gives the largest probability times these.
    %(attributes)s

    Examples
    --------
    >>> from fastcommittee import CommitteeClassifier
    >>> X = [["red", 1.5], ["red", None], ["blue", 2.5], ["blue", 900.0]] * 10
    >>> y = ["stop", "stop", "go", "go"] * 10
    >>> CommitteeClassifier(random_state=0).fit(X, y).predict([["red", None]]).tolist()
    ['stop']
    """

    _n_class_tables = 10
    _constraints: ClassVar = {"class_weight": allow.CLASS_WEIGHT}

    threshold_: Sometimes[float]
    decision_weights_: Sometimes[np.ndarray | Sequence[float]]
    _threshold_curve_: ThresholdCurve | None
    _calibration_: Calibration
    _new_levels_: list[NewLevels]
    # For each cohort, the sorted out-of-fold probabilities of the true classes.
    _conformity_scores_: list[np.ndarray] | None
    _class_scores_: list[list[np.ndarray]] | None  # the same, for each class apart

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        cv: CrossValidation | str = "auto",
        hidden_layer_sizes: int | Sequence[int] | str = "auto",
        max_iter: int | str = "auto",
        max_time: float | None = None,
        categorical_features: ColumnChoice = "auto",
        class_weight: ClassWeight = None,
        n_jobs: int | None = -1,
        random_state: RandomStateLike = None,
        verbose: int | str = "auto",
        time_feature: str | int | None = None,
        text_features: ColumnChoice = "auto",
        families: Families = "auto",
        effort: str = "balanced",
        monotonic_cst: MonotonicConstraints = None,
        scoring: str | Scorer | None = None,
        max_rows: int | str = "auto",
    ) -> None:
        self.n_estimators = n_estimators
        self.cv = cv
        self.hidden_layer_sizes = hidden_layer_sizes
        self.max_iter = max_iter
        self.max_time = max_time
        self.categorical_features = categorical_features
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.time_feature = time_feature
        self.text_features = text_features
        self.families = families
        self.effort = effort
        self.monotonic_cst = monotonic_cst
        self.scoring = scoring
        self.max_rows = max_rows

    def _encoder_targets(
        self, data: TrainingData, like: TrainingData | None = None
    ) -> np.ndarray:
        return class_targets(data.y, None if like is None else like.y)

    def _loss_weights(self, data: TrainingData) -> np.ndarray | None:
        return loss_weights(data, class_weights(self.class_weight, data))

    def _problem(self, encoded: EncodedTable) -> Problem:
        data, given = encoded.data, encoded.data.validation
        by_class = class_weights(self.class_weight, data)
        if given is not None:
            given = replace(given, weights=loss_weights(given, by_class))
        data = replace(data, weights=loss_weights(data, by_class), validation=given)
        return encoded.problem(data, "log_loss", float(data.n_classes))

    def _learn_uncertainty(
        self, trained: TrainedCommittee, seed: int, seconds: float
    ) -> None:
        problem, held = trained.problem, trained.outcome.held
        logs = LogLoss(len(self.classes_)).log_probabilities(held.scores)
        codes = problem.data.y[held.rows]
        weights = limited(problem.data.relative_weights[held.rows])
        self._calibration_ = calibrate(logs, codes, weights, seed)
        self._new_levels_, self._conformity_scores_, self._class_scores_ = [], [], []
        for cohort in trained.cohorts:
            probabilities = self._predictions(cohort.held.scores, trained.table)
            codes = problem.data.y[cohort.held.rows]
            if (key := self._key_to_calibrate(cohort, problem)) is not None:
                weights = cohort.weights(problem.data)
                again = calibrate(logs_of(probabilities), codes, weights, seed)
                self._new_levels_.append(NewLevels(key, again))
                probabilities = again.of_probabilities(probabilities)
            own = probabilities[np.arange(len(codes)), codes]
            weights = cohort.weights(trained.data)
            self._conformity_scores_.append(equally_weighted(own, weights))
            self._class_scores_.append(
                _by_class(own, weights, codes, len(self.classes_))
            )

    def _learn_decisions(self, metric: Metric, held: Answered) -> Answered:
        held = held._replace(probabilities=held.predicted)
        rule = plain_rule(len(self.classes_))
        predicted, self._threshold_curve_ = decide(held.predicted, rule), None
        if metric.reads_labels:
            rule, predicted, self._threshold_curve_ = tune(metric, held)
        if isinstance(rule, float):
            self.threshold_ = rule
        else:
            self.decision_weights_ = rule
        return held._replace(predicted=predicted)

    def _decided(self, answered: Answered) -> Answered:
        codes = decide(answered.predicted, self._rule())
        return answered._replace(predicted=codes, probabilities=answered.predicted)

    def _rule(self) -> Rule:
        """Return the rule of `predict`, which the user may have changed."""
        if len(self.classes_) == 2:
            allow.number(0, 1, "[]").check(self.threshold_, "threshold_")
            return self.threshold_
        weights = np.asarray(self.decision_weights_, np.float64)
        if (
            weights.shape != self.classes_.shape
            or not 0 <= weights.min() <= weights.max() < np.inf
        ):
            raise ValueError(
                "decision_weights_ must hold a number from 0 up for each class."
            )
        return weights

    def _key_to_calibrate(self, cohort: Cohort, problem: Problem) -> EntityKey | None:
        """Return a key of levels. Along a number, the probabilities must not jump about."""
        if cohort.entities is None or (key := cohort.entities.key).known is not None:
            return None
        encoding = self._model_.encoding
        is_own = encoding.sources == encoding.schema.fields[key.field].place
        return None if problem.signs[is_own].any() else key

    def _predict(self, columns: Columns) -> np.ndarray:
        probabilities = super()._predict(columns)
        for (_, calibration), rows in self._newcomers(columns):
            probabilities[rows] = calibration.of_probabilities(probabilities[rows])
        return probabilities

    def _newcomers(self, columns: Columns) -> list[tuple[NewLevels, np.ndarray]]:
        """List the further calibrations that some rows need, with those rows."""
        if not self._new_levels_:
            return []
        places = cohorts_of([one.key for one in self._new_levels_], columns)
        return [
            (one, rows)
            for place, one in enumerate(self._new_levels_, 1)
            if len(rows := np.flatnonzero(places == place))
        ]

    def _predictions(
        self, scores: np.ndarray, table: Columns, rows: RowIndex = slice(None)
    ) -> np.ndarray:
        return self._calibration_.apply(LogLoss(len(self.classes_)).logits(scores))

    def _raw_scale(self) -> ClassScale:
        return ClassScale(self._calibration_, self._new_levels_)

    @property
    def _n_scores(self) -> int:
        return 1 if len(self.classes_) == 2 else len(self.classes_)

    def _in_user_units(self, answers: np.ndarray, table: Columns) -> np.ndarray:
        return answers

    def _disagreement(self, answers: np.ndarray, table: Columns) -> np.ndarray:
        return mutual_information(answers)

    def _check_stored(self) -> None:
        super()._check_stored()
        n_classes = len(self.classes_)
        expect(
            self._model_.blend.loss == LogLoss(n_classes),
            "its loss is for other targets",
        )
        expect_array(self._calibration_.offsets, "offsets", "f", n_classes)
        for key, calibration in self._new_levels_:
            key.check_stored(self._model_.encoding.schema)
            expect(key.known is None, "a calibration is for no levels")
            expect_array(calibration.offsets, "offsets", "f", n_classes)
        for by_cohort in self._conformity_scores_, self._class_scores_:
            is_whole = by_cohort is None or len(by_cohort) == 1 + len(self._keys_)
            expect(is_whole, "a cohort has no scores")
        for own in self._class_scores_ or []:
            expect(len(own) == n_classes, "a class has no scores")
        for scores in chain(self._conformity_scores_ or [], *self._class_scores_ or []):
            expect_array(scores, "conformity scores", "f", None)
        rule = "threshold_" if n_classes == 2 else "decision_weights_"
        expect(hasattr(self, rule), f"it lacks {rule}")
        self._rule()
        if self._threshold_curve_ is not None:
            expect(n_classes == 2, "it has a threshold among many classes")
            self._threshold_curve_.check_stored()

    @row_by_row(by_class)
    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Predict probabilities: the families' blend, calibrated out of fold.

        They are calibrated apart for a new customer or other entity, if a column names it.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            Each row sums to 1.
        """
        return as_output(self._predict(self._read(X)), X)

    @row_by_row(labels)
    def predict(self, X: TableLike) -> np.ndarray:
        """Predict the likeliest class, or that which suits ``scoring``.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The labels.
        """
        codes = decide(self.predict_proba(X), self._rule())
        return self.classes_[codes]

    def _no_sets(self, *_: object, **__: object) -> np.ndarray:
        return by_class(self).astype(bool)

    @row_by_row(_no_sets)
    def predict_set(
        self, X: TableLike, coverage: float = 0.9, per_class: bool = False
    ) -> np.ndarray:
        """Predict conformal sets: the classes that cannot be ruled out.

        A set holds every class whose probability is as high as the true class's was on
        that share of the out-of-fold rows, or else the likeliest. The coverage holds on
        average over rows like the training rows, and is close but not proven.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.
        coverage : float, default=0.9
            The least share of the sets that should hold the true class.
        per_class : bool, default=False
            Whether that is to hold for the rows of each class. Otherwise a rare class
            may seldom be in its sets.

        Returns
        -------
        sets : ndarray of bool, of shape (n_samples, n_classes)
            In the order of ``classes_``. No set is empty.
        """
        allow.SHARE.check(coverage, "coverage")
        allow.BOOLEAN.check(per_class, "per_class")
        columns = self._read(X)
        by_cohort = self._class_scores_
        if not per_class and self._conformity_scores_ is not None:
            by_cohort = [[scores] for scores in self._conformity_scores_]
        if by_cohort is None:
            what = "per_class" if per_class else "predict_set"
            raise ValueError(
                f"This model was fitted by a release without {what}, and did not keep the "
                "scores that it needs. Fit it again."
            )
        probabilities = self._predict(columns)
        cohorts = cohorts_of(self._keys_, columns)
        least = np.zeros((len(by_cohort), len(by_cohort[0])))
        for cohort in np.unique(cohorts):
            least[cohort] = [least_score(one, coverage) for one in by_cohort[cohort]]
            if (is_unbounded := np.isinf(least[cohort])).any():
                self._warn_of_few_rows(by_cohort[cohort], is_unbounded, coverage)
        sets = probabilities >= least[cohorts]
        empty = np.flatnonzero(~sets.any(axis=1))
        sets[empty, probabilities[empty].argmax(axis=1)] = True
        return sets

    def _warn_of_few_rows(
        self, scores: list[np.ndarray], is_unbounded: np.ndarray, coverage: float
    ) -> None:
        rows, held = f"{len(scores[0])} held-out rows", "every class"
        if len(scores) > 1:
            labels = self.classes_[is_unbounded].tolist()
            rows, held = f"The held-out rows of the classes {labels[:10]}", "them all"
        warn(
            f"{rows} are too few to bound coverage={coverage}, so the sets hold {held}. "
            "Lower the coverage."
        )


def _by_class(
    scores: np.ndarray, weights: np.ndarray, codes: np.ndarray, n_classes: int
) -> list[np.ndarray]:
    """Return the sorted conformity scores of each class, as far as it has any."""
    order = np.argsort(codes, kind="stable")
    ends = np.cumsum(np.bincount(codes, minlength=n_classes))
    by_class = []
    for own in np.split(order, ends[:-1]):
        n_scores = min(count_scores(weights[own]), MAX_CLASS_SCORES)
        kept = (
            equally_weighted(scores[own], weights[own], n_scores)
            if n_scores
            else scores[:0]
        )
        by_class.append(kept)
    return by_class
