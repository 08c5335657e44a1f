/* The online softmax of attention, over an instruction set's simd.h. */
#ifndef EL_VECTOR_SOFTMAX_H
#define EL_VECTOR_SOFTMAX_H

#include "engine/kernels/kernels.h"
#include "engine/kernels/vector/exp.h"

/* Hides the keys that a query does not see, and returns each query's highest score. */
INLINE vf mask_scores(el_attention_tile *tile, const el_key_block *keys, size_t lane)
{
    const vf first = vf_load(&tile->first_key[lane]) - (float)keys->first;
    const vf end = vf_load(&tile->end_key[lane]) - (float)keys->first;
    if (vi_largest((vi)((first > 0.0f) | (end < (float)keys->count)) & 1)) {
        for (size_t k = 0; k < keys->count; k++) {
            const vi seen = (first <= (float)k) & (end > (float)k);
            vf_store(&tile->weight[k][lane],
                     vf_select(seen, vf_load(&tile->weight[k][lane]), vf_set(-INFINITY)));
        }
    }
    vf even = vf_load(&tile->weight[keys->count - 1][lane]), odd = even;
    for (size_t k = 0; k + 1 < keys->count; k += 2) {
        even = vf_max(even, vf_load(&tile->weight[k][lane]));
        odd = vf_max(odd, vf_load(&tile->weight[k + 1][lane]));
    }
    return vf_max(even, odd);
}

/* Turns a block's scores into weights, and finds the factor that rescales the earlier blocks. */
static void weigh_keys(el_attention_tile *tile, const el_key_block *keys)
{
    const size_t count = keys->count;
    for (size_t lane = 0; lane < EL_QUERIES; lane += LANES) {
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

#endif
