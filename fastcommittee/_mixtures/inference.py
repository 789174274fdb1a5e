"""What a fitted mixture says of rows whose targets it has seen."""

from abc import abstractmethod
from typing import Any

import numpy as np

from .._base.checks import constraints as allow
from .._base.checks.validation import as_output, mean_weight
from .._base.data.training_data import TrainingData
from .criteria import Criteria
from .doubts import Training
from .fitted import FittedMixture
from .report import Report, check_summarisable
from .rows import Rows
from .summary import MixtureSummary


class MixtureInference(FittedMixture):
    """Posteriors, likelihoods, criteria and standard errors."""

    @abstractmethod
    def _training(self) -> Training:
        """Return how the mixture was fitted."""

    @abstractmethod
    def _output_names(self) -> list[Any]:
        """Name an expert's outputs."""

    def apply(self, X: Any, y: Any = None) -> np.ndarray:
        """Return each row's most probable expert.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        y : array-like, default=None
            Their targets. With them the posteriors choose, and without them the gates
            alone, which if constant give every row to the same expert.

        Returns
        -------
        experts : ndarray of shape (n_samples,)
            Numbered from 0, as the leaves are from left to right.
        """
        mixture = self._fitted
        if y is None:
            X = self._features(X)
            return self._by_blocks(lambda rows: mixture.log_gates(rows).argmax(0), X)
        data = self._examples(X, y)
        return self._by_blocks(
            lambda rows: rows.by_row(mixture.log_joint(rows).argmax(0)), data.X, data.y
        )

    def posterior_proba(self, X: Any, y: Any) -> np.ndarray:
        """Return the chance that each expert made each target, having seen it.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        y : array-like
            Their targets.

        Returns
        -------
        posteriors : ndarray of shape (n_samples, n_leaves)
            Each row sums to 1. The rows of a group have the same.
        """
        data = self._examples(X, y)
        posteriors = self._by_blocks(self._mixture_.posteriors, data.X, data.y)
        return as_output(posteriors, data.X)

    def log_likelihood(self, X: Any, y: Any) -> np.ndarray:
        """Return log p(y | x): the log of a density in y's units, or of a probability.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        y : array-like
            Their targets.

        Returns
        -------
        log_likelihood : ndarray of shape (n_samples,)
            Always in float64, and without the penalties. A group's value is divided
            evenly among its rows.
        """
        data = self._examples(X, y)
        values = self._by_blocks(self._mixture_.log_likelihoods, data.X, data.y)
        return values - self._units_.log_scale

    def bic(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the Bayesian information criterion, -2 log L + n_parameters_ log N.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as.

        Returns
        -------
        bic : float
            Lower is better.
        """
        return self._criteria(*self._judged(X, y, sample_weight)).bic

    def aic(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Akaike's information criterion, -2 log L + 2 n_parameters_.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as.

        Returns
        -------
        aic : float
            Lower is better.
        """
        return self._criteria(*self._judged(X, y, sample_weight)).aic

    def icl(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the integrated completed likelihood: BIC, plus a cost for overlap.

        It is `bic` with each row's, or group's, likelihood under its most probable expert
        alone. So it favours experts that divide the rows clearly.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as.

        Returns
        -------
        icl : float
            Lower is better.
        """
        return self._criteria(*self._judged(X, y, sample_weight)).icl

    def summary(
        self, X: Any, y: Any, sample_weight: Any = None, *, coverage: float = 0.95
    ) -> MixtureSummary:
        """Return the coefficients of linear experts and gates, with standard errors.

        The errors come from the observed information of the mixture's likelihood. Gates
        and classes are log-odds against the first, and dispersions are on the log scale.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as.
        coverage : float, default=0.95
            That of the confidence intervals.

        Returns
        -------
        summary : MixtureSummary
            It prints the estimates, tests and intervals, the experts' shares and the
            criteria. ``to_frame()`` gives the table, and ``warnings`` lists each reason
            not to trust the errors.
        """
        check_summarisable(self._fitted)
        allow.SHARE.check(coverage, "coverage")
        rows, unit = self._judged(X, y, sample_weight)
        columns = self._column_names() if self._names is None else self._names.tolist()
        names = columns, self._output_names()
        report = Report(self._mixture_, self._units_, self._training(), *names)
        return report.summary(rows, unit, self._criteria(rows, unit), float(coverage))

    def _judged(self, X: Any, y: Any, sample_weight: Any) -> tuple[Rows, float]:
        return self._standardised(self._examples(X, y, sample_weight))

    def _standardised(self, data: TrainingData) -> tuple[Rows, float]:
        """Return the rows that count, with weights of mean 1, and their mean weight."""
        X, y, weights, unit = weighted_rows(data)
        return self._units_.rows(X, y, weights, unit), unit

    def _criteria(self, rows: Rows, unit: float) -> Criteria:
        log_scale = self._units_.log_scale
        return Criteria.of(self._mixture_, rows, unit, log_scale, self.n_parameters_)


def weighted_rows(
    data: TrainingData,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Return X and y of the rows that count, their weights over the mean, and that mean."""
    if data.weights is not None and not data.weights.all():
        data = data.take(data.present)
    weights = np.ones(len(data)) if data.weights is None else data.weights
    unit = mean_weight(weights)
    return data.X, data.y, weights / unit, unit
