/* The register-tiled matrix product and the transpose, in float32. */
#ifndef FC_MATRIX_H
#define FC_MATRIX_H

#include "elementary.h"

/* 6 x 2 sums, 2 vectors of B and one number of A fill 15 of 16 registers. A back end
 * with more may ask for 8 x 3. */
#ifndef TILE_ROWS
#define TILE_ROWS 6
#define TILE_VECTORS 2
#endif
#define PANEL 256

/* C = (start + A B) * factor, with A (m x k), B (k x n) and n in whole vectors.
 *
 * A is read a number at a time, so it may have any layout. Each element of C is one chain
 * of multiply-adds in the order of k, so its bits do not depend on the tile it is in. */
typedef struct {
    size_t m, n, k;
    const float *a;
    size_t a_row_step, a_column_step;
    const float *b;
    size_t b_step;
    float *c;
    size_t c_step;
    const float *row_start; /* one number for each row of C, or NULL */
    const float *start;     /* laid out as C, or NULL */
    const float *factor;    /* laid out as C, or NULL */
    const float *gate;      /* laid out as C, or NULL: C is 0 wherever this is not above 0 */
    int rectify;            /* finish with max(0, .) */
    /* Left at 0. GCC would hold a constant in a register all through the tile's loop, and
     * spill a sum to make room, which halves the speed. */
    float zero;
} product;

FC_INLINE void multiply_tile(const product *p, size_t row, size_t column, const size_t rows,
                             const size_t vectors)
{
    vf sum[TILE_ROWS][TILE_VECTORS];
    const size_t c_step = p->c_step, corner = row * c_step + column;
#define EACH_SUM \
    UNROLLED for (size_t i = 0; i < rows; i++) UNROLLED for (size_t j = 0; j < vectors; j++)
#define PLACE (corner + i * c_step + j * VF_LANES)
    if (p->row_start) {
        EACH_SUM sum[i][j] = vf_set(p->row_start[row + i]);
    } else if (p->start) {
        EACH_SUM sum[i][j] = vf_load(p->start + PLACE);
    } else {
        EACH_SUM sum[i][j] = vf_zero();
    }

    const size_t a_row_step = p->a_row_step, a_column_step = p->a_column_step;
    const size_t b_step = p->b_step;
    const float *a = p->a + row * a_row_step, *b = p->b + column;
    for (size_t k = p->k; k > 0; k--, a += a_column_step, b += b_step) {
        EACH_SUM sum[i][j] =
            vf_fma(vf_set(a[i * a_row_step]), vf_load(b + j * VF_LANES), sum[i][j]);
    }

    if (p->factor) { EACH_SUM sum[i][j] = vf_mul(sum[i][j], vf_load(p->factor + PLACE)); }
    const vf zero = vf_set(p->zero);
    if (p->gate) {
        EACH_SUM sum[i][j] = vf_if_greater(vf_load(p->gate + PLACE), zero, sum[i][j], zero);
    }
    if (p->rectify) { EACH_SUM sum[i][j] = vf_max(zero, sum[i][j]); }
    float *c = p->c;
    EACH_SUM vf_store(c + PLACE, sum[i][j]);
#undef PLACE
#undef EACH_SUM
}

FC_INLINE void multiply_band(const product *p, size_t row, const size_t rows)
{
    size_t column = 0, left = p->n / VF_LANES;
    /* One vector alone has few sums in flight, so four go as two and two. */
    for (; TILE_VECTORS == 3 && (left == 3 || left > 4); left -= 3, column += 3 * VF_LANES)
        multiply_tile(p, row, column, rows, TILE_VECTORS);
    for (; left >= 2; left -= 2, column += 2 * VF_LANES) multiply_tile(p, row, column, rows, 2);
    if (left == 1) multiply_tile(p, row, column, rows, 1);
}

/* Bands are of nearly equal height: a last band of one or two rows would have too few
 * sums in flight to cover the latency of a multiply-add. */
FC_NOINLINE void multiply_bands(const product *p)
{
    size_t bands = (p->m + TILE_ROWS - 1) / TILE_ROWS;
    size_t height = p->m / bands, taller = p->m % bands;
    for (size_t band = 0, row = 0; band < bands; band++) {
        size_t rows = height + (band < taller);
        switch (rows) {
        case 1: multiply_band(p, row, 1); break;
        case 2: multiply_band(p, row, 2); break;
        case 3: multiply_band(p, row, 3); break;
        case 4: multiply_band(p, row, 4); break;
        case 5: multiply_band(p, row, 5); break;
#if TILE_ROWS == 8
        case 6: multiply_band(p, row, 6); break;
        case 7: multiply_band(p, row, 7); break;
#endif
        default: multiply_band(p, row, TILE_ROWS); break;
        }
        row += rows;
    }
}

/* Every band reads all of B, so a large B goes in panels that stay in the second-level
 * cache. The sums wait in C from one run of k to the next, which does not change them. */
FC_NOINLINE void multiply_panels(const product *p)
{
    const size_t most_k = p->factor ? p->k : PANEL; /* the factor may itself be in C */
    for (size_t column = 0; column < p->n; column += PANEL)
        for (size_t k = 0; k < p->k; k += most_k) {
            product part = *p;
            part.n = min_size(PANEL, p->n - column);
            part.k = min_size(most_k, p->k - k);
            part.a += k * p->a_column_step;
            part.b += k * p->b_step + column;
            part.c += column;
            part.row_start = k ? NULL : p->row_start;
            part.start = k ? part.c : p->start ? p->start + column : NULL;
            part.factor = p->factor ? p->factor + column : NULL;
            const int is_last = k + part.k == p->k;
            part.gate = is_last && p->gate ? p->gate + column : NULL;
            part.rectify = is_last && p->rectify;
            multiply_bands(&part);
        }
}

FC_INLINE void multiply(const product *p)
{
    if (p->n * p->k > PANEL * PANEL / 2 && max_size(p->n, p->k) > PANEL)
        multiply_panels(p);
    else
        multiply_bands(p);
}

FC_INLINE void transpose_tile(const float *from, size_t from_step, size_t rows, size_t columns,
                              float *to, size_t to_step)
{
    vf tile[VF_LANES];
    UNROLLED for (size_t i = 0; i < VF_LANES; i++)
        tile[i] = i < rows ? vf_load(from + i * from_step) : vf_zero();
    vf_transpose(tile);
    UNROLLED for (size_t j = 0; j < VF_LANES; j++)
        if (j < columns) vf_store(to + j * to_step, tile[j]);
}

/* to (columns x rows) = from (rows x columns). Both have room for rows of whole vectors,
 * and `to` gets zeros in that padding. */
FC_INLINE void transpose(const float *from, size_t from_step, size_t rows, size_t columns,
                         float *to, size_t to_step)
{
    for (size_t i = 0; i < rows; i += VF_LANES)
        for (size_t j = 0; j < columns; j += VF_LANES) {
            const float *source = from + i * from_step + j;
            float *target = to + j * to_step + i;
            if (i + VF_LANES <= rows && j + VF_LANES <= columns)
                transpose_tile(source, from_step, VF_LANES, VF_LANES, target, to_step);
            else
                transpose_tile(source, from_step, rows - i, columns - j, target, to_step);
        }
}

#endif
