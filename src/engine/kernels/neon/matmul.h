/* The 8-bit matmul on Arm, over neon/simd.h and unpack.h. The including file defines
 *
 *     void add_matmul(vi sum[4][2], int8x16_t w[4][2], const int8x16_t x[4])
 *
 * which adds 16 inputs of four rows (x) and eight outputs (w, by step) to the sums, and
 *
 *     void put_in_order(vi sum[4][2])
 *
 * after which sum[row] holds that row's eight outputs. */
#include "engine/kernels/vector/matmul.h"

typedef struct {
    const el_matmul_args *p;
    const el_type_info *info;
    const el_q8_group *packed; /* or NULL, for scratch->coded */
    const el_q8_block *x[4];
    size_t lane;
} arm_tile;

INLINE void add_half(vi sum[4][2], const arm_tile *t, size_t g, size_t half)
{
    const uint32_t(*codes)[EL_PANEL] =
        t->packed ? t->packed[g].codes : (const void *)t->p->scratch->coded[g].codes;
    int8x16_t w[4][2], x[4];
    UNROLLED (s, 4)
        UNROLLED (j, 2)
            w[s][j] = (int8x16_t)(vu_load(&codes[4 * half + s][t->lane + j * LANES]) ^ BYTES(128));
    UNROLLED (r, 4)
        x[r] = vld1q_s8(t->x[r][g].value + 16 * half);
    add_matmul(sum, w, x);
}

INLINE void add_scaled(vf total[4][2], vi sum[4][2], const arm_tile *t, size_t g, size_t half)
{
    const el_coded_group *coded = &t->p->scratch->coded[g];
    put_in_order(sum);
    UNROLLED (j, 2) {
        const size_t at = t->lane + j * LANES;
        const vf scale =
            t->packed ? vf_load_f16(&t->packed[g].scale[at]) : vf_load(&coded->scale[half][at]);
        UNROLLED (r, 4) {
            const el_q8_block *x = &t->x[r][g];
            vf part = vf_from_int(sum[r][j]) * scale;
            if (t->info->minimum) {
                const int32_t less = (t->info->halves ? x->half_bias[half] : x->bias) / 128;
                part = vf_fma(vf_set((float)less), vf_load(&coded->minimum[half][at]), part);
            }
            total[r][j] = vf_fma(part, vf_set(x->scale), total[r][j]);
            sum[r][j] = (vi){0};
        }
    }
}

static void matmul_arm(const el_matmul_args *p)
{
    arm_tile t = {p, el_type_of(p->type), .packed = p->type == EL_Q8_0 ? p->weights : NULL};
    fetcher f = plan_fetches(p, p->rows * p->groups);
    if (!t.packed)
        unpack(p->scratch->coded, p->type, p->weights, p->groups, (uint32_t)(128 - t.info->zero));
    for (size_t row = 0; row < p->rows; row += 4) {
        /* A short tile repeats its first row. */
        UNROLLED (r, 4)
            t.x[r] = (const void *)(p->in + (row + r < p->rows ? row + r : row) * p->in_stride);
        for (t.lane = 0; t.lane < EL_PANEL; t.lane += 2 * LANES) {
            vf total[4][2] = {{{0}}};
            for (size_t g = 0; g < p->groups; g++) {
                vi sum[4][2] = {{{0}}};
                fetch_some(&f);
                add_half(sum, &t, g, 0);
                if (t.info->halves)
                    add_scaled(total, sum, &t, g, 0);
                add_half(sum, &t, g, 1);
                add_scaled(total, sum, &t, g, t.info->halves);
            }
            UNROLLED (r, 4)
                if (row + r < p->rows)
                    put_sums(p, row + r, 1, t.lane, &total[r]);
        }
    }
}
