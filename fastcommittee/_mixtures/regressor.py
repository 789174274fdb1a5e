"""The mixture of Gaussian experts."""

from typing import Any, ClassVar, Self, cast

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from .._base import constraints as allow
from .._base.arguments import check_range
from .._base.estimator import documented, fitting
from .._base.targets import NumberTargets
from . import docs
from .base import BaseMixture, takes_batches
from .family import NumberFamily, Spread, total
from .rows import Rows
from .text import Writer

# Below it the fourth power of 1 / sigma, which Adam takes, would overflow float32.
LEAST_MIN_STD = 1e-8


@documented(
    parameters=docs.PARAMETERS % {"alpha": 0.001, "gate_alpha": 0.01},
    attributes=docs.ATTRIBUTES,
)
class MixtureOfExpertsRegressor(NumberTargets, BaseMixture):
    """Gaussian experts under a tree of gates: p(y | x) = Σ g_k(x) N(y; μ_k(x), σ_k²).

    Inputs and targets are standardised internally, and the results are in their own
    units. Several outputs are independent within an expert.

    Parameters
    ----------
    %(parameters)s
    min_std : float, default=0.001
        The floor under an expert's deviation, as a share of the target's. Values below
        1e-8 count as that.
    tied_variance : bool, default=False
        Whether all the experts have one deviation.

    Attributes
    ----------
    coef_ : ndarray of shape (n_leaves, [n_outputs,] n_expert_features)
        The coefficients of linear experts.
    intercept_ : ndarray of shape (n_leaves, [n_outputs])
        Their intercepts.
    std_ : ndarray of shape (n_leaves, [n_outputs])
        The deviation of each expert's noise.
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

    _family = "gaussian"
    _constraints: ClassVar = BaseMixture._constraints | {
        "min_std": allow.number(0, 1, "[]"),
        "tied_variance": allow.BOOLEAN,
    }
    min_std: float
    tied_variance: bool

    def __init__(
        self,
        n_experts: Any = 4,
        *,
        expert_hidden_layer_sizes: Any = (),
        activation: str = "tanh",
        gate: str = "linear",
        gate_features: Any = None,
        expert_features: Any = None,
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
        random_state: Any = None,
        verbose: int = 0,
        min_std: float = 0.001,
        tied_variance: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    @available_if(takes_batches)
    @fitting
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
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

    @property
    def std_(self) -> np.ndarray:
        """The deviation of each expert's noise."""
        return self._numbers(
            np.exp(self._fitted.log_dispersions) * self._units_.targets.scales
        )

    def predict(self, X: Any, return_std: bool = False) -> Any:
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
            The mean.
        std : ndarray of the same shape
            If asked for, that of the experts' noise and their disagreement together.
        """

        def moments(rows: Rows) -> np.ndarray:
            weights, means, dispersions = self._mixture_.components(rows)
            mean = total(weights * means)
            if not return_std:
                return mean[None]
            own = self._experts.variances(means, dispersions)
            variance = total(weights * (own + (means - mean) ** 2))
            return np.stack([mean, np.sqrt(variance)])

        X = self._features(X)
        values = self._by_blocks(moments, X)
        mean = self._as_targets(values[:, 0], X)
        if not return_std:
            return mean
        return mean, self._as_output(
            self._numbers(values[:, 1] * self._units_.targets.scales), X
        )

    def predict_interval(
        self, X: Any, coverage: float = 0.9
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
            The ends. They take the fitted parameters as exact.
        """
        allow.SHARE.check(coverage, "coverage")
        tail = (1 - float(coverage)) / 2

        def ends(rows: Rows) -> np.ndarray:
            return np.stack(
                self._experts.interval(tail, self._mixture_.components(rows))
            )

        X = self._features(X)
        values = self._by_blocks(ends, X)
        return self._as_targets(values[:, 0], X), self._as_targets(values[:, 1], X)

    def predict_members(self, X: Any) -> np.ndarray:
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
        X = self._features(X)
        means = self._by_blocks(self._mixture_.outputs, X)
        return self._as_targets(means.swapaxes(0, 1), X)

    def sample(self, X: Any, *, random_state: Any = None) -> np.ndarray:
        """Draw a target for each row: an expert by the gates, then its noise.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows. Repeat a row to draw for it more than once.
        random_state : int or RandomState, default=None
            Fixes the draws. By default every call makes new ones.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The draws.
        """
        random = check_random_state(random_state)

        def draws(rows: Rows) -> np.ndarray:
            weights, means, dispersions = self._mixture_.components(rows)
            bounds = weights[:-1, 0].cumsum(axis=0)
            experts = (bounds <= random.random_sample(rows.n)).sum(axis=0)
            chosen = means[experts, :, np.arange(rows.n)], dispersions[experts, :, 0]
            return self._experts.draw(*chosen, random).T

        X = self._features(X)
        return self._as_targets(self._by_blocks(draws, X), X)

    @property
    def _experts(self) -> NumberFamily:
        return cast(NumberFamily, self._mixture_.family)

    def _as_targets(self, values: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Return standardised values (... x outputs) in the units and shape of y."""
        centres, scales = self._units_.targets.centres, self._units_.targets.scales
        return self._as_output(self._numbers(values * scales + centres), X)

    def _spread(self) -> Spread:
        floor = float(np.log(max(self.min_std, LEAST_MIN_STD)))
        return Spread(floor, bool(self.tied_variance))

    def _code_targets(self, y: np.ndarray, name: str) -> np.ndarray:
        y = super()._code_targets(y, name).reshape(len(y), -1)
        check_range(y, name)
        return y

    def _n_outputs(self) -> int:
        return self._n_targets_

    def _expert_weights(self) -> tuple[np.ndarray, np.ndarray]:
        coef, intercept = self._linear_weights()
        centres, scales = self._units_.targets.centres, self._units_.targets.scales
        coef, intercept = coef * scales[:, None], intercept * scales + centres
        return (coef[:, 0], intercept[:, 0]) if len(scales) == 1 else (coef, intercept)

    def _describe_experts(self, writer: Writer) -> list[list[str]]:
        n = self._n_targets_
        names = ["y"] if n == 1 else [f"y{k}" for k in range(n)]
        return [
            [
                f"{name} = {mean}, std {writer.number(std)}"
                for name, mean, std in zip(names, means, stds, strict=True)
            ]
            for means, stds in zip(
                self._formulas(writer), self.std_.reshape(-1, n), strict=True
            )
        ]
