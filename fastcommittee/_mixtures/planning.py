"""From a mixture's parameters to the problem that its restarts solve."""

import math
from collections.abc import Iterable
from itertools import pairwise
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from .._base.checks import constraints as allow
from .._base.checks.memory import check_memory
from .._base.checks.weights import check_penalty
from .._base.estimator import member_seeds
from .._core.mixtures.gate_tree import MAX_LEAVES
from .families.base import Spread
from .inference import MixtureInference
from .model import Branching, Mixture, tree_of
from .polishing import LAST_GAIN
from .problem import Problem
from .rows import Rows

MAX_PARAMETERS = 2**26
# The unknowns of one Newton system up to which EM is chosen, and up to which it is
# allowed; and the entries of all the systems of one M step.
AUTO_EM_UNKNOWNS, MAX_EM_UNKNOWNS, MAX_EM_ENTRIES = 300, 2000, 2**24
# Up to this many rows or groups, local optima are many and restarts are cheap.
FEW_SUBJECTS = 100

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
COLUMN = allow.NONE | allow.Constraint(
    "the name or the position of a column",
    lambda value: isinstance(value, str | Integral) and not isinstance(value, bool),
)


def as_tuple(sizes: Any) -> tuple[int, ...]:
    """Read a parameter that is one size or several."""
    return (int(sizes),) if isinstance(sizes, Integral) else tuple(map(int, sizes))


class PlannedMixture(MixtureInference):
    """The parameters of both kinds of mixture, and what each "auto" comes to."""

    _constraints: ClassVar = {
        "n_experts": AUTO | BRANCHES | allow.sequence_of(BRANCHES),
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
        "group_feature": COLUMN,
        "shared_features": COLUMNS,
        "max_experts": BRANCHES,
        "criterion": allow.one_of("bic", "aic", "icl"),
        "min_share": allow.number(0, 1),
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
    group_feature: Any
    shared_features: Any
    max_experts: int
    criterion: str
    min_share: float

    @property
    def _searches(self) -> bool:
        return isinstance(self.n_experts, str)

    def _spread(self) -> Spread:
        return Spread()

    def _shapes(self, rows: Rows) -> list[Branching]:
        """List the trees to fit: the one that was asked for, or those of a search."""
        if not self._searches:
            return [as_tuple(self.n_experts)]
        return [(n,) for n in range(1, min(self.max_experts, rows.subjects.n) + 1)]

    def _blank(self, branching: Branching, rows: Rows) -> Mixture:
        """Lay out the mixture that the parameters ask for."""
        tree, roles, family = (
            tree_of(branching),
            self._units_.roles,
            self._units_.family,
        )
        hidden = as_tuple(self.expert_hidden_layer_sizes)
        if hidden and len(roles.shared):
            raise ValueError(
                "shared_features needs linear experts, since a network has no coefficient "
                "for a column. Set expert_hidden_layer_sizes=()."
            )
        if hidden and len(roles.own) == 0:
            raise ValueError(
                "Network experts need a column, but expert_features is empty."
            )
        sizes = len(roles.experts), *hidden, self._n_outputs()
        shapes = [(tree.n_leaves, n, 1 + m) for m, n in pairwise(sizes)]
        gates = tree.n_branches, 1 + len(roles.gates)
        if (size := sum(map(math.prod, [gates, *shapes]))) > MAX_PARAMETERS:
            raise ValueError(
                f"A mixture may have {MAX_PARAMETERS:,} weights, but this one has "
                f"{size:,}. Lower n_experts or expert_hidden_layer_sizes, or check that y "
                f"is meant to need {sizes[-1]:,} outputs."
            )
        logs = np.zeros((tree.n_leaves, sizes[-1] * family.has_dispersion))
        layers = [np.zeros(shape) for shape in shapes]
        layers[-1][..., 0] = family.first_intercept(rows)
        experts = layers, self.activation, family.name, logs, len(roles.shared)
        return Mixture(branching, np.zeros(gates), *experts)

    def _problem(
        self, branching: Branching, rows: Rows, unit: float, is_partial: bool = False
    ) -> Problem:
        """Resolve every "auto". A weight of 1 in ``rows`` stands for ``unit`` rows."""
        check_penalty(max(self.alpha, self.gate_alpha), unit, rows.n)
        blank = self._blank(branching, rows)
        uses_em = not is_partial and self._chooses_em(blank)
        if self.batch_size == "auto":
            size = min(max(rows.n // 32, 16), 128)
        else:
            size = rows.n if self.batch_size == "full" else self.batch_size
        rate = self.learning_rate_init
        if rate == "auto":
            rate = 0.01 if len(blank.layers) > 1 or is_partial else 0.03
        last_gain = None
        if uses_em and self.tol == "auto" and self.alpha == self.gate_alpha == 0:
            last_gain = LAST_GAIN / max(unit, 1)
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
            min_share=float(self.min_share),
            last_gain=last_gain,
        )

    def _chooses_em(self, blank: Mixture) -> bool:
        n_leaves, n_outputs, n_inputs = blank.layers[0].shape
        systems = [(n_leaves, blank.family.n_unknowns(n_outputs, n_inputs))]
        for run, n in blank.tree.runs:
            systems.append(((run.stop - run.start) // n, n * blank.gates.shape[1]))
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

    def _rounds(self, problem: Problem) -> list[list[int]]:
        """Return the restarts' seeds. A second round runs only if the first disagrees."""
        first, second = 3, 0
        if problem.posteriors is not None:
            first = 1
        elif self.n_init != "auto":
            first = int(self.n_init)
        elif problem.blank.tree.n_leaves == 1:
            first = 1
        elif problem.uses_em:
            first, second = 10, 20 * (problem.rows.subjects.n <= FEW_SUBJECTS)
        check_size(problem, first + second)
        seeds = member_seeds(self.random_state, first + second)
        return [seeds[:first], seeds[first:]] if second else [seeds]


def check_size(problem: Problem, n_restarts: int) -> None:
    """Refuse too few rows, or weights and posteriors that outgrow the memory."""
    blank, n_rows, groups = problem.blank, problem.rows.n, problem.rows.groups
    n_weights, n_leaves = sum(one.size for one in blank.layers), blank.tree.n_leaves
    if problem.rows.subjects.n < n_leaves:
        few = (
            f"groups, but X has {groups.n}"
            if groups
            else f"rows, but n_samples={n_rows}"
        )
        raise ValueError(
            f"{n_leaves} experts need at least as many {few}. Lower n_experts."
        )
    n_posteriors = n_rows * n_leaves * (3 if problem.uses_em else 1.5)
    check_memory(
        8 * (n_weights * (n_restarts + 3) + n_posteriors),
        f"{n_restarts:,} start(s) of {n_leaves:,} experts with {n_weights:,} weights on "
        f"{n_rows:,} rows",
        "Lower n_experts, n_init or expert_hidden_layer_sizes.",
    )
