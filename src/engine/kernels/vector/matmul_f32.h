/* The float matmul, over an instruction set's simd.h and unpack.h. */
#include "engine/kernels/vector/matmul.h"

INLINE void float_tile(const el_matmul_args *p, fetcher *f, size_t lane, size_t first, size_t n)
{
    const uint8_t *in = p->in + first * p->in_stride;
    vf sum[FLOAT_ROWS][2];
    UNROLLED (r, n)
        sum[r][0] = sum[r][1] = vf_set(0);
    for (size_t g = 0; g < p->groups; g++) {
        fetch_some(f);
        for (size_t i = g * EL_GROUP; i < (g + 1) * EL_GROUP; i++) {
            const float *w = &p->scratch->floats[i][lane];
            const vf low = vf_load(w), high = vf_load(w + LANES);
            UNROLLED (r, n) {
                const vf x = vf_set(((const float *)(const void *)(in + r * p->in_stride))[i]);
                sum[r][0] = vf_fma(x, low, sum[r][0]);
                sum[r][1] = vf_fma(x, high, sum[r][1]);
            }
        }
    }
    put_sums(p, first, n, lane, sum);
}

static void matmul_f32(const el_matmul_args *p)
{
    fetcher f = plan_fetches(p, p->rows / FLOAT_ROWS * p->groups);
    expand(p->scratch, p->type, p->weights, p->groups);
    for (size_t lane = 0; lane < EL_PANEL; lane += 2 * LANES)
        IN_TILES(p->rows, FLOAT_ROWS, float_tile, p, &f, lane);
}
