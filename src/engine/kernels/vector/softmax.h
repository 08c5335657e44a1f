/* The online softmax of attention, over an instruction set's simd.h. */
#ifndef EL_VECTOR_SOFTMAX_H
#define EL_VECTOR_SOFTMAX_H

#include <float.h>
#include <math.h>

#include "engine/kernels/kernels.h"
#include "engine/kernels/vector/transpose.h"

/* Transposes the queries, so that they lie across the lanes, and begins their sums. The spare lanes
 * of the last vector compute what nobody reads. */
INLINE void begin_softmax(el_attention_tile *tile)
{
    for (size_t lane = 0; lane < tile->count; lane += LANES) {
        for (size_t i = 0; i < tile->dim; i += LANES)
            transpose_square(&tile->query[i][lane], EL_QUERIES, &tile->rows[lane][i],
                             sizeof tile->rows[0] / sizeof(float));
        vf_store(&tile->max[lane], vf_set(-FLT_MAX));
        vf_store(&tile->sum[lane], vf_set(0));
    }
    for (size_t q = 0; q < tile->count; q++)
        for (size_t i = 0; i < tile->dim; i += 2 * LANES)
            UNROLLED (j, 2)
                vf_store(&tile->rows[q][i + j * LANES], vf_set(0));
    for (size_t spare = tile->count; spare % LANES; spare++) { /* so that they ask for no mask */
        tile->first_key[spare] = tile->first_key[0];
        tile->end_key[spare] = tile->end_key[0];
    }
}

/* Runs score(tile, keys, lane, vectors, first, n) over all the keys and queries. */
#define SCORE_ALL(score, tile, keys)                                          \
    do {                                                                      \
        size_t lane_ = 0;                                                     \
        for (; lane_ + LANES < (tile)->count; lane_ += 2 * LANES)             \
            IN_TILES((keys)->count, FLOAT_ROWS, score, tile, keys, lane_, 2); \
        if (lane_ < (tile)->count)                                            \
            IN_TILES((keys)->count, FLOAT_ROWS, score, tile, keys, lane_, 1); \
    } while (0)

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

#endif
