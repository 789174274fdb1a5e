"""How the two ready-made committees fit: from a raw table to a blend of families."""

from abc import abstractmethod
from dataclasses import replace
from numbers import Integral
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import constraints as allow
from .._base.checks.frames import warn_if_reordered
from .._base.checks.monotonic import MONOTONIC
from .._base.data.folds import bonds, has_copies
from .._base.data.training_data import TrainingData
from .._base.estimator import fitting, member_seeds
from .._base.parallel.tasks import count_workers
from .._base.types import (
    Split,
    TableLike,
)
from .._tables.encoder import CATEGORICAL_FEATURES, TableEncoder, encoding_of
from . import settings
from .diagnostics import warn_unless_useful
from .encoded import EncodedTable, encode
from .families import FAMILIES, plan_candidates
from .fitted import FittedCommittee
from .model import CommitteeModel
from .problem import Problem
from .selection import budget, splits
from .selection.budget import Budget, Clock
from .selection.out_of_fold import OutOfFold
from .selection.race import Outcome, Resources, train_forward, train_on_folds
from .settings import EFFORTS, Overrides
from .summary import FitReport, describe_families

N_PERIODS = 5  # held out in turn under time_feature, unless cv is a number


class ReadyCommittee(FittedCommittee):
    """Families of members on k folds of an encoded table, blended on the held-out rows."""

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
        "families": allow.one_of("auto")
        | allow.Constraint(
            f"a list of some of {list(FAMILIES)}",
            lambda names: (
                allow.sequence_of(allow.one_of(*FAMILIES)).holds(names)
                and np.size(np.asarray(names, object)) > 0
            ),
        ),
        "effort": allow.one_of(*EFFORTS),
        "monotonic_cst": MONOTONIC,
    }
    # Without this an outer cross-validation would keep its groups from the inner folds.
    __metadata_request__fit: ClassVar = {"groups": True}
    _drops_absent_rows = True

    @abstractmethod
    def _encoder_targets(self, data: TrainingData) -> np.ndarray:
        """Return rows x standardised targets, for the encoder to learn from."""

    @abstractmethod
    def _problem(self, encoded: EncodedTable) -> Problem:
        """Give the encoded rows the targets, the weights and the loss of the members."""

    @abstractmethod
    def _learn_uncertainty(
        self,
        encoded: EncodedTable,
        problem: Problem,
        held: OutOfFold,
        seed: int,
        seconds: float,
    ) -> None:
        """Learn from the held-out rows how far to trust the blend."""

    @abstractmethod
    def _score_of(self, data: TrainingData, held: OutOfFold) -> float:
        """Return the accuracy or the R² of some held-out rows."""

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
        """Encode the table, train and blend the families, and learn how far to trust them.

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
        data, allowance = self._affordable(whole, clock, fold_seed)
        times = splits.read_times(data, self.time_feature)
        rows = self._splits(data, times, fold_seed, clock, X, y, groups)
        encoded = self._encode(data, rows, allowance, clock)
        clock.end("reading and encoding")
        problem = replace(self._problem(encoded), recency=splits.recency(times))
        outcome = self._train(problem, member_seed, clock)
        self._learn_overview(problem, clock.left() / 4)
        clock.end("members")
        held = outcome.held()
        self._learn_uncertainty(encoded, problem, held, noise_seed, clock.left())
        clock.end("uncertainty")
        self._report(whole, data, encoded.n_inputs_read, outcome, clock)
        self._keep_out_of_fold(data, held)
        warn_unless_useful(problem, held, was_cut=self.stop_reason_ == "max_time")
        clock.warn_if_late()
        return self

    def _overrides(self) -> Overrides:
        given = self.n_estimators, self.hidden_layer_sizes, self.max_iter
        n, hidden, n_epochs = (None if isinstance(one, str) else one for one in given)
        if hidden is not None:
            hidden = tuple(np.atleast_1d(hidden).astype(int).tolist())
        return Overrides(self.effort, n and int(n), hidden, n_epochs and int(n_epochs))

    def _sizes(self, data: TrainingData) -> settings.Sizes:
        return settings.choose_sizes(len(data), data.n_classes, self._overrides())

    def _affordable(
        self, data: TrainingData, clock: Clock, seed: int
    ) -> tuple[TrainingData, Budget]:
        """Leave out the columns and the rows that ``max_time`` has no room for."""
        data = budget.screen_columns(data, self._encoder_targets, clock.limit, seed)
        n_columns = len(data.X.places())
        n_bins = settings.choose_bins(n_columns, data.n_classes)
        allowance = budget.allowance(clock.limit, n_columns, n_bins, self._sizes(data))
        return budget.sample_rows(data, allowance.n_rows, seed), allowance

    def _splits(
        self,
        data: TrainingData,
        times: np.ndarray | None,
        seed: int,
        clock: Clock,
        *given: object,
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
            settings.choose_folds(len(data), self._overrides()) if is_auto else self.cv
        )
        # Each fold has its own target means, so leave out those that will get no member.
        shape = len(data), len(data.X.places()), self._sizes(data)
        n_turns = max(budget.affordable_members(clock.limit, *shape), 1)
        n_kept = int(min(n_turns * count_workers(self.n_jobs), n_folds))
        return splits.shuffled_splits(data, int(n_folds), seed)[:n_kept]

    def _encode(
        self, data: TrainingData, rows: list[Split], allowance: Budget, clock: Clock
    ) -> EncodedTable:
        """Fit the encoder, and give each fold its inputs."""
        self.encoder_ = TableEncoder(
            self.categorical_features,
            n_bins=allowance.n_bins,
            text_features=self.text_features,
        )
        encoded = encode(
            self.encoder_,
            replace(data, groups=bonds(data)),
            self._encoder_targets(data),
            rows,
            has_time=lambda: clock.left(budget.ENCODING_SHARE) > 0,
            owner=type(self).__name__,
        )
        encoding = encoding_of(self.encoder_)
        self.n_features_in_ = encoding.n_columns
        if encoding.schema.has_text_names:
            self.feature_names_in_ = self.encoder_.feature_names_in_
        if self.time_feature is not None:
            encoded = encoded.for_the_future()
        self._date_ranges_ = encoded.date_ranges
        encoded = encoded.constrained(self.encoder_, self.monotonic_cst)
        return encoded.screened(allowance.n_inputs)

    def _train(self, problem: Problem, seed: int, clock: Clock) -> Outcome:
        """Train the families, and keep their blend."""
        candidates = plan_candidates(self.families, problem, self._overrides())
        train = train_on_folds if self.time_feature is None else train_forward
        resources = Resources(clock.for_training(), self.n_jobs, self.verbose)
        outcome = train(candidates, seed, resources)
        self._model_ = CommitteeModel(encoding_of(self.encoder_), outcome.blend())
        self.stop_reason_ = outcome.stop_reason()
        members = next(iter(self._blend_.families.values()))
        self.n_iter_ = max(member.n_iter_ for member in members)
        return outcome

    def _report(
        self,
        whole: TrainingData,
        data: TrainingData,
        n_inputs_read: int | None,
        outcome: Outcome,
        clock: Clock,
    ) -> None:
        if n_inputs_read is not None or len(data) < len(whole):
            self.stop_reason_ = "max_time"
        self._report_ = FitReport(
            len(whole),
            len(data),
            data.n_copies,
            has_copies(data) and isinstance(self.cv, str | Integral),
            n_inputs_read,
            clock.seconds,
            describe_families(outcome, lambda held: self._score_of(data, held)),
        )

    def _keep_out_of_fold(self, data: TrainingData, held: OutOfFold) -> None:
        predictions = self._predictions(held.scores)
        by_row = np.full((len(data), *predictions.shape[1:]), np.nan)
        by_row[held.rows] = predictions
        self.oof_prediction_ = data.to_all_rows(by_row, np.nan)
        self.oof_score_ = self._score_of(data, held)
