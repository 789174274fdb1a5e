"""What the members say of the training rows that they did not train on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import compress

import numpy as np

from ..problem import Problem


@dataclass(frozen=True)
class OutOfFold:
    """The raw scores that ascending ``rows`` got from the members that held them out.

    ``folds`` says which fold held each row out.
    """

    rows: np.ndarray
    scores: np.ndarray
    folds: np.ndarray

    def on(self, rows: np.ndarray) -> "OutOfFold":
        """Return some of the rows."""
        if len(rows) == len(self.rows):
            return self
        at = np.searchsorted(self.rows, rows)
        return OutOfFold(rows, self.scores[at], self.folds[at])


def out_of_fold(problem: Problem, answers: Sequence[np.ndarray]) -> OutOfFold:
    """Pool the answers of each member i for the held-out rows of fold i mod k."""
    n_rows, folds = len(problem.data), problem.folds
    counts, holders = np.zeros((2, n_rows), np.int32)
    sums = np.zeros((n_rows, answers[0].shape[1]))
    for index, answer in enumerate(answers):
        rows = folds[index % len(folds)].held_out
        counts[rows] += 1
        holders[rows] = index % len(folds)
        sums[rows] += answer
    rows = np.flatnonzero(counts).astype(np.int32)
    mean = sums[rows] / counts[rows, np.newaxis]
    return OutOfFold(rows, problem.loss.link(mean), holders[rows])


def on_common_rows(parts: Sequence[OutOfFold]) -> list[OutOfFold]:
    """Narrow each to the rows that all have."""
    rows = reduce(lambda a, b: a[np.isin(a, b)], (part.rows for part in parts))
    return [part.on(rows) for part in parts]


def blended(parts: Sequence[OutOfFold], weights: np.ndarray) -> OutOfFold:
    """Return the weighted sum of the parts that have weight."""
    used = on_common_rows(list(compress(parts, weights)))
    pairs = list(zip(weights[weights > 0], used, strict=True))
    scores = reduce(np.add, (weight * part.scores for weight, part in pairs))
    return OutOfFold(used[0].rows, scores, used[0].folds)
