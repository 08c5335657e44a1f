/* The 8-bit product, over an instruction set's simd.h and unpack.h, for CPUs with
 *
 *     vi dot4(vi sum, vu weights, vi activations)
 *
 * which adds four products of an unsigned and a signed byte to each lane. Codes are lifted to lie
 * around 128, and a sum starts at the block's bias, which takes the 128 off again. */
#include "kernels/vector/product.h"

enum { DOT_ROWS = 6 };

/* The constants that a kernel is compiled for. */
typedef struct {
    bool packed; /* reads Q8_0 where it lies; if not, scratch->coded */
    bool halves, minimum;
} dot_kind;

INLINE const el_q8_block *block_at(const el_product *p, size_t row, size_t group)
{
    return (const el_q8_block *)(const void *)(p->in + row * p->in_stride) + group;
}

/* Adds a group, or half of one, to `total`. */
INLINE void dot_part(vf total[DOT_ROWS][2], const el_product *p, dot_kind kind, size_t lane,
                     size_t first, size_t n, size_t g, size_t half)
{
    const el_q8_group *packed = (const el_q8_group *)p->weights + (kind.packed ? g : 0);
    const el_coded_group *coded = &p->scratch->coded[g];
    const uint32_t(*codes)[EL_PANEL] = kind.packed ? packed->codes : coded->codes;
    const size_t steps = kind.halves ? EL_STEPS / 2 : EL_STEPS;
    const el_q8_block *x[DOT_ROWS];
    const int32_t *bias[DOT_ROWS];
    vi sum[DOT_ROWS][2];

    UNROLLED (r, n) {
        x[r] = block_at(p, first + r, g);
        bias[r] = kind.halves ? &x[r]->half_bias[half] : &x[r]->bias;
        sum[r][0] = sum[r][1] = vi_broadcast(bias[r]);
    }
    UNROLLED (s, steps) {
        const size_t step = half * steps + s;
        const vu low = vu_load(&codes[step][lane]), high = vu_load(&codes[step][lane + LANES]);
        UNROLLED (r, n) {
            const vi four = vi_broadcast(&x[r]->value[4 * step]);
            sum[r][0] = dot4(sum[r][0], low, four);
            sum[r][1] = dot4(sum[r][1], high, four);
        }
    }
    vf scale[2], minimum[2];
    UNROLLED (j, 2) {
        const size_t at = lane + j * LANES;
        scale[j] = kind.packed ? vf_load_f16(&packed->scale[at]) : vf_load(&coded->scale[half][at]);
        minimum[j] = kind.minimum ? vf_load(&coded->minimum[half][at]) * (1 / 128.0f) : vf_set(0);
    }
    UNROLLED (r, n) {
        UNROLLED (j, 2) {
            vf part = vf_from_int(sum[r][j]) * scale[j];
            if (kind.minimum)
                part = vf_fma(vf_from_int(vi_broadcast(bias[r])), minimum[j], part);
            total[r][j] = vf_fma(part, vf_set(x[r]->scale), total[r][j]);
        }
    }
}

INLINE void dot_tile(const el_product *p, dot_kind kind, fetcher *f, size_t lane, size_t first,
                     size_t n)
{
    vf total[DOT_ROWS][2];
    UNROLLED (r, n)
        total[r][0] = total[r][1] = vf_set(0);
    for (size_t g = 0; g < p->groups; g++) {
        fetch_some(f);
        dot_part(total, p, kind, lane, first, n, g, 0);
        if (kind.halves)
            dot_part(total, p, kind, lane, first, n, g, 1);
    }
    UNROLLED (r, n)
        UNROLLED (j, 2)
            put_sum(p, first + r, lane + j * LANES, total[r][j]);
}

INLINE void dot_panel(const el_product *p, dot_kind kind)
{
    fetcher f = plan_fetches(p, p->rows / DOT_ROWS * p->groups);
    for (size_t lane = 0; lane < EL_PANEL; lane += 2 * LANES)
        IN_TILES(p->rows, DOT_ROWS, dot_tile, p, kind, &f, lane);
}

static void product_dot(const el_product *p)
{
    const el_type_info *info = el_type_of(p->type);
    if (p->type == EL_Q8_0) {
        dot_panel(p, (dot_kind){.packed = true});
        return;
    }
    unpack(p->scratch->coded, p->type, p->weights, p->groups, (uint32_t)(128 - info->zero));
    if (info->halves && info->minimum)
        dot_panel(p, (dot_kind){.halves = true, .minimum = true});
    else if (info->halves)
        dot_panel(p, (dot_kind){.halves = true});
    else if (info->minimum)
        dot_panel(p, (dot_kind){.minimum = true});
    else
        dot_panel(p, (dot_kind){0});
}
