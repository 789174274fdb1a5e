"""Boosting by filtering (Schapire 1990)."""

from collections.abc import Iterable, Iterator
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, check_random_state, get_tags

from ..._base.answers import by_class, labels, row_by_row
from ..._base.checks import constraints as allow
from ..._base.checks.validation import as_output, check_table, row_blocks
from ..._base.data.copies import columns_of
from ..._base.data.training_data import TrainingData, take
from ..._base.estimator import fitting
from ..._base.parallel.tasks import Progress
from ..._base.stored import Sometimes, expect_array
from ..._base.targets import ClassTargets
from ..._base.types import RandomStateLike, Rows, TableLike
from ..._ensembles.committee import (
    check_member_target,
    checked_member,
    with_member_inputs,
)
from ..._ensembles.families import family_of
from ..._ensembles.members import (
    ESTIMATORS,
    TrainedMembers,
    add_members,
    assembled,
    check_stored_members,
    count_members,
)
from ..._networks.estimators.mlp_classifier import MLPClassifier
from .streams import NO_ROWS, WINDOW, Batch, Stream, malformed, read_tables
from .triples import FilterSettings, Triples, boost_by_filtering

MAX_DEPTH = 10  # 59,049 members
STREAM_SAMPLES = 1000  # rows for each member, where a stream's length is unknown
LEAST_SAMPLES = 50  # for each member, however few rows an array has
DRAWS_PER_SAMPLE = 1000  # the default budget of a triple, for each of n_samples


class BoostingByFilteringClassifier(ClassTargets):
    """Three members, each trained on fresh rows that the earlier ones have filtered.

    The first gets the rows as they come, the second rows of which the first gets half
    wrong, and the third rows on which those two disagree.

    Parameters
    ----------
    estimator : estimator or None, default=None
        The member. None is our `MLPClassifier`.
    n_samples : int or None, default=None
        The rows for each member. None is 1,000 in `fit_stream`. In `fit` it is the
        number of rows over ``10 ** depth``, but at least 50.
    depth : int, default=1
        Above 1, each of the three is itself a committee: ``3 ** depth`` members in all.
    combine : {"sum", "vote"}, default="sum"
        Add up the three's outputs, or follow the first two if they agree and else the
        third. Members without probabilities always vote.
    max_draws : int or None, default=None
        The most rows to draw in all, kept or not. None is all the rows in `fit`, and
        1,000 times ``n_samples`` for each triple of members in `fit_stream`.
    shuffle : bool or "auto", default="auto"
        Whether `fit` streams its rows in a random order. ``"auto"`` does so if they are
        grouped by class or sorted by a column.
    random_state : int, RandomState or None, default=None
        Fixes the coin, the members' seeds and any shuffle.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    estimator_ : estimator
        The unfitted member.
    estimators_ : list of estimators
        The members, in the order of their training. Each run of 3, 9, ... is a committee.
    estimator_errors_ : ndarray of shape (len(estimators_),)
        Each member's error on the rows that it trained on.
    estimator_sizes_ : ndarray of shape (len(estimators_),)
        The number of those rows.
    n_draws_ : int
        The rows drawn, kept or not.
    stop_reason_ : str
        ``"complete"``, or what starved a filter: ``"max_draws"``, ``"stream_ended"`` or
        ``"empty_batches"``. The last member then trains on what it has, if that is a
        quarter of ``n_samples``, and the committee is the members so far.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had them.

    Examples
    --------
    >>> from fastcommittee import BoostingByFilteringClassifier, StumpClassifier
    >>> from fastcommittee.datasets import stream_two_gaussians
    >>> model = BoostingByFilteringClassifier(StumpClassifier(), random_state=0)
    >>> model = model.fit_stream(stream_two_gaussians(random_state=0), classes=[0, 1])
    >>> len(model.estimators_), model.stop_reason_
    (3, 'complete')
    """

    # A slot is outside of __dict__, so it is neither copied nor stored.
    __slots__ = ("_assembly",)

    _constraints: ClassVar = {
        "estimator": allow.ESTIMATOR,
        "n_samples": allow.NONE | allow.integer(1, 2**31 - 1),
        "depth": allow.integer(1, MAX_DEPTH),
        "combine": allow.one_of("sum", "vote"),
        "max_draws": allow.NONE | allow.integer(1),
        "shuffle": allow.BOOLEAN | allow.one_of("auto"),
        "random_state": allow.RANDOM_STATE,
        "verbose": allow.VERBOSE,
    }
    _drops_absent_rows = True

    estimator_: BaseEstimator
    estimators_: Sometimes[list[BaseEstimator]] = ESTIMATORS
    _members_: Sometimes[list[TrainedMembers]]
    estimator_errors_: np.ndarray
    estimator_sizes_: np.ndarray
    n_draws_: int
    stop_reason_: str

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        n_samples: int | None = None,
        *,
        depth: int = 1,
        combine: str = "sum",
        max_draws: int | None = None,
        shuffle: bool | str = "auto",
        random_state: RandomStateLike = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_samples = n_samples
        self.depth = depth
        self.combine = combine
        self.max_draws = max_draws
        self.shuffle = shuffle
        self.random_state = random_state
        self.verbose = verbose

    def _default_member(self) -> BaseEstimator:
        return MLPClassifier()

    @fitting
    def fit(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Stream the rows once, until every member has its own.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. None is used twice, and most are discarded.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A row enters the stream with the chance of its weight over the largest.

        Returns
        -------
        self : object
            The fitted committee.
        """
        random = self._start()
        data = self._training_data(X, y, sample_weight)
        rows, weights = data.present, data.weights
        if weights is not None and np.ptp(weights) > 0:
            rows = rows[random.random_sample(len(rows)) < weights / weights.max()]
        read = family_of(self.estimator_).read_rows(self.estimator_, data)
        shuffles = self.shuffle
        if shuffles == "auto":
            shuffles = _is_grouped(data.y[rows]) or any(
                map(_is_sorted, columns_of(read))
            )
        if shuffles:
            rows = rows[random.permutation(len(rows))]
        windows = np.split(rows, range(WINDOW, len(rows), WINDOW))
        batches = ((take(read, window), data.y[window]) for window in windows)
        share = max(len(rows) // 10 ** int(self.depth), LEAST_SAMPLES)
        stream = Stream(batches, self.max_draws or len(rows) + 1)
        return self._train(stream, int(self.n_samples or share), random)

    @fitting
    def fit_stream(
        self, batches: Iterable[tuple[TableLike, ArrayLike]], classes: ArrayLike
    ) -> Self:
        """Read batches, endless or not, until every member has its rows.

        Only the present batch and the rows of the member in training are held. Trees
        and stumps learn how to read a table from the first member's rows.

        Parameters
        ----------
        batches : iterable of (X, y)
            Rows and their labels, in a random order. Empty batches are skipped, and
            1,000 in a row end the fit.
        classes : array-like of shape (n_classes,)
            All the labels there will be.

        Returns
        -------
        self : object
            The fitted committee.
        """
        random = self._start()
        if np.ndim(classes) != 1 or np.size(classes) == 0:
            raise ValueError(f"classes must list all the labels, got {classes!r}.")
        self._learn_targets(np.asarray(classes))
        n_samples = int(self.n_samples or STREAM_SAMPLES)
        budget = DRAWS_PER_SAMPLE * n_samples * 3 ** int(self.depth - 1)
        checked, family = self._checked_batches(batches), family_of(self.estimator_)
        if family.takes_tables:
            checked = read_tables(checked, n_samples, self._learn_columns)
        stream = Stream(checked, self.max_draws or budget)
        return self._train(stream, n_samples, random)

    def _start(self) -> np.random.RandomState:
        self._forget()
        self.estimator_ = checked_member(self)
        if get_tags(self).input_tags.pairwise:
            raise allow.ParameterError(
                "Filtering gives each member its own rows, so the estimator cannot take "
                "a precomputed kernel or distances."
            )
        return check_random_state(self.random_state)

    def _check_X(self, X: TableLike, *, reset: bool) -> Rows:
        family = family_of(self.estimator_)
        if family.takes_tables:
            return family.check_training_rows(self, X, reset=reset)
        return family.readable(check_table(self, X, reset=reset))

    def _check_y(self, y: ArrayLike, name: str) -> np.ndarray:
        return check_member_target(self, y, name)

    def _member_classes(self) -> np.ndarray | None:
        """Return the classes as the members know them."""
        return self.classes_

    def _checked_batches(self, batches: Iterable[object]) -> Iterator[Batch]:
        """Yield each batch as rows and class codes."""
        for number, batch in enumerate(batches):
            try:
                checked = self._checked_batch(batch)
            except (TypeError, ValueError) as error:
                raise malformed(number, error) from error
            yield checked

    def _checked_batch(self, batch: object) -> Batch:
        if not isinstance(batch, tuple | list) or len(batch) != 2:
            raise ValueError(f"got a {type(batch).__name__}, not a pair (X, y).")
        if all(map(_is_empty, batch)):
            return NO_ROWS
        data = self._training_data(*batch)
        return data.X, data.y

    def _learn_columns(self, X: Rows, codes: np.ndarray) -> Rows:
        data = TrainingData(X, codes, classes=self.classes_)
        return family_of(self.estimator_).read_rows(self.estimator_, data)

    def _train(
        self, stream: Stream, n_samples: int, random: np.random.RandomState
    ) -> Self:
        family, depth = family_of(self.estimator_), int(self.depth)
        settings = FilterSettings(n_samples, depth, self._votes(), self.classes_)
        with Progress(3**depth, "member", self.verbose) as progress:
            members = boost_by_filtering(
                stream,
                lambda data: family(self.estimator_, data, 1),
                settings,
                random,
                progress,
            )
        models = [member.model for member in members]
        seeds = [member.seed for member in members]
        add_members(self, family, TrainedMembers(clone(self.estimator_), models, seeds))
        self.estimator_errors_ = np.array([member.error for member in members])
        self.estimator_sizes_ = np.array([member.n_rows for member in members])
        self.n_draws_ = stream.position
        self.stop_reason_ = stream.ended or "complete"
        return self

    def _votes(self) -> bool:
        return self.combine == "vote" or not hasattr(self.estimator_, "predict_proba")

    def _outputs(self, X: TableLike) -> tuple[np.ndarray, Rows]:
        triples = Triples(assembled(self).ensemble, self._votes())
        rows = self._check_X(X, reset=False)
        blocks = row_blocks(rows.shape[0], 8 * len(self.classes_))
        return np.concatenate([triples.outputs(rows[block]) for block in blocks]), rows

    @row_by_row(labels)
    def predict(self, X: TableLike) -> np.ndarray:
        """Predict labels.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The class with the largest summed output, or the winner of the vote.
        """
        codes = self._outputs(X)[0].argmax(axis=1)
        return self.classes_[codes]

    def staged_predict(self, X: TableLike) -> Iterator[np.ndarray]:
        """Yield what `predict` would be if the stream had ended after each member.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Yields
        ------
        y : ndarray of shape (n_samples,)
            The labels.
        """
        triples = Triples(assembled(self).ensemble, self._votes())
        for outputs in triples.stages(self._check_X(X, reset=False)):
            yield self.classes_[outputs.argmax(axis=1)]

    @row_by_row(by_class)
    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Predict each class's share of the summed outputs, or of the three votes.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        shares : ndarray of shape (n_samples, n_classes)
            They are not calibrated, since most members train on filtered rows.
        """
        outputs, rows = self._outputs(X)
        outputs = np.maximum(outputs, np.finfo(np.float64).tiny)
        return as_output(outputs / outputs.sum(axis=1, keepdims=True), rows)

    def _check_stored(self) -> None:
        super()._check_stored()
        check_stored_members(self)
        n_members = count_members(self)
        expect_array(self.estimator_errors_, "estimator_errors_", "f", n_members)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "stop_reason_")

    def __sklearn_tags__(self) -> Tags:
        return with_member_inputs(self, super().__sklearn_tags__())


def _is_grouped(codes: np.ndarray) -> bool:
    """Tell whether the class changes from row to row far less often than by chance."""
    by_chance = len(codes) - (np.bincount(codes) ** 2.0).sum() / len(codes)
    return bool(np.count_nonzero(np.diff(codes)) < by_chance / 2)


def _is_sorted(column: np.ndarray) -> bool:
    """Tell whether a column of numbers only rises or only falls, and is no row counter."""
    if column.dtype.kind not in "biuf":
        return False
    steps = np.diff(column.astype(np.float64))
    return bool((steps > 0).any() != (steps < 0).any() and (steps != 1).any())


def _is_empty(values: object) -> bool:
    if isinstance(values, list | tuple):
        return not values
    return getattr(values, "shape", ())[:1] == (0,)
