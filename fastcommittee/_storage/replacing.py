"""Replacing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Yield a draft to write and read, which takes the file's place if all goes well."""
    target = Path(os.path.realpath(path))
    _check_target(Path(path), target.parent)
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with _unnamed_file(target.parent) or draft.open("x+b") as file:
            yield file
            _sync(file)
            if not draft.exists():
                _give_name(file, draft)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _check_target(path: Path, folder: Path) -> None:
    """Refuse what a rename would replace, though it is not ours to."""
    refusal = f"Cannot save to {str(path)!r}"
    if path.is_dir():
        raise IsADirectoryError(f"{refusal}: it is a folder.")
    if path.exists() and not path.is_file():
        raise OSError(
            f"{refusal}: it is a pipe, a socket or a device, not a regular file."
        )
    # os.access allows root everything, so the mode is asked too.
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(f"{refusal}: it is read-only.")
    if not folder.is_dir():
        raise FileNotFoundError(f"Cannot save into {str(folder)!r}: no such folder.")


def _unnamed_file(folder: Path) -> IO[bytes] | None:
    """Open a file that vanishes even if the process is killed, where Linux offers one."""
    if hasattr(os, "O_TMPFILE"):
        with suppress(OSError):
            return open(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "r+b")
    return None


def _give_name(file: IO[bytes], name: Path) -> None:
    try:  # a src_dir_fd, though unused, makes Python call linkat, which follows the link
        os.link(f"/proc/self/fd/{file.fileno()}", name, src_dir_fd=file.fileno())
    except OSError:
        with name.open("xb") as copy:
            file.seek(0)
            shutil.copyfileobj(file, copy)
            _sync(copy)


def _sync(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())
