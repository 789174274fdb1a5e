"""Holding BLAS to one thread while a fit calls it."""

import functools
import threading

from threadpoolctl import LibController, ThreadpoolController


@functools.cache
def blas_libraries() -> ThreadpoolController:
    """Find the loaded BLAS libraries once, since that takes milliseconds."""
    return ThreadpoolController().select(user_api="blas")


@functools.cache
def _has_limit_per_thread(library: LibController) -> bool:
    """Tell MKL and OpenBLAS on OpenMP from a library with one limit for the process."""
    return library.info(debugging_info=True)["thread_limit_scope"] == "current_thread"


def _set_threads(library: LibController, n_threads: int) -> None:
    """Set a limit that another thread can lift.

    threadpoolctl reserves OpenBLAS for the thread that has set it, until that thread
    leaves a block of limits. Hence this block, which itself limits no library.
    """
    with blas_libraries().select(user_api=[]).limit():
        library.set_num_threads(n_threads)


class _Nesting(threading.local):
    depth = 0


class OneBlasThread:
    """Keeps the bits of a solve the same in every worker, whatever threads it may use.

    Fits may overlap, and end in any order. A limit that belongs to one thread is lifted
    by that thread, and one that belongs to the process by the last to leave.
    """

    def __init__(self) -> None:
        self._lock, self._nesting = threading.Lock(), _Nesting()
        self._holders: set[threading.Thread] = set()
        # The counts to go back to. None stands for the whole process.
        self._found: dict[tuple[LibController, threading.Thread | None], int] = {}

    def __enter__(self) -> None:
        self._nesting.depth += 1
        try:
            self._limit()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *exception: object) -> None:
        self._nesting.depth -= 1
        if self._nesting.depth > 0:
            return
        try:
            self._lift()
        except KeyboardInterrupt:
            self._lift()
            raise

    def _limit(self) -> None:
        this = threading.current_thread()
        with self._lock:
            self._holders.add(this)
            for library in blas_libraries().lib_controllers:
                if (n_threads := library.num_threads) > 1:
                    owner = this if _has_limit_per_thread(library) else None
                    self._found[library, owner] = n_threads
                    _set_threads(library, 1)

    def _lift(self) -> None:
        this = threading.current_thread()
        with self._lock:
            self._holders.discard(this)
            # After a fork, the other holders are gone.
            is_last = not any(holder.is_alive() for holder in self._holders)
            for (library, owner), n_threads in list(self._found.items()):
                if owner is this or (owner is None and is_last):
                    if library.num_threads == 1:  # or the user has set it since
                        _set_threads(library, n_threads)
                    del self._found[library, owner]


ONE_BLAS_THREAD = OneBlasThread()
