"""Refusing work that cannot fit in the memory, before any of it is done."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

# Less than this is never refused, so small fits ask the system nothing.
SMALL_BYTES = 1 << 28
CONTAINER_LIMITS = "memory.max", "memory/memory.limit_in_bytes"


class TooLargeError(ValueError, MemoryError):
    """A refusal for size. It is the MemoryError that it forestalls, too."""


def check_memory(n_bytes: float, what: str, advice: str) -> None:
    """Refuse ``what`` if it needs more memory than the process could ever have."""
    if n_bytes > SMALL_BYTES and n_bytes > (limit := memory_limit()):
        raise TooLargeError(
            f"{what} would need at least {n_bytes / 1e9:,.1f} GB of memory, but there are "
            f"{limit / 1e9:,.1f} GB. {advice}"
        )


def memory_limit() -> float:
    """Return the bytes of the machine, or any lower limit of the container or process."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limits = [
        os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        resource.getrlimit(resource.RLIMIT_AS)[0],
    ]
    for name in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no such file, or "max"
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min((limit for limit in limits if limit > 0), default=math.inf)
