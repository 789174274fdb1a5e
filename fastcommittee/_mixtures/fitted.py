"""What can be asked of a fitted mixture of either kind."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from .._base.constraints import integer
from .._base.data import Supervised
from .._base.stored import expect, expect_array, expect_indices
from .._base.validation import as_output, check_features, check_weights, row_blocks
from .model import Mixture
from .rows import Rows, Units
from .text import Writer


class FittedMixture(Supervised):
    """The results, in the user's units, of a `Mixture` that is kept in standard ones."""

    _family: ClassVar[str]  # a key of FAMILIES
    _mixture_: Mixture
    _units_: Units
    _tied_: bool

    @abstractmethod
    def _n_outputs(self) -> int:
        """Return the number of an expert's outputs."""

    @abstractmethod
    def _expert_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Return ``coef_`` and ``intercept_``."""

    @abstractmethod
    def _describe_experts(self, writer: Writer) -> list[list[str]]:
        """Return each expert's lines in `export_text`."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_mixture_")

    @property
    def _fitted(self) -> Mixture:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._mixture_

    def _check_X(self, X: Any, *, reset: bool) -> np.ndarray:
        if sparse.issparse(X):  # centring would fill it
            raise TypeError(
                "A mixture needs dense rows, but X is sparse. Use X.toarray()."
            )
        return check_features(self, X, reset=reset)

    def _check_stored(self) -> None:
        super()._check_stored()
        mixture, units, n_outputs = self._mixture_, self._units_, self._n_outputs()
        tree, n_features = mixture.tree, self.n_features_in_
        expect(mixture.family_name == self._family, "the experts are of another family")
        n_inputs = len(expect_indices(units.gate_columns, "gate_columns", n_features))
        expect_array(mixture.gates, "gates", "f", tree.n_branches, 1 + n_inputs)
        width = len(expect_indices(units.expert_columns, "expert_columns", n_features))
        for layer in mixture.layers:
            expect_array(layer, "a layer", "f", tree.n_leaves, None, 1 + width)
            width = layer.shape[1]
        expect(mixture.layers and width == n_outputs, "the experts' outputs are wrong")
        shape = tree.n_leaves, n_outputs * mixture.family.has_dispersion
        expect_array(mixture.log_dispersions, "log_dispersions", "f", *shape)
        units.inputs.check_stored(n_features)
        units.targets.check_stored(getattr(self, "_n_targets_", 1))
        is_plain = units.targets.centres[0] == 0 and units.targets.scales[0] == 1
        expect(is_plain or mixture.family.scales_targets, "the targets have a scale")

    def _by_blocks(
        self, function: Callable[[Rows], np.ndarray], X: Any, y: Any = None
    ) -> np.ndarray:
        """Join a function's values (... x rows) on checked rows, as rows x ...."""
        out = None
        for part in row_blocks(len(X), self._mixture_.row_size):
            rows = self._units_.rows(X[part], None if y is None else y[part])
            values = np.moveaxis(function(rows), -1, 0)
            if out is None:
                out = np.empty((len(X), *values.shape[1:]), values.dtype)
            out[part] = values
        return np.asarray(out)

    def _features(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._check_X(X, reset=False)

    def _examples(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        data = self._test_data(X, np.ravel(y) if np.shape(y)[1:] == (1,) else y)
        return data.X, data.y

    def _linear_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the experts' coefficients and intercepts on the raw columns."""
        layers = self._fitted.centred().layers
        if len(layers) > 1:
            raise AttributeError("Only linear experts have coef_ and intercept_.")
        return self._units_.unscaled(layers[0], self._units_.expert_columns)

    def _gate_weights(self) -> tuple[np.ndarray, np.ndarray]:
        gates = self._fitted.centred().gates
        return self._units_.unscaled(gates, self._units_.gate_columns)

    @property
    def coef_(self) -> np.ndarray:
        """The coefficients of linear experts."""
        return self._expert_weights()[0]

    @property
    def intercept_(self) -> np.ndarray:
        """The intercepts of linear experts."""
        return self._expert_weights()[1]

    @property
    def gate_coef_(self) -> np.ndarray:
        """The coefficients of each branch's score."""
        coef = self._gate_weights()[0]
        return coef if coef.size else np.zeros((len(coef), self.n_features_in_))

    @property
    def gate_intercept_(self) -> np.ndarray:
        """The intercept of each branch's score."""
        return self._gate_weights()[1]

    @property
    def n_parameters_(self) -> int:
        """The number of free parameters. Each softmax has one output too many."""
        mixture = self._fitted
        *hidden, last = mixture.layers
        count = (len(last) - 1) * mixture.gates.shape[1] + mixture.family.n_free(last)
        count += sum(layer.size for layer in hidden)
        return count + mixture.log_dispersions[: 1 if self._tied_ else None].size

    def gate_proba(self, X: Any) -> np.ndarray:
        """Return each expert's weight: the product of the gates on its path.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        weights : ndarray of shape (n_samples, n_leaves)
            Each row sums to 1.
        """
        X = self._features(X)
        return as_output(np.exp(self._by_blocks(self._mixture_.log_gates, X)), X)

    def apply(self, X: Any) -> np.ndarray:
        """Return the expert to which the gates give the most weight.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        experts : ndarray of shape (n_samples,)
            Numbered from 0, as the leaves are from left to right.
        """
        X = self._features(X)
        return self._by_blocks(lambda rows: self._mixture_.log_gates(rows).argmax(0), X)

    def posterior_proba(self, X: Any, y: Any) -> np.ndarray:
        """Return the chance that each expert made each target, having seen it.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        y : array-like
            Their targets.

        Returns
        -------
        posteriors : ndarray of shape (n_samples, n_leaves)
            Each row sums to 1.
        """
        X, y = self._examples(X, y)
        return as_output(self._by_blocks(self._mixture_.posteriors, X, y), X)

    def log_likelihood(self, X: Any, y: Any) -> np.ndarray:
        """Return log p(y | x): the log of a density in y's units, or of a probability.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        y : array-like
            Their targets.

        Returns
        -------
        log_likelihood : ndarray of shape (n_samples,)
            Always in float64, and without the penalties.
        """
        X, y = self._examples(X, y)
        values = self._by_blocks(self._mixture_.log_likelihoods, X, y)
        return values - self._units_.log_scale

    def _deviance(self, X: Any, y: Any, weights: Any) -> tuple[float, float]:
        """Return -2 log L and the number of rows."""
        values = self.log_likelihood(X, y)
        weights = check_weights(1.0 if weights is None else weights, len(values))
        return -2 * float(np.sum(values * weights)), float(np.sum(weights))

    def bic(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the Bayesian information criterion, -2 log L + n_parameters_ log N.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as.

        Returns
        -------
        bic : float
            Lower is better.
        """
        deviance, n_rows = self._deviance(X, y, sample_weight)
        return deviance + self.n_parameters_ * float(np.log(n_rows))

    def aic(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Akaike's information criterion, -2 log L + 2 n_parameters_.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as.

        Returns
        -------
        aic : float
            Lower is better.
        """
        return self._deviance(X, y, sample_weight)[0] + 2 * self.n_parameters_

    def export_text(self, *, feature_names: Any = None, digits: int = 4) -> str:
        """Return the tree of gates and experts as text, in the user's units.

        Parameters
        ----------
        feature_names : sequence of str, default=None
            A name for each column of X. By default the fitted ones, or x0, x1, ...
        digits : int, default=4
            The significant digits of each number.

        Returns
        -------
        text : str
            A line for each branch, with its score or its constant weight, and under
            each leaf its expert.
        """
        tree = self._fitted.tree
        integer(1, 17).check(digits, "digits")
        if feature_names is None:
            numbered = [f"x{i}" for i in range(self.n_features_in_)]
            feature_names = getattr(self, "feature_names_in_", numbered)
        if isinstance(feature_names, str) or len(feature_names) != self.n_features_in_:
            raise ValueError(f"feature_names must list {self.n_features_in_} names.")
        writer = Writer(list(feature_names), self._units_, digits)
        return writer.tree(tree, *self._gate_weights(), self._describe_experts(writer))

    def _formulas(self, writer: Writer) -> list[list[str]]:
        """Write each output of each expert."""
        mixture, columns = self._mixture_, self._units_.expert_columns
        n_leaves, n_outputs, _ = mixture.layers[-1].shape
        if len(mixture.layers) > 1:
            sizes = "-".join(map(str, (len(columns), *mixture.sizes)))
            return [[f"a {sizes} {mixture.activation} network"] * n_outputs] * n_leaves
        coef, intercept = self._expert_weights()
        coef = coef.reshape(n_leaves, n_outputs, len(columns))
        intercept = intercept.reshape(n_leaves, n_outputs)
        write = partial(writer.formula, columns=columns)
        return [
            list(map(write, *expert)) for expert in zip(coef, intercept, strict=True)
        ]
