/* A span of compact rows, gathered for the first layer.
 *
 * That layer has its units in the lanes, and takes several blocks of rows at once, since each
 * span costs a pass over all the bins. */
#ifndef FC_SPAN_H
#define FC_SPAN_H

#include "../block.h"

#define SPAN_BLOCKS 4
#define ROWS_AHEAD 8

typedef struct {
    size_t n_rows, most_rows;
    size_t plain_step, picks_step, column_step, sums_step;
    float *plain;     /* rows x plain entries */
    float *picks;     /* rows x (places and codes) */
    float *fractions; /* (places and codes) x rows */
    int32_t *entries; /* laid out alike: the entry that a row picks, from its column's first */
    float *sums;      /* rows x units: the net inputs, and later the deltas */
    float *plain_table, *table; /* of the plain entries, and a slice of some columns' */
    int32_t *heads, *links;     /* a list of rows for each entry of one column */
    size_t size;                /* floats in all */
} span;

/* So much of a table fits into the first cache beside the rows. */
#define GROUP_FLOATS 5120
/* The most vectors of units in a slice, whose sums stay in registers. */
#define SLICE TILE_ROWS

FC_INLINE size_t count_plain(const fc_lookup *l) { return l->n_values + l->n_jumps + 1; }

FC_INLINE int is_category(const fc_lookup *l, const fc_lookup_column *column)
{
    return column->column >= l->rows.n_places;
}

/* Floats from one row of net inputs to the next. See row_block for the odd number of lines. */
FC_INLINE size_t sums_step(const fc_network *net)
{
    return net->is_turned ? round_up(net->layers->n_outputs, 16) | 16 : 1;
}

static span lay_out_span(const fc_network *net, const fc_lookup *l, float *memory, size_t rows)
{
    const size_t n_picks = l->rows.n_places + l->rows.n_codes;
    size_t most_entries = 0;
    for (size_t c = 0; c < l->n_columns; c++)
        most_entries = max_size(most_entries, l->columns[c].size + 2);
    span s = {
        .most_rows = rows,
        .plain_step = round_up(count_plain(l) + VF_LANES, 16) | 16, /* jumps start anywhere */
        .picks_step = round_up(n_picks, VF_LANES),
        .column_step = rows | 16,
        .sums_step = sums_step(net),
    };
    s.plain = carve(memory, &s.size, rows * s.plain_step);
    s.picks = carve(memory, &s.size, 16 * s.picks_step);
    s.fractions = carve(memory, &s.size, n_picks * s.column_step);
    s.entries = (int32_t *)carve(memory, &s.size, n_picks * s.column_step);
    s.sums = carve(memory, &s.size, rows * s.sums_step);
    s.plain_table = carve(memory, &s.size, count_plain(l) * s.sums_step);
    s.table = carve(memory, &s.size, max_size(GROUP_FLOATS, most_entries * SLICE * VF_LANES));
    s.heads = (int32_t *)carve(memory, &s.size, most_entries);
    s.links = (int32_t *)carve(memory, &s.size, rows);
    return s;
}

/* A span in the memory that follows a block. Only full blocks come several to a span. */
static span span_after(const fc_network *net, const fc_lookup *l, const block *b, fc_work work)
{
    size_t rows = work.block_rows * (work.block_rows < 128 ? 1 : SPAN_BLOCKS);
    return lay_out_span(net, l, work.memory ? work.memory + b->size : NULL, rows);
}

FC_INLINE void prefetch_bytes(const void *first, size_t row, size_t row_bytes)
{
    const char *from = (const char *)first + row * row_bytes;
    for (size_t at = 0; at < min_size(row_bytes, 1024); at += 64) prefetch(from + at);
    if (row_bytes) prefetch(from + row_bytes - 1);
}

FC_INLINE void prefetch_compact_row(const fc_compact_rows *r, size_t row)
{
    prefetch_bytes(r->values, row, r->n_values * sizeof(float));
    prefetch_bytes(r->places, row, r->n_places * (r->place_unit ? 2 : 4));
    prefetch_bytes(r->codes, row, r->n_codes * 2);
}

/* `to` has room for whole vectors. */
FC_INLINE void copy_floats(const float *from, size_t n, float *to)
{
    size_t j = 0;
    for (; j + VF_LANES <= n; j += VF_LANES) vf_store(to + j, vf_load(from + j));
    if (j < n) vf_store(to + j, vf_load_first(from + j, n - j));
}

FC_INLINE void gather_plain(const fc_lookup *l, size_t row, float *restrict to)
{
    const float *values = l->rows.values + row * l->rows.n_values;
    const size_t n = l->n_values + l->n_jumps;
    copy_floats(values, l->n_leading, to);
    for (size_t j = l->n_leading; j < n; j++) to[j] = values[l->value_columns[j]];
    to[n] = 1;
}

/* Replaces the values that the jumps read by the jumps. */
static void take_jumps(const fc_lookup *l, const span *s)
{
    for (size_t j = 0; j < l->n_jumps; j += VF_LANES) {
        const size_t n = min_size(VF_LANES, l->n_jumps - j);
        const vf thresholds = vf_load_first(l->thresholds + j, n), used = vf_set((float)(int)n);
        const vf below = vf_load_first(l->below + j, n), above = vf_load_first(l->above + j, n);
        float *x = s->plain + l->n_values + j;
        for (size_t i = 0; i < s->n_rows; i++, x += s->plain_step) {
            const vf value = vf_load(x), jump = vf_if_greater(value, thresholds, above, below);
            vf_store(x, vf_if_greater(used, vf_count(), jump, value));
        }
    }
}

FC_INLINE void gather_picks(const fc_compact_rows *r, size_t row, float *restrict to)
{
    if (r->place_unit) {
        const uint16_t *places = (const uint16_t *)r->places + row * r->n_places;
        for (size_t j = 0; j < r->n_places; j++) to[j] = (float)places[j] * r->place_unit;
    } else {
        copy_floats((const float *)r->places + row * r->n_places, r->n_places, to);
    }
    const uint16_t *codes = r->codes + row * r->n_codes;
    for (size_t j = 0; j < r->n_codes; j++) to[r->n_places + j] = codes[j];
}

/* Splits a column's places, or its codes, into entries and fractions. */
static void split_picks(const fc_lookup *l, const fc_lookup_column *column, const span *s)
{
    float *fractions = s->fractions + column->column * s->column_step;
    int32_t *entries = s->entries + column->column * s->column_step;
    const vf size = vf_set((float)column->size), blank = vf_set((float)column->blank);
    for (size_t i = 0; i < s->n_rows; i += VF_LANES) {
        const vf pick = vf_load(fractions + i);
        const vf place = vf_if_greater(pick, vf_zero(), vf_min(size, pick), vf_zero());
        if (is_category(l, column)) {
            const vf last = vf_add(size, vf_set(1));
            vi_store(entries + i, vi_round(vf_if_equal(pick, blank, last, place)));
        } else { /* a whole place may end one bin or start the next */
            const vi bin = vi_round(vf_sub(place, vf_set(0.5f)));
            vi_store(entries + i, bin);
            vf_store(fractions + i, vf_sub(place, vi_to_floats(bin)));
        }
    }
}

static void gather_span(const fc_lookup *shared, row_range rows, span *s)
{
    const fc_lookup l = *shared; /* a copy that the stores below cannot alias */
    s->n_rows = rows.n;
    for (size_t first = 0; first < rows.n; first += VF_LANES) {
        const size_t n = min_size(VF_LANES, rows.n - first);
        for (size_t i = first; i < first + n; i++) {
            if (rows.list && i + ROWS_AHEAD < rows.n)
                prefetch_compact_row(&l.rows, row_at(rows, i + ROWS_AHEAD));
            gather_plain(&l, row_at(rows, i), s->plain + i * s->plain_step);
            gather_picks(&l.rows, row_at(rows, i), s->picks + (i - first) * s->picks_step);
        }
        transpose(s->picks, s->picks_step, n, l.rows.n_places + l.rows.n_codes,
                  s->fractions + first, s->column_step);
    }
    take_jumps(&l, s);
    for (size_t c = 0; c < l.n_columns; c++) split_picks(&l, l.columns + c, s);
}

/* Some vectors of the first layer's units. */
typedef struct {
    size_t first, vectors;
} slice;

/* The slice after `last`, or one without vectors. They are of nearly equal width. */
FC_INLINE slice next_slice(const fc_network *net, slice last)
{
    const size_t first = last.first + last.vectors * VF_LANES;
    const size_t left = (net->layers->stride - first) / VF_LANES, n = (left + SLICE - 1) / SLICE;
    return (slice){first, n ? (left + n - 1) / n : 0};
}

#define EACH_SLICE(part) \
    for (slice part = next_slice(net, (slice){0, 0}); part.vectors; part = next_slice(net, part))
#define EACH_VECTOR UNROLLED for (size_t j = 0; j < vectors; j++)

/* Runs CALL(n) with a slice's number of vectors as a constant. */
#define WITH_VECTORS(n, CALL)                     \
    switch (n) {                                  \
    case 1: CALL(1); break;                       \
    case 2: CALL(2); break;                       \
    case 3: CALL(3); break;                       \
    case 4: CALL(4); break;                       \
    case 5: CALL(5); break;                       \
    case 6: CALL(6); break;                       \
    case 7: CALL((SLICE < 7 ? SLICE : 7)); break; \
    default: CALL(SLICE); break;                  \
    }

#endif
