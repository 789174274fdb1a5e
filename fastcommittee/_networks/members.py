"""Networks as members: a whole plan trains on one shared X, and predicts in one pass."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import clone

from .._base.checks.validation import check_features
from .._base.data.plan import Member, Selection
from .._base.data.training_data import TrainingData
from .._base.members import NumericMembers, QuickMean, Trainer, draw_counts
from .._base.parallel.tasks import Progress
from .._base.targets import one_hot
from .._base.types import Matrix
from .._core.mutation_guard import MutationGuard
from .ensemble import FewRowsMean, NetworkEnsemble, are_alike
from .estimators.base import NetworkEstimator, as_estimator
from .training.trainer import train_networks


class NetworkMembers(NumericMembers):
    """Estimators whose networks are alike, and so run as one `NetworkEnsemble`."""

    has_quick_mean = True

    estimators: Sequence[NetworkEstimator]

    @classmethod
    def can_serve(cls, estimators: Sequence[NetworkEstimator]) -> bool:
        """Tell whether the networks are all of one shape."""
        return are_alike([one._network() for one in estimators])

    def answer(self, index: int, X: Matrix, **params: object) -> np.ndarray:
        """Ask one member."""
        _refuse(params)
        return self._ask(index, X, is_raw=False)

    def raw_answer(self, index: int, X: Matrix, **params: object) -> np.ndarray:
        """Return one member's output units as they are."""
        return self._ask(index, X, is_raw=True)

    def vote(self, index: int, X: Matrix) -> np.ndarray:
        """Return one member's predicted class as a one-hot matrix."""
        answer = self.raw_answer(index, X)
        return one_hot(answer.argmax(axis=1), answer.shape[1])

    def mean(self, X: Matrix, combine: str = "mean", **params: object) -> np.ndarray:
        """Return the mean of the members' contributions, in one pass if that can be."""
        _refuse(params)
        group = self._group()
        if combine == "vote" or group.readout.kind == "votes" or not self._fuses(X):
            return super().mean(X, combine)
        means = group.mean_answers(X, self.n_jobs, is_raw=combine == "sum")
        return _shaped_as_y(means, group)

    def quick_mean(
        self, combine: str, n_columns: int, watch: MutationGuard
    ) -> QuickMean | None:
        """Prepare one compiled call, which holds no copy that could go stale."""
        for member in self.estimators:
            watch.add(member, ("_model_", *member._network_parameters))
        group = self._group()
        if combine not in ("mean", "sum") or group.readout.kind == "votes":
            return None
        few_rows_mean = FewRowsMean(group, n_columns, is_raw=combine == "sum")
        if not few_rows_mean.is_guarded_by(watch):
            return None
        if group.readout != ("numbers", 1):
            return few_rows_mean

        def flat_mean(X: np.ndarray) -> np.ndarray | None:
            means = few_rows_mean(X)
            return None if means is None else means[:, 0]

        return flat_mean

    def stack(self, X: Matrix) -> np.ndarray:
        """Return all the answers, members first, in one pass if that can be."""
        if not self._fuses(X):
            return super().stack(X)
        group = self._group()
        return _shaped_as_y(group.answers(X, self.n_jobs), group)

    def _group(self) -> NetworkEnsemble:
        return NetworkEnsemble(
            [one._network() for one in self.estimators], self.features
        )

    def _fuses(self, X: Matrix) -> bool:
        """Tell whether one pass serves all. The kernels pick columns of dense rows only."""
        return isinstance(X, np.ndarray) or all(own is None for own in self.features)

    def _ask(self, index: int, X: Matrix, is_raw: bool) -> np.ndarray:
        features = self.features[index]
        if features is not None and not isinstance(X, np.ndarray):
            X, features = X[:, features], None
        group = NetworkEnsemble([self.estimators[index]._network()], [features])
        return _shaped_as_y(group.answers(X, is_raw=is_raw)[0], group)


def _refuse(params: dict[str, object]) -> None:
    if params:
        raise ValueError(
            f"A committee of networks cannot combine {sorted(params)}; ask its members."
        )


def _shaped_as_y(answers: np.ndarray, group: NetworkEnsemble) -> np.ndarray:
    """Drop the last axis if the networks have a single numeric target."""
    return answers[..., 0] if group.readout == ("numbers", 1) else answers


class NetworkTrainer(Trainer):
    """Trains plain networks under the settings that the user's estimator stands for."""

    members = NetworkMembers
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
        self.examples = estimator._examples(self.data)
        self.settings = estimator._settings(self.examples)

    def fit(self, plan: Sequence[Member], verbose: int = 0) -> list[NetworkEstimator]:
        """Return a fitted estimator for each entry of the plan."""
        return self._fit(plan, verbose, must_converge=True)

    def fit_weak(self, member: Member) -> NetworkEstimator:
        """Fit one member, without a warning if it does not converge."""
        return self._fit([member], 0, must_converge=False)[0]

    def select(self, shares: np.ndarray, seed: int, resamples: bool) -> Selection:
        """Let the member draw its rows afresh in each epoch, if it has epochs."""
        if resamples and self.settings.is_lbfgs:
            return Selection(weights=draw_counts(shares, seed))
        return Selection(weights=shares * len(shares), resamples=resamples)

    def _fit(
        self, plan: Sequence[Member], verbose: int, must_converge: bool
    ) -> list[NetworkEstimator]:
        n_epochs = len(plan) * self.settings.stopping.max_epochs
        with Progress(n_epochs, "epoch", verbose) as progress:
            networks = train_networks(
                self.examples,
                self.settings,
                plan,
                progress,
                n_jobs=self.n_jobs,
                must_converge=must_converge,
            )
        return [
            as_estimator(network, self.estimator, self.data.classes, member.seed)
            for network, member in zip(networks, plan, strict=True)
        ]
