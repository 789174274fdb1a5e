/* Walks down and up the gate tree, with a row in each lane. Arrays are branches x rows,
 * `step` apart, and `width` rows are in use. Included once for each precision, as
 * softmax.h is. */

/* Returns log sum exp of n vectors. Unless `shares` is NULL it gets their softmax times
 * `mass`, and may be z itself. */
FC_INLINE VECTOR NAMED(log_sum_exp)(const REAL *z, size_t n, size_t step, REAL *shares,
                                    VECTOR mass)
{
    VECTOR top = V(load)(z), sum = V(zero)();
    for (size_t j = 1; j < n; j++) top = V(max)(top, V(load)(z + j * step));
    for (size_t at = 0; at < n * step; at += step) {
        VECTOR e = V(exp_negative)(V(sub)(V(load)(z + at), top));
        sum = V(add)(sum, e);
        if (shares) V(store)(shares + at, e);
    }
    if (shares) {
        VECTOR scale = V(div)(mass, sum);
        for (size_t at = 0; at < n * step; at += step)
            V(store)(shares + at, V(mul)(V(load)(shares + at), scale));
    }
    return V(add)(top, V(log)(sum));
}

/* Replaces the branches' scores by the logs of their paths' weights. Unless `shares` is
 * NULL it gets each branch's probability at its own gate. */
FC_INLINE void NAMED(descend_tree)(const fc_tree *tree, REAL *scores, REAL *shares, size_t step,
                                   size_t width)
{
    for (size_t gate = 0; gate < tree->n_gates; gate++) {
        const size_t first = tree->starts[gate], n = tree->starts[gate + 1] - first;
        for (size_t i = 0; i < width; i += LANES) {
            const size_t at = first * step + i;
            REAL *z = scores + at;
            VECTOR total = NAMED(log_sum_exp)(z, n, step, shares ? shares + at : NULL, V(set)(1));
            VECTOR above = gate ? V(load)(scores + (gate - 1) * step + i) : V(zero)();
            for (size_t j = 0; j < n * step; j += step)
                V(store)(z + j, V(add)(above, V(sub)(V(load)(z + j), total)));
        }
    }
}

/* Gives every inner branch the sum of the leaves below it. */
static void NAMED(ascend_tree)(const fc_tree *tree, REAL *counts, size_t step, size_t width)
{
    for (size_t gate = tree->n_gates - 1; gate > 0; gate--)
        for (size_t i = 0; i < width; i += LANES) {
            VECTOR sum = V(zero)();
            for (size_t j = tree->starts[gate]; j < tree->starts[gate + 1]; j++)
                sum = V(add)(sum, V(load)(counts + j * step + i));
            V(store)(counts + (gate - 1) * step + i, sum);
        }
}

#undef REAL
#undef VECTOR
#undef LANES
#undef V
#undef NAMED
