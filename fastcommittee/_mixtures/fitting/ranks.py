"""Finding the columns that others add up to, which have no free parameters."""

import numpy as np
from scipy.linalg.lapack import dpotrf

from ..._base.warning import warn
from ..mixture import Mixture, Ranks
from ..rows import StandardRows
from ..units import Roles

# A column is redundant if those before it leave less of its variance than this.
LEAST_VARIANCE = 1e-12
# The search costs rows x columns², so wider tables are taken as they come.
MAX_INPUTS = 2000


def find_ranks(
    rows: StandardRows, blank: Mixture, roles: Roles, names: np.ndarray | None
) -> Ranks:
    """Return the ranks of the gates' and the last layer's inputs; warn if any falls short."""
    of_gates = of_experts = np.zeros(0, np.intp)
    if len(blank.layers) == 1:
        of_experts = redundant_columns(rows.expert_x[:, : rows.n])
    if len(blank.layers) == 1 and rows.gate_x is rows.expert_x:
        of_gates = of_experts
    elif blank.tree.n_leaves > 1:
        of_gates = redundant_columns(rows.gate_x[:, : rows.n])
    if places := sorted({*roles.gates[of_gates], *roles.experts[of_experts]}):
        known = np.arange(max(places) + 1) if names is None else names
        listed = ", ".join(map(repr, known[places[:10]].tolist()))
        if len(places) > 10:
            listed += ", ..."
        warn(
            "X is not of full rank. These columns are constant or collinear, being linear "
            f"combinations of those before them: {listed}. "
            "Their coefficients cannot be told from the others', and n_parameters_ does "
            "not count them. Leave them out."
        )
    gate, own, shared = blank.full_ranks()
    n_shared = int((of_experts >= len(roles.own)).sum())
    return gate - len(of_gates), own - len(of_experts) + n_shared, shared - n_shared


def redundant_columns(x: np.ndarray) -> np.ndarray:
    """List the standardised inputs that the earlier ones span, from 0 after the constant."""
    if len(x) > MAX_INPUTS:
        return np.zeros(0, np.intp)
    gram = x @ x.T
    least = LEAST_VARIANCE * np.maximum(gram.diagonal(), x.shape[1])
    factor, failed = dpotrf(gram, lower=True)
    if not failed and (factor.diagonal() ** 2 > least).all():
        return np.zeros(0, np.intp)
    # Cholesky's method again, passing over each column that has nothing left.
    factor, rank, redundant = np.zeros_like(gram), 0, []
    for j in range(len(x)):
        rest = gram[j, j:] - factor[:rank, j] @ factor[:rank, j:]
        if rest[0] > least[j] and rank < x.shape[1]:
            factor[rank, j:], rank = rest / np.sqrt(rest[0]), rank + 1
        else:
            redundant.append(j - 1)
    return np.array(redundant, np.intp)
