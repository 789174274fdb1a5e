"""Holding BLAS to one thread while a fit calls it."""

import threading

from .tasks import blas_libraries


class OneBlasThread:
    """Keeps the bits of a solve the same in every worker, whatever threads it may use.

    The limit belongs to the whole process. So it counts its holders: of two fits that
    overlap, the later would otherwise restore the earlier one's limit for good.
    """

    def __init__(self) -> None:
        self.lock, self.n_holders = threading.Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if self.n_holders == 0:
                self.limit = blas_libraries().limit(limits=1)
            self.n_holders += 1

    def __exit__(self, *exception: object) -> None:
        with self.lock:
            self.n_holders -= 1
            if self.n_holders == 0:
                self.limit.restore_original_limits()


ONE_BLAS_THREAD = OneBlasThread()
