"""The ready-made committee for numbers."""

import warnings
from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import constraints as allow
from .._base.arguments import check_range
from .._base.estimator import documented
from .._base.validation import as_output, check_numbers
from .._ensembles.disagreement import spread
from .._networks.mlp_regressor import MLPRegressor
from .._networks.settings import Layers
from .._tables.target_means import number_targets
from .base import ATTRIBUTES, PARAMETERS, OutOfFold, ReadyCommittee
from .noise import learn_noise
from .settings import NUMBER_STYLES
from .training import Workshop


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class CommitteeRegressor(RegressorMixin, ReadyCommittee):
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
    ) -> None:
        self._keep_parameters(locals())

    def _check_targets(self, y: Any, n_rows: int, name: str) -> np.ndarray:
        y = super()._check_targets(y, n_rows, name)
        if y.dtype.kind in "mM":
            raise ValueError(f"{name} holds dates or durations. Convert it to numbers.")
        y = check_numbers(y)
        check_range(y, name)
        return y

    def _learn_targets(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        columns = y.reshape(len(y), -1)
        # From the first row, so that a constant's mean is exact.
        self._centre_ = columns[0] + np.average(columns - columns[0], 0, weights)
        deviations = np.sqrt(np.average((columns - self._centre_) ** 2, 0, weights))
        # Nearly weightless rows must stay within reach of float32 too.
        deviations = np.maximum(deviations, 1e-6 * np.ptp(columns, axis=0))
        self._scale_ = np.where(deviations > 0, deviations, np.finfo(np.float32).tiny)
        return number_targets(y)

    def _standard(self, y: np.ndarray) -> np.ndarray:
        """Return y in standard units, as rows x outputs."""
        y = y.reshape(len(y), -1)
        if y.shape[1] != len(self._centre_):
            raise ValueError(
                f"The targets have {y.shape[1]} columns, but the model has "
                f"{len(self._centre_)} outputs."
            )
        return (y - self._centre_) / self._scale_

    def _member_targets(self, y: np.ndarray) -> np.ndarray:
        return _flat(self._standard(y))

    def _template(self) -> MLPRegressor:
        return MLPRegressor()

    def _train_members(self, shop: Workshop, seed: int, deadline: float) -> None:
        """Give the members the user's units, and keep their last layers as trained.

        In float32 a member cannot tell 1.7e9 from 1.7e9 + 1, but the committee can.
        """
        super()._train_members(shop, seed, deadline)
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

    def _learn_uncertainty(
        self, held: OutOfFold, seed: int, deadline: float
    ) -> np.ndarray:
        residuals = self._standard(held.y) - held.mean
        columns = np.flatnonzero(~self.encoder_._bins())
        self._noise_ = learn_noise(
            held, residuals, columns, seed, deadline, self.n_jobs
        )
        predictions = self._answers(held.mean)
        self.oof_score_ = float(
            r2_score(held.y, predictions, sample_weight=held.weights)
        )
        return predictions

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
        """Predict numbers: the mean of the members'.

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
            return as_output(self._answers(np.concatenate(means)), X)
        mean, std = self._normal(X)
        return as_output(self._answers(mean), X), as_output(
            _flat(std * self._scale_), X
        )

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
        bounds = self._noise_.bounds(coverage)
        if np.isinf(bounds).any():
            warnings.warn(
                f"{len(self._noise_.scores)} held-out rows are too few to bound "
                f"coverage={coverage}, so the intervals are endless. Lower the coverage.",
                stacklevel=2,
            )
        low, high = (as_output(self._answers(mean + end * size), X) for end in bounds)
        return low, high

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
        z = (self._standard(self._check_targets(y, len(mean), "y")) - mean) / std
        logs = -(z**2 + np.log(2 * np.pi)) / 2 - np.log(std * self._scale_)
        return as_output(logs.sum(axis=1), X)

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
        return as_output(np.concatenate(blocks), X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _flat(values: np.ndarray) -> np.ndarray:
    """Drop the last axis if there is only one output."""
    return values[..., 0] if values.shape[-1] == 1 else values
