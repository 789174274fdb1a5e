"""Many boosted models, checked once, that then score any rows in one call."""

cimport cython
from libc.stdint cimport uint8_t

import numpy as np

from .booster cimport view_trees
from .capi_boosting cimport fc_boosted_trees
from .dispatch cimport kernels
from .memory cimport Memory

from .booster import check_trees


cdef struct Model:
    fc_boosted_trees trees
    const float* start
    double scale, offset
    Py_ssize_t member, first_score


@cython.final
cdef class TreeSums:
    """Members that read `n_columns` of codes. Each is a list of `Boosted` models.

    A member's scores are those of its models, side by side.
    """

    cdef Memory memory
    cdef Model* models
    cdef Py_ssize_t n_models, n_members, n_scores, n_columns

    def __cinit__(self, list members not None, Py_ssize_t n_columns):
        self.memory, self.n_members, self.n_columns = Memory(), len(members), n_columns
        self.models = <Model*>self.memory.zeros(sum(map(len, members)), sizeof(Model))
        for member, models in enumerate(members):
            n_scores = 0
            for model in models:
                n_scores += self.hold(model, member, n_scores)
            if member and n_scores != self.n_scores:
                raise ValueError("The members differ in their number of scores.")
            self.n_scores = n_scores

    cdef size_t hold(self, model, Py_ssize_t member, Py_ssize_t first_score) except? 0:
        # The tests are copied, so that they stay as they were checked.
        tests, values = np.array(model.trees.tests), model.trees.values
        check_trees(tests, values, self.n_columns)
        cdef fc_boosted_trees trees = view_trees(tests, values)
        cdef const float[::1] start = model.start
        if <size_t>start.shape[0] != trees.n_outputs:
            raise ValueError("Each output of the trees needs a start.")
        self.memory.arrays += [tests, memoryview(values), start]
        self.models[self.n_models] = Model(
            trees, &start[0], model.scaling.scale, model.scaling.offset, member, first_score
        )
        self.n_models += 1
        return trees.n_outputs

    def fill(self, const uint8_t[:, ::1] codes not None, double[:, :, :] out not None):
        """Write the raw scores of codes (columns x rows) to members x rows x scores."""
        cdef Py_ssize_t i, n_rows = codes.shape[1]
        if codes.shape[0] != self.n_columns or (
            (out.shape[0], out.shape[1], out.shape[2]) != (self.n_members, n_rows, self.n_scores)
        ):
            raise ValueError("The codes or the scores do not fit the members.")
        cdef float[::1] sums = np.empty(self.n_scores * n_rows, np.float32)
        with nogil:
            for i in range(self.n_models):
                score(&self.models[i], &codes[0, 0], &sums[0], out)


cdef void score(
    const Model* model, const uint8_t* codes, float* sums, double[:, :, :] out
) noexcept nogil:
    cdef size_t i, k, n_rows = out.shape[1], n_outputs = model.trees.n_outputs
    for k in range(n_outputs):
        for i in range(n_rows):
            sums[k * n_rows + i] = model.start[k]
    kernels().boosting.add_trees(&model.trees, codes, n_rows, n_rows, sums, n_rows)
    for i in range(n_rows):
        for k in range(n_outputs):
            out[model.member, i, model.first_score + k] = (
                sums[k * n_rows + i] * model.scale + model.offset
            )
