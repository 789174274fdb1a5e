"""The choice of instruction set. The C kernels are linked into this module alone."""

import os

from .capi cimport FC_MAX_ISAS, fc_available_kernels, fc_kernels

cdef const fc_kernels* tables[FC_MAX_ISAS]
cdef size_t n_tables = fc_available_kernels(tables)
cdef const fc_kernels* active = tables[0]


cdef const fc_kernels* kernels() noexcept nogil:
    return active


cdef const fc_kernels* narrow_kernels() noexcept nogil:
    """Return AVX2's in place of AVX-512's, whose single operations take longer."""
    return tables[1] if active.lanes > 8 else active


def available_isas():
    return tuple([tables[i].name.decode("ascii") for i in range(n_tables)])


def active_isa():
    return active.name.decode("ascii")


def lanes():
    """Return the number of floats in a vector."""
    return active.lanes


def use_isa(name):
    """Switch the whole process to another instruction set, between fits."""
    global active
    names = available_isas()
    if name not in names:
        raise ValueError(
            f"FASTCOMMITTEE_ISA={name!r} is not an instruction set that this CPU can "
            f"run. Unset it or choose one of {', '.join(names)}."
        )
    active = tables[<size_t>names.index(name)]


use_isa(os.environ.get("FASTCOMMITTEE_ISA") or active_isa())
