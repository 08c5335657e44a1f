/* Rounds activations to el_stepped_block, sixteen groups at a time: each group's sums and maxima
 * are gathered into one lane, where its scale is chosen. */
#include "engine/kernels/kernels.h"

typedef enum { SIGNED_MAX, UNSIGNED_MAX, SUM } reduction;

INLINE vu combine(vu a, vu b, reduction kind)
{
    if (kind == SIGNED_MAX)
        return (vu)vi_max((vi)a, (vi)b);
    return kind == UNSIGNED_MAX ? (vu)_mm512_max_epu32((__m512i)a, (__m512i)b) : a + b;
}

/* Lane g of the result is the reduction of all the lanes of x[g]. */
INLINE vu reduce_each(const vu x[LANES], reduction kind)
{
    vu quarters[4];
    UNROLLED (j, 4) {
        vu halves[2];
        UNROLLED (h, 2) {
            const __m512i a = (__m512i)x[8 * h + j], b = (__m512i)x[8 * h + 4 + j];
            halves[h] = combine((vu)_mm512_shuffle_i32x4(a, b, 0x44),
                                (vu)_mm512_shuffle_i32x4(a, b, 0xEE), kind);
        }
        const __m512i a = (__m512i)halves[0], b = (__m512i)halves[1];
        quarters[j] = combine((vu)_mm512_shuffle_i32x4(a, b, 0x88),
                              (vu)_mm512_shuffle_i32x4(a, b, 0xDD), kind);
    }
    vf eighths[2];
    UNROLLED (h, 2) {
        const vf a = (vf)quarters[2 * h], b = (vf)quarters[2 * h + 1];
        eighths[h] =
            (vf)combine((vu)_mm512_shuffle_ps(a, b, 0x44), (vu)_mm512_shuffle_ps(a, b, 0xEE), kind);
    }
    return combine((vu)_mm512_shuffle_ps(eighths[0], eighths[1], 0x88),
                   (vu)_mm512_shuffle_ps(eighths[0], eighths[1], 0xDD), kind);
}

typedef struct {
    const float *x[LANES];
    el_stepped_block *blocks[LANES];
} sixteen_groups;

/* How far each group reaches above zero, or with UNSIGNED_MAX below it, as a float's bits. Those
 * order as the numbers do, with NaN above all. */
INLINE vi find_reach(const sixteen_groups *groups, reduction kind)
{
    vu extremes[LANES];
    UNROLLED (g, LANES)
        extremes[g] = combine(vu_load(groups->x[g]), vu_load(groups->x[g] + LANES), kind);
    const vu found = reduce_each(extremes, kind);
    return vi_max((vi)(kind == UNSIGNED_MAX ? found ^ 0x80000000u : found), (vi){0});
}

/* A broadcast from memory is a load alone. The empty assembly keeps the compiler from making it a
 * shuffle. */
INLINE void spill(float out[LANES], vf x)
{
    vf_store(out, x);
    __asm__("" : "+m"(*(float(*)[LANES])out));
}

/* Stores the values, and returns each group's sum of them. */
INLINE vu store_values(const sixteen_groups *groups, vf scale)
{
    const vu in_order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    float gain[LANES];
    vu sums[LANES];
    spill(gain, 1.0f / scale);
    UNROLLED (pair, LANES / 2) {
        __m512i words[2];
        UNROLLED (h, 2) {
            const size_t g = 2 * pair + h;
            vi values[2];
            UNROLLED (j, 2)
                values[j] = vi_round(vf_fma(vf_load(groups->x[g] + j * LANES), vf_set(gain[g]),
                                            vf_set(-EL_STEPPED_SHIFT)));
            sums[g] = (vu)values[0] + (vu)values[1];
            words[h] = _mm512_packs_epi32((__m512i)values[0], (__m512i)values[1]);
        }
        const __m512i bytes =
            _mm512_permutexvar_epi32((__m512i)in_order, _mm512_packs_epi16(words[0], words[1]));
        _mm256_storeu_si256((void *)groups->blocks[2 * pair]->value, _mm512_castsi512_si256(bytes));
        _mm256_storeu_si256((void *)groups->blocks[2 * pair + 1]->value,
                            _mm512_extracti64x4_epi64(bytes, 1));
    }
    return reduce_each(sums, SUM);
}

static void encode_sixteen(const sixteen_groups *groups)
{
    const vi above = find_reach(groups, SIGNED_MAX), below = find_reach(groups, UNSIGNED_MAX);
    const vf peak = vf_max(vf_set(EL_SMALLEST_SCALED), (vf)vi_max(above, below));
    const vf least =
        vf_max(peak * (1 / EL_LONG_REACH), vf_min((vf)above, (vf)below) * (1 / EL_SHORT_REACH));
    const vf scale = (vf)((((vu)least + (EL_STEP_BIT - 1)) & -EL_STEP_BIT) |
                          ((vu)(below > above) & 0x80000000u));
    const vf zero = (vf)((vu)scale & 0xFF800000u) * 0x1.8p23f;
    const vu start = (vu)zero - (store_values(groups, scale) << 7);
    const vi usable = peak < EL_LARGEST_STEPPED;
    const vu step = (vu)scale / EL_STEP_BIT % EL_SCALE_STEPS;

    /* From a vector for each of the four fields to four fields for each block. */
    vu even[2], odd[2], fields[4];
    vu_zip(even, start, step * (uint32_t)sizeof(float[EL_PANEL]));
    vu_zip(odd, (vu)vf_select(usable, zero, vf_set(NAN)), step * EL_STEP_BIT | (vu)vf_set(1));
    UNROLLED (h, 2)
        vu_zip(&fields[2 * h], even[h], odd[h]);
    UNROLLED (g, LANES)
        memcpy((uint8_t *)groups->blocks[g] + offsetof(el_stepped_block, start),
               (const uint32_t *)fields + 4 * g, sizeof(uint32_t[4]));
}

static void encode_stepped(const el_encode_args *p)
{
    sixteen_groups groups;
    size_t count = 0;
    for (size_t row = 0; row < p->rows; row++) {
        el_stepped_block *block = (void *)(p->out + row * p->out_stride);
        for (size_t column = 0; column < p->columns; column += EL_GROUP) {
            /* Other cores have read these lines, so taking them back is slow. Callers go on to the
             * rows below. */
            const uintptr_t below = (uintptr_t)block + p->rows * p->out_stride;
            __builtin_prefetch((const void *)below, 1); /* NOLINT(performance-no-int-to-ptr) */
            groups.x[count] = p->x + row * p->x_stride + column;
            groups.blocks[count] = block++;
            count = (count + 1) % LANES;
            if (!count)
                encode_sixteen(&groups);
        }
    }
    if (!count)
        return;
    for (; count < LANES; count++) { /* the spare lanes repeat the first group */
        groups.x[count] = groups.x[0];
        groups.blocks[count] = groups.blocks[0];
    }
    encode_sixteen(&groups);
}
