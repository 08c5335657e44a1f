/* What the vector products share. */
#ifndef EL_VECTOR_PRODUCT_H
#define EL_VECTOR_PRODUCT_H

#include "kernels/kernels.h"

/* Brings the next slice of weights from memory a few cache lines at a time, while this one is in
 * use: asking for them all at once would stall the core. */
typedef struct {
    const uint8_t *at, *end;
    size_t stride;
} fetcher;

/* Plans for `turns` calls of fetch_some(). */
INLINE fetcher plan_fetches(const el_product *p, size_t turns)
{
    const size_t lines = p->next_size / 64 / (turns ? turns : 1) + 1;
    return (fetcher){p->next, p->next + p->next_size, 64 * lines};
}

INLINE void fetch_some(fetcher *f)
{
    for (size_t done = 0; done < f->stride && f->at < f->end; done += 64, f->at += 64)
        __builtin_prefetch(f->at, 0, 2);
}

INLINE void put_sum(const el_product *p, size_t row, size_t lane, vf sum)
{
    float *out = p->out + row * p->out_stride + lane;
    vf_store(out, p->add ? vf_load(out) + sum : sum);
}

#endif
