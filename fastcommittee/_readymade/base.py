"""What the two ready-made committees share: from a raw table to members on folds."""

import math
import time
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import constraints as allow
from .._base.arguments import refuse_masked
from .._base.data import Supervised, TrainingData
from .._base.estimator import fitting, member_seeds
from .._base.folds import Split, given_folds, make_folds, restrict
from .._base.stored import expect, expect_members
from .._base.validation import as_output
from .._networks.members import NetworkMembers, NetworkTrainer
from .._networks.settings import Layers
from .._tables.encoder import (
    CATEGORICAL_FEATURES,
    TableEncoder,
    encoding_of,
    fit_on_folds,
)
from .._tables.encoding import Encoding
from .._tables.reading import Table, missing_among
from .out_of_fold import OutOfFold, out_of_fold, row_size
from .settings import (
    Sizes,
    Style,
    choose_bins,
    choose_folds,
    choose_members,
    choose_sizes,
)
from .training import Fold, plan_member, train_in_rounds

TRAINING_SHARE = 0.8  # of what is left of max_time; the rest is for the held-out rows

PARAMETERS = """
    n_estimators : int or "auto", default="auto"
        The number of members, which is raised to one for each fold. "auto" is 20 up to
        2,500 rows, 10 up to 200,000, and then 5.
    cv : int, splitter, iterable of splits or "auto", default="auto"
        Member i trains on split i mod k and stops on that split's held-out rows. A
        number gives shuffled folds, which keep ``groups`` together or else classes in
        proportion; "auto" is 5, or 10 for 20 members or more. For rows in order of
        time, pass a ``TimeSeriesSplit``.
    hidden_layer_sizes : sequence of int or "auto", default="auto"
        The units in each of a member's hidden layers.
    max_iter : int or "auto", default="auto"
        The most epochs for each member.
    max_time : float or None, default=None
        Seconds for the fit. It cuts the training short and may leave members out, but
        never a fold's first. Encoding and one pass over the rows are not cut.
    categorical_features : "auto" or list of str, int or bool, default="auto"
        Columns to read as categories whatever they hold, as in `TableEncoder`.
    n_jobs : int or None, default=-1
        The number of threads; -1 is all cores.
    random_state : int, RandomState or None, default=None
        Fixes the result bit for bit, for any ``n_jobs``, unless ``max_time`` is set.
    verbose : int, default=0
        Whether to show a progress bar."""

ATTRIBUTES = """
    encoder_ : TableEncoder
        The fitted preprocessing.
    estimators_ : list of MLPs
        The members, each usable alone on the output of ``encoder_.transform``.
    n_iter_ : int
        The most epochs that any member ran.
    stop_reason_ : str
        "max_time" if time ran out, "early_stopping" if every member stopped early, and
        otherwise "max_iter", which is no failure: the schedule ran to its end.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had them."""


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

    @abstractmethod
    def _encoder_targets(self, data: TrainingData) -> np.ndarray:
        """Return rows x standardised targets, for the encoder to learn from."""

    @abstractmethod
    def _trainer(self, data: TrainingData) -> NetworkTrainer:
        """Prepare to train networks on the encoded rows."""

    @abstractmethod
    def _learn_uncertainty(
        self, data: TrainingData, held: OutOfFold, seed: int, deadline: float
    ) -> np.ndarray:
        """Learn from the held-out rows, set ``oof_score_`` and return their predictions."""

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
        deadline = time.monotonic() + (self.max_time or math.inf)
        self._forget()
        groups = _group_codes(groups)
        data = self._training_data(
            X, y, sample_weight, X_val, y_val, sample_weight_val, groups
        )
        if data.weights is not None:
            data = replace(data, weights=data.relative_weights)
        fold_seed, noise_seed, member_seed = member_seeds(self.random_state, 3)
        splits = self._splits(data, fold_seed, X, y, groups)
        data = self._encode(data, splits)
        folds = _with_inputs(splits, encoding_of(self.encoder_))
        self._train_members(data, folds, member_seed, deadline)
        held = out_of_fold(self._members(), data, folds)
        predictions = self._learn_uncertainty(data, held, noise_seed, deadline)
        by_row = np.full((len(data), *predictions.shape[1:]), np.nan)
        by_row[held.rows] = predictions
        self.oof_prediction_ = data.to_all_rows(by_row, np.nan)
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
        return choose_members(n_rows) if is_auto else int(self.n_estimators)

    def _splits(self, data: TrainingData, seed: int, *given: Any) -> list[Split]:
        """Resolve ``cv``. A splitter of the user's gets the ``given`` X, y and groups."""
        if not isinstance(self.cv, str | int | np.integer):
            return _among_kept(given_folds(self.cv, *given), data)
        is_auto = isinstance(self.cv, str)
        n_folds = choose_folds(self._n_members(len(data))) if is_auto else int(self.cv)
        if splits := make_folds(data, data.present, n_folds, seed, adapts=True):
            return splits
        found = (
            f"n_samples={len(data)}" if len(data) < 2 else "all rows are in one group"
        )
        raise ValueError(
            f"Each member needs rows to train on and rows to stop on, but {found}. "
            "Rows of weight 0 do not count."
        )

    def _encode(self, data: TrainingData, splits: list[Split]) -> TrainingData:
        """Fit the encoder, and return the data with float32 matrices for its tables."""
        table, given = data.X, data.validation
        n_bins = choose_bins(len(data), table.n_columns, is_classifier(self))
        self.encoder_ = encoder = TableEncoder(self.categorical_features, n_bins=n_bins)
        targets = replace(data, X=None, y=self._encoder_targets(data), classes=None)
        inputs = fit_on_folds(encoder, table, targets, [rows for rows, _ in splits])
        self.n_features_in_ = encoder.n_features_in_
        if hasattr(encoder, "feature_names_in_"):
            self.feature_names_in_ = encoder.feature_names_in_
        if given is not None:
            encoding = encoding_of(encoder)
            parsed = encoding.read(given.X, type(self).__name__)
            given = replace(given, X=encoding.encode(parsed))
        return replace(data, X=inputs, validation=given)

    def _sizes(self, n_rows: int) -> Sizes:
        """Choose from the data's shape whatever the user left to us."""
        sizes = choose_sizes(n_rows, len(getattr(self, "classes_", ())))
        if not isinstance(self.hidden_layer_sizes, str):
            hidden = np.atleast_1d(self.hidden_layer_sizes).astype(int).tolist()
            sizes = replace(sizes, hidden_layer_sizes=tuple(hidden))
        if not isinstance(self.max_iter, str):
            sizes = replace(sizes, n_epochs=int(self.max_iter))
        return sizes

    def _train_members(
        self, data: TrainingData, folds: list[Fold], seed: int, deadline: float
    ) -> None:
        k, n_rows = len(folds), max(len(fold.rows) for fold in folds)
        sizes, plan = self._sizes(n_rows), []
        for i, own_seed in enumerate(
            member_seeds(seed, max(self._n_members(len(data)), k))
        ):
            # Each round of the folds mixes the styles, and each fold meets them in turn.
            style = self._styles[(i // k + i % k) % len(self._styles)].for_rows(n_rows)
            plan.append(plan_member(folds[i % k], i, own_seed, style, sizes))
        trainer = self._trainer(data)
        if deadline < math.inf:
            deadline -= (1 - TRAINING_SHARE) * (deadline - time.monotonic())
        self.estimators_ = train_in_rounds(trainer, plan, k, deadline, self.verbose)
        self.n_iter_ = max(member.n_iter_ for member in self.estimators_)
        reasons = {member.stop_reason_ for member in self.estimators_}
        if len(self.estimators_) < len(plan) or "max_time" in reasons:
            reasons = {"max_time"}
        self.stop_reason_ = reasons.pop() if len(reasons) == 1 else "max_iter"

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
        for inputs in encoding.blocks(parsed, row_size(layers)):
            yield inputs, members.outputs(layers, inputs)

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
        return as_output(np.concatenate(answers, axis=1), X)

    def _check_stored(self) -> None:
        super()._check_stored()
        encoding = encoding_of(self.encoder_)
        expect(encoding.n_columns == self.n_features_in_, "its encoder is another's")
        expect_members(self, encoding.width)
        expect(NetworkMembers.can_serve(self.estimators_), "its members are unlike")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "oof_prediction_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _group_codes(groups: Any) -> np.ndarray | None:
    if groups is None:
        return None
    if (missing := missing_among(groups)).any():
        raise ValueError(
            f"groups has a missing value in row {missing.argmax()}. Each row needs a group."
        )
    return np.unique(groups, return_inverse=True)[1].reshape(np.shape(groups))


def _among_kept(splits: list[Split], data: TrainingData) -> list[Split]:
    """Renumber splits of all the user's rows, for the rows that have weight."""
    if any(np.isin(test, train).any() for train, test in splits):
        raise ValueError("A split of cv holds out rows that it also trains on.")
    kept = np.ones(len(data), bool) if data.kept is None else data.kept
    places = np.cumsum(kept, dtype=np.int32) - 1
    splits = restrict(splits, np.flatnonzero(kept))
    return [(places[train], places[test]) for train, test in splits]


def _with_inputs(splits: list[Split], encoding: Encoding) -> list[Fold]:
    """Give each fold the shared inputs, and the means and steps learnt from its rows."""
    shared, folds = encoding.is_bin, []
    for k, (rows, held_out) in enumerate(splits):
        means, steps = encoding.mean_outputs(k), encoding.step_outputs(k)
        is_bin = np.append(shared, np.repeat([False, True], [len(means), len(steps)]))
        features = np.r_[: len(shared), means, steps].astype(np.int32)
        is_all = len(features) == encoding.width
        folds.append(Fold(rows, held_out, None if is_all else features, is_bin))
    return folds
