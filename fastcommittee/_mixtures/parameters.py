"""The parameters that the two mixtures share: their limits, their docs and their meaning."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import TypeAlias

import numpy as np

from .._base.checks import constraints as allow
from .._base.estimator import Estimator
from .._core.mixtures.gate_tree import MAX_LEAVES
from .families import ExpertFamily
from .families.base import Spread
from .fitting.planning import MixtureSettings
from .reading import InputLayout, find_roles, input_names

# One size or several, and some columns by name, by position or by a mask.
LayerSizes: TypeAlias = int | Sequence[int]
ChosenColumns: TypeAlias = str | int | Sequence[str | int] | np.ndarray | None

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

CONSTRAINTS = {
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

PARAMETERS = """
n_experts : int, tuple of int or "auto", default=4
    A number is a flat mixture. A tuple is a hierarchy, with that many children to a
    gate at each level: ``(2, 2, 2)`` has eight experts. ``"auto"`` fits flat mixtures of
    1 to ``max_experts``, and keeps the best by ``criterion``.
expert_hidden_layer_sizes : tuple of int, default=()
    The hidden layers of each expert. Without any the experts are linear.
activation : {"tanh", "relu", "silu", "logistic", "identity"}, default="tanh"
    The hidden units.
gate : {"linear", "constant"}, default="linear"
    Constant gates read no column, and so make a plain mixture of regressions.
gate_features, expert_features : array-like, default=None
    The columns that the gates and the experts read, by name, position or mask. None
    is all but those of the offset, the trials and the group and, for the experts, the
    shared ones.
solver : {"auto", "em", "gradient"}, default="auto"
    ``"auto"`` is EM for linear experts under soft gating, unless a Newton system would
    have over 300 unknowns. ``"gradient"`` is Adam on mini-batches.
gating : {"soft", "stochastic"}, default="soft"
    Soft training maximises the likelihood. Stochastic training draws one expert for
    each row, and minimises the expected loss.
alpha, gate_alpha : float, default=%(alpha)s and %(gate_alpha)s
    The penalty ½ alpha ‖w‖² on the experts' and on the gates' weights in standard units,
    against the summed log-likelihood. Intercepts are free.
tol : float or "auto", default="auto"
    The gain per row that counts as progress: 1e-6 for EM and 1e-4 by gradient.
n_init : int or "auto", default="auto"
    The number of restarts: 10 for EM, 3 by gradient, and 1 for a single expert. On at
    most 100 rows or groups, EM takes 20 more unless half of its 10 reach the best.
max_iter : int, default=1000
    The most iterations of EM, or epochs, in each restart.
batch_size : int, "auto" or "full", default="auto"
    The rows of a gradient step. ``"auto"`` is a 32nd of them, within 16 to 128.
learning_rate_init : float or "auto", default="auto"
    Adam's first rate: 0.03, or 0.01 for networks and in ``partial_fit``. The gates
    learn at twice the rate.
n_jobs : int, default=None
    How many restarts run at once. It does not change the result.
random_state : int or RandomState, default=None
    Fixes the result.
verbose : int, default=0
    1 shows a progress bar.
group_feature : str or int, default=None
    A column of labels of any type. The rows of a group share one expert, so the gates'
    columns must be constant within it.
shared_features : array-like, default=None
    Columns that have one coefficient for all the linear experts.
max_experts : int, default=6
    The most experts that ``n_experts="auto"`` tries.
criterion : {"bic", "aic", "icl"}, default="bic"
    What that search minimises.
min_share : float, default=0.0
    When a restart ends with an expert that has a smaller share of the rows, the smallest
    is removed and the restart goes on. ``partial_fit`` removes none.
"""

ATTRIBUTES = """
gate_coef_ : ndarray of shape (n_branches, n_gate_features)
    The score of each branch from a gate to a child, level by level from the root. A
    flat mixture has a branch for each expert. The scores of a gate sum to 0. Constant
    gates have a 0 for each column of X.
gate_intercept_ : ndarray of shape (n_branches,)
    Their intercepts.
objective_curve_ : ndarray of shape (n_iter_,)
    What is maximised, after each iteration of the restart that was kept: the
    log-likelihood, or minus the expected loss, less the penalties.
restart_objectives_ : ndarray of shape (n_restarts,)
    The last objective of each restart.
restart_collapsed_ : ndarray of shape (n_restarts,)
    Whether each had a collapsed expert. One that had is kept only if all had.
validation_loss_curve_ : ndarray of shape (n_iter_,) or None
    The mean loss on ``X_val``.
best_iteration_ : int or None
    The iteration, from 1, at which that was lowest.
converged_ : bool
    Whether the objective stopped gaining ``tol``.
stop_reason_ : {"converged", "max_iter", "no_improvement", "partial_fit"}
    Why training ended.
solver_ : {"em", "gradient"}
    The solver that was used.
n_iter_ : int
    The iterations of the restart that was kept.
n_experts_ : int
    The number of experts, or leaves, after any search and any removals.
selection_ : dict of ndarray
    After a search, a row for each ``n_experts``: ``n_kept``, ``log_likelihood``,
    ``n_parameters``, ``aic``, ``bic``, ``icl``, ``converged`` and ``collapsed``.
n_parameters_ : int
    The free parameters, as the criteria count them. A redundant column has none.
input_names_ : dict of ndarray
    Under "expert", "shared" and "gate", the name of each coefficient along the last axis
    of ``coef_``, ``shared_coef_`` and, unless the gates are constant, ``gate_coef_``. A
    column of categories has one for each level but its commonest, such as "colour=red".
n_features_in_ : int
    The number of columns of X.
feature_names_in_ : ndarray of shape (n_features_in_,)
    Their names, if X had any.
"""

CRITERION_ARGUMENTS = """
X : array-like of shape (n_samples, n_features)
    The training rows.
y : array-like
    Their targets.
sample_weight : array-like of shape (n_samples,), default=None
    Whole numbers say how many rows each row counts as. Any others are relative.
"""


def settings_of(
    estimator: Estimator,
    layout: InputLayout,
    family: ExpertFamily,
    spread: Spread,
    n_outputs: int,
) -> MixtureSettings:
    """Turn the parameters into settings, once the columns and the targets are known."""
    rate = estimator.learning_rate_init
    return MixtureSettings(
        roles=find_roles(estimator, layout),
        family=family,
        spread=spread,
        column_names=input_names(estimator, layout),
        n_outputs=n_outputs,
        branching=None
        if isinstance(estimator.n_experts, str)
        else as_tuple(estimator.n_experts),
        max_experts=int(estimator.max_experts),
        criterion=estimator.criterion,
        min_share=float(estimator.min_share),
        hidden_sizes=as_tuple(estimator.expert_hidden_layer_sizes),
        activation=estimator.activation,
        solver=estimator.solver,
        is_stochastic=estimator.gating == "stochastic",
        alpha=float(estimator.alpha),
        gate_alpha=float(estimator.gate_alpha),
        tol=None if estimator.tol == "auto" else float(estimator.tol),
        n_init=None if estimator.n_init == "auto" else int(estimator.n_init),
        max_iter=int(estimator.max_iter),
        batch_size=estimator.batch_size,
        learning_rate=None if rate == "auto" else float(rate),
        random_state=estimator.random_state,
        n_jobs=estimator.n_jobs,
        verbose=estimator.verbose,
    )


def as_tuple(sizes: LayerSizes) -> tuple[int, ...]:
    """Read a parameter that is one size or several."""
    return tuple(map(int, sizes)) if isinstance(sizes, Iterable) else (int(sizes),)


def takes_batches(estimator: Estimator) -> bool:
    """Tell whether ``partial_fit`` is available, or raise the reason why not."""
    if isinstance(estimator.solver, str) and estimator.solver == "em":
        raise AttributeError("partial_fit trains by gradient, but solver is 'em'.")
    if isinstance(estimator.n_experts, str):
        raise AttributeError("partial_fit cannot search, but n_experts is 'auto'.")
    return True
