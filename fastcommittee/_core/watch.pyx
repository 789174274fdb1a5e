"""Telling, in a few microseconds, whether the user has changed a fitted model."""

import numpy as np

from cpython.list cimport PyList_GetItem, PyList_Size
from cpython.ref cimport PyObject

cdef object MISSING = object()


cdef class Watch:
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
        """Watch some attributes of an object too."""
        for name in names:
            value = getattr(owner, name, MISSING)
            self.attributes.append((owner, name, value))
            self.enter(value)

    cdef enter(self, value):
        if id(value) in self.seen or isinstance(value, (str, np.generic)):
            return
        self.seen.add(id(value))
        if type(value) is list or type(value) is tuple:
            items = tuple(value)
            if type(value) is list:
                self.lists.append((value, items))
            for item in items:
                self.enter(item)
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
            if not has_items(entry[0], entry[1]):
                return False
        for entry in self.attributes:
            if getattr(entry[0], entry[1], MISSING) is not entry[2]:
                return False
        for entry in self.arrays:
            if entry[0].tobytes() != entry[1]:
                return False
        return True


cdef bint has_items(list present, tuple items) except -1:
    cdef Py_ssize_t i, n = len(items)
    if PyList_Size(present) != n:
        return False
    for i in range(n):
        if PyList_GetItem(present, i) != <PyObject*>items[i]:
            return False
    return True
