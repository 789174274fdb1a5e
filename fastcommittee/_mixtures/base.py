"""Fitting, for both kinds of mixture."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array

from .._base import constraints as allow
from .._base.data import TrainingData
from .._base.estimator import fitting, member_seeds, own_seed
from .._base.frames import find_columns, warn_if_reordered
from .._base.memory import check_memory
from .._base.parallel import Progress
from .._base.stored import Sometimes, expect_array
from .._base.validation import mean_weight
from .._base.weights import check_penalty, warn_if_cancelled
from .._core.mixture import MAX_LEAVES, Tree
from .blas import ONE_BLAS_THREAD
from .family import Spread
from .fitted import FittedMixture
from .gradient import Gradient, Momentum, network_rows
from .model import FAMILIES, Mixture
from .problem import Problem
from .restarts import Restart, run_restarts
from .rows import Rows, Scaling, Units, varies
from .starts import draw_start

MAX_PARAMETERS = 2**26
# The unknowns of one Newton system up to which EM is chosen, and up to which it is
# allowed; and the entries of all the systems of one M step.
AUTO_EM_UNKNOWNS, MAX_EM_UNKNOWNS, MAX_EM_ENTRIES = 300, 2000, 2**24

AUTO = allow.one_of("auto")
COUNT = allow.integer(1)
BRANCHES = allow.integer(1, MAX_LEAVES)
COLUMNS = allow.NONE | allow.Constraint(
    "names, positions or a mask of columns",
    lambda value: (
        isinstance(value, Integral)
        or (isinstance(value, Iterable) and hasattr(value, "__getitem__"))
    ),
)


def takes_batches(estimator: Any) -> bool:
    """Tell whether ``partial_fit`` is available, or raise the reason why not."""
    if isinstance(estimator.solver, str) and estimator.solver == "em":
        raise AttributeError("partial_fit trains by gradient, but solver is 'em'.")
    return True


def as_tuple(sizes: Any) -> tuple[int, ...]:
    """Read a parameter that is one size or several."""
    return (int(sizes),) if isinstance(sizes, Integral) else tuple(map(int, sizes))


class BaseMixture(FittedMixture):
    """A tree of gates over experts. A subclass says what the experts predict."""

    _constraints: ClassVar = {
        "n_experts": BRANCHES | allow.sequence_of(BRANCHES),
        "expert_hidden_layer_sizes": COUNT | allow.sequence_of(COUNT),
        "activation": allow.one_of("tanh", "relu", "silu", "logistic", "identity"),
        "gate": allow.one_of("linear", "constant"),
        "gate_features": COLUMNS,
        "expert_features": COLUMNS,
        "solver": allow.one_of("auto", "em", "gradient"),
        "gating": allow.one_of("soft", "stochastic"),
        "alpha": allow.NOT_NEGATIVE,
        "gate_alpha": allow.NOT_NEGATIVE,
        "tol": AUTO | allow.NOT_NEGATIVE,
        "n_init": AUTO | allow.N_MEMBERS,
        "max_iter": COUNT,
        "batch_size": allow.one_of("auto", "full") | COUNT,
        "learning_rate_init": AUTO | allow.POSITIVE,
        "n_jobs": allow.N_JOBS,
        "random_state": allow.RANDOM_STATE,
        "verbose": allow.VERBOSE,
    }

    n_experts: Any
    expert_hidden_layer_sizes: Any
    activation: str
    gate: str
    gate_features: Any
    expert_features: Any
    solver: str
    gating: str
    alpha: float
    gate_alpha: float
    tol: Any
    n_init: Any
    max_iter: int
    batch_size: Any
    learning_rate_init: Any
    n_jobs: int | None
    random_state: Any
    verbose: int

    _momentum_: Momentum | None
    _weight_seen_: float
    _mean_weight_: Sometimes[float]
    best_iteration_: int | None
    validation_loss_curve_: np.ndarray | None
    objective_curve_: np.ndarray
    restart_objectives_: np.ndarray
    restart_collapsed_: np.ndarray
    n_iter_: int
    solver_: str
    converged_: bool
    stop_reason_: str

    def _check_stored(self) -> None:
        super()._check_stored()
        if self._momentum_ is not None:
            shape = 2, len(self._mixture_.flat())
            expect_array(self._momentum_.moments, "moments", "f", *shape)

    def _spread(self) -> Spread:
        return Spread()

    @fitting
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        init_posteriors: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit the mixture from several starts, and keep the best.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or, for a regressor, (n_samples, n_outputs)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as.
        init_posteriors : array-like, default=None
            Each row's share in each expert, of shape (n_samples, n_leaves), or each
            row's expert. It is then the only start, and the experts keep its order.
        X_val, y_val, sample_weight_val : array-like, default=None
            Validation rows. Each restart then stops when its loss on them no longer
            falls and goes back to its best iteration, and they choose the restart.

        Returns
        -------
        self : object
            The estimator.
        """
        self._forget()
        data = self._training_data(X, y, sample_weight, X_val, y_val, sample_weight_val)
        rows, unit = self._standardised(data)
        problem = self._problem(rows, unit)
        n_leaves = problem.blank.tree.n_leaves
        if rows.n < n_leaves:
            raise ValueError(
                f"{n_leaves} experts need at least as many rows, but n_samples={rows.n}. "
                "Lower n_experts."
            )
        if init_posteriors is not None:
            warn_if_reordered(X=X, init_posteriors=init_posteriors)
            posteriors = check_posteriors(init_posteriors, data, n_leaves)
            problem = replace(problem, posteriors=posteriors)
        if data.validation is not None:
            held_out = self._standardised(data.validation)[0]
            problem = replace(problem, validation=held_out)
        seeds = member_seeds(self.random_state, self._n_restarts(problem))
        check_size(problem, len(seeds))
        restarts = run_restarts(problem, seeds, self.n_jobs, self.verbose)
        self._adopt(restarts, problem, unit)
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        is_first = not self.__sklearn_is_fitted__()
        data = self._training_data(X, y, sample_weight)
        rows, unit = self._standardised(data)
        warn_if_cancelled(data.weights, unit, getattr(self, "_mean_weight_", None))
        self._mean_weight_ = unit
        self._weight_seen_ = getattr(self, "_weight_seen_", 0.0) + unit * rows.n
        # These rows bear their share of the penalty, among all the rows so far.
        problem = self._problem(rows, self._weight_seen_ / rows.n, is_partial=True)
        seed = own_seed(self.random_state) if is_first or not self._momentum_ else 0
        run = Gradient(problem, network_rows(problem), seed, Progress().advance)
        if is_first:
            warn_if_unscaled(rows, problem.blank.family.scales_targets)
            rng = np.random.default_rng(seed)
            with ONE_BLAS_THREAD:
                run.start(draw_start(problem, 0, rng)[0], rng)
        else:
            self._check_same_model(problem)
            run.resume(self._mixture_, self._momentum_)
        run.step()
        objective = self._in_user_units(run.curve, rows, unit)
        self._mixture_, self._momentum_ = run.mixture, run.momentum
        self._tied_ = problem.spread.is_tied
        earlier = getattr(self, "objective_curve_", [])
        self.objective_curve_ = np.append(earlier, objective)
        self.restart_objectives_ = objective
        self.restart_collapsed_ = np.zeros(1, bool)
        self.validation_loss_curve_ = self.best_iteration_ = None
        self.n_iter_, self.solver_ = len(self.objective_curve_), "gradient"
        self.converged_, self.stop_reason_ = False, "partial_fit"
        return self

    def _check_same_model(self, problem: Problem) -> None:
        old, new = self._mixture_, problem.blank
        columns = self._units_.gate_columns, self._units_.expert_columns
        if not (
            (old.branching, old.sizes, old.activation, self._tied_)
            == (new.branching, new.sizes, new.activation, problem.spread.is_tied)
            and all(map(np.array_equal, columns, self._columns()))
        ):
            raise ValueError(
                "The shape of the mixture has changed since it was fitted, so "
                "partial_fit cannot go on. Call fit, or clone the estimator."
            )

    def _standardised(self, data: TrainingData) -> tuple[Rows, float]:
        """Return the rows that count and their mean weight. The first set the units."""
        if data.weights is not None and not data.weights.all():
            data = data.take(data.present)
        X, y = data.X, data.y
        weights = np.ones(len(y)) if data.weights is None else data.weights
        unit = mean_weight(weights)
        weights = weights / unit
        if not hasattr(self, "_units_"):
            of_targets = Scaling(np.zeros(1), np.ones(1))
            if FAMILIES[self._family].scales_targets:
                of_targets = Scaling.of(y, weights)
            self._units_ = Units(*self._columns(), Scaling.of(X, weights), of_targets)
        return self._units_.rows(X, y, weights), unit

    def _columns(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns of the gates and those of the experts."""
        gates, experts = map(self._chosen_columns, ["gate_features", "expert_features"])
        return gates[:0] if self.gate == "constant" else gates, experts

    def _chosen_columns(self, parameter: str) -> np.ndarray:
        if (chosen := getattr(self, parameter)) is None:
            return np.arange(self.n_features_in_)
        names = getattr(
            self, "feature_names_in_", getattr(self, "_integer_names_", None)
        )
        found = find_columns(chosen, self.n_features_in_, names, parameter)
        if len(set(found)) < len(found):
            raise ValueError(f"{parameter} lists a column twice: {chosen}.")
        return np.array(found, np.intp)

    def _blank(self) -> Mixture:
        """Lay out the mixture that the parameters ask for."""
        tree, units = Tree(as_tuple(self.n_experts)), self._units_
        hidden = as_tuple(self.expert_hidden_layer_sizes)
        if hidden and len(units.expert_columns) == 0:
            raise ValueError(
                "Network experts need a column, but expert_features is empty."
            )
        sizes = len(units.expert_columns), *hidden, self._n_outputs()
        shapes = [(tree.n_leaves, n, 1 + m) for m, n in pairwise(sizes)]
        gates = tree.n_branches, 1 + len(units.gate_columns)
        if (size := sum(map(math.prod, [gates, *shapes]))) > MAX_PARAMETERS:
            raise ValueError(
                f"A mixture may have {MAX_PARAMETERS:,} weights, but this one has "
                f"{size:,}. Lower n_experts or expert_hidden_layer_sizes, or check that y "
                f"is meant to need {sizes[-1]:,} outputs."
            )
        logs = np.zeros(
            (tree.n_leaves, sizes[-1] * FAMILIES[self._family].has_dispersion)
        )
        weights = np.zeros(gates), [np.zeros(shape) for shape in shapes]
        return Mixture(tree.branching, *weights, self.activation, self._family, logs)

    def _problem(self, rows: Rows, unit: float, is_partial: bool = False) -> Problem:
        """Resolve every "auto". A weight of 1 in ``rows`` stands for ``unit`` rows."""
        check_penalty(max(self.alpha, self.gate_alpha), unit, rows.n)
        blank = self._blank()
        uses_em = not is_partial and self._chooses_em(blank)
        if self.batch_size == "auto":
            size = min(max(rows.n // 32, 16), 128)
        else:
            size = rows.n if self.batch_size == "full" else self.batch_size
        rate = self.learning_rate_init
        if rate == "auto":
            rate = 0.01 if len(blank.layers) > 1 or is_partial else 0.03
        return Problem(
            rows,
            blank,
            alpha=min(float(self.alpha) / unit, 1e15),
            gate_alpha=min(float(self.gate_alpha) / unit, 1e15),
            spread=self._spread(),
            uses_em=uses_em,
            stochastic=self.gating == "stochastic",
            max_iter=int(self.max_iter),
            tol=(1e-6 if uses_em else 1e-4) if self.tol == "auto" else float(self.tol),
            batch_size=int(min(size, rows.n)),
            rate=float(rate),
        )

    def _chooses_em(self, blank: Mixture) -> bool:
        n_leaves, n_outputs, n_inputs = blank.layers[0].shape
        systems = [(n_leaves, blank.family.n_unknowns(n_outputs, n_inputs))]
        for level, n in blank.tree.levels:
            systems.append(((level.stop - level.start) // n, n * blank.gates.shape[1]))
        unknowns = max(size for _, size in systems)
        entries = max(count * size**2 for count, size in systems)
        obstacle = None
        if len(blank.layers) > 1:
            obstacle = "it fits linear experts only"
        elif self.gating == "stochastic":
            obstacle = "it maximises the likelihood, which gating='stochastic' does not"
        elif unknowns > MAX_EM_UNKNOWNS or entries > MAX_EM_ENTRIES:
            obstacle = (
                f"its Newton systems would have up to {unknowns:,} unknowns and "
                f"{entries:,} entries, past {MAX_EM_UNKNOWNS:,} or {MAX_EM_ENTRIES:,}"
            )
        if self.solver == "em" and obstacle:
            raise ValueError(f"solver='em' cannot be used: {obstacle}. Use 'gradient'.")
        if self.solver == "auto":
            return not obstacle and unknowns <= AUTO_EM_UNKNOWNS
        return self.solver == "em"

    def _n_restarts(self, problem: Problem) -> int:
        if problem.posteriors is not None:
            return 1
        if self.n_init != "auto":
            return int(self.n_init)
        if problem.blank.tree.n_leaves == 1:
            return 1
        return 10 if problem.uses_em else 3

    def _in_user_units(self, objectives: Any, rows: Rows, unit: float) -> np.ndarray:
        return (np.array(objectives) - rows.n * self._units_.log_scale) * unit

    def _adopt(self, restarts: list[Restart], problem: Problem, unit: float) -> None:
        best, rows = min(restarts, key=lambda restart: restart.rank), problem.rows
        warn_of_trouble(best, len(restarts))
        objectives = [restart.objective for restart in restarts]
        self.restart_objectives_ = self._in_user_units(objectives, rows, unit)
        self.restart_collapsed_ = np.array([one.n_collapsed > 0 for one in restarts])
        self.objective_curve_ = self._in_user_units(best.curve, rows, unit)
        self.best_iteration_, self.validation_loss_curve_ = best.best_iteration, None
        if best.validation_losses:
            losses = np.array(best.validation_losses)
            self.validation_loss_curve_ = losses + self._units_.log_scale
        self.n_iter_, self.stop_reason_ = len(best.curve), best.stop_reason
        self.converged_ = best.stop_reason == "converged"
        self.solver_ = "em" if problem.uses_em else "gradient"
        self._tied_, self._weight_seen_ = problem.spread.is_tied, unit * rows.n
        self._mixture_, self._momentum_, self._mean_weight_ = best.mixture, None, unit


def check_size(problem: Problem, n_restarts: int) -> None:
    """Refuse a fit whose restarts' weights and rows' posteriors outgrow the memory."""
    blank, n_rows = problem.blank, problem.rows.n
    n_weights, n_leaves = sum(one.size for one in blank.layers), blank.tree.n_leaves
    n_posteriors = n_rows * n_leaves * (3 if problem.uses_em else 1.5)
    check_memory(
        8 * (n_weights * (n_restarts + 3) + n_posteriors),
        f"{n_restarts:,} start(s) of {n_leaves:,} experts with {n_weights:,} weights on "
        f"{n_rows:,} rows",
        "Lower n_experts, n_init or expert_hidden_layer_sizes.",
    )


def check_posteriors(given: Any, data: TrainingData, n_leaves: int) -> np.ndarray:
    """Return the user's start as leaves x the rows that are present."""
    name, n_rows = "init_posteriors", len(data)
    values = check_array(given, ensure_2d=False, dtype=np.float64, input_name=name)
    if values.shape == (n_rows,):
        values = (values[:, None] == np.arange(n_leaves)).astype(np.float64)
    if values.shape != (n_rows, n_leaves):
        raise ValueError(
            f"{name} must have shape {(n_rows, n_leaves)} or {(n_rows,)}, "
            f"got {values.shape}."
        )
    values = values[data.present].T
    if values.min() < 0 or values.max(axis=0).min() == 0:
        raise ValueError(
            f"Each row of {name} must be an expert from 0 to {n_leaves - 1}, or shares "
            "that are not negative and not all zero."
        )
    values = values / values.max(axis=0)
    return values / values.sum(axis=0)


def warn_if_unscaled(rows: Rows, scales_targets: bool) -> None:
    """Say so if the first rows of a stream tell nothing of its scale."""
    if rows.n == 1 or (scales_targets and not varies(rows.targets).all()):
        warnings.warn(
            "The first call to partial_fit fixes the scaling for good, but it has one "
            "row or a constant target. Start with a fair sample of the rows.",
            stacklevel=5,
        )


def warn_of_trouble(best: Restart, n_restarts: int) -> None:
    """Say what is wrong with the restart that was kept."""
    if best.stop_reason == "max_iter":
        warnings.warn(
            f"The mixture had not converged after max_iter={len(best.curve)} "
            "iterations. Raise max_iter or tol.",
            ConvergenceWarning,
            stacklevel=5,
        )
    if best.n_collapsed:
        warnings.warn(
            f"All {n_restarts} restart(s) ended with a collapsed expert, and the one "
            f"kept has {best.n_collapsed}: its deviation is at min_std, or it has hardly "
            "more distinct rows than parameters. The likelihood flatters such a fit. "
            "Lower n_experts, raise n_init, or set tied_variance=True.",
            ConvergenceWarning,
            stacklevel=5,
        )
