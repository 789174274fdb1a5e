"""Columns that tell customers, machines or other entities apart.

With several rows for each entity, members learn the entities themselves: by an
identifier, or by measurements that never change. Held-out rows are then of known
entities, and say nothing of the larger errors on new ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._base.data.training_data import TrainingData
from ..._base.stored import expect, expect_array, record
from ..._tables.columns.codes import halves_of, have_own_effects
from ..._tables.schema import Columns, Schema
from ..problem import Problem
from ..selection.out_of_fold import OutOfFold

# With fewer, a column is more likely to be a closed list, such as the months or the hours.
LEAST_LEVELS, LEAST_NUMBERS = 20, 25
FEWEST = 8  # will do, if each has two further measurements of its own
COMMONEST = 0.25  # a number that more of the rows share, such as 0, names no entity
LEAST_ROWS = 1.5  # of a number's entities, on average
LEAST_IMPORTANCE = 0.005  # of a column that is looked at, which bounds their number
# The part of a prediction that an entity's columns make, over the usual error. With less,
# the intervals of new entities would lose only a few points of coverage.
LEAST_RELIANCE = 0.25
MAX_KEYS = 3
SAMPLE_ROWS = 512  # that show whether a column is constant within the entities
RESTATED = 0.9  # a number that correlates more with a key is the key in other units
ROUNDING = 1e-6  # relative, as by float32


@record
@dataclass(frozen=True, eq=False)
class EntityKey:
    """A field that names entities, and its sorted training values if they are numbers."""

    field: int
    known: np.ndarray | None

    def are_new(self, columns: Columns) -> np.ndarray:
        """Mark the rows whose entities training did not have."""
        values = columns.values[self.field][:]
        if self.known is None:
            levels = columns.schema.fields[self.field].categories()
            assert levels is not None
            return values == len(levels.labels)
        tolerance = np.minimum(ROUNDING * np.maximum(np.abs(values), 1e-3), 0.25)
        n_below = np.searchsorted(self.known, values - tolerance)
        return n_below == np.searchsorted(self.known, values + tolerance, "right")

    def check_stored(self, schema: Schema) -> None:
        """Refuse a key from a file that its table does not have."""
        expect(0 <= self.field < len(schema.fields), "an entity's key is out of range")
        field = schema.fields[self.field]
        if self.known is None:
            expect(field.categories() is not None, "an entity's key has no levels")
        else:
            known = expect_array(self.known, "the known entities", "f", None)
            expect(field.is_ordered and len(known), "an entity's key has no values")


class Entities(NamedTuple):
    """A key, each training row's entity from 0, and the columns that are fixed in each."""

    key: EntityKey
    codes: np.ndarray
    places: Sequence[int] = ()


def find_entities(
    columns: Columns,
    targets: np.ndarray,
    importances: np.ndarray,
    problem: Problem,
    held: OutOfFold,
) -> list[Entities]:
    """List the kinds of entity that the predictions rely on most.

    ``targets`` are the encoder's, and ``importances`` has a share for each column.
    """
    fields = columns.schema.fields
    looked_at = [
        index
        for index, field in enumerate(fields)
        if field.is_flat and importances[field.place] >= LEAST_IMPORTANCE
    ]
    looked_at.sort(key=lambda index: fields[index].categories() is None)
    data = replace(problem.data, y=targets)
    found: list[tuple[float, Entities]] = []
    signal_to_noise = _signal_to_noise(problem, held)
    for index in looked_at:
        if (entities := _entities_of(columns, index)) is None:
            continue
        if any(_are_same(entities.codes, known.codes) for _, known in found):
            continue
        fixed = _fixed_within(entities.codes, columns, looked_at)
        places = list({fields[own].place for own in fixed})
        reliance = importances[places].sum() * signal_to_noise
        if reliance >= LEAST_RELIANCE:
            reliance *= _own_share(entities, columns, fixed, data)
        if reliance >= LEAST_RELIANCE:
            found.append((reliance, entities._replace(places=places)))
    found.sort(key=lambda pair: -pair[0])
    return [entities for _, entities in found[:MAX_KEYS]]


def _signal_to_noise(problem: Problem, held: OutOfFold) -> float:
    """Return how far the predictions are from their mean, over how far from the targets."""
    answers, y = problem.loss.inverse_link(held.scores), problem.data.y[held.rows]
    if problem.data.classes is not None:
        y = y[:, np.newaxis] == np.arange(problem.data.n_classes)
    errors = np.abs(y - answers).sum(axis=1)
    usual = np.minimum(errors, np.quantile(errors, 0.99)).mean()  # without wild targets
    signal = np.abs(answers - answers.mean(axis=0)).sum(axis=1).mean()
    return float(signal / max(usual, 1e-12))


def _entities_of(columns: Columns, index: int) -> Entities | None:
    """Take a field's values for entities, if there are many and they recur."""
    values = columns.values[index][:]
    if (levels := columns.schema.fields[index].categories()) is not None:
        if len(levels.labels) < FEWEST:
            return None
        codes = values.astype(np.intp)
        # The levels that were too rare to be kept are each an entity of their own.
        is_rare = codes == len(levels.labels)
        codes[is_rare] += np.arange(np.count_nonzero(is_rare))
        return Entities(EntityKey(index, None), codes)
    is_present = ~np.isnan(values)
    known, sizes = np.unique(values[is_present], return_counts=True)
    n_rows = sizes.sum()
    if not FEWEST <= len(known) <= n_rows / LEAST_ROWS:
        return None
    if sizes.max() > COMMONEST * n_rows:
        return None
    return Entities(EntityKey(index, known), np.searchsorted(known, values))


def _are_same(codes: np.ndarray, others: np.ndarray) -> bool:
    """Tell whether two keys part the rows in nearly the same way, as after rounding."""
    n_pairs = len(np.unique(codes * (others.max() + 1) + others))
    return min(codes.max(), others.max()) + 1 >= 0.75 * n_pairs


def _fixed_within(codes: np.ndarray, columns: Columns, indices: list[int]) -> list[int]:
    """List the fields that are constant within each entity, the key among them."""
    lasts = np.zeros(codes.max() + 1, np.intp)
    lasts[codes] = np.arange(len(codes))
    rows = np.flatnonzero(lasts[codes] != np.arange(len(codes)))
    rows = rows[:: len(rows) // SAMPLE_ROWS + 1]
    twins = lasts[codes[rows]]
    return [
        index
        for index in indices
        if len(rows)
        and np.array_equal(
            columns.values[index][rows], columns.values[index][twins], equal_nan=True
        )
    ]


def _own_share(
    entities: Entities, columns: Columns, fixed: list[int], data: TrainingData
) -> float:
    """Return the share of a key's effect that a new value would lack.

    It is 0 for a closed list, and for a quantity whose values merely recur, as ages do. A
    number is a key if it fixes other measurements, or has effects that its order does not tell.
    """
    key, codes, fields = entities.key, entities.codes, columns.schema.fields
    n_entities, place = codes.max() + 1, fields[key.field].place
    ordered = [index for index in fixed if fields[index].is_ordered]
    others = [index for index in ordered if fields[index].place != place]
    n_measured = sum(_is_measured(columns.values[index], codes) for index in others)
    if n_entities < (LEAST_LEVELS if key.known is None else LEAST_NUMBERS):
        return float(n_measured >= 2)
    if n_measured or not (numbers := [i for i in ordered if i not in others]):
        return 1.0
    ranks = np.unique(columns.values[numbers[0]][:], return_inverse=True)[1]
    if not have_own_effects(data, ranks + 1, halves_of(data)):
        return 0.0
    return max(_roughness(ranks, y) for y in data.y.T)


def _is_measured(values: np.ndarray, codes: np.ndarray) -> bool:
    """Tell whether values that are fixed within entities differ among them, in no order."""
    rows = np.unique(codes, return_index=True)[1]
    distinct, ranks = np.unique(values[rows], return_inverse=True)
    if len(distinct) < min(LEAST_LEVELS, len(rows)):
        return False
    return bool(abs(np.corrcoef(ranks, codes[rows])[0, 1]) < RESTATED)


def _roughness(ranks: np.ndarray, y: np.ndarray) -> float:
    """Compare the steps between neighbours' mean targets, less their noise, with the means."""
    sizes = np.bincount(ranks)
    means = np.bincount(ranks, y - y.mean()) / sizes
    noise = ((y - y.mean() - means[ranks]) ** 2).sum() / max(len(y) - len(sizes), 1)
    precisions = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    steps = np.mean(precisions * np.diff(means) ** 2) - noise
    total = np.mean(precisions * (means[1:] ** 2 + means[:-1] ** 2)) - noise
    return float(np.sqrt(steps / max(total, steps))) if steps > 0 else 0.0
