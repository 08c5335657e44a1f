/* A device's memory. Running out of it is an error like any other. */
#ifndef GG_MEMORY_H
#define GG_MEMORY_H

#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml.h>

#include "engine/backends/gpu.h"

typedef struct ggml_tensor gg_tensor;

/* Memory that is held on a device. Zeroed, it is none. It must not move. */
typedef struct gg_allocation {
    ggml_backend_buffer_t buffer;
    ggml_gallocr_t allocator; /* or this, which has buffers of its own */
    size_t size;
    el_meter *meter;
    struct gg_allocation *next, **link; /* among the process's */
} gg_allocation;

/* Where a model's memory comes from. Zero it, and set the first two. */
typedef struct {
    const el_device *device;
    el_meter *meter;
    gg_allocation scratch; /* for the graphs' own tensors */
} gg_heap;

/* Tensors or a graph, and one buffer for the tensors. Zeroed, it is empty. */
typedef struct {
    struct ggml_context *context;
    void *host; /* the context's memory */
    size_t host_size;
    gg_allocation allocation;
} gg_block;

/* Makes a new context, with room for so many tensors and a graph of them. It keeps the memory that
 * the block has, where that is enough. */
bool gg_block_begin(gg_block *block, size_t tensors, el_error *err);

/* Gives the block's tensors just the device memory that they need. */
bool gg_block_place(gg_block *block, gg_heap *heap, el_error *err);
/* The same for a block that is used again and again: it keeps a buffer that is large enough. */
bool gg_block_place_again(gg_block *block, gg_heap *heap, el_error *err);

void gg_block_free(gg_block *block);

/* Gives a graph's intermediate tensors their places in the scratch. No graph may be running. */
bool gg_place_graph(gg_heap *heap, struct ggml_cgraph *graph, el_error *err);
void gg_free_scratch(gg_heap *heap);

/* Frees every allocation of the process. Their tensors must not be used again. */
void gg_free_all_allocations(void);

#endif
