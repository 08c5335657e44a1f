/* The matmul of Q8_0 weights and el_stepped_block, with dot4() as in vector/matmul_dot.h.
 *
 * The multipliers are the bottleneck. For a group, each sum takes eight dot products and then one
 * multiply-add, where el_q8_block takes two. */
#include "engine/kernels/vector/matmul.h"

enum {
    STEPPED_ROWS = 6,
    /* With fewer rows, multiplying each scale as it is needed costs less than making the table. The
     * products are exact, so it makes no difference to a result. */
    MIN_ROWS_FOR_TABLE = 36
};

INLINE void prepare_groups(const el_matmul_args *p, bool has_table)
{
    const el_q8_group *weights = p->weights;
    const size_t table_size = has_table ? EL_SCALE_STEPS : 1;
    const vi shifts = EL_STEPPED_SHIFT * 0x01010101 + (vi){0};
    for (size_t g = 0; g < p->groups; g++) {
        el_stepped_group *ready = &p->scratch->stepped[g];
        UNROLLED (j, 2) {
            const vf scale = vf_load_f16(&weights[g].scale[j * LANES]);
            vi sum = -128 * EL_GROUP * EL_STEPPED_SHIFT + (vi){0};
            UNROLLED (step, EL_STEPS)
                sum = dot4(sum, vu_load(&weights[g].codes[step][j * LANES]), shifts);
            vu_store(&ready->shift_sums[j * LANES], (vu)sum);
            UNROLLED (step, table_size)
                vf_store(&ready->scales[step][j * LANES],
                         scale * (1 + (float)step / EL_SCALE_STEPS));
        }
    }
}

INLINE const el_stepped_block *stepped_block(const uint8_t *in, size_t stride, size_t row)
{
    return (const void *)(in + row * stride);
}

INLINE void stepped_tile(const el_matmul_args *p, fetcher *f, bool has_table, size_t first,
                         size_t n)
{
    const size_t stride = p->in_stride;
    const uint8_t *in = p->in + first * stride;
    const el_stepped_group *ready = p->scratch->stepped;
    const el_q8_group *weights = p->weights, *end = weights + p->groups;
    vf total[STEPPED_ROWS][2];
    UNROLLED (r, n)
        total[r][0] = total[r][1] = vf_set(0);
    UNROLLED (r, n)
        UNROLLED (j, 2)
            __builtin_prefetch(p->out + (first + r) * p->out_stride + j * LANES, 1);
    for (; weights < end; weights++, ready++, in += sizeof(el_stepped_block)) {
        vi sum[STEPPED_ROWS][2];
        fetch_some(f);
        UNROLLED (r, n)
            UNROLLED (j, 2)
                sum[r][j] = (vi)((vu)vi_broadcast(&stepped_block(in, stride, r)->start) +
                                 vu_load(&ready->shift_sums[j * LANES]));
        UNROLLED (step, EL_STEPS) {
            const vu low = vu_load(weights->codes[step]),
                     high = vu_load(weights->codes[step] + LANES);
            UNROLLED (r, n) {
                const vi four = vi_broadcast(&stepped_block(in, stride, r)->value[4 * step]);
                sum[r][0] = dot4(sum[r][0], low, four);
                sum[r][1] = dot4(sum[r][1], high, four);
            }
        }
        UNROLLED (r, n) {
            const el_stepped_block *x = stepped_block(in, stride, r);
            UNROLLED (j, 2) {
                const vf scale = has_table ? (vf)vu_load((const uint8_t *)ready->scales +
                                                         x->step_offset + j * sizeof(vf))
                                           : vf_load(&ready->scales[0][j * LANES]) * x->step_factor;
                total[r][j] = vf_fma((vf)sum[r][j] - x->zero, scale, total[r][j]);
            }
        }
        __asm__("" : "+r"(in)); /* as in matmul_dot.h */
    }
    put_sums(p, first, n, 0, total);
}

static void matmul_stepped(const el_matmul_args *p)
{
    fetcher f = plan_fetches(p, p->rows / STEPPED_ROWS * p->groups);
    if (p->rows < MIN_ROWS_FOR_TABLE) {
        prepare_groups(p, false);
        IN_TILES(p->rows, STEPPED_ROWS, stepped_tile, p, &f, false);
        return;
    }
    prepare_groups(p, true);
    IN_TILES(p->rows, STEPPED_ROWS, stepped_tile, p, &f, true);
}
