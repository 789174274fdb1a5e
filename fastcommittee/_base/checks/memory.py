"""Refusing work that cannot fit in the memory, before any of it is done."""

import math
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

# Less than this is never refused, so small fits ask the system nothing.
SMALL_BYTES = 1 << 28
PROCESS = Path("/proc/self")
# The file with a control group's limit, by the type of file system: version 1, and 2.
LIMIT_FILES = {"cgroup": "memory.limit_in_bytes", "cgroup2": "memory.max"}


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
    """Return the bytes of the machine, or any lower limit of the process or its groups."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limits = [
        os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        resource.getrlimit(resource.RLIMIT_AS)[0],
    ]
    for file in _limit_files():
        with suppress(OSError, ValueError):  # no such file, or "max"
            limits.append(int(file.read_text()))
    return min((limit for limit in limits if limit > 0), default=math.inf)


def _limit_files() -> Iterator[Path]:
    """Yield the files of the process's control group and of each group around it.

    A container may mount only a part of the tree, whose root is then an inner group.
    """
    groups = _own_groups()
    for line in _lines_of("mountinfo"):
        mount, _, file_system = line.partition(" - ")
        kind, *_, options = file_system.split(" ")
        has_memory = kind == "cgroup2" or "memory" in options.split(",")
        if kind not in groups or not has_memory:
            continue
        root, folder = map(_unescaped, mount.split(" ")[3:5])
        # A group outside the process's namespace begins with "/..".
        if groups[kind].is_relative_to(root):
            inner = groups[kind].relative_to(root)
            if ".." not in inner.parts:
                for group in (inner, *inner.parents):
                    yield Path(folder, group, LIMIT_FILES[kind])


def _own_groups() -> dict[str, PurePosixPath]:
    """Return the groups that may limit the memory, by the type of their file system."""
    groups = {}
    for line in _lines_of("cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers:
            groups["cgroup2"] = PurePosixPath(path)
        elif "memory" in controllers.split(","):
            groups["cgroup"] = PurePosixPath(path)
    return groups


def _lines_of(name: str) -> list[str]:
    """Read one of Linux's files about this process. Other systems have none."""
    try:
        return [os.fsdecode(one) for one in (PROCESS / name).read_bytes().splitlines()]
    except OSError:
        return []


def _unescaped(path: str) -> str:
    """Undo the octal codes in which the list of mounts writes spaces and backslashes."""
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)
