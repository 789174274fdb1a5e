from .learner cimport Learner


cdef size_t open_batch(Learner learner) noexcept nogil
cdef void finish_batch(Learner learner, size_t size) noexcept nogil
cdef double batch_weight(Learner learner, size_t size) noexcept nogil
