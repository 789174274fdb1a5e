"""Networks as members: a whole plan trains on one shared X, and predicts in one pass."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from .._base.checks.validation import check_features
from .._base.data.plan import Member, Selection
from .._base.data.training_data import TrainingData
from .._base.members import NumericMembers, QuickMean, Trainer, draw_counts
from .._base.parallel.tasks import Progress, count_workers
from .._base.targets import one_hot
from .._core.mutation_guard import MutationGuard
from .outputs import FewRowsMean, answer_outputs, lookup_tables, network_outputs
from .training.grouping import Task, make_tasks
from .training.results import Trained, warn_of_trouble
from .training.settings import Layers, Settings
from .training.trainer import train_tasks


class NetworkMembers(NumericMembers):
    """Networks of one architecture, which the engine runs together."""

    has_quick_mean = True

    @classmethod
    def can_serve(cls, estimators: Sequence[Any]) -> bool:
        """Tell whether the networks are all of one shape."""
        shapes = {(one.n_features_in_, one._architecture()) for one in estimators}
        return len(shapes) == 1

    def layers(self) -> list[Layers]:
        """Return each member's weights, without copying them."""
        return [member._layers() for member in self.estimators]

    def tables(self, layers: Sequence[Layers], X: Any) -> list[np.ndarray]:
        """Prepare the first layers for all `CompactRows` that are laid out as X is."""
        return lookup_tables(self.estimators[0]._architecture(), layers, X)

    def outputs(
        self,
        layers: Sequence[Layers],
        X: Any,
        run: Any = network_outputs,
        tables: Sequence[np.ndarray] | None = None,
    ) -> np.ndarray:
        """Return members x rows x units, for weights in the shape of the members'."""
        options = {"averages": False, "n_jobs": self.n_jobs, "tables": tables}
        return run(self.estimators[0]._architecture(), layers, X, **options)

    def answer(self, index: int, X: Any, **params: Any) -> np.ndarray:
        """Ask one member."""
        self._refuse(params)
        return self._run(slice(index, index + 1), X, 1)[0]

    def raw_answer(self, index: int, X: Any, **params: Any) -> np.ndarray:
        """Return one member's output units as they are."""
        return self._run(slice(index, index + 1), X, 1, is_raw=True)[0]

    def vote(self, index: int, X: Any) -> np.ndarray:
        """Return one member's predicted class as a one-hot matrix."""
        answer = self.raw_answer(index, X)
        return one_hot(answer.argmax(axis=1), answer.shape[1])

    def mean(self, X: Any, combine: str = "mean", **params: Any) -> np.ndarray:
        """Return the mean of the members' contributions, in one pass if that can be."""
        self._refuse(params)
        # Votes are not linear in the outputs, so they cannot be averaged beforehand.
        only_votes = hasattr(self.estimators[0], "decision_function")
        if combine == "vote" or only_votes or not self._fuses(X):
            return super().mean(X, combine)
        is_raw = combine == "sum"
        return self._run(slice(None), X, self.n_jobs, is_raw, averages=True)[0]

    def quick_mean(
        self, combine: str, n_columns: int, watch: MutationGuard
    ) -> QuickMean | None:
        """Prepare one compiled call, which holds no copy that could go stale."""
        first = self.estimators[0]
        if combine not in ("mean", "sum") or not first._model_attributes:
            return None
        for member in self.estimators:
            watch.add(member, first._model_attributes)
        run = FewRowsMean(
            first._architecture(), self.layers(), self.features, n_columns
        )
        if watch.is_blind or run.predictor.has_copies:
            return None

        def mean(X: np.ndarray) -> np.ndarray | None:
            outputs = run(X, combine == "mean" and first._has_exclusive_outputs())
            return None if outputs is None else first._answers(outputs)

        return mean

    def stack(self, X: Any) -> np.ndarray:
        """Return all the answers, members first, in one pass if that can be."""
        if not self._fuses(X):
            return super().stack(X)
        return self._run(slice(None), X, self.n_jobs)

    def _refuse(self, params: dict[str, Any]) -> None:
        if params:
            raise ValueError(
                f"A committee of networks cannot combine {sorted(params)}; ask its members."
            )

    def _fuses(self, X: Any) -> bool:
        return isinstance(X, np.ndarray) or all(own is None for own in self.features)

    def _run(
        self,
        which: slice,
        X: Any,
        n_jobs: int | None,
        is_raw: bool = False,
        averages: bool = False,
    ) -> np.ndarray:
        first, features = self.estimators[0], self.features[which]
        if features[0] is not None and not isinstance(X, np.ndarray):
            X, features = X[:, features[0]], [None]  # sparse rows go a member at a time
        outputs = answer_outputs(
            first._architecture(),
            [member._layers() for member in self.estimators[which]],
            X,
            features=features,
            averages=averages,
            normalises=not is_raw and first._has_exclusive_outputs(),
            n_jobs=n_jobs,
        )
        return first._answers(outputs)


class Variant(NamedTuple):
    """A member with parameters of its own, and a change to the settings that they make."""

    member: Member
    parameters: dict[str, Any]
    refine: Callable[[Settings], Settings]


class NetworkTrainer(Trainer):
    """Trains on the data of one template, of which each member is then a copy."""

    members = NetworkMembers
    is_random = True
    weighs_outputs = True

    def __init__(self, estimator: Any, data: TrainingData, n_jobs: int | None) -> None:
        super().__init__(estimator, data, n_jobs)
        self.template = template = clone(estimator)
        template._check_parameters()
        template._adopt_targets(data)
        self.data = self.data.with_X(
            lambda X: check_features(template, X, reset=X is data.X)
        )
        self.examples = template._examples(self.data)

    def fit(self, plan: Sequence[Member], verbose: int = 0) -> list[Any]:
        """Return a fitted estimator for each entry of the plan."""
        return self._fit(plan, verbose, must_converge=True)

    def fit_weak(self, member: Member) -> Any:
        """Fit one member, without a warning if it does not converge."""
        return self._fit([member], 0, must_converge=False)[0]

    def select(self, shares: np.ndarray, seed: int, resamples: bool) -> Selection:
        """Let the member draw its rows afresh in each epoch, if it has epochs."""
        if resamples and self.template._settings(self.examples).is_lbfgs:
            return Selection(weights=draw_counts(shares, seed))
        return Selection(weights=shares * len(shares), resamples=resamples)

    def fit_variants(
        self, variants: Sequence[Variant], progress: Progress, seconds: float = math.inf
    ) -> list[Any]:
        """Fit each for at most ``seconds``. All then read every column, some by 0."""
        templates, tasks = [], []
        for member, parameters, refine in variants:
            templates.append(copy.copy(self.template))
            vars(templates[-1]).update(parameters)
            settings = refine(templates[-1]._settings(self.examples))
            tasks.append(Task(settings, [member], seconds=seconds))
        results = train_tasks(self.examples, tasks, self.n_jobs, progress)
        warn_of_trouble(results, max_iter=None)
        return [
            _as_member(template, self._widened(trained, variant.member), variant.member)
            for template, trained, variant in zip(
                templates, results, variants, strict=True
            )
        ]

    def _fit(
        self, plan: Sequence[Member], verbose: int, must_converge: bool
    ) -> list[Any]:
        settings = self.template._settings(self.examples)
        if settings.stopping.method == "cv":  # then their own folds stop the members
            plan = list(map(_without_held_out, plan))
        n_workers = count_workers(self.n_jobs) if len(plan) > 1 else 1
        tasks = make_tasks(settings, self.examples, plan, n_workers)
        with Progress(
            sum(task.n_epochs for task in tasks), "epoch", verbose
        ) as progress:
            results = train_tasks(self.examples, tasks, self.n_jobs, progress)
        warn_of_trouble(results, settings.epoch_limit if must_converge else None)
        return list(map(partial(_as_member, self.template), results, plan))

    def _widened(self, trained: Trained, member: Member) -> Trained:
        if (features := member.select().features) is None:
            return trained
        (first, *rest), intercepts = trained.layers
        wide = np.zeros((self.examples.inputs.n_columns, first.shape[1]), np.float32)
        wide[features] = first
        return replace(trained, layers=([wide, *rest], intercepts))


def _without_held_out(member: Member) -> Member:
    if not isinstance(member.rule, Selection):
        return member
    return replace(member, rule=replace(member.rule, held_out=None))


def _as_member(template: Any, trained: Trained, member: Member) -> Any:
    """Return a copy of the template with the trained network as its model."""
    fitted = template._copy_for(trained.layers)
    fitted.random_state = member.seed
    fitted._take(trained)
    return fitted
