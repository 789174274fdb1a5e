"""Newton refinement: steps on the whole likelihood, for the last stretch where EM crawls.

EM's step is about the gradient over the complete information, and so is short where the
experts overlap. Newton's is over the observed information. A share of the complete
information is added to that until the step gains, as Levenberg and Marquardt damp theirs.
"""

import numpy as np
from scipy.linalg.lapack import dposv

from ..inference.information import information
from ..mixture import MAX_LOG_DISPERSION, Mixture
from .em import CYCLE
from .problem import MixtureProblem

# What may be left of an unpenalised log-likelihood. An estimate is the root of twice this
# many standard errors from the maximum, however many rows there are.
LAST_GAIN = 1e-5
MAX_STEPS = 50
# Between experts that overlap more, EM can be too slow for its last gains to show it.
LARGE_OVERLAP = 0.2
# A step costs rows x weights², which beyond this many weights outweighs the whole fit.
MAX_WEIGHTS = 300
DAMPINGS = 0, *(4.0 ** np.arange(-8, 2))


def may_fall_short(curve: list[float], overlap: float, least_gain: float) -> bool:
    """Tell whether EM may have left more than this to be gained."""
    if overlap > LARGE_OVERLAP:
        return True
    cycle_ends = curve[::-CYCLE][:3]  # the last three, from the latest back
    gains = np.diff(cycle_ends[::-1])
    # Gains that shrink by a steady ratio leave last² / (first - last) to come.
    return bool(gains[-1] ** 2 > least_gain * abs(gains[0] - gains[-1]))


def refine(
    problem: MixtureProblem, mixture: Mixture, least_gain: float, max_steps: int
) -> tuple[Mixture, list[float]]:
    """Climb the unpenalised log-likelihood; return where to, and its value at each step."""
    ties = tied_places(mixture, problem.spread.is_tied)
    curve = [problem.fit_of(mixture, problem.rows)]
    for _ in range(min(max_steps, MAX_STEPS)):
        found = information(mixture, problem.rows)
        gradient = found.gradient @ ties
        complete = ties.T @ found.complete @ ties
        observed = ties.T @ found.observed @ ties
        # Some directions change nothing, such as a shift of all the scores of a softmax.
        sizes = np.abs(complete.diagonal())
        observed += np.diag(1e-10 * sizes + 1e-14 * sizes.max())
        for damping in DAMPINGS:
            _, step, failed = dposv(observed + damping * complete, gradient)
            if failed:
                continue
            if step @ gradient < least_gain:
                return mixture, curve[1:]
            trial = mixture.with_flat(mixture.flat() + ties @ step)
            trial.log_dispersions.clip(
                problem.spread.floor, MAX_LOG_DISPERSION, out=trial.log_dispersions
            )
            if (value := problem.fit_of(trial, problem.rows)) > curve[-1]:
                break
        else:
            break
        mixture = trial
        curve.append(value)
        if damping == 0 and abs(value - curve[-2] - step @ gradient / 2) < least_gain:
            break  # the likelihood is the parabola whose top this is
    return mixture, curve[1:]


def tied_places(mixture: Mixture, is_tied: bool) -> np.ndarray:
    """Return `Mixture.flat`'s values x the distinct parameters, with 1 for each copy."""
    flat = np.arange(len(mixture.flat()))
    places = mixture.with_flat(flat)
    shared = places.layers[0][..., places.layers[0].shape[2] - mixture.n_shared :]
    shared[:] = shared[0]
    if is_tied:
        places.log_dispersions[:] = places.log_dispersions[0]
    return (flat[:, None] == np.unique(flat)).astype(np.float64)
