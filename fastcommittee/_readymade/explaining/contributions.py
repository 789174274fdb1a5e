"""Each column's part in a committee's answers, on the scale that the user asks for."""

import numpy as np

from ..._tables.schema import Columns
from ..model import CommitteeModel
from .centring import Centring
from .scales import RawScale


def column_contributions(
    model: CommitteeModel,
    columns: Columns,
    scale: RawScale,
    centring: Centring | None,
    *,
    is_raw: bool,
    n_threads: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the contributions, as rows x columns x outputs, and their base values."""
    parts = []
    for block, scores in model.contributions(columns, n_threads):
        raw = scale.attributions(scores, block)
        if centring is not None:
            raw = centring.apply(raw, is_raw)
        parts.append(raw if is_raw else scale.inverse_link(raw))
    return np.concatenate([part.values for part in parts]), parts[0].base
