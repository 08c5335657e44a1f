/* The matmul for codes of 8 bits, with activations in quads (see el_quad_block). It is part
 * of matmul_16.h. */
#include "engine/kernels/vector/matmul.h"

enum { QUAD_ROWS = 4 };

/* Eight products in each lane, of two words of weights and of activations, for five instructions.
 */
INLINE vi dot8(vi sum, const vu weights[2], const vi activations[2], vi factors)
{
    const vi quads = vi_add_16(vi_byte_pairs(weights[0], activations[0]),
                               vi_byte_pairs(weights[1], activations[1]));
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

INLINE void subtract_minima(vf total[QUAD_ROWS][2], const float *minima, const uint8_t *in,
                            size_t stride, size_t n)
{
    UNROLLED (r, n) {
        const el_quad_block *x = (const void *)(in + r * stride);
        const vf less = vf_from_int(vi_broadcast(&x->bias) >> 7) * x->scale;
        UNROLLED (j, 2)
            total[r][j] = vf_fma(less, vf_load(minima + j * LANES), total[r][j]);
    }
}

/* What a kernel is compiled for. */
typedef enum { PACKED_Q8_0, CODED, CODED_WITH_MINIMUM } quad_kind;

INLINE void quad_tile(const el_matmul_args *p, quad_kind kind, fetcher *f, size_t lane,
                      size_t first, size_t n)
{
    const bool packed = kind == PACKED_Q8_0;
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
        if (kind == CODED_WITH_MINIMUM)
            subtract_minima(total, &coded->minimum[0][lane], in, p->in_stride, n);
        in += sizeof(el_quad_block);
        __asm__("" : "+r"(in)); /* as in vector/matmul_dot.h */
    }
    put_sums(p, first, n, lane, total);
}

INLINE void quad_panel(const el_matmul_args *p, quad_kind kind)
{
    const size_t parts = EL_PANEL / (2 * LANES);
    fetcher f = plan_fetches(p, parts * (p->rows / QUAD_ROWS) * p->groups);
    UNROLLED (part, parts)
        IN_TILES(p->rows, QUAD_ROWS, quad_tile, p, kind, &f, part * 2 * LANES);
}

static void matmul_quads(const el_matmul_args *p)
{
    if (p->type == EL_Q8_0) {
        quad_panel(p, PACKED_Q8_0);
        return;
    }
    unpack(p->scratch->coded, p->type, p->weights, p->groups, 0);
    if (el_type_of(p->type)->minimum)
        quad_panel(p, CODED_WITH_MINIMUM);
    else
        quad_panel(p, CODED);
}
