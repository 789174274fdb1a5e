"""Training a mixture on one batch of rows after another."""

from typing import Any, Self

import numpy as np

from .._base.checks.weights import warn_if_cancelled
from .._base.estimator import own_seed
from .._base.parallel.blas import ONE_BLAS_THREAD
from .._base.parallel.tasks import Progress
from .._base.warning import warn
from .base import BaseMixture
from .families import Family
from .gradient import Gradient, network_rows
from .model import Branching
from .planning import as_tuple
from .problem import Problem
from .roles import Roles
from .rows import Rows, varies
from .starts import draw_start


def takes_batches(estimator: Any) -> bool:
    """Tell whether ``partial_fit`` is available, or raise the reason why not."""
    if isinstance(estimator.solver, str) and estimator.solver == "em":
        raise AttributeError("partial_fit trains by gradient, but solver is 'em'.")
    if isinstance(estimator.n_experts, str):
        raise AttributeError("partial_fit cannot search, but n_experts is 'auto'.")
    return True


class StreamingMixture(BaseMixture):
    """A mixture with the body of ``partial_fit``."""

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        is_first = not self.__sklearn_is_fitted__()
        data = self._training_data(X, y, sample_weight)
        rows, unit = self._training_rows(data, X, y)
        warn_if_cancelled(data.weights, unit, getattr(self, "_mean_weight_", None))
        self._mean_weight_ = unit
        self._weight_seen_ = getattr(self, "_weight_seen_", 0.0) + unit * rows.n
        # These rows bear their share of the penalty, among all the rows so far.
        share = self._weight_seen_ / rows.n
        problem = self._problem(self._stream_shape(), rows, share, is_partial=True)
        seed = own_seed(self.random_state) if is_first or not self._momentum_ else 0
        run = Gradient(problem, network_rows(problem), seed, Progress().advance)
        if is_first:
            warn_if_unscaled(rows, problem.blank.family)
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

    def _stream_shape(self) -> Branching:
        """Return the tree to train, from which ``fit`` may have removed experts."""
        if self.__sklearn_is_fitted__() and self.min_share > 0:
            return self._mixture_.branching
        return as_tuple(self.n_experts)

    def _check_same_model(self, problem: Problem) -> None:
        old, new = self._mixture_, problem.blank
        if not (
            (old.branching, old.sizes, old.activation, self._tied_)
            == (new.branching, new.sizes, new.activation, problem.spread.is_tied)
            and old.family is self._chosen_family()
            and self._units_.roles.equals(Roles.of(self, self._names))
        ):
            raise ValueError(
                "The shape of the mixture has changed since it was fitted, so "
                "partial_fit cannot go on. Call fit, or clone the estimator."
            )


def warn_if_unscaled(rows: Rows, family: Family) -> None:
    """Say so if the first rows of a stream tell nothing of its scale."""
    is_flat = family.scales_targets and not varies(family.working_targets(rows)).all()
    if rows.n == 1 or is_flat:
        warn(
            "The first call to partial_fit fixes the scaling for good, but it has one "
            "row or a constant target. Start with a fair sample of the rows."
        )
