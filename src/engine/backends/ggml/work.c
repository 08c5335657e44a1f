#include "engine/backends/ggml/work.h"

#include "engine/backends/ggml/log.h"

gg_graph_size gg_size_graphs(const gg_model *m, const el_layers *layers, size_t width, size_t runs,
                             size_t rows, size_t longest)
{
    /* The device idles between two graphs, and nothing can interrupt one. So a graph has the
     * multiply-adds that a modest device of its kind is reckoned to do in a fifth of a second. */
    static const double budgets[] = {
        [EL_DISCRETE] = 4e12, [EL_INTEGRATED] = 4e11, [EL_SOFTWARE] = 1e9};
    enum { FOR_A_LAYER = 256, FOR_A_RUN = 64, FOR_A_BLOCK = 96, MAX_NODES = 1 << 15 };
    const size_t nodes = FOR_A_LAYER + FOR_A_RUN * runs + FOR_A_BLOCK * (rows / GG_ROW_BLOCK);
    const double cost = (double)(rows * width) * (double)(12 * width + 2 * longest);
    const size_t affordable = (size_t)(budgets[m->device.kind] / cost);
    const size_t count = el_max(1, el_min(layers->count, el_min(affordable, MAX_NODES / nodes)));
    return (gg_graph_size){.layers = count, .nodes = (count + 1) * nodes};
}

bool gg_begin(gg_work *w, gg_graph_size size)
{
    w->building = gg_next_block(w->space, GG_FOR_A_GRAPH, size.nodes, w->err);
    if (!w->building)
        return false;
    w->c = w->building->context;
    w->graph = ggml_new_graph_custom(w->c, size.nodes, false);
    return true;
}

void gg_store(gg_work *w, gg_tensor *value, gg_tensor *to)
{
    ggml_build_forward_expand(w->graph, ggml_cpy(w->c, value, to));
}

static bool is_before_1_0(void)
{
    return el_str_starts(el_str_of(ggml_version()), "0.");
}

/* ggml is made for short batches, and accepts longer ones that would end the process. Its kernels
 * index with 32 bits, and before 1.0 CUDA's map rows to a launch dimension that is limited to
 * 65,535. */
static bool is_too_large(const gg_tensor *node)
{
    return ggml_nelements(node) > INT32_MAX || (node->ne[2] > UINT16_MAX && is_before_1_0());
}

static bool is_supported(const gg_work *w)
{
    for (int i = 0; i < ggml_graph_n_nodes(w->graph); i++) {
        const gg_tensor *node = ggml_graph_node(w->graph, i);
        if (is_too_large(node))
            return el_fail(w->err, ELIGO_ERR_TOO_LONG,
                           "the request is too long for %s, where ggml takes %s2^31 values in a "
                           "step; shorten it, or set the device to cpu",
                           w->m->device.name, is_before_1_0() ? "65,535 tokens and " : "");
        if (!ggml_backend_dev_supports_op(w->m->device.handle, node))
            return el_fail(w->err, ELIGO_ERR_UNSUPPORTED, "%s cannot run %s on %s of this shape",
                           w->m->device.name, ggml_op_desc(node),
                           ggml_type_name((node->src[0] ? node->src[0] : node)->type));
    }
    return true;
}

static bool fail_device(const gg_work *w)
{
    w->m->stream_failed = true;
    el_error_set(w->err, ELIGO_ERR_MEMORY, "%s failed, perhaps for lack of memory",
                 w->m->device.name);
    return gg_add_log(w->err);
}

static bool make_busy(gg_work *w)
{
    w->busy = !w->m->stream_failed || gg_start_stream(w->m, w->err);
    return w->busy;
}

bool gg_wait(gg_work *w)
{
    const gg_model *m = w->m;
    if (!w->busy)
        return true;
    w->busy = false;
    ggml_backend_synchronize(m->stream);
    gg_leave_block(w->space, w->running);
    w->running = NULL;
    /* Metal only notes a failure, and returns it for the next graph. Until then, the buffers would
     * seem to hold an answer: that of an earlier pass. */
    return !gg_is_metal(&m->device) ||
           ggml_backend_graph_compute(m->stream, m->empty_graph) == GGML_STATUS_SUCCESS ||
           fail_device(w);
}

bool gg_submit(gg_work *w)
{
    if (!is_supported(w) || !gg_wait(w))
        return false;
    if (el_stopped(w->stop) || gg_is_exiting()) /* other passes may use the scratch in here */
        return el_fail_stopped(w->err);
    if (!gg_place_graph(&w->m->heap, w->graph, w->err) || !make_busy(w))
        return false;
    w->running = w->building;
    w->building = NULL;
    return ggml_backend_graph_compute_async(w->m->stream, w->graph) == GGML_STATUS_SUCCESS ||
           fail_device(w);
}

bool gg_copy(gg_work *w, gg_tensor *from, gg_tensor *to)
{
    if (!w->busy && !make_busy(w))
        return false;
    ggml_backend_tensor_copy_async(w->m->stream, w->m->stream, from, to);
    return true;
}

static void synchronize(void *stream)
{
    ggml_backend_synchronize(stream);
}

typedef struct {
    gg_work *w;
    bool (*pass)(void *context);
    void *context;
    bool returned; /* rather than being left by an exception */
} attempt;

static bool try_pass(void *context)
{
    attempt *a = context;
    const bool ok = a->pass(a->context) && gg_wait(a->w);
    if (a->w->busy)
        ggml_backend_synchronize(a->w->m->stream);
    a->returned = true;
    return ok;
}

bool gg_run_pass(gg_work *w, uint64_t shape, bool (*pass)(void *context),
                 void (*clean_up)(void *context), void *context)
{
    gg_model *m = w->m;
    attempt a = {.w = w, .pass = pass, .context = context};
    w->space = gg_workspace_take(&m->workspaces, shape);
    if (!w->space)
        return el_fail_memory(w->err);
    const bool ok = gg_guarded(try_pass, &a, m->device.name, w->err);
    if (!a.returned && w->busy)
        gg_try(synchronize, m->stream);
    m->stream_failed = m->stream_failed || !a.returned;
    clean_up(context);
    gg_leave_block(w->space, w->running);
    gg_leave_block(w->space, w->building);
    gg_workspace_return(&m->workspaces, w->space);
    if (!ok && w->err->status == ELIGO_ERR_MEMORY) {
        gg_workspaces_free(&m->workspaces);
        gg_free_scratch(&m->heap);
    }
    return ok;
}
