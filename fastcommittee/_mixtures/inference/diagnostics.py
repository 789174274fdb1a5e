"""Diagnostics: the reasons why a summary's standard errors may not be trusted."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..families.newton import Ridge
from ..mixture import Mixture
from ..model import Estimation
from ..rows import StandardRows
from .coefficients import StandardErrors

# A shift of this many standard errors matters.
LARGE_PULL = 0.1
# In standard units, an error this large says that the rows hardly bound a weight.
LARGE_ERROR = 25
# A branch whose gate leaves less of its variance to chance than this is all but a rule.
LEAST_OVERLAP = 0.1
# An expert is small with fewer rows than this, or than this for each of its own weights.
FEW_ROWS = 10
ROWS_PER_WEIGHT = 3
# It is also small with both fewer rows than this and less than this share of them.
SOME_ROWS = 50
SMALL_SHARE = 0.05


def diagnose_maximum(
    mixture: Mixture,
    estimation: Estimation,
    errors: StandardErrors,
    gradient: np.ndarray,
) -> Iterator[str]:
    """Say what keeps the estimates from the maximum of the likelihood."""
    if estimation.stop_reason != "converged":
        yield (
            f"The fit did not converge (stop_reason_ is {estimation.stop_reason!r}), so the "
            "estimates need not be a maximum of the likelihood."
        )
    slopes = penalty_slopes(mixture, estimation)
    if (pull := errors.pull(slopes)) > LARGE_PULL:
        yield (
            f"The penalty moves an estimate by about {pull:.2g} standard errors, which the "
            "tests and intervals ignore. Set alpha=0 and gate_alpha=0."
        )
    if estimation.is_stochastic:
        yield "Stochastic gating does not maximise the likelihood. Use gating='soft'."
    elif (pull := errors.pull(gradient - slopes)) > LARGE_PULL:
        yield (
            f"An estimate is about {pull:.2g} standard errors from the maximum for these "
            "rows. Pass the rows and weights of the fit. If these are they, it has not "
            "converged closely: use solver='em' and a lower tol."
        )


def penalty_slopes(mixture: Mixture, estimation: Estimation) -> np.ndarray:
    """Return the gradient of the penalties, in the order of `Mixture.flat`."""
    centred = mixture.centred()
    gates, (weights,) = centred.gates, centred.layers
    return replace(
        centred,
        gates=Ridge(estimation.gate_alpha).penalties(gates) * gates,
        layers=[Ridge(estimation.alpha, mixture.n_shared).penalties(weights) * weights],
        log_dispersions=np.zeros_like(centred.log_dispersions),
    ).flat()


def diagnose_information(errors: StandardErrors, labels: list[str]) -> Iterator[str]:
    """Say which of the estimates, with these labels, the rows do not determine."""
    if errors.n_lost:
        yield (
            f"The information matrix is singular or not positive definite, in "
            f"{errors.n_lost} direction(s). Estimates that depend on those have no standard "
            "error. Look for collinear columns, separation, or more experts than the rows "
            "can tell apart."
        )
    if len(loose := np.flatnonzero(errors.standard > LARGE_ERROR)):
        listed = "; ".join(labels[j] for j in loose[:5])
        if len(loose) > 5:
            listed += "; ..."
        yield (
            f"The rows hardly bound these estimates: {listed}. That is a sign of separation, "
            "in which a coefficient runs off to infinity, or of nearly collinear columns."
        )


def diagnose_experts(
    mixture: Mixture, estimation: Estimation, shares: np.ndarray, n_rows: float
) -> Iterator[str]:
    """Say which experts rest on too few rows, or on the floor."""
    weights = mixture.layers[0][0, mixture.family.first_free_output :]
    n_own = weights.size - len(weights) * mixture.n_shared
    near_floor = estimation.least_log_dispersion + 1e-3
    for expert, share in enumerate(shares):
        held = share * n_rows
        is_minor = held < SOME_ROWS and share < SMALL_SHARE
        if is_minor or held < max(FEW_ROWS, ROWS_PER_WEIGHT * n_own):
            advice = " Lower n_experts, or set min_share." if len(shares) > 1 else ""
            yield (
                f"Expert {expert} is small: it has only {held:.1f} rows' worth of weight, a "
                f"share of {share:.1%}. That is too few for its errors to hold.{advice}"
            )
        if (mixture.log_dispersions[expert] < near_floor).any():
            yield (
                f"Expert {expert} has collapsed: its dispersion is at the limit that "
                "min_std sets, and not at a maximum."
            )


def diagnose_gates(
    mixture: Mixture, rows: StandardRows, names: list[str]
) -> Iterator[str]:
    """Say which gates nearly separate the rows. ``names`` are those of the branches."""
    subjects = rows.subjects
    paths = np.exp(mixture.log_paths(subjects))
    for branches in mixture.tree.gates:
        if len(branches) == 1:
            continue
        above = paths[branches].sum(axis=0) + 1e-300
        shares = paths[branches] / above
        weights = above * subjects.weights[: subjects.n]
        means = np.average(shares, axis=1, weights=weights)
        chance = np.average(shares * (1 - shares), axis=1, weights=weights)
        if len(sharp := np.flatnonzero(chance < LEAST_OVERLAP * means * (1 - means))):
            yield (
                f"The gate nearly separates the rows of {names[branches[sharp[0]]]} from "
                "the others. Its coefficients are huge and depend on the few rows at the "
                "border, so their tests and intervals do not hold."
            )
