/* The steps that layers are made of. Each shares one chunk's work among the pool's threads. How it
 * is cut up never changes a result. */
#ifndef EL_CPU_STEPS_H
#define EL_CPU_STEPS_H

#include "engine/backends/cpu/layout.h"

/* A chunk on its way through one half of a layer. */
typedef struct {
    el_chunk chunk;
    const el_cpu *cpu;
    const el_kernels *kernels;
    size_t layer;
    const el_matrix *matrix; /* the layer's, by part */
    float *const *floats;
    el_activations normed, inner;
    el_part norm, last;
    void *extra; /* the caller's own */
} el_step;

/* `norm` leads to the parts from `first` up to `last`, and `last` leads back to x. */
el_step el_step_begin(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer,
                      el_part norm, el_part first, el_part last);

typedef void el_tile_fn(const el_step *step, el_region tile, el_worker *worker);

/* el_in_tiles() over the chunk's rows. */
void el_step_tiles(const el_step *step, size_t columns, size_t unit, el_tile_fn *run);

/* normed = rms_norm(x). `then`, if not NULL, follows on each few rows while they are at hand. */
void el_step_norm(const el_step *step, el_tile_fn *then);

/* out = normed . part^T over a tile, whose first element `out` points at. */
void el_step_project(const el_step *step, el_part part, el_region tile, float *out, size_t stride,
                     el_worker *worker);

/* x += inner . last^T */
void el_step_add_to_x(const el_step *step);

#endif
