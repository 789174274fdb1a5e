"""Telling, in a few microseconds, whether the user has changed a fitted model."""

import numpy as np

from cpython.ref cimport PyObject


# Borrowed references: under the stable ABI, Cython's own indexing costs several times as much.
cdef extern from "Python.h":
    PyObject* item "PyTuple_GetItem"(object entry, Py_ssize_t i)
    PyObject* tuple_item "PyTuple_GetItem"(PyObject* items, Py_ssize_t i)
    PyObject* list_item "PyList_GetItem"(PyObject* items, Py_ssize_t i)
    PyObject* dict_item "PyDict_GetItem"(PyObject* state, PyObject* name)
    Py_ssize_t tuple_size "PyTuple_Size"(PyObject* items)
    Py_ssize_t list_size "PyList_Size"(PyObject* items)


cdef class MutationGuard:
    """Notes which objects some `sources` and attributes are, and which their lists hold.

    It notes the contents of arrays, but not of floats: whoever relies on it has to read
    those where they are. It `is_blind` once it has met another kind of container.
    """

    cdef tuple sources
    cdef list attributes, lists, arrays
    cdef set seen
    cdef readonly bint is_blind

    def __cinit__(self, tuple sources not None):
        self.sources, self.seen = sources, set()
        self.attributes, self.lists, self.arrays = [], [], []
        self.enter(sources)

    def add(self, owner, names):
        """Note some of an object's own attributes too."""
        state, names = vars(owner), tuple(names)
        values = tuple([state.get(name) for name in names])
        self.is_blind |= not all([name in state for name in names])
        self.attributes.append((owner, state, names, values))
        for value in values:
            self.enter(value)

    cpdef enter(self, value):
        """Note what a list or an array holds. The caller keeps it alive."""
        if id(value) in self.seen or isinstance(value, (str, np.generic)):
            return
        self.seen.add(id(value))
        if type(value) is list or type(value) is tuple:
            items = tuple(value)
            if type(value) is list:
                self.lists.append((value, items))
            for one in items:
                self.enter(one)
        elif isinstance(value, np.ndarray):
            if value.dtype.kind in "iu":
                self.arrays.append((value, value.tobytes()))
            elif value.dtype.kind != "f":
                self.is_blind = True
        elif hasattr(type(value), "__getitem__"):
            self.is_blind = True

    def holds(self, tuple sources not None):
        """Tell whether these are the same sources, and all is as it was."""
        cdef Py_ssize_t i
        cdef tuple entry
        if len(sources) != len(self.sources):
            return False
        for i in range(len(sources)):
            if sources[i] is not self.sources[i]:
                return False
        for entry in self.lists:
            if not has_items(item(entry, 0), item(entry, 1)):
                return False
        for entry in self.attributes:
            if (<object>item(entry, 0)).__dict__ is not <object>item(entry, 1):
                return False
            if not has_values(item(entry, 1), item(entry, 2), item(entry, 3)):
                return False
        for entry in self.arrays:
            if entry[0].tobytes() != entry[1]:
                return False
        return True


cdef bint has_values(PyObject* state, PyObject* names, PyObject* values) noexcept:
    cdef Py_ssize_t i
    for i in range(tuple_size(names)):
        if dict_item(state, tuple_item(names, i)) != tuple_item(values, i):
            return False
    return True


cdef bint has_items(PyObject* present, PyObject* items) noexcept:
    cdef Py_ssize_t i, n = tuple_size(items)
    if list_size(present) != n:
        return False
    for i in range(n):
        if list_item(present, i) != tuple_item(items, i):
            return False
    return True
