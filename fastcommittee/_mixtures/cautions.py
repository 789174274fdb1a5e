"""Warnings about columns that can be fitted, but probably do not mean what the model takes."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._base.warning import warn
from .roles import Roles, column_name

# Offsets this far apart make one rate, or odds, over 10¹³ times another.
WIDE_OFFSETS = 30


def warn_of_categories(table: Any, X: np.ndarray, roles: Roles, names: Any) -> None:
    """Name the categorical columns of a frame that get one slope for several levels."""
    if not nw.dependencies.is_into_dataframe(table):
        return
    dtypes = nw.from_native(table).collect_schema().dtypes()
    for place in sorted({*roles.gates, *roles.experts}):
        is_categorical = dtypes[place] in (nw.Categorical, nw.Enum)
        if is_categorical and (n_levels := len(np.unique(X[:, place]))) > 2:
            warn(
                f"{column_name(place, names)} is categorical, but its {n_levels} levels "
                "are read as numbers, with one coefficient. Make indicator columns of it "
                "or, if the numbers are meant, convert it to numbers."
            )


def warn_of_exposures(X: np.ndarray, roles: Roles, link: str, names: Any) -> None:
    """Say so if the offsets of a logarithmic link look like exposures without their log."""
    if roles.offset is None or link not in ("log", "logit"):
        return
    low, high = X[:, roles.offset].min(), X[:, roles.offset].max()
    if high - low > WIDE_OFFSETS:
        warn(
            f"{column_name(roles.offset, names)} is the offset_feature and runs from "
            f"{low:.6g} to {high:.6g}, which is vast on the scale of the {link} link. If "
            "it is an exposure, give its log."
        )
