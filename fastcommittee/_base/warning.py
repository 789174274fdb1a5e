"""Warnings that point at the user's own line, however deep they are raised."""

import inspect
import warnings

# scikit-learn calls us from its pipelines, searches and wrappers, and through joblib.
LIBRARIES = "fastcommittee.", "sklearn.", "joblib."


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Give a warning in the name of the first caller outside those libraries."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(LIBRARIES):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
