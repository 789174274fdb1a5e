"""What the estimators on the network engine share."""

import copy
import math
from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..._base.checks.arguments import check_range
from ..._base.checks.validation import check_features
from ..._base.checks.weights import warn_if_cancelled
from ..._base.data.plan import Member
from ..._base.data.training_data import TrainingData
from ..._base.estimator import Estimator, fitting, own_seed
from ..._base.parallel.tasks import Progress
from ..._base.stored import Sometimes, expect, expect_array
from ..._base.targets import ClassTargets, NumberTargets, class_weights, loss_weights
from ..._base.warning import warn
from ..._core.networks.data import Targets
from ..outputs import network_outputs
from ..training.examples import Examples, inputs_like, training_inputs
from ..training.grouping import Task
from ..training.results import (
    Checkpoint,
    History,
    Resume,
    Trained,
    checksum,
    warn_of_trouble,
)
from ..training.settings import Architecture, Layers, Settings
from ..training.trainer import check_tasks, train_task


def has_epochs(estimator: Any) -> bool:
    """Tell ``available_if`` whether there can be a ``partial_fit``."""
    if getattr(estimator, "solver", None) == "lbfgs":
        raise AttributeError(
            "partial_fit needs the solver 'sgd' or 'adam', not 'lbfgs'."
        )
    return True


class NetworkEstimator(Estimator):
    """An estimator whose model is one network.

    A subclass says how its parameters make `Settings` and how a `Trained` network makes
    its attributes; `ClassOutputs` or `NumberOutputs` says what the outputs mean.
    """

    # All that `_layers` and `_architecture` read, if they return the very arrays.
    _model_attributes: ClassVar[tuple[str, ...]] = ()

    random_state: Any
    verbose: int

    n_iter_: int
    stop_reason_: str
    _checkpoint_: Checkpoint | None
    _mean_weight_: Sometimes[float]
    loss_curve_: Sometimes[list[float]]
    validation_scores_: Sometimes[list[float] | None]
    validation_loss_curve_: Sometimes[list[float] | None]
    best_validation_score_: Sometimes[float | None]
    best_iteration_: Sometimes[int | None]

    @abstractmethod
    def _settings(self, examples: Examples) -> Settings:
        """Translate the parameters."""

    @abstractmethod
    def _adopt(self, trained: Trained) -> None:
        """Set the weights and whatever other attributes are the subclass's own."""

    @abstractmethod
    def _layers(self) -> Layers:
        """Return the fitted weights, without copying them."""

    @abstractmethod
    def _architecture(self) -> Architecture:
        """Describe the fitted network."""

    @abstractmethod
    def _output_targets(self, y: np.ndarray, name: str) -> Targets:
        """Turn coded targets into what the output units are to give."""

    @abstractmethod
    def _answers(self, outputs: np.ndarray) -> np.ndarray:
        """Turn outputs (... x units) into a member's probabilities, votes or numbers."""

    def _has_exclusive_outputs(self) -> bool:
        """Tell whether the outputs are the probabilities of classes, up to their sum."""
        return False

    def _examples(self, data: TrainingData) -> Examples:
        """Lay the data out for the kernels."""
        by_class = class_weights(getattr(self, "class_weight", None), data)

        def examples(part: TrainingData, inputs: Any, name: str) -> Examples:
            part = replace(part, X=inputs.matrix, validation=None)
            targets = self._output_targets(part.y, name)
            return Examples(part, inputs, targets, loss_weights(part, by_class))

        train = examples(data, training_inputs(data.X), "y")
        if (given := data.validation) is None:
            return train
        inputs = inputs_like(given.X, train.inputs)
        return replace(train, validation=examples(given, inputs, "y_val"))

    def _fit(self, data: TrainingData, resume: Resume | None = None) -> Self:
        examples = self._examples(data)
        self._train(self._settings(examples), examples, resume)
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        resume = self._resume() if self.__sklearn_is_fitted__() else None
        examples = self._examples(self._training_data(X, y, sample_weight))
        settings = self._one_epoch(self._settings(examples))
        earlier = getattr(self, "_mean_weight_", None)
        warn_if_cancelled(examples.weights, examples.mean_weight, earlier)
        self._train(settings, examples, resume, is_partial=True)
        return self

    def _one_epoch(self, settings: Settings) -> Settings:
        """Cut the settings down to one call of ``partial_fit``."""
        return settings.stopped_by(max_epochs=1, method=None)

    def _resume(self, at_full_rate: bool = False) -> Resume:
        saved = getattr(self, "_checkpoint_", None)
        if saved is not None and at_full_rate:
            saved = replace(saved, rate_factor=1.0)
        return Resume(self._layers(), saved)

    def _warm_resume(self) -> Resume:
        """Go on at the full rate, and with a new optimiser if the weights are new."""
        layers, saved = self._resume(at_full_rate=True)
        if saved is not None and saved.checksum != checksum(layers):
            saved = replace(saved, moments=[], best_loss=math.inf, stalled_epochs=0)
        return Resume(layers, saved)

    def _train(
        self,
        settings: Settings,
        examples: Examples,
        resume: Resume | None,
        is_partial: bool = False,
    ) -> None:
        saved = None if resume is None else resume.checkpoint
        # The same seed makes the same validation split, which has not been trained on.
        seed = own_seed(self.random_state) if saved is None else saved.seed
        task = Task(settings, [Member(seed)], is_standalone=True, resume=resume)
        check_tasks(examples, [task])
        self._mean_weight_ = examples.mean_weight
        with Progress(task.n_epochs, "epoch", self.verbose) as progress:
            results = train_task(examples, task, progress)
        warn_of_trouble(results, None if is_partial else settings.epoch_limit)
        self._take(*results)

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
        losses = self._earlier("validation_loss_curve_")
        self.validation_loss_curve_ = losses + history.losses
        self.best_validation_score_ = max(self.validation_scores_, default=-math.inf)
        self.best_iteration_ = history.best_epoch

    def _earlier(self, curve: str) -> list[float]:
        """Return the part of a curve from before a warm start or ``partial_fit``."""
        return getattr(self, curve, None) or []

    def _copy_for(self, layers: Layers) -> Self:
        twin = copy.copy(self)
        twin.n_features_in_ = len(layers[0][0])
        return twin

    def _outputs(
        self, X: Any, run: Any = network_outputs, **options: Any
    ) -> tuple[np.ndarray, Any]:
        """Return rows x units in float64, and X as checked."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        X = check_features(self, X)
        network = self._architecture(), [self._layers()]
        return run(*network, X, n_jobs="blas", **options)[0], X

    def _check_stored(self) -> None:
        super()._check_stored()
        (coefs, intercepts), saved = self._layers(), self._checkpoint_
        shapes: list[Any] = self._architecture().network(self.n_features_in_).shapes
        shapes = [*shapes, *((n_units,) for _, n_units in shapes)]
        # Adam's squared gradients may have overflowed while the weights stayed finite.
        moments = [
            [one.clip(max=1) for one in own] for own in (saved.moments if saved else [])
        ]
        for arrays in [[*coefs, *intercepts], *moments]:
            expect(len(arrays) == len(shapes), "weights and biases differ in number")
            for array, shape in zip(arrays, shapes, strict=True):
                expect_array(array, "an array of weights", "f", *shape)
        if saved is not None:
            expect(saved.is_in_range(), "a counter is out of range")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_") or hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class ClassOutputs(ClassTargets, NetworkEstimator):
    """One output for each class, or a single output for the second of two."""

    _threshold: ClassVar[float]  # above this a single output is on

    def _n_class_outputs(self) -> int:
        return len(self.classes_) if len(self.classes_) > 2 else 1

    def _codes(self, outputs: np.ndarray) -> np.ndarray:
        """Return the place in ``classes_`` that outputs (... x units) choose."""
        if outputs.shape[-1] > 1:
            return outputs.argmax(axis=-1)
        return (outputs[..., 0] > self._threshold) * (len(self.classes_) - 1)

    def _check_stored(self) -> None:
        super()._check_stored()
        allowed = len(self.classes_), self._n_class_outputs()
        expect(len(self._layers()[1][-1]) in allowed, "the outputs miss the classes")


class NumberOutputs(NumberTargets, NetworkEstimator):
    """One output for each column of y."""

    @available_if(has_epochs)
    @fitting
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one more epoch, on these rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.

        Returns
        -------
        self : object
            The estimator.
        """
        return self._partial_fit(X, y, sample_weight)

    def _output_targets(self, y: np.ndarray, name: str) -> Targets:
        check_range(y, name)
        if name == "y":
            _warn_if_unresolved(y)
        return Targets(np.ascontiguousarray(y.reshape(len(y), -1), np.float32))

    def _answers(self, outputs: np.ndarray) -> np.ndarray:
        return self._numbers(outputs)


def _warn_if_unresolved(y: np.ndarray) -> None:
    """Say so if the steps of float32 are coarse beside the spread of a target."""
    size, spread = np.abs(y).max(axis=0), np.ptp(y, axis=0)
    steps = np.spacing(size.astype(np.float32))
    # Less than this spread is the rounding of a constant.
    if ((spread > 1e-13 * size) & (spread < 100 * steps)).any():
        warn(
            f"y varies too little for its size ({size.max():.3g}) to be resolved in "
            "float32, in which a network computes. Standardise y, or use "
            "CommitteeRegressor, which does."
        )
