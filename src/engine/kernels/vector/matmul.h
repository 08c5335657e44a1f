/* What the vector matmuls share. */
#ifndef EL_MATMUL_H
#define EL_MATMUL_H

#include "engine/kernels/kernels.h"

/* Prefetches the next slice of weights a little at a time, while this one is in use: asking
 * for it all at once would stall the core. With few rows it gets only part of the way, and the
 * CPU's own prefetcher goes on from there. */
typedef struct {
    uintptr_t at;
    size_t step; /* at most a cache line */
} fetcher;

/* Plans for `turns` calls of fetch_some(). */
INLINE fetcher plan_fetches(const el_matmul_args *p, size_t turns)
{
    const size_t step = p->next_size / (2 * turns + 1) + 1;
    return (fetcher){(uintptr_t)p->next, step < 64 ? step : 64};
}

INLINE void fetch_some(fetcher *f)
{
    UNROLLED (i, 2) {
        __builtin_prefetch((const void *)f->at, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
        f->at += f->step;
    }
}

/* Stores or adds a tile of two vectors' width. */
INLINE void put_sums(const el_matmul_args *p, size_t first, size_t n, size_t lane, vf sum[][2])
{
    float *out = p->out + first * p->out_stride + lane;
    const size_t stride = p->out_stride;
    if (p->add)
        UNROLLED (r, n)
            UNROLLED (j, 2)
                sum[r][j] += vf_load(out + r * stride + j * LANES);
    if (p->bias)
        UNROLLED (r, n)
            UNROLLED (j, 2)
                sum[r][j] += vf_load(p->bias + lane + j * LANES);
    UNROLLED (r, n)
        UNROLLED (j, 2)
            vf_store(out + r * stride + j * LANES, sum[r][j]);
}

#endif
