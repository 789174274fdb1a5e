/* Softmax by rows. Included once for each precision, with these defined:
 * REAL, VECTOR, LANES, V(operation) and NAMED(function). */

#define NARROW_ROWS 32

/* A row of at least one vector. The last vector overlaps the one before it, and it is
 * read first and written last so that the row can be worked in place. */
static void NAMED(softmax_wide)(const REAL *scores, size_t n, REAL *out)
{
    size_t last = n - LANES, covered = round_up(last, LANES);
    VECTOR tail = V(load)(scores + last), top = tail;
    for (size_t j = 0; j < last; j += LANES) top = V(max)(top, V(load)(scores + j));
    top = V(set)(V(largest)(top));

    tail = V(exp_negative)(V(sub)(tail, top));
    VECTOR sum = V(if_greater)(V(set)((REAL)(int)(covered - last)), V(count)(), V(zero)(), tail);
    for (size_t j = 0; j < last; j += LANES) {
        VECTOR e = V(exp_negative)(V(sub)(V(load)(scores + j), top));
        sum = V(add)(sum, e);
        V(store)(out + j, e);
    }

    VECTOR scale = V(set)(1 / V(sum)(sum));
    for (size_t j = 0; j < last; j += LANES) V(store)(out + j, V(mul)(V(load)(out + j), scale));
    V(store)(out + last, V(mul)(tail, scale));
}

/* One row in each lane: n vectors, `step` apart, in place. */
FC_INLINE void NAMED(softmax_lanes)(REAL *scores, size_t n, size_t step)
{
    VECTOR top = V(load)(scores), sum = V(zero)();
    for (size_t j = 1; j < n; j++) top = V(max)(top, V(load)(scores + j * step));
    for (size_t j = 0; j < n; j++) {
        VECTOR e = V(exp_negative)(V(sub)(V(load)(scores + j * step), top));
        sum = V(add)(sum, e);
        V(store)(scores + j * step, e);
    }
    VECTOR scale = V(div)(V(set)(1), sum);
    for (size_t j = 0; j < n; j++)
        V(store)(scores + j * step, V(mul)(V(load)(scores + j * step), scale));
}

/* Rows too short to fill a vector go side by side instead. */
static void NAMED(softmax_narrow)(const REAL *scores, size_t n_rows, size_t n, REAL *out)
{
    REAL turned[LANES][NARROW_ROWS] = {{0}};
    for (size_t first = 0; first < n_rows; first += NARROW_ROWS) {
        size_t rows = min_size(NARROW_ROWS, n_rows - first);
        for (size_t j = 0; j < n; j++)
            for (size_t i = 0; i < rows; i++) turned[j][i] = scores[(first + i) * n + j];
        for (size_t i = 0; i < rows; i += LANES)
            NAMED(softmax_lanes)((REAL *)turned + i, n, NARROW_ROWS);
        for (size_t j = 0; j < n; j++)
            for (size_t i = 0; i < rows; i++) out[(first + i) * n + j] = turned[j][i];
    }
}

static void NAMED(softmax)(const REAL *scores, size_t n_rows, size_t n, REAL *out)
{
    float_mode mode = flush_denormals();
    if (n < LANES)
        NAMED(softmax_narrow)(scores, n_rows, n, out);
    else
        for (size_t i = 0; i < n_rows; i++) NAMED(softmax_wide)(scores + i * n, n, out + i * n);
    set_float_mode(mode);
}

#undef NARROW_ROWS
#undef REAL
#undef VECTOR
#undef LANES
#undef V
#undef NAMED
