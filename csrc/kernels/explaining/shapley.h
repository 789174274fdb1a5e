/* Exact path-dependent Shapley values of complete trees, with a row in each lane.
 *
 * At a node whose player is known a row goes its own way, g (0 or 1). Otherwise it goes right
 * with the chance r, the right side's share of the cover. Let each player be known with the
 * chance t. A player's Shapley value is then the integral over t of the derivative of the mean
 * output by its own chance (Owen 1972), a polynomial of a degree below the depth.
 *
 * A walk that reaches a node, with the chance w, may have met its player before. By Bayes' rule
 * the player is then known with a chance p other than t. The walk goes right with the chance
 * r + p (g - r), and the node's part of the derivative is
 *
 *     w (g - r) (the mean output on the right - that on the left) p (1 - p) / (t (1 - t)). */
#ifndef FC_EXPLAINING_SHAPLEY_H
#define FC_EXPLAINING_SHAPLEY_H

#include "../boosting/leaves.h"
#include "../network/block.h"

#define MAX_POINTS ((FC_MAX_LEVELS + 1) / 2)
#define NO_LEVEL FC_MAX_LEVELS
#define FILLING_ROWS 32 /* so many to a leaf reach most of the leaves */

/* The root is node 1, and the children of node n are 2n and 2n + 1. */
typedef struct {
    double cover;
    float right_share;
    uint32_t player;
    uint16_t first_leaf;
    uint8_t earlier; /* the nearest level above that has the same player, or NO_LEVEL */
    uint8_t varies;  /* whether the leaves below differ */
} game_node;

/* What a walk keeps of each node on its path, for each point of the rule. */
typedef struct {
    vf side, reach[MAX_POINTS], known[MAX_POINTS], right[MAX_POINTS];
} game_step;

typedef struct {
    fc_boosted_trees tree;
    size_t n_points;
    float points[MAX_POINTS], weights[MAX_POINTS]; /* the weights are over t (1 - t) */
    game_node *nodes;
    game_step *path;
    vf *means; /* levels x outputs x points */
    float *table;
    uint16_t *leaves, *places, *listed;
    /* The walk under way: its rows, and where their values go. Both have this stride. */
    const uint8_t *codes;
    float *sums;
    size_t stride, size;
} game_walk;

static game_walk lay_out_walk(const fc_boosted_trees *trees, size_t n_rows, float *memory)
{
    const size_t depth = trees->depth, n_leaves = (size_t)1 << depth;
    const size_t n_cases = round_up(n_leaves, FC_PADDED_ROWS), vector = sizeof(vf) / sizeof(float);
    game_walk w = {.tree = *trees, .n_points = (depth + 1) / 2};
    w.nodes = (game_node *)carve(memory, &w.size, 2 * n_leaves * sizeof(game_node) / sizeof(float));
    w.path = (game_step *)carve(memory, &w.size, (depth + 1) * sizeof(game_step) / sizeof(float));
    w.means = (vf *)carve(memory, &w.size, (depth + 1) * trees->n_outputs * w.n_points * vector);
    if (trees->is_symmetric) {
        w.table = carve(memory, &w.size, depth * trees->n_outputs * n_cases);
        w.leaves = (uint16_t *)carve(memory, &w.size, n_rows / 2);
        w.places = (uint16_t *)carve(memory, &w.size, n_cases / 2);
        w.listed = (uint16_t *)carve(memory, &w.size, n_cases / 2);
    }
    return w;
}

static size_t shapley_bytes(const fc_boosted_trees *trees, size_t n_rows)
{
    return lay_out_walk(trees, n_rows, NULL).size * sizeof(float);
}

/* From the leaves up: the covers, and the nodes that can be taken for leaves. */
static void weigh_nodes(const fc_boosted_trees *tree, const float *covers, game_node *nodes)
{
    const size_t n_leaves = (size_t)1 << tree->depth;
    for (size_t leaf = 0; leaf < n_leaves; leaf++)
        nodes[n_leaves + leaf] = (game_node){.cover = covers[leaf], .first_leaf = (uint16_t)leaf};
    for (size_t n = n_leaves - 1; n > 0; n--) {
        const game_node *left = nodes + 2 * n, *right = left + 1;
        int varies = left->varies | right->varies;
        for (size_t k = 0; k < tree->n_outputs && !varies; k++) {
            const float *values = tree->values + k * n_leaves;
            varies = values[left->first_leaf] != values[right->first_leaf];
        }
        const double cover = left->cover + right->cover;
        nodes[n] = (game_node){
            .cover = cover, .right_share = cover > 0 ? (float)(right->cover / cover) : 0.5f,
            .first_leaf = left->first_leaf, .varies = (uint8_t)varies,
        };
    }
}

/* From the root down. A symmetric tree's players are numbered by their first levels. */
static void name_players(const fc_boosted_trees *tree, const int32_t *players, game_node *nodes)
{
    for (size_t level = 0; level < tree->depth; level++) {
        const size_t first = (size_t)1 << level;
        for (size_t n = first; n < 2 * first; n++) {
            if (tree->is_symmetric && n > first) {
                nodes[n].player = nodes[first].player, nodes[n].earlier = nodes[first].earlier;
                continue;
            }
            const int32_t player = players[tree->tests[tree->is_symmetric ? level : n - 1].column];
            nodes[n].player = tree->is_symmetric ? (uint32_t)level : (uint32_t)player;
            nodes[n].earlier = NO_LEVEL;
            for (size_t above = 0; above < level; above++) {
                const size_t ancestor = n >> (level - above);
                const fc_test test = tree->tests[tree->is_symmetric ? above : ancestor - 1];
                if (players[test.column] == player)
                    nodes[n].player = nodes[ancestor].player, nodes[n].earlier = (uint8_t)above;
            }
        }
    }
}

/* p at a node: t for a new player, and else what the step from its last node has made of it. */
FC_INLINE vf chance_of_known(const game_walk *w, size_t n, size_t level, size_t point)
{
    const size_t earlier = w->nodes[n].earlier;
    if (earlier == NO_LEVEL) return vf_set(w->points[point]);
    const game_step *step = w->path + earlier;
    const size_t side = n >> (level - earlier - 1) & 1;
    const vf chance = side ? step->right[point] : vf_sub(vf_set(1), step->right[point]);
    const vf known = vf_div(step->known[point], vf_max(vf_set(1e-30f), chance));
    return vf_if_equal(step->side, vf_set((float)(int)side), known, vf_zero());
}

FC_INLINE vf sides_at(const game_walk *w, size_t n)
{
    const fc_test test = w->tree.tests[n - 1];
    const uint8_t *codes = w->codes + (size_t)test.column * w->stride;
    int32_t sides[VF_LANES];
    for (size_t i = 0; i < VF_LANES; i++) sides[i] = (int32_t)goes_right(test, codes[i]);
    return vi_to_floats(vi_load(sides));
}

static void walk_node(const game_walk *w, size_t n, size_t level, vf *means);

/* Fills means (outputs x points) with the mean outputs below a node. */
FC_INLINE void walk_or_fill(const game_walk *w, size_t n, size_t level, vf *means,
                            const size_t n_points)
{
    if (w->nodes[n].varies) {
        walk_node(w, n, level, means);
        return;
    }
    const float *values = w->tree.values + w->nodes[n].first_leaf;
    for (size_t k = w->tree.n_outputs; k-- > 0;) {
        const vf value = vf_set(values[k << w->tree.depth]);
        for (size_t i = 0; i < n_points; i++) means[k * n_points + i] = value;
    }
}

FC_INLINE void walk_points(const game_walk *w, size_t n, size_t level, vf *means,
                           const size_t n_points)
{
    const size_t n_outputs = w->tree.n_outputs, stride = w->stride;
    game_step *step = w->path + level, *next = step + 1;
    if (!w->tree.is_symmetric) step->side = sides_at(w, n);
    const vf share = vf_set(w->nodes[n].right_share), surprise = vf_sub(step->side, share);
    vf factors[MAX_POINTS];
    for (size_t i = 0; i < n_points; i++) {
        const vf known = chance_of_known(w, n, level, i), right = vf_fma(known, surprise, share);
        const vf reach = step->reach[i], variance = vf_fnma(known, known, known);
        factors[i] = vf_mul(vf_mul(reach, surprise), vf_mul(variance, vf_set(w->weights[i])));
        step->known[i] = known, step->right[i] = right;
        next->reach[i] = vf_fnma(reach, right, reach);
    }
    walk_or_fill(w, 2 * n, level + 1, means, n_points);
    for (size_t i = 0; i < n_points; i++) next->reach[i] = vf_mul(step->reach[i], step->right[i]);
    vf *on_right = w->means + (level + 1) * n_outputs * n_points;
    walk_or_fill(w, 2 * n + 1, level + 1, on_right, n_points);

    float *sums = w->sums + w->nodes[n].player * n_outputs * stride;
    for (size_t k = 0; k < n_outputs; k++, means += n_points, on_right += n_points) {
        vf sum = vf_zero();
        for (size_t i = 0; i < n_points; i++) {
            const vf rise = vf_sub(on_right[i], means[i]);
            sum = vf_fma(factors[i], rise, sum);
            means[i] = vf_fma(step->right[i], rise, means[i]);
        }
        vf_store(sums + k * stride, vf_add(vf_load(sums + k * stride), sum));
    }
}

static void walk_node(const game_walk *w, size_t n, size_t level, vf *means)
{
    switch (w->n_points) {
    case 1: walk_points(w, n, level, means, 1); break;
    case 2: walk_points(w, n, level, means, 2); break;
    case 3: walk_points(w, n, level, means, 3); break;
    case 4: walk_points(w, n, level, means, 4); break;
    case 5: walk_points(w, n, level, means, 5); break;
    default: walk_points(w, n, level, means, MAX_POINTS);
    }
}

/* Lists the leaves to be tabled, and gives each row the place of its own in that list. */
static size_t list_leaves(const game_walk *w, size_t n_rows)
{
    const size_t n_leaves = (size_t)1 << w->tree.depth;
    const int takes_all = n_rows >= FILLING_ROWS * n_leaves;
    uint16_t *leaves = w->leaves, *places = w->places;
    memset(places, takes_all, n_leaves * sizeof *places);
    if (!takes_all)
        for (size_t i = 0; i < n_rows; i++) places[leaves[i]] = 1;
    size_t n_listed = 0;
    for (size_t leaf = 0; leaf < n_leaves; leaf++) {
        const size_t is_listed = places[leaf] != 0;
        w->listed[n_listed] = (uint16_t)leaf, places[leaf] = (uint16_t)n_listed;
        n_listed += is_listed;
    }
    if (!takes_all)
        for (size_t i = 0; i < n_rows; i++) leaves[i] = places[leaves[i]];
    return n_listed;
}

/* In a symmetric tree a row's leaf tells its side at every node, and so all its values. */
static void table_leaves(game_walk *w, size_t n_listed)
{
    const size_t depth = w->tree.depth;
    for (w->stride = FC_PADDED_ROWS; w->stride < n_listed;) w->stride *= 2;
    memset(w->table, 0, depth * w->tree.n_outputs * w->stride * sizeof *w->table);
    for (size_t first = 0; first < n_listed; first += VF_LANES) {
        for (size_t level = 0; level < depth; level++) {
            int32_t sides[VF_LANES];
            for (size_t i = 0; i < VF_LANES; i++)
                sides[i] = w->listed[first + i] >> (depth - 1 - level) & 1;
            w->path[level].side = vi_to_floats(vi_load(sides));
        }
        w->sums = w->table + first;
        walk_node(w, 1, 0, w->means);
    }
}

static void add_by_leaf(game_walk *w, const int32_t *players, const uint8_t *codes, size_t n_rows,
                        float *sums)
{
    find_boosted_leaves(&w->tree, codes, n_rows, n_rows, w->leaves);
    table_leaves(w, list_leaves(w, n_rows));
    const size_t n_outputs = w->tree.n_outputs;
    for (size_t level = 0; level < w->tree.depth; level++) {
        if (w->nodes[(size_t)1 << level].earlier != NO_LEVEL) continue;
        const fc_boosted_trees table = {
            .values = w->table + level * n_outputs * w->stride,
            .n_outputs = n_outputs, .depth = lowest_bit(w->stride),
        };
        const size_t player = (size_t)players[w->tree.tests[level].column];
        add_leaf_values(&table, w->leaves, n_rows, sums + player * n_outputs * n_rows, n_rows);
    }
}

static void add_by_row(game_walk *w, const uint8_t *codes, size_t n_rows, float *sums)
{
    w->stride = n_rows;
    for (size_t first = 0; first < n_rows; first += VF_LANES) {
        w->codes = codes + first, w->sums = sums + first;
        walk_node(w, 1, 0, w->means);
    }
}

static void add_shapley_values(const fc_tree_game *game, const uint8_t *codes, size_t n_rows,
                               float *sums, void *work)
{
    float_mode mode = flush_denormals();
    game_walk w = lay_out_walk(&game->trees, n_rows, work);
    for (size_t i = 0; i < w.n_points; i++) {
        const double t = game->points[i];
        w.points[i] = (float)t, w.weights[i] = (float)(game->weights[i] / (t * (1 - t)));
        w.path->reach[i] = vf_set(1);
    }
    const size_t n_leaves = (size_t)1 << w.tree.depth;
    for (size_t tree = 0; tree < w.tree.n_trees; tree++) {
        weigh_nodes(&w.tree, game->covers + tree * n_leaves, w.nodes);
        if (w.nodes[1].varies) {
            name_players(&w.tree, game->players, w.nodes);
            if (w.tree.is_symmetric) add_by_leaf(&w, game->players, codes, n_rows, sums);
            else add_by_row(&w, codes, n_rows, sums);
        }
        w.tree.tests += w.tree.is_symmetric ? w.tree.depth : n_leaves - 1;
        w.tree.values += w.tree.n_outputs * n_leaves;
    }
    set_float_mode(mode);
}

#undef MAX_POINTS
#undef NO_LEVEL
#undef FILLING_ROWS

#endif
