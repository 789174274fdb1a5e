"""From the columns of a table to compact rows, and from those to the dense matrix."""

import numpy as np

from libc.math cimport rint, sqrt
from libc.stdint cimport int32_t, uint16_t

ctypedef fused place_t:
    float
    uint16_t

cdef enum:
    TILE = 128  # rows whose outputs stay in the cache while every column is written

cdef struct Scale:
    Py_ssize_t source, value, flag, n_knots
    double centre, spread, low, high, missing_share
    const double* knots

cdef struct Cap:
    Py_ssize_t source, last

cdef struct Gather:
    Py_ssize_t source, first, n_codes, width
    const float* table


cdef check(bint holds, str fault):
    if not holds:
        raise ValueError(f"The compact rows cannot be made: {fault}.")


cdef inline Py_ssize_t at_most(double code, Py_ssize_t last) noexcept nogil:
    return <Py_ssize_t>code if 0 <= code < last else last


cdef inline double place_among(double x, const double* knots, Py_ssize_t n) noexcept nogil:
    """Return b + f, where x is a fraction f of the way from knot b to the next."""
    cdef Py_ssize_t low = 0, half, left = n - 1
    x = min(max(x, knots[0]), knots[left])
    while left > 1:
        half = left >> 1
        low += half * (knots[low + half] <= x)
        left -= half
    if x == knots[low + 1]:
        return low + 1
    return low if x == knots[low] else 1 / (knots[low + 1] - knots[low]) * (x - knots[low]) + low


cdef class Filler:
    """The arithmetic of an encoding, for all its columns at once. Threads may share it.

    Each part reads one row, its ``source``, of a matrix of sources x table rows.

    - ``scales`` are (source, `Scale`, its value's column, its flag's column), with -1 for
      no column. Those with knots also fill the next column of the places.
    - ``caps`` are (source, the last code), one for each column of the codes.
    - ``tables`` are (source, codes x outputs, the first of their columns of the values).
    """

    cdef Scale* scales
    cdef Cap* caps
    cdef Gather* gathers
    cdef Py_ssize_t n_sources, n_values, n_places, n_scales, n_caps, n_gathers
    cdef double soft_clip
    cdef list kept

    def __cinit__(
        self, n_sources, n_values, list scales not None, list caps not None,
        list tables not None, soft_clip,
    ):
        self.n_sources, self.n_values, self.soft_clip = n_sources, n_values, soft_clip
        self.kept = []
        self.scales = <Scale*>self.room(len(scales) * sizeof(Scale))
        self.caps = <Cap*>self.room(len(caps) * sizeof(Cap))
        self.gathers = <Gather*>self.room(len(tables) * sizeof(Gather))
        for source, scale, value, flag in scales[:]:
            self.add_scale(self.checked(source), scale, value, flag)
        for source, last in caps[:]:
            check(0 <= last < 1 << 16, "a code is out of range")
            self.caps[self.n_caps] = Cap(self.checked(source), last)
            self.n_caps += 1
        for source, table, first in tables[:]:
            self.add_table(self.checked(source), np.ascontiguousarray(table, "f4"), first)

    cdef void* room(self, size_t size) except NULL:
        cdef double[::1] memory = np.zeros(size // sizeof(double) + 1)
        self.kept.append(memory)
        return &memory[0]

    cdef Py_ssize_t checked(self, Py_ssize_t source) except -1:
        check(0 <= source < self.n_sources, "a source is out of range")
        return source

    cdef add_scale(self, Py_ssize_t source, scale, Py_ssize_t value, Py_ssize_t flag):
        cdef const double[::1] knots = np.ascontiguousarray(scale.knots, np.float64)
        check(max(value, flag) < self.n_values, "a value's column is out of range")
        check(knots.shape[0] != 1, "a bin has one edge")
        self.kept.append(knots)
        self.scales[self.n_scales] = Scale(
            source, value, flag, knots.shape[0],
            scale.centre, scale.spread, scale.low, scale.high, scale.missing_share,
            &knots[0],
        )
        self.n_scales += 1
        self.n_places += knots.shape[0] > 0

    cdef add_table(self, Py_ssize_t source, const float[:, ::1] table, Py_ssize_t first):
        check(table.shape[0] > 0, "a table is empty")
        check(0 <= first <= self.n_values - table.shape[1], "a table has no room")
        self.kept.append(table)
        self.gathers[self.n_gathers] = Gather(
            source, first, table.shape[0], table.shape[1], &table[0, 0]
        )
        self.n_gathers += 1

    def fill(
        self, const double[:, ::1] sources not None, float[:, ::1] values not None,
        places, uint16_t[:, ::1] codes not None, double place_unit,
    ):
        """Write the parts of `CompactRows`. Places of 16 bits are in ``place_unit``."""
        cdef Py_ssize_t n_rows = sources.shape[1]
        check(
            sources.shape[0] == self.n_sources
            and values.shape[0] == codes.shape[0] == n_rows
            and values.shape[1] == self.n_values
            and codes.shape[1] == self.n_caps
            and places.shape == (n_rows, self.n_places),
            "the arrays have the wrong shapes",
        )
        cdef float[:, ::1] exact
        cdef uint16_t[:, ::1] coarse
        if places.itemsize == sizeof(float):
            exact = places
            fill_rows(self, sources, &values[0, 0], &exact[0, 0], &codes[0, 0], 1)
        else:
            coarse = places
            fill_rows(self, sources, &values[0, 0], &coarse[0, 0], &codes[0, 0], place_unit)


cdef void fill_rows(
    Filler plan, const double[:, ::1] sources, float* values, place_t* places,
    uint16_t* codes, double unit,
) noexcept:
    cdef Py_ssize_t n_rows = sources.shape[1]
    # A thread that gives up the GIL may wait far longer for it than a few rows take.
    if n_rows <= TILE:
        fill_tile(plan, &sources[0, 0], n_rows, n_rows, values, places, codes, unit)
        return
    cdef Py_ssize_t first = 0
    with nogil:
        while first < n_rows:
            fill_tile(
                plan, &sources[0, first], n_rows, min(<Py_ssize_t>TILE, n_rows - first),
                values + first * plan.n_values, places + first * plan.n_places,
                codes + first * plan.n_caps, unit,
            )
            first += TILE


cdef void fill_tile(
    Filler plan, const double* sources, Py_ssize_t stride, Py_ssize_t n, float* values,
    place_t* places, uint16_t* codes, double unit,
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef const double* x
    for j in range(plan.n_scales):
        x = sources + plan.scales[j].source * stride
        scale_values(plan.scales[j], plan.soft_clip, x, n, values, plan.n_values)
        if plan.scales[j].n_knots:
            find_places(plan.scales[j], x, n, places, plan.n_places, unit)
            places += 1
    for j in range(plan.n_caps):
        x = sources + plan.caps[j].source * stride
        for i in range(n):
            codes[i * plan.n_caps + j] = at_most(x[i], plan.caps[j].last)
    for j in range(plan.n_gathers):
        x = sources + plan.gathers[j].source * stride
        gather(plan.gathers[j], x, n, values, plan.n_values)


cdef inline double centred(double x, double centre) noexcept nogil:
    return x - centre if x == x else 0  # a missing value stands at the median


cdef void scale_values(
    Scale scale, double soft_clip, const double* x, Py_ssize_t n, float* out,
    Py_ssize_t stride,
) noexcept nogil:
    cdef double z, small
    cdef Py_ssize_t i
    if scale.value >= 0:
        for i in range(n):
            z = min(max(centred(x[i], scale.centre), scale.low), scale.high) / scale.spread
            small = z / soft_clip
            out[i * stride + scale.value] = <float>(z / sqrt(1 + small * small))
    if scale.flag >= 0:
        for i in range(n):
            out[i * stride + scale.flag] = <float>((x[i] != x[i]) - scale.missing_share)


cdef void find_places(
    Scale scale, const double* x, Py_ssize_t n, place_t* out, Py_ssize_t stride, double unit
) noexcept nogil:
    cdef double place
    cdef Py_ssize_t i
    for i in range(n):
        place = place_among(centred(x[i], scale.centre), scale.knots, scale.n_knots)
        if place_t is float:
            out[i * stride] = <float>place
        else:
            out[i * stride] = at_most(rint(place / unit), 0xFFFF)


cdef void gather(
    Gather own, const double* codes, Py_ssize_t n, float* out, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef const float* row
    for i in range(n):
        row = own.table + at_most(codes[i], own.n_codes - 1) * own.width
        for k in range(own.width):
            out[i * stride + own.first + k] = row[k]


def expand(
    layout, const float[:, :] values not None, const float[:, :] places not None,
    const uint16_t[:, :] codes not None, float[:, ::1] out not None,
):
    """Write the outputs that a `Layout` names, given the parts of its rows."""
    cdef const int32_t[::1] value_outputs = layout.value_outputs, outputs = layout.outputs
    cdef const int32_t[::1] step_outputs = layout.step_outputs, read = layout.step_columns
    cdef const int32_t[::1] sizes = layout.sizes, blanks = layout.blanks
    cdef const float[::1] shares = layout.shares
    cdef const float[:, :] steps = layout.steps
    cdef Py_ssize_t i, j, b, e, n_places = places.shape[1]
    cdef int32_t code
    cdef float place, rise, shown
    cdef float* row
    check(
        values.shape[0] == places.shape[0] == codes.shape[0] == out.shape[0]
        and values.shape[1] == value_outputs.shape[0]
        and step_outputs.shape[0] == read.shape[0] == steps.shape[0]
        and steps.shape[1] == 3
        and codes.shape[1] == blanks.shape[0] == sizes.shape[0] - n_places
        and shares.shape[0] == outputs.shape[0] == checked_total(sizes),
        "the layout does not fit the arrays",
    )
    check(
        are_within(read, 0, values.shape[1])
        and are_within(value_outputs, -1, out.shape[1])
        and are_within(step_outputs, -1, out.shape[1])
        and are_within(outputs, -1, out.shape[1]),
        "a column is out of range",
    )
    with nogil:
        for i in range(out.shape[0]):
            row, e = &out[i, 0], 0
            for j in range(value_outputs.shape[0]):
                put(row, value_outputs[j], values[i, j])
            for j in range(step_outputs.shape[0]):
                put(row, step_outputs[j], steps[j, 1 + (values[i, read[j]] > steps[j, 0])])
            for j in range(n_places):
                place = places[i, j]
                for b in range(sizes[j]):
                    rise = min(max(place - <float>b, <float>0), <float>1)
                    put(row, outputs[e + b], rise - shares[e + b])
                e += sizes[j]
            for j in range(codes.shape[1]):
                code = codes[i, j]
                shown = code != blanks[j]
                for b in range(sizes[n_places + j]):
                    put(row, outputs[e + b], <float>(code == b) - shown * shares[e + b])
                e += sizes[n_places + j]


cdef inline void put(float* row, int32_t output, float value) noexcept nogil:
    if output >= 0:
        row[output] = value


cdef bint are_within(const int32_t[::1] indices, Py_ssize_t low, Py_ssize_t end) noexcept:
    cdef Py_ssize_t i
    for i in range(indices.shape[0]):
        if not low <= indices[i] < end:
            return False
    return True


cdef Py_ssize_t checked_total(const int32_t[::1] sizes) except -1:
    cdef Py_ssize_t i, total = 0
    for i in range(sizes.shape[0]):
        check(sizes[i] >= 0, "a column's size is negative")
        total += sizes[i]
    return total
