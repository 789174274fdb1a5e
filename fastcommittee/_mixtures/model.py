"""A trained mixture, which takes checked rows and answers in the user's units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._base.checks.validation import row_blocks
from .._base.models.model import Model
from .._base.stored import expect, expect_array, expect_count, record
from .families import FAMILIES, NUMBER_FAMILIES, ExpertFamily, NumberFamily
from .families.base import log_sum_exp, total
from .families.numbers import Components
from .families.quantiles import Tails, mixture_quantiles
from .mixture import Mixture, Ranks
from .rows import StandardRows
from .units import MISSING_GROUP, Units

# The dispersion of a family that has none, and the trials of a row without any.
ONE = np.ones(1)


@record
@dataclass(frozen=True)
class Estimation:
    """How the parameters were estimated, as far as criteria and standard errors depend on it."""

    alpha: float
    gate_alpha: float
    least_log_dispersion: float
    is_tied: bool
    is_stochastic: bool
    stop_reason: str


@record
@dataclass(frozen=True, eq=False)
class MixtureModel(Model[np.ndarray]):
    """A `Mixture` in standard units, and what leads to it from the user's.

    X is a checked matrix of inputs, with any offsets, trials and groups, and y holds class
    codes or is rows x outputs. Every answer has the rows along its first axis.

    Attributes
    ----------
    mixture : Mixture
        The gates and the experts.
    units : Units
        The role and the scale of each column.
    ranks : tuple of int
        How many of the inputs were independent in the training rows.
    estimation : Estimation
        How it was trained.
    """

    mixture: Mixture
    units: Units
    ranks: Ranks
    estimation: Estimation

    @property
    def family(self) -> ExpertFamily:
        """The experts' distribution."""
        return self.mixture.family

    @property
    def number_family(self) -> NumberFamily:
        """The same, of experts that predict numbers."""
        return NUMBER_FAMILIES[self.mixture.family_name]

    @property
    def n_parameters(self) -> int:
        """The number of free parameters."""
        return self.mixture.count_parameters(self.ranks, self.estimation.is_tied)

    def scores(self, rows: np.ndarray, n_threads: int = 1) -> np.ndarray:
        """Return the classes' log probabilities, or the means of the numbers."""
        if self.family.is_relative:
            return self._by_blocks(self._log_probabilities, rows)
        return self._as_targets(self._by_blocks(self._means, rows))

    def predict(self, rows: np.ndarray, n_threads: int = 1) -> np.ndarray:
        """Return the classes' probabilities, or the means of the numbers."""
        scores = self.scores(rows)
        return np.exp(scores) if self.family.is_relative else scores

    def predict_experts(self, X: np.ndarray) -> np.ndarray:
        """Return what each expert alone predicts: rows x leaves x outputs."""
        outputs = self._by_blocks(self.mixture.outputs, X)
        if self.family.is_relative:
            return np.exp(outputs, out=outputs)
        return self._as_targets(outputs)

    def gate_probabilities(self, X: np.ndarray) -> np.ndarray:
        """Return each expert's weight."""
        return np.exp(self._by_blocks(self.mixture.log_gates, X))

    def posteriors(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the chance that each expert made each target."""
        return self._by_blocks(self.mixture.posteriors, X, y)

    def best_experts(self, X: np.ndarray, y: np.ndarray | None = None) -> np.ndarray:
        """Return each row's most probable expert, by the gates alone if there is no y."""

        def best(rows: StandardRows) -> np.ndarray:
            if y is None:
                return self.mixture.log_gates(rows).argmax(axis=0)
            return rows.by_row(self.mixture.log_joint(rows).argmax(axis=0))

        return self._by_blocks(best, X, y)

    def log_likelihoods(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return log p(y | x) of each row, or its share of its group's."""
        return (
            self._by_blocks(self.mixture.log_likelihoods, X, y) - self.units.log_scale
        )

    def means_and_stds(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and the standard deviations of the numbers."""

        def moments(rows: StandardRows) -> np.ndarray:
            return np.stack(self.number_family.moments(self._components(rows)))

        means, variances = self._by_blocks(moments, X).swapaxes(0, 1)
        return self._as_targets(means), np.sqrt(variances) * self.units.targets.scales

    def interval(self, X: np.ndarray, coverage: float) -> np.ndarray:
        """Return the ends of the equal-tailed intervals: rows x 2 x outputs."""
        return self._tail_ends(X, Tails.of_interval(coverage))

    def quantiles(self, X: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Return the quantiles of the numbers: rows x levels x outputs."""
        if len(levels) == 0:
            return np.empty((len(X), 0, self.mixture.sizes[-1]))
        rising, places = np.unique(levels, return_inverse=True)
        ends = self._tail_ends(X, Tails.of_levels(rising))
        # Rounding could swap the quantiles of levels that nearly coincide.
        return np.maximum.accumulate(ends, axis=1)[:, places]

    def sample(self, X: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        """Draw an expert for each row or group, and then each row's numbers from it."""
        group = self.units.roles.group
        of_groups = None if group is None else group_uniforms(X[:, group], random)
        draws = np.empty((len(X), self.mixture.sizes[-1]))
        for part in row_blocks(len(X), self.mixture.row_size):
            rows = self.units.rows(X[part])
            uniforms = (
                random.random_sample(rows.n) if of_groups is None else of_groups[part]
            )
            components = self._components(rows)
            bounds = components.weights[:-1, 0].cumsum(axis=0)
            experts = (bounds <= uniforms).sum(axis=0)
            chosen = [
                field[experts, :, np.arange(rows.n)]
                for field in np.broadcast_arrays(*components)
            ]
            draws[part] = self.number_family.draw(Components(*chosen), random)
        return self._as_targets(draws)

    def gate_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the branches' coefficients and intercepts on the user's columns."""
        return self.units.unscaled(self.mixture.centred().gates, self.units.roles.gates)

    def expert_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the same of linear experts, by leaf and output. Shared columns come last."""
        (weights,) = self.mixture.centred().layers
        coef, intercept = self.units.unscaled(weights, self.units.roles.experts)
        scores = self.units.scores
        return coef * scores.scales[:, None], intercept * scores.scales + scores.centres

    def dispersions(self) -> np.ndarray:
        """Return the dispersions as users know them: leaves x outputs."""
        return self.family.dispersions(
            self.mixture.log_dispersions, self.units.targets.scales
        )

    def check_stored(self, n_inputs: int, n_outputs: int) -> None:
        """Refuse what a file gave, unless it leads from so many columns to so many outputs."""
        mixture, units, roles = self.mixture, self.units, self.units.roles
        is_known = (
            mixture.family_name in FAMILIES and mixture.family_name == units.family_name
        )
        expect(is_known, "the experts are of another family")
        family, tree = mixture.family, mixture.tree
        roles.check_stored(n_inputs)
        expect(roles.trials is None or family.takes_trials, "the family has no trials")
        expect(mixture.n_shared == len(roles.shared), "the shared columns are wrong")
        expect_array(mixture.gates, "gates", "f", tree.n_branches, 1 + len(roles.gates))
        for rank in self.ranks:
            expect_count(rank, "a rank", 0)
        width = len(roles.experts)
        for layer in mixture.layers:
            expect_array(layer, "a layer", "f", tree.n_leaves, None, 1 + width)
            width = layer.shape[1]
        expect(mixture.layers and width == n_outputs, "the experts' outputs are wrong")
        n_dispersions = n_outputs if family.has_dispersion else 0
        expect_array(
            mixture.log_dispersions,
            "log_dispersions",
            "f",
            tree.n_leaves,
            n_dispersions,
        )
        arrays = mixture.gates, *mixture.layers, mixture.log_dispersions
        expect(
            all(one.dtype == np.float64 for one in arrays), "a weight is not float64"
        )
        units.inputs.check_stored(n_inputs)
        units.targets.check_stored(1 if family.is_relative else n_outputs)
        is_plain = units.targets.centres[0] == 0 and units.targets.scales[0] == 1
        expect(is_plain or family.scales_targets, "the targets have a scale")

    def _by_blocks(
        self,
        function: Callable[[StandardRows], np.ndarray],
        X: np.ndarray,
        y: np.ndarray | None = None,
        n_copies: int = 1,
    ) -> np.ndarray:
        """Join a function's values (... x rows) on blocks of rows, as rows x ....

        The blocks are smaller for a function that works on several copies of each row.
        """
        out, parts = None, row_blocks(len(X), n_copies * self.mixture.row_size)
        if y is not None and self.units.roles.group is not None:
            parts = [slice(None)]  # a group's rows may be anywhere
        for part in parts:
            rows = self.units.rows(X[part], None if y is None else y[part])
            values = function(rows)
            # np.moveaxis would cost a twentieth of predicting one row.
            values = values.transpose(-1, *range(values.ndim - 1))
            if out is None:
                out = np.empty((len(X), *values.shape[1:]), values.dtype)
            out[part] = values
        return np.asarray(out)

    def _log_probabilities(self, rows: StandardRows) -> np.ndarray:
        logs = log_sum_exp(
            self.mixture.log_gates(rows)[:, None] + self.mixture.outputs(rows)
        )
        return logs - log_sum_exp(logs)  # rounding could leave one above 1

    def _components(self, rows: StandardRows) -> Components:
        """Return the predictive distribution of each row, in standard units."""
        mixture, family = self.mixture, self.number_family
        dispersions = ONE
        if family.has_dispersion:
            dispersions = np.exp(mixture.log_dispersions)[..., None]
        trials = ONE if rows.trials is None else rows.trials[: rows.n]
        weights = np.exp(mixture.log_gates(rows))[:, None]
        return family.usable(
            Components(weights, mixture.outputs(rows), dispersions, trials)
        )

    def _means(self, rows: StandardRows) -> np.ndarray:
        components = self._components(rows)
        return total(components.weights * components.means)

    def _tail_ends(self, X: np.ndarray, tails: Tails) -> np.ndarray:
        def ends(rows: StandardRows) -> np.ndarray:
            return mixture_quantiles(self.number_family, self._components(rows), tails)

        return self._as_targets(self._by_blocks(ends, X, n_copies=len(tails.masses)))

    def _as_targets(self, values: np.ndarray) -> np.ndarray:
        """Return standardised numbers (... x outputs) in the units of y."""
        return values * self.units.targets.scales + self.units.targets.centres


def group_uniforms(codes: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """Give each row its group's uniform draw, or one of its own if it has no group."""
    _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
    uniforms = random.random_sample(len(codes))
    return np.where(codes == MISSING_GROUP, uniforms, uniforms[firsts[places]])
