"""What a fitted mixture predicts of a number."""

from typing import Any, cast

import numpy as np
from sklearn.utils import check_random_state

from .._base.checks import constraints as allow
from .._base.targets import NumberTargets
from .families import NumberFamily
from .families.base import total
from .families.numbers import Components
from .fitted import FittedMixture
from .labels import group_uniforms
from .rows import Rows

ONE = np.ones(1)


class NumberPredictions(NumberTargets, FittedMixture):
    """Means, deviations, intervals and draws, for experts of any `NumberFamily`."""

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
            The mean. For a binomial it is the expected number of successes.
        std : ndarray of the same shape
            If asked for, that of the experts' noise and their disagreement together.
        """

        def moments(rows: Rows) -> np.ndarray:
            components = self._components(rows)
            weights, means = components.weights, components.means
            mean = total(weights * means)
            if not return_std:
                return mean[None]
            own = self._experts.variances(components)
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
            The ends. They take the fitted parameters as exact. For counts they are whole
            numbers that, with those between them, hold at least that mass.
        """
        allow.SHARE.check(coverage, "coverage")
        tail = (1 - float(coverage)) / 2

        def ends(rows: Rows) -> np.ndarray:
            return np.stack(self._experts.interval(tail, self._components(rows)))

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
        random, X = check_random_state(random_state), self._features(X)
        group, done = self._units_.roles.group, 0
        of_groups = None if group is None else group_uniforms(X[:, group], random)

        def draws(rows: Rows) -> np.ndarray:
            nonlocal done
            if of_groups is None:
                uniforms = random.random_sample(rows.n)
            else:
                uniforms, done = of_groups[done : done + rows.n], done + rows.n
            components = self._components(rows)
            bounds = components.weights[:-1, 0].cumsum(axis=0)
            experts = (bounds <= uniforms).sum(axis=0)
            shape, chosen = (
                components.means.shape,
                (experts, slice(None), range(rows.n)),
            )
            own = [np.broadcast_to(part, shape)[chosen] for part in components]
            return self._experts.draw(Components(*own), random).T

        return self._as_targets(self._by_blocks(draws, X), X)

    @property
    def _experts(self) -> NumberFamily:
        return cast(NumberFamily, self._fitted.family)

    def _components(self, rows: Rows) -> Components:
        """Return the predictive distribution of each row."""
        mixture = self._mixture_
        dispersions = ONE
        if mixture.family.has_dispersion:
            dispersions = np.exp(mixture.log_dispersions)[..., None]
        trials = ONE if rows.trials is None else rows.trials[: rows.n]
        weights, means = np.exp(mixture.log_gates(rows))[:, None], mixture.outputs(rows)
        return self._experts.usable(Components(weights, means, dispersions, trials))

    def _as_targets(self, values: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Return standardised values (... x outputs) in the units and shape of y."""
        centres, scales = self._units_.targets.centres, self._units_.targets.scales
        return self._as_output(self._numbers(values * scales + centres), X)
