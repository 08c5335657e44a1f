/* Stores 32 signed bytes as a block's values, with their biases. */
#include <immintrin.h>

#include "engine/kernels/panel.h"
#include "engine/kernels/vector/macros.h"

INLINE void store_q8_bytes(el_q8_block *block, __m256i bytes)
{
    /* Sums of eight bytes, each plus 128; then of sixteen. */
    __m256i sums =
        _mm256_sad_epu8(_mm256_xor_si256(bytes, _mm256_set1_epi8(-128)), _mm256_setzero_si256());
    sums = _mm256_add_epi32(sums, _mm256_bsrli_epi128(sums, 8));
    const int32_t low = -128 * (_mm256_extract_epi32(sums, 0) - 16 * 128);
    const int32_t high = -128 * (_mm256_extract_epi32(sums, 4) - 16 * 128);
    _mm256_storeu_si256((void *)block->value, bytes);
    block->bias = low + high;
    block->half_bias[0] = low;
    block->half_bias[1] = high;
}
