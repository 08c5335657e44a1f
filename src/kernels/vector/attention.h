/* Attention over one block of keys, over an instruction set's simd.h and elementwise.h.
 *
 * Lanes are queries, and keys and values are broadcast from where they lie. So nothing is summed
 * across lanes, and a prompt's keys need not be next to one another. */
#include "kernels/kernels.h"

INLINE void score_keys(el_attention_tile *tile, const el_key_block *keys, size_t lane, size_t first,
                       size_t n)
{
    vf sum[FLOAT_ROWS][2];
    UNROLLED (r, n)
        sum[r][0] = sum[r][1] = vf_set(0);
    for (size_t i = 0; i < keys->dim; i++) {
        const vf low = vf_load(&tile->query[i][lane]),
                 high = vf_load(&tile->query[i][lane + LANES]);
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

/* Turns scores into weights, and returns the factor by which the earlier blocks fade. */
INLINE vf weigh_keys(el_attention_tile *tile, const el_key_block *keys, size_t lane)
{
    const vf visible = vf_load(&tile->visible[lane]) - (float)keys->first;
    const vf earlier = vf_load(&tile->max[lane]);
    vf max = earlier, sum = vf_set(0), place = vf_set(0);
    for (size_t j = 0; j < keys->count; j++, place += 1.0f) {
        const vf score =
            vf_select(place < visible, vf_load(&tile->weight[j][lane]), vf_set(-INFINITY));
        vf_store(&tile->weight[j][lane], score);
        max = vf_max(max, score);
    }
    for (size_t j = 0; j < keys->count; j++) {
        const vf weight = vf_exp(vf_load(&tile->weight[j][lane]) - max);
        vf_store(&tile->weight[j][lane], weight);
        sum += weight;
    }
    const vf fade = vf_exp(earlier - max);
    vf_store(&tile->max[lane], max);
    vf_store(&tile->sum[lane], vf_fma(vf_load(&tile->sum[lane]), fade, sum));
    return fade;
}

INLINE void mix_values(el_attention_tile *tile, const el_key_block *keys, size_t lane,
                       const vf fade[2], size_t first, size_t n)
{
    vf sum[FLOAT_ROWS][2];
    UNROLLED (r, n)
        UNROLLED (j, 2)
            sum[r][j] = vf_load(&tile->out[first + r][lane + j * LANES]) * fade[j];
    for (size_t k = 0; k < keys->count; k++) {
        const float *values = keys->rows[k] + keys->dim + first;
        const vf low = vf_load(&tile->weight[k][lane]);
        const vf high = vf_load(&tile->weight[k][lane + LANES]);
        UNROLLED (r, n) {
            sum[r][0] = vf_fma(vf_set(values[r]), low, sum[r][0]);
            sum[r][1] = vf_fma(vf_set(values[r]), high, sum[r][1]);
        }
    }
    UNROLLED (r, n)
        UNROLLED (j, 2)
            vf_store(&tile->out[first + r][lane + j * LANES], sum[r][j]);
}

static void attend(el_attention_tile *tile, const el_key_block *keys)
{
    for (size_t lane = 0; lane < EL_QUERIES; lane += 2 * LANES) {
        IN_TILES(keys->count, FLOAT_ROWS, score_keys, tile, keys, lane);
        const vf fade[2] = {weigh_keys(tile, keys, lane), weigh_keys(tile, keys, lane + LANES)};
        IN_TILES(keys->dim, FLOAT_ROWS, mix_values, tile, keys, lane, fade);
    }
}
