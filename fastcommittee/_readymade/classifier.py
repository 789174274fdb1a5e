"""The ready-made committee for classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np

from .._base.checks import constraints as allow
from .._base.checks.validation import as_output
from .._base.checks.weights import limited
from .._base.data.training_data import TrainingData
from .._base.estimator import documented
from .._base.losses.log_loss import LogLoss
from .._base.models.attributions import Attributions
from .._base.stored import expect, expect_array, record
from .._base.targets import ClassTargets, class_weights, loss_weights
from .._base.types import (
    ClassWeight,
    ColumnChoice,
    CrossValidation,
    MonotonicConstraints,
    RandomStateLike,
    TableLike,
)
from .._base.warning import warn
from .._ensembles.disagreement import mutual_information
from .._tables.encodings.target_means import class_targets
from .._tables.schema import Columns
from .base import ReadyCommittee
from .docs import ATTRIBUTES, PARAMETERS
from .encoded import EncodedTable
from .problem import Problem
from .selection.out_of_fold import OutOfFold
from .training import TrainedCommittee
from .uncertainty.calibration import Calibration, calibrate, logs_of
from .uncertainty.conformal import equally_weighted, parts_left_out
from .uncertainty.entities import EntityKey
from .uncertainty.newcomers import Cohort, cohorts_of


@record
class NewLevels(NamedTuple):
    """A second calibration, for the rows whose level of a key training did not have."""

    key: EntityKey
    calibration: Calibration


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
    oof_score_ : float
        Their accuracy. Each fold is scored where the other folds would have stopped it.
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

    _calibration_: Calibration
    _new_levels_: list[NewLevels]
    # For each cohort, the sorted out-of-fold probabilities of the true classes.
    _conformity_scores_: list[np.ndarray] | None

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
        verbose: int = 0,
        time_feature: str | int | None = None,
        text_features: ColumnChoice = "auto",
        families: Sequence[str] | str = "auto",
        effort: str = "balanced",
        monotonic_cst: MonotonicConstraints = None,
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

    def _encoder_targets(self, data: TrainingData) -> np.ndarray:
        return class_targets(data.y)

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
        self._new_levels_, self._conformity_scores_ = [], []
        for cohort in trained.cohorts:
            probabilities = self._predictions(cohort.held.scores)
            codes = problem.data.y[cohort.held.rows]
            if (key := self._key_to_calibrate(cohort, problem)) is not None:
                weights = cohort.weights(problem.data)
                again = calibrate(logs_of(probabilities), codes, weights, seed)
                self._new_levels_.append(NewLevels(key, again))
                probabilities = again.of_probabilities(probabilities)
            own = probabilities[np.arange(len(codes)), codes]
            scores = equally_weighted(own, cohort.weights(trained.data))
            self._conformity_scores_.append(scores)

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

    def _explain_newcomers(self, values: np.ndarray, columns: Columns) -> None:
        for (key, calibration), rows in self._newcomers(columns):
            before = super()._predict(columns.take(rows))
            change = calibration.of_probabilities(before) - before
            place = columns.schema.fields[key.field].place
            values[rows, place] += change[:, -self._n_scores :]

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

    def _predictions(self, scores: np.ndarray) -> np.ndarray:
        return self._calibration_.apply(LogLoss(len(self.classes_)).logits(scores))

    def _attributions(self, scores: Attributions) -> Attributions:
        power, offsets = self._calibration_
        values, base, totals = scores.linear(LogLoss(len(self.classes_)).logits)
        logits = Attributions(
            power * values, power * base + offsets, power * totals + offsets
        )
        return logits.softmax().linear(lambda array: array[..., -self._n_scores :])

    def _score_of(self, data: TrainingData, held: OutOfFold) -> float:
        hits = self._predictions(held.scores).argmax(axis=1) == data.y[held.rows]
        weights = limited(data.relative_weights[held.rows])
        return float(np.average(hits, weights=weights))

    @property
    def _n_scores(self) -> int:
        return 1 if len(self.classes_) == 2 else len(self.classes_)

    def _in_user_units(self, answers: np.ndarray) -> np.ndarray:
        return answers

    def _disagreement(self, answers: np.ndarray) -> np.ndarray:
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
        if (by_cohort := self._conformity_scores_) is not None:
            expect(len(by_cohort) == 1 + len(self._keys_), "a cohort has no scores")
            for scores in by_cohort:
                expect_array(scores, "conformity scores", "f", None)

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

    def predict(self, X: TableLike) -> np.ndarray:
        """Predict the likeliest class.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The labels.
        """
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    def predict_set(self, X: TableLike, coverage: float = 0.9) -> np.ndarray:
        """Predict conformal sets: the classes that cannot be ruled out.

        A set holds the likeliest class, and every other whose probability is as high as
        the true class's was on that share of the out-of-fold rows. The coverage holds on
        average over rows like the training rows, and is close but not proven.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.
        coverage : float, default=0.9
            The least share of the sets that should hold the true class.

        Returns
        -------
        sets : ndarray of bool, of shape (n_samples, n_classes)
            In the order of ``classes_``. No set is empty.
        """
        allow.SHARE.check(coverage, "coverage")
        columns = self._read(X)
        if (by_cohort := self._conformity_scores_) is None:
            raise ValueError(
                "This model was fitted by a release without predict_set, and did not keep "
                "the scores that it needs. Fit it again."
            )
        probabilities = self._predict(columns)
        cohorts, least = cohorts_of(self._keys_, columns), np.zeros(len(by_cohort))
        for cohort in np.unique(cohorts):
            scores = by_cohort[cohort]
            if n_left_out := parts_left_out(len(scores), coverage):
                least[cohort] = scores[n_left_out - 1]
            else:
                warn(
                    f"{len(scores)} held-out rows are too few to bound coverage="
                    f"{coverage}, so the sets hold every class. Lower the coverage.",
                )
        thresholds = np.minimum(least[cohorts], probabilities.max(axis=1))
        return probabilities >= thresholds[:, np.newaxis]
