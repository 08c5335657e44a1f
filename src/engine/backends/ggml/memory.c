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

/* ---- Holdings ---- */

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static gg_holding *holdings;

static void set_size(gg_holding *h, size_t size)
{
    const uint64_t used = atomic_fetch_add(&h->meter->used, size - h->size) + size - h->size;
    uint64_t peak = h->meter->peak;
    while (used > peak && !atomic_compare_exchange_weak(&h->meter->peak, &peak, used))
        continue;
    h->size = size;
}

static void hold(gg_holding *h, const gg_heap *heap, size_t size)
{
    pthread_mutex_lock(&mutex);
    if (!h->link) {
        h->meter = heap->meter;
        h->next = holdings;
        h->link = &holdings;
        if (holdings)
            holdings->link = &h->next;
        holdings = h;
    }
    set_size(h, size);
    pthread_mutex_unlock(&mutex);
}

static void free_on_device(void *holding)
{
    const gg_holding *h = holding;
    ggml_backend_buffer_free(h->buffer);
    ggml_gallocr_free(h->allocator);
}

static void let_go_locked(gg_holding *h)
{
    if (!h->link)
        return;
    *h->link = h->next;
    if (h->next)
        h->next->link = h->link;
    set_size(h, 0);
    gg_try(free_on_device, h);
    *h = (gg_holding){0};
}

static void let_go(gg_holding *h)
{
    pthread_mutex_lock(&mutex);
    let_go_locked(h);
    pthread_mutex_unlock(&mutex);
}

void gg_free_all_holdings(void)
{
    pthread_mutex_lock(&mutex);
    while (holdings)
        let_go_locked(holdings);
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
    block->holding.buffer = buffer;
    hold(&block->holding, heap, ggml_backend_buffer_get_size(buffer));
    if (has_headroom(heap))
        return true;
    let_go(&block->holding);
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
    let_go(&block->holding);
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
    if (block->holding.size < size || block->holding.size > LARGEST_SINGLE_BUFFER) {
        const size_t roomy = el_min(size + size / 4, LARGEST_SINGLE_BUFFER);
        let_go(&block->holding);
        if (!take_buffer(block, heap, ggml_backend_buft_alloc_buffer(type, roomy), err))
            return false;
    }
    struct ggml_tallocr next = ggml_tallocr_new(block->holding.buffer);
    for (gg_tensor *t = ggml_get_first_tensor(c); t; t = ggml_get_next_tensor(c, t))
        if (ggml_tallocr_alloc(&next, t) != GGML_STATUS_SUCCESS)
            return fail_full(heap, err);
    return true;
}

void gg_block_free(gg_block *block)
{
    let_go(&block->holding);
    ggml_free(block->context);
    free(block->host);
    *block = (gg_block){0};
}

/* ---- The scratch ---- */

bool gg_place_graph(gg_heap *heap, struct ggml_cgraph *graph, el_error *err)
{
    gg_holding *scratch = &heap->scratch;
    if (!scratch->allocator) {
        scratch->allocator = ggml_gallocr_new(buffer_type(heap));
        hold(scratch, heap, 0);
    }
    /* Without reserving, it would reuse the plan of any graph that has as many nodes. */
    bool ok = ggml_gallocr_reserve(scratch->allocator, graph);
    const size_t size = ok ? ggml_gallocr_get_buffer_size(scratch->allocator, 0) : 0;
    if (ok && size != scratch->size) {
        hold(scratch, heap, size);
        ok = has_headroom(heap);
    }
    if (ok && ggml_gallocr_alloc_graph(scratch->allocator, graph))
        return true;
    let_go(scratch);
    return fail_full(heap, err);
}

void gg_free_scratch(gg_heap *heap)
{
    let_go(&heap->scratch);
}
