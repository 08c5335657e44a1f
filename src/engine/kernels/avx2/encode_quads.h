/* Rounding activations in quads (see el_quad_block). */
#include "engine/kernels/kernels.h"

/* Lane q of member[i] becomes the i-th value of quad q. */
INLINE void gather_quads(vf member[4], const float *x)
{
    UNROLLED (word, 2) {
        const float *at = x + 4 * word;
        const vf even = _mm256_loadu2_m128(at + 16, at), odd = _mm256_loadu2_m128(at + 24, at + 8);
        member[2 * word] = _mm256_shuffle_ps(even, odd, 0x88);
        member[2 * word + 1] = _mm256_shuffle_ps(even, odd, 0xDD);
    }
}

INLINE vf rounding_error(const vf member[4], vf factor)
{
    const vf inverse = 1.0f / factor;
    vf sum = vf_set(0);
    UNROLLED (i, 4) {
        const vf error = member[i] - vf_from_int(vi_round(member[i] * inverse)) * factor;
        sum += error * error;
    }
    return sum;
}

INLINE vf best_factors(const vf member[4], vf least)
{
    vf best = vf_set(1), smallest_error = vf_set(INFINITY);
    UNROLLED (try, EL_QUAD_TRIES) {
        const vf factor = vf_from_int(vi_truncate(least * (1 + (float)try * EL_QUAD_SPACING)) + 1);
        const vf error = rounding_error(member, factor);
        best = vf_select(error < smallest_error, factor, best);
        smallest_error = vf_min(error, smallest_error);
    }
    return best;
}

INLINE void encode_quad_block(el_quad_block *block, const float *x)
{
    vf member[4], sum = vf_set(0), size = vf_set(0);
    gather_quads(member, x);
    UNROLLED (i, 4) {
        sum += member[i];
        size += (vf)vi_magnitude(member[i]);
    }
    const vf reach = (size + (vf)vi_magnitude(sum)) * 0.5f;
    const float largest = el_float_from_bits((uint32_t)vi_largest(vi_magnitude(reach)));
    const float gain = largest > EL_SMALLEST_SCALED ? EL_QUAD_RANGE / largest : 0;
    block->scale = largest * (1 / EL_QUAD_RANGE);
    UNROLLED (i, 4)
        member[i] *= gain;
    const vf factor = best_factors(member, reach * gain * (1 / EL_QUAD_REACH));

    vi values[4];
    vf total = vf_set(0); /* whole numbers, far below 2^24 */
    UNROLLED (d, 4) {
        const vi place = (vi){0, 0, 1, 1, 0, 0, 1, 1} + 2 * (int)d;
        const vf own = _mm256_permutevar8x32_ps(factor, (__m256i)place);
        const vf inverse = _mm256_permutevar8x32_ps(1.0f / factor, (__m256i)place);
        values[d] = vi_round(vf_load(x + d * LANES) * gain * inverse);
        total = vf_fma(vf_from_int(values[d]), own, total);
    }
    const __m256i factors = (__m256i)vi_round(factor);
    vu_store(block->value, (vu)pack_bytes(values));
    _mm_storeu_si128((void *)block->factor, _mm_packs_epi32(_mm256_castsi256_si128(factors),
                                                            _mm256_extracti128_si256(factors, 1)));
    block->bias = vi_round(vf_set(-128 * vf_sum(total)))[0];
}

static void encode_quads(void *out, const float *x, size_t n)
{
    for (size_t i = 0; i < n / EL_GROUP; i++)
        encode_quad_block((el_quad_block *)out + i, x + i * EL_GROUP);
}
