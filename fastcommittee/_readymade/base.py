"""What the two ready-made committees share: from a raw table to members on folds."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import constraints as allow
from .._base.arguments import refuse_masked
from .._base.data import Supervised, TrainingData
from .._base.estimator import fitting, member_seeds
from .._base.folds import Split, bonds, has_copies
from .._base.frames import warn_if_reordered
from .._base.parallel import count_workers
from .._base.stored import expect, expect_members
from .._networks.members import NetworkMembers, NetworkTrainer
from .._networks.outputs import answer_outputs
from .._networks.settings import Layers
from .._tables.encoder import (
    CATEGORICAL_FEATURES,
    TableEncoder,
    describe_columns,
    encoding_of,
    fit_on_folds,
)
from .._tables.reading import Table, missing_among
from .._tables.target_means import EncoderData
from . import budget, settings, splits
from .budget import Allowance, Clock
from .doubts import warn_of_new_dates, warn_unless_useful
from .folds import Fold, screened, with_inputs, without_constants
from .out_of_fold import OutOfFold, row_size
from .settings import Sizes, Style
from .summary import FitReport, Summary, summarise
from .training import NetworkPlan, train_forward, train_on_folds

N_PERIODS = 5  # held out in turn under time_feature, unless cv is a number


class ReadyCommittee(Supervised):
    """Networks on k folds of an encoded table, each stopped on its own fold."""

    _styles: ClassVar[tuple[Style, ...]]
    _constraints: ClassVar = {
        "n_estimators": allow.N_MEMBERS | allow.one_of("auto"),
        "cv": allow.CV | allow.one_of("auto"),
        "hidden_layer_sizes": allow.one_of("auto")
        | allow.integer(1)
        | allow.sequence_of(allow.integer(1)),
        "max_iter": allow.integer(1) | allow.one_of("auto"),
        "max_time": allow.NONE | allow.POSITIVE,
        "categorical_features": CATEGORICAL_FEATURES,
        "n_jobs": allow.N_JOBS,
        "random_state": allow.RANDOM_STATE,
        "verbose": allow.VERBOSE,
        "time_feature": allow.NONE | allow.instance("a name", str) | allow.integer(0),
        "text_features": CATEGORICAL_FEATURES,
    }
    # Without this an outer cross-validation would keep its groups from the inner folds.
    __metadata_request__fit: ClassVar = {"groups": True}
    _drops_absent_rows = True

    encoder_: TableEncoder
    estimators_: list[Any]
    n_iter_: int
    stop_reason_: str
    oof_prediction_: np.ndarray
    oof_score_: float
    _date_ranges_: dict[int, tuple[float, float]]
    _report_: FitReport | None

    @abstractmethod
    def _encoder_targets(self, data: TrainingData) -> np.ndarray:
        """Return rows x standardised targets, for the encoder to learn from."""

    @abstractmethod
    def _trainer(self, data: TrainingData) -> NetworkTrainer:
        """Prepare to train networks on the encoded rows."""

    @abstractmethod
    def _learn_uncertainty(
        self, data: TrainingData, held: OutOfFold, seed: int, seconds: float
    ) -> np.ndarray:
        """Learn from the held-out rows, set ``oof_score_`` and return their predictions."""

    @abstractmethod
    def _losses(
        self, data: TrainingData, rows: np.ndarray, predictions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return these rows' losses, those of the best constant, and their weights."""

    @abstractmethod
    def _answers(self, outputs: np.ndarray) -> np.ndarray:
        """Turn the networks' outputs (... x units) into what the user is given."""

    @fitting
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        groups: Any = None,
    ) -> Self:
        """Encode the table, train the members, and learn how far to trust them.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The table as it is: text, dates, missing values and any scales are fine.
        y : array-like of shape (n_samples,), or (n_samples, n_outputs) for regression
            The targets, of which none may be missing.
        sample_weight : array-like of shape (n_samples,), default=None
            A row of weight 0 is an absent row.
        X_val, y_val, sample_weight_val : array-like, default=None
            Rows on which every member stops, in place of its own fold. The folds still
            give the out-of-fold figures.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group stay on one side of every internal split.

        Returns
        -------
        self : object
            The fitted committee.
        """
        self._forget()
        warn_if_reordered(X=X, groups=groups)
        clock, groups = Clock(self.max_time), splits.group_codes(groups)
        fold_seed, noise_seed, member_seed = member_seeds(self.random_state, 3)
        whole = self._training_data(
            X, y, sample_weight, X_val, y_val, sample_weight_val, groups
        )
        data = budget.screen_columns(
            whole, self._encoder_targets, clock.limit, fold_seed
        )
        allowance = self._allowance(data, clock)
        data = budget.sample_rows(data, allowance.n_rows, fold_seed)
        times = splits.read_times(data, self.time_feature)
        rows = self._splits(data, times, fold_seed, clock, X, y, groups)
        encoded, folds = self._encode(data, rows, allowance, clock)
        clock.end("reading and encoding")
        held = self._train(encoded, folds, times, member_seed, clock)
        clock.end("networks")
        predictions = self._learn_uncertainty(encoded, held, noise_seed, clock.left())
        clock.end("uncertainty")
        self._report(whole, data, folds, allowance, clock)
        self._keep_out_of_fold(data, held.rows, predictions)
        clock.warn_if_late()
        return self

    def _check_X(self, X: Any, *, reset: bool) -> Table:
        return Table(X)

    def _check_y(self, y: Any, name: str) -> np.ndarray:
        refuse_masked(**{name: y})
        if y is not None and (missing := missing_among(y)).any():
            raise ValueError(
                f"Input {name} contains NaN or another missing value in {missing.sum()} of "
                f"its rows, first in row {missing.argmax()}. Drop the rows that have no target."
            )
        # A full nullable column has a plain type. scikit-learn would take float.
        y = super()._check_y(np.asarray(y) if hasattr(y, "to_numpy") else y, name)
        if y.dtype == object and not any(isinstance(one, str) for one in y.flat):
            y = np.array(y.tolist())
        return y

    def _n_members(self, n_rows: int) -> int:
        is_auto = isinstance(self.n_estimators, str)
        return settings.choose_members(n_rows) if is_auto else int(self.n_estimators)

    def _sizes(self, n_rows: int) -> Sizes:
        """Choose from the data's shape whatever the user left to us."""
        sizes = settings.choose_sizes(n_rows, len(getattr(self, "classes_", ())))
        if not isinstance(self.hidden_layer_sizes, str):
            hidden = np.atleast_1d(self.hidden_layer_sizes).astype(int).tolist()
            sizes = replace(sizes, hidden_layer_sizes=tuple(hidden))
        if not isinstance(self.max_iter, str):
            sizes = replace(sizes, n_epochs=int(self.max_iter))
        return sizes

    def _allowance(self, data: TrainingData, clock: Clock) -> Allowance:
        n_rows, n_columns = len(data), len(data.X.places())
        n_bins = settings.choose_bins(n_rows, n_columns, is_classifier(self))
        return budget.allowance(clock.limit, n_columns, n_bins, self._sizes(n_rows))

    def _splits(
        self, data: TrainingData, times: Any, seed: int, clock: Clock, *given: Any
    ) -> list[Split]:
        """Resolve ``cv``. A splitter of the user's gets the ``given`` X, y and groups."""
        is_auto, is_own = isinstance(self.cv, str), isinstance(self.cv, str | Integral)
        if times is not None:
            if not is_own:
                raise allow.ParameterError(
                    "time_feature makes its own splits, so cv must be a number or 'auto'."
                )
            return splits.forward_splits(data, times, N_PERIODS if is_auto else self.cv)
        if not is_own:
            return splits.given_splits(data, self.cv, *given)
        n_folds = (
            settings.choose_folds(self._n_members(len(data))) if is_auto else self.cv
        )
        # Each fold has its own target means, so leave out those that will get no member.
        shape = len(data), len(data.X.places()), self._sizes(len(data))
        n_turns = max(budget.affordable_members(clock.limit, *shape), 1)
        n_kept = int(min(n_turns * count_workers(self.n_jobs), n_folds))
        return splits.shuffled_splits(data, int(n_folds), seed)[:n_kept]

    def _encode(
        self, data: TrainingData, rows: list[Split], allowance: Allowance, clock: Clock
    ) -> tuple[TrainingData, list[Fold]]:
        """Fit the encoder. Return the data with matrices for its tables, and the folds."""
        weights = None if data.weights is None else data.relative_weights
        targets = EncoderData(
            None,
            self._encoder_targets(data),
            weights,
            bonds(data),
            class_codes=data.strata,
        )
        self.encoder_ = TableEncoder(
            self.categorical_features,
            n_bins=allowance.n_bins,
            text_features=self.text_features,
        )
        X, ranges = fit_on_folds(
            self.encoder_,
            data.X,
            targets,
            [train for train, _ in rows],
            has_time=lambda: clock.left(budget.ENCODING_SHARE) > 0,
        )
        encoding = encoding_of(self.encoder_)
        self.n_features_in_ = encoding.n_columns
        if encoding.has_text_names:
            self.feature_names_in_ = self.encoder_.feature_names_in_
        folds = [with_inputs(split, k, encoding) for k, split in enumerate(rows)]
        if self.time_feature is not None:
            folds, ranges = [without_constants(fold, X) for fold in folds], {}
        self._date_ranges_ = ranges
        if (given := data.validation) is not None:
            parsed = encoding.read(given.X, type(self).__name__)
            given = replace(given, X=encoding.encode(parsed))
        data = replace(
            data, X=X, weights=weights, groups=targets.groups, validation=given
        )
        return data, [
            screened(fold, X, targets.y, allowance.n_inputs) for fold in folds
        ]

    def _train(
        self, data: TrainingData, folds: list[Fold], times: Any, seed: int, clock: Clock
    ) -> OutOfFold:
        """Set the members, and return what the held-out rows got from those of the folds."""
        n_rows = max(len(fold.rows) for fold in folds)
        styles = [style.for_rows(n_rows) for style in self._styles]
        plan = NetworkPlan(
            folds, self._n_members(len(data)), styles, self._sizes(n_rows), seed
        )
        train = train_on_folds
        if times is not None:
            train, plan = train_forward, replace(plan, weights=splits.recency(times))
        self.estimators_, held, self.stop_reason_ = train(
            self._trainer(data), plan, clock.for_training(), self.verbose
        )
        self.n_iter_ = max(member.n_iter_ for member in self.estimators_)
        return held

    def _report(
        self,
        whole: TrainingData,
        data: TrainingData,
        folds: list[Fold],
        allowance: Allowance,
        clock: Clock,
    ) -> None:
        n_read = len(folds[0].features)
        was_screened = n_read >= allowance.n_inputs - 1
        if was_screened or len(data) < len(whole):
            self.stop_reason_ = "max_time"
        self._report_ = FitReport(
            len(whole),
            len(data),
            data.n_copies,
            has_copies(data) and isinstance(self.cv, str | Integral),
            n_read if was_screened else None,
            clock.seconds,
        )

    def _keep_out_of_fold(
        self, data: TrainingData, rows: np.ndarray, predictions: np.ndarray
    ) -> None:
        by_row = np.full((len(data), *predictions.shape[1:]), np.nan)
        by_row[rows] = predictions
        self.oof_prediction_ = data.to_all_rows(by_row, np.nan)
        was_cut = self.stop_reason_ == "max_time"
        warn_unless_useful(*self._losses(data, rows, predictions), was_cut)

    def _members(self) -> NetworkMembers:
        return NetworkMembers(self.estimators_, n_jobs=self.n_jobs)

    def _layers(self) -> list[Layers]:
        """Return the members' weights, as they were trained."""
        return self._members().layers()

    def _blocks(self, X: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield blocks of encoded rows, each with members x rows x units."""
        check_is_fitted(self)
        encoding, members = encoding_of(self.encoder_), self._members()
        layers = self._layers()
        parsed = encoding.read(Table(X), type(self).__name__)
        warn_of_new_dates(encoding, parsed, self._date_ranges_)
        for inputs in encoding.blocks(parsed, row_size(layers)):
            yield inputs, members.outputs(layers, inputs, answer_outputs)

    def predict_members(self, X: Any) -> np.ndarray:
        """Return each member's own answer.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        answers : ndarray of shape (n_estimators, n_samples[, n_classes or n_outputs])
            Numbers, or probabilities as they are before calibration.
        """
        answers = [self._answers(outputs) for _, outputs in self._blocks(X)]
        return self._as_output(np.concatenate(answers, axis=1), X)

    def summary(self) -> Summary:
        """Give an account of the fit.

        Returns
        -------
        summary : object
            It prints, and shows in a notebook: how each column was read or why it was
            left out, the rows that were copies or were left out, and each family's
            out-of-fold score, share and time. These are also its attributes ``columns``,
            ``n_copies`` and ``families``.
        """
        check_is_fitted(self)
        return summarise(self, self._report_, describe_columns(self.encoder_))

    def _check_stored(self) -> None:
        super()._check_stored()
        encoding = encoding_of(self.encoder_)
        expect(encoding.n_columns == self.n_features_in_, "its encoder is another's")
        is_known = self._date_ranges_.keys() <= set(range(len(encoding.fields)))
        expect(is_known, "a column of dates is out of range")
        expect_members(self, encoding.width)
        expect(NetworkMembers.can_serve(self.estimators_), "its members are unlike")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "oof_prediction_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
