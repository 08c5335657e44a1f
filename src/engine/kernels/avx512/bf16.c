/* The bfloat16 matmul of AVX-512: pairs of inputs, summed in float. */
#include "engine/kernels/avx512/simd.h"
#include "engine/kernels/vector/matmul.h"
#include "engine/kernels/vector/unpack.h"

/* The 16 values of `low`, then those of `high`. */
INLINE __m512i narrow(vf low, vf high)
{
    return (__m512i)_mm512_cvtne2ps_pbh(high, low);
}

static void encode_bf16(void *out, const float *x, size_t n)
{
    for (size_t i = 0; i < n; i += 2 * LANES)
        vu_store((uint16_t *)out + i, (vu)narrow(vf_load(x + i), vf_load(x + i + LANES)));
}

/* The panel as BF16, to which weights of another type are rounded. */
static const uint32_t *as_pairs(const el_matmul_args *p)
{
    el_matmul_scratch *scratch = p->scratch;
    if (p->type == EL_BF16)
        return p->weights;
    const vu place = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const __m512i interleave = (__m512i)(place | (place + 16) << 16);
    expand(scratch, p->type, p->weights, p->groups);
    for (size_t i = 0; i < p->groups * EL_GROUP / 2; i++) {
        for (size_t lane = 0; lane < EL_PANEL; lane += LANES) {
            const __m512i both = narrow(vf_load(&scratch->floats[2 * i][lane]),
                                        vf_load(&scratch->floats[2 * i + 1][lane]));
            vu_store(&scratch->pairs[i][lane], (vu)_mm512_permutexvar_epi16(interleave, both));
        }
    }
    return (const uint32_t *)scratch->pairs;
}

INLINE vf dot2(vf sum, vu weights, vi activations)
{
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(weights), "v"(activations));
    return sum;
}

INLINE void pair_tile(const el_matmul_args *p, const uint32_t *pairs, fetcher *f, size_t first,
                      size_t n)
{
    const uint8_t *in = p->in + first * p->in_stride;
    vf sum[FLOAT_ROWS][2];
    UNROLLED (r, n)
        sum[r][0] = sum[r][1] = vf_set(0);
    for (size_t g = 0; g < p->groups; g++) {
        fetch_some(f);
        for (size_t i = g * EL_GROUP / 2; i < (g + 1) * EL_GROUP / 2; i++) {
            const vu low = vu_load(pairs + i * EL_PANEL);
            const vu high = vu_load(pairs + i * EL_PANEL + LANES);
            UNROLLED (r, n) {
                const vi two = vi_broadcast(in + r * p->in_stride + 4 * i);
                sum[r][0] = dot2(sum[r][0], low, two);
                sum[r][1] = dot2(sum[r][1], high, two);
            }
        }
    }
    put_sums(p, first, n, 0, sum);
}

static void matmul_bf16(const el_matmul_args *p)
{
    fetcher f = plan_fetches(p, p->rows / FLOAT_ROWS * p->groups);
    const uint32_t *pairs = as_pairs(p);
    IN_TILES(p->rows, FLOAT_ROWS, pair_tile, p, pairs, &f);
}

void el_fill_avx512_bf16(el_kernels *kernels)
{
    kernels->encode[EL_ACTIVATIONS_BF16] = encode_bf16;
    kernels->matmul[EL_ACTIVATIONS_BF16] = matmul_bf16;
    kernels->has_bf16 = true;
}
