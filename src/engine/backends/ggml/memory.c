/* A device's memory. Running out of it is an error like any other. */
#include "engine/backends/ggml/model.h"

/* CUDA and ROCm take further memory inside a matmul, and end the process if there is none. */
enum { HEADROOM = 256 << 20, LARGEST_SPARE = 256 << 20 };

static void update_meter(const gg_model *m, size_t allocated, size_t freed)
{
    const uint64_t used = atomic_fetch_add(&m->meter->used, allocated - freed) + allocated - freed;
    uint64_t peak = m->meter->peak;
    while (used > peak && !atomic_compare_exchange_weak(&m->meter->peak, &peak, used))
        continue;
}

static bool fail_full(const gg_model *m, el_error *err)
{
    return el_fail(err, ELIGO_ERR_MEMORY,
                   "out of memory on %s; try a shorter request, a smaller model or the device cpu",
                   m->device.name);
}

static bool has_headroom(const gg_model *m)
{
    size_t free, total;
    ggml_backend_dev_memory(m->device.handle, &free, &total);
    return !total || free >= HEADROOM + m->scratch_size / 2;
}

static void free_buffer(const gg_model *m, ggml_backend_buffer_t *buffer)
{
    if (*buffer)
        update_meter(m, 0, ggml_backend_buffer_get_size(*buffer));
    ggml_backend_buffer_free(*buffer);
    *buffer = NULL;
}

static bool keep_buffer(gg_block *block, const gg_model *m, el_error *err)
{
    if (block->buffer)
        update_meter(m, ggml_backend_buffer_get_size(block->buffer), 0);
    return (block->buffer && has_headroom(m)) || fail_full(m, err);
}

bool gg_block_begin(gg_block *block, size_t tensors, el_error *err)
{
    const size_t size =
        tensors * ggml_tensor_overhead() + ggml_graph_overhead_custom(tensors, false);
    *block = (gg_block){.memory = malloc(size)};
    if (block->memory)
        block->context = ggml_init((struct ggml_init_params){size, block->memory, true});
    return block->context || el_fail_memory(err);
}

bool gg_block_place(gg_block *block, gg_model *m, el_error *err)
{
    block->buffer = ggml_backend_alloc_ctx_tensors(block->context, m->stream);
    return keep_buffer(block, m, err);
}

bool gg_block_borrow(gg_block *block, gg_model *m, el_error *err)
{
    struct ggml_context *c = block->context;
    ggml_backend_buffer_type_t type = ggml_backend_get_default_buffer_type(m->stream);
    const size_t size = ggml_backend_alloc_ctx_tensors_from_buft_size(c, type) +
                        ggml_backend_buft_get_alignment(type);
    if (size > LARGEST_SPARE)
        return gg_block_place(block, m, err);
    for (size_t i = 0; i < GG_SPARES && !block->buffer; i++) {
        if (m->spares[i] && ggml_backend_buffer_get_size(m->spares[i]) >= size) {
            block->buffer = m->spares[i];
            m->spares[i] = NULL;
        }
    }
    if (!block->buffer) {
        block->buffer = ggml_backend_buft_alloc_buffer(type, size);
        if (!keep_buffer(block, m, err))
            return false;
    }
    struct ggml_tallocr next = ggml_tallocr_new(block->buffer);
    for (gg_tensor *t = ggml_get_first_tensor(c); t; t = ggml_get_next_tensor(c, t))
        if (ggml_tallocr_alloc(&next, t) != GGML_STATUS_SUCCESS)
            return fail_full(m, err);
    return true;
}

void gg_block_free(gg_block *block, gg_model *m)
{
    free_buffer(m, &block->buffer);
    ggml_free(block->context);
    free(block->memory);
    *block = (gg_block){0};
}

static size_t size_of(ggml_backend_buffer_t buffer)
{
    return buffer ? ggml_backend_buffer_get_size(buffer) : 0;
}

void gg_block_return(gg_block *block, gg_model *m)
{
    /* Keeps the largest buffers as spares, unless one is so large that it may be in several pieces.
     */
    const bool plain = size_of(block->buffer) < LARGEST_SPARE;
    for (size_t i = 0; plain && i < GG_SPARES; i++) {
        ggml_backend_buffer_t spare = m->spares[i];
        if (size_of(spare) < size_of(block->buffer)) {
            m->spares[i] = block->buffer;
            block->buffer = spare;
        }
    }
    gg_block_free(block, m);
}

bool gg_place_graph(gg_model *m, struct ggml_cgraph *graph, el_error *err)
{
    if (!m->scratch)
        m->scratch = ggml_gallocr_new(ggml_backend_get_default_buffer_type(m->stream));
    /* Without reserving, it would reuse the plan of any graph that has as many nodes. */
    bool ok = ggml_gallocr_reserve(m->scratch, graph);
    const size_t size = ok ? ggml_gallocr_get_buffer_size(m->scratch, 0) : 0;
    if (ok && size != m->scratch_size) {
        update_meter(m, size, m->scratch_size);
        m->scratch_size = size;
        ok = has_headroom(m);
    }
    if (ok && ggml_gallocr_alloc_graph(m->scratch, graph))
        return true;
    gg_release_memory(m);
    return fail_full(m, err);
}

void gg_release_memory(gg_model *m)
{
    ggml_gallocr_free(m->scratch);
    update_meter(m, 0, m->scratch_size);
    m->scratch = NULL;
    m->scratch_size = 0;
    for (size_t i = 0; i < GG_SPARES; i++)
        free_buffer(m, &m->spares[i]);
}
