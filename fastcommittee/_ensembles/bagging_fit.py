"""Drawing the bags, training their members, and scoring the rows left out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._base.checks.memory import check_memory
from .._base.checks.validation import row_blocks
from .._base.data.copies import columns_of
from .._base.data.folds import originals_of
from .._base.data.plan import Member, make_plan
from .._base.data.training_data import TrainingData
from .._base.data.varying import varying_columns
from .._base.estimator import member_seeds
from .._base.stored import expect, expect_indices
from .._base.targets import check_classes
from .._base.warning import warn
from .._tables.sources.table import Table
from .bags import Bag, Pool, row_pools
from .members import assembled, has_members
from .static import StaticCommittee, choose_best, train_members

MAX_DRAWS = 2**31 - 1


def start_bagging(bagging: StaticCommittee) -> None:
    """Forget all but the members that a warm start keeps."""
    if bagging.oob_score and not bagging.bootstrap:
        raise ValueError("Out of bag estimation only available if bootstrap=True.")
    if bagging.oob_score and bagging.warm_start:
        raise ValueError("Out of bag estimate only available if warm_start=False.")
    if not (bagging.warm_start and has_members(bagging)):
        bagging._forget()
        bagging.estimators_features_, bagging._plan_ = [], []
    elif bagging.n_estimators < len(bagging):
        raise ValueError(
            f"n_estimators={bagging.n_estimators} must be larger or equal to "
            f"len(estimators_)={len(bagging)} when warm_start==True."
        )
    for name in list(vars(bagging)):
        if name.startswith("oob_") and name.endswith("_"):
            delattr(bagging, name)


def fit_bagging(
    bagging: StaticCommittee,
    member: BaseEstimator,
    data: TrainingData,
    fit_params: Mapping[str, ArrayLike],
) -> None:
    """Train members that differ in their seeds and in the data that they draw."""
    n_kept = len(bagging) if has_members(bagging) else 0
    bag = _bag(bagging, data)
    seeds = member_seeds(bagging.random_state, bagging.n_estimators)[n_kept:]
    if not seeds:
        warn(
            "Warm-start fitting without increasing n_estimators does not fit new members."
        )
        return
    plan = make_plan(seeds, bag, n_kept)
    train_members(bagging, member, _member_data(bagging, data), plan, fit_params)
    _note_draws(bagging, plan, bag, n_kept)
    if bagging._combine == "best":
        choose_best(bagging, _trials(bagging, data))
    if bagging.oob_score:
        _score_out_of_bag(bagging, data)


def _bag(bagging: StaticCommittee, data: TrainingData) -> Bag:
    rows, weights = data.present, data.weights
    if not bagging.bootstrap and weights is not None and not _is_mask(weights):
        warn(
            f"When fitting {type(bagging).__name__} with sample_weight it is recommended to use "
            "bootstrap=True: without replacement a row counts at most once, however heavy.",
        )
    size = _n_draws(bagging, len(rows), weights)
    if not bagging.bootstrap and size > len(rows):
        raise ValueError(
            f"Effective max_samples={size} must be <= n_samples={len(rows)} to be "
            "able to sample without replacement."
        )
    check_memory(8 * size, f"A bag of {size:,} rows", "Lower max_samples.")
    if data.classes is not None:  # a tree holds the classes' shares in every node
        check_classes(len(data.classes), len(data), 2 * bagging.oob_score)
    strata = data.strata if getattr(bagging, "stratify", False) else None
    pools = row_pools(rows, size, bagging.bootstrap, weights, strata)
    return Bag(pools, _columns(bagging, data))


def _is_mask(weights: np.ndarray) -> bool:
    """Tell whether weights just leave some rows out, as those for a row of totals do."""
    return np.array_equal(np.unique(weights), [0, 1])


def _n_draws(bagging: StaticCommittee, n_rows: int, weights: np.ndarray | None) -> int:
    if bagging.max_samples is None or isinstance(bagging.max_samples, Integral):
        return int(bagging.max_samples or n_rows)
    size = bagging.max_samples * (n_rows if weights is None else weights.sum())
    if size > MAX_DRAWS:
        raise ValueError(
            f"max_samples={bagging.max_samples} of the sum of sample_weight is more "
            f"than {MAX_DRAWS:,} rows. Pass max_samples as an integer."
        )
    if size < max(10, n_rows ** (1 / 3)):
        warn(
            f"Using the fractional value max_samples={bagging.max_samples} results in a "
            f"low number ({max(int(size), 1)}) of bootstrap samples. With "
            "sample_weight it is a share of their sum; pass an integer instead.",
        )
    return max(int(size), 1)


def _columns(bagging: StaticCommittee, data: TrainingData) -> Pool | None:
    n, wanted = bagging.n_features_in_, bagging.max_features
    if _n_columns_drawn(wanted, n) > n:
        raise ValueError(f"max_features must be <= n_features, got {wanted} > {n}.")
    if _n_columns_drawn(wanted, n) == n and not bagging.bootstrap_features:
        return None
    places = _columns_of_use(data)
    if places is not None and 0 < len(places) < n:
        n = len(places)
    else:
        places = None
    size = min(_n_columns_drawn(wanted, n), n)
    if size == n and not bagging.bootstrap_features:
        return None
    return Pool(n, size, bagging.bootstrap_features, places)


def _columns_of_use(data: TrainingData) -> np.ndarray | None:
    """List the columns to draw from. Other members than trees may have use for a constant."""
    X = data.X
    if isinstance(X, Table) and not X.is_sparse:
        return varying_columns(columns_of(X), data.present)
    if isinstance(X, np.ndarray) and X.dtype.kind == "f" and X.ndim == 2:
        return np.flatnonzero(~np.isnan(np.fmax.reduce(X))).astype(np.int32)
    return None


def _n_columns_drawn(wanted: float, n_columns: int) -> int:
    is_count = isinstance(wanted, Integral)
    return int(wanted) if is_count else max(int(wanted * n_columns), 1)


def _member_data(bagging: StaticCommittee, data: TrainingData) -> TrainingData:
    """Return the data as the members get it: the draws have used the weights up."""
    classes, validation = bagging._member_classes(), data.validation
    if validation is not None:
        validation = replace(validation, classes=classes)
    return replace(
        data,
        weights=None,
        draw_weights=data.weights,
        classes=classes,
        validation=validation,
    )


def _note_draws(
    bagging: StaticCommittee, plan: list[Member], bag: Bag, n_kept: int
) -> None:
    """Put the new draws after the kept members', which are fewer if the user cut the list."""
    if not hasattr(bagging, "_all_features_"):
        bagging._all_features_ = np.arange(bagging.n_features_in_, dtype=np.int32)
    drawn = [bag.draw_features(member.seed) for member in plan]
    features = [bagging._all_features_ if own is None else own for own in drawn]
    bagging.estimators_features_ = bagging.estimators_features_[:n_kept] + features
    bagging._plan_ = bagging._plan_[:n_kept] + plan


def drawn_rows(plan: list[Member]) -> list[np.ndarray]:
    """Return the rows that each member drew."""
    return [np.asarray(member.select().rows, np.intp) for member in plan]


def _left_out(bagging: StaticCommittee, data: TrainingData) -> Iterator[np.ndarray]:
    """Yield, for each member, the rows of which it drew no copy."""
    rows, originals = data.present, originals_of(data)
    for member in bagging._plan_:
        drawn = originals[member.select().rows]
        yield rows[np.isin(originals[rows], drawn, invert=True, kind="table")]


def _trials(bagging: StaticCommittee, data: TrainingData) -> Iterator[TrainingData]:
    """Yield the rows on which ``combine="best"`` judges each member."""
    for left_out in _left_out(bagging, data):
        if data.validation is None and len(left_out) == 0:
            raise ValueError(
                "combine='best' needs X_val, or rows that each member leaves out."
            )
        yield data.validation or replace(data.take(left_out), weights=None)


def _score_out_of_bag(bagging: StaticCommittee, data: TrainingData) -> None:
    sums, counts = _out_of_bag_sums(bagging, data)
    covered = counts > 0
    bagging.oob_coverage_ = float(covered.sum() / len(data.present))
    if bagging.oob_coverage_ < 1:
        warn(
            f"Some inputs do not have OOB scores: only {covered.sum():,} of the "
            f"{len(data.present):,} rows were left out by a member. The others are NaN "
            "and are not scored. More members would cover them.",
        )
    # A classifier's sums are divided by their total, since raw outputs need not sum to 1.
    totals = counts if data.classes is None else sums.sum(axis=1)
    answers = sums / np.where(covered, totals, np.nan)[:, np.newaxis]
    if data.classes is None:
        bagging.oob_prediction_ = answers.reshape(data.y.shape)
    else:
        bagging.oob_decision_function_ = answers
    bagging.oob_score_ = np.nan
    if covered.any():
        scored = TrainingData(None, data.y[covered])
        bagging.oob_score_ = bagging._answer_score(answers[covered], scored)


def _out_of_bag_sums(
    bagging: StaticCommittee, data: TrainingData
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's sum of answers by the members that left it out, and their number."""
    assembly = assembled(bagging)
    n_outputs = data.y[0].size if data.classes is None else data.n_classes
    sums, counts = np.zeros((len(data), n_outputs)), np.zeros(len(data))
    row_size = data.X.shape[1] if isinstance(data.X, np.ndarray) else 1
    for index, left_out in enumerate(_left_out(bagging, data)):
        counts[left_out] += 1
        for block in row_blocks(len(left_out), row_size):
            places = left_out[block]
            rows = assembly.family.readable(data.X[places])
            sums[places] += assembly.ensemble.answer(index, rows, bagging._combine)
    return sums, counts


def check_stored_bags(bagging: StaticCommittee) -> None:
    """Refuse draws from a file that could not be made."""
    n_columns = bagging.n_features_in_
    expect_indices(bagging._all_features_, "_all_features_", n_columns, n_columns)
    for member in bagging._plan_:
        is_bag = isinstance(member.rule, Bag) and member.rule.is_consistent()
        expect(is_bag and 0 <= member.seed < 2**32, "a bag's sizes disagree")
