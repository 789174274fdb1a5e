"""Training one member after another on the same rows, each under new weights."""

import copy
from typing import Any

import numpy as np
from sklearn.base import clone

from .._base.parallel import count_workers
from .._base.plan import Member, Selection
from .._core.sampling import AliasTable
from .._ensembles.adapter import (
    NetworkTrainer,
    is_own_network,
    member_trainer,
    takes_weights,
)
from .._trees.stump import StumpClassifier, StumpGrower, near_one


def is_own_stump(estimator: Any) -> bool:
    """Tell whether the compiled path can stand in for it, as not for a subclass."""
    return type(estimator) is StumpClassifier


def reads_floats(estimator: Any) -> bool:
    """Tell whether it is one of our learners, which take only finite numbers."""
    return is_own_stump(estimator) or is_own_network(estimator)


def chooses_to_resample(estimator: Any, sampling: str, for_numbers: bool) -> bool:
    """Resolve the ``sampling`` parameter.

    A network that updates after each row draws by its weights whatever it is told.
    """
    if sampling == "reweight" and not takes_weights(estimator):
        raise ValueError(
            f"{type(estimator).__name__} takes no sample_weight, so it cannot be boosted "
            "with sampling='reweight'. Use 'resample' or 'auto'."
        )
    if sampling != "auto":
        return sampling == "resample"
    return for_numbers or not takes_weights(estimator)


def _draw(shares: np.ndarray, seed: int) -> np.ndarray:
    return AliasTable(shares).draw(len(shares), seed)


def _draw_counts(shares: np.ndarray, seed: int) -> np.ndarray:
    return np.bincount(_draw(shares, seed), minlength=len(shares)).astype(np.float64)


class Rounds:
    """Any estimator. Our networks share one X, and draw rows afresh each epoch."""

    def __init__(self, estimator: Any, X: Any, y: np.ndarray, resamples: bool) -> None:
        self.X, self.resamples = X, resamples
        self.trainer = member_trainer(estimator, X, y)

    def fit(self, shares: np.ndarray, seed: int, name: str) -> Any:
        """Return a member trained on this distribution."""
        # Weights that sum to 1 would multiply a member's penalty by the number of rows.
        selection = Selection(weights=shares * len(shares), resamples=self.resamples)
        trainer = self.trainer
        if isinstance(trainer, NetworkTrainer):
            if self.resamples and getattr(trainer.template, "solver", "") == "lbfgs":
                selection = Selection(weights=_draw_counts(shares, seed))  # no epochs
            # A member need not converge: it only has to beat chance.
            plan = [Member(seed, selection, name)]
            return trainer.template._fit_plan(trainer.data, plan, 1, warns=False)[0]
        if self.resamples:
            selection = Selection(rows=_draw(shares, seed))
        return trainer.fit([Member(seed, selection, name)], 1)[0]


class StumpRounds:
    """Our stumps, on features that are binned once."""

    def __init__(
        self,
        estimator: StumpClassifier,
        X: Any,
        y: np.ndarray,
        weights: np.ndarray | None,
        resamples: bool,
        n_jobs: int | None,
    ) -> None:
        self.template, self.resamples = clone(estimator), resamples
        self.template._check_parameters()
        weights = None if weights is None else near_one(weights)
        self.grower = StumpGrower(self.template, X, y, weights, count_workers(n_jobs))

    def fit(
        self, shares: np.ndarray, seed: int
    ) -> tuple[StumpClassifier, np.ndarray, np.ndarray]:
        """Return a stump, each row's leaf, and the shares as leaves x classes."""
        stump = copy.copy(self.template)
        if not self.resamples:
            return stump, *self.grower.grow(stump, shares)
        sides, _ = self.grower.grow(stump, _draw_counts(shares, seed))
        return stump, sides, self.grower.labels.tally(sides, shares)
