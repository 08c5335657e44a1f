/* A model on one of ggml's devices. Every graph runs there whole: there is no scheduler that could
 * move a step to the CPU. ggml lists a tensor's innermost dimension first, and so do the comments.
 */
#ifndef GG_MODEL_H
#define GG_MODEL_H

#include "engine/backends/ggml/guard.h"
#include "engine/backends/ggml/memory.h"
#include "engine/backends/ggml/workspace.h"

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
    size_t shared_layers;      /* as el_shared_layers() */

    el_device device;
    ggml_backend_t stream; /* ggml's "backend": a queue of work on the device */
    bool stream_failed;    /* it must be made again before its next graph */
    gg_heap heap;
    gg_workspace *workspaces; /* the idle ones, from the latest on */

    gg_block weights;
    gg_weights *layers, *tower_layers; /* each has the outer weights after its layers */
    gg_part patch[2];                  /* by frame */
    gg_tensor *zeros;                  /* the largest state of a mixer */
    struct ggml_cgraph *empty_graph;
    float *positions; /* the tower's, in the host's memory */
} gg_model;

static inline bool gg_is_metal(const el_device *device)
{
    return strcmp(device->api, "MTL") == 0;
}

/* Whether it is CUDA or a port of it, which replay a graph that they have seen. */
static inline bool gg_replays_graphs(const el_device *device)
{
    return !strcmp(device->api, "CUDA") || !strcmp(device->api, "ROCm") ||
           !strcmp(device->api, "MUSA");
}

bool gg_open(el_backend **backend, const el_backbone *backbone, el_cpu_settings settings,
             const el_device *device, el_meter *meter, el_error *err);
/* Makes the stream, in place of any that it has. */
bool gg_start_stream(gg_model *m, el_error *err);
bool gg_load_weights(gg_model *m, el_pause pause, el_error *err);
bool gg_check_against_cpu(gg_model *m, el_cpu_settings settings, el_error *err);

bool gg_run(el_backend *backend, el_pass *pass, el_error *err);
bool gg_encode_image(el_backend *backend, el_embedding **embedding, const el_pixels *picture,
                     el_stop stop, el_error *err);

#endif
