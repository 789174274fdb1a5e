"""What the two mixture estimators share: their fit, and all that concerns the gates."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils import Tags

from .._base.answers import by_member, one_place, row_by_row
from .._base.checks import constraints as allow
from .._base.checks.frames import in_memory
from .._base.checks.validation import as_output
from .._base.data.training_data import TrainingData
from .._base.estimator import Estimator, documented, fitting
from .._base.stored import Sometimes, expect
from .._base.types import TableLike
from .._tables.sources.table import Table
from .._tables.targets import check_table_target
from . import checks, reading
from .families import ExpertFamily
from .families.base import Spread
from .fitting.planning import MixtureSettings
from .fitting.starts import read_posteriors
from .fitting.training import StreamState, TrainedMixture, train_batch, train_mixture
from .inference.criteria import Criteria, measure_criteria
from .inference.summary import MixtureSummary, check_summarisable, summarise_mixture
from .inference.text import MixtureWriter
from .model import MixtureModel
from .parameters import (
    CONSTRAINTS,
    CRITERION_ARGUMENTS,
    settings_of,
)


class BaseMixture(Estimator):
    """A tree of gates over experts. A subclass says what the experts predict."""

    _constraints: ClassVar = CONSTRAINTS

    _layout_: reading.InputLayout
    _model_: MixtureModel
    _stream_: StreamState
    objective_curve_: np.ndarray
    restart_objectives_: np.ndarray
    restart_collapsed_: np.ndarray
    validation_loss_curve_: np.ndarray | None
    best_iteration_: int | None
    n_iter_: int
    solver_: str
    converged_: bool
    stop_reason_: str
    selection_: Sometimes[dict[str, np.ndarray]]

    @abstractmethod
    def _family(self) -> ExpertFamily:
        """Return the family that the parameters ask for."""

    @abstractmethod
    def _n_outputs(self) -> int:
        """Return the number of an expert's outputs."""

    @abstractmethod
    def _output_names(self) -> Sequence[object]:
        """Name an expert's outputs."""

    def _spread(self) -> Spread:
        """Return the limits on the experts' dispersions, if they have any."""
        return Spread()

    @fitting
    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        init_posteriors: ArrayLike | None = None,
        X_val: TableLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Fit the mixture from several starts, and keep the best.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or, for a regressor, (n_samples, n_outputs)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Whole numbers say how many rows each row counts as. Any others are relative.
        init_posteriors : array-like, default=None
            Each row's share in each expert, of shape (n_samples, n_leaves), or each
            row's expert. It is then the only start, and the experts keep its order.
        X_val, y_val, sample_weight_val : array-like, default=None
            Validation rows. Each restart then stops when its loss on them no longer
            falls and goes back to its best iteration, and they choose the restart.

        Returns
        -------
        self : object
            The estimator.
        """
        self._forget()
        data = self._training_data(X, y, sample_weight, X_val, y_val, sample_weight_val)
        settings = self._settings()
        checks.check_first_rows(data, settings, y, y_val)
        start = None
        if init_posteriors is not None:
            self._check_row_order(X=X, init_posteriors=init_posteriors)
            start = read_posteriors(init_posteriors, data, settings.branching)
        self._adopt(train_mixture(data, settings, start))
        return self

    def _partial_fit(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> Self:
        data = self._training_data(X, y, sample_weight)
        settings = self._settings()
        if self.__sklearn_is_fitted__():
            checks.check_examples(data, y, self._model_, settings.column_names)
            trained = train_batch(data, settings, self._model_, self._stream_)
        else:
            checks.check_first_rows(data, settings, y)
            trained = train_batch(data, settings)
        self._adopt(trained)
        return self

    def _settings(self) -> MixtureSettings:
        return settings_of(
            self, self._layout_, self._family(), self._spread(), self._n_outputs()
        )

    def _adopt(self, trained: TrainedMixture) -> None:
        """Set the fitted attributes. A stream's curve goes on from the earlier one."""
        self._model_ = trained.model
        self._stream_ = trained.stream
        earlier = getattr(self, "objective_curve_", [])
        self.objective_curve_ = np.append(earlier, trained.objective_curve)
        self.restart_objectives_ = trained.restart_objectives
        self.restart_collapsed_ = trained.restart_collapsed
        self.validation_loss_curve_ = trained.validation_loss_curve
        self.best_iteration_ = trained.best_iteration
        self.n_iter_ = len(self.objective_curve_)
        self.solver_ = trained.solver
        self.stop_reason_ = trained.model.estimation.stop_reason
        self.converged_ = self.stop_reason_ == "converged"
        if trained.selection is not None:
            self.selection_ = trained.selection

    @property
    def coef_(self) -> np.ndarray:
        """The coefficients of linear experts."""
        coef, _ = self._expert_weights()
        return coef[..., : len(self._model_.units.roles.own)]

    @property
    def shared_coef_(self) -> np.ndarray:
        """The coefficients that all the linear experts share."""
        coef, _ = self._expert_weights()
        return coef[0, ..., len(self._model_.units.roles.own) :]

    @property
    def intercept_(self) -> np.ndarray:
        """The intercepts of linear experts."""
        return self._expert_weights()[1]

    @property
    def gate_coef_(self) -> np.ndarray:
        """The coefficients of each branch's score."""
        coef, _ = self._fitted.gate_weights()
        return coef if coef.size else np.zeros((len(coef), self.n_features_in_))

    @property
    def gate_intercept_(self) -> np.ndarray:
        """The intercept of each branch's score."""
        return self._fitted.gate_weights()[1]

    @property
    def input_names_(self) -> dict[str, np.ndarray]:
        """The names along the last axis of ``coef_``, ``shared_coef_`` and ``gate_coef_``."""
        roles, names = self._fitted.units.roles, self._shown_names()
        places = {"expert": roles.own, "shared": roles.shared, "gate": roles.gates}
        return {part: names[own] for part, own in places.items()}

    @property
    def n_experts_(self) -> int:
        """The number of experts, after any search and any removals."""
        return self._fitted.mixture.tree.n_leaves

    @property
    def n_parameters_(self) -> int:
        """The number of free parameters."""
        return self._fitted.n_parameters

    def _no_gates(self) -> np.ndarray:
        return np.empty((0, self.n_experts_))

    def _no_answers(self) -> np.ndarray:
        return by_member(self, self.n_experts_)

    @row_by_row(_no_gates)
    def gate_proba(self, X: TableLike) -> np.ndarray:
        """Return each expert's weight: the product of the gates on its path.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        weights : ndarray of shape (n_samples, n_leaves)
            Each row sums to 1.
        """
        rows = self._features(X)
        return as_output(self._model_.gate_probabilities(rows), rows)

    def apply(self, X: TableLike, y: ArrayLike | None = None) -> np.ndarray:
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
        if y is None:
            return self._apply_gates(X)
        data = self._examples(X, y)
        return self._model_.best_experts(data.X, data.y)

    @row_by_row(one_place)
    def _apply_gates(self, X: TableLike) -> np.ndarray:
        return self._fitted.best_experts(self._features(X))

    def posterior_proba(self, X: TableLike, y: ArrayLike) -> np.ndarray:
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
        return as_output(self._model_.posteriors(data.X, data.y), data.X)

    def log_likelihood(self, X: TableLike, y: ArrayLike) -> np.ndarray:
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
        return self._model_.log_likelihoods(data.X, data.y)

    @documented(rows=CRITERION_ARGUMENTS)
    def bic(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the Bayesian information criterion, -2 log L + n_parameters_ log N.

        Parameters
        ----------
        %(rows)s

        Returns
        -------
        bic : float
            Lower is better.
        """
        return self._criteria(X, y, sample_weight).bic

    @documented(rows=CRITERION_ARGUMENTS)
    def aic(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return Akaike's information criterion, -2 log L + 2 n_parameters_.

        Parameters
        ----------
        %(rows)s

        Returns
        -------
        aic : float
            Lower is better.
        """
        return self._criteria(X, y, sample_weight).aic

    @documented(rows=CRITERION_ARGUMENTS)
    def icl(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the integrated completed likelihood: BIC, plus a cost for overlap.

        It is `bic` with each row's, or group's, likelihood under its most probable expert
        alone. So it favours experts that divide the rows clearly.

        Parameters
        ----------
        %(rows)s

        Returns
        -------
        icl : float
            Lower is better.
        """
        return self._criteria(X, y, sample_weight).icl

    @documented(rows=CRITERION_ARGUMENTS)
    def summary(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        coverage: float = 0.95,
    ) -> MixtureSummary:
        """Return the coefficients of linear experts and gates, with standard errors.

        The errors come from the observed information of the mixture's likelihood. Gates
        and classes are log-odds against the first, and dispersions are on the log scale.

        Parameters
        ----------
        %(rows)s
        coverage : float, default=0.95
            That of the confidence intervals.

        Returns
        -------
        summary : MixtureSummary
            It prints the estimates, tests and intervals, the experts' shares and the
            criteria. ``to_frame()`` gives the table, and ``warnings`` lists each reason
            not to trust the errors.
        """
        model = self._fitted
        check_summarisable(model.mixture)
        allow.SHARE.check(coverage, "coverage")
        data = self._examples(X, y, sample_weight, keeps_odd_rows=False)
        rows = model.units.standardise(data)
        columns = self._shown_names().tolist()
        return summarise_mixture(
            model, rows, columns, self._output_names(), float(coverage)
        )

    def export_text(
        self, *, feature_names: Sequence[str] | None = None, digits: int = 4
    ) -> str:
        """Return the tree of gates and experts as text, in the user's units.

        Parameters
        ----------
        feature_names : sequence of str, default=None
            A name for each column of X. By default the fitted ones, or x0, x1, ...
        digits : int, default=4
            The significant digits of each number.

        Returns
        -------
        text : str
            A line for each branch, with its score or its constant weight, and under
            each leaf its expert.
        """
        model = self._fitted
        allow.integer(1, 17).check(digits, "digits")
        if feature_names is None:
            feature_names = self._text_names()
        if isinstance(feature_names, str) or len(feature_names) != self.n_features_in_:
            raise ValueError(f"feature_names must list {self.n_features_in_} names.")
        columns = self._layout_.names(list(feature_names))
        return MixtureWriter(model, columns, self._output_names(), digits).text()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model_")

    @property
    def _fitted(self) -> MixtureModel:
        self._check_fitted()
        return self._model_

    def _check_X(self, X: TableLike, *, reset: bool) -> Table:
        return reading.dense_table(self, X, reset)

    def _checked(
        self,
        X: TableLike,
        y: ArrayLike,
        weights: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        suffix: str = "",
        keeps_odd_rows: bool = False,
    ) -> TrainingData:
        """Read X once the weights are known, since absent rows have no say in its layout."""
        data = super()._checked(X, y, weights, groups, suffix, keeps_odd_rows)
        if hasattr(self, "_layout_"):
            inputs = reading.read_X(self, self._layout_, X, data.X)
        else:
            self._layout_, inputs = reading.learn_X(self, X, data.X, data.weights)
        return replace(data, X=inputs)

    def _check_y(self, y: ArrayLike, name: str) -> np.ndarray:
        return check_table_target(self, y, name)

    def _features(self, X: TableLike) -> np.ndarray:
        """Check rows to predict."""
        roles = self._fitted.units.roles
        if isinstance(X, np.ndarray) and self._layout_.takes_as_it_is(self, X):
            rows = X
        else:
            table = self._check_X(X, reset=False)
            means = self._model_.units.inputs.centres
            rows = reading.read_X(self, self._layout_, X, table, means)
        if roles.trials is not None:
            checks.check_trials(rows, roles, self._input_names())
        return rows

    def _examples(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        keeps_odd_rows: bool = True,
    ) -> TrainingData:
        """Check rows and targets to judge the model on."""
        model, X, y = self._fitted, in_memory(X), in_memory(y)
        self._check_row_order(X=X, y=y)  # while y still has its index
        flat = np.ravel(y) if np.shape(y)[1:] == (1,) else y
        data = self._checked(X, flat, sample_weight, keeps_odd_rows=keeps_odd_rows)
        data = self._coded(data, "y")
        checks.check_examples(data, y, model, self._input_names())
        return data

    def _criteria(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> Criteria:
        data = self._examples(X, y, sample_weight, keeps_odd_rows=False)
        return measure_criteria(self._model_, self._model_.units.standardise(data))

    def _expert_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the model's, without an axis for the outputs if they are one number."""
        if len(self._fitted.mixture.layers) > 1:
            raise AttributeError("Only linear experts have coef_ and intercept_.")
        coef, intercept = self._model_.expert_weights()
        if self._n_outputs() == 1 and not is_classifier(self):
            return coef[:, 0], intercept[:, 0]
        return coef, intercept

    def _input_names(self) -> np.ndarray:
        return reading.input_names(self, self._layout_)

    def _shown_names(self) -> np.ndarray:
        """Name the inputs as `_input_names` does, but an array's columns x0, x1, ...."""
        if reading.column_names(self) is None:
            return np.array(self._layout_.names(self._text_names()), object)
        return self._input_names()

    def _text_names(self) -> list[str]:
        numbered = [f"x{i}" for i in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", numbered))

    def _check_stored(self) -> None:
        super()._check_stored()
        model = self._model_
        self._layout_.check_stored(self.n_features_in_)
        model.check_stored(len(self._layout_.inputs), self._n_outputs())
        expect(
            model.family.is_relative == is_classifier(self),
            "the experts are of another family",
        )
        self._stream_.check_stored(model.mixture)
