#include "engine/backends/ggml/memory.h"

#include "base/thread.h"
#include "engine/backends/ggml/guard.h"
#include "engine/backends/ggml/log.h"

enum {
    /* CUDA and ROCm take further memory inside a matmul, and end the process if there is none. */
    HEADROOM = 256 << 20,
    /* A larger block may need several buffers, which only ggml can deal out. */
    LARGEST_SINGLE_BUFFER = 256 << 20
};

/* ---- Allocations ---- */

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static gg_allocation *allocations;

static void set_size(gg_allocation *a, size_t size)
{
    const uint64_t used = atomic_fetch_add(&a->meter->used, size - a->size) + size - a->size;
    uint64_t peak = a->meter->peak;
    while (used > peak && !atomic_compare_exchange_weak(&a->meter->peak, &peak, used))
        continue;
    a->size = size;
}

static void track(gg_allocation *a, const gg_heap *heap, size_t size)
{
    pthread_mutex_lock(&mutex);
    if (!a->link) {
        a->meter = heap->meter;
        a->next = allocations;
        a->link = &allocations;
        if (allocations)
            allocations->link = &a->next;
        allocations = a;
    }
    set_size(a, size);
    pthread_mutex_unlock(&mutex);
}

static void free_on_device(void *allocation)
{
    const gg_allocation *a = allocation;
    ggml_backend_buffer_free(a->buffer);
    ggml_gallocr_free(a->allocator);
}

static void release_locked(gg_allocation *a)
{
    if (!a->link)
        return;
    *a->link = a->next;
    if (a->next)
        a->next->link = a->link;
    set_size(a, 0);
    gg_try(free_on_device, a);
    *a = (gg_allocation){0};
}

static void release(gg_allocation *a)
{
    pthread_mutex_lock(&mutex);
    release_locked(a);
    pthread_mutex_unlock(&mutex);
}

void gg_free_all_allocations(void)
{
    pthread_mutex_lock(&mutex);
    while (allocations)
        release_locked(allocations);
    pthread_mutex_unlock(&mutex);
}

/* ---- Blocks ---- */

static ggml_backend_buffer_type_t buffer_type(const gg_heap *heap)
{
    return ggml_backend_dev_buffer_type(heap->device->handle);
}

static bool fail_full(const gg_heap *heap, el_error *err)
{
    gg_log_forget(); /* which says the same in bytes */
    return el_fail(err, ELIGO_ERR_MEMORY,
                   "out of memory on %s; try a shorter request, a smaller model or the device cpu",
                   heap->device->name);
}

static bool has_headroom(const gg_heap *heap)
{
    size_t free, total;
    ggml_backend_dev_memory(heap->device->handle, &free, &total);
    return !total || free >= HEADROOM + heap->scratch.size / 2;
}

static bool take_buffer(gg_block *block, const gg_heap *heap, ggml_backend_buffer_t buffer,
                        el_error *err)
{
    if (!buffer)
        return fail_full(heap, err);
    block->allocation.buffer = buffer;
    track(&block->allocation, heap, ggml_backend_buffer_get_size(buffer));
    if (has_headroom(heap))
        return true;
    release(&block->allocation);
    return fail_full(heap, err);
}

bool gg_block_begin(gg_block *block, size_t tensors, el_error *err)
{
    const size_t size =
        tensors * ggml_tensor_overhead() + ggml_graph_overhead_custom(tensors, false);
    ggml_free(block->context);
    block->context = NULL;
    if (block->host_size < size) {
        free(block->host);
        block->host = calloc(1, size); /* CUDA compares tensors byte for byte, padding and all */
        block->host_size = block->host ? size : 0;
    }
    if (block->host)
        block->context = ggml_init((struct ggml_init_params){size, block->host, true});
    return block->context || el_fail_memory(err);
}

bool gg_block_place(gg_block *block, gg_heap *heap, el_error *err)
{
    release(&block->allocation);
    return take_buffer(block, heap,
                       ggml_backend_alloc_ctx_tensors_from_buft(block->context, buffer_type(heap)),
                       err);
}

bool gg_block_place_again(gg_block *block, gg_heap *heap, el_error *err)
{
    struct ggml_context *c = block->context;
    ggml_backend_buffer_type_t type = buffer_type(heap);
    const size_t size = ggml_backend_alloc_ctx_tensors_from_buft_size(c, type) +
                        ggml_backend_buft_get_alignment(type);
    if (size > LARGEST_SINGLE_BUFFER)
        return gg_block_place(block, heap, err);
    if (block->allocation.size < size || block->allocation.size > LARGEST_SINGLE_BUFFER) {
        const size_t roomy = el_min(size + size / 4, LARGEST_SINGLE_BUFFER);
        release(&block->allocation);
        if (!take_buffer(block, heap, ggml_backend_buft_alloc_buffer(type, roomy), err))
            return false;
    }
    struct ggml_tallocr next = ggml_tallocr_new(block->allocation.buffer);
    for (gg_tensor *t = ggml_get_first_tensor(c); t; t = ggml_get_next_tensor(c, t))
        if (ggml_tallocr_alloc(&next, t) != GGML_STATUS_SUCCESS)
            return fail_full(heap, err);
    return true;
}

void gg_block_free(gg_block *block)
{
    release(&block->allocation);
    ggml_free(block->context);
    free(block->host);
    *block = (gg_block){0};
}

/* ---- The scratch ---- */

bool gg_place_graph(gg_heap *heap, struct ggml_cgraph *graph, el_error *err)
{
    gg_allocation *scratch = &heap->scratch;
    if (!scratch->allocator) {
        scratch->allocator = ggml_gallocr_new(buffer_type(heap));
        track(scratch, heap, 0);
    }
    /* Without reserving, it would reuse the plan of any graph that has as many nodes. */
    bool ok = ggml_gallocr_reserve(scratch->allocator, graph);
    const size_t size = ok ? ggml_gallocr_get_buffer_size(scratch->allocator, 0) : 0;
    if (ok && size != scratch->size) {
        track(scratch, heap, size);
        ok = has_headroom(heap);
    }
    if (ok && ggml_gallocr_alloc_graph(scratch->allocator, graph))
        return true;
    release(scratch);
    return fail_full(heap, err);
}

void gg_free_scratch(gg_heap *heap)
{
    release(&heap->scratch);
}
