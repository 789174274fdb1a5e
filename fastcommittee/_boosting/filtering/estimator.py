"""Boosting by filtering (Schapire 1990)."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted

from ..._base.checks import constraints as allow
from ..._base.checks.validation import as_output, check_table, row_blocks
from ..._base.data.plan import Member
from ..._base.data.training_data import TrainingData
from ..._base.estimator import fitting, member_seeds
from ..._base.members import Members, take
from ..._base.parallel.tasks import Progress
from ..._base.stored import expect_array
from ..._base.targets import ClassTargets, one_hot
from ..._ensembles.committee import Committee
from ..._ensembles.families import family_of, fitted_members
from ..._networks.estimators.mlp_classifier import MLPClassifier
from ..._tables.encodings.features import FeatureMap, FeatureRows
from ..._tables.sources.table import Table
from .streams import WINDOW, Classify, Disagreement, DrawnRows, FairCoin, Filter, Stream

MAX_DEPTH = 10  # 59,049 members
STREAM_SAMPLES = 1000  # rows for each member, where a stream's length is unknown
LEAST_SAMPLES = 50  # for each member, however few rows an array has
DRAWS_PER_SAMPLE = 1000  # the default budget of a triple, for each of n_samples
USABLE_SHARE = 0.25  # of n_samples, for a set that the stream could not fill


class BoostingByFilteringClassifier(ClassTargets, Committee):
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
        grouped by class.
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

    estimator_errors_: np.ndarray
    estimator_sizes_: np.ndarray
    n_draws_: int
    stop_reason_: str

    def __init__(
        self,
        estimator: Any = None,
        n_samples: int | None = None,
        *,
        depth: int = 1,
        combine: str = "sum",
        max_draws: int | None = None,
        shuffle: bool | str = "auto",
        random_state: Any = None,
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

    def _default_member(self) -> Any:
        return MLPClassifier()

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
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
        if _is_grouped(data.y[rows]) if self.shuffle == "auto" else self.shuffle:
            rows = rows[random.permutation(len(rows))]
        windows = np.split(rows, range(WINDOW, len(rows), WINDOW))
        read = family_of(self.estimator_).read_rows(self.estimator_, data)
        batches = ((take(read, window), data.y[window]) for window in windows)
        share = max(len(rows) // 10 ** int(self.depth), LEAST_SAMPLES)
        stream = Stream(batches, self.max_draws or len(rows) + 1)
        return self._train(stream, int(self.n_samples or share), random)

    @fitting
    def fit_stream(self, batches: Iterable[tuple[Any, Any]], classes: Any) -> Self:
        """Read batches, endless or not, until every member has its rows.

        Only the present batch and the rows of the member in training are held.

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
        if np.ndim(classes) != 1 or len(classes) == 0:
            raise ValueError(f"classes must list all the labels, got {classes!r}.")
        self._learn_targets(np.asarray(classes))
        n_samples = int(self.n_samples or STREAM_SAMPLES)
        budget = DRAWS_PER_SAMPLE * n_samples * 3 ** int(self.depth - 1)
        stream = Stream(self._checked_batches(batches), self.max_draws or budget)
        return self._train(stream, n_samples, random)

    def _start(self) -> np.random.RandomState:
        self._forget()
        self.estimator_ = self._checked_member()
        if get_tags(self).input_tags.pairwise:
            raise allow.ParameterError(
                "Filtering gives each member its own rows, so the estimator cannot take "
                "a precomputed kernel or distances."
            )
        return check_random_state(self.random_state)

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        members = family_of(self.estimator_).members
        if members.takes_tables:
            return members.check_training_rows(self, X, reset=reset)
        return members.readable(check_table(self, X, reset=reset))

    def _checked_batches(
        self, batches: Iterable[Any]
    ) -> Iterator[tuple[Any, np.ndarray]]:
        """Yield each batch as rows and class codes."""
        features, is_first = None, True
        for number, batch in enumerate(batches):
            try:
                if not isinstance(batch, tuple | list) or len(batch) != 2:
                    raise ValueError(
                        f"got a {type(batch).__name__}, not a pair (X, y)."
                    )
                if all(map(_is_empty, batch)):
                    X, codes = None, np.empty(0, np.int32)
                else:
                    data = self._test_data(*batch)
                    X, codes = data.X, data.y
                    if isinstance(X, Table):
                        if is_first:
                            features, is_first = self._plain_features(data), False
                        X = X.to_array() if features is None else features.read(X)
            except (TypeError, ValueError) as error:
                raise ValueError(f"Batch {number} is malformed: {error}") from error
            yield X, codes

    def _plain_features(self, first: TrainingData) -> FeatureMap | None:
        """Return how to read all the batches, if the first holds nothing but numbers.

        One batch may lack most levels of a category, so otherwise each member learns how
        to read from its own rows.
        """
        if first.X.numbers() is None:
            return None
        rows = family_of(self.estimator_).read_rows(self.estimator_, first)
        if isinstance(rows, FeatureRows) and rows.features.schema.is_plain:
            return rows.features
        return None

    def _train(self, stream: Stream, n_samples: int, random: Any) -> Self:
        self.estimators_, errors, sizes = [], [], []
        with Progress(3 ** int(self.depth), "member", self.verbose) as progress:
            for filters in self._filters(int(self.depth), [], random):
                rows = stream.draw(n_samples, filters)
                least = USABLE_SHARE * n_samples if self.estimators_ else 1
                if rows is not None and len(rows.codes) >= least:
                    member = self._fit_member(rows, member_seeds(random, 1)[0])
                    self.estimators_.append(member)
                    wrong = self._classifier([member])(rows.X) != rows.codes
                    errors.append(wrong.mean())
                    sizes.append(len(wrong))
                    progress.advance(1)
                if stream.ended:
                    break
        if not self.estimators_:
            raise ValueError(
                "The stream gave no rows. If it is a generator, is it already used up?"
            )
        self.estimator_errors_ = np.array(errors)
        self.estimator_sizes_ = np.array(sizes)
        self.n_draws_, self.stop_reason_ = stream.position, stream.ended or "complete"
        return self

    def _filters(
        self, depth: int, outer: list[Filter], random: Any
    ) -> Iterator[list[Filter]]:
        """Yield each member's filters in turn; it is trained before the next is asked."""
        if depth == 0:
            yield outer
            return
        size = 3 ** (depth - 1)
        yield from self._filters(depth - 1, outer, random)
        first = self._classifier(self.estimators_[-size:])
        coin = FairCoin(first, member_seeds(random, 1)[0])
        yield from self._filters(depth - 1, [*outer, coin], random)
        second = self._classifier(self.estimators_[-size:])
        disagreement = Disagreement(first, second)
        yield from self._filters(depth - 1, [*outer, disagreement], random)

    def _fit_member(self, rows: DrawnRows, seed: int) -> Any:
        data = TrainingData(rows.X, rows.codes, classes=self.classes_)
        family = family_of(self.estimator_)
        if np.ptp(rows.codes) == 0 and not family.fits_one_class:
            return DummyClassifier().fit(data.X, data.labels)
        member = Member(seed, name=f"member {len(self.estimators_)}")
        return family(self.estimator_, data, 1).fit_weak(member)

    def _classifier(self, members: Sequence[Any]) -> Classify:
        outputs = self._committee(members).outputs
        return lambda X: outputs(X).argmax(axis=1)

    def _committee(self, members: Sequence[Any]) -> "Triples":
        votes = self.combine == "vote" or not hasattr(self.estimator_, "predict_proba")
        return Triples(fitted_members(members, self.classes_, None, 1), votes)

    def _outputs(self, X: Any) -> tuple[np.ndarray, Any]:
        check_is_fitted(self)
        X = self._check_X(X, reset=False)
        committee = self._committee(self.estimators_)
        blocks = row_blocks(X.shape[0], 8 * len(self.classes_))
        return np.concatenate([committee.outputs(X[rows]) for rows in blocks]), X

    def predict(self, X: Any) -> np.ndarray:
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

    def predict_proba(self, X: Any) -> np.ndarray:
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
        outputs, X = self._outputs(X)
        outputs = np.maximum(outputs, np.finfo(np.float64).tiny)
        return as_output(outputs / outputs.sum(axis=1, keepdims=True), X)

    def _check_stored(self) -> None:
        super()._check_stored()
        n_members = len(self.estimators_)
        expect_array(self.estimator_errors_, "estimator_errors_", "f", n_members)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "stop_reason_")


class Triples:
    """Members as the leaves of a tree of threes, of which the last may be unfinished."""

    def __init__(self, members: Members, votes: bool) -> None:
        self.members, self.votes = members, votes

    def outputs(self, X: Any, subtree: range | None = None) -> np.ndarray:
        """Return rows x classes, for all the members or for one subtree."""
        subtree = range(len(self.members)) if subtree is None else subtree
        if len(subtree) == 1:
            ask = self.members.contribution("vote" if self.votes else "sum")
            return ask(subtree[0], X)
        size = 1
        while 3 * size < len(subtree):
            size *= 3
        firsts = range(0, len(subtree), size)
        parts = [self.outputs(X, subtree[first : first + size]) for first in firsts]
        return _vote(parts) if self.votes else np.mean(parts, axis=0)


def _vote(parts: list[np.ndarray]) -> np.ndarray:
    """Share out three votes. If all differ the third decides; without it, the first."""
    ballots = [one_hot(part.argmax(axis=1), part.shape[1]) for part in parts]
    if len(ballots) < 3:
        return ballots[0]
    counts = np.sum(ballots, axis=0)
    return np.where(counts.max(axis=1, keepdims=True) > 1, counts / 3, ballots[2])


def _is_grouped(codes: np.ndarray) -> bool:
    """Tell whether the class changes from row to row far less often than by chance."""
    by_chance = len(codes) - (np.bincount(codes) ** 2.0).sum() / len(codes)
    return bool(np.count_nonzero(np.diff(codes)) < by_chance / 2)


def _is_empty(values: Any) -> bool:
    if isinstance(values, list | tuple):
        return not values
    return getattr(values, "shape", ())[:1] == (0,)
