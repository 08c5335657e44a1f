/* The steps that half a layer is made of, in the backbone and in the tower. Each shares the work on
 * a chunk of rows among the pool's threads. How it is cut up never changes a result. */
#ifndef EL_CPU_STEPS_H
#define EL_CPU_STEPS_H

#include "engine/backends/cpu/layout.h"

enum { EL_FEW_ROWS = 16 }; /* of a tile, which stay in the L1 cache until they are encoded */

/* Rows of floats. */
typedef struct {
    float *first;
    size_t stride;
} el_floats;

/* A chunk on its way through one half of a layer: x -> norm -> `normed` -> the matrices from
 * `first` up to `last` -> `inner` -> the matrix `last` -> added to `out`. */
typedef struct {
    const el_cpu *cpu;
    const el_kernels *kernels;
    const el_cpu_layer *layer;
    el_part norm, last;
    el_activations normed, inner;

    size_t rows;
    el_floats x, out; /* the same rows, except in a tower's projector */

    size_t index;   /* in the backbone: the layer's, */
    el_chunk chunk; /* and where the rows lie in their prompts */
    void *extra;    /* the caller's own */
} el_step;

/* The caller sets the rows. */
el_step el_step_begin(const el_cpu *cpu, const el_cpu_layer *layer, const el_step_buffers *buffers,
                      el_part norm, el_part first, el_part last);

/* The same in the backbone, where el_step_next() moves to each chunk of the layout in turn. That is
 * false after the last, or if the pass is to stop. */
el_step el_step_begin_in(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer,
                         el_part norm, el_part first, el_part last);
bool el_step_next(el_step *step);

typedef void el_tile_fn(const el_step *step, el_region tile, el_worker *worker);

/* el_in_tiles() and el_in_rows() over the chunk's rows. */
void el_step_tiles(const el_step *step, size_t columns, size_t unit, el_tile_fn *run);
void el_step_rows(const el_step *step, el_tile_fn *run);

/* normed = norm(x), or x itself in a post-norm layer. `then`, if not NULL, follows on each few rows
 * while they are in the cache. */
void el_step_norm(const el_step *step, el_tile_fn *then);

/* out = part(normed) over a tile, whose first element `out` points at. */
void el_step_project(const el_step *step, el_part part, el_region tile, float *out, size_t stride,
                     el_worker *worker);

/* The same for all rows and columns. */
void el_step_project_all(const el_step *step, el_part part, el_floats out);

/* out += last(inner), and in a post-norm layer then out = norm(out). */
void el_step_add_residual(const el_step *step);

/* All steps of a feed-forward, for a step that goes from EL_FFN_GATE to EL_FFN_DOWN. */
void el_step_feed_forward(const el_step *step);

#endif
