"""The layout of compact rows, checked and arranged for the kernels."""

import numpy as np

from libc.stdint cimport int32_t, uint8_t, uint16_t
from libc.stdlib cimport calloc, free

MAX_SIZE = 65534  # bins or indicators of one column


cdef void* zeros(size_t n, size_t size) except NULL:
    cdef void* memory = calloc(n + 1, size)
    if not memory:
        raise MemoryError
    return memory


cdef check(bint holds, str fault):
    if not holds:
        raise ValueError(f"The layout of the compact rows is corrupt: {fault}.")


cdef class Lookup:
    """The entries of the tables for a `Layout`, less the columns that it does not read."""

    def __cinit__(self, layout):
        cdef size_t n_values = len(layout.value_outputs), n_jumps = len(layout.step_outputs)
        cdef size_t n_columns = len(layout.sizes)
        cdef size_t most = n_values + n_jumps + 1 + len(layout.outputs) + 2 * n_columns
        self.width = layout.width
        self.value_columns = <int32_t*>zeros(n_values + n_jumps, sizeof(int32_t))
        self.c.value_columns = self.value_columns
        self.jumps = <float*>zeros(3 * n_jumps, sizeof(float))
        self.columns = <fc_lookup_column*>zeros(n_columns, sizeof(fc_lookup_column))
        self.c.columns = self.columns
        self.c.inputs = self.inputs = <int32_t*>zeros(most, sizeof(int32_t))
        self.c.shares = self.shares = <float*>zeros(most, sizeof(float))
        self.read_values(layout)
        self.read_jumps(layout)
        self.add_entry(-1, 0)  # the biases
        self.read_columns(layout)
        self.check_inputs()

    def __dealloc__(self):
        free(self.value_columns)
        free(self.jumps)
        free(self.columns)
        free(self.inputs)
        free(self.shares)

    cdef void add_entry(self, int32_t input, float share) noexcept:
        self.inputs[self.c.n_entries], self.shares[self.c.n_entries] = input, share
        self.c.n_entries += 1

    cdef read_values(self, layout):
        cdef const int32_t[:] outputs = layout.value_outputs
        cdef size_t j
        self.c.rows.n_values = outputs.shape[0]
        for j in range(self.c.rows.n_values):
            if outputs[j] >= 0:
                self.c.n_leading += self.c.n_leading == j
                self.value_columns[self.c.n_values] = j
                self.c.n_values += 1
                self.add_entry(outputs[j], 0)

    cdef read_jumps(self, layout):
        cdef const int32_t[:] outputs = layout.step_outputs, columns = layout.step_columns
        cdef const float[:, :] steps = layout.steps
        cdef Py_ssize_t j, part, n = outputs.shape[0]
        check(
            columns.shape[0] == steps.shape[0] == n and steps.shape[1] == 3,
            "the steps differ in number",
        )
        self.c.thresholds, self.c.below = self.jumps, self.jumps + n
        self.c.above = self.jumps + 2 * n
        for j in range(n):
            check(<size_t>columns[j] < self.c.rows.n_values, "a step reads no value")
            if outputs[j] >= 0:
                self.value_columns[self.c.n_values + self.c.n_jumps] = columns[j]
                for part in range(3):
                    self.jumps[part * n + self.c.n_jumps] = steps[j, part]
                self.c.n_jumps += 1
                self.add_entry(outputs[j], 0)

    cdef read_columns(self, layout):
        cdef const int32_t[:] sizes = layout.sizes, blanks = layout.blanks
        cdef const int32_t[:] outputs = layout.outputs
        cdef const float[:] shares = layout.shares
        cdef Py_ssize_t j, e, end = 0, n_places = sizes.shape[0] - blanks.shape[0]
        cdef int32_t blank
        cdef bint is_read
        check(n_places >= 0, "there are more categories than columns")
        check(shares.shape[0] == outputs.shape[0], "the shares miss the outputs")
        self.c.rows.n_places, self.c.rows.n_codes = n_places, blanks.shape[0]
        for j in range(sizes.shape[0]):
            check(0 < sizes[j] <= MAX_SIZE, "a column's size is out of range")
            end, is_read = end + sizes[j], False
            check(end <= outputs.shape[0], "the sizes miss the outputs")
            for e in range(end - sizes[j], end):
                is_read |= outputs[e] >= 0
            if not is_read:
                continue
            blank = blanks[j - n_places] if j >= n_places else -1
            check(not 0 <= blank < sizes[j], "a blank code has an indicator")
            self.columns[self.c.n_columns] = fc_lookup_column(
                j, self.c.n_entries, sizes[j], blank
            )
            self.c.n_columns += 1
            for e in range(end - sizes[j], end):
                self.add_entry(outputs[e], shares[e])
            self.add_entry(-1, 0)
            self.add_entry(-1, 0)
        check(end == outputs.shape[0], "the sizes miss the outputs")

    cdef check_inputs(self):
        check(0 < <size_t>self.width < self.c.n_entries, "its width is out of range")
        cdef uint8_t[::1] is_named = np.zeros(self.width, np.uint8)
        cdef size_t e
        cdef Py_ssize_t n_named = 0
        for e in range(self.c.n_entries):
            if self.inputs[e] >= 0:
                check(self.inputs[e] < self.width, "an output is out of range")
                check(not is_named[self.inputs[e]], "an output is named twice")
                is_named[self.inputs[e]] = True
                n_named += 1
        check(n_named == self.width, "an output is not named")

    cdef point(self, fc_lookup* view, rows):
        """Fill a view of some `CompactRows`, and return what must live as long as it."""
        cdef const float[:, ::1] values = rows.values, places
        cdef const uint16_t[:, ::1] codes = rows.codes, coarse
        cdef size_t n_rows = values.shape[0]
        view[0] = self.c
        view.rows.values, view.rows.codes = &values[0, 0], &codes[0, 0]
        if rows.places.dtype == np.uint16:
            coarse, view.rows.place_unit = rows.places, rows.layout.place_unit
            view.rows.places = &coarse[0, 0]
            check(view.rows.place_unit > 0, "the places have no unit")
        else:
            places = rows.places
            view.rows.places = &places[0, 0]
        check(
            rows.shape == (n_rows, self.width)
            and rows.values.shape == (n_rows, view.rows.n_values)
            and rows.places.shape == (n_rows, view.rows.n_places)
            and rows.codes.shape == (n_rows, view.rows.n_codes),
            "it does not fit the arrays",
        )
        return self, values, codes, memoryview(rows.places)
