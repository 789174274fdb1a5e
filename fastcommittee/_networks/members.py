"""Networks as members: a whole plan trains on one shared X."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import BaseEstimator, clone

from .._base.checks.validation import as_floats, check_features
from .._base.data.plan import Member, Selection
from .._base.data.training_data import TrainingData
from .._base.models.model import Model
from .._base.parallel.tasks import Progress
from .._base.stored import expect
from .._base.trainer import Trainer, draw_counts
from .._base.types import Matrix, Rows, TableLike
from .._core.mutation_guard import MutationGuard
from .ensemble import are_alike
from .estimators.base import NetworkEstimator, as_estimator
from .model import NetworkModel
from .training.trainer import train_networks


class NetworkTrainer(Trainer):
    """Trains plain networks under the settings that the user's estimator stands for."""

    model_class = NetworkModel
    is_random = True
    weighs_outputs = True

    def __init__(
        self, estimator: NetworkEstimator, data: TrainingData, n_jobs: int | None
    ) -> None:
        # A clone, because checking X notes the names of its columns in the estimator.
        estimator = clone(estimator)
        estimator._check_parameters()
        super().__init__(estimator, data, n_jobs)
        self.data = self.data.with_X(
            lambda X: check_features(estimator, X, reset=X is data.X)
        )
        self.examples = estimator._laid_out(self.data)
        self.settings = estimator._settings(self.examples)

    @staticmethod
    def check_rows(
        committee: BaseEstimator, X: TableLike, as_given: bool = False
    ) -> Matrix:
        """Check a committee's rows to predict, and return them as a float matrix."""
        return check_features(committee, X)

    @staticmethod
    def readable(X: Rows) -> Matrix:
        """Return checked training rows as a finite float matrix."""
        return as_floats(X)

    @staticmethod
    def as_estimator(
        model: Model, estimator: NetworkEstimator, classes: np.ndarray | None, seed: int
    ) -> NetworkEstimator:
        """Wrap a network in a fitted estimator with the parameters of ``estimator``."""
        assert isinstance(model, NetworkModel)
        expect(
            model.hidden == getattr(estimator, "activation", "identity")
            and model.skip_connections == getattr(estimator, "skip_connections", False),
            "a member does not match its parameters",
        )
        return as_estimator(model, estimator, classes, seed)

    @staticmethod
    def models_of(
        estimators: Sequence[NetworkEstimator],
        classes: np.ndarray | None,
        guard: MutationGuard,
    ) -> list[NetworkModel] | None:
        """Unwrap the networks, if they are of one shape and have outputs for these classes."""
        networks = [estimator._network() for estimator in estimators]
        for estimator, network in zip(estimators, networks, strict=True):
            guard.add(estimator, ("_model_",))
            guard.enter(network.coefs)
            guard.enter(network.intercepts)
        # A network holds no labels, so one that was refitted on others needs its estimator.
        has_classes = classes is None or all(
            np.array_equal(estimator.classes_, classes) for estimator in estimators
        )
        return networks if has_classes and are_alike(networks) else None

    def fit(self, plan: Sequence[Member], verbose: int = 0) -> list[NetworkModel]:
        """Return a network for each entry of the plan."""
        return self._fit(plan, verbose, must_converge=True)

    def fit_weak(self, member: Member) -> NetworkModel:
        """Fit one member, without a warning if it does not converge."""
        return self._fit([member], 0, must_converge=False)[0]

    def select(self, shares: np.ndarray, seed: int, resamples: bool) -> Selection:
        """Let the member draw its rows afresh in each epoch, if it has epochs."""
        if resamples and self.settings.is_lbfgs:
            return Selection(weights=draw_counts(shares, seed))
        return Selection(weights=shares * len(shares), resamples=resamples)

    def _fit(
        self, plan: Sequence[Member], verbose: int, must_converge: bool
    ) -> list[NetworkModel]:
        n_epochs = len(plan) * self.settings.stopping.max_epochs
        with Progress(n_epochs, "epoch", verbose) as progress:
            return train_networks(
                self.examples,
                self.settings,
                plan,
                progress,
                n_jobs=self.n_jobs,
                must_converge=must_converge,
            )
