"""Reading the cells of a table that need no judgement: plain numbers and known labels."""

import numpy as np

from libc.math cimport NAN, fabs
from libc.stdint cimport int32_t

cdef object EXACT = 2**53  # beyond it float64 merges whole numbers
cdef frozenset NUMPY_SCALARS = frozenset(np.dtype(code).type for code in "?bhilqBHILQefdU")


cdef inline plain(cell):
    """Return Python's own value for a NumPy scalar, and None for NaN."""
    if type(cell) is str:
        return cell
    if type(cell) is not float and type(cell) in NUMPY_SCALARS:
        cell = cell.item()
    return None if type(cell) is float and <double>cell != <double>cell else cell


cdef inline bint is_number(cell) except -1:
    kind = type(cell)
    return kind is float or kind is bool or (kind is int and abs(cell) <= EXACT)


cdef class CellReader:
    """Reads some columns of numbers, and then some of labels. Threads may share it.

    ``numerals`` has for each column of numbers a test of the texts that ``float`` reads
    as the column means them, or None. ``levels`` has for each column of labels a dict
    from cell to code, in which None stands for a missing value.
    """

    cdef tuple numerals, levels
    cdef double largest

    def __cinit__(self, numerals, levels, double largest):
        self.numerals, self.levels, self.largest = tuple(numerals), tuple(levels), largest

    def read(self, rows, keys):
        """Read ``row[key]`` of each row, which is a dict or a sequence, for each column.

        Return the numbers and the codes, both as columns x rows, and the set of the
        columns that were given up, since one of their cells is not plain.
        """
        cdef tuple all_rows = tuple(rows), all_keys = tuple(keys)
        cdef Py_ssize_t i, j, n_rows = len(all_rows), n_numbers = len(self.numerals)
        cdef Py_ssize_t n_columns = n_numbers + len(self.levels)
        if len(all_keys) != n_columns:
            raise ValueError(f"Expected the keys of {n_columns} columns.")
        numbers = np.empty((n_numbers, n_rows))
        codes = np.empty((n_columns - n_numbers, n_rows), np.int32)
        cdef double[:, ::1] number_view = numbers
        cdef int32_t[:, ::1] code_view = codes
        cdef set given_up = set()
        cdef bint is_read
        for i in range(n_rows):
            row = all_rows[i]
            for j in range(n_columns):
                if given_up and j in given_up:
                    continue
                key = all_keys[j]
                cell = plain((<dict>row).get(key) if type(row) is dict else row[key])
                if j < n_numbers:
                    is_read = self.read_number(cell, self.numerals[j], &number_view[j, i])
                else:
                    is_read = read_label(
                        cell, self.levels[j - n_numbers], &code_view[j - n_numbers, i]
                    )
                if not is_read:
                    given_up.add(j)
        return numbers, codes, given_up

    cdef bint read_number(self, cell, is_numeral, double* out) except -1:
        if cell is None:
            out[0] = NAN
            return True
        if type(cell) is str:
            if is_numeral is None or not is_numeral(cell):
                return False
            out[0] = float(cell) if cell else NAN
        elif is_number(cell):
            out[0] = cell
        else:
            return False
        return not fabs(out[0]) > self.largest


cdef inline bint read_label(cell, dict known, int32_t* out) except -1:
    if not (type(cell) is str or cell is None or is_number(cell)):
        return False
    code = known.get(cell)
    if code is None:
        return False
    out[0] = code
    return True
