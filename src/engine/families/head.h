/* The parts that heads are made of. They run on the CPU in float32, whatever runs the backbone.
 *
 * An el_loader and an el_head_run each remember their first failure, and do nothing after it. */
#ifndef EL_HEAD_H
#define EL_HEAD_H

#include "base/pool.h"
#include "engine/kernels/dense.h"
#include "engine/weights/checkpoint.h"

typedef struct {
    const el_checkpoint *checkpoint;
    el_arena *arena; /* if NULL, the tensors are only checked and counted */
    el_error *err;
    bool failed;
    size_t bytes;
    char prefix[64]; /* of every name */
} el_loader;

const float *el_load_floats(el_loader *loader, const char *name, size_t rows, size_t columns);

/* From "<name>.weight" and "<name>.bias". The norm is a LayerNorm. */
el_norm el_load_norm(el_loader *loader, const char *name, size_t size);
el_dense el_load_dense(el_loader *loader, const char *name, size_t rows, size_t columns, bool bias);

/* The query, key or value third of a fused QKV projection, "<name>_weight" and "<name>_bias". */
el_dense el_load_third(el_loader *loader, const char *name, size_t third, size_t size);

/* A matrix's rows, for a size that no setting gives. If there is no such tensor, it is 1. */
size_t el_rows_of(const el_loader *loader, const char *name);

/* The caller holds the pool. */
typedef struct {
    const el_kernels *kernels;
    el_pool *pool;
} el_compute;

/* Free the arena at the end. */
typedef struct {
    el_kernels kernels;
    el_pool *pool;
    el_arena arena;
    bool failed; /* for want of memory */
} el_head_run;

el_head_run el_head_run_begin(el_compute compute);

/* Allocates zeroed rows. */
float *el_rows(el_head_run *run, size_t rows, size_t width);

/* out += dense(norm(x)), for each row. `norm` may be NULL. */
void el_add_dense(el_head_run *run, float *out, const el_dense *dense, const el_norm *norm,
                  const float *x, size_t rows);

/* The same, into newly allocated rows. */
float *el_apply(el_head_run *run, const el_dense *dense, const el_norm *norm, const float *x,
                size_t rows);

/* Applies the exact GELU in place. */
void el_gelu(const el_head_run *run, float *x, size_t count);

void el_normalise(const el_head_run *run, float *out, const el_norm *norm, const float *x);
double el_dot(const float *a, const float *b, size_t count);

#endif
