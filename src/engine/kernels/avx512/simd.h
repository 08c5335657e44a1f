/* Sixteen lanes: AVX-512 F, BW, DQ and VL. avx2/simd.h documents the functions. */
#include <immintrin.h>

#define LANES ((size_t)16)
enum { FLOAT_ROWS = 8 };

#include "engine/kernels/panel.h"
#include "engine/kernels/vector/common.h"

INLINE vf vf_fma(vf a, vf b, vf c)
{
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vf vf_max(vf a, vf b)
{
    return _mm512_max_ps(a, b);
}

INLINE vf vf_min(vf a, vf b)
{
    return _mm512_min_ps(a, b);
}

INLINE float vf_sum(vf x)
{
    return _mm512_reduce_add_ps(x);
}

INLINE vi vi_max(vi a, vi b)
{
    return (vi)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

INLINE int32_t vi_largest(vi x)
{
    return _mm512_reduce_max_epi32((__m512i)x);
}

INLINE vi vi_round(vf x)
{
    return (vi)_mm512_cvtps_epi32(x);
}

INLINE vf vf_from_f16(vu x)
{
    return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)x));
}

/* 16 bits for each lane. */
INLINE vu vu_load_16(const void *from)
{
    return (vu)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from));
}

INLINE vf vf_load_f16(const void *from)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

INLINE void vf_store_f16(void *to, vf x)
{
    _mm256_storeu_si256(to, _mm512_maskz_cvtps_ph(0xFFFF, x, _MM_FROUND_TO_NEAREST_INT));
}

INLINE vu vu_look_up(const uint8_t table[16], vu x)
{
    return (vu)_mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table)),
                                   (__m512i)x);
}

INLINE vu vu_gather(const uint32_t *table, vu index)
{
    return (vu)_mm512_i32gather_epi32((__m512i)index, table, 4);
}

INLINE void vu_zip(vu out[2], vu a, vu b)
{
    const vu first = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    out[0] = (vu)_mm512_permutex2var_epi32((__m512i)a, (__m512i)first, (__m512i)b);
    out[1] = (vu)_mm512_permutex2var_epi32((__m512i)a, (__m512i)(first + 8), (__m512i)b);
}

#include "engine/kernels/avx2/q8_block.h"

INLINE void vi_store_q8(el_q8_block *block, const vi values[2])
{
    store_q8_bytes(block, _mm256_set_m128i(_mm512_cvtsepi32_epi8((__m512i)values[1]),
                                           _mm512_cvtsepi32_epi8((__m512i)values[0])));
}
