/* A model on one of ggml's devices. Every graph runs there whole: there is no scheduler that could
 * move a step to the CPU. ggml lists a tensor's innermost dimension first, and so do the comments.
 */
#ifndef GG_MODEL_H
#define GG_MODEL_H

#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml.h>

#include "engine/backends/ggml/guard.h"
#include "engine/backends/gpu.h"

typedef struct ggml_tensor gg_tensor;

enum { GG_SPARES = 3 };

/* Tensors that outlive a graph, in one buffer. Zeroed, it is empty. */
typedef struct {
    struct ggml_context *context;
    void *memory; /* of the context */
    ggml_backend_buffer_t buffer;
} gg_block;

/* A dense layer is weight . x + bias + scale * lora_b . lora_a . x. All but the weight may be NULL.
 */
typedef struct {
    gg_tensor *weight, *bias, *lora_a, *lora_b;
} gg_part;

typedef struct {
    const el_layer *shape;
    gg_part parts[EL_PART_COUNT];
} gg_weights;

typedef struct {
    el_backend base;
    const el_backbone *shape;
    const el_tower *tower;
    el_pool *pool;
    el_mask mask;
    bool exact;                /* it keeps to float32 wherever ggml lets it */
    size_t layer_count, depth; /* that are run, of the backbone and the tower */

    el_device device;
    el_meter *meter;
    ggml_backend_t stream;
    ggml_gallocr_t scratch; /* for the graphs' own tensors; NULL until it is needed */
    size_t scratch_size;
    ggml_backend_buffer_t spares[GG_SPARES]; /* asking a device for memory can take milliseconds */

    gg_block weights;
    gg_weights *layers, *tower_layers; /* each has the outer weights after its layers */
    gg_part patch[2];                  /* by frame */
    gg_tensor *zeros;                  /* the largest state of a mixer */
    float *positions;                  /* the tower's, in the host's memory */
} gg_model;

/* ---- memory.c ---- */

/* Makes the context, with room for so many tensors and a graph of them. */
bool gg_block_begin(gg_block *block, size_t tensors, el_error *err);

/* Allocates device memory for the block's tensors. */
bool gg_block_place(gg_block *block, gg_model *m, el_error *err);
/* The same for the length of a pass, from a spare buffer if one fits. gg_block_return() ends it. */
bool gg_block_borrow(gg_block *block, gg_model *m, el_error *err);

void gg_block_free(gg_block *block, gg_model *m);
void gg_block_return(gg_block *block, gg_model *m);

/* Allocates device memory for a graph's intermediate tensors. */
bool gg_place_graph(gg_model *m, struct ggml_cgraph *graph, el_error *err);

/* Frees the scratch and the spares. */
void gg_release_memory(gg_model *m);

/* ---- The rest ---- */

bool gg_open(el_backend **backend, const el_backbone *backbone, el_cpu_settings settings,
             const el_device *device, el_meter *meter, el_error *err);
bool gg_load_weights(gg_model *m, el_pause pause, el_error *err);
bool gg_check_against_cpu(gg_model *m, el_cpu_settings settings, el_error *err);

bool gg_run(el_backend *backend, el_pass *pass, el_error *err);
bool gg_encode_image(el_backend *backend, el_embedding **embedding, const el_pixels *picture,
                     el_stop stop, el_error *err);

#endif
