"""The mixture of experts for numbers."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from .._base.checks import constraints as allow
from .._base.checks.arguments import check_range
from .._base.estimator import documented, fitting
from . import docs
from .families import NUMBER_FAMILIES, NumberFamily, number_family
from .families.base import Spread
from .planning import COLUMN
from .predictions import NumberPredictions
from .streaming import StreamingMixture, takes_batches
from .text import Writer

# Below it the fourth power of 1 / sigma, which Adam takes, would overflow float32.
LEAST_MIN_STD = 1e-8


@documented(
    parameters=docs.PARAMETERS % {"alpha": 0.001, "gate_alpha": 0.01},
    attributes=docs.ATTRIBUTES,
)
class MixtureOfExpertsRegressor(NumberPredictions, StreamingMixture):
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
        "family": allow.one_of(*{one.distribution: 0 for one in NUMBER_FAMILIES}),
        "link": allow.one_of("auto", *{one.link: 0 for one in NUMBER_FAMILIES}),
        "offset_feature": COLUMN,
        "trials_feature": COLUMN,
    }
    min_std: float
    tied_variance: bool
    family: str
    link: str
    offset_feature: Any
    trials_feature: Any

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
        family: str = "gaussian",
        link: str = "auto",
        offset_feature: str | int | None = None,
        trials_feature: str | int | None = None,
        group_feature: str | int | None = None,
        shared_features: Any = None,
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
    def dispersion_(self) -> np.ndarray:
        """Each Gaussian expert's deviation, or each Gamma expert's shape."""
        family, logs = self._experts, self._mixture_.log_dispersions
        if not family.has_dispersion:
            raise AttributeError(f"{family.distribution} experts have no dispersion_.")
        return self._numbers(family.dispersions(logs, self._units_.targets.scales))

    @property
    def std_(self) -> np.ndarray:
        """The deviation of each Gaussian expert's noise."""
        if self._experts.dispersion_names[0] != "std":
            raise AttributeError(
                f"{self._experts.distribution} experts have no std_: their deviation "
                "follows their mean. Use predict(X, return_std=True)."
            )
        return self.dispersion_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        for family in NUMBER_FAMILIES:
            if isinstance(self.family, str) and family.distribution == self.family:
                tags.target_tags.multi_output = family.is_multi_output
                tags.target_tags.positive_only = family.is_positive
        return tags

    def _chosen_family(self) -> NumberFamily:
        family = number_family(self.family, self.link)
        if self.trials_feature is not None and not family.takes_trials:
            raise ValueError(
                f"family={self.family!r} has no trials, but trials_feature is set. An "
                "exposure goes in by its log, as the offset_feature."
            )
        if self._n_targets_ > 1 and not family.is_multi_output:
            raise ValueError(
                f"family={self.family!r} takes one column as y, not {self._n_targets_}."
                + " Give the successes as y, and a column of X as the trials_feature."
                * family.takes_trials
            )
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

    def _expert_weights(self) -> tuple[np.ndarray, np.ndarray]:
        coef, intercept = self._linear_weights()
        centres, scales = self._units_.scores.centres, self._units_.scores.scales
        coef, intercept = coef * scales[:, None], intercept * scales + centres
        return (coef[:, 0], intercept[:, 0]) if len(scales) == 1 else (coef, intercept)

    def _output_names(self) -> list[Any]:
        n = self._n_targets_
        return ["y"] if n == 1 else [f"y{k}" for k in range(n)]

    def _describe_experts(self, writer: Writer) -> list[list[str]]:
        family, names = self._experts, self._output_names()
        lines = [
            [
                f"{family.equation.format(name)} = {writer.with_offset(score)}"
                for name, score in zip(names, scores, strict=True)
            ]
            for scores in self._formulas(writer)
        ]
        if family.has_dispersion:
            for (e, k), value in np.ndenumerate(
                self.dispersion_.reshape(-1, len(names))
            ):
                lines[e][k] += f", {family.dispersion_names[0]} {writer.number(value)}"
        return lines
