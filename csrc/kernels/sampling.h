/* Shuffling and drawing rows. */
#ifndef FC_SAMPLING_H
#define FC_SAMPLING_H

#include <math.h>
#include <string.h>

#include "random.h"

FC_INLINE void swap_rows(int32_t *rows, size_t i, size_t j)
{
    int32_t row = rows[i];
    rows[i] = rows[j];
    rows[j] = row;
}

/* Fisher and Yates, two swaps to a random word. */
static void shuffle(uint64_t *random, int32_t *rows, size_t n)
{
    uint64_t state = *random;
    for (; n > 1; n -= 2) {
        uint64_t bits = next_random(&state);
        swap_rows(rows, n - 1, below((uint32_t)n, (uint32_t)(bits >> 32), &state));
        swap_rows(rows, n - 2, below((uint32_t)n - 1, (uint32_t)bits, &state));
    }
    *random = state;
}

static void draw_uniform(uint64_t *random, size_t n, int32_t *out, size_t size)
{
    uint64_t state = *random;
    for (size_t i = 0; i < size; i++)
        out[i] = (int32_t)below((uint32_t)n, (uint32_t)(next_random(&state) >> 32), &state);
    *random = state;
}

/* While the table is built, a column's eight bytes hold its row's mass: a whole number,
 * of which FULL_COLUMN fill one column. Whole numbers make the bookkeeping exact. */
#define FULL_COLUMN ((int64_t)1 << 32)

FC_INLINE int64_t get_mass(const fc_alias *column)
{
    int64_t mass;
    memcpy(&mass, column, sizeof mass);
    return mass;
}

FC_INLINE void set_mass(fc_alias *column, int64_t mass) { memcpy(column, &mass, sizeof mass); }

/* Gives each row its mass, and the heaviest row what the rounding leaves over. */
static void share_mass(const double *weights, size_t n, fc_alias *table)
{
    size_t heaviest = 0;
    double largest = 0, even = 0, odd = 0;
    for (size_t i = 0; i < n; i++)
        if (weights[i] > largest) largest = weights[heaviest = i];
    /* Twice this power of 2 brings the largest weight near 1, so the sum cannot overflow. */
    int exponent;
    frexp(largest, &exponent);
    const double half = ldexp(1, -exponent / 2);
    for (size_t i = 0; i + 1 < n; i += 2) {
        even += weights[i] * half * half;
        odd += weights[i + 1] * half * half;
    }
    if (n % 2) even += weights[n - 1] * half * half;

    int64_t left = (int64_t)n * FULL_COLUMN;
    const double scale = (double)left / (even + odd) * half;
    for (size_t i = 0; i < n; i++) {
        int64_t mass = (int64_t)(weights[i] * half * scale);
        if (mass > left) mass = left;
        set_mass(table + i, mass);
        left -= mass;
    }
    set_mass(table + heaviest, get_mass(table + heaviest) + left);
}

/* Vose's method: each light row's column is topped up from a heavy row, which turns light
 * once it has given enough. A row without mass keeps threshold 0 and is nobody's alias. */
static void build_alias(const double *weights, size_t n, fc_alias *table, int32_t *work)
{
    share_mass(weights, n, table);
    size_t n_light = 0, next_heavy = n + 1; /* light rows fill `work` up, heavy ones down */
    for (size_t i = 0; i < n; i++) {
        size_t is_light = get_mass(table + i) < FULL_COLUMN;
        work[n_light] = work[next_heavy - 1] = (int32_t)i;
        n_light += is_light;
        next_heavy -= 1 - is_light;
    }
    /* The masses sum to n columns, so a heavy row is left for as long as a light one is. */
    while (n_light > 0) {
        int32_t light = work[n_light - 1], heavy = work[next_heavy];
        int64_t mass = get_mass(table + light);
        int64_t rest = get_mass(table + heavy) - (FULL_COLUMN - mass);
        size_t turns_light = rest < FULL_COLUMN;
        table[light] = (fc_alias){(uint32_t)mass, heavy};
        set_mass(table + heavy, rest);
        work[n_light - 1] = heavy;
        n_light -= 1 - turns_light;
        next_heavy += turns_light;
    }
    for (; next_heavy <= n; next_heavy++)
        table[work[next_heavy]] = (fc_alias){0, work[next_heavy]};
}

/* Draws columns a chunk ahead of reading them, so that a large table's cache misses
 * overlap. */
static void draw_alias(uint64_t *random, const fc_alias *table, size_t n, int32_t *out,
                       size_t size)
{
    enum { CHUNK = 64 };
    uint32_t coins[CHUNK];
    uint64_t state = *random;
    for (size_t first = 0; first < size; first += CHUNK) {
        size_t count = min_size(CHUNK, size - first);
        int32_t *rows = out + first;
        for (size_t i = 0; i < count; i++) {
            uint64_t bits = next_random(&state);
            rows[i] = (int32_t)below((uint32_t)n, (uint32_t)(bits >> 32), &state);
            coins[i] = (uint32_t)bits;
            prefetch(table + rows[i]);
        }
        for (size_t i = 0; i < count; i++) {
            fc_alias column = table[rows[i]];
            int32_t keeps = -(int32_t)(coins[i] < column.threshold); /* a branch would miss */
            rows[i] = (rows[i] & keeps) | (column.alias & ~keeps);
        }
    }
    *random = state;
}

static const fc_sampling_kernels sampling_kernels = {
    .shuffle = shuffle,
    .draw_uniform = draw_uniform,
    .build_alias = build_alias,
    .draw_alias = draw_alias,
};

#endif
