"""What can be asked of a fitted mixture of either kind."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from .._base.checks.constraints import integer
from .._base.checks.validation import as_output, row_blocks
from .._base.stored import Sometimes, expect, expect_array, expect_count
from .families import FAMILIES, NumberFamily
from .model import Mixture
from .ranks import Ranks, count_parameters
from .reading import MixtureInputs
from .rows import Rows
from .text import Writer


class FittedMixture(MixtureInputs):
    """The results, in the user's units, of a `Mixture` that is kept in standard ones."""

    _mixture_: Mixture
    _tied_: bool
    _ranks_: Sometimes[Ranks]

    @abstractmethod
    def _n_outputs(self) -> int:
        """Return the number of an expert's outputs."""

    @abstractmethod
    def _expert_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients, the shared ones last, and ``intercept_``."""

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

    def _check_stored(self) -> None:
        super()._check_stored()
        mixture, units, n_outputs = self._mixture_, self._units_, self._n_outputs()
        tree, n_features, roles = mixture.tree, self.n_features_in_, units.roles
        family = FAMILIES.get(units.family_name)
        expect(
            family
            and family.name == mixture.family_name
            and isinstance(family, NumberFamily) == is_regressor(self),
            "the experts are of another family",
        )
        roles.check_stored(n_features)
        expect(mixture.n_shared == len(roles.shared), "the shared columns are wrong")
        expect_array(mixture.gates, "gates", "f", tree.n_branches, 1 + len(roles.gates))
        for rank in getattr(self, "_ranks_", ()):
            expect_count(rank, "a rank", 0)
        width = len(roles.experts)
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
        out, parts = None, row_blocks(len(X), self._mixture_.row_size)
        if y is not None and self._units_.roles.group is not None:
            parts = [slice(None)]  # a group's rows may be anywhere
        for part in parts:
            rows = self._units_.rows(X[part], None if y is None else y[part])
            values = np.moveaxis(function(rows), -1, 0)
            if out is None:
                out = np.empty((len(X), *values.shape[1:]), values.dtype)
            out[part] = values
        return np.asarray(out)

    def _linear_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the experts' coefficients and intercepts on the raw columns."""
        layers = self._fitted.centred().layers
        if len(layers) > 1:
            raise AttributeError("Only linear experts have coef_ and intercept_.")
        return self._units_.unscaled(layers[0], self._units_.roles.experts)

    def _gate_weights(self) -> tuple[np.ndarray, np.ndarray]:
        gates = self._fitted.centred().gates
        return self._units_.unscaled(gates, self._units_.roles.gates)

    @property
    def coef_(self) -> np.ndarray:
        """The coefficients of linear experts."""
        return self._expert_weights()[0][..., : len(self._units_.roles.own)]

    @property
    def shared_coef_(self) -> np.ndarray:
        """The coefficients that all the linear experts share."""
        return self._expert_weights()[0][0, ..., len(self._units_.roles.own) :]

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
    def n_experts_(self) -> int:
        """The number of experts, after any search and any removals."""
        return self._fitted.tree.n_leaves

    @property
    def n_parameters_(self) -> int:
        """The number of free parameters."""
        return count_parameters(
            self._fitted, getattr(self, "_ranks_", None), self._tied_
        )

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
            feature_names = self._column_names()
        if isinstance(feature_names, str) or len(feature_names) != self.n_features_in_:
            raise ValueError(f"feature_names must list {self.n_features_in_} names.")
        writer = Writer(list(feature_names), self._units_.roles, digits)
        return writer.tree(tree, *self._gate_weights(), self._describe_experts(writer))

    def _column_names(self) -> list[Any]:
        numbered = [f"x{i}" for i in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", numbered))

    def _formulas(self, writer: Writer) -> list[list[str]]:
        """Write each output of each expert."""
        mixture, columns = self._mixture_, self._units_.roles.experts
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
