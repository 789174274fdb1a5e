"""Growing the tests of one boosted tree, a level at a time.

Of two siblings only the one with fewer rows is tallied. The other's histogram is what is
left of their parent's, and takes its place. A node of few rows needs none. In a symmetric
tree the nodes of a level are all offered one test, the best in sum, and a node that would
gain nothing by it stays whole.
"""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memset

from .capi_boosting cimport (
    FC_BLOCK_ROWS,
    FC_FEW_ROWS,
    FC_MAX_LEVELS,
    FC_PRESENT_UP_TO,
    FC_PADDED_ROWS,
    FC_ROWS_AHEAD,
    FC_TILE_WIDTH,
)
from ..dispatch cimport kernels

MAX_DEPTH = FC_MAX_LEVELS

cdef size_t SHARDED_PAIRS = 32  # a wider level would take too much memory in every shard
cdef double CELL_SUM = 1 << 30  # of |g| or h over all rows, which leaves room for rounding
cdef fc_test ALL_RIGHT = fc_test(0, 0, 255)


def count_bytes(Tiles table not None, size_t depth, size_t n_shards, size_t n_workers):
    """Return the memory that a grower's histograms may take."""
    n_tallies = n_workers + table.n_tiles * count_sharded_pairs(depth, n_shards) * n_shards
    n_words = <object>table.histogram_size * count_slots(table, depth)
    # Each worker's search has a histogram too, which is about as large as its tallies.
    return 4 * (n_words + (n_tallies + n_workers) * table.tallies_size)


cdef size_t count_slots(Tiles table, size_t depth) noexcept:
    return min(<size_t>1 << depth - 1, table.n_rows)


cdef size_t count_sharded_pairs(size_t depth, size_t n_shards) noexcept:
    return min(SHARDED_PAIRS, max(<size_t>1 << depth >> 2, <size_t>1)) if n_shards > 1 else 0


@cython.final
cdef class LevelGrower:
    """Grows trees on the rows of positive weight.

    Threads share the rows by blocks and the search by tiles. With several shards they also
    share a tile's tallies, by runs of blocks. Only ``block_rows`` affects the trees.
    """

    def __cinit__(
        self,
        Tiles table not None,
        WorkerPool pool not None,
        *,
        size_t depth,
        bint is_symmetric,
        double l2,
        double subsample,
        size_t n_drawn,
        size_t n_drawn_tiles,
        size_t block_rows,
        size_t n_shards,
    ):
        if not 1 <= depth <= FC_MAX_LEVELS:
            raise ValueError(f"The depth must be from 1 to {MAX_DEPTH}.")
        if not 0 < block_rows <= FC_BLOCK_ROWS or block_rows % FC_PADDED_ROWS:
            raise ValueError(f"A block cannot have {block_rows} rows.")
        if not (l2 >= 0 and 0 < subsample <= 1 and 0 < n_drawn <= table.n_columns and n_shards):
            raise ValueError("The penalty, or a share of the rows or columns, is out of range.")
        self.kernels, self.table, self.pool = kernels().boosting, table, pool
        self.depth, self.is_symmetric, self.l2 = depth, is_symmetric, l2
        self.share = max(1, round(subsample * 65536))
        self.search = SplitSearch(table, n_drawn_tiles, n_drawn, pool.n_workers)
        self.block_rows, self.n_blocks = block_rows, (table.n_rows - 1) // block_rows + 1
        self.n_shards = min(n_shards, self.n_blocks)
        self.allocate()

    cdef void allocate(self) except *:
        cdef Memory memory = Memory()
        cdef Tiles table = self.table
        cdef size_t tile, n_leaves = <size_t>1 << self.depth, n_workers = self.pool.n_workers
        cdef size_t n_padded = table.weights.shape[0], tallies_bytes = 4 * table.tallies_size
        self.memory = memory
        self.nodes = <Node*>memory.zeros(2 * n_leaves, sizeof(Node))
        self.cells = <int32_t*>memory.zeros(n_padded, 4 * table.cell_size)
        self.lists = <uint16_t*>memory.zeros(n_padded + FC_ROWS_AHEAD, 2)
        self.spans = <Span*>memory.zeros(self.n_blocks * n_leaves, sizeof(Span))
        self.histograms = <int32_t**>memory.zeros(table.n_tiles, sizeof(int32_t*))
        for tile in range(table.n_tiles):
            self.histograms[tile] = <int32_t*>memory.zeros(
                count_slots(table, self.depth), 4 * table.tiles[tile].histogram_size
            )
        self.shard_tallies = <int32_t*>memory.zeros(
            table.n_tiles * count_sharded_pairs(self.depth, self.n_shards) * self.n_shards,
            tallies_bytes,
        )
        self.choices = <Choice*>memory.zeros(table.n_tiles * n_leaves // 2, sizeof(Choice))
        self.few_rows = <uint32_t*>memory.zeros(n_leaves * FC_FEW_ROWS, 4)
        self.tallies = <int32_t*>memory.zeros(n_workers, tallies_bytes)
        self.spare = <uint16_t*>memory.zeros(n_workers * self.block_rows, 2)

    cdef void grow(
        self, const fc_boosting_rows* blocks, double gradient_sum, double hessian_sum,
        uint64_t seed, fc_test* tests, float* gains,
    ) noexcept nogil:
        """Fill a tree's tests and their gains, which start at 0. The sums must be finite.

        If the pool is abandoned, this ends soon, and the tree must not be used.
        """
        cdef size_t level, node, place
        cdef Choice choice
        self.blocks, self.random = blocks, seed
        self.gradient_scale = CELL_SUM / max(gradient_sum, 1e-28)  # which a float can hold
        self.hessian_scale = CELL_SUM / max(hessian_sum, 1e-28)
        self.plant()
        for level in range(self.depth):
            self.level_start = <size_t>ROOT << level
            self.search.draw_columns(&self.random)
            self.search_level()
            if self.pool.is_abandoned():
                return
            for node in range(self.level_start, 2 * self.level_start):
                place = level if self.is_symmetric else node - ROOT
                if node == self.level_start or not self.is_symmetric:
                    choice = self.best_choice(node - self.level_start)
                    tests[place] = self.test_of(choice)
                gains[place] += <float>self.split(node, choice)
            if level + 1 < self.depth:
                self.pool.run(partition_block, <void*>self, self.n_blocks)
                if self.pool.is_abandoned():
                    return
                for node in range(self.level_start, 2 * self.level_start):
                    self.open_children(node)

    cdef void plant(self) noexcept nogil:
        """Begin a tree, with all its rows in the root."""
        cdef Node* root = &self.nodes[ROOT]
        self.pool.run(list_block, <void*>self, self.n_blocks)
        root.n_rows, root.lower, root.upper = self.count_rows(ROOT), -INFINITY, INFINITY
        root.is_open = root.is_tallied = root.n_rows // 2 >= self.table.min_rows
        self.n_slots = 1
        self.list_if_few(ROOT)
        self.search.draw_tiles(&self.random)

    cdef void list_rows(self, size_t block) noexcept nogil:
        cdef const fc_boosting_rows* rows = &self.blocks[block]
        cdef size_t first = block * self.block_rows, size = self.table.cell_size
        self.kernels.quantize(
            rows, <float>self.gradient_scale, <float>self.hessian_scale, size,
            self.cells + first * size,
        )
        self.span_of(block, ROOT).n_rows = <uint32_t>self.kernels.sample(
            rows.weights, rows.n_rows, self.share,
            self.random + (block + 1) * 0xD1B54A32D192ED03ULL, self.lists + first,
        )

    cdef void list_if_few(self, size_t node) noexcept nogil:
        """Gather a node's rows from all the blocks, if some tile may search it by them."""
        cdef uint32_t* rows = self.few_rows + node * FC_FEW_ROWS
        cdef size_t block, first, i
        cdef Span* span
        if not self.nodes[node].is_open or self.nodes[node].n_rows > FC_FEW_ROWS:
            return
        for block in range(self.n_blocks):
            span, first = self.span_of(block, node), block * self.block_rows
            for i in range(span.n_rows):
                rows[i] = <uint32_t>(first + self.lists[first + span.start + i])
            rows += span.n_rows

    cdef void search_level(self) noexcept nogil:
        """Fill in each drawn tile's choices."""
        cdef size_t n_tiles = self.search.n_drawn_tiles
        self.is_sharded = self.n_shards > 1 and self.level_start <= 2 * SHARDED_PAIRS
        if self.is_sharded:
            self.pool.run(tally_shard, <void*>self, self.n_shards * n_tiles)
        self.pool.run(search_tile, <void*>self, n_tiles)

    cdef void tally_shard(self, size_t shard, size_t tile) noexcept nogil:
        """Go block by block, so that all the nodes find a block's rows in the cache."""
        cdef size_t block, node, own = shard * self.table.tallies_size
        for block in range(
            shard * self.n_blocks // self.n_shards, (shard + 1) * self.n_blocks // self.n_shards
        ):
            for node in range(self.level_start, 2 * self.level_start):
                if self.is_tallied(tile, node):
                    self.tally(tile, block, node, self.shard_tallies_of(tile, node) + own)

    cdef void tally(self, size_t tile, size_t block, size_t node, int32_t* tallies) noexcept nogil:
        cdef Span* span = self.span_of(block, node)
        cdef size_t first = block * self.block_rows
        if self.pool.is_abandoned():
            return
        c = self.table.tiles[tile].c
        c.bins += first * c.n_columns
        self.kernels.tally(
            &c, self.cells + first * c.cell_size, self.lists + first + span.start, span.n_rows,
            tallies,
        )

    cdef void search_tile(self, size_t drawn, size_t worker) noexcept nogil:
        """Search each pair of siblings as soon as it has histograms, which are then at hand."""
        cdef Choice* choices = self.choices + (drawn << self.depth - 1)
        cdef size_t node, place, tile = self.search.tiles[drawn]
        cdef fc_gain_rule rule
        cdef Sums sums
        for node in range(self.level_start, 2 * self.level_start):
            if self.pool.is_abandoned():
                return
            if node == ROOT or node % 2 == 0:
                self.build_histograms(tile, node, worker)
                self.build_histograms(tile, node ^ 1, worker)
            place = node - self.level_start
            choices[place].gain = 0
            if not self.nodes[node].is_open:
                continue
            sums, rule = self.sums_of(tile, node, worker), self.rule_of(tile, node)
            if self.is_symmetric:
                self.search.pool_gains(tile, &sums, &rule, worker)
            else:
                choices[place] = self.search.best_of_node(tile, &sums, &rule, worker)
        if self.is_symmetric:
            choices[0] = self.search.best_of_pool(tile, worker)

    cdef void build_histograms(self, size_t tile, size_t node, size_t worker) noexcept nogil:
        """If a node is the one that is tallied, make its histogram and its sibling's."""
        if not self.is_tallied(tile, node):
            return
        cdef int32_t* own = self.histogram_of(tile, node)
        cdef int32_t* parent = NULL if node == ROOT else self.histogram_of(tile, node ^ 1)
        if self.is_sharded:
            self.kernels.cumulate(
                &self.table.tiles[tile].c, self.shard_tallies_of(tile, node), self.n_shards,
                self.table.tallies_size, own, parent,
            )
        else:
            self.make_histogram(tile, node, worker, own, parent)

    cdef void make_histogram(
        self, size_t tile, size_t node, size_t worker, int32_t* histogram, int32_t* parent
    ) noexcept nogil:
        cdef int32_t* tallies = self.tallies + worker * self.table.tallies_size
        cdef size_t block
        for block in range(self.n_blocks):
            self.tally(tile, block, node, tallies)
        self.kernels.cumulate(&self.table.tiles[tile].c, tallies, 1, 0, histogram, parent)

    cdef bint is_tallied(self, size_t tile, size_t node) noexcept nogil:
        """Tell whether a node is tallied, which takes a sibling that keeps a histogram."""
        cdef size_t larger = node if node == ROOT else node ^ 1
        return self.nodes[node].is_tallied and (
            self.nodes[larger].n_rows > self.table.tiles[tile].fresh_rows
        )

    cdef Sums sums_of(self, size_t tile, size_t node, size_t worker) noexcept nogil:
        cdef size_t n_rows = self.nodes[node].n_rows
        cdef int32_t* fresh = self.search.workspaces[worker].histogram
        cdef Sums sums
        if n_rows <= self.table.tiles[tile].few_rows:
            return self.search.sum_few_rows(
                tile, self.cells, self.few_rows + node * FC_FEW_ROWS, n_rows, worker
            )
        sums.c, sums.histogram = self.table.tiles[tile].c, self.histogram_of(tile, node)
        sums.edges = NULL
        if n_rows <= self.table.tiles[tile].fresh_rows:
            sums.histogram = fresh
            self.make_histogram(tile, node, worker, fresh, NULL)
        return sums

    cdef Choice best_choice(self, size_t place) noexcept nogil:
        cdef Choice best
        cdef size_t drawn
        memset(&best, 0, sizeof(best))
        for drawn in range(self.search.n_drawn_tiles):
            if self.choices[(drawn << self.depth - 1) + place].gain > best.gain:
                best = self.choices[(drawn << self.depth - 1) + place]
        return best

    cdef double split(self, size_t node, Choice choice) noexcept nogil:
        """Split a node if it gains by the choice, and return the gain."""
        cdef Node* own = &self.nodes[node]
        cdef float[FC_TILE_WIDTH] gains
        cdef fc_gain_rule rule
        cdef fc_test test = self.test_of(choice)
        cdef Sums sums
        memset(gains, 0, sizeof(gains))
        if own.is_open and choice.gain > 0:
            sums, rule = self.sums_of(choice.tile, node, 0), self.rule_of(choice.tile, node)
            choice.candidate = self.search.place_among(&sums, choice)
            self.kernels.add_gains(
                &sums.c, &rule, sums.histogram, choice.scan, choice.candidate,
                choice.candidate + 1, gains,
            )
        own.is_split = gains[choice.lane] > 0
        own.test = test if own.is_split else ALL_RIGHT
        if self.table.is_constrained:
            self.bound_children(node, &sums, choice)
        return gains[choice.lane] * self.hessian_scale / self.gradient_scale / self.gradient_scale

    cdef void bound_children(self, size_t node, const Sums* sums, Choice choice) noexcept nogil:
        """Keep the sides of a monotone split on their own sides of its midpoint."""
        cdef Node* own = &self.nodes[node]
        cdef Node* children = &self.nodes[2 * node]
        children[0].lower = children[1].lower = own.lower
        children[0].upper = children[1].upper = own.upper
        if not own.is_split or self.table.columns[own.test.column].sign == 0:
            return
        cdef size_t word, step = self.table.cell_size * FC_TILE_WIDTH
        cdef const int32_t* words = sums.histogram + choice.lane
        cdef double[2] left, right  # (H, G)
        for word in range(2):
            left[word] = words[(choice.candidate + 1) * step]
            left[word] -= words[step] if choice.scan == FC_PRESENT_UP_TO else 0
            right[word] = words[sums.c.n_bins * step] - left[word]
            words += FC_TILE_WIDTH
        cdef double l2 = self.rule_of(choice.tile, node).l2
        cdef double middle = clip(-left[1] / (left[0] + l2), own.lower, own.upper) / 2
        middle += clip(-right[1] / (right[0] + l2), own.lower, own.upper) / 2
        cdef size_t higher = self.table.columns[own.test.column].sign > 0
        children[higher].lower = children[1 - higher].upper = <float>middle

    cdef void partition(self, size_t block, size_t worker) noexcept nogil:
        cdef size_t node, first = block * self.block_rows
        cdef uint32_t n_left
        cdef Span span
        cdef fc_test test
        for node in range(self.level_start, 2 * self.level_start):
            span, test, n_left = self.span_of(block, node)[0], self.nodes[node].test, 0
            if self.nodes[node].is_split:
                n_left = <uint32_t>self.kernels.partition(
                    test, &self.table.codes[test.column, first], self.lists + first + span.start,
                    span.n_rows, self.spare + worker * self.block_rows,
                )
            self.span_of(block, 2 * node)[0] = Span(span.start, n_left)
            self.span_of(block, 2 * node + 1)[0] = Span(span.start + n_left, span.n_rows - n_left)

    cdef void open_children(self, size_t node) noexcept nogil:
        """Decide which children are searched, and how they come by their histograms."""
        cdef Node* own = &self.nodes[node]
        cdef Node* children = &self.nodes[2 * node]
        cdef bint goes_on = own.is_split or own.is_open and self.is_symmetric
        cdef size_t side
        children[0].n_rows = self.count_rows(2 * node)
        children[1].n_rows = own.n_rows - children[0].n_rows
        for side in range(2):
            children[side].slot, children[side].is_tallied = own.slot, False
            children[side].is_open = goes_on and children[side].n_rows // 2 >= self.table.min_rows
            self.list_if_few(2 * node + side)
        side = children[1].n_rows < children[0].n_rows
        if children[side].n_rows > 0 and children[1 - side].is_open:
            children[side].slot, children[side].is_tallied = self.n_slots, True
            self.n_slots += 1

    cdef fc_test test_of(self, Choice choice) noexcept nogil:
        if choice.gain == 0:
            return ALL_RIGHT
        return self.table.test_of(
            self.table.tiles[choice.tile].columns[choice.lane], choice.scan, <int>choice.candidate
        )

    cdef fc_gain_rule rule_of(self, size_t tile, size_t node) noexcept nogil:
        # Within these limits no gain is 0 / 0, and none overflows.
        cdef float l2 = <float>clip(self.l2 * self.hessian_scale, 1e-3, 1e18)
        cdef size_t word = self.table.count_word
        cdef float min_count = 1  # which is also the least curvature of a row
        if self.table.min_rows > 1:  # half a row less, to be safe from rounding
            min_count = <float>(self.table.min_rows - 0.5) * self.cells[
                self.table.first_row * self.table.cell_size + word
            ]
        cdef const float* signs = NULL
        if self.table.is_constrained:
            signs = self.table.tiles[tile].signs
        return fc_gain_rule(
            self.table.n_outputs, l2, word, min_count, signs, self.nodes[node].lower,
            self.nodes[node].upper,
        )

    cdef int32_t* histogram_of(self, size_t tile, size_t node) noexcept nogil:
        return self.histograms[tile] + self.nodes[node].slot * self.table.tiles[tile].histogram_size

    cdef int32_t* shard_tallies_of(self, size_t tile, size_t node) noexcept nogil:
        cdef size_t place = (node - self.level_start) // 2 * self.table.n_tiles + tile
        return self.shard_tallies + place * self.n_shards * self.table.tallies_size

    cdef Span* span_of(self, size_t block, size_t node) noexcept nogil:
        return &self.spans[(block << self.depth) + node]

    cdef size_t count_rows(self, size_t node) noexcept nogil:
        cdef size_t block, n_rows = 0
        for block in range(self.n_blocks):
            n_rows += self.span_of(block, node).n_rows
        return n_rows


# The worker pool's tasks.

cdef void list_block(void* grower, size_t block, size_t worker) noexcept nogil:
    (<LevelGrower>grower).list_rows(block)


cdef void tally_shard(void* grower, size_t task, size_t worker) noexcept nogil:
    cdef size_t n_tiles = (<LevelGrower>grower).search.n_drawn_tiles
    cdef size_t tile = (<LevelGrower>grower).search.tiles[task % n_tiles]
    (<LevelGrower>grower).tally_shard(task // n_tiles, tile)


cdef void search_tile(void* grower, size_t drawn, size_t worker) noexcept nogil:
    (<LevelGrower>grower).search_tile(drawn, worker)


cdef void partition_block(void* grower, size_t block, size_t worker) noexcept nogil:
    (<LevelGrower>grower).partition(block, worker)
