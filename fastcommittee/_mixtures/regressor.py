"""The mixture of experts for numbers."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metaestimators import available_if

from .._base.answers import by_quantile, intervals, numbers, row_by_row
from .._base.checks import constraints as allow
from .._base.checks.arguments import check_range
from .._base.estimator import documented, fitting
from .._base.types import RandomStateLike, TableLike
from .._tables.targets import ParsedTargets
from .base import BaseMixture
from .families import DISTRIBUTIONS, LINKS, NUMBER_FAMILIES, NumberFamily, number_family
from .families.base import Spread
from .parameters import (
    ATTRIBUTES,
    COLUMN,
    PARAMETERS,
    ChosenColumns,
    LayerSizes,
    takes_batches,
)

# Below it the fourth power of 1 / sigma, which Adam takes, would overflow float32.
LEAST_MIN_STD = 1e-8


@documented(
    parameters=PARAMETERS % {"alpha": 0.001, "gate_alpha": 0.01},
    attributes=ATTRIBUTES,
)
class MixtureOfExpertsRegressor(ParsedTargets, BaseMixture):
    """Regressions under a tree of gates: p(y | x) = Σ g_k(x) p_k(y | x).

    The experts are Gaussian, Poisson, Gamma or binomial. The data is standardised
    internally, and the results are in its own units. Gaussian experts can have several
    outputs, which are independent within an expert.

    Parameters
    ----------
    %(parameters)s
    min_std : float, default=0.001
        The floor under an expert's deviation, as a share of the target's or, for a
        Gamma expert, of its own mean. Values below 1e-8 count as that.
    tied_variance : bool, default=False
        Whether all the experts have one deviation, or one Gamma shape.
    family : {"gaussian", "poisson", "gamma", "binomial"}, default="gaussian"
        The distribution of y within an expert. For a binomial, y counts the successes.
    link : {"auto", "identity", "log", "inverse", "logit"}, default="auto"
        The function of an expert's mean that its score is. ``"auto"`` is identity, log,
        log and logit for the four families. Gamma also takes ``"inverse"``.
    offset_feature : str or int, default=None
        A column that is added to every expert's score, such as the log of an exposure.
    trials_feature : str or int, default=None
        The column with a binomial's number of trials. Without it each row has one.

    Attributes
    ----------
    coef_ : ndarray of shape (n_leaves, [n_outputs,] n_expert_features)
        The coefficients of linear experts.
    shared_coef_ : ndarray of shape ([n_outputs,] n_shared_features)
        Those that all of them share.
    intercept_ : ndarray of shape (n_leaves, [n_outputs])
        Their intercepts.
    std_ : ndarray of shape (n_leaves, [n_outputs])
        The deviation of each Gaussian expert's noise.
    dispersion_ : ndarray of shape (n_leaves, [n_outputs])
        The same, or each Gamma expert's shape. The other families have none.
    %(attributes)s

    Examples
    --------
    >>> import numpy as np
    >>> from fastcommittee import MixtureOfExpertsRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-1, 1, (500, 1))
    >>> y = np.abs(X[:, 0]) + 0.02 * rng.standard_normal(500)
    >>> MixtureOfExpertsRegressor(2, random_state=0).fit(X, y).coef_.round(1)
    array([[-1.],
           [ 1.]])
    """

    _constraints: ClassVar = {
        "min_std": allow.number(0, 1, "[]"),
        "tied_variance": allow.BOOLEAN,
        "family": allow.one_of(*DISTRIBUTIONS),
        "link": allow.one_of("auto", *LINKS),
        "offset_feature": COLUMN,
        "trials_feature": COLUMN,
    }

    def __init__(
        self,
        n_experts: LayerSizes | str = 4,
        *,
        expert_hidden_layer_sizes: LayerSizes = (),
        activation: str = "tanh",
        gate: str = "linear",
        gate_features: ChosenColumns = None,
        expert_features: ChosenColumns = None,
        solver: str = "auto",
        gating: str = "soft",
        alpha: float = 0.001,
        gate_alpha: float = 0.01,
        tol: float | str = "auto",
        n_init: int | str = "auto",
        max_iter: int = 1000,
        batch_size: int | str = "auto",
        learning_rate_init: float | str = "auto",
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: int = 0,
        min_std: float = 0.001,
        tied_variance: bool = False,
        family: str = "gaussian",
        link: str = "auto",
        offset_feature: str | int | None = None,
        trials_feature: str | int | None = None,
        group_feature: str | int | None = None,
        shared_features: ChosenColumns = None,
        max_experts: int = 6,
        criterion: str = "bic",
        min_share: float = 0.0,
    ) -> None:
        self.n_experts = n_experts
        self.expert_hidden_layer_sizes = expert_hidden_layer_sizes
        self.activation = activation
        self.gate = gate
        self.gate_features = gate_features
        self.expert_features = expert_features
        self.solver = solver
        self.gating = gating
        self.alpha = alpha
        self.gate_alpha = gate_alpha
        self.tol = tol
        self.n_init = n_init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.learning_rate_init = learning_rate_init
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.min_std = min_std
        self.tied_variance = tied_variance
        self.family = family
        self.link = link
        self.offset_feature = offset_feature
        self.trials_feature = trials_feature
        self.group_feature = group_feature
        self.shared_features = shared_features
        self.max_experts = max_experts
        self.criterion = criterion
        self.min_share = min_share

    @available_if(takes_batches)
    @fitting
    def partial_fit(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train by gradient for one more epoch, on these rows.

        The first call fixes the scaling and makes the start, so give it a fair sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as.

        Returns
        -------
        self : object
            The estimator.
        """
        return self._partial_fit(X, y, sample_weight)

    @row_by_row(numbers)
    def predict(
        self, X: TableLike, return_std: bool = False
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """Predict the mixture's mean, which can fall between two of its modes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        return_std : bool, default=False
            Whether to return the standard deviation too.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The mean. For a binomial it is the expected number of successes.
        std : ndarray of the same shape
            If asked for, that of the experts' noise and their disagreement together.
        """
        rows = self._features(X)
        if not return_std:
            return self._as_targets(self._model_.predict(rows), rows)
        means, stds = self._model_.means_and_stds(rows)
        return self._as_targets(means, rows), self._as_targets(stds, rows)

    @row_by_row(intervals)
    def predict_interval(
        self, X: TableLike, coverage: float = 0.9
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the mixture's own quantiles, which leave equal mass on either side.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        coverage : float, default=0.9
            The mass between the two, for each output by itself.

        Returns
        -------
        low, high : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The ends. They take the fitted parameters as exact. For counts they are whole
            numbers that, with those between them, hold at least that mass.
        """
        allow.SHARE.check(coverage, "coverage")
        rows = self._features(X)
        low, high = self._model_.interval(rows, float(coverage)).swapaxes(0, 1)
        return self._as_targets(low, rows), self._as_targets(high, rows)

    @row_by_row(by_quantile)
    def predict_quantiles(self, X: TableLike, quantiles: ArrayLike) -> np.ndarray:
        """Predict quantiles of the target, which are those of the mixture itself.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        quantiles : array-like of shape (n_quantiles,)
            Numbers between 0 and 1, in any order.

        Returns
        -------
        y : ndarray of shape (n_samples, n_quantiles[, n_outputs])
            A higher quantile is never below a lower one. They take the fitted parameters
            as exact, and each output by itself. A count's quantile is the least whole
            number that has at least that mass at or below it.
        """
        levels = np.atleast_1d(quantiles)
        allow.sequence_of(allow.SHARE).check(levels.tolist(), "quantiles")
        rows = self._features(X)
        return self._as_targets(
            self._model_.quantiles(rows, levels.astype(np.float64)), rows
        )

    @row_by_row(BaseMixture._no_answers, axis=1)
    def predict_members(self, X: TableLike) -> np.ndarray:
        """Return each expert's own mean.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        means : ndarray of shape (n_leaves, n_samples) or (n_leaves, n_samples, n_outputs)
            An expert's are meaningful only where the gates give it weight.
        """
        rows = self._features(X)
        return self._as_targets(self._model_.predict_experts(rows).swapaxes(0, 1), rows)

    def sample(
        self, X: TableLike, *, random_state: RandomStateLike = None
    ) -> np.ndarray:
        """Draw a target for each row: an expert by the gates, then its noise.

        The rows of a group draw one expert, as they do in the model. A row without a
        group draws its own.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows. Repeat a row to draw for it more than once; if there are groups,
            give each copy its own.
        random_state : int or RandomState, default=None
            Fixes the draws. By default every call makes new ones.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The draws.
        """
        random = check_random_state(random_state)
        rows = self._features(X)
        return self._as_targets(self._model_.sample(rows, random), rows)

    @property
    def dispersion_(self) -> np.ndarray:
        """Each Gaussian expert's deviation, or each Gamma expert's shape."""
        family = self._fitted.number_family
        if not family.has_dispersion:
            raise AttributeError(f"{family.distribution} experts have no dispersion_.")
        return self._numbers(self._model_.dispersions())

    @property
    def std_(self) -> np.ndarray:
        """The deviation of each Gaussian expert's noise."""
        family = self._fitted.number_family
        if family.dispersion_name != "std":
            raise AttributeError(
                f"{family.distribution} experts have no std_: their deviation "
                "follows their mean. Use predict(X, return_std=True)."
            )
        return self.dispersion_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        for family in NUMBER_FAMILIES.values():
            if isinstance(self.family, str) and family.distribution == self.family:
                tags.target_tags.multi_output = family.is_multi_output
                tags.target_tags.positive_only = family.is_positive
        return tags

    def _family(self) -> NumberFamily:
        family = number_family(self.family, self.link)
        if self.trials_feature is not None and not family.takes_trials:
            raise ValueError(
                f"family={self.family!r} has no trials, but trials_feature is set. An "
                "exposure goes in by its log, as the offset_feature."
            )
        if self._n_targets_ > 1 and not family.is_multi_output:
            message = (
                f"family={self.family!r} takes one column as y, not {self._n_targets_}."
            )
            if family.takes_trials:
                message += (
                    " Give the successes as y, and a column of X as the trials_feature."
                )
            raise ValueError(message)
        return family

    def _spread(self) -> Spread:
        floor = float(np.log(max(self.min_std, LEAST_MIN_STD)))
        return Spread(floor, bool(self.tied_variance))

    def _code_targets(self, y: np.ndarray, name: str) -> np.ndarray:
        y = super()._code_targets(y, name).reshape(len(y), -1)
        check_range(y, name)
        return y

    def _n_outputs(self) -> int:
        return self._n_targets_

    def _output_names(self) -> list[str]:
        n = self._n_targets_
        return ["y"] if n == 1 else [f"y{k}" for k in range(n)]

    def _as_targets(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Give values (... x outputs) the shape of y, and the dtype that suits the rows."""
        return self._as_output(self._numbers(values), rows)
