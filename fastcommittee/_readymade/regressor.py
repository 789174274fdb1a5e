"""The ready-made committee for numbers."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import r2_score
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from .._base import constraints as allow
from .._base.arguments import check_range
from .._base.data import TrainingData, take_rows
from .._base.estimator import documented
from .._base.stored import expect_array
from .._base.targets import NumberTargets
from .._ensembles.disagreement import spread
from .._networks.members import NetworkTrainer
from .._networks.mlp_regressor import MLPRegressor
from .._networks.settings import Layers, check_layers
from .._tables.encoder import encoding_of
from .._tables.spelling import Spelling
from .._tables.target_means import number_targets
from .._tables.targets import learn_target_spellings, read_targets
from .base import ReadyCommittee
from .conformal import bounds
from .docs import ATTRIBUTES, PARAMETERS
from .noise import Noise, learn_noise
from .out_of_fold import OutOfFold
from .settings import NUMBER_STYLES


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class CommitteeRegressor(NumberTargets, ReadyCommittee):
    """A committee of networks for a raw table, with deviations and intervals.

    It needs no scaling, encoding or tuning.

    Parameters
    ----------
    %(parameters)s

    Attributes
    ----------
    oof_prediction_ : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        Each training row's prediction by the members that held it out. NaN for a row
        that none did.
    oof_score_ : float
        Their R². A little optimistic, as those rows also chose when to stop.
    %(attributes)s

    Examples
    --------
    >>> import numpy as np
    >>> from fastcommittee import CommitteeRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(size=(300, 1))
    >>> y = 1000 + 100 * X[:, 0] + rng.normal(size=300)
    >>> model = CommitteeRegressor(random_state=0).fit(X, y)
    >>> low, high = model.predict_interval([[0.5]], coverage=0.9)
    >>> bool(1045 < low[0] < 1050 < high[0] < 1055)
    True
    """

    _styles: ClassVar = NUMBER_STYLES

    _centre_: np.ndarray
    _scale_: np.ndarray
    _last_layers_: list[tuple[np.ndarray, np.ndarray]]
    _noise_: Noise
    _is_non_negative_: np.ndarray
    _spellings_: list[Spelling]

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        cv: Any = "auto",
        hidden_layer_sizes: Any = "auto",
        max_iter: int | str = "auto",
        max_time: float | None = None,
        categorical_features: Any = "auto",
        n_jobs: int | None = -1,
        random_state: Any = None,
        verbose: int = 0,
        time_feature: str | int | None = None,
        text_features: Any = "auto",
    ) -> None:
        self._keep_parameters(locals())

    def _learn_targets(self, y: np.ndarray) -> None:
        super()._learn_targets(y)
        self._spellings_ = learn_target_spellings(y)

    def _code_targets(self, y: np.ndarray, name: str) -> np.ndarray:
        if y.dtype.kind in "mM":
            raise ValueError(f"{name} holds dates or durations. Convert it to numbers.")
        y = super()._code_targets(read_targets(y, name, self._spellings_), name)
        check_range(y, name)
        return y

    def _note_training_data(self, data: TrainingData) -> None:
        super()._note_training_data(data)
        self._is_non_negative_ = data.y.reshape(len(data), -1).min(axis=0) >= 0

    def _encoder_targets(self, data: TrainingData) -> np.ndarray:
        return number_targets(data.y)

    def _learn_scale(self, data: TrainingData) -> None:
        columns, weights = data.y.reshape(len(data), -1), data.weights
        # From the first row, so that a constant's mean is exact.
        self._centre_ = columns[0] + np.average(columns - columns[0], 0, weights)
        deviations = np.sqrt(np.average((columns - self._centre_) ** 2, 0, weights))
        # Nearly weightless rows must stay within reach of float32 too.
        deviations = np.maximum(deviations, 1e-6 * np.ptp(columns, axis=0))
        self._scale_ = np.where(deviations > 0, deviations, np.finfo(np.float32).tiny)

    def _standard(self, y: np.ndarray) -> np.ndarray:
        """Return y in standard units, as rows x outputs."""
        return (y.reshape(len(y), -1) - self._centre_) / self._scale_

    def _trainer(self, data: TrainingData) -> NetworkTrainer:
        self._learn_scale(data)
        given = data.validation
        given = given and replace(given, y=self._standard(given.y))
        standard = replace(data, y=self._standard(data.y), validation=given)
        return NetworkTrainer(MLPRegressor(), standard, self.n_jobs)

    def _to_user_units(self) -> None:
        """Give the members the user's units, and keep their last layers as trained.

        In float32 a member cannot tell 1.7e9 from 1.7e9 + 1, but the committee can.
        """
        self._last_layers_ = []
        for member in self.estimators_:
            coef, intercept = member.coefs_[-1], member.intercepts_[-1]
            self._last_layers_.append((coef, intercept))
            member.coefs_[-1] = (coef * self._scale_).astype(np.float32)
            intercept = intercept * self._scale_ + self._centre_
            member.intercepts_[-1] = intercept.astype(np.float32)

    def _layers(self) -> list[Layers]:
        pairs = zip(super()._layers(), self._last_layers_, strict=True)
        return [
            ([*coefs[:-1], coef], [*intercepts[:-1], intercept])
            for (coefs, intercepts), (coef, intercept) in pairs
        ]

    def _answers(self, outputs: np.ndarray) -> np.ndarray:
        return _flat(outputs * self._scale_ + self._centre_)

    def _predictions(self, values: np.ndarray) -> np.ndarray:
        """Return the committee's own answers, which keep the sign that all targets had."""
        least = np.where(self._is_non_negative_, 0, -np.inf)
        return _flat(np.maximum(values * self._scale_ + self._centre_, least))

    def _losses(
        self, data: TrainingData, rows: np.ndarray, predictions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        y = self._standard(data.y[rows])
        is_varied = np.ptp(data.y.reshape(len(data), -1), axis=0) > 0
        losses = (y - self._standard(predictions))[:, is_varied] ** 2
        return losses.sum(axis=1), (y**2).sum(axis=1), data.relative_weights[rows]

    def _learn_uncertainty(
        self, data: TrainingData, held: OutOfFold, seed: int, seconds: float
    ) -> np.ndarray:
        self._to_user_units()
        y, weights = data.y[held.rows], take_rows(data.weights, held.rows)
        # The values, but not the bins, that some member reads.
        is_value = ~encoding_of(self.encoder_).is_bin
        is_read = np.any(
            [one.coefs_[0].any(axis=1) for one in self.estimators_], axis=0
        )
        columns = np.flatnonzero(is_value & is_read[: len(is_value)])
        residuals = self._standard(y) - held.mean
        self._noise_ = learn_noise(
            data, held, residuals, columns, seed, seconds, self.n_jobs
        )
        predictions = self._predictions(held.mean)
        self.oof_score_ = float(r2_score(y, predictions, sample_weight=weights))
        return predictions

    def _check_stored(self) -> None:
        super()._check_stored()
        n_inputs, n_outputs = encoding_of(self.encoder_).width, self._n_targets_
        for values in self._centre_, self._scale_:
            expect_array(values, "a scale of the targets", "f", n_outputs)
        expect_array(self._is_non_negative_, "_is_non_negative_", "b", n_outputs)
        for layers in self._layers():
            check_layers(layers, n_inputs, n_outputs)
        self._noise_.check_stored(n_inputs, n_outputs)

    def _moments(self, X: Any) -> np.ndarray:
        """Return the mean, the members' variance and s(x), each rows x outputs."""
        blocks = []
        for inputs, outputs in self._blocks(X):
            mean = outputs.mean(axis=0)
            blocks.append([mean, outputs.var(axis=0), self._noise_.size(inputs, mean)])
        return np.concatenate(blocks, axis=1)

    def _normal(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the predictive mean and deviation, in standard units."""
        mean, variance, size = self._moments(X)
        return mean, np.sqrt(variance + self._noise_.variance * size**2)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predict numbers: the mean of the members', and not below 0 if no target was.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.
        return_std : bool, default=False
            Whether to return the standard deviation too.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions.
        std : ndarray of the same shape
            If asked for, how far the truth is expected to be from them: the noise at
            that row and the members' disagreement, together.
        """
        if not return_std:
            means = [outputs.mean(axis=0) for _, outputs in self._blocks(X)]
            return self._as_output(self._predictions(np.concatenate(means)), X)
        mean, std = self._normal(X)
        std = _flat(std * self._scale_)
        return self._as_output(self._predictions(mean), X), self._as_output(std, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the R² of the predictions.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their targets, as numbers or spelt as in ``fit``.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights.

        Returns
        -------
        score : float
            The coefficient of determination.
        """
        check_is_fitted(self)
        return super().score(X, read_targets(y, "y", self._spellings_), sample_weight)

    def predict_interval(
        self, X: Any, coverage: float = 0.9
    ) -> tuple[np.ndarray, np.ndarray]:
        """Predict conformal intervals, from the out-of-fold residuals.

        They are wider where the noise is, and lopsided if it is skewed. The coverage
        holds on average over rows like the training rows, and is close but not proven.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.
        coverage : float, default=0.9
            The share of true values that should fall inside, for each output.

        Returns
        -------
        low, high : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The ends. With too few training rows for the coverage they are infinite.
        """
        check_is_fitted(self)
        allow.SHARE.check(coverage, "coverage")
        mean, _, size = self._moments(X)
        ends = bounds(self._noise_.conformity_scores, coverage)
        if np.isinf(ends).any():
            warnings.warn(
                f"{len(self._noise_.conformity_scores)} held-out rows are too few to bound "
                f"coverage={coverage}, so the intervals are endless. Lower the coverage.",
                stacklevel=2,
            )
        low, high = (
            self._as_output(self._predictions(mean + end * size), X) for end in ends
        )
        return low, high

    def predict_quantiles(self, X: Any, quantiles: Any) -> np.ndarray:
        """Predict quantiles of the target, from the out-of-fold residuals.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.
        quantiles : array-like of shape (n_quantiles,)
            Numbers between 0 and 1, in any order.

        Returns
        -------
        y : ndarray of shape (n_samples, n_quantiles[, n_outputs])
            A higher quantile is never below a lower one.
        """
        levels = np.atleast_1d(quantiles)
        allow.sequence_of(allow.SHARE).check(levels.tolist(), "quantiles")
        mean, _, size = self._moments(X)
        scores = self._noise_.conformity_scores
        if (np.minimum(levels, 1 - levels) * (len(scores) + 1) < 1 - 1e-9).any():
            warnings.warn(
                f"{len(scores)} held-out rows are too few to tell the most extreme of "
                "these quantiles, which are therefore too close to the median.",
                stacklevel=2,
            )
        # Weibull's method puts score i of n at i / (n + 1), as the intervals do.
        chosen = np.quantile(scores, levels, axis=0, method="weibull")
        values = mean[:, np.newaxis] + chosen * size[:, np.newaxis]
        return self._as_output(self._predictions(values), X)

    def log_likelihood(self, X: Any, y: Any) -> np.ndarray:
        """Return the log density of y under a normal with the predicted mean and deviation.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their targets.

        Returns
        -------
        log_likelihood : ndarray of shape (n_samples,)
            In the units of y, and summed over the outputs.
        """
        mean, std = self._normal(X)
        y = self._code_targets(self._check_y(y, "y"), "y")
        check_consistent_length(mean, y)
        z = (self._standard(y) - mean) / std
        logs = -(z**2 + np.log(2 * np.pi)) / 2 - np.log(std * self._scale_)
        return self._as_output(logs.sum(axis=1), X)

    def disagreement(self, X: Any) -> np.ndarray:
        """Measure how much the members differ on each row.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        spread : ndarray of shape (n_samples,)
            The standard deviation of the members' predictions; with several outputs,
            the root of the mean of their variances.
        """
        blocks = [spread(outputs * self._scale_) for _, outputs in self._blocks(X)]
        return self._as_output(np.concatenate(blocks), X)


def _flat(values: np.ndarray) -> np.ndarray:
    """Drop the last axis if there is only one output."""
    return values[..., 0] if values.shape[-1] == 1 else values
