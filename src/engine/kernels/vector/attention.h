/* Attention over one block of keys, over an instruction set's simd.h.
 *
 * For the scores, lanes are queries; for the result, they are a value's elements. The other side is
 * broadcast from where it lies. So nothing is summed across lanes, and a prompt's keys need not be
 * next to one another. */
#include "engine/kernels/vector/exp.h"
#include "engine/kernels/vector/softmax.h"

static void begin_queries(el_attention_tile *tile)
{
    begin_softmax(tile);
    for (size_t lane = 0; lane < tile->count; lane += LANES)
        for (size_t i = 0; i < tile->dim; i++)
            vf_store(&tile->query[i][lane], vf_load(&tile->query[i][lane]) * tile->scale);
}

INLINE void score_keys(el_attention_tile *tile, const el_key_block *keys, size_t lane,
                       size_t vectors, size_t first, size_t n)
{
    vf sum[FLOAT_ROWS][2];
    UNROLLED (r, n)
        sum[r][0] = sum[r][1] = vf_set(0);
    for (size_t i = 0; i < tile->dim; i++) {
        vf queries[2];
        UNROLLED (j, vectors)
            queries[j] = vf_load(&tile->query[i][lane + j * LANES]);
        UNROLLED (r, n) {
            const vf key = vf_set(keys->rows[first + r][i]);
            UNROLLED (j, vectors)
                sum[r][j] = vf_fma(key, queries[j], sum[r][j]);
        }
    }
    UNROLLED (r, n)
        UNROLLED (j, vectors)
            vf_store(&tile->weight[first + r][lane + j * LANES], sum[r][j]);
}

/* Turns a block's scores into weights, and finds the factor that rescales the earlier blocks. */
static void weigh_keys(el_attention_tile *tile, const el_key_block *keys)
{
    const size_t count = keys->count;
    for (size_t lane = 0; lane < tile->count; lane += LANES) {
        const vf earlier = vf_load(&tile->max[lane]);
        const vf max = vf_max(earlier, mask_scores(tile, keys, lane)), fade = vf_exp(earlier - max);
        vf sum = vf_set(0);
        for (size_t k = 0; k < count; k++) {
            const vf weight = vf_exp(vf_load(&tile->weight[k][lane]) - max);
            vf_store(&tile->weight[k][lane], weight);
            sum += weight;
        }
        vf_store(&tile->max[lane], max);
        vf_store(&tile->fade[lane], fade);
        vf_store(&tile->sum[lane], vf_fma(vf_load(&tile->sum[lane]), fade, sum));
    }
}

INLINE void mix_values(el_attention_tile *tile, const el_key_block *keys, size_t at, size_t first,
                       size_t n)
{
    vf sum[FLOAT_ROWS][2];
    UNROLLED (r, n)
        UNROLLED (j, 2)
            sum[r][j] = vf_load(&tile->rows[first + r][at + j * LANES]) * tile->fade[first + r];
    for (size_t k = 0; k < keys->count; k++) {
        const float *values = keys->rows[k] + tile->dim + at;
        const vf low = vf_load(values), high = vf_load(values + LANES);
        UNROLLED (r, n) {
            const vf weight = vf_set(tile->weight[k][first + r]);
            sum[r][0] = vf_fma(weight, low, sum[r][0]);
            sum[r][1] = vf_fma(weight, high, sum[r][1]);
        }
    }
    UNROLLED (r, n)
        UNROLLED (j, 2)
            vf_store(&tile->rows[first + r][at + j * LANES], sum[r][j]);
}

static void attend(el_attention_tile *tile, const el_key_block *keys)
{
    SCORE_ALL(score_keys, tile, keys);
    weigh_keys(tile, keys);
    for (size_t at = 0; at < tile->dim; at += 2 * LANES)
        IN_TILES(tile->count, FLOAT_ROWS, mix_values, tile, keys, at);
}
