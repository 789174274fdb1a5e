"""What the estimators on the network engine share."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.validation import check_is_fitted

from .._base.estimator import Estimator, own_seed
from .._base.plan import Member
from .._base.validation import (
    Validation,
    check_examples,
    check_features,
    check_groups,
    check_weights,
)
from .._core.data import Inputs, Targets
from .data import Examples, TrainingData, inputs_like, training_inputs
from .outputs import network_outputs
from .run import Resume
from .settings import Checkpoint, History, Layers, Recipe, Trained, Wiring, checksum
from .training import train_alone, train_plan, warn_of_trouble


class NetworkEstimator(Estimator, ABC):
    """An estimator whose model is one network.

    A subclass says how its parameters make a `Recipe` and how a `Trained` network makes
    its attributes; `ClassTargets` or `NumberTargets` says what the outputs mean.

    A committee calls `_prepare` on a clone, which then serves as the template of every
    member in `_fit_plan`.
    """

    random_state: Any
    verbose: int

    @abstractmethod
    def _recipe(self, data: TrainingData) -> Recipe:
        """Translate the parameters."""

    @abstractmethod
    def _adopt(self, trained: Trained) -> None:
        """Set the weights and whatever other attributes are the subclass's own."""

    @abstractmethod
    def _layers(self) -> Layers:
        """Return the fitted weights, without copying them."""

    @abstractmethod
    def _wiring(self) -> Wiring:
        """Describe the fitted network."""

    @abstractmethod
    def _learn_targets(self, y: np.ndarray) -> None:
        """Note what a fresh fit needs to know of y."""

    @abstractmethod
    def _encode(self, y: np.ndarray, name: str) -> Targets:
        """Turn y into what the output units are to give."""

    def _class_weights(self, y: np.ndarray, weights: np.ndarray | None) -> Any:
        """Return the weight of each class, or None."""
        return None

    def _can_stop(self) -> bool:
        """Tell whether validation rows would be used."""
        return True

    def _prepare(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        validation: Validation | None = None,
        groups: Any = None,
        *,
        is_first: bool = True,
    ) -> TrainingData:
        """Check and encode the arguments of ``fit``."""
        X, y, weights = self._checked(X, y, sample_weight, "sample_weight", is_first)
        if is_first and not hasattr(self, "classes_"):
            self._learn_targets(y)
        class_weights = self._class_weights(y, weights)
        train = self._examples(training_inputs(X), y, weights, class_weights, "y")
        given = None
        if validation is not None:
            X_val, y_val, weights = self._checked(
                validation.X,
                validation.y,
                validation.weights,
                "sample_weight_val",
                False,
            )
            given = self._examples(
                inputs_like(X_val, train.inputs), y_val, weights, class_weights, "y_val"
            )
        codes = train.targets.values
        strata = codes if codes.ndim == 1 else None
        return TrainingData(train, given, strata, check_groups(groups, len(y)))

    def _checked(
        self, X: Any, y: Any, weights: Any, weights_name: str, reset: bool
    ) -> tuple[Any, np.ndarray, np.ndarray | None]:
        X, y = check_examples(self, X, y, reset=reset)
        if y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        return X, y, check_weights(weights, len(y), weights_name)

    def _examples(
        self,
        inputs: Inputs,
        y: np.ndarray,
        sample_weights: np.ndarray | None,
        class_weights: np.ndarray | None,
        name: str,
    ) -> Examples:
        targets, weights = self._encode(y, name), sample_weights
        if class_weights is not None:
            weights = class_weights[targets.values] * (
                1 if weights is None else weights
            )
            if not weights.any():
                raise ValueError(f"class_weight gives every row of {name} zero weight.")
        return Examples(inputs, targets, y, sample_weights, weights)

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        validation: Validation | None,
        groups: Any = None,
        *,
        warm: bool = False,
    ) -> Self:
        if not warm:
            self._forget()
        if validation is not None and not self._can_stop():
            raise ValueError("solver='lbfgs' cannot stop early, so it takes no X_val.")
        data = self._prepare(X, y, sample_weight, validation, groups, is_first=not warm)
        recipe = self._recipe(data)
        self._train(recipe, data, self._warm_resume(data) if warm else None)
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        continues = self.__sklearn_is_fitted__()
        data = self._prepare(X, y, sample_weight, is_first=not continues)
        recipe = self._one_epoch(self._recipe(data))
        self._train(recipe, data, self._resume() if continues else None)
        return self

    def _one_epoch(self, recipe: Recipe) -> Recipe:
        """Cut a recipe down to one call of ``partial_fit``."""
        stopping = replace(recipe.stopping, method=None)
        return replace(recipe, max_epochs=1, stopping=stopping, is_partial=True)

    def _resume(self) -> Resume:
        return Resume(self._layers(), getattr(self, "_checkpoint_", None))

    def _warm_resume(self, data: TrainingData) -> Resume:
        """Go on at the full rate, and with a new optimiser if the weights are new."""
        resume = self._resume()
        if (saved := resume.checkpoint) is None:
            return resume
        saved = replace(saved, rate_factor=1.0)
        if saved.checksum != checksum(resume.layers):
            saved = replace(saved, moments=[], best_loss=math.inf, stalled_epochs=0)
        return replace(resume, checkpoint=saved)

    def _train(self, recipe: Recipe, data: TrainingData, resume: Resume | None) -> None:
        saved: Checkpoint | None = None if resume is None else resume.checkpoint
        # The same seed makes the same validation split, which has not been trained on.
        seed = own_seed(self.random_state) if saved is None else saved.seed
        trained = train_alone(recipe, data, seed, resume, self.verbose)
        warn_of_trouble([trained], recipe.epoch_limit)
        self._take(trained)

    def _take(self, trained: Trained) -> None:
        if trained.checkpoint is not None:
            self.loss_curve_ = self._earlier("loss_curve_") + trained.loss_curve
            self._adopt_history(trained.history)
        self._adopt(trained)
        self.n_iter_ = trained.n_epochs
        self.stop_reason_ = trained.stop_reason
        self._checkpoint_ = trained.checkpoint

    def _adopt_history(self, history: History | None) -> None:
        if history is None:
            self.validation_scores_ = self.validation_loss_curve_ = None
            self.best_validation_score_ = self.best_iteration_ = None
            return
        self.validation_scores_ = self._earlier("validation_scores_") + history.scores
        self.validation_loss_curve_ = (
            self._earlier("validation_loss_curve_") + history.losses
        )
        self.best_validation_score_ = max(self.validation_scores_, default=-math.inf)
        self.best_iteration_ = history.best_epoch

    def _earlier(self, curve: str) -> list[float]:
        """Return the part of a curve from before a warm start or ``partial_fit``."""
        return getattr(self, curve, None) or []

    def _fit_plan(
        self,
        data: TrainingData,
        plan: Sequence[Member],
        n_jobs: int | None = None,
        verbose: int = 0,
        *,
        warns: bool = True,
    ) -> list[Self]:
        """Train a member for each entry of the plan, on data from `_prepare`."""
        recipe = self._recipe(data)
        results = train_plan(recipe, data, plan, n_jobs, verbose)
        warn_of_trouble(results, recipe.epoch_limit if warns else None)
        return [
            self._as_member(trained, member.seed)
            for trained, member in zip(results, plan, strict=True)
        ]

    def _as_member(self, trained: Trained, seed: int) -> Self:
        """Return a copy of this template with the trained network as its model."""
        member = self._copy_for(trained.layers)
        member.random_state = seed
        member._take(trained)
        return member

    def _copy_for(self, layers: Layers) -> Self:
        twin = copy.copy(self)
        twin.n_features_in_ = len(layers[0][0])
        return twin

    def _outputs(self, X: Any, **options: Any) -> tuple[np.ndarray, Any]:
        """Return rows x units in float64, and X as checked."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        X = check_features(self, X)
        members = [self._layers()]
        return network_outputs(self._wiring(), members, X, n_jobs="blas", **options)[
            0
        ], X

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_") or hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
