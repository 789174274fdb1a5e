from libc.stdint cimport int32_t

from .capi_boosting cimport fc_boosted_trees


cdef fc_boosted_trees view_trees(
    const int32_t[:, :, ::1] tests, const float[:, :, ::1] values
) except *
