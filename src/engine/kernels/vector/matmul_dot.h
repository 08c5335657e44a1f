/* The 8-bit matmul, over an instruction set's simd.h and unpack.h, for CPUs with
 *
 *     vi dot4(vi sum, vu weights, vi activations)
 *
 * which adds four products of an unsigned and a signed byte to each lane. Codes are lifted to lie
 * around 128, and a sum starts at the block's bias, which takes the 128 off again. */
#include "engine/kernels/vector/matmul.h"

/* Rows of a tile. A type whose groups have halves needs twice the sums for each. */
enum { DOT_ROWS = 6, HALVED_ROWS = 4 };

/* The constants that a kernel is compiled for. */
typedef struct {
    bool packed; /* reads Q8_0 where it lies; if not, scratch->coded */
    bool halves, minimum;
} dot_kind;

/* One group of a tile. */
typedef struct {
    const el_q8_group *packed;
    const el_coded_group *coded;
    const uint8_t *in;
    size_t stride, lane;
} dot_place;

INLINE const el_q8_block *block_of(dot_place at, size_t row)
{
    return (const void *)(at.in + row * at.stride);
}

INLINE void sum_codes(vi sum[2][DOT_ROWS][2], dot_place at, dot_kind kind, size_t n)
{
    const uint32_t(*codes)[EL_PANEL] = kind.packed ? at.packed->codes : at.coded->codes;
    const size_t parts = kind.halves ? 2 : 1, steps = EL_STEPS / parts;
    UNROLLED (h, parts)
        UNROLLED (r, n)
            sum[h][r][0] = sum[h][r][1] =
                vi_broadcast(kind.halves ? &block_of(at, r)->half_bias[h] : &block_of(at, r)->bias);
    UNROLLED (s, steps) {
        UNROLLED (h, parts) {
            const size_t step = h * steps + s;
            const vu low = vu_load(&codes[step][at.lane]);
            const vu high = vu_load(&codes[step][at.lane + LANES]);
            UNROLLED (r, n) {
                const vi four = vi_broadcast(&block_of(at, r)->value[4 * step]);
                sum[h][r][0] = dot4(sum[h][r][0], low, four);
                sum[h][r][1] = dot4(sum[h][r][1], high, four);
            }
        }
    }
}

INLINE void add_group(vf total[DOT_ROWS][2], dot_place at, dot_kind kind, size_t n)
{
    const size_t minima = kind.minimum ? 1u + kind.halves : 0;
    vi sum[2][DOT_ROWS][2];
    sum_codes(sum, at, kind, n);
    UNROLLED (j, 2) {
        const size_t lane = at.lane + j * LANES;
        const vf scale =
            kind.packed ? vf_load_f16(&at.packed->scale[lane]) : vf_load(&at.coded->scale[0][lane]);
        UNROLLED (r, n) {
            const el_q8_block *x = block_of(at, r);
            vf part = vf_from_int(sum[0][r][j]) * scale;
            if (kind.halves)
                part = vf_fma(vf_from_int(sum[1][r][j]), vf_load(&at.coded->scale[1][lane]), part);
            UNROLLED (h, minima) {
                const vi bias = vi_broadcast(kind.halves ? &x->half_bias[h] : &x->bias);
                part = vf_fma(vf_from_int(bias >> 7), vf_load(&at.coded->minimum[h][lane]), part);
            }
            total[r][j] = vf_fma(part, vf_set(x->scale), total[r][j]);
        }
    }
}

INLINE void dot_tile(const el_matmul_args *p, dot_kind kind, fetcher *f, size_t lane, size_t first,
                     size_t n)
{
    dot_place at = {p->weights, p->scratch->coded, p->in + first * p->in_stride, p->in_stride,
                    lane};
    vf total[DOT_ROWS][2];
    UNROLLED (r, n)
        total[r][0] = total[r][1] = vf_set(0);
    for (size_t left = p->groups; left; left--) {
        fetch_some(f);
        add_group(total, at, kind, n);
        at.packed += kind.packed;
        at.coded++;
        at.in += sizeof(el_q8_block);
        /* One pointer and the stride reach all rows. Left to itself, gcc runs out of registers. */
        __asm__("" : "+r"(at.in));
    }
    put_sums(p, first, n, lane, total);
}

INLINE void dot_panel(const el_matmul_args *p, dot_kind kind)
{
    const size_t rows = kind.halves ? HALVED_ROWS : DOT_ROWS;
    fetcher f = plan_fetches(p, EL_PANEL / (2 * LANES) * (p->rows / rows) * p->groups);
    for (size_t lane = 0; lane < EL_PANEL; lane += 2 * LANES)
        IN_TILES(p->rows, rows, dot_tile, p, kind, &f, lane);
}

static void matmul_dot(const el_matmul_args *p)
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
