"""Choosing crosses by the residuals, and learning their means without a row's own target."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..._base.checks.weights import limited
from ..._base.data.folds import make_folds
from ..._base.data.training_data import TrainingData
from ..._core.tables.levels import KeyIndex
from ..._tables.encodings.binning import MAX_VALUE_BINS, bin_numbers, mean_thresholds
from ..._tables.encodings.target_means import prior_rows, summed
from ..._tables.schema import Columns
from .crosses import Cross, Factor, FactorReader, keys_of
from .parents import is_number, values_of
from .residuals import PRIOR_ROWS, Clues

N_PAIRED, N_TRIPLED = 12, 8  # of the most important columns
# Codes may matter only as a pair, so some more with many levels are tried.
N_MORE_CODES, MANY_LEVELS, MAX_COMPARED = 8, 8, 100
NUMBER_BINS = 8
N_KEPT, N_COUNTED = 40, 20
N_OF_NUMBERS = 8  # of those kept, since trees can find most such patterns by themselves
LEAST_SCORE = 2.0
LEAST_COUNTED = 100  # combinations. The means of fewer tell them apart already
N_PARTS = 10  # of the rows, each of which gets the means of the others
BLOCK_CROSSES = 32


class Choice(NamedTuple):
    """Factors to cross, and what to take the mean of, as factors on the classes or targets."""

    factors: list[Factor]
    aim: np.ndarray
    score: float


def choose_crosses(table: Columns, clues: Clues, parents: list[int]) -> list[Choice]:
    """Return the crosses that stand out. The parents come in order of importance."""
    sample = table.take(clues.rows)
    plain, codes = _factors(sample, parents)
    factors = plain + codes
    places = [table.schema.fields[factor.field].place for factor in factors]
    candidates = [
        own
        for own in (
            *combinations(range(len(factors)), 2),
            *combinations(range(min(len(plain), N_TRIPLED)), 3),
        )
        if len({places[factor] for factor in own}) == len(own)
    ]
    if not candidates:
        return []
    levels = FactorReader(factors).levels(sample)
    scores = np.concatenate(
        [
            clues.scores(keys_of(levels, candidates[first : first + BLOCK_CROSSES]))
            for first in range(0, len(candidates), BLOCK_CROSSES)
        ]
    )
    is_coarse = [
        i < len(plain) and one.edges is not None for i, one in enumerate(factors)
    ]
    # What a number explains alone, the first model has merely left unfinished.
    alone = np.maximum(clues.scores(levels), 0)
    alone[[factor.edges is None for factor in factors]] = 0
    scores -= _rival_scores(
        dict(zip(candidates, scores, strict=True)), alone, is_coarse
    )
    order = np.argsort(-scores, kind="stable")
    of_numbers = np.array([all(is_coarse[i] for i in candidates[j]) for j in order])
    best = order[~of_numbers | (np.cumsum(of_numbers) <= N_OF_NUMBERS)][:N_KEPT]
    choices = []
    for place in best[scores[best] > LEAST_SCORE]:
        own = sorted(candidates[place], key=places.__getitem__)
        aim = _aim(keys_of(levels, [own])[0], clues)
        choices.append(Choice([factors[i] for i in own], aim, scores[place]))
    return choices


def _rival_scores(
    scores: dict[tuple[int, ...], float], alone: np.ndarray, is_coarse: list[bool]
) -> list[float]:
    """Return what each cross must beat. A third factor that is a number must add to its pair."""
    rivals = []
    for own in scores:
        pairs = [tuple(j for j in own if j != i) for i in own if is_coarse[i]]
        rivals.append(max(*alone[list(own)], *(scores.get(pair, 0) for pair in pairs)))
    return rivals


def _factors(sample: Columns, parents: list[int]) -> tuple[list[Factor], list[Factor]]:
    """Return the most important fields, and then those that may be codes, level by level."""
    fields = sample.schema.fields
    have_levels = {one.place for one in fields if one.categories() is not None}
    plain: list[Factor] = []
    codes: list[Factor] = []
    for rank, index in enumerate(parents[:MAX_COMPARED]):
        field, is_wanted = fields[index], len(codes) < N_MORE_CODES
        if not is_number(field):
            levels = field.categories()
            if rank < N_PAIRED:
                plain.append(Factor(index, None))
            elif is_wanted and levels is not None and len(levels.labels) > MANY_LEVELS:
                codes.append(Factor(index, None))
            continue
        values = values_of(sample, [index])
        if rank < N_PAIRED:
            plain.append(
                Factor(index, bin_numbers(values.T, NUMBER_BINS).bins.thresholds)
            )
        if is_wanted and field.place not in have_levels and _may_be_codes(values[0]):
            codes.append(
                Factor(index, bin_numbers(values.T, MAX_VALUE_BINS).bins.thresholds)
            )
    return plain, codes


def _may_be_codes(values: np.ndarray) -> bool:
    present = values[~np.isnan(values)]
    if (present != present.round()).any():
        return False
    return MANY_LEVELS < len(np.unique(present)) <= MAX_VALUE_BINS


def _aim(keys: np.ndarray, clues: Clues) -> np.ndarray:
    """Return the sum of the classes or targets whose residuals a cross explains best."""
    if len(clues.sums) == 1:
        return np.asarray(clues.sums[0])
    levels, residuals = KeyIndex(keys).places(keys), clues.residuals
    trust = 1 / (np.bincount(levels) + PRIOR_ROWS)
    totals = np.column_stack([np.bincount(levels, own) for own in residuals.T])
    explained = np.einsum("l,lj,lk->jk", trust, totals, totals)
    explained -= np.einsum("i,ij,ik->jk", trust[levels], residuals, residuals)
    direction = np.linalg.eigh(explained)[1][:, -1]
    direction *= np.sign(direction[np.abs(direction).argmax()])
    return np.asarray(np.einsum("j,jk", direction, clues.sums))


def learn_crosses(
    table: Columns,
    data: TrainingData,
    rows: np.ndarray,
    choices: list[Choice],
    seed: int,
) -> tuple[list[Cross], list[np.ndarray]]:
    """Learn from some rows. Return the crosses, and the codes that those rows train on."""
    if not choices:
        return [], []
    parts = np.zeros(len(data), np.int64)
    folds = make_folds(replace(data, X=None), rows, N_PARTS, seed, adapts=True)
    for part, (_, held_out) in enumerate(folds):
        parts[held_out] = part
    parts = parts[rows]
    groups = rows if data.groups is None else data.groups[rows]
    weights = limited(data.relative_weights[rows])
    weights = weights / weights.mean()
    crosses, all_codes = [], []
    for rank, (factors, aim, _) in enumerate(choices):
        levels = FactorReader(factors).levels(table)
        keys = keys_of(levels, [range(len(factors))])[0, rows]
        index = KeyIndex(keys)
        distinct = index.keys
        met = index.places(keys).astype(np.int64)
        y = summed(data, aim)[rows]
        statistics = {"mean target": _means(met, parts, y, weights)}
        if rank < N_COUNTED and len(distinct) > LEAST_COUNTED:
            statistics["count"] = _sums(met, _cells(met, groups), np.ones(len(rows)))
        masses = np.append(np.bincount(met), 0)
        for kind, (by_level, by_row) in statistics.items():
            by_level = np.append(by_level, 0)  # for a combination that was not met
            thresholds = mean_thresholds(by_level, masses)
            codes = np.searchsorted(thresholds, by_level).astype(np.uint8)
            crosses.append(Cross(kind, factors, distinct, codes))
            all_codes.append(np.searchsorted(thresholds, by_row).astype(np.uint8))
    return crosses, all_codes


def _cells(levels: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Give one number to the rows that share both a level and a part."""
    keys = levels << 32 | parts
    return KeyIndex(keys).places(keys)


def _sums(
    levels: np.ndarray, cells: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each level's sum, and for each row that of its level outside its own cell."""
    totals = np.bincount(levels, values)
    return totals, totals[levels] - np.bincount(cells, values)[cells]


def _means(
    levels: np.ndarray, parts: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return shrunk means about the overall one: each level's, and each row's."""
    y, cells = y - np.average(y, weights=weights), _cells(levels, parts)
    prior = prior_rows(levels, y, weights)
    sums, other_sums = _sums(levels, cells, weights * y)
    masses, other_masses = _sums(levels, cells, weights)
    return sums / (masses + prior), other_sums / (other_masses + prior)
