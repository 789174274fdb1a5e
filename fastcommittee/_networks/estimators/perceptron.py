"""Rosenblatt's perceptron, with a pocket."""

from typing import ClassVar

from ..._base.checks import constraints as allow
from ..._base.types import RandomStateLike
from ..architecture import Architecture, Readout
from ..model import NetworkModel
from ..training.examples import Examples
from ..training.settings import NetworkSettings, Optimiser, Stopping
from .attributes import Reported
from .linear import LinearClassifier

# The factor by which X may miss standard units. Exercises from a textbook stay within it.
TOLERANCE = 20.0


def _has_converged(model: NetworkModel) -> bool:
    training = model.training
    if training.validation_losses is not None:
        return training.stop_reason == "converged"
    return training.loss == 0  # the one epoch of partial_fit, which has no pocket


class PerceptronClassifier(LinearClassifier):
    """The perceptron rule: after each mistake, w += t x, with t = +1 or -1.

    It stops once it gets every training row right, which it will if a plane separates
    each class from the rest. On other data it never settles, warns at ``max_iter`` and
    sets ``converged_`` to False. From weights of zero a rate would only scale them, so
    there is none. Columns that are very far from 0, or very large or small, are first
    put in standard units, and the weights are then given in yours.

    Parameters
    ----------
    max_iter : int, default=1000
        The most epochs.
    pocket : bool, default=True
        Whether to keep the weights that were the most accurate at the end of an epoch,
        on ``X_val`` if given, instead of the last ones.
    shuffle : bool, default=True
        Whether each epoch takes the rows in a new order.
    random_state : int, RandomState or None, default=None
        Fixes the result bit for bit on one instruction set.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weights, in float32 unless X is too far from 0 for that.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The biases.
    converged_ : bool
        Whether the last epoch passed without a mistake.
    n_updates_ : int
        The mistakes so far, counted for each unit.
    loss_curve_ : list of float
        Each epoch's mistakes for each row.
    validation_scores_, validation_loss_curve_ : list of float or None
        The accuracy and the mistakes for each row that the pocket saw after each epoch.
    best_validation_score_, best_iteration_ : number or None
        The highest accuracy among them, and the first epoch, from 1, that reached it.
    stop_reason_ : {"converged", "max_iter", "interrupted"}
        Why training ended.
    n_iter_ : int
        The epochs of the last call.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had them.

    Examples
    --------
    >>> from fastcommittee import PerceptronClassifier
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> PerceptronClassifier().fit(X, [0, 0, 0, 1]).converged_
    True
    """

    _constraints: ClassVar = {
        "max_iter": allow.integer(1),
        "pocket": allow.BOOLEAN,
        "shuffle": allow.BOOLEAN,
        "random_state": allow.RANDOM_STATE,
        "verbose": allow.VERBOSE,
    }

    converged_ = Reported(_has_converged)
    n_updates_ = Reported(lambda model: model.training.n_mistakes)

    def __init__(
        self,
        *,
        max_iter: int = 1000,
        pocket: bool = True,
        shuffle: bool = True,
        random_state: RandomStateLike = None,
        verbose: int = 0,
    ) -> None:
        self.max_iter = max_iter
        self.pocket = pocket
        self.shuffle = shuffle
        self.random_state = random_state
        self.verbose = verbose

    def _tolerance(self) -> float | None:
        return TOLERANCE

    def _settings(self, examples: Examples) -> NetworkSettings:
        readout = Readout("votes", examples.data.n_classes)
        return NetworkSettings(
            Architecture((readout.n_units,), loss="perceptron"),
            readout,
            Optimiser(1.0, shuffle=self.shuffle),
            Stopping(
                self.max_iter,
                method="pocket",
                monitor="score",
                restores_best=self.pocket or examples.validation is not None,
            ),
        )
