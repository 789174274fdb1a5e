"""Many boosted models, checked once, that then score any rows in one call."""

cimport cython
from libc.stdint cimport uint8_t, uint16_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

import numpy as np

from .booster cimport view_trees
from .capi_boosting cimport fc_boosted_trees
from ..dispatch cimport kernels
from ..memory cimport Memory

from .booster import check_trees


cdef enum:
    FEW_ROWS = 8  # below which each row takes the distinct tests, and then all the trees
    AT_ONCE = 128  # trees whose leaves are found before any is read
    MAX_TESTS = 1 << 16
    LINE = 64  # bytes

cdef struct Test:
    uint16_t column
    uint8_t low, span

cdef struct Model:
    fc_boosted_trees trees
    const uint16_t* tests  # their places among the distinct ones
    const float* start
    double scale, offset
    Py_ssize_t member, first_score


@cython.final
cdef class TreeSums:
    """Members that read `n_columns` of codes. Each is a list of `Boosted` models.

    A member's scores are those of its models, side by side. Thousands of trees share
    far fewer tests, so a single row takes each distinct test once. Its trees then read
    a sixth of the memory, and their sums have the bits that they have in a batch.
    """

    cdef Memory memory
    cdef Model* models
    cdef const Test* distinct  # or NULL, and then the kernel takes single rows too
    cdef Py_ssize_t n_models, n_members, n_scores, n_columns, n_distinct

    def __cinit__(self, list members not None, Py_ssize_t n_columns):
        self.memory, self.n_members, self.n_columns = Memory(), len(members), n_columns
        self.models = <Model*>self.memory.zeros(sum(map(len, members)), sizeof(Model))
        all_tests = []
        for member, models in enumerate(members):
            n_scores = 0
            for model in models:
                # The tests are copied, so that they stay as they were checked.
                all_tests.append(np.array(model.trees.tests))
                n_scores += self.hold(model, all_tests[len(all_tests) - 1], member, n_scores)
            if member and n_scores != self.n_scores:
                raise ValueError("The members differ in their number of scores.")
            self.n_scores = n_scores
        # With several outputs it is the leaves that take the time.
        widths = {len(model.start) for models in members for model in models}
        if widths == {1} and n_columns <= MAX_TESTS:
            self.number_tests(all_tests)

    cdef size_t hold(self, model, tests, Py_ssize_t member, Py_ssize_t first_score) except? 0:
        values = model.trees.values
        check_trees(tests, values, self.n_columns)
        cdef fc_boosted_trees trees = view_trees(tests, values)
        cdef const float[::1] start = model.start
        if <size_t>start.shape[0] != trees.n_outputs:
            raise ValueError("Each output of the trees needs a start.")
        self.memory.arrays += [tests, memoryview(values), start]
        self.models[self.n_models] = Model(
            trees, NULL, &start[0], model.scaling.scale, model.scaling.offset, member,
            first_score,
        )
        self.n_models += 1
        return trees.n_outputs

    cdef number_tests(self, list all_tests):
        column, low, high = np.vstack([one.reshape(-1, 3) for one in all_tests]).T
        keys = column.astype(np.int64) << 16 | low << 8 | high - low
        keys, found = np.unique(keys, return_inverse=True)
        if len(keys) > MAX_TESTS:
            return
        cdef const uint16_t[::1] places = found.astype(np.uint16)
        cdef Test* distinct = <Test*>self.memory.zeros(len(keys), sizeof(Test))
        cdef Py_ssize_t i, first = 0
        cdef size_t key
        for i, key in enumerate(keys.tolist()):
            distinct[i] = Test(key >> 16, key >> 8 & 255, key & 255)
        for i in range(self.n_models):
            self.models[i].tests = &places[0] + first
            first += all_tests[i].size // 3
        self.memory.arrays.append(places)
        self.distinct, self.n_distinct = distinct, len(keys)

    def fill(self, const uint8_t[:, ::1] codes not None, double[:, :, :] out not None):
        """Write the raw scores of codes (columns x rows) to members x rows x scores."""
        cdef Py_ssize_t n_rows = codes.shape[1]
        if codes.shape[0] != self.n_columns or (
            (out.shape[0], out.shape[1], out.shape[2]) != (self.n_members, n_rows, self.n_scores)
        ):
            raise ValueError("The codes or the scores do not fit the members.")
        if n_rows < FEW_ROWS and self.distinct:
            return self.fill_singly(&codes[0, 0], out)
        self.fill_in_bulk(&codes[0, 0], out)

    cdef fill_in_bulk(self, const uint8_t* codes, double[:, :, :] out):
        """Work on a copy whose columns begin at cache lines, which takes a quarter less time."""
        cdef size_t n_rows = out.shape[1]
        cdef size_t stride = ((n_rows + LINE - 1) // LINE | 1) * LINE  # an odd number of lines
        cdef Memory memory = Memory()
        cdef uint8_t* lined = <uint8_t*>memory.zeros(self.n_columns, stride)
        cdef float* sums = <float*>memory.zeros(self.n_scores, 4 * stride)
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.n_columns):
                memcpy(lined + i * stride, codes + i * n_rows, n_rows)
            for i in range(self.n_models):
                score(&self.models[i], lined, sums, stride, out)

    cdef fill_singly(self, const uint8_t* codes, double[:, :, :] out):
        cdef size_t n_rows = out.shape[1], i
        cdef Py_ssize_t j, n_distinct = self.n_distinct
        cdef const Test* tests = self.distinct
        cdef const Model* model
        cdef uint8_t* sides = <uint8_t*>malloc(n_distinct + 1)
        if not sides:
            raise MemoryError
        with nogil:
            for i in range(n_rows):
                for j in range(n_distinct):
                    sides[j] = goes_right(tests[j], codes[tests[j].column * n_rows + i])
                for j in range(self.n_models):
                    model = &self.models[j]
                    out[model.member, i, model.first_score] = (
                        sum_leaves(model, sides) * model.scale + model.offset
                    )
        free(sides)


cdef inline bint goes_right(Test test, uint8_t code) noexcept nogil:
    return <uint8_t>(code - test.low) <= test.span


cdef inline size_t find_leaf(
    const uint16_t* tests, const uint8_t* sides, size_t depth, bint is_symmetric
) noexcept nogil:
    cdef size_t level, node = 1
    if is_symmetric:
        for level in range(depth):
            node = 2 * node + sides[tests[level]]
    else:
        while node >> depth == 0:
            node = 2 * node + sides[tests[node - 1]]
    return node - (<size_t>1 << depth)


cdef float sum_leaves(const Model* model, const uint8_t* sides) noexcept nogil:
    """Read the leaves in a loop of their own, so that their cache misses overlap."""
    cdef fc_boosted_trees t = model.trees
    cdef size_t n_tests = t.depth if t.is_symmetric else (<size_t>1 << t.depth) - 1
    cdef size_t first = 0, n, i, leaf
    cdef size_t leaves[AT_ONCE]
    cdef float total = model.start[0]
    while first < t.n_trees:
        n = min(<size_t>AT_ONCE, t.n_trees - first)
        for i in range(n):
            leaf = find_leaf(model.tests + (first + i) * n_tests, sides, t.depth, t.is_symmetric)
            leaves[i] = ((first + i) << t.depth) + leaf
        for i in range(n):
            total += t.values[leaves[i]]
        first += n
    return total


cdef void score(
    const Model* model, const uint8_t* codes, float* sums, size_t stride, double[:, :, :] out
) noexcept nogil:
    cdef size_t i, k, n_rows = out.shape[1], n_outputs = model.trees.n_outputs
    for k in range(n_outputs):
        for i in range(n_rows):
            sums[k * stride + i] = model.start[k]
    kernels().boosting.add_trees(&model.trees, codes, stride, n_rows, sums, stride)
    for i in range(n_rows):
        for k in range(n_outputs):
            out[model.member, i, model.first_score + k] = (
                sums[k * stride + i] * model.scale + model.offset
            )
