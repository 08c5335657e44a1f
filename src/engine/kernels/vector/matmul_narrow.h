/* The matmul for codes of 6 bits or fewer, whose products with 8-bit activations can be summed in
 * 16 bits for a while. It is part of matmul_16.h. */
#include "engine/kernels/vector/matmul.h"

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
    vi pairs[PANEL_VECTORS];
    UNROLLED (s, steps) {
        const vi four = vi_broadcast(x + 4 * s);
        UNROLLED (j, PANEL_VECTORS) {
            const vi more = vi_byte_pairs(vu_load(&codes[s][j * LANES]), four);
            pairs[j] = s % run ? vi_add_16(pairs[j], more) : more;
            __asm__ volatile("" : "+v"(pairs[j]));
            if (s % run == run - 1)
                sum[j] = vi_dot2(sum[j], (vu)pairs[j], 0x10001 + (vi){0});
        }
    }
}

INLINE void narrow_row(const el_matmul_args *p, narrow_kind kind, fetcher *f, int shift, size_t row)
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
    UNROLLED (j, PANEL_VECTORS / 2)
        put_sums(p, row, 1, 2 * j * LANES, (vf[][2]){{total[2 * j], total[2 * j + 1]}});
}

INLINE void narrow_panel(const el_matmul_args *p, narrow_kind kind)
{
    /* A bias is -128 times a sum, and a type's zero is a power of two. */
    const int shift = kind.minimum ? 0 : 7 - __builtin_ctz((unsigned)el_type_of(p->type)->zero);
    fetcher f = plan_fetches(p, p->rows * p->groups);
    for (size_t row = 0; row < p->rows; row++)
        narrow_row(p, kind, &f, shift, row);
}

/* For a type whose groups have one scale. */
INLINE void narrow_by_bits(const el_matmul_args *p, int code_bits, bool minimum)
{
    if (code_bits <= 4)
        narrow_panel(p, (narrow_kind){.run = 8, .minimum = minimum});
    else if (code_bits == 5)
        narrow_panel(p, (narrow_kind){.run = 4, .minimum = minimum});
    else
        narrow_panel(p, (narrow_kind){.run = 2, .minimum = minimum});
}

static void matmul_narrow(const el_matmul_args *p)
{
    const el_type_info *info = el_type_of(p->type);
    unpack(p->scratch->coded, p->type, p->weights, p->groups, 0);
    if (info->halves && info->minimum) /* Q2_K */
        narrow_panel(p, (narrow_kind){.run = 4, .halves = true, .minimum = true});
    else if (info->halves && info->code_bits <= 5)
        narrow_panel(p, (narrow_kind){.run = 4, .halves = true});
    else if (info->halves)
        narrow_panel(p, (narrow_kind){.run = 2, .halves = true});
    else if (info->minimum)
        narrow_by_bits(p, info->code_bits, true);
    else
        narrow_by_bits(p, info->code_bits, false);
}
