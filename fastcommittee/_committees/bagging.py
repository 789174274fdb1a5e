"""Bagging: each member trains on its own draw of rows, and of columns."""

import warnings
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.metaestimators import available_if

from .. import _parameters as kinds
from .._estimator import documented, fitting, member_seeds
from .._learners.plan import Member, make_plan
from .._validation import (
    Validation,
    as_output,
    class_weights,
    given_validation,
    present_rows,
    row_blocks,
)
from .bags import Bag, Pool, row_pools
from .combiners import ClassCombiner, NumberCombiner
from .members import can_stop, class_weight_dicts, is_own_network, member_trainer
from .static import FIT, StaticCommittee

MAX_DRAWS = 2**31 - 1

PARAMETERS = """
    n_estimators : int, default=10
        The number of members.
    max_samples : int, float or None, default=None
        The rows that each member draws. A float is a share of the rows, or of the sum
        of ``sample_weight``; None is as many as there are rows.
    max_features : int or float, default=1.0
        The columns that each member draws, or their share.
    bootstrap : bool, default=True
        Whether rows are drawn with replacement.
    bootstrap_features : bool, default=False
        Whether columns are.
    oob_score : bool, default=False
        Whether to score each row by the members that did not draw it.
    warm_start : bool, default=False
        Whether ``fit`` keeps the fitted members and adds to them.
    n_jobs : int or None, default=None
        Threads for our networks, or joblib's workers for other members. -1 is all cores.
    random_state : int, RandomState or None, default=None
        Seeds the draws and the members. It fixes the result bit for bit, for any
        ``n_jobs``.
    verbose : int, default=0
        Whether to show a progress bar."""

ATTRIBUTES = """
    estimator_ : estimator
        The unfitted member.
    estimators_samples_ : list of ndarray
        The rows that each member drew.
    estimators_features_ : list of ndarray
        The columns that each member reads.
    oob_score_ : float
        The accuracy or R² on the rows that some member left out.
    oob_coverage_ : float
        The share of such rows.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had them."""

BAGGING_KINDS = {
    "max_samples": kinds.NONE | kinds.integer(1, MAX_DRAWS) | kinds.number(0, 1, "(]"),
    "max_features": kinds.integer(1) | kinds.number(0, 1, "(]"),
    "bootstrap": kinds.BOOLEAN,
    "bootstrap_features": kinds.BOOLEAN,
    "oob_score": kinds.BOOLEAN,
    "warm_start": kinds.BOOLEAN,
}


class BaseBagging(StaticCommittee):
    """Members that differ in their seeds and in the data that they draw."""

    _plan_: list[Member]
    estimators_features_: list[np.ndarray]

    @fitting
    @documented(rest=FIT)
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Draw a bag for each member, and train it.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,), or (n_samples, n_outputs) for regression
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            The chance of being drawn. A row of weight 0 is an absent row.
        %(rest)s
        """
        n_kept = self._keep_or_forget()
        X, y, weights = self._check_training_data(X, y, sample_weight, reset=not n_kept)
        given = self._check_validation(
            given_validation(X_val, y_val, sample_weight_val)
        )
        rows = present_rows(weights, len(y))
        bag = self._bag(rows, y, weights)
        seeds = member_seeds(self.random_state, self.n_estimators)[n_kept:]
        if not seeds:
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new members.",
                stacklevel=3,
            )
            return self
        stops_on = given if can_stop(self.estimator_) else None
        params = self._routed("fit", fit_params)
        trainer = member_trainer(
            self._coded_member(y, weights), X, y, None, stops_on, params
        )
        plan = make_plan(seeds, bag, n_kept)
        self._add_members(trainer.fit(plan, self.n_jobs, self.verbose), plan, bag)
        if self._combine == "best":
            self._keep_best(self._trials(given, Validation(X, y), rows))
        if self.oob_score:
            self._score_out_of_bag(X, y, rows)
        return self

    def _keep_or_forget(self) -> int:
        """Return the number of members that a warm start keeps."""
        if self.oob_score and not self.bootstrap:
            raise ValueError("Out of bag estimation only available if bootstrap=True.")
        if self.oob_score and self.warm_start:
            raise ValueError("Out of bag estimate only available if warm_start=False.")
        if not (self.warm_start and hasattr(self, "estimators_")):
            self._forget()
            self.estimators_, self.estimators_features_, self._plan_ = [], [], []
        elif self.n_estimators < len(self.estimators_):
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to "
                f"len(estimators_)={len(self.estimators_)} when warm_start==True."
            )
        for name in [
            name
            for name in vars(self)
            if name.startswith("oob_") and name.endswith("_")
        ]:
            delattr(self, name)
        return len(self.estimators_)

    def _bag(self, rows: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> Bag:
        size = self._n_draws(len(rows), weights)
        if not self.bootstrap and size > len(rows):
            raise ValueError(
                f"Effective max_samples={size} must be <= n_samples={len(rows)} to be "
                "able to sample without replacement."
            )
        if not self.bootstrap and weights is not None and np.ptp(weights[rows]) > 0:
            warnings.warn(
                f"When fitting {type(self).__name__} with sample_weight it is recommended to use "
                "bootstrap=True: without replacement a row counts at most once, however heavy.",
                stacklevel=4,
            )
        strata = y if getattr(self, "stratify", False) else None
        return Bag(
            row_pools(rows, size, self.bootstrap, weights, strata), self._columns()
        )

    def _n_draws(self, n_rows: int, weights: np.ndarray | None) -> int:
        if self.max_samples is None or isinstance(self.max_samples, Integral):
            return int(self.max_samples or n_rows)
        size = self.max_samples * (n_rows if weights is None else weights.sum())
        if size > MAX_DRAWS:
            raise ValueError(
                f"max_samples={self.max_samples} of the sum of sample_weight is more "
                f"than {MAX_DRAWS:,} rows. Pass max_samples as an integer."
            )
        if size < max(10, n_rows ** (1 / 3)):
            warnings.warn(
                f"Using the fractional value max_samples={self.max_samples} results in a "
                f"low number ({max(int(size), 1)}) of bootstrap samples. With "
                "sample_weight it is a share of their sum; pass an integer instead.",
                stacklevel=5,
            )
        return max(int(size), 1)

    def _columns(self) -> Pool | None:
        n, size = self.n_features_in_, self.max_features
        size = int(size) if isinstance(size, Integral) else max(int(size * n), 1)
        if size > n:
            raise ValueError(f"max_features must be <= n_features, got {size} > {n}.")
        if size == n and not self.bootstrap_features:
            return None
        return Pool(n, size, self.bootstrap_features)

    def _coded_member(self, y: np.ndarray, weights: np.ndarray | None) -> Any:
        """Return the member as it has to be set up for the targets that it gets."""
        return self.estimator_

    def _add_members(self, fitted: list[Any], plan: list[Member], bag: Bag) -> None:
        self._all_features_ = getattr(
            self, "_all_features_", np.arange(self.n_features_in_, dtype=np.int32)
        )
        drawn = [bag.draw_features(member.seed) for member in plan]
        features = [self._all_features_ if own is None else own for own in drawn]
        self.estimators_ = self.estimators_ + fitted
        self.estimators_features_ = self.estimators_features_ + features
        self._plan_ = self._plan_ + plan

    def _member_features(self) -> Sequence[np.ndarray | None]:
        everything = self._all_features_
        return [
            None if own is everything else np.ascontiguousarray(own, np.int32)
            for own in self.estimators_features_[: len(self.estimators_)]
        ]

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The rows that each member drew, made anew from its seed on each use."""
        return [np.asarray(member.select().rows, np.intp) for member in self._plan_]

    def _left_out(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Yield, for each member, those of the rows that it did not draw."""
        for member in self._plan_:
            drawn = np.asarray(member.select().rows)
            yield rows[np.isin(rows, drawn, invert=True, kind="table")]

    def _trials(
        self, given: Validation | None, training: Validation, rows: np.ndarray
    ) -> Iterator[Validation]:
        """Yield the rows on which ``combine="best"`` judges each member."""
        for left_out in self._left_out(rows):
            if given is None and len(left_out) == 0:
                raise ValueError(
                    "combine='best' needs X_val, or rows that each member leaves out."
                )
            yield given or training.on_rows(left_out)

    def _score_out_of_bag(self, X: Any, y: np.ndarray, rows: np.ndarray) -> None:
        panel = self._panel()
        shape = y.shape if panel.labels is None else (len(y), len(panel.labels))
        sums, counts = np.zeros(shape), np.zeros(len(y))
        for index, left_out in enumerate(self._left_out(rows)):
            counts[left_out] += 1
            for block in row_blocks(
                len(left_out), X.shape[1] if isinstance(X, np.ndarray) else 1
            ):
                part = panel.readable(X[left_out[block]])
                sums[left_out[block]] += panel.contribution(self._combine)(index, part)
        covered = counts > 0
        self.oob_coverage_ = float(covered.sum() / len(rows))
        if self.oob_coverage_ < 1:
            warnings.warn(
                f"Some inputs do not have OOB scores: only {self.oob_coverage_:.1%} of the "
                "rows were left out by a member. The others are NaN and are not scored. "
                "More members would cover them.",
                stacklevel=4,
            )
        answers = self._set_out_of_bag(sums, np.where(covered, counts, np.nan))
        self.oob_score_ = (
            self._answer_score(answers[covered], y[covered], None)
            if covered.any()
            else np.nan
        )

    def _set_out_of_bag(self, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Keep and return the out-of-bag answers; ``counts`` is NaN for none."""
        raise NotImplementedError


def _members_have_scores(bagging: "BaggingClassifier") -> bool:
    return hasattr(bagging._member(), "decision_function")


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class BaggingClassifier(ClassCombiner, BaseBagging):
    """Classifiers trained on bootstrap samples; a drop-in for scikit-learn's.

    Parameters
    ----------
    estimator : classifier or None, default=None
        The member; None is a decision tree. Our own learners train together, compiled.
    %(parameters)s
    combine : {"mean", "sum", "vote", "best"}, default="mean"
        Average the probabilities, add the networks' raw output units, count the
        predicted labels, or keep the member that is best on ``X_val`` or, without that,
        on the rows that it left out.
    stratify : bool, default=False
        Whether every bag holds the classes in proportion, and at least one row of each.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    n_classes_ : int
        Their number.
    estimators_ : list of estimators
        The fitted members. As in scikit-learn, they predict places in ``classes_``.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        The out-of-bag probabilities; NaN for a row that every member drew.
    validation_scores_, best_index_ : ndarray of shape (n_estimators,), int
        Each member's accuracy and the place of the highest, under ``combine="best"``.
    %(attributes)s

    Examples
    --------
    >>> from fastcommittee import BaggingClassifier, MLPClassifier
    >>> from fastcommittee.datasets import make_two_gaussians
    >>> X, y = make_two_gaussians(500, random_state=0)
    >>> member = MLPClassifier.textbook((4,))
    >>> bag = BaggingClassifier(member, 32, oob_score=True, random_state=0).fit(X, y)
    >>> round(bag.oob_score_, 1)
    0.8
    """

    _kinds: ClassVar = (
        ClassCombiner._kinds | BAGGING_KINDS | {"stratify": kinds.BOOLEAN}
    )

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        combine: str = "mean",
        stratify: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    @available_if(_members_have_scores)
    def decision_function(self, X: Any, **params: Any) -> np.ndarray:
        """Average the members' own decision functions.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        **params : dict
            Metadata for the members, if scikit-learn's routing is on.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            The mean score. Under ``combine="best"``, the best member's.
        """
        panel, X = self._convene(X)
        params = self._routed("decision_function", params)
        if self._combine == "best":
            return as_output(panel.decision(self._best_index(), X, **params), X)
        return as_output(panel.average(panel.decision, X, **params), X)

    def _default_member(self) -> Any:
        return DecisionTreeClassifier()

    def _member_labels(self) -> np.ndarray:
        return np.arange(self.n_classes_)

    def _learn_targets(self, y: np.ndarray) -> np.ndarray:
        before = getattr(self, "classes_", None)
        coded = super()._learn_targets(y)
        if before is not None and not np.array_equal(before, self.classes_):
            raise ValueError(
                f"warm_start needs the classes of the first fit, {before}, "
                f"but y has {self.classes_}."
            )
        return coded

    def _coded_member(self, y: np.ndarray, weights: np.ndarray | None) -> Any:
        """Key the member's ``class_weight`` by the codes that it will see."""
        member, places = clone(self.estimator_), self._member_labels()
        codes = dict(zip(self.classes_.tolist(), places.tolist(), strict=True))
        for name, given in class_weight_dicts(member).items():
            is_coded = given.keys() <= set(codes.values())  # as scikit-learn needs it
            if given.keys() <= codes.keys() or (
                not is_coded and given.keys() >= codes.keys()
            ):
                member.set_params(
                    **{name: {codes[k]: w for k, w in given.items() if k in codes}}
                )
        if (
            is_own_network(member)
            and getattr(member, "class_weight", None) == "balanced"
        ):
            # Our networks see neither the weights, which the draws use up, nor the counts.
            balanced = class_weights("balanced", places, y, weights)
            member.set_params(
                class_weight=dict(enumerate(np.asarray(balanced).tolist()))
            )
        return member

    def _set_out_of_bag(self, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        totals = np.where(np.isnan(counts), np.nan, sums.sum(axis=1))
        self.oob_decision_function_ = sums / totals[:, np.newaxis]
        return self.oob_decision_function_


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class BaggingRegressor(NumberCombiner, BaseBagging):
    """Regressors trained on bootstrap samples; a drop-in for scikit-learn's.

    Parameters
    ----------
    estimator : regressor or None, default=None
        The member; None is a decision tree. Our own learners train together, compiled.
    %(parameters)s

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted members.
    oob_prediction_ : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        The out-of-bag predictions; NaN for a row that every member drew.
    %(attributes)s
    """

    _kinds: ClassVar = NumberCombiner._kinds | BAGGING_KINDS

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    def _default_member(self) -> Any:
        return DecisionTreeRegressor()

    def _set_out_of_bag(self, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        self.oob_prediction_ = (sums.T / counts).T
        return self.oob_prediction_
