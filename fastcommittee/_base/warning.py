"""Warnings that point at the user's own line, however deep they are raised."""

import inspect
import warnings


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Give a warning in the name of the first caller outside the package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("fastcommittee."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
