"""Quantiles of a mixture, for experts of any `NumberFamily`.

A quantile is sought as the end of the smaller of its two tails. The mass of that tail
keeps its digits at extreme levels, where 1 - mass would be rounded.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import ndtri

from .base import total
from .numbers import Components, NumberFamily

# The search stops at this error in the normal score of the mass, or in standard units.
TOLERANCES = {"fatol": 1e-13, "xatol": 1e-18}
# The masses whose normal scores are finite, and the positive ends that are searched.
MASS_RANGE = np.finfo(float).smallest_subnormal, 1 - np.finfo(float).eps
POSITIVE_RANGE = 1e-300, 1e300
SECANT_STEPS = 9


class Tails(NamedTuple):
    """Some tails of a distribution: the mass of each, and whether it is the upper one."""

    masses: np.ndarray
    are_upper: np.ndarray

    @classmethod
    def of_levels(cls, levels: np.ndarray) -> Self:
        """Return the tails that end at the quantiles of these levels."""
        return cls(np.minimum(levels, 1 - levels), levels > 0.5)

    @classmethod
    def of_interval(cls, coverage: float) -> Self:
        """Return the two equal tails that leave this mass between them."""
        return cls(np.full(2, (1 - coverage) / 2), np.array([False, True]))


class TailSearches:
    """One search for each tail of each distribution, numbered in that order."""

    def __init__(
        self, family: NumberFamily, components: Components, tails: Tails
    ) -> None:
        self.family, self.components = family, components
        n_experts = len(components.means)
        self.n_distributions = components.means[0].size
        # Each field as experts x distributions.
        fields = np.broadcast_arrays(*components)
        self.experts = Components(*(field.reshape(n_experts, -1) for field in fields))
        self.tails = tails
        self.masses = np.repeat(tails.masses, self.n_distributions)
        self.are_upper = np.repeat(tails.are_upper, self.n_distributions)

    def tail_masses(self, y: np.ndarray, searches: np.ndarray) -> np.ndarray:
        """Return the mass that each of these searches' tails has if it ends at its y."""
        masses = np.empty(len(y))
        for upper in False, True:
            chosen = np.flatnonzero(self.are_upper[searches] == upper)
            if len(chosen):
                distributions = searches[chosen] % self.n_distributions
                experts = Components(
                    *(field.take(distributions, axis=1) for field in self.experts)
                )
                own = self.family.tail_masses(y[chosen], experts, upper)
                masses[chosen] = total(experts.weights * own)
        return masses

    def own_ends(self, mass: np.ndarray, upper: bool) -> np.ndarray:
        """Return where each expert's own tail ends, as experts x distributions."""
        # Before broadcasting, a costly inverse is taken once an expert and not once a row.
        ends = self.family.tail_ends(mass, self.components, upper)
        return ends.reshape(self.experts.means.shape)

    def continuous_ends(self) -> np.ndarray:
        """Find each end, which lies between those of the experts' own tails.

        The normal score of the mass is nearly linear in y, or in log y if y is positive,
        so on those scales a few secant steps find most ends. The sure but slower
        `find_root` gets the rest.
        """
        takes_logs, n_tails = self.family.is_positive, len(self.tails.masses)
        own_ends = np.hstack(
            [
                self.own_ends(mass, upper)
                for mass, upper in zip(*self.tails, strict=True)
            ]
        )
        if takes_logs:
            own_ends = np.log(own_ends.clip(*POSITIVE_RANGE))
        wanted = ndtri(self.masses)

        def excess(at: np.ndarray, searches: np.ndarray) -> np.ndarray:
            searches = searches.astype(np.intp)
            masses = self.tail_masses(np.exp(at) if takes_logs else at, searches)
            return ndtri(masses.clip(*MASS_RANGE)) - wanted[searches]

        lows, highs = own_ends.min(axis=0), own_ends.max(axis=0)
        guesses = total(np.tile(self.experts.weights, n_tails) * own_ends)
        mean, variance = self.family.moments(self.experts)
        stds = np.tile(np.sqrt(variance) / (mean if takes_logs else 1), n_tails)
        steps = np.where(self.are_upper, -stds, stds)
        ends, left = secant_roots(excess, guesses, steps, lows, highs)
        if len(left):
            bracket = lows[left], highs[left]
            found = find_root(excess, bracket, args=(left,), tolerances=TOLERANCES)
            # Rounding can put a root just outside its bracket. It is then the nearer end.
            low_error, high_error = np.abs(found.f_bracket)
            ends[left] = np.where(low_error < high_error, *found.bracket)
        return np.exp(ends) if takes_logs else ends

    def discrete_ends(self) -> np.ndarray:
        """Find each end by bisection over the counts, since a step has no root.

        It is the least count at which the distribution function reaches the level.
        """
        n_tails = len(self.tails.masses)
        mean, variance = self.family.moments(self.experts)
        mean, std = np.tile(mean, n_tails), np.tile(np.sqrt(variance), n_tails)
        # By Cantelli's inequality, the end is above `low` and at most `high`.
        near, far = std + 1, std / np.sqrt(self.masses) + 1
        low = np.maximum(np.floor(mean - np.where(self.are_upper, near, far)), -1)
        high = np.ceil(mean + np.where(self.are_upper, far, near))
        searches = np.arange(len(mean))
        while len(searches):
            middle = np.floor((low[searches] + high[searches]) / 2)
            is_open = (low[searches] < middle) & (middle < high[searches])
            middle, searches = middle[is_open], searches[is_open]
            masses, wanted = self.tail_masses(middle, searches), self.masses[searches]
            reaches = np.where(
                self.are_upper[searches], masses <= wanted, masses >= wanted
            )
            high[searches[reaches]] = middle[reaches]
            low[searches[~reaches]] = middle[~reaches]
        return high


def secant_roots(
    function: Callable[[np.ndarray, np.ndarray], np.ndarray],
    guesses: np.ndarray,
    inverse_slopes: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the roots that a few secant steps find, and the places of those they do not.

    ``function(x, places)`` is asked only about the searches that are still open.
    """
    roots, left = guesses.copy(), np.arange(len(guesses))
    errors = function(roots, left)
    for _ in range(SECANT_STEPS):
        is_open = ~(np.abs(errors) <= TOLERANCES["fatol"])
        left, errors = left[is_open], errors[is_open]
        if not len(left):
            return roots, left
        old, old_errors = roots[left], errors
        new = (old - errors * inverse_slopes[is_open]).clip(lows[left], highs[left])
        roots[left], errors = new, function(new, left)
        inverse_slopes = (new - old) / (errors - old_errors)
    return roots, left[~(np.abs(errors) <= TOLERANCES["fatol"])]


def mixture_quantiles(
    family: NumberFamily, components: Components, tails: Tails
) -> np.ndarray:
    """Return where the tails of each distribution end: tails x outputs x rows."""
    searches = TailSearches(family, components, tails)
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        ends = (
            searches.discrete_ends()
            if family.is_discrete
            else searches.continuous_ends()
        )
    return ends.reshape(len(tails.masses), *components.means.shape[1:])
