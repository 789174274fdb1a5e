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

/* The bits of doubles from 0 up are in the order of their values, and integers vectorise. */
static double largest_weight(const double *weights, size_t n)
{
    const uint64_t minus_zero = (uint64_t)1 << 63, infinity = (uint64_t)0x7FF << 52;
    uint64_t top = 0;
    for (size_t i = 0; i < n; i++) {
        uint64_t bits;
        memcpy(&bits, weights + i, sizeof bits);
        bits = bits == minus_zero ? 0 : bits;
        top = bits > top ? bits : top;
    }
    double largest;
    memcpy(&largest, &top, sizeof largest);
    return top < infinity ? largest : -1;
}

/* Gives each row its mass, and the heaviest row what the rounding leaves over. */
static void share_mass(const double *weights, size_t n, double largest, fc_alias *table)
{
    size_t heaviest = 0;
    double even = 0, odd = 0;
    while (heaviest + 1 < n && weights[heaviest] != largest) heaviest++;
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
        const int64_t mass = (int64_t)(weights[i] * half * scale);
        set_mass(table + i, mass);
        left -= mass;
    }
    for (size_t i = n; left < 0;) { /* the last rows give back what the rounding overdrew */
        const int64_t mass = get_mass(table + --i), kept = mass + left > 0 ? mass + left : 0;
        set_mass(table + i, kept);
        left += mass - kept;
    }
    set_mass(table + heaviest, get_mass(table + heaviest) + left);
}

/* Vose's method: each light row's column is topped up from a heavy row, which turns light
 * once it has given enough. A row without mass keeps threshold 0 and is nobody's alias. */
static void build_alias(const double *weights, size_t n, double largest, fc_alias *table,
                        int32_t *work)
{
    share_mass(weights, n, largest, table);
    size_t n_light = 0, next_heavy = n + 1; /* light rows fill `work` up, heavy ones down */
    for (size_t i = 0; i < n; i++) {
        size_t is_light = get_mass(table + i) < FULL_COLUMN;
        work[n_light] = work[next_heavy - 1] = (int32_t)i;
        n_light += is_light;
        next_heavy -= 1 - is_light;
    }
    /* The masses sum to n columns, so a heavy row is left for as long as a light one is. */
    int32_t heavy = work[next_heavy];
    int64_t rest = get_mass(table + heavy);
    while (n_light > 0) {
        const int32_t light = work[--n_light];
        const int64_t mass = get_mass(table + light);
        table[light] = (fc_alias){(uint32_t)mass, heavy};
        for (rest -= FULL_COLUMN - mass; rest < FULL_COLUMN;) {
            const int32_t next = work[++next_heavy];
            table[heavy] = (fc_alias){(uint32_t)rest, next};
            rest += get_mass(table + next) - FULL_COLUMN;
            heavy = next;
        }
    }
    for (; next_heavy <= n; next_heavy++)
        table[work[next_heavy]] = (fc_alias){0, work[next_heavy]};
}

#define CACHED_ALIASES (1 << 15) /* which fit in the second-level cache */

/* Draws a column and a coin for each of `count` rows. `below` very rarely draws again, so a loop
 * that leaves that out, and can vectorise, goes first. */
FC_INLINE void draw_columns(uint64_t *state, uint32_t n, int32_t *columns, uint32_t *coins,
                            size_t count)
{
    uint64_t hasty = *state;
    uint32_t is_doubtful = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t bits = next_random(&hasty), scaled = (bits >> 32) * n;
        columns[i] = (int32_t)(scaled >> 32);
        coins[i] = (uint32_t)bits;
        is_doubtful |= (uint32_t)scaled < n;
    }
    if (!is_doubtful) {
        *state = hasty;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const uint64_t bits = next_random(state);
        columns[i] = (int32_t)below(n, (uint32_t)(bits >> 32), state);
        coins[i] = (uint32_t)bits;
    }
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
        draw_columns(&state, (uint32_t)n, rows, coins, count);
        if (n > CACHED_ALIASES)
            for (size_t i = 0; i < count; i++) prefetch(table + rows[i]);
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
    .largest_weight = largest_weight,
    .build_alias = build_alias,
    .draw_alias = draw_alias,
};

#endif
