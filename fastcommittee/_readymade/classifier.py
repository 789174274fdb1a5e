"""The ready-made committee for classes."""

import warnings
from typing import Any, ClassVar

import numpy as np

from .._base import constraints as allow
from .._base.data import TrainingData, take_rows
from .._base.estimator import documented
from .._base.stored import expect_array
from .._base.targets import ClassTargets, class_weights, loss_weights
from .._base.validation import as_output
from .._ensembles.disagreement import mutual_information
from .._networks.members import NetworkTrainer
from .._networks.mlp_classifier import MLPClassifier
from .._networks.outputs import class_probabilities
from .._tables.categories import case_twins
from .._tables.spelling import is_missing_word
from .._tables.target_means import class_targets
from .base import ATTRIBUTES, PARAMETERS, ReadyCommittee
from .calibration import Calibration, calibrate
from .out_of_fold import OutOfFold
from .settings import CLASS_STYLES


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class CommitteeClassifier(ClassTargets, ReadyCommittee):
    """A committee of networks for a raw table, with calibrated probabilities.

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
        NaN for a row that none did.
    oof_score_ : float
        Their accuracy. A little optimistic, as those rows also chose when to stop.
    %(attributes)s

    Examples
    --------
    >>> from fastcommittee import CommitteeClassifier
    >>> X = [["red", 1.5], ["red", None], ["blue", 2.5], ["blue", 900.0]] * 10
    >>> y = ["stop", "stop", "go", "go"] * 10
    >>> CommitteeClassifier(random_state=0).fit(X, y).predict([["red", None]]).tolist()
    ['stop']
    """

    _styles: ClassVar = CLASS_STYLES
    _constraints: ClassVar = {"class_weight": allow.CLASS_WEIGHT}

    _calibration_: Calibration

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        cv: Any = "auto",
        hidden_layer_sizes: Any = "auto",
        max_iter: int | str = "auto",
        max_time: float | None = None,
        categorical_features: Any = "auto",
        class_weight: Any = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    def _encoder_targets(self, data: TrainingData) -> np.ndarray:
        _warn_of_odd_labels(list(map(str, self.classes_)))
        return class_targets(data.y)

    def _trainer(self, data: TrainingData) -> NetworkTrainer:
        template = MLPClassifier(class_weight=self.class_weight)
        return NetworkTrainer(template, data, self.n_jobs)

    def _answers(self, outputs: np.ndarray) -> np.ndarray:
        return class_probabilities(outputs, len(self.classes_))

    def _learn_uncertainty(
        self, data: TrainingData, held: OutOfFold, seed: int, deadline: float
    ) -> np.ndarray:
        raw, codes = self._answers(held.mean), data.y[held.rows]
        weights = loss_weights(data, class_weights(self.class_weight, data))
        self._calibration_ = calibrate(raw, codes, take_rows(weights, held.rows), seed)
        probabilities = self._calibration_.apply(raw)
        hits = probabilities.argmax(axis=1) == codes
        weights = take_rows(data.weights, held.rows)
        self.oof_score_ = float(np.average(hits, weights=weights))
        return probabilities

    def _check_stored(self) -> None:
        super()._check_stored()
        expect_array(self._calibration_.offsets, "offsets", "f", len(self.classes_))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict probabilities: the members' mean, calibrated out of fold.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            Each row sums to 1.
        """
        blocks = [
            self._calibration_.apply(self._answers(outputs.mean(axis=0)))
            for _, outputs in self._blocks(X)
        ]
        return as_output(np.concatenate(blocks), X)

    def predict(self, X: Any) -> np.ndarray:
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

    def disagreement(self, X: Any) -> np.ndarray:
        """Measure how much the members differ on each row.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        information : ndarray of shape (n_samples,)
            The mutual information of class and member, in nats.
        """
        blocks = [mutual_information(self._answers(out)) for _, out in self._blocks(X)]
        return as_output(np.concatenate(blocks), X)


def _warn_of_odd_labels(labels: list[str]) -> None:
    """Point out classes that are more likely slips of the file than meant."""
    if twins := case_twins(labels):
        warnings.warn(
            "y has labels that differ only in letter case or outer spaces, such as "
            f"{twins}. They are kept as separate classes.",
            stacklevel=6,
        )
    meant = {"none", "unknown", "missing", "-" if "+" in labels else ""}
    if words := [
        one for one in labels if is_missing_word(one) and one.lower() not in meant
    ]:
        warnings.warn(
            f"y has the label {words[0]!r}, which is kept as a class. If it marks a missing "
            "value, drop those rows.",
            stacklevel=6,
        )
