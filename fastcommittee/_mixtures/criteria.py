"""The information criteria, by which numbers of experts are compared."""

from typing import NamedTuple, Self

import numpy as np

from .families.base import log_sum_exp
from .model import Mixture
from .rows import Rows


class Criteria(NamedTuple):
    """How well a mixture fits some rows, in the user's units. Lower criteria are better."""

    log_likelihood: float
    n_parameters: int
    aic: float
    bic: float
    icl: float

    @classmethod
    def of(
        cls,
        mixture: Mixture,
        rows: Rows,
        unit: float,
        log_scale: float,
        n_parameters: int,
    ) -> Self:
        """Measure rows whose weights have mean 1, which stands for ``unit`` rows.

        ICL is BIC with each subject given to its most probable expert alone.
        """
        sums = np.full(2, -rows.n * log_scale)
        for _, block in rows.blocks(mixture.row_size):
            joint, weights = mixture.log_joint(block), block.subjects.weights
            both = np.array([log_sum_exp(joint), joint.max(axis=0)])
            sums += (both * weights[: block.subjects.n]).sum(axis=1)
        whole, classified = (float(value) * unit for value in sums)
        cost = n_parameters * float(np.log(rows.n) + np.log(unit))
        aic = 2 * n_parameters - 2 * whole
        return cls(whole, n_parameters, aic, cost - 2 * whole, cost - 2 * classified)
