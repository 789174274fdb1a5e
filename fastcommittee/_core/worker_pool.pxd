from cpython.pythread cimport PyThread_type_lock

from .memory cimport Memory

ctypedef void (*Task)(void* owner, size_t task, size_t worker) noexcept nogil

cdef struct Worker:
    long n_unclaimed, is_asleep
    size_t end  # of the run of tasks that is this worker's to begin with
    PyThread_type_lock alarm
    char padding[96]  # so that no two workers' counters share a cache line


cdef class WorkerPool:
    cdef readonly size_t n_workers
    cdef Memory memory
    cdef Worker* workers
    cdef Task task
    cdef void* owner
    cdef long* n_started
    cdef long* n_finished
    cdef long* n_unfinished_tasks
    cdef long is_dismissed, has_given_up

    cdef void run(self, Task task, void* owner, size_t n_tasks) noexcept nogil
    cdef bint is_abandoned(self) noexcept nogil
    cdef void start_helpers(self) noexcept nogil
    cdef void take_tasks(self, size_t worker) noexcept nogil
    cdef void wait(self, size_t worker, long* counter, long seen) noexcept nogil
    cdef void wake(self, size_t worker) noexcept nogil
