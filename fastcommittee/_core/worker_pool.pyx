"""Threads that share steps of some microseconds, far too short to pass through Python.

The leader never waits for a helper to arrive, only for a task that one has begun. So when
the cores are taken, the leader does the work itself and little is lost.
"""

cimport cython
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
)


cdef extern from "atomics.h" nogil:
    long fc_atomic_add(long* at, long n)
    long fc_atomic_swap(long* at, long value)
    long fc_atomic_load(long* at)
    void fc_pause()
    void fc_yield()

# A thread looks this often before it sleeps: for about 100 microseconds.
cdef int N_LOOKS = 2048, LOOKS_PER_YIELD = 32
cdef size_t LEADER = 0


@cython.no_gc_clear  # the locks are freed from its memory
cdef class WorkerPool:
    """A leader, which calls `run`, and helpers, each of which is a thread in `serve`."""

    def __cinit__(self, size_t n_workers):
        cdef size_t i
        if n_workers < 1:
            raise ValueError("A worker pool needs at least one worker.")
        self.memory = Memory()
        self.n_started = <long*>self.memory.zeros(1, sizeof(long))
        self.n_finished = <long*>self.memory.zeros(1, sizeof(long))
        self.n_unfinished_tasks = <long*>self.memory.zeros(1, sizeof(long))
        self.workers = <Worker*>self.memory.zeros(n_workers, sizeof(Worker))
        for i in range(n_workers):
            self.workers[i].alarm = PyThread_allocate_lock()
            if self.workers[i].alarm == NULL:
                raise MemoryError
            PyThread_acquire_lock(self.workers[i].alarm, WAIT_LOCK)
            self.n_workers += 1

    def __dealloc__(self):
        cdef size_t i
        for i in range(self.n_workers):
            PyThread_release_lock(self.workers[i].alarm)
            PyThread_free_lock(self.workers[i].alarm)

    def serve(self, size_t worker):
        """Take tasks until the worker pool is dismissed."""
        cdef long seen
        if not LEADER < worker < self.n_workers:
            raise ValueError(f"The helpers are numbered from 1 to {self.n_workers - 1}.")
        with nogil:
            while True:
                seen = fc_atomic_load(self.n_started)
                if fc_atomic_load(&self.is_dismissed):
                    break
                self.take_tasks(worker)
                self.wait(worker, self.n_started, seen)

    def dismiss(self):
        """End every call of `serve`. The leader can go on alone."""
        fc_atomic_swap(&self.is_dismissed, True)
        self.start_helpers()

    def abandon(self):
        """From any thread, have all further tasks skipped. The leader's results are void."""
        fc_atomic_swap(&self.has_given_up, True)

    cdef bint is_abandoned(self) noexcept nogil:
        return fc_atomic_load(&self.has_given_up) != 0

    cdef void run(self, Task task, void* owner, size_t n_tasks) noexcept nogil:
        """Do tasks 0 ... n_tasks - 1, and return when all are done or abandoned."""
        cdef size_t i, first = 0
        if self.n_workers == 1 or n_tasks <= 1:
            for i in range(n_tasks):
                if not self.is_abandoned():
                    task(owner, i, LEADER)
            return
        cdef long seen = fc_atomic_load(self.n_finished)
        self.task, self.owner = task, owner
        fc_atomic_swap(self.n_unfinished_tasks, <long>n_tasks)
        # A worker gets the same share each time, and so finds its data in its own cache.
        for i in range(self.n_workers):
            self.workers[i].end = (n_tasks * (i + 1) - 1) // self.n_workers + 1
            fc_atomic_swap(&self.workers[i].n_unclaimed, <long>(self.workers[i].end - first))
            first = self.workers[i].end
        self.start_helpers()
        self.take_tasks(LEADER)
        self.wait(LEADER, self.n_finished, seen)

    cdef void start_helpers(self) noexcept nogil:
        cdef size_t i
        fc_atomic_add(self.n_started, 1)
        for i in range(1, self.n_workers):
            self.wake(i)

    cdef void take_tasks(self, size_t worker) noexcept nogil:
        """Do the worker's own share, and then whatever the others have not begun."""
        cdef size_t i
        cdef long n_left
        cdef Worker* share
        for i in range(self.n_workers):
            share = &self.workers[(worker + i) % self.n_workers]
            while fc_atomic_load(&share.n_unclaimed) > 0:
                n_left = fc_atomic_add(&share.n_unclaimed, -1)
                if n_left < 0:
                    break
                # The step cannot end before this task does, so its fields hold still.
                if not self.is_abandoned():
                    self.task(self.owner, share.end - 1 - <size_t>n_left, worker)
                if fc_atomic_add(self.n_unfinished_tasks, -1) == 0:
                    fc_atomic_add(self.n_finished, 1)
                    self.wake(LEADER)

    cdef void wait(self, size_t worker, long* counter, long seen) noexcept nogil:
        """Return once the counter has moved on from `seen`."""
        cdef Worker* own = &self.workers[worker]
        cdef int look
        for look in range(N_LOOKS):
            if fc_atomic_load(counter) != seen:
                return
            # An idle helper must not keep the leader, or anyone else, from a core.
            if worker != LEADER and look % LOOKS_PER_YIELD == 0:
                fc_yield()
            fc_pause()
        while fc_atomic_load(counter) == seen:
            fc_atomic_swap(&own.is_asleep, True)
            # Whoever clears the flag rings the alarm, and each ring must be taken.
            if fc_atomic_load(counter) == seen or not fc_atomic_swap(&own.is_asleep, False):
                PyThread_acquire_lock(own.alarm, WAIT_LOCK)

    cdef void wake(self, size_t worker) noexcept nogil:
        if fc_atomic_swap(&self.workers[worker].is_asleep, False):
            PyThread_release_lock(self.workers[worker].alarm)
