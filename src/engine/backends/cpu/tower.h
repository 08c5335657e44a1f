/* The vision tower as the CPU holds it. */
#ifndef EL_CPU_TOWER_H
#define EL_CPU_TOWER_H

#include "engine/backends/cpu/steps.h"

enum { EL_BOTH_FRAMES = 2 };

typedef struct el_cpu_tower {
    el_pages embeddings;                /* holds the next three */
    el_dense patch[EL_BOTH_FRAMES + 1]; /* for each frame, and their sum for a still picture */
    float *patch_bias, *positions;
    el_cpu_layers layers;
} el_cpu_tower;

/* Sets cpu->tower. */
bool el_cpu_tower_load(el_cpu *cpu, el_error *err);
void el_cpu_tower_free(el_cpu_tower *tower);

bool el_cpu_encode_image(el_backend *backend, el_embedding **embedding, const el_pixels *picture,
                         el_stop stop, el_error *err);

/* ---- A picture on its way through ---- */

typedef struct {
    const el_cpu *cpu;
    const el_tower *shape;
    const el_pixels *picture;
    el_stop stop;
    size_t patches;

    /* For all patches */
    el_floats x;
    el_floats heads; /* the queries, which attention then replaces with its results */
    float *kv;       /* [head][patch][el_tower_kv_stride()] */
    float *rope;     /* by a patch's row or column */

    /* For the chunk at hand */
    size_t first, rows;
    float *qkv;
    el_step_buffers buffers;
} el_tower_run;

/* The kernels of attention take heads in whole groups, so one of 72 values is padded to 96. */
static inline size_t el_tower_head_size(const el_tower *shape)
{
    return el_round_up(shape->head_dim, EL_GROUP);
}

static inline size_t el_tower_kv_stride(const el_tower_run *run)
{
    return run->cpu->attention->floats_per_dim * el_tower_head_size(run->shape) + 2;
}

/* Applies RoPE to rows of run->qkv, and moves them to run->heads and run->kv. The step's `extra` is
 * the run. */
void el_tower_store_qkv(const el_step *step, el_region tile, el_worker *worker);

/* Every patch attends to every patch. */
void el_tower_attend(const el_tower_run *run);

#endif
