"""Leaving out the cycles of a date, such as its weekday, that say nothing of the target.

One date gives five or six such columns, and on a small table members learn their noise.
"""

from dataclasses import replace

import numpy as np

from ..._core.tables.levels import score_levels
from ..._tables.columns.cycles import CYCLES
from ..._tables.encodings.encoding import Encoding
from ..derived.residuals import PRIOR_ROWS, find_clues, unit_noise
from ..encoded import EncodedTable
from ..families.tree_columns import column_outputs, fold_columns, learn_bins
from ..problem import Fold, Problem

MANY_ROWS = 20_000  # among which a few columns of noise do no harm
N_BINS = 32  # one for each day of a month
LEAST_SCORE = 2.0


def without_idle_cycles(
    problem: Problem, encoded: EncodedTable, seed: int, deadline: float
) -> Problem:
    """Let each fold judge the cycles on its own training rows, if there is time."""
    cycles, targets = _cycle_outputs(encoded.encoding), encoded.targets
    if not cycles or problem.n_rows > MANY_ROWS:
        return problem
    _, codes = learn_bins(problem, N_BINS)
    places = np.flatnonzero(np.isin(column_outputs(problem.data.X), list(cycles)))

    def judged(fold: Fold) -> Fold:
        """Look in the targets, and in what the other columns leave of them."""
        others = fold.without(np.concatenate(list(cycles.values())))
        _, columns = fold_columns(problem, codes, others.features)
        if (clues := find_clues(problem, columns, fold.rows, seed, deadline)) is None:
            return fold
        levels = codes[places].take(clues.rows, axis=1)
        of_targets = score_levels(levels, unit_noise(targets[clues.rows]), PRIOR_ROWS)
        scores = np.maximum(clues.scores(levels), of_targets)
        pairs = zip(cycles.values(), scores, strict=True)
        idle = [outputs for outputs, score in pairs if score < LEAST_SCORE]
        return fold.without(np.concatenate(idle)) if idle else fold

    whole = None if problem.whole is None else judged(problem.whole)
    return replace(problem, folds=list(map(judged, problem.folds)), whole=whole)


def _cycle_outputs(encoding: Encoding) -> dict[int, np.ndarray]:
    """Map the output that is each cycle's value to all of that cycle's outputs."""
    outputs, end = {}, 0
    for field in encoding.fields:
        first, end = end, end + len(field.parts())
        for name, scale in field.aspects().items():
            if name in CYCLES and scale.spread > 0:
                outputs[first] = np.arange(first, first + scale.width)
            first += scale.width
    return outputs
