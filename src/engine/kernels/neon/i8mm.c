/* NEON with the 8-bit matrix extension, which multiplies two rows by two outputs over 8 inputs. */
#include "engine/kernels/neon/simd.h"
#include "engine/kernels/vector/unpack.h"

INLINE int8x16_t zip_words(int8x16_t a, int8x16_t b, size_t upper)
{
    return (int8x16_t)(upper ? vzip2q_s32((vi)a, (vi)b) : vzip1q_s32((vi)a, (vi)b));
}

INLINE int64x2_t zip_halves(int64x2_t a, int64x2_t b, size_t upper)
{
    return upper ? vzip2q_s64(a, b) : vzip1q_s64(a, b);
}

/* sum[2 * pair + k][j] holds outputs 2k and 2k + 1 of vector j, for both rows of the pair. */
INLINE void add_matmul(vi sum[4][2], int8x16_t w[4][2], const int8x16_t x[4])
{
    UNROLLED (eight, 2) {
        UNROLLED (pair, 2) {
            const int8x16_t rows =
                (int8x16_t)zip_halves((int64x2_t)x[2 * pair], (int64x2_t)x[2 * pair + 1], eight);
            UNROLLED (k, 2)
                UNROLLED (j, 2)
                    sum[2 * pair + k][j] =
                        vmmlaq_s32(sum[2 * pair + k][j], rows,
                                   zip_words(w[2 * eight][j], w[2 * eight + 1][j], k));
        }
    }
}

INLINE void put_in_order(vi sum[4][2])
{
    UNROLLED (pair, 2) {
        UNROLLED (j, 2) {
            const int64x2_t a = (int64x2_t)sum[2 * pair][j], b = (int64x2_t)sum[2 * pair + 1][j];
            UNROLLED (k, 2)
                sum[2 * pair + k][j] = (vi)zip_halves(a, b, k);
        }
    }
}

#define PEAK_STEP(sum, a, b) vmmlaq_s32(sum, (int8x16_t)(a), (int8x16_t)(b))
#define PEAK_PRODUCTS 8
#include "engine/kernels/neon/matmul.h"
#include "engine/kernels/vector/peak.h"

void el_fill_neon_i8mm(el_kernels *kernels)
{
    kernels->matmul[EL_ACTIVATIONS_Q8] = matmul_arm;
    kernels->peak = peak;
}
