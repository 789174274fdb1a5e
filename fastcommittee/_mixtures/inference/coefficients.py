"""The free parameters as a statistician reports them, and their standard errors."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ..model import MixtureModel
from .information import Information

# Along a direction with less of the complete information than this, on a scale on which
# each parameter has 1, the inputs are collinear.
LEAST_COMPLETE = 1e-12
# Along one that keeps less than this share of it, the experts cannot be told apart.
LEAST_SHARE = 1e-6
# An estimate that moves by this much along such a direction is not determined.
LEAST_LOADING = 1e-4


class EstimateLabel(NamedTuple):
    """What one estimate is.

    ``owner`` is an expert or a branch, or None for all the experts. ``column`` is a place
    in X, or None for an intercept or a dispersion.
    """

    part: str
    owner: int | None
    output: int | None
    column: int | None


class Coefficients:
    """Lists the free parameters: every softmax is measured against its first output.

    Attributes
    ----------
    terms : list of EstimateLabel
        What each is.
    ties : ndarray of shape (len(mixture.flat()), n_terms)
        1 where a value of the mixture is a copy of a free parameter.
    to_user : ndarray of shape (n_terms, n_terms)
        The derivatives of the estimates by the parameters in standard units.
    estimates : ndarray of shape (n_terms,)
        In the user's units.
    """

    def __init__(self, model: MixtureModel) -> None:
        self.mixture = model.mixture
        self.units = model.units
        self.is_tied = model.estimation.is_tied
        self.places = model.mixture.places()
        size = len(model.mixture.flat())
        self.terms: list[EstimateLabel] = []
        self.ties, self.to_user = np.zeros((2, size, size))
        self.standard, self.shifts = np.zeros((2, size))
        self.add_experts()
        self.add_gates()
        n = len(self.terms)
        self.ties, self.to_user = self.ties[:, :n], self.to_user[:n, :n]
        self.estimates = self.to_user @ self.standard[:n] + self.shifts[:n]

    def add(
        self, term: EstimateLabel, places: np.ndarray, value: float, scale: float
    ) -> int:
        """List one parameter, which stands at these places of the mixture."""
        j = len(self.terms)
        self.terms.append(term)
        self.ties[places, j], self.standard[j] = 1, value
        if term.column is not None:
            scale = scale / self.units.inputs.scales[term.column]
        self.to_user[j, j] = scale
        return j

    def uncentre(self, intercept: int, slopes: list[int]) -> None:
        """Move an intercept from the columns' means to their zeros."""
        for j in slopes:
            centre = self.units.inputs.centres[self.terms[j].column]
            self.to_user[intercept, j] = -centre * self.to_user[j, j]

    def add_experts(self) -> None:
        """List each expert's own parameters, and then those that all share."""
        roles, family = self.units.roles, self.mixture.family
        weights, places = self.mixture.layers[0], self.places.layers[0]
        if family.is_relative:
            weights = weights - weights[:, :1]
        n_outputs, n_own = weights.shape[1], 1 + len(roles.own)
        centres = np.broadcast_to(self.units.scores.centres, n_outputs)
        scales = np.broadcast_to(self.units.scores.scales, n_outputs)
        outputs = range(family.first_free_output, n_outputs)
        own, shared = {}, {}
        for e, k in product(range(len(weights)), outputs):
            own[e, k] = [
                self.add(EstimateLabel("expert", e, k, column), place, value, scales[k])
                for column, place, value in zip(
                    [None, *roles.own], places[e, k], weights[e, k], strict=False
                )
            ]
            if family.has_dispersion and not self.is_tied:
                self.add_dispersion(e, k)
        for k in outputs:
            shared[k] = [
                self.add(
                    EstimateLabel("shared", None, k, column), copies, value, scales[k]
                )
                for column, copies, value in zip(
                    roles.shared,
                    places[:, k, n_own:].T,
                    weights[0, k, n_own:],
                    strict=True,
                )
            ]
            if family.has_dispersion and self.is_tied:
                self.add_dispersion(None, k)
        for (_, k), (intercept, *slopes) in own.items():
            self.uncentre(intercept, slopes + shared[k])
            self.shifts[intercept] = centres[k]

    def add_dispersion(self, expert: int | None, k: int) -> None:
        """List the log of one expert's dispersion, or of all's, as users know it."""
        family, term = self.mixture.family, EstimateLabel("dispersion", expert, k, None)
        owners = slice(None) if expert is None else expert
        places = self.places.log_dispersions[owners, k]
        value = self.mixture.log_dispersions[expert or 0, k]
        j = self.add(term, places, value, family.dispersion_power)
        at_zero = family.dispersions(np.zeros(1), self.units.targets.scales[k])
        self.shifts[j] = np.log(at_zero)[0]

    def add_gates(self) -> None:
        """List each branch but the first of its gate."""
        gates, places = self.mixture.gates, self.places.gates
        for first, *others in self.mixture.tree.gates:
            for b in others:
                odds = gates[b] - gates[first]
                intercept, *slopes = (
                    self.add(
                        EstimateLabel("gate", b, None, column), places[b, j], odds[j], 1
                    )
                    for j, column in enumerate([None, *self.units.roles.gates])
                )
                self.uncentre(intercept, slopes)


class StandardErrors:
    """Inverts the observed information along the directions in which it is positive.

    Attributes
    ----------
    standard, of_estimates : ndarray of shape (n_terms,)
        The standard errors in standard and in the user's units. NaN where an estimate
        depends on any other direction.
    n_lost : int
        The number of those directions.
    """

    def __init__(self, coefficients: Coefficients, information: Information) -> None:
        self.ties = ties = coefficients.ties
        complete = ties.T @ information.complete @ ties
        observed = ties.T @ information.observed @ ties
        sizes = np.abs(complete.diagonal())
        scales = 1 / np.sqrt(np.maximum(sizes, 1e-20 * sizes.max(initial=0) + 1e-300))
        values, vectors = np.linalg.eigh(complete * scales * scales[:, None])
        is_kept = values > LEAST_COMPLETE
        whitening = vectors[:, is_kept] / np.sqrt(values[is_kept])
        observed = observed * scales * scales[:, None]
        shares, turns = np.linalg.eigh(whitening.T @ observed @ whitening)
        directions, is_known = whitening @ turns, shares > LEAST_SHARE
        lost = np.hstack([vectors[:, ~is_kept], directions[:, ~is_known]])
        self.lost = unit_rows(lost.T * scales)[0].T
        self.n_lost = lost.shape[1]
        # The covariance is root @ root.T.
        self.root = (
            scales[:, None] * directions[:, is_known] / np.sqrt(shares[is_known])
        )
        self.standard = self.of(np.eye(len(scales)))
        self.of_estimates = self.of(coefficients.to_user)

    def of(self, combinations: np.ndarray) -> np.ndarray:
        """Return the standard errors of some linear combinations of the parameters."""
        directions, lengths = unit_rows(combinations)
        errors = lengths * np.linalg.norm(directions @ self.root, axis=1)
        loadings = np.abs(directions @ self.lost).max(axis=1, initial=0)
        return np.where(loadings > LEAST_LOADING, np.nan, errors)

    def covariance(self, combinations: np.ndarray) -> np.ndarray:
        """Return the covariance of those combinations, with NaN where `of` has it."""
        root = combinations @ self.root
        root[np.isnan(self.of(combinations))] = np.nan
        with np.errstate(over="ignore"):
            return root @ root.T

    def pull(self, gradient: np.ndarray) -> float:
        """Return how far, in standard errors, a gradient's Newton step moves a parameter."""
        step = self.root @ (self.root.T @ (self.ties.T @ gradient))
        errors = np.linalg.norm(self.root, axis=1)
        return float((np.abs(step) / (errors + 1e-300)).max(initial=0))


def unit_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows' directions and lengths, even where their squares would underflow."""
    largest = np.abs(matrix).max(axis=1, keepdims=True)
    lengths = largest * np.linalg.norm(matrix / largest, axis=1, keepdims=True)
    return matrix / lengths, lengths[:, 0]
