"""How the residuals are spread in units of the noise's size, and the intervals from that.

Counts pile up at 0, and ratings at the top of their scale. A target at such a floor says
only that its residual is *at most* so large, as a censored lifetime does. Taken at face
value, those residuals would hide how far a larger prediction can be missed. Near a floor
the residuals also have another shape, so they are then kept in strata of the prediction.
"""

from dataclasses import dataclass

import numpy as np

from ..._base.stored import expect, expect_array, record
from .conformal import count_scores, equally_weighted, parts_left_out

PILE_ROWS, PILE_SHARE = 10, 0.02  # at the least or greatest target, for it to be an end
MAX_STRATA, STRATUM_ROWS = 8, 250
MARGIN = 1e-6  # puts a censored score beyond its end, whatever the rounding


def piled_ends(y: np.ndarray) -> np.ndarray:
    """Return the floor and the ceiling of each target, as two rows. They may be infinite."""
    columns = y.reshape(len(y), -1)
    ends = np.array([columns.min(axis=0), columns.max(axis=0)])
    counts = np.array([(columns == end).sum(axis=0) for end in ends])
    is_piled = counts >= max(PILE_ROWS, PILE_SHARE * len(y))
    return np.where(is_piled, ends, [[-np.inf], [np.inf]])


def check_ends(ends: np.ndarray, n_outputs: int) -> None:
    """Refuse floors and ceilings from a file that are out of order."""
    is_whole = ends.dtype == np.float64 and ends.shape == (2, n_outputs)
    expect(is_whole and (ends[0] <= ends[1]).all(), "the targets' ends are damaged")


@record
@dataclass(frozen=True, eq=False)
class Residuals:
    """Conformity scores: out-of-fold residuals over their expected sizes.

    Predictions and ends are in standard units of the targets.

    Attributes
    ----------
    scores : ndarray of shape (n_strata, n_scores, n_outputs)
        Sorted, and each of the same weight.
    edges : ndarray of shape (n_strata - 1, n_outputs)
        The predictions that part the strata.
    ends : ndarray of shape (2, n_outputs)
        The targets' `piled_ends`.
    """

    scores: np.ndarray
    edges: np.ndarray
    ends: np.ndarray

    @property
    def n_scores(self) -> int:
        """The number of scores that one prediction is judged by."""
        return self.scores.shape[1]

    def interval(
        self, means: np.ndarray, sizes: np.ndarray, coverage: float
    ) -> np.ndarray:
        """Return rows x 2 x outputs: the lower and the upper ends.

        Half of the misses are for each side. But no target falls below a floor, so the
        likelier a row is to be at it, the more of that half goes to the other side.
        """
        n_left_out = parts_left_out(self.n_scores, coverage)
        n_below = n_left_out // 2
        n_above = n_left_out - n_below
        chosen = np.empty((len(means), 2, means.shape[1]))
        for rows, output, scores in self._by_stratum(means):
            limits = self.ends[:, [output]] - means[rows, output]
            shares = np.searchsorted(scores, limits / sizes[rows, output]) / len(scores)
            at_floor, at_ceiling = shares[0], 1 - shares[1]
            low = n_below + (n_above * at_ceiling).astype(np.intp)
            high = len(scores) + 1 - n_above - (n_below * at_floor).astype(np.intp)
            cuts = np.concatenate([[-np.inf], scores, [np.inf]])
            chosen[rows, :, output] = np.sort(cuts[np.column_stack([low, high])])
        return means[:, np.newaxis] + chosen * sizes[:, np.newaxis]

    def quantiles(
        self, means: np.ndarray, sizes: np.ndarray, levels: np.ndarray
    ) -> np.ndarray:
        """Return rows x levels x outputs."""
        chosen = np.empty((len(means), len(levels), means.shape[1]))
        for rows, output, scores in self._by_stratum(means):
            # Weibull's method puts score i of n at i / (n + 1), as the intervals do.
            chosen[rows, :, output] = np.quantile(scores, levels, method="weibull")
        return means[:, np.newaxis] + chosen * sizes[:, np.newaxis]

    def _by_stratum(
        self, means: np.ndarray
    ) -> list[tuple[np.ndarray, int, np.ndarray]]:
        """List the rows of each stratum and output, the output, and their scores."""
        found = []
        for output, own in enumerate(means.T):
            strata = np.searchsorted(self.edges[:, output], own)
            for stratum in np.unique(strata):
                rows = np.flatnonzero(strata == stratum)
                found.append((rows, output, self.scores[stratum, :, output]))
        return found

    def check_stored(self, n_outputs: int) -> None:
        """Refuse arrays from a file that do not go together."""
        scores = expect_array(self.scores, "the residuals", "f", None, None, n_outputs)
        expect(scores.size, "there are no residuals")
        expect_array(self.edges, "the strata's edges", "f", len(scores) - 1, n_outputs)
        check_ends(self.ends, n_outputs)


def learn_residuals(
    scores: np.ndarray,
    weights: np.ndarray,
    y: np.ndarray,
    means: np.ndarray,
    ends: np.ndarray,
) -> Residuals:
    """Learn from the scores, targets and predictions (rows x outputs) of held-out rows."""
    n_rows, n_outputs = count_scores(weights), y.shape[1]
    if np.isinf(ends).all():
        pooled = equally_weighted(scores, weights)[np.newaxis]
        return Residuals(pooled, np.empty((0, n_outputs)), ends)
    n_strata = int(np.clip(n_rows // STRATUM_ROWS, 1, MAX_STRATA))
    kept = np.empty((n_strata, n_rows // n_strata, n_outputs))
    edges = np.empty((n_strata - 1, n_outputs))
    present = np.flatnonzero(weights)
    for output, (floor, ceiling) in enumerate(ends.T):
        order = present[np.argsort(means[present, output], kind="stable")]
        strata = np.array_split(order, n_strata)
        edges[:, output] = [means[rows[0], output] for rows in strata[1:]]
        for stratum, rows in enumerate(strata):
            at_floor, at_ceiling = y[rows, output] == floor, y[rows, output] == ceiling
            own = scores[rows, output] - MARGIN * at_floor + MARGIN * at_ceiling
            masses = _kaplan_meier(own, weights[rows], at_floor)
            masses = _kaplan_meier(-own, masses, at_ceiling)
            kept[stratum, :, output] = equally_weighted(own, masses, kept.shape[1])
    return Residuals(kept, edges, ends)


def _kaplan_meier(
    scores: np.ndarray, weights: np.ndarray, is_censored: np.ndarray
) -> np.ndarray:
    """Share the weight of each censored score out among the lower ones."""
    order = np.argsort(scores, kind="stable")
    at_risk = np.cumsum(weights[order])
    exact = weights[order] * ~is_censored[order]
    hazards = np.divide(exact, at_risk, out=np.zeros(len(order)), where=at_risk > 0)
    # The distribution function steps down from 1. The lowest score keeps what is left.
    below = np.cumprod(1 - hazards[:0:-1])[::-1]
    masses = np.empty(len(order))
    masses[order] = np.diff(below, prepend=0, append=1)
    return masses
