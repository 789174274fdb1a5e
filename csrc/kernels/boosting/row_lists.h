/* The lists of a block's rows that a tree is grown on. No branch depends on a row. */
#ifndef FC_BOOSTING_ROW_LISTS_H
#define FC_BOOSTING_ROW_LISTS_H

#include <string.h>

#include "../random.h"

static size_t sample_row_list(const float *weights, size_t n, uint32_t share, uint64_t seed,
                              uint16_t *rows)
{
    size_t n_listed = 0;
    for (size_t first = 0; first < n; first += 4) {
        uint64_t bits = next_random(&seed);
        UNROLLED for (size_t j = 0; j < 4; j++, bits >>= 16) {
            rows[n_listed] = (uint16_t)(first + j);
            n_listed += (size_t)((weights[first + j] > 0) & ((uint16_t)bits < share));
        }
    }
    return n_listed;
}

/* Codes below `low` wrap around to large ones, so one comparison tests both ends. */
FC_INLINE size_t goes_right(fc_test test, uint8_t code)
{
    return (uint8_t)(code - test.low) <= (uint8_t)(test.high - test.low);
}

static size_t partition_row_list(fc_test test, const uint8_t *column, uint16_t *rows, size_t n,
                                 uint16_t *spare)
{
    size_t n_right = 0;
    for (size_t i = 0; i < n; i++) {
        const uint16_t row = rows[i];
        rows[i - n_right] = spare[n_right] = row;
        n_right += goes_right(test, column[row]);
    }
    memcpy(rows + n - n_right, spare, n_right * sizeof *rows);
    return n - n_right;
}

#endif
