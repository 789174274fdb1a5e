"""Reading the cells of a table that need no judgement: plain numbers and known labels."""

import numpy as np

from libc.math cimport NAN, fabs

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
    """Reads the plain cells of some columns. Threads may share it.

    Each column has its `PlainCells`. If that ``takes_numbers``, its ``is_numeral`` is None
    or a test of the texts that ``float`` reads as the column means them. Otherwise its
    ``known`` is None or a dict from cell to code, in which None is a missing value.
    """

    cdef tuple rules
    cdef frozenset unread
    cdef double largest

    def __cinit__(self, list readers not None, double largest):
        self.rules = tuple([one.is_numeral if one.takes_numbers else one.known for one in readers])
        self.unread = frozenset(
            [j for j, one in enumerate(readers) if not one.takes_numbers and one.known is None]
        )
        self.largest = largest

    def read(self, rows, keys):
        """Read ``row[key]`` of each row, which is a dict or a sequence, for each column.

        Return the numbers and the codes as columns x rows, and a list of the columns that
        were given up, since one of their cells is not plain.
        """
        cdef tuple all_rows = tuple(rows), all_keys = tuple(keys)
        cdef Py_ssize_t i, j, n_rows = len(all_rows), n_columns = len(self.rules)
        if len(all_keys) != n_columns:
            raise ValueError(f"Expected the keys of {n_columns} columns.")
        matrix = np.zeros((n_columns, n_rows))
        cdef double[:, ::1] out = matrix
        cdef set given_up = set(self.unread)
        cdef bint is_read
        for i in range(n_rows):
            row = all_rows[i]
            for j in range(n_columns):
                if given_up and j in given_up:
                    continue
                key, rule = all_keys[j], self.rules[j]
                cell = plain((<dict>row).get(key) if type(row) is dict else row[key])
                if type(rule) is dict:
                    is_read = read_label(cell, rule, &out[j, i])
                else:
                    is_read = self.read_number(cell, rule, &out[j, i])
                if not is_read:
                    given_up.add(j)
        return matrix, sorted(given_up)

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


cdef inline bint read_label(cell, dict known, double* out) except -1:
    if not (type(cell) is str or cell is None or is_number(cell)):
        return False
    code = known.get(cell)
    if code is None and type(cell) is str:
        code = known.get(cell.strip())
    if code is None:
        return False
    out[0] = code
    return True
