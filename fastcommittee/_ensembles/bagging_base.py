"""Drawing the bags, training their members, and scoring the rows left out."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from .._base.checks.memory import check_memory
from .._base.checks.validation import row_blocks
from .._base.data.folds import originals_of
from .._base.data.plan import Member, make_plan
from .._base.data.training_data import TrainingData
from .._base.estimator import member_seeds
from .._base.stored import Sometimes, expect, expect_indices
from .._base.targets import check_classes
from .._base.warning import warn
from .bags import Bag, Pool, row_pools
from .static import StaticCommittee

MAX_DRAWS = 2**31 - 1


class BaseBagging(StaticCommittee):
    """Members that differ in their seeds and in the data that they draw."""

    _plan_: list[Member]
    _all_features_: np.ndarray
    estimators_features_: list[np.ndarray]
    oob_score_: Sometimes[float]
    oob_coverage_: Sometimes[float]

    def _fit(self, data: TrainingData, fit_params: dict[str, Any]) -> None:
        n_kept = len(self.estimators_)
        bag = self._bag(data)
        seeds = member_seeds(self.random_state, self.n_estimators)[n_kept:]
        if not seeds:
            warn(
                "Warm-start fitting without increasing n_estimators does not fit new members.",
            )
            return
        trainer = self._trainer(
            self._coded_member(), self._member_data(data), fit_params
        )
        plan = make_plan(seeds, bag, n_kept)
        self._add_members(trainer.fit(plan, self.verbose), plan, bag)
        if self._combine == "best":
            self._keep_best(self._trials(data))
        if self.oob_score:
            self._score_out_of_bag(data)

    def _start(self) -> None:
        """Forget all but the members that a warm start keeps."""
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
        for name in list(vars(self)):
            if name.startswith("oob_") and name.endswith("_"):
                delattr(self, name)

    def _bag(self, data: TrainingData) -> Bag:
        rows, weights = data.present, data.weights
        if not self.bootstrap and weights is not None:
            warn(
                f"When fitting {type(self).__name__} with sample_weight it is recommended to use "
                "bootstrap=True: without replacement a row counts at most once, however heavy.",
            )
        size = self._n_draws(len(rows), weights)
        if not self.bootstrap and size > len(rows):
            raise ValueError(
                f"Effective max_samples={size} must be <= n_samples={len(rows)} to be "
                "able to sample without replacement."
            )
        check_memory(8 * size, f"A bag of {size:,} rows", "Lower max_samples.")
        if data.classes is not None:  # a tree holds the classes' shares in every node
            check_classes(len(data.classes), len(data), 2 * self.oob_score)
        strata = data.strata if getattr(self, "stratify", False) else None
        pools = row_pools(rows, size, self.bootstrap, weights, strata)
        return Bag(pools, self._columns())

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
            warn(
                f"Using the fractional value max_samples={self.max_samples} results in a "
                f"low number ({max(int(size), 1)}) of bootstrap samples. With "
                "sample_weight it is a share of their sum; pass an integer instead.",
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

    def _member_data(self, data: TrainingData) -> TrainingData:
        """Return the data as the members get it: the draws have used the weights up."""
        classes = self._member_classes()
        given = data.validation and replace(data.validation, classes=classes)
        data = replace(data, weights=None, draw_weights=data.weights)
        return replace(data, classes=classes, validation=given)

    def _coded_member(self) -> Any:
        """Return the member as it has to be set up for the targets that it gets."""
        return self.estimator_

    def _add_members(self, fitted: list[Any], plan: list[Member], bag: Bag) -> None:
        if not hasattr(self, "_all_features_"):
            self._all_features_ = np.arange(self.n_features_in_, dtype=np.int32)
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

    def _left_out(self, data: TrainingData) -> Iterator[np.ndarray]:
        """Yield, for each member, the rows of which it drew no copy."""
        rows, originals = data.present, originals_of(data)
        for member in self._plan_:
            drawn = originals[member.select().rows]
            yield rows[np.isin(originals[rows], drawn, invert=True, kind="table")]

    def _trials(self, data: TrainingData) -> Iterator[TrainingData]:
        """Yield the rows on which ``combine="best"`` judges each member."""
        for left_out in self._left_out(data):
            if data.validation is None and len(left_out) == 0:
                raise ValueError(
                    "combine='best' needs X_val, or rows that each member leaves out."
                )
            yield data.validation or replace(data.take(left_out), weights=None)

    def _score_out_of_bag(self, data: TrainingData) -> None:
        members, X = self._members(), data.X
        ask = members.contribution(self._combine)
        shape = data.y.shape if data.classes is None else (len(data), len(data.classes))
        sums, counts = np.zeros(shape), np.zeros(len(data))
        row_size = X.shape[1] if isinstance(X, np.ndarray) else 1
        for index, left_out in enumerate(self._left_out(data)):
            counts[left_out] += 1
            for block in row_blocks(len(left_out), row_size):
                part = left_out[block]
                sums[part] += ask(index, members.readable(X[part]))
        covered = counts > 0
        self.oob_coverage_ = float(covered.sum() / len(data.present))
        if self.oob_coverage_ < 1:
            warn(
                f"Some inputs do not have OOB scores: only {self.oob_coverage_:.1%} of the "
                "rows were left out by a member. The others are NaN and are not scored. "
                "More members would cover them.",
            )
        answers = self._set_out_of_bag(sums, np.where(covered, counts, np.nan))
        self.oob_score_ = (
            self._answer_score(answers[covered], TrainingData(None, data.y[covered]))
            if covered.any()
            else np.nan
        )

    @abstractmethod
    def _set_out_of_bag(self, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Keep and return the out-of-bag answers; ``counts`` is NaN for none."""

    def _member_widths(self) -> list[int]:
        return [
            len(expect_indices(own, "estimators_features_", self.n_features_in_))
            for own in self.estimators_features_[: len(self.estimators_)]
        ]

    def _check_stored(self) -> None:
        super()._check_stored()
        n_features = self.n_features_in_
        expect_indices(self._all_features_, "_all_features_", n_features, n_features)
        for member in self._plan_:
            is_bag = isinstance(member.rule, Bag) and member.rule.is_consistent()
            expect(is_bag and 0 <= member.seed < 2**32, "a bag's sizes disagree")
