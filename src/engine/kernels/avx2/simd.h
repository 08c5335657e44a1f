/* Eight lanes: AVX2, FMA and F16C. */
#include <immintrin.h>

#define LANES ((size_t)8)
enum { FLOAT_ROWS = 6 }; /* rows of two vectors whose sums fit in the registers */

#include "engine/kernels/avx2/q8_block.h"
#include "engine/kernels/vector/common.h"

/* a * b + c, rounded once. The compiler fuses nothing by itself, so that every path to a value
 * rounds alike. */
INLINE vf vf_fma(vf a, vf b, vf c)
{
    return _mm256_fmadd_ps(a, b, c);
}

/* These two keep a NaN in b. */
INLINE vf vf_max(vf a, vf b)
{
    return _mm256_max_ps(a, b);
}

INLINE vf vf_min(vf a, vf b)
{
    return _mm256_min_ps(a, b);
}

INLINE float vf_sum(vf x)
{
    __m128 four = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    four = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(four, _mm_movehdup_ps(four)));
}

INLINE vi vi_max(vi a, vi b)
{
    return (vi)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

/* The largest lane. */
INLINE int32_t vi_largest(vi x)
{
    __m128i four =
        _mm_max_epi32(_mm256_castsi256_si128((__m256i)x), _mm256_extracti128_si256((__m256i)x, 1));
    four = _mm_max_epi32(four, _mm_shuffle_epi32(four, 0x4E));
    return _mm_cvtsi128_si32(_mm_max_epi32(four, _mm_shuffle_epi32(four, 0xB1)));
}

/* To nearest, ties to even. */
INLINE vi vi_round(vf x)
{
    return (vi)_mm256_cvtps_epi32(x);
}

/* From the low 16 bits of each lane. */
INLINE vf vf_from_f16(vu x)
{
    const __m256i low = (__m256i)(x & 0xFFFF);
    return _mm256_cvtph_ps(
        _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
}

/* 16 bits for each lane. */
INLINE vu vu_load_16(const void *from)
{
    return (vu)_mm256_cvtepu16_epi32(_mm_loadu_si128(from));
}

INLINE vf vf_load_f16(const void *from)
{
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
}

INLINE void vf_store_f16(void *to, vf x)
{
    _mm_storeu_si128(to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

/* Replaces every byte, which is below 16, by that entry of the table. */
INLINE vu vu_look_up(const uint8_t table[16], vu x)
{
    return (vu)_mm256_shuffle_epi8(
        _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)), (__m256i)x);
}

INLINE vu vu_gather(const uint32_t *table, vu index)
{
    return (vu)_mm256_i32gather_epi32((const int *)table, (__m256i)index, 4);
}

/* Interleaves the lanes of a and b: out[0] has the first halves of both, and out[1] the second. */
INLINE void vu_zip(vu out[2], vu a, vu b)
{
    const __m256i low = _mm256_unpacklo_epi32((__m256i)a, (__m256i)b);
    const __m256i high = _mm256_unpackhi_epi32((__m256i)a, (__m256i)b);
    out[0] = (vu)_mm256_permute2x128_si256(low, high, 0x20);
    out[1] = (vu)_mm256_permute2x128_si256(low, high, 0x31);
}

/* 32 numbers as bytes, in order. */
INLINE __m256i pack_bytes(const vi values[4])
{
    const __m256i bytes =
        _mm256_packs_epi16(_mm256_packs_epi32((__m256i)values[0], (__m256i)values[1]),
                           _mm256_packs_epi32((__m256i)values[2], (__m256i)values[3]));
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

/* Sets a block's values and biases. */
INLINE void vi_store_q8(el_q8_block *block, const vi values[4])
{
    store_q8_bytes(block, pack_bytes(values));
}
