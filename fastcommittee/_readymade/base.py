"""What the two ready-made committees share: from a raw table to members on folds."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import constraints as allow
from .._base.arguments import refuse_masked
from .._base.estimator import Estimator, fitting, member_seeds
from .._base.folds import Split
from .._base.validation import (
    Validation,
    as_output,
    check_groups,
    check_target,
    check_weights,
    given_validation,
    present_rows,
    row_blocks,
)
from .._networks.outputs import network_outputs
from .._networks.settings import Layers
from .._tables.encoder import CATEGORICAL_FEATURES, TableEncoder
from .._tables.reading import Table, gaps_among
from .._tables.target_means import Lesson
from .settings import (
    Sizes,
    Style,
    choose_bins,
    choose_folds,
    choose_members,
    choose_sizes,
)
from .training import Workshop, given_folds, own_folds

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


@dataclass(frozen=True)
class OutOfFold:
    """The training rows that some member held out, and those members' outputs.

    ``rows`` index ``inputs``, the encoded table; the other arrays are by ``rows``. The
    ``weights`` are the user's, and the ``loss_weights`` include the classes'.
    """

    inputs: np.ndarray
    rows: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    loss_weights: np.ndarray | None
    groups: np.ndarray | None


class ReadyCommittee(Estimator, ABC):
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

    @abstractmethod
    def _learn_targets(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Note what a fit needs to know of y, and return the targets of a `Lesson`."""

    @abstractmethod
    def _member_targets(self, y: np.ndarray) -> np.ndarray:
        """Return y as the members train on it."""

    @abstractmethod
    def _template(self) -> Any:
        """Return an unfitted member."""

    @abstractmethod
    def _learn_uncertainty(
        self, held: OutOfFold, seed: int, deadline: float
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
            The table as it is: text, dates, gaps and any scales are fine.
        y : array-like of shape (n_samples,), or (n_samples, n_outputs) for regression
            The targets, without gaps.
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
        table = Table(X)
        y = self._check_targets(y, table.n_rows, "y")
        if (weights := check_weights(sample_weight, len(y))) is not None:
            weights = weights / weights.max()
        groups = _group_codes(groups, len(y))
        present = present_rows(weights, len(y))
        fold_seed, last_seed, member_seed = member_seeds(self.random_state, 3)
        folds = self._folds(X, y, groups, present, fold_seed)
        y, weights, groups = (_take(one, present) for one in (y, weights, groups))
        inputs = self._learn_encoding(table, present, y, weights, groups, folds)
        given = self._encode_validation(
            given_validation(X_val, y_val, sample_weight_val)
        )
        shop = self._workshop(inputs, y, weights, given, folds)
        self._train_members(shop, member_seed, deadline)
        held = self._hold_out(shop, y, groups)
        predictions = self._learn_uncertainty(held, last_seed, deadline)
        self.oof_prediction_ = np.full((table.n_rows, *predictions.shape[1:]), np.nan)
        self.oof_prediction_[present[held.rows]] = predictions
        return self

    def _check_targets(self, y: Any, n_rows: int, name: str) -> np.ndarray:
        refuse_masked(**{name: y})
        if y is not None and (gaps := gaps_among(y)).any():
            raise ValueError(
                f"Input {name} contains NaN or another gap in {gaps.sum()} of its rows, "
                f"first in row {gaps.argmax()}. Drop the rows that have no target."
            )
        # Without gaps, a nullable column has a plain type. scikit-learn would take float.
        y = check_target(self, np.asarray(y) if hasattr(y, "to_numpy") else y)
        if y.dtype == object and not any(isinstance(one, str) for one in y.flat):
            y = np.array(y.tolist())
        if len(y) != n_rows:
            raise ValueError(
                "Found input variables with inconsistent numbers of samples: the table "
                f"has {n_rows} rows and {name} has {len(y)}."
            )
        return y

    def _n_members(self, n_rows: int) -> int:
        is_auto = isinstance(self.n_estimators, str)
        return choose_members(n_rows) if is_auto else int(self.n_estimators)

    def _folds(
        self, X: Any, y: np.ndarray, groups: Any, present: np.ndarray, seed: int
    ) -> list[Split]:
        if isinstance(self.cv, str):
            n_folds = choose_folds(self._n_members(len(present)))
        elif isinstance(self.cv, int | np.integer):
            n_folds = int(self.cv)
        else:
            return given_folds(self.cv, X, y, groups, present)
        strata = y[present] if is_classifier(self) else None
        return own_folds(len(present), n_folds, seed, strata, _take(groups, present))

    def _learn_encoding(
        self,
        table: Table,
        present: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        groups: np.ndarray | None,
        folds: list[Split],
    ) -> np.ndarray:
        """Encode the training rows. Each fold learns from its own rows' targets alone."""
        targets = self._learn_targets(y, weights)
        n_bins = choose_bins(len(y), table.n_columns, is_classifier(self))
        self.encoder_ = encoder = TableEncoder(self.categorical_features, n_bins=n_bins)
        parsed = encoder._learn(table, None if len(y) == table.n_rows else present)
        lesson = Lesson(
            targets, np.ones(len(y)) if weights is None else weights, groups
        )
        teaching = [rows for rows, _ in folds]
        encoder._learn_steps(parsed, lesson, teaching)
        encoder._learn_means(parsed, lesson, teaching)
        inputs = encoder._encode(parsed)
        encoder._cross_fit(inputs, parsed, lesson, teaching)
        self.n_features_in_ = encoder.n_features_in_
        if hasattr(encoder, "feature_names_in_"):
            self.feature_names_in_ = encoder.feature_names_in_
        return inputs

    def _encode_validation(self, given: Validation | None) -> Validation | None:
        if given is None:
            return None
        inputs = self.encoder_._encode(
            self.encoder_._read(given.X, type(self).__name__)
        )
        y = self._check_targets(given.y, len(inputs), "y_val")
        return replace(given, X=inputs, y=self._member_targets(y))

    def _workshop(
        self,
        inputs: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        given: Validation | None,
        folds: list[Split],
    ) -> Workshop:
        template = self._template()
        data = template._prepare(inputs, self._member_targets(y), weights, given)
        encoder = self.encoder_
        own = [
            (encoder._mean_outputs(k), encoder._step_outputs(k))
            for k in range(len(folds))
        ]
        return Workshop(template, data, folds, encoder._bins(), own)

    def _sizes(self, n_rows: int) -> Sizes:
        """Choose from the data's shape whatever the user left to us."""
        sizes = choose_sizes(n_rows, len(getattr(self, "classes_", ())))
        if not isinstance(self.hidden_layer_sizes, str):
            hidden = np.atleast_1d(self.hidden_layer_sizes).astype(int).tolist()
            sizes = replace(sizes, hidden_layer_sizes=tuple(hidden))
        if not isinstance(self.max_iter, str):
            sizes = replace(sizes, n_epochs=int(self.max_iter))
        return sizes

    def _train_members(self, shop: Workshop, seed: int, deadline: float) -> None:
        n_folds, seats = len(shop.folds), []
        n_members = max(self._n_members(shop.data.train.inputs.n_rows), n_folds)
        n_rows = max(len(rows) for rows, _ in shop.folds)
        sizes = self._sizes(n_rows)
        for i, own_seed in enumerate(member_seeds(seed, n_members)):
            # Each round of the folds mixes the styles, and each fold meets them in turn.
            style = self._styles[(i // n_folds + i % n_folds) % len(self._styles)]
            seats.append(shop.seat(i, own_seed, style.for_rows(n_rows), sizes))
        if deadline < math.inf:
            deadline -= (1 - TRAINING_SHARE) * (deadline - time.monotonic())
        self.estimators_ = shop.train(seats, deadline, self.n_jobs, self.verbose)
        self.n_iter_ = max(member.n_iter_ for member in self.estimators_)
        reasons = {member.stop_reason_ for member in self.estimators_}
        if len(self.estimators_) < len(seats) or "max_time" in reasons:
            reasons = {"max_time"}
        self.stop_reason_ = reasons.pop() if len(reasons) == 1 else "max_iter"

    def _hold_out(self, shop: Workshop, y: np.ndarray, groups: Any) -> OutOfFold:
        """Ask each fold's members about the rows that they did not train on."""
        train, layers = shop.data.train, self._layers()
        inputs, counts = train.inputs.matrix, np.zeros(len(y))
        sums, squares = np.zeros((2, len(y), len(layers[0][1][-1])))
        for fold, (_, held_out) in enumerate(shop.folds):
            own = layers[fold :: len(shop.folds)]
            counts[held_out] += len(own)
            for block in row_blocks(len(held_out), self._row_size()):
                rows = held_out[block]
                outputs = self._run(own, inputs[rows])
                sums[rows] += outputs.sum(axis=0)
                squares[rows] += (outputs**2).sum(axis=0)
        rows = np.flatnonzero(counts)
        mean = sums[rows] / counts[rows, np.newaxis]
        variance = np.maximum(squares[rows] / counts[rows, np.newaxis] - mean**2, 0)
        by_row = y, train.sample_weights, train.weights, groups
        return OutOfFold(
            inputs, rows, mean, variance, *(_take(v, rows) for v in by_row)
        )

    def _layers(self) -> list[Layers]:
        """Return the members' weights, as they were trained."""
        return [member._layers() for member in self.estimators_]

    def _row_size(self) -> int:
        """Size the blocks of rows, by the values that one row needs at a time."""
        first = self.estimators_[0]
        n_outputs = len(self.estimators_) * len(first.intercepts_[-1])
        return max(n_outputs, first.n_features_in_ // 4)

    def _run(self, layers: list[Layers], inputs: np.ndarray) -> np.ndarray:
        """Return members x rows x units."""
        wiring = self.estimators_[0]._wiring()
        return network_outputs(
            wiring, layers, inputs, averages=False, n_jobs=self.n_jobs
        )

    def _blocks(self, X: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield blocks of encoded rows, each with all the members' outputs."""
        check_is_fitted(self)
        parsed, layers = self.encoder_._read(X, type(self).__name__), self._layers()
        for inputs in self.encoder_._blocks(parsed, self._row_size()):
            yield inputs, self._run(layers, inputs)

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

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "oof_prediction_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _take(values: Any, rows: np.ndarray) -> Any:
    return None if values is None else values[rows]


def _group_codes(groups: Any, n_rows: int) -> np.ndarray | None:
    if (checked := check_groups(groups, n_rows)) is None:
        return None
    if (gaps := gaps_among(groups)).any():
        raise ValueError(
            f"groups has a gap in row {gaps.argmax()}. Each row needs a group."
        )
    return np.unique(checked, return_inverse=True)[1]
