"""Which columns a boosted tree may test, and the best test of a tile for some nodes.

A node that stands alone takes its own best. The nodes of a symmetric level pool their gains.
"""

cimport cython
from libc.string cimport memset

from .capi_boosting cimport FC_FEW_ROWS, FC_N_SCANS, FC_TILE_WIDTH
from ..dispatch cimport kernels

cdef size_t SCAN_SIZE = 256 * FC_TILE_WIDTH  # the gains of one scan


@cython.final
cdef class SplitSearch:
    """Draws so many tiles for each tree, and so many of their columns for each level."""

    def __cinit__(
        self, Tiles table not None, size_t n_tiles, size_t n_columns, size_t n_workers
    ):
        cdef Memory memory = Memory()
        cdef size_t worker
        cdef Workspace* own
        self.kernels, self.memory, self.table = kernels().boosting, memory, table
        self.n_drawn_tiles, self.n_drawn_columns = min(n_tiles, table.n_tiles), n_columns
        self.tiles = <int32_t*>memory.zeros(table.n_tiles, 4)
        self.offered = <int32_t*>memory.zeros(table.n_columns, 4)
        self.is_drawn = <bint*>memory.zeros(table.n_columns, sizeof(bint))
        self.workspaces = <Workspace**>memory.zeros(n_workers, sizeof(Workspace*))
        for worker in range(n_workers):
            own = self.workspaces[worker] = <Workspace*>memory.zeros(1, sizeof(Workspace))
            own.gains = <float*>memory.zeros(FC_N_SCANS * SCAN_SIZE, 4)
            own.steps = <double*>memory.zeros(FC_N_SCANS * SCAN_SIZE, 8)
            own.own_gains = <float*>memory.zeros(FC_FEW_ROWS + 1, 4 * FC_TILE_WIDTH)
            own.edges = <float*>memory.zeros(FC_FEW_ROWS + 1, 4 * FC_TILE_WIDTH)
            own.histogram = <int32_t*>memory.zeros(257 * table.cell_size, 4 * FC_TILE_WIDTH)

    cdef void draw_tiles(self, uint64_t* random) noexcept nogil:
        cdef size_t i, lane
        cdef Tile* own
        for i in range(self.table.n_tiles):
            self.tiles[i] = <int32_t>i
        if self.n_drawn_tiles < self.table.n_tiles:
            kernels().sampling.shuffle(random, self.tiles, self.table.n_tiles)
        self.n_offered = 0
        for i in range(self.n_drawn_tiles):
            own = &self.table.tiles[self.tiles[i]]
            for lane in range(own.c.n_columns):
                self.offered[self.n_offered] = own.columns[lane]
                self.n_offered += 1

    cdef void draw_columns(self, uint64_t* random) noexcept nogil:
        cdef size_t j
        if self.n_drawn_columns < self.n_offered:
            kernels().sampling.shuffle(random, self.offered, self.n_offered)
        for j in range(self.n_offered):
            self.is_drawn[self.offered[j]] = j < self.n_drawn_columns

    cdef Sums sum_few_rows(
        self, size_t tile, const int32_t* cells, const uint32_t* rows, size_t n, size_t worker
    ) noexcept nogil:
        """Return sums that hold until the worker's next."""
        cdef Workspace* space = self.workspaces[worker]
        cdef Sums sums
        sums.c, sums.histogram, sums.edges = self.table.tiles[tile].c, space.histogram, space.edges
        self.kernels.cumulate_few(&sums.c, cells, rows, n, space.edges, space.histogram)
        sums.c.n_bins = n + 1
        return sums

    cdef Choice best_of_node(
        self, size_t tile, const Sums* sums, const fc_gain_rule* rule, size_t worker
    ) noexcept nogil:
        cdef float* gains = self.workspaces[worker].gains
        cdef int scan
        for scan in range(<int>FC_N_SCANS):
            if self.table.tiles[tile].scans >> scan & 1:
                self.kernels.add_gains(
                    &sums.c, rule, sums.histogram, <fc_scan>scan, 0, sums.c.n_bins,
                    gains + scan * SCAN_SIZE,
                )
        cdef Choice choice = self.take_best(tile, &sums.c, gains)
        if sums.edges:
            choice.candidate = <size_t>sums.edges[choice.candidate * FC_TILE_WIDTH + choice.lane]
        return choice

    cdef void pool_gains(
        self, size_t tile, const Sums* sums, const fc_gain_rule* rule, size_t worker
    ) noexcept nogil:
        cdef Workspace* space = self.workspaces[worker]
        cdef float* gains
        cdef int scan
        for scan in range(<int>FC_N_SCANS):
            if not self.table.tiles[tile].scans >> scan & 1:
                continue
            gains = space.own_gains if sums.edges else space.gains + scan * SCAN_SIZE
            self.kernels.add_gains(
                &sums.c, rule, sums.histogram, <fc_scan>scan, 0, sums.c.n_bins, gains
            )
            if sums.edges:
                self.kernels.add_steps(&sums.c, sums.edges, gains, space.steps + scan * SCAN_SIZE)
                space.has_steps = True

    cdef Choice best_of_pool(self, size_t tile, size_t worker) noexcept nogil:
        cdef Workspace* space = self.workspaces[worker]
        cdef Tile* own = &self.table.tiles[tile]
        cdef int scan
        for scan in range(<int>FC_N_SCANS):
            if space.has_steps and own.scans >> scan & 1:
                self.kernels.climb_steps(
                    &own.c, space.steps + scan * SCAN_SIZE, space.gains + scan * SCAN_SIZE
                )
        space.has_steps = False
        return self.take_best(tile, &own.c, space.gains)

    cdef Choice take_best(
        self, size_t tile, const fc_tile* candidates, float* gains
    ) noexcept nogil:
        """Choose among the gains of the drawn columns, and clear them all."""
        cdef Tile* own = &self.table.tiles[tile]
        cdef Choice choice
        cdef float[FC_TILE_WIDTH] best, places
        cdef float gain
        cdef size_t lane
        cdef int scan
        memset(&choice, 0, sizeof(choice))
        for scan in range(<int>FC_N_SCANS):
            if not own.scans >> scan & 1:
                continue
            self.kernels.take_best(candidates, gains + scan * SCAN_SIZE, best, places)
            for lane in range(own.c.n_columns):
                # A product, since no CPU can predict which columns were drawn.
                gain = best[lane] * (
                    self.is_drawn[own.columns[lane]]
                    & self.table.columns[own.columns[lane]].scans >> scan
                )
                if gain > choice.gain:
                    choice = Choice(gain, tile, lane, <size_t>places[lane], <fc_scan>scan)
        return choice

    cdef size_t place_among(self, const Sums* sums, Choice choice) noexcept nogil:
        """Return the node's own candidate that parts its rows as a choice does."""
        cdef size_t place = sums.c.n_bins - 1
        if not sums.edges:
            return choice.candidate
        while sums.edges[place * FC_TILE_WIDTH + choice.lane] > choice.candidate:
            place -= 1
        return place
