/* NEON with the dot-product extension. */
#include "engine/kernels/neon/simd.h"
#include "engine/kernels/vector/all.h"

INLINE void add_matmul(vi sum[4][2], int8x16_t w[4][2], const int8x16_t x[4])
{
    UNROLLED (r, 4) {
        UNROLLED (j, 2) {
            sum[r][j] = vdotq_laneq_s32(sum[r][j], w[0][j], x[r], 0);
            sum[r][j] = vdotq_laneq_s32(sum[r][j], w[1][j], x[r], 1);
            sum[r][j] = vdotq_laneq_s32(sum[r][j], w[2][j], x[r], 2);
            sum[r][j] = vdotq_laneq_s32(sum[r][j], w[3][j], x[r], 3);
        }
    }
}

INLINE void put_in_order(vi sum[4][2])
{
    (void)sum; /* they are */
}

#define PEAK_STEP(sum, a, b) vdotq_s32(sum, (int8x16_t)(a), (int8x16_t)(b))
#define PEAK_PRODUCTS 4
#include "engine/kernels/neon/matmul.h"
#include "engine/kernels/vector/peak.h"

void el_fill_neon(el_kernels *kernels)
{
    fill_vector(kernels);
    kernels->matmul[EL_ACTIVATIONS_Q8] = matmul_arm;
    kernels->peak = peak;
}
