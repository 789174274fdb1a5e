"""Warnings that point at the user's own line, and messages that say where in a table."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# scikit-learn calls us from its pipelines, searches and wrappers, and through joblib.
LIBRARIES = "fastcommittee.", "sklearn.", "joblib."

_held: ContextVar[list[str] | None] = ContextVar("held warnings", default=None)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Give a warning in the name of the first caller outside those libraries."""
    if (held := _held.get()) is not None:
        held.append(message)
        return
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(LIBRARIES):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def held_warnings() -> Iterator[list[str]]:
    """List this thread's warnings in place of giving them, as on a worker that nobody sees."""
    held: list[str] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


@contextmanager
def errors_in(place: str) -> Iterator[None]:
    """Let a refusal of some rows say which part of the table they are."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if type(error) in (TypeError, ValueError):  # others may need their arguments
            error.args = (f"In {place}: {error}",)
        else:
            error.add_note(f"This was in {place}.")
        raise
