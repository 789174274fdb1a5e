"""What the estimators on the network engine share."""

import copy
import math
from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from ..._base.checks.validation import check_features
from ..._base.checks.weights import warn_if_cancelled
from ..._base.data.plan import Member
from ..._base.data.training_data import TrainingData
from ..._base.estimator import Estimator, fitting, own_seed
from ..._base.parallel.tasks import Progress
from ..._base.stored import expect
from ..._base.types import Matrix, MatrixLike, RandomStateLike
from ..architecture import Readout
from ..model import NetworkModel
from ..training.examples import Examples
from ..training.settings import NetworkSettings
from ..training.standard_units import MIN_STREAM_ROWS, choose_units, gather_statistics
from ..training.trainer import train_networks
from .attributes import REPORTED_NAMES, Reported, best_validation_score, had_epochs


def has_epochs(estimator: Estimator) -> bool:
    """Tell ``available_if`` whether there can be a ``partial_fit``."""
    if getattr(estimator, "solver", None) == "lbfgs":
        raise AttributeError(
            "partial_fit needs the solver 'sgd' or 'adam', not 'lbfgs'."
        )
    return True


class NetworkEstimator(Estimator):
    """An estimator whose model is one network.

    A subclass turns its parameters into `Examples` and `NetworkSettings`. It does so
    from the data alone, so that a committee can ask an unfitted one.
    """

    # Whether the losses of successive calls of partial_fit may lower an adaptive rate. If
    # not, each call also goes at the full rate, however far `fit` lowered it.
    _judges_partial_fits: ClassVar[bool] = False

    random_state: RandomStateLike
    verbose: int

    _model_: NetworkModel

    n_iter_ = Reported(lambda model: model.training.n_epochs)
    stop_reason_ = Reported(lambda model: model.training.stop_reason)
    loss_curve_ = Reported(lambda model: model.training.loss_curve, had_epochs)
    best_iteration_ = Reported(lambda model: model.training.best_epoch, had_epochs)
    best_validation_score_ = Reported(best_validation_score, had_epochs)
    validation_scores_ = Reported(
        lambda model: model.training.validation_scores, had_epochs
    )
    validation_loss_curve_ = Reported(
        lambda model: model.training.validation_losses, had_epochs
    )

    @abstractmethod
    def _examples(self, data: TrainingData) -> Examples:
        """Lay the data out for the kernels, with the targets of the output units."""

    @abstractmethod
    def _settings(self, examples: Examples) -> NetworkSettings:
        """Translate the parameters."""

    @abstractmethod
    def _readout(self) -> Readout:
        """Say what the outputs must stand for, by what has been learnt of y."""

    @abstractmethod
    def _adopt_readout(self, readout: Readout, classes: np.ndarray | None) -> None:
        """Note what there is to know of y, for a network that was trained elsewhere."""

    def _tolerance(self) -> float | None:
        """Say by what factor X may miss standard units before it is put in them, if ever."""
        return None

    def _laid_out(self, data: TrainingData, is_partial: bool = False) -> Examples:
        """Return the `_examples` of the data, in the units that it is to be learnt in."""
        if (tolerance := self._tolerance()) is None:
            return self._examples(data)
        earlier = self._model_.training.statistics if hasattr(self, "_model_") else None
        statistics, units = gather_statistics(data, earlier), None
        least_rows = MIN_STREAM_ROWS if is_partial else 1
        if statistics is not None and statistics.n_rows >= least_rows:
            units = choose_units(
                statistics,
                data.X.shape[1],
                tolerance,
                weight_decay=getattr(self, "weight_decay", 0),
                is_new=earlier is None or earlier.n_rows < MIN_STREAM_ROWS,
            )
        examples = self._examples(data if units is None else units.standard_data(data))
        return replace(examples, units=units, statistics=statistics)

    def _network(self) -> NetworkModel:
        """Return the network that predicts."""
        return self._model_

    @fitting
    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: MatrixLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Train from weights of zero.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,), or (n_samples, n_outputs) for regression
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            A row of weight 0 is an absent row. With an update after each row the
            weights are the chances of being drawn in each epoch.
        X_val, y_val, sample_weight_val : array-like, default=None
            Rows on which to choose the best epoch's weights.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._forget()
        data = self._training_data(X, y, sample_weight, X_val, y_val, sample_weight_val)
        examples = self._laid_out(data)
        self._set_model(self._train(examples, self._settings(examples)))
        return self

    @available_if(has_epochs)
    @fitting
    def partial_fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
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

    def _partial_fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> Self:
        earlier = self._model_ if self.__sklearn_is_fitted__() else None
        data = self._training_data(X, y, sample_weight)
        examples = self._laid_out(data, is_partial=True)
        settings = self._settings(examples)
        patience = settings.stopping.patience
        if not self._judges_partial_fits:
            patience = math.inf
            earlier = None if earlier is None else earlier.at_full_rate()
        settings = settings.stopped_by(max_epochs=1, method=None, patience=patience)
        earlier_weight = None if earlier is None else earlier.training.mean_weight
        warn_if_cancelled(examples.weights, examples.mean_weight, earlier_weight)
        self._set_model(self._train(examples, settings, earlier, is_partial=True))
        return self

    def _train(
        self,
        examples: Examples,
        settings: NetworkSettings,
        earlier: NetworkModel | None = None,
        is_partial: bool = False,
    ) -> NetworkModel:
        """Train one network, afresh or on from an earlier one."""
        saved = None if earlier is None else earlier.training.checkpoint
        # The same seed makes the same validation split, which has not been trained on.
        seed = own_seed(self.random_state) if saved is None else saved.seed
        with Progress(settings.stopping.max_epochs, "epoch", self.verbose) as progress:
            (network,) = train_networks(
                examples,
                settings,
                [Member(seed)],
                progress,
                must_converge=not is_partial,
                is_standalone=True,
                earlier=earlier,
            )
        if examples.statistics is None:
            return network
        training = replace(network.training, statistics=examples.statistics)
        return replace(network, training=training)

    def _set_model(self, network: NetworkModel) -> None:
        """Take a new network, and drop any reports that the user set on the last."""
        for name in REPORTED_NAMES & vars(self).keys():
            delattr(self, name)
        self._model_ = network

    def _checked_rows(self, X: MatrixLike) -> Matrix:
        """Check that there is a model, and that it can read X."""
        self._check_fitted()
        return check_features(self, X)

    def _check_stored(self) -> None:
        super()._check_stored()
        network, readout = self._network(), self._readout()
        expect(network.readout == readout, "the outputs miss the targets")
        expect(network.intercepts, "it has no layers")
        network.check_stored(self.n_features_in_, network.n_scores)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


Wrapper = TypeVar("Wrapper", bound=NetworkEstimator)


def as_estimator(
    network: NetworkModel,
    estimator: Wrapper,
    classes: np.ndarray | None,
    seed: RandomStateLike,
) -> Wrapper:
    """Wrap a network in a fitted estimator with the parameters of ``estimator``."""
    fitted = copy.copy(estimator)
    fitted.random_state = seed
    fitted.n_features_in_ = network.n_inputs
    fitted._adopt_readout(network.readout, classes)
    fitted._set_model(network)
    return fitted
