"""The reasons why a summary's standard errors may not be trusted, as sentences."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .coefficients import Errors
from .model import Mixture
from .newton import Ridge
from .rows import Rows

# A shift of this many standard errors matters.
LARGE_PULL = 0.1
# In standard units, an error this large says that the rows hardly bound a weight.
LARGE_ERROR = 25
# A branch whose gate leaves less of its variance to chance than this is all but a rule.
LEAST_OVERLAP = 0.1
# An expert is small with fewer rows than the first, or than the second for each of its
# own weights; or with both fewer than the third and less than that share.
FEW_ROWS, ROWS_PER_WEIGHT, SOME_ROWS, SMALL_SHARE = 10, 3, 50, 0.05


@dataclass(frozen=True)
class Training:
    """What a summary must know of how the mixture was fitted."""

    alpha: float
    gate_alpha: float
    least_log_dispersion: float
    is_tied: bool
    is_stochastic: bool
    stop_reason: str


def doubts_of_maximum(
    mixture: Mixture, training: Training, errors: Errors, gradient: np.ndarray
) -> Iterator[str]:
    """Say what keeps the estimates from the maximum of the likelihood."""
    if training.stop_reason != "converged":
        yield (
            f"The fit did not converge (stop_reason_ is {training.stop_reason!r}), so the "
            "estimates need not be a maximum of the likelihood."
        )
    slopes = penalty_slopes(mixture, training)
    if (pull := errors.pull(slopes)) > LARGE_PULL:
        yield (
            f"The penalty moves an estimate by about {pull:.2g} standard errors, which the "
            "tests and intervals ignore. Set alpha=0 and gate_alpha=0."
        )
    if training.is_stochastic:
        yield "Stochastic gating does not maximise the likelihood. Use gating='soft'."
    elif (pull := errors.pull(gradient - slopes)) > LARGE_PULL:
        yield (
            f"An estimate is about {pull:.2g} standard errors from the maximum for these "
            "rows. Pass the rows and weights of the fit. If these are they, it has not "
            "converged closely: use solver='em' and a lower tol."
        )


def penalty_slopes(mixture: Mixture, training: Training) -> np.ndarray:
    """Return the gradient of the penalties, in the order of `Mixture.flat`."""
    centred = mixture.centred()
    gates, (weights,) = centred.gates, centred.layers
    return replace(
        centred,
        gates=Ridge(training.gate_alpha).penalties(gates) * gates,
        layers=[Ridge(training.alpha, mixture.n_shared).penalties(weights) * weights],
        log_dispersions=0 * centred.log_dispersions,
    ).flat()


def doubts_of_information(errors: Errors, labels: list[str]) -> Iterator[str]:
    """Say which of the estimates, with these labels, the rows do not determine."""
    if errors.n_lost:
        yield (
            f"The information matrix is singular or not positive definite, in "
            f"{errors.n_lost} direction(s). Estimates that depend on those have no standard "
            "error. Look for collinear columns, separation, or more experts than the rows "
            "can tell apart."
        )
    if len(loose := np.flatnonzero(errors.standard > LARGE_ERROR)):
        listed = "; ".join(labels[j] for j in loose[:5]) + "; ..." * (len(loose) > 5)
        yield (
            f"The rows hardly bound these estimates: {listed}. That is a sign of separation, "
            "in which a coefficient runs off to infinity, or of nearly collinear columns."
        )


def doubts_of_experts(
    mixture: Mixture, training: Training, shares: np.ndarray, n_rows: float
) -> Iterator[str]:
    """Say which experts rest on too few rows, or on the floor."""
    weights = mixture.layers[0][0, mixture.family.is_relative :]
    n_own = weights.size - len(weights) * mixture.n_shared
    for expert, share in enumerate(shares):
        held = share * n_rows
        is_minor = held < SOME_ROWS and share < SMALL_SHARE
        if is_minor or held < max(FEW_ROWS, ROWS_PER_WEIGHT * n_own):
            advice = " Lower n_experts, or set min_share." * (len(shares) > 1)
            yield (
                f"Expert {expert} is small: it has only {held:.1f} rows' worth of weight, a "
                f"share of {share:.1%}. That is too few for its errors to hold.{advice}"
            )
        if (
            mixture.log_dispersions[expert] < training.least_log_dispersion + 1e-3
        ).any():
            yield (
                f"Expert {expert} has collapsed: its dispersion is at the limit that "
                "min_std sets, and not at a maximum."
            )


def doubts_of_gates(mixture: Mixture, rows: Rows, names: list[str]) -> Iterator[str]:
    """Say which gates nearly separate the rows. ``names`` are those of the branches."""
    subjects = rows.subjects
    paths = np.exp(mixture.log_paths(subjects))
    for branches in mixture.tree.gates:
        if len(branches) == 1:
            continue
        above = paths[branches].sum(axis=0) + 1e-300
        shares, weights = (
            paths[branches] / above,
            above * subjects.weights[: subjects.n],
        )
        means = np.average(shares, axis=1, weights=weights)
        chance = np.average(shares * (1 - shares), axis=1, weights=weights)
        if len(sharp := np.flatnonzero(chance < LEAST_OVERLAP * means * (1 - means))):
            yield (
                f"The gate nearly separates the rows of {names[branches[sharp[0]]]} from "
                "the others. Its coefficients are huge and depend on the few rows at the "
                "border, so their tests and intervals do not hold."
            )
