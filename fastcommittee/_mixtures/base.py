"""Fitting, for both kinds of mixture."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._base.checks.frames import warn_if_reordered
from .._base.data.training_data import TrainingData
from .._base.estimator import fitting
from .._base.stored import Sometimes, expect_array
from .._base.warning import warn
from .cautions import warn_of_categories, warn_of_exposures
from .criteria import Criteria
from .doubts import Training
from .gradient import Momentum
from .inference import weighted_rows
from .planning import PlannedMixture
from .problem import Problem
from .ranks import count_parameters, find_ranks
from .restarts import Restart, best_of, run_restarts
from .roles import Roles
from .rows import Rows
from .starts import check_posteriors
from .units import Units


class BaseMixture(PlannedMixture):
    """A tree of gates over experts. A subclass says what the experts predict."""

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
    selection_: Sometimes[dict[str, np.ndarray]]

    def _check_stored(self) -> None:
        super()._check_stored()
        if self._momentum_ is not None:
            shape = 2, len(self._mixture_.flat())
            expect_array(self._momentum_.moments, "moments", "f", *shape)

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
        rows, unit = self._training_rows(data, X, y)
        problems = [self._problem(shape, rows, unit) for shape in self._shapes(rows)]
        given: dict[str, Any] = {}
        if init_posteriors is not None:
            if self._searches:
                raise ValueError("init_posteriors needs a given n_experts, not 'auto'.")
            warn_if_reordered(X=X, init_posteriors=init_posteriors)
            n_leaves = problems[0].blank.tree.n_leaves
            posteriors = check_posteriors(init_posteriors, data, n_leaves)
            given["posteriors"] = rows.subject_means(posteriors)
        if data.validation is not None:
            roles, family = self._units_.roles, self._units_.family
            self._check_values(data.validation, y_val, roles, family, "_val")
            given["validation"] = self._standardised(data.validation)[0]
        problems = [replace(problem, **given) for problem in problems]
        rounds = list(map(self._rounds, problems))
        self._tied_ = problems[0].spread.is_tied
        self._ranks_ = find_ranks(
            rows, problems[-1].blank, self._units_.roles, self._names
        )
        fits = [
            run_restarts(problem, seeds, self.n_jobs, self.verbose)
            for problem, seeds in zip(problems, rounds, strict=True)
        ]
        chosen = (
            self._select(list(map(best_of, fits)), rows, unit) if self._searches else 0
        )
        self._adopt(fits[chosen], problems[chosen], unit)
        return self

    def _training_rows(
        self, data: TrainingData, table: Any, y: Any
    ) -> tuple[Rows, float]:
        """Check and standardise rows to train on. The first set the units.

        ``table`` and ``y`` are the user's own, which the messages describe.
        """
        if hasattr(self, "_units_"):
            self._check_values(data, y, self._units_.roles, self._units_.family)
            return self._standardised(data)
        roles, family = Roles.of(self, self._names), self._chosen_family()
        self._check_values(data, y, roles, family)
        X, targets, weights, unit = weighted_rows(data)
        warn_of_categories(table, X, roles, self._names)
        warn_of_exposures(X, roles, family.link, self._names)
        self._units_ = Units.of(X, targets, weights, roles, family)
        return self._units_.rows(X, targets, weights, unit), unit

    def _select(self, bests: list[Restart], rows: Rows, unit: float) -> int:
        """Note how the fits of a search compare, and return the place of the best."""
        mixtures, log_scale = [best.mixture for best in bests], self._units_.log_scale
        counts = [count_parameters(one, self._ranks_, self._tied_) for one in mixtures]
        criteria = [
            Criteria.of(mixture, rows, unit, log_scale, count)
            for mixture, count in zip(mixtures, counts, strict=True)
        ]
        table = {
            "n_experts": range(1, len(bests) + 1),
            "n_kept": [mixture.tree.n_leaves for mixture in mixtures],
            **dict(zip(Criteria._fields, zip(*criteria, strict=True), strict=True)),
            "converged": [best.stop_reason == "converged" for best in bests],
            "collapsed": [best.n_collapsed > 0 for best in bests],
        }
        self.selection_ = found = {name: np.array(one) for name, one in table.items()}
        return int(np.lexsort([found[self.criterion], found["collapsed"]])[0])

    def _in_user_units(self, objectives: Any, rows: Rows, unit: float) -> np.ndarray:
        return (np.array(objectives) - rows.n * self._units_.log_scale) * unit

    def _adopt(self, restarts: list[Restart], problem: Problem, unit: float) -> None:
        best, rows = best_of(restarts), problem.rows
        warn_of_trouble(best, len(restarts), problem.max_iter)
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
        self._weight_seen_ = unit * rows.n
        self._mixture_, self._momentum_, self._mean_weight_ = best.mixture, None, unit

    def _training(self) -> Training:
        return Training(
            float(self.alpha),
            float(self.gate_alpha),
            self._spread().floor,
            self._tied_,
            self.gating == "stochastic",
            self.stop_reason_,
        )


def warn_of_trouble(best: Restart, n_restarts: int, max_iter: int) -> None:
    """Say what is wrong with the restart that was kept."""
    if best.stop_reason == "max_iter":
        warn(
            f"The mixture had not converged after max_iter={max_iter} "
            "iterations. Raise max_iter or tol.",
            ConvergenceWarning,
        )
    if best.n_collapsed:
        warn(
            f"All {n_restarts} restart(s) ended with a collapsed expert, and the one "
            f"kept has {best.n_collapsed}: its deviation is at min_std, or it has hardly "
            "more distinct rows than parameters. The likelihood flatters such a fit. "
            "Lower n_experts, raise n_init, or set tied_variance=True.",
            ConvergenceWarning,
        )
