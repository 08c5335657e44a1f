/* The product for codes of 8 bits, with activations in quads (see el_quad_block). */
#include "kernels/vector/product.h"

/* ---- Encoding ---- */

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

/* ---- Multiplying ---- */

enum { QUAD_ROWS = 4 };

/* Eight products in each lane, of two words of weights and of activations, for five instructions.
 */
INLINE vi dot8(vi sum, const vu weights[2], const vi activations[2], vi factors)
{
    const __m256i quads =
        _mm256_add_epi16(_mm256_maddubs_epi16((__m256i)weights[0], (__m256i)activations[0]),
                         _mm256_maddubs_epi16((__m256i)weights[1], (__m256i)activations[1]));
    return vi_dot2(sum, (vu)quads, factors);
}

INLINE void add_quads(vf total[QUAD_ROWS][2], const uint32_t (*codes)[EL_PANEL], size_t lane,
                      const vf scale[2], const uint8_t *in, size_t stride, size_t n)
{
    const el_quad_block *x[QUAD_ROWS];
    vi sum[QUAD_ROWS][2];
    UNROLLED (r, n) {
        x[r] = (const void *)(in + r * stride);
        sum[r][0] = sum[r][1] = vi_broadcast(&x[r]->bias);
    }
    UNROLLED (d, EL_STEPS / 2) {
        vu weights[2][2];
        UNROLLED (j, 2)
            UNROLLED (word, 2)
                weights[j][word] = vu_load(&codes[2 * d + word][lane + j * LANES]);
        UNROLLED (r, n) {
            const vi eight[2] = {vi_broadcast(&x[r]->value[8 * d]),
                                 vi_broadcast(&x[r]->value[8 * d + 4])};
            UNROLLED (j, 2)
                sum[r][j] = dot8(sum[r][j], weights[j], eight, vi_broadcast(&x[r]->factor[2 * d]));
        }
    }
    UNROLLED (r, n)
        UNROLLED (j, 2)
            total[r][j] =
                vf_fma(vf_from_int(sum[r][j]) * scale[j], vf_set(x[r]->scale), total[r][j]);
}

INLINE void quad_tile(const el_product *p, bool packed, fetcher *f, size_t lane, size_t first,
                      size_t n)
{
    const el_q8_group *group = p->weights;
    const el_coded_group *coded = p->scratch->coded;
    const uint8_t *in = p->in + first * p->in_stride;
    vf total[QUAD_ROWS][2], scale[2];
    UNROLLED (r, n)
        total[r][0] = total[r][1] = vf_set(0);
    for (size_t left = p->groups; left; left--, group += packed, coded++) {
        fetch_some(f);
        UNROLLED (j, 2)
            scale[j] = packed ? vf_load_f16(&group->scale[lane + j * LANES])
                              : vf_load(&coded->scale[0][lane + j * LANES]);
        add_quads(total, packed ? group->codes : coded->codes, lane, scale, in, p->in_stride, n);
        in += sizeof(el_quad_block);
        __asm__("" : "+r"(in)); /* as in vector/product_dot.h */
    }
    put_sums(p, first, n, lane, total);
}

INLINE void quad_panel(const el_product *p, bool packed)
{
    fetcher f = plan_fetches(p, 2 * (p->rows / QUAD_ROWS) * p->groups);
    UNROLLED (half, 2)
        IN_TILES(p->rows, QUAD_ROWS, quad_tile, p, packed, &f, half * 2 * LANES);
}

static void product_quads(const el_product *p)
{
    if (p->type == EL_Q8_0) {
        quad_panel(p, true);
        return;
    }
    unpack(p->scratch->coded, p->type, p->weights, p->groups, 0);
    quad_panel(p, false);
}
