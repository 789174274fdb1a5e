"""Numbers that are known only by a limit: <1, at least 5 and 20+."""

import re

import numpy as np

_BEFORE = re.compile(
    r"(?P<near>[<>]=|[≤≥~≈]|up to|at least|at most|about|approx\.?|ca\.)"
    r"|(?P<below><|under|below|less than)|(?P<above>>|over|above|more than)"
)
_OPEN_END = re.compile(
    r"(?<=\w) ?\+(?! ?\d)| (?:or|and) (?:more|less|over|under|above|below|older|up)$"
)
_SIDES = {"below": -1, "near": 0, "above": 1}


def split_bound(text: str) -> tuple[str, int | None]:
    """Return lower-case text without its sign of a bound, and the side that was meant.

    The side is -1 below the limit, 0 about it, 1 above it, and None if there is no bound.
    """
    side = None
    if bound := _BEFORE.match(text):
        text, side = text[bound.end() :].lstrip(), _SIDES[str(bound.lastgroup)]
    text, n_open = _OPEN_END.subn("", text)
    return text, 0 if n_open else side


def beyond(limit: float, side: int) -> float:
    """Step half of the last digit to one side, so that "<1" is less than "1"."""
    decimals = np.format_float_positional(limit).partition(".")[2]
    return limit + side * 10.0 ** -len(decimals) / 2


def mark_of_limit(number: str) -> str | None:
    """Return the decimal mark that a limit shows. It is round, so 10,000 has no decimals."""
    return {",000": ".", ".000": ","}.get(number[-4:])
