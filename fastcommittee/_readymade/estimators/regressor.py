"""The ready-made committee for numbers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from ..._base.answers import by_quantile, intervals, numbers, row_by_row
from ..._base.checks import constraints as allow
from ..._base.checks.weights import limited
from ..._base.data.compact_rows import CompactRows
from ..._base.data.training_data import TrainingData
from ..._base.estimator import documented
from ..._base.losses import REGRESSION_LOSSES
from ..._base.stored import expect
from ..._base.types import (
    ColumnChoice,
    CrossValidation,
    MonotonicConstraints,
    RandomStateLike,
    RowIndex,
    Scorer,
    TableLike,
)
from ..._base.warning import warn
from ..._ensembles.disagreement import spread
from ..._tables.encoder import encoding_of
from ..._tables.encodings.target_means import number_targets
from ..._tables.schema import Columns
from ..._tables.targets import ParsedTargets
from ..derived.parents import table_of
from ..encoded import EncodedTable
from ..explaining.scales import NumberScale
from ..families import Families
from ..problem import Problem
from ..scoring.metrics import warn_of_better_loss
from ..target_units import TREATMENTS, Course, TargetUnits, check_targets, learn_units
from ..training import TrainedCommittee
from ..trend import Trend, course_of
from ..uncertainty.newcomers import cohorts_of
from ..uncertainty.noise import Noise, learn_noise
from ..uncertainty.residuals import check_ends, piled_ends
from .base import ReadyCommittee
from .parameters import ATTRIBUTES, PARAMETERS


class Forecast(NamedTuple):
    """Encoded rows of one cohort, with their predictions and s(x) in standard units."""

    rows: CompactRows
    noise: Noise
    means: np.ndarray
    sizes: np.ndarray


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class CommitteeRegressor(ParsedTargets, ReadyCommittee):
    """Networks, trees and linear members for a raw table, with deviations and intervals.

    It needs no scaling, encoding or tuning.

    Parameters
    ----------
    %(parameters)s
    loss : str, default="squared_error"
        What the members train and stop on, and the blend minimises. "absolute_error"
        predicts the median, and it and "huber" resist wild targets. "poisson" is for
        counts, "gamma" for positive amounts, and "tweedie" for amounts that are often 0.
        "squared_log_error" is the squared error of log(1 + y).
    power : float, default=1.5
        Of ``loss="tweedie"``, from 1 (Poisson) to 2 (Gamma).

    Attributes
    ----------
    oof_prediction_ : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        Each training row's prediction by the members that held it out. NaN for a row
        that none did, as are most rows of a long table unless ``cv`` is given.
        Of a table in shards it has only the held-out rows.
    oof_score_ : float
        Their score by ``scoring``, or else their R². Each fold is scored where the other
        folds would have stopped it.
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

    _constraints: ClassVar = {
        "loss": allow.one_of(*TREATMENTS),
        "power": allow.number(1, 2, "[]"),
    }

    _units_: TargetUnits
    _noises_: list[Noise]  # for each cohort
    _ends_: np.ndarray  # the floors and the ceilings of the targets, in their own units

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        cv: CrossValidation | str = "auto",
        hidden_layer_sizes: int | Sequence[int] | str = "auto",
        max_iter: int | str = "auto",
        max_time: float | None = None,
        categorical_features: ColumnChoice = "auto",
        n_jobs: int | None = -1,
        random_state: RandomStateLike = None,
        verbose: int | str = "auto",
        time_feature: str | int | None = None,
        text_features: ColumnChoice = "auto",
        families: Families = "auto",
        effort: str = "balanced",
        monotonic_cst: MonotonicConstraints = None,
        loss: str = "squared_error",
        power: float = 1.5,
        scoring: str | Scorer | None = None,
        max_rows: int | str = "auto",
    ) -> None:
        self.n_estimators = n_estimators
        self.cv = cv
        self.hidden_layer_sizes = hidden_layer_sizes
        self.max_iter = max_iter
        self.max_time = max_time
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.time_feature = time_feature
        self.text_features = text_features
        self.families = families
        self.effort = effort
        self.monotonic_cst = monotonic_cst
        self.loss = loss
        self.power = power
        self.scoring = scoring
        self.max_rows = max_rows

    def _code_targets(self, y: np.ndarray, name: str) -> np.ndarray:
        y = super()._code_targets(y, name)
        check_targets(y, name, self.loss, self.power)
        return y

    def _note_training_data(self, data: TrainingData) -> None:
        super()._note_training_data(data)
        weights = None if data.weights is None else data.relative_weights
        self._units_ = learn_units(data.y, weights, self.loss)
        warn_of_better_loss(self.scoring, self.loss)

    def _encoder_targets(
        self, data: TrainingData, like: TrainingData | None = None
    ) -> np.ndarray:
        reach = TREATMENTS[self.loss].reach
        y = self._units_.standard(data.y).clip(-reach, reach)
        if like is None:
            return number_targets(y)
        return number_targets(y, self._units_.standard(like.y).clip(-reach, reach))

    def _standard(self, data: TrainingData, trend: Trend | None) -> TrainingData:
        given = (
            None if data.validation is None else self._standard(data.validation, trend)
        )
        y = self._units_.standard(data.y, course_of(trend, table_of(data.X)))
        return replace(data, y=y, validation=given)

    def _problem(self, encoded: EncodedTable) -> Problem:
        data, trend = encoded.data, encoded.trend
        if trend is not None:  # which may be most of the targets' spread
            course = trend.course(table_of(data.X))
            units = learn_units(data.y, data.weights, self.loss, course)
            self._units_ = replace(self._units_, centre=units.centre, scale=units.scale)
        name = TREATMENTS[self.loss].member_loss
        loss = REGRESSION_LOSSES[name](self.power)
        data = loss.tamed(self._standard(data, trend))
        loss = loss.adapted(data.y[:, 0], limited(data.relative_weights))
        problem = encoded.problem(data, name, float(loss.parameter))
        return replace(problem, units=self._units_)

    def _learn_uncertainty(
        self, trained: TrainedCommittee, seed: int, seconds: float
    ) -> None:
        blend, each = self._model_.blend, seconds / len(trained.cohorts)
        sources = self._model_.encoding.sources
        self._noises_ = [
            learn_noise(
                blend, trained.problem, cohort, sources, seed, each, self.n_jobs
            )
            for cohort in trained.cohorts
        ]
        self._ends_ = piled_ends(trained.data.y)

    def _course(self, table: Columns, rows: RowIndex = slice(None)) -> Course:
        return course_of(self._model_.trend, table, rows)

    def _predictions(
        self, scores: np.ndarray, table: Columns, rows: RowIndex = slice(None)
    ) -> np.ndarray:
        means = self._model_.blend.loss.inverse_link(scores)
        return _flat(self._units_.predictions(means, self._course(table, rows)))

    def _raw_scale(self) -> NumberScale:
        return NumberScale(self._units_, self._model_.blend.loss, self._model_.trend)

    @property
    def _n_scores(self) -> int:
        return self._n_targets_

    def _in_user_units(self, answers: np.ndarray, table: Columns) -> np.ndarray:
        return _flat(self._units_.restored(answers, self._course(table)))

    def _disagreement(self, answers: np.ndarray, table: Columns) -> np.ndarray:
        return spread(self._units_.restored(answers, self._course(table)))

    def _check_stored(self) -> None:
        super()._check_stored()
        is_own = self._model_.blend.loss_name in REGRESSION_LOSSES
        expect(is_own, "its loss is for other targets")
        self._units_.check_stored(self._n_targets_)
        check_ends(self._ends_, self._n_targets_)
        expect(len(self._noises_) == 1 + len(self._keys_), "a cohort has no noise")
        for noise in self._noises_:
            noise.check_stored(encoding_of(self.encoder_).width, self._n_targets_)

    def _from_forecasts(
        self, columns: Columns, answer: Callable[[Forecast], np.ndarray]
    ) -> tuple[np.ndarray, int]:
        """Gather what a function answers for the rows of each cohort, in their order.

        Also return the fewest held-out rows that any of the answers rests on.
        """
        model = self._model_

        def answer_block(noise: Noise, rows: CompactRows) -> np.ndarray:
            scores = model.scores(rows)
            means = model.blend.loss.inverse_link(scores)
            return answer(Forecast(rows, noise, means, noise.size(rows, scores)))

        cohorts, parts, counts = cohorts_of(self._keys_, columns), [], []
        for cohort, noise in enumerate(self._noises_):
            if len(own := np.flatnonzero(cohorts == cohort)):
                some = columns if len(own) == columns.n_rows else columns.take(own)
                parts += model.map_blocks(
                    partial(answer_block, noise), some, self.n_jobs
                )
                counts.append(noise.residuals.n_scores)
        answers = np.concatenate(parts)
        answers[np.argsort(cohorts, kind="stable")] = answers.copy()
        return answers, min(counts)

    def _within_ends(self, values: np.ndarray, columns: Columns) -> np.ndarray:
        """Restore rows x quantiles x targets, none beyond a floor or a ceiling."""
        restored = self._units_.predictions(
            values.swapaxes(0, 1), self._course(columns)
        )
        return _flat(np.clip(restored, *self._ends_).swapaxes(0, 1))

    def _normal(self, columns: Columns) -> np.ndarray:
        """Return the predictive mean and deviation, in standard units."""

        def moments(forecast: Forecast) -> np.ndarray:
            rows, noise, means, sizes = forecast
            family = self._model_.blend.first_family
            among = self._model_.answers(family, rows).var(axis=0)
            return np.stack([means, np.sqrt(among + noise.variance * sizes**2)], axis=1)

        return self._from_forecasts(columns, moments)[0].swapaxes(0, 1)

    @row_by_row(numbers)
    def predict(
        self, X: TableLike, return_std: bool = False
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """Predict numbers: the families' blend, and not below 0 if no target was.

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
        columns = self._read(X)
        if not return_std:
            return self._as_output(self._predict(columns), X)
        (mean, std), course = self._normal(columns), self._course(columns)
        std = _flat(std * self._units_.slopes(mean, course))
        mean = _flat(self._units_.predictions(mean, course))
        return self._as_output(mean, X), self._as_output(std, X)

    @row_by_row(intervals)
    def predict_interval(
        self, X: TableLike, coverage: float = 0.9
    ) -> tuple[np.ndarray, np.ndarray]:
        """Predict conformal intervals, from the out-of-fold residuals.

        They are wider where the noise is and for a new customer or other entity, and
        lopsided if the noise is skewed. The coverage holds on average over rows like
        the training rows, and is close but not proven.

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

        def interval(forecast: Forecast) -> np.ndarray:
            residuals = forecast.noise.residuals
            return residuals.interval(forecast.means, forecast.sizes, coverage)

        columns = self._read(X)
        ends, n_scores = self._from_forecasts(columns, interval)
        if np.isinf(ends).any():
            warn(
                f"{n_scores} held-out rows are too few to bound coverage="
                f"{coverage}, so the intervals are endless. Lower the coverage.",
            )
        ends = self._within_ends(ends, columns)
        return self._as_output(ends[:, 0], X), self._as_output(ends[:, 1], X)

    @row_by_row(by_quantile)
    def predict_quantiles(self, X: TableLike, quantiles: ArrayLike) -> np.ndarray:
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

        def chosen(forecast: Forecast) -> np.ndarray:
            residuals = forecast.noise.residuals
            return residuals.quantiles(forecast.means, forecast.sizes, levels)

        columns = self._read(X)
        values, n_scores = self._from_forecasts(columns, chosen)
        if (np.minimum(levels, 1 - levels) * (n_scores + 1) < 1 - 1e-9).any():
            warn(
                f"{n_scores} held-out rows are too few to tell the most extreme of "
                "these quantiles, which are therefore too close to the median.",
            )
        return self._as_output(self._within_ends(values, columns), X)

    def log_likelihood(self, X: TableLike, y: ArrayLike) -> np.ndarray:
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
            In the units of y, and summed over the outputs. Under "squared_log_error" it
            is log(1 + y) that is normal.
        """
        self._check_row_order(X=X, y=y)
        columns = self._read(X)
        (mean, std), course = self._normal(columns), self._course(columns)
        y, blend = super()._code_targets(self._check_y(y, "y"), "y"), self._model_.blend
        trained_on = "squared_log_error" if self._units_.takes_log else blend.loss_name
        check_targets(y, "y", trained_on, blend.loss_parameter)
        check_consistent_length(mean, y)
        standard = self._units_.standard(y, course)
        z, slopes = (standard - mean) / std, self._units_.slopes(standard, course)
        logs = -(z**2 + np.log(2 * np.pi)) / 2 - np.log(std * slopes)
        return self._as_output(logs.sum(axis=1), X)


def _flat(values: np.ndarray) -> np.ndarray:
    """Drop the last axis if there is only one output."""
    return values[..., 0] if values.shape[-1] == 1 else values
