"""A mixture's settings, and what each "auto" among them comes to on given rows."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..._base.checks.memory import check_memory
from ..._base.estimator import member_seeds
from ..._base.types import RandomStateLike
from ..families import ExpertFamily
from ..families.base import Spread
from ..mixture import Branching, Mixture, tree_of
from ..rows import StandardRows
from ..units import Roles
from .problem import MixtureProblem
from .refinement import LAST_GAIN

MAX_PARAMETERS = 2**26
# The unknowns of one Newton system up to which EM is chosen, and up to which it is allowed.
AUTO_EM_UNKNOWNS = 300
MAX_EM_UNKNOWNS = 2000
# The entries of all the systems of one M step.
MAX_EM_ENTRIES = 2**24
# Up to this many rows or groups, local optima are many and restarts are cheap.
FEW_SUBJECTS = 100


@dataclass(frozen=True)
class MixtureSettings:
    """What to train, and how. The estimators' parameters describe those of the same name.

    Attributes
    ----------
    branching : tuple or None
        The shape of the tree of gates. None searches for the best flat mixture.
    column_names : ndarray or None
        What warnings call the inputs.
    tol, n_init, learning_rate : number or None
        None leaves the choice to the solver.
    """

    family: ExpertFamily
    spread: Spread
    roles: Roles
    column_names: np.ndarray | None
    n_outputs: int
    branching: Branching | None
    max_experts: int
    criterion: str
    min_share: float
    hidden_sizes: tuple[int, ...]
    activation: str
    solver: str
    is_stochastic: bool
    alpha: float
    gate_alpha: float
    tol: float | None
    n_init: int | None
    max_iter: int
    batch_size: int | str
    learning_rate: float | None
    random_state: RandomStateLike
    n_jobs: int | None
    verbose: int


def candidate_trees(settings: MixtureSettings, rows: StandardRows) -> list[Branching]:
    """List the trees to fit: the one that was asked for, or those of a search."""
    if settings.branching is not None:
        return [settings.branching]
    most = min(settings.max_experts, rows.subjects.n)
    return [(n,) for n in range(1, most + 1)]


def blank_mixture(
    settings: MixtureSettings, branching: Branching, rows: StandardRows
) -> Mixture:
    """Lay out a mixture, with zeros but for the experts' first intercepts."""
    tree, roles, family = tree_of(branching), settings.roles, settings.family
    hidden = settings.hidden_sizes
    if hidden and len(roles.shared):
        raise ValueError(
            "shared_features needs linear experts, since a network has no coefficient "
            "for a column. Set expert_hidden_layer_sizes=()."
        )
    if hidden and len(roles.own) == 0:
        raise ValueError("Network experts need a column, but expert_features is empty.")
    sizes = len(roles.experts), *hidden, settings.n_outputs
    shapes = [(tree.n_leaves, n, 1 + m) for m, n in pairwise(sizes)]
    gates = tree.n_branches, 1 + len(roles.gates)
    if (size := sum(map(math.prod, [gates, *shapes]))) > MAX_PARAMETERS:
        raise ValueError(
            f"A mixture may have {MAX_PARAMETERS:,} weights, but this one has "
            f"{size:,}. Lower n_experts or expert_hidden_layer_sizes, or check that y "
            f"is meant to need {sizes[-1]:,} outputs."
        )
    layers = [np.zeros(shape) for shape in shapes]
    layers[-1][..., 0] = family.first_intercept(rows)
    n_dispersions = settings.n_outputs if family.has_dispersion else 0
    return Mixture(
        branching=branching,
        gates=np.zeros(gates),
        layers=layers,
        activation=settings.activation,
        family_name=family.name,
        log_dispersions=np.zeros((tree.n_leaves, n_dispersions)),
        n_shared=len(roles.shared),
    )


def plan_problem(
    settings: MixtureSettings,
    branching: Branching,
    rows: StandardRows,
    stream_weight: float | None = None,
) -> MixtureProblem:
    """Resolve every "auto".

    Rows that are one batch of a stream bear only their share of the penalty, among the
    ``stream_weight`` of all the rows so far.
    """
    is_stream = stream_weight is not None
    unit = rows.unit if stream_weight is None else stream_weight / rows.n
    blank = blank_mixture(settings, branching, rows)
    uses_em = not is_stream and chooses_em(settings, blank)
    rate = settings.learning_rate
    if rate is None:
        rate = 0.01 if settings.hidden_sizes or is_stream else 0.03
    tol, last_gain = settings.tol, None
    if tol is None:
        tol = 1e-6 if uses_em else 1e-4
        if uses_em and settings.alpha == settings.gate_alpha == 0:
            last_gain = LAST_GAIN / max(unit, 1)
    return MixtureProblem(
        rows,
        blank,
        alpha=min(settings.alpha / unit, 1e15),
        gate_alpha=min(settings.gate_alpha / unit, 1e15),
        spread=settings.spread,
        uses_em=uses_em,
        stochastic=settings.is_stochastic,
        max_iter=settings.max_iter,
        tol=tol,
        batch_size=min(batch_rows(settings.batch_size, rows.n), rows.n),
        rate=rate,
        min_share=settings.min_share,
        last_gain=last_gain,
    )


def batch_rows(batch_size: int | str, n_rows: int) -> int:
    """Return the rows of one gradient step."""
    if batch_size == "auto":
        return min(max(n_rows // 32, 16), 128)
    return n_rows if batch_size == "full" else int(batch_size)


def chooses_em(settings: MixtureSettings, blank: Mixture) -> bool:
    """Tell whether EM trains this mixture. Refuse a demand for it where it cannot."""
    n_leaves, n_outputs, n_inputs = blank.layers[0].shape
    systems = [(n_leaves, blank.family.n_unknowns(n_outputs, n_inputs))]
    for run, n in blank.tree.runs:
        systems.append(((run.stop - run.start) // n, n * blank.gates.shape[1]))
    unknowns = max(size for _, size in systems)
    entries = max(count * size**2 for count, size in systems)
    unsupported_reason = None
    if len(blank.layers) > 1:
        unsupported_reason = "it fits linear experts only"
    elif settings.is_stochastic:
        unsupported_reason = (
            "it maximises the likelihood, which gating='stochastic' does not"
        )
    elif unknowns > MAX_EM_UNKNOWNS or entries > MAX_EM_ENTRIES:
        unsupported_reason = (
            f"its Newton systems would have up to {unknowns:,} unknowns and "
            f"{entries:,} entries, past {MAX_EM_UNKNOWNS:,} or {MAX_EM_ENTRIES:,}"
        )
    if settings.solver == "em" and unsupported_reason:
        raise ValueError(
            f"solver='em' cannot be used: {unsupported_reason}. Use 'gradient'."
        )
    if settings.solver == "auto":
        return not unsupported_reason and unknowns <= AUTO_EM_UNKNOWNS
    return settings.solver == "em"


def restart_seeds(
    settings: MixtureSettings, problem: MixtureProblem
) -> list[list[int]]:
    """Return the seeds of each round. A second round runs only if the first disagrees."""
    first, second = 3, 0
    if problem.posteriors is not None:
        first = 1
    elif settings.n_init is not None:
        first = settings.n_init
    elif problem.blank.tree.n_leaves == 1:
        first = 1
    elif problem.uses_em:
        first = 10
        second = 20 if problem.rows.subjects.n <= FEW_SUBJECTS else 0
    check_size(problem, first + second)
    seeds = member_seeds(settings.random_state, first + second)
    return [seeds[:first], seeds[first:]] if second else [seeds]


def check_size(problem: MixtureProblem, n_restarts: int) -> None:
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
