"""The information criteria, by which numbers of experts are compared."""

from typing import NamedTuple

import numpy as np

from ..families.base import log_sum_exp
from ..model import MixtureModel
from ..rows import StandardRows


class Criteria(NamedTuple):
    """How well a mixture fits some rows, in the user's units. Lower criteria are better."""

    log_likelihood: float
    n_parameters: int
    aic: float
    bic: float
    icl: float


def measure_criteria(model: MixtureModel, rows: StandardRows) -> Criteria:
    """Judge a model on rows. ICL is BIC with each subject given to its best expert alone."""
    mixture, n_parameters = model.mixture, model.n_parameters
    # The log-likelihood, and that of the best experts alone.
    sums = np.full(2, -rows.n * model.units.log_scale)
    for _, block in rows.blocks(mixture.row_size):
        joint, subjects = mixture.log_joint(block), block.subjects
        both = np.array([log_sum_exp(joint), joint.max(axis=0)])
        sums += (both * subjects.weights[: subjects.n]).sum(axis=1)
    whole, classified = (sums * rows.unit).tolist()
    cost = n_parameters * float(np.log(rows.n) + np.log(rows.unit))
    return Criteria(
        log_likelihood=whole,
        n_parameters=n_parameters,
        aic=2 * n_parameters - 2 * whole,
        bic=cost - 2 * whole,
        icl=cost - 2 * classified,
    )
