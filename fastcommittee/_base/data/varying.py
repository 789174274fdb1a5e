"""Which columns tell any rows apart. Draws of columns count only those.

So an empty column, as a trailing separator leaves, changes no fit.
"""

from collections.abc import Iterable

import numpy as np

FIRST_ROWS = 64  # which show most columns to vary


def varying_columns(columns: Iterable[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """List the columns that differ among some rows, as int32, or else just the first."""
    firsts = rows[:FIRST_ROWS]
    places = [
        place
        for place, values in enumerate(columns)
        if _differ(values[firsts]) or _differ(values[rows])
    ]
    return np.array(places or [0], np.int32)


def _differ(values: np.ndarray) -> bool:
    if values[0] != values[0]:
        return not np.isnan(values).all()
    return bool((values != values[0]).any())
