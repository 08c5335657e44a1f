/* AVX2. Its byte multiplier saturates at 16 bits, so there are two integer products. */
#include "kernels/avx2/simd.h"
#include "kernels/vector/all.h"

/* ---- Codes of 8 bits, widened to 16, with 16-bit activations ---- */

enum { WIDE_ROWS = 6, PAIRS = EL_GROUP / 2 };

static void encode_q16(void *out, const float *x, size_t n)
{
    for (el_q16_block *block = out; n; n -= EL_GROUP, x += EL_GROUP, block++) {
        vi values[GROUP_VECTORS];
        block->scale = round_group(values, x, 32767);
        UNROLLED (j, 2) {
            const __m256i mixed =
                _mm256_packs_epi32((__m256i)values[2 * j], (__m256i)values[2 * j + 1]);
            vu_store(block->value + 16 * j, (vu)_mm256_permute4x64_epi64(mixed, 0xD8));
        }
    }
}

/* Fills scratch->pairs, and the scales of scratch->coded. */
static void widen(const el_product *p)
{
    /* Bytes 0 and 1 of each word, and bytes 2 and 3, each with a zero byte above it. */
    const vu word_start = {0, 4, 8, 12, 0, 4, 8, 12};
    const vu pick = (word_start | word_start << 16) + 0x80018000u;
    el_coded_group *coded = p->scratch->coded;
    const el_q8_group *packed = p->type == EL_Q8_0 ? p->weights : NULL;
    if (!packed)
        unpack(coded, p->type, p->weights, p->groups, 0);
    for (size_t g = 0; g < p->groups; g++) {
        for (size_t lane = 0; lane < EL_PANEL; lane += LANES) {
            if (packed)
                vf_store(&coded[g].scale[0][lane], vf_load_f16(&packed[g].scale[lane]));
            UNROLLED (i, PAIRS) {
                const vu codes =
                    vu_load(packed ? &packed[g].codes[i / 2][lane] : &coded[g].codes[i / 2][lane]);
                const __m256i wide = _mm256_shuffle_epi8(
                    (__m256i)codes, (__m256i)(pick + (i % 2 ? 0x00020002u : 0)));
                vu_store(&p->scratch->pairs[g * PAIRS + i][lane],
                         (vu)_mm256_sub_epi16(wide, _mm256_set1_epi16(128)));
            }
        }
    }
}

/* The empty assembly keeps the compiler from regrouping the additions, for which it would need more
 * registers than there are. */
INLINE vi dot2(vi sum, vu weights, vi activations)
{
    sum = (vi)_mm256_add_epi32((__m256i)sum,
                               _mm256_madd_epi16((__m256i)weights, (__m256i)activations));
    __asm__ volatile("" : "+x"(sum));
    return sum;
}

#define PEAK_STEP dot2
#define PEAK_PRODUCTS 2
#include "kernels/vector/peak.h"

INLINE void wide_tile(const el_product *p, fetcher *f, size_t lane, size_t first, size_t n)
{
    vf total[WIDE_ROWS][2];
    UNROLLED (r, n)
        total[r][0] = total[r][1] = vf_set(0);
    for (size_t g = 0; g < p->groups; g++) {
        const el_q16_block *x[WIDE_ROWS];
        vi sum[WIDE_ROWS][2];
        fetch_some(f);
        UNROLLED (r, n) {
            x[r] = (const el_q16_block *)(const void *)(p->in + (first + r) * p->in_stride) + g;
            sum[r][0] = sum[r][1] = (vi){0};
        }
        UNROLLED (i, PAIRS) {
            const uint32_t *w = &p->scratch->pairs[g * PAIRS + i][lane];
            const vu low = vu_load(w), high = vu_load(w + LANES);
            UNROLLED (r, n) {
                const vi two = vi_broadcast(&x[r]->value[2 * i]);
                sum[r][0] = dot2(sum[r][0], low, two);
                sum[r][1] = dot2(sum[r][1], high, two);
            }
        }
        const float *scale = &p->scratch->coded[g].scale[0][lane];
        UNROLLED (r, n)
            UNROLLED (j, 2)
                total[r][j] = vf_fma(vf_from_int(sum[r][j]) * vf_load(scale + j * LANES),
                                     vf_set(x[r]->scale), total[r][j]);
    }
    put_sums(p, first, n, lane, total);
}

static void product_wide(const el_product *p)
{
    fetcher f = plan_fetches(p, 2 * (p->rows / WIDE_ROWS) * p->groups);
    widen(p);
    for (size_t lane = 0; lane < EL_PANEL; lane += 2 * LANES)
        IN_TILES(p->rows, WIDE_ROWS, wide_tile, p, &f, lane);
}

/* ---- Codes of 6 bits or fewer, with 8-bit activations ---- */

enum { PANEL_VECTORS = EL_PANEL / LANES };

/* The constants that a kernel is compiled for. */
typedef struct {
    size_t run; /* steps whose products can be added in 16 bits: 2 * 127 * code * run < 32768 */
    bool halves, minimum;
} narrow_kind;

/* The sums of code * activation over `steps` steps, for the whole panel. */
INLINE void narrow_sums(vi sum[PANEL_VECTORS], const uint32_t (*codes)[EL_PANEL], const int8_t *x,
                        size_t steps, size_t run)
{
    __m256i pairs[PANEL_VECTORS];
    UNROLLED (s, steps) {
        const __m256i four = (__m256i)vi_broadcast(x + 4 * s);
        UNROLLED (j, PANEL_VECTORS) {
            const __m256i more = _mm256_maddubs_epi16((__m256i)vu_load(&codes[s][j * LANES]), four);
            pairs[j] = s % run ? _mm256_add_epi16(pairs[j], more) : more;
            __asm__ volatile("" : "+x"(pairs[j]));
            if (s % run == run - 1)
                sum[j] += (vi)_mm256_madd_epi16(pairs[j], _mm256_set1_epi16(1));
        }
    }
}

INLINE void narrow_row(const el_product *p, narrow_kind kind, fetcher *f, int shift, size_t row)
{
    const el_q8_block *x = (const void *)(p->in + row * p->in_stride);
    const size_t parts = kind.halves ? 2 : 1, steps = EL_STEPS / parts;
    vf total[PANEL_VECTORS] = {{0}};
    for (size_t g = 0; g < p->groups; g++) {
        const el_coded_group *w = &p->scratch->coded[g];
fetch_some(f);
        UNROLLED (h, parts) {
            const vi bias = vi_broadcast(kind.halves ? &x[g].half_bias[h] : &x[g].bias);
            vi sum[PANEL_VECTORS];
            UNROLLED (j, PANEL_VECTORS)
                sum[j] = kind.minimum ? (vi){0} : bias >> shift;
            narrow_sums(sum, w->codes + h * steps, x[g].value + 4 * h * steps, steps, kind.run);
            const vf scale = vf_set(x[g].scale), less = vf_from_int(bias >> 7);
            UNROLLED (j, PANEL_VECTORS) {
                vf part = vf_from_int(sum[j]) * vf_load(&w->scale[h][j * LANES]);
                if (kind.minimum)
                    part = vf_fma(less, vf_load(&w->minimum[h][j * LANES]), part);
                total[j] = vf_fma(part, scale, total[j]);
            }
        }
    }
    UNROLLED (j, 2)
 put_sums(p, row, 1, 2 * j * LANES, (vf[][2]){{total[2 * j], total[2 * j + 1]}});
}

INLINE void narrow_panel(const el_product *p, narrow_kind kind)
{
    /* A bias is -128 times a sum, and a type's zero is a power of two. */
    const int shift = kind.minimum ? 0 : 7 - __builtin_ctz((unsigned)el_type_of(p->type)->zero);
    fetcher f = plan_fetches(p, p->rows * p->groups);
    for (size_t row = 0; row < p->rows; row++)
        narrow_row(p, kind, &f, shift, row);
}

static void product_narrow(const el_product *p)
{
    unpack(p->scratch->coded, p->type, p->weights, p->groups, 0);
    switch (p->type) {
    case EL_Q2_K:
        narrow_panel(p, (narrow_kind){4, .halves = true, .minimum = true});
        break;
    case EL_Q3_K:
        narrow_panel(p, (narrow_kind){4, .halves = true});
        break;
    case EL_Q4_0:
        narrow_panel(p, (narrow_kind){.run = 8});
        break;
    case EL_Q4_K:
        narrow_panel(p, (narrow_kind){8, .minimum = true});
        break;
    case EL_Q5_K:
        narrow_panel(p, (narrow_kind){4, .minimum = true});
        break;
    case EL_Q6_K:
        narrow_panel(p, (narrow_kind){2, .halves = true});
        break;
    default: /* five bits: Q5_0 and IQ3_S */
        narrow_panel(p, (narrow_kind){.run = 4});
        break;
    }
}

void el_fill_avx2(el_kernels *kernels)
{
    fill_vector(kernels);
    kernels->encode[EL_FORM_Q16] = encode_q16;
    kernels->product[EL_FORM_Q16] = product_wide;
    kernels->product[EL_FORM_Q8] = product_narrow;
    kernels->peak = peak;
    kernels->form_for_8_bits = EL_FORM_Q16;
}
