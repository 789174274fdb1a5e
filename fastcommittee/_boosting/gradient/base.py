"""What the classifier and the regressor of gradient boosting share."""

import math
import time
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..._base.checks import constraints as allow
from ..._base.checks.frames import in_memory
from ..._base.checks.monotonic import MONOTONIC, monotonic_signs
from ..._base.checks.weights import limited
from ..._base.data.folds import hold_out, make_folds
from ..._base.data.training_data import TrainingData
from ..._base.estimator import Estimator, fitting, own_seed
from ..._base.explanation import Explanation, explanation_of, fitted_names
from ..._base.losses import LOSSES, Loss
from ..._base.losses.outliers import normal_scores
from ..._base.models.model import Explaining
from ..._base.parallel.tasks import Progress, count_workers
from ..._base.stored import expect, expect_count
from ..._base.types import Split, TableLike
from ..._core.boosting.levels import MAX_DEPTH
from ..._tables.columns.field import ReadOptions
from ..._tables.encoder import CATEGORICAL_FEATURES
from ..._tables.encodings.binning import MAX_VALUE_BINS, bin_matrix
from ..._tables.encodings.features import learn_features, reread_features
from ..._tables.explaining import explained_cells, parsed_in_matrix
from ..._tables.sources.matching import find_fitted_columns, match_table
from ..._tables.sources.table import Table
from ..._tables.targets import check_table_target
from ..._trees.boosted.level_growth import Growth
from .booster import (
    BinnedColumns,
    Boosted,
    BoostedTargets,
    BoostingJob,
    BoostingSettings,
    boost,
    boost_targets,
)
from .inputs import MAX_LEVELS, TreeInputs
from .validation import N_FOLDS, Validation

# With fewer, the held-out loss is mostly noise.
AUTO_STOPPING_ROWS, AUTO_STOPPING_GROUPS = 100, 10

# Trees that were grown under other values of these cannot be added to.
FIXED_BY_FIRST_FIT = (
    "loss",
    "quantile",
    "power",
    "growth",
    "max_depth",
    "max_bins",
    "categorical_features",
    "text_features",
    "monotonic_cst",
)


class BoostedTrees(Estimator):
    """Gradient boosting, for the targets and the loss that a subclass supplies."""

    _constraints: ClassVar = {
        "learning_rate": allow.POSITIVE,
        "max_iter": allow.integer(1),
        "growth": allow.one_of("symmetric", "depthwise"),
        "max_depth": allow.integer(1, MAX_DEPTH),
        "min_samples_leaf": allow.integer(1),
        "l2_regularization": allow.NOT_NEGATIVE,
        "subsample": allow.number(0, 1, "(]"),
        "max_features": allow.number(0, 1, "(]"),
        "max_bins": allow.integer(2, MAX_VALUE_BINS),
        "categorical_features": CATEGORICAL_FEATURES,
        "text_features": CATEGORICAL_FEATURES,
        "monotonic_cst": MONOTONIC,
        "early_stopping": allow.one_of("auto") | allow.BOOLEAN,
        "validation_fraction": allow.SHARE,
        "n_iter_no_change": allow.PATIENCE,
        "max_time": allow.NONE | allow.POSITIVE,
        "warm_start": allow.BOOLEAN,
        "n_jobs": allow.N_JOBS,
        "random_state": allow.RANDOM_STATE,
        "verbose": allow.VERBOSE,
    }
    _drops_odd_rows = True
    _lowers_heavy_weights = True

    stop_reason_: str
    _inputs_: TreeInputs
    _model_: Boosted | BoostedTargets
    _seed_: int
    _fixed_: dict[str, str]

    @abstractmethod
    def _loss_parameter(self) -> float:
        """Return the number that the loss is made from."""

    def _weighted(self, data: TrainingData) -> TrainingData:
        """Return the data with the weights that the loss gives its rows."""
        return data

    @property
    @abstractmethod
    def _n_outputs(self) -> int:
        """The number of raw scores of a row."""

    @property
    def _loss(self) -> Loss:
        """The loss that was trained on."""
        return self._model_.parts[0].loss

    @fitting
    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: TableLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            It may have missing values, categories, dates and text.
        y : array-like of shape (n_samples,), or (n_samples, n_outputs) for regression
        sample_weight : array-like of shape (n_samples,), default=None
            Only their ratios matter. A row of weight 0 is left out.
        X_val, y_val, sample_weight_val : array-like, default=None
            Rows to stop on, in place of a share of X.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group stay on one side of every internal split.

        Returns
        -------
        self
        """
        deadline = time.monotonic() + (self.max_time or math.inf)
        model = self._model_to_continue()
        data = self._training_data(
            X, y, sample_weight, X_val, y_val, sample_weight_val, groups
        )
        self._check_targets(data)
        n_threads = count_workers(self.n_jobs)
        data = self._new_loss().tamed(self._weighted(data))
        columns, read, split = self._binned(data, n_threads)
        validation = Validation(
            partial(make_folds, read, read.present, N_FOLDS, self._seed_, adapts=True),
            may_pool=data.validation is None,
        )
        if data.validation is not None:
            data = data.joined_targets(data.validation)
        settings = self._settings(has_held_rows=len(split[1]) > 0)
        n_rounds = self.max_iter - (0 if model is None else self.n_iter_)
        with Progress(n_rounds, "round", self.verbose) as progress:
            parts, self.stop_reason_ = boost_targets(
                BoostingJob(
                    columns, data, split, settings, progress, deadline, n_threads
                ),
                () if model is None else model.parts,
                validation.boost if self.early_stopping else boost,
            )
        self._model_ = parts[0] if len(parts) == 1 else BoostedTargets(parts)
        if not self.warm_start:  # or else later trees may need other columns
            self._inputs_ = self._inputs_.relying_on(self.feature_importances_)
        return self

    def _model_to_continue(self) -> Boosted | BoostedTargets | None:
        """Return the model of a warm start, or else begin afresh."""
        fixed = {
            name: repr(np.asarray(getattr(self, name, None), object).tolist())
            for name in FIXED_BY_FIRST_FIT
        }
        if not (self.warm_start and hasattr(self, "_model_")):
            self._forget()
            self._seed_, self._fixed_ = own_seed(self.random_state), fixed
            return None
        if changed := [name for name in fixed if fixed[name] != self._fixed_.get(name)]:
            raise ValueError(
                f"{changed[0]} has changed since the first fit, which a warm start cannot "
                "follow. Change it back, or set warm_start=False."
            )
        if self.max_iter < self.n_iter_:
            raise ValueError(
                f"max_iter={self.max_iter} must be at least the {self.n_iter_} rounds "
                "that the model has, since with warm_start=True it counts them too."
            )
        return self._model_

    def _check_X(self, X: TableLike, *, reset: bool) -> Table:
        return match_table(self, X, reset=reset)

    def _check_y(self, y: ArrayLike, name: str) -> np.ndarray:
        return check_table_target(self, y, name)

    def _new_loss(self) -> Loss:
        return LOSSES[self.loss](self._loss_parameter())

    def _for_inputs(self, data: TrainingData) -> TrainingData:
        """Return the data in a form in which no row decides a bin, a mean or a score."""
        if data.weights is not None:
            data = replace(data, weights=limited(data.weights))
        if self._new_loss().is_robust:
            data = replace(data, y=normal_scores(data.y, data.present))
        return data

    def _check_targets(self, data: TrainingData) -> None:
        loss = self._new_loss()
        loss.check_targets(data.y, "y")
        if data.validation is not None:
            loss.check_targets(data.validation.y, "y_val")

    def _binned(
        self, data: TrainingData, n_threads: int
    ) -> tuple[BinnedColumns, TrainingData, Split]:
        """Code the training rows and any given for validation, as one table.

        The data that it returns has the matrix of features, and is for making splits.
        """
        is_new, data = not hasattr(self, "_inputs_"), self._for_inputs(data)
        if is_new:
            options = ReadOptions(self.categorical_features, self.text_features)
            rows = learn_features(data, options, MAX_LEVELS)
            table = bin_matrix(rows, data.weights, self.max_bins, n_threads)
            inputs = TreeInputs(table.bins, [], rows.seen_texts, {})
            matrix, codes = rows.matrix, table.codes
        else:
            inputs = self._inputs_
            matrix = reread_features(inputs.features, data, inputs.seen_texts).matrix
            codes = inputs.bins.codes(matrix, n_threads)
        data = replace(data, X=matrix)
        split = self._split(data)
        if is_new:
            inputs = self._inputs_ = inputs.learn_means(data, split[0])
        codes = inputs.with_means(codes, matrix)
        inputs.cross_fit(codes, data, split[0], self._seed_)
        if (given := data.validation) is not None:
            more = inputs.codes(inputs.features.read(given.X).matrix, n_threads)
            codes = np.hstack([codes, more])
            split = split[0], len(data) + given.present
        # A constrained column keeps only its value, since a date's cycles rise and fall.
        signs, n_columns = self._signs(), self.n_features_in_
        codes[n_columns + np.flatnonzero(signs[n_columns:])] = 0
        return BinnedColumns(codes, inputs.is_category, signs), data, split

    def _split(self, data: TrainingData) -> Split:
        """Return the rows of X to train on and to stop on."""
        rows = data.present
        holds_out = self.early_stopping
        if holds_out == "auto":
            holds_out = data.validation is None and _can_spare_rows(data, rows)
        if not holds_out or data.validation is not None:
            return rows, rows[:0]
        return hold_out(data, rows, self.validation_fraction, self._seed_)

    def _signs(self) -> np.ndarray:
        has_no_order = self._inputs_.features.schema.has_no_order
        names = getattr(self, "feature_names_in_", None)
        signs = monotonic_signs(self.monotonic_cst, names, has_no_order)
        if signs.any() and self._n_outputs > 1 and is_classifier(self):
            raise ValueError(
                f"monotonic_cst needs two classes, but y has {self._n_outputs}: their "
                "probabilities cannot all rise together."
            )
        return signs[self._inputs_.sources]

    def _settings(self, has_held_rows: bool) -> BoostingSettings:
        growth = Growth(
            depth=int(self.max_depth),
            is_symmetric=self.growth == "symmetric",
            min_samples_leaf=int(self.min_samples_leaf),
            l2=float(self.l2_regularization),
            subsample=float(self.subsample),
            max_features=float(self.max_features),
        )
        stops = has_held_rows and self.early_stopping
        return BoostingSettings(
            loss=str(self.loss),
            loss_parameter=self._loss_parameter(),
            growth=growth,
            learning_rate=float(self.learning_rate),
            max_rounds=int(self.max_iter),
            patience=self.n_iter_no_change if stops else None,
            seed=self._seed_,
        )

    def _codes(self, X: TableLike, n_threads: int) -> np.ndarray:
        check_is_fitted(self)
        matrix = self._inputs_.features.matrix_for(self, X)
        return self._inputs_.codes(matrix, n_threads)

    def _raw_scores(self, X: TableLike) -> np.ndarray:
        n_threads = count_workers(self.n_jobs)
        codes = self._codes(X, n_threads)
        return self._model_.scores(codes, n_threads)

    def _staged_scores(self, X: TableLike) -> Iterator[np.ndarray]:
        codes = self._codes(X, count_workers(self.n_jobs))
        return self._model_.staged_scores(codes)

    def explain(self, X: TableLike) -> Explanation:
        """Share each row's raw score out among the columns, by exact Shapley values.

        The raw score is a classifier's `decision_function`. A regressor's is its
        prediction, or the log of that under the Poisson, Gamma and Tweedie losses.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        Explanation
            With several targets or more than two classes, its values have a last axis
            for those.
        """
        check_is_fitted(self)
        n_threads, sources = count_workers(self.n_jobs), self._inputs_.sources
        how = Explaining(
            sources, self.n_features_in_, np.zeros(len(sources)), n_threads
        )
        X, features = in_memory(X), self._inputs_.features
        matrix = features.matrix_for(self, X)
        codes = self._inputs_.codes(matrix, n_threads)
        values, base, _ = self._model_.contributions(codes, how)
        find = partial(find_fitted_columns, self)
        cells, places = explained_cells(X, find, bool(fitted_names(self)))
        parse = partial(parsed_in_matrix, features.schema, matrix)
        return explanation_of(self, cells, values, base, places, parse)

    @property
    def n_iter_(self) -> int:
        """The number of rounds that the model keeps."""
        check_is_fitted(self)
        return max(len(part.trees) for part in self._model_.parts)

    @property
    def loss_curve_(self) -> np.ndarray:
        """The mean loss of the training rows after each round."""
        check_is_fitted(self)
        return self._model_.curves[:, 0].copy()

    @property
    def validation_loss_curve_(self) -> np.ndarray | None:
        """The mean loss of the validation rows after each round, if there were any."""
        check_is_fitted(self)
        curve = self._model_.curves[:, 1]
        return None if np.isnan(curve).all() else curve.copy()

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the gain of all the splits."""
        check_is_fitted(self)
        sources = self._inputs_.sources
        shares = np.zeros(self.n_features_in_)
        for part in self._model_.parts:  # the targets count equally
            gains = np.bincount(sources, part.trees.gain_by_column(len(sources)))
            shares += gains / (gains.sum() or 1)
        return shares if len(self._model_.parts) == 1 else shares / (shares.sum() or 1)

    def _check_stored(self) -> None:
        super()._check_stored()
        expect_count(self._seed_, "_seed_", 0, 2**32 - 1)
        self._inputs_.check_stored(self.n_features_in_)
        self._model_.check_stored(len(self._inputs_.sources), self._n_outputs)
        is_own = self._all_constraints()["loss"].holds(self._model_.parts[0].loss_name)
        expect(is_own, "its loss is for other targets")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.input_tags.string = True
        return tags


def _can_spare_rows(data: TrainingData, rows: np.ndarray) -> bool:
    if (
        data.groups is not None
        and len(np.unique(data.groups[rows])) < AUTO_STOPPING_GROUPS
    ):
        return False
    return len(rows) - data.n_copies >= AUTO_STOPPING_ROWS
