/* Attention over one block of keys, over an instruction set's simd.h.
 *
 * For the scores, lanes are queries; for the result, they are a value's elements. The other side is
 * broadcast from where it lies. So nothing is summed across lanes, and a prompt's keys need not be
 * next to one another. */
#include "engine/kernels/vector/softmax.h"

INLINE void score_keys(el_attention_tile *tile, const el_key_block *keys, size_t lane, size_t first,
                       size_t n)
{
    vf sum[FLOAT_ROWS][2];
    UNROLLED (r, n)
        sum[r][0] = sum[r][1] = vf_set(0);
    for (size_t i = 0; i < keys->dim; i++) {
        const vf low = vf_load(&tile->query[i][lane]);
        const vf high = vf_load(&tile->query[i][lane + LANES]);
        UNROLLED (r, n) {
            const vf key = vf_set(keys->rows[first + r][i]);
            sum[r][0] = vf_fma(key, low, sum[r][0]);
            sum[r][1] = vf_fma(key, high, sum[r][1]);
        }
    }
    UNROLLED (r, n)
        UNROLLED (j, 2)
            vf_store(&tile->weight[first + r][lane + j * LANES], sum[r][j]);
}

INLINE void mix_values(el_attention_tile *tile, const el_key_block *keys, size_t at, size_t first,
                       size_t n)
{
    vf sum[FLOAT_ROWS][2];
    UNROLLED (r, n)
        UNROLLED (j, 2)
            sum[r][j] = vf_load(&tile->out[first + r][at + j * LANES]) * tile->fade[first + r];
    for (size_t k = 0; k < keys->count; k++) {
        const float *values = keys->rows[k] + keys->dim + at;
        const vf low = vf_load(values), high = vf_load(values + LANES);
        UNROLLED (r, n) {
            const vf weight = vf_set(tile->weight[k][first + r]);
            sum[r][0] = vf_fma(weight, low, sum[r][0]);
            sum[r][1] = vf_fma(weight, high, sum[r][1]);
        }
    }
    UNROLLED (r, n)
        UNROLLED (j, 2)
            vf_store(&tile->out[first + r][at + j * LANES], sum[r][j]);
}

static void attend(el_attention_tile *tile, const el_key_block *keys)
{
    for (size_t lane = 0; lane < EL_QUERIES; lane += 2 * LANES)
        IN_TILES(keys->count, FLOAT_ROWS, score_keys, tile, keys, lane);
    weigh_keys(tile, keys);
    for (size_t at = 0; at < keys->dim; at += 2 * LANES)
        IN_TILES(EL_QUERIES, FLOAT_ROWS, mix_values, tile, keys, at);
}
