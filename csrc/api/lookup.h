/* Compact rows, and how a first layer reads them by lookup. _base/data/compact_rows.py says what
 * they stand for. */
#ifndef FC_API_LOOKUP_H
#define FC_API_LOOKUP_H

#include <stddef.h>
#include <stdint.h>

/* Three packed matrices. Any place or code is safe to read. */
typedef struct {
    const float *values;
    const void *places; /* float32, or uint16 multiples of place_unit if that is not 0 */
    const uint16_t *codes;
    size_t n_values, n_places, n_codes;
    float place_unit;
} fc_compact_rows;

/* A number with `size` bins, or a category with `size` indicators. It owns size + 2 entries.
 *
 * A number at the place b + f adds (1 - f) of entry b and f of the next to the net inputs. A
 * category adds the entry of its code; entry `size` if the code has no indicator; or the last,
 * which is 0, if the code is `blank`. */
typedef struct {
    size_t column; /* among the places and then the codes */
    size_t first, size;
    int32_t blank;
} fc_lookup_column;

/* A table has a row of net inputs for each entry. The plain entries come first, and are
 * multiplied as in any layer: some values, the jumps, and the constant 1 of the biases. */
typedef struct {
    fc_compact_rows rows;
    const int32_t *value_columns; /* that the values read, and then the jumps */
    /* A jump is `above` where its column is above its threshold, and else `below`. */
    const float *thresholds, *below, *above;
    const fc_lookup_column *columns; /* numbers before categories */
    size_t n_values, n_jumps, n_columns, n_entries;
    size_t n_leading;      /* so many of the values are the first columns, in order */
    const int32_t *inputs; /* for each entry, the network's input or -1; each input is named once */
    const float *shares;   /* for each entry, what centres that input */
} fc_lookup;

#endif
