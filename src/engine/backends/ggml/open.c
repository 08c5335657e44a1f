/* Opening and closing the back end. */
#include "engine/backends/ggml/log.h"
#include "engine/backends/ggml/prefix.h"
#include "engine/backends/tree.h"

static bool free_stream(void *model)
{
    gg_model *m = model;
    ggml_backend_t stream = m->stream;
    m->stream = NULL;
    ggml_backend_free(stream);
    return true;
}

static void close_model(el_backend *backend)
{
    gg_model *m = (gg_model *)backend;
    el_error ignored;
    gg_workspaces_free(&m->workspaces);
    gg_free_scratch(&m->heap);
    gg_block_free(&m->weights);
    gg_guarded(free_stream, m, m->device.name, &ignored);
    free(m->layers);
    free(m->tower_layers);
    free(m->positions);
    free(m);
}

/* Only ggml's CPU device has threads to set. */
static void set_threads(const gg_model *m)
{
    void *found = ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(m->device.handle),
                                                    "ggml_backend_set_n_threads");
    ggml_backend_set_n_threads_t set;
    memcpy(&set, &found, sizeof set);
    if (set)
        set(m->stream, (int)el_pool_size(m->pool));
}

/* Buffers belong to the device, and outlive a stream. */
bool gg_start_stream(gg_model *m, el_error *err)
{
    el_error ignored;
    gg_guarded(free_stream, m, m->device.name, &ignored);
    m->stream = ggml_backend_dev_init(m->device.handle, NULL);
    m->stream_failed = !m->stream;
    if (!m->stream) {
        el_error_set(err, ELIGO_ERR_UNSUPPORTED, "%s does not start", m->device.name);
        return gg_add_log(err);
    }
    set_threads(m);
    return true;
}

/* As many as half of the memory that the weights leave has room for. A discrete GPU has far more
 * cores to fill than the others. */
static size_t pass_tokens_for(const gg_model *m)
{
    enum { FEWEST = 1024, MOST = 4096, MOST_IF_DISCRETE = 16384 };
    size_t free, total;
    ggml_backend_dev_memory(m->device.handle, &free, &total);
    const size_t most = m->device.kind == EL_DISCRETE ? MOST_IF_DISCRETE : MOST;
    return el_max(FEWEST, el_min(most, free / 2 / el_gpu_row_size(m->shape)));
}

typedef struct {
    gg_model *m;
    el_cpu_settings settings;
    el_error *err;
} opening;

static bool start(void *context)
{
    const opening *o = context;
    if (!gg_start_stream(o->m, o->err) || !gg_load_weights(o->m, o->settings.pause, o->err))
        return false;
    o->m->base.pass_tokens = pass_tokens_for(o->m);
    return true;
}

bool gg_open(el_backend **backend, const el_backbone *backbone, el_cpu_settings settings,
             const el_device *device, el_meter *meter, el_error *err)
{
    gg_model *m = el_new(1, sizeof *m);
    *backend = NULL;
    if (!m)
        return el_fail_memory(err);
    *m = (gg_model){.base = {.run = gg_run,
                             .encode_image = gg_encode_image,
                             .prefix_size = gg_prefix_size,
                             .close = close_model,
                             .resumes_anywhere = el_resumes_anywhere(backbone, settings.mask)},
                    .shape = backbone,
                    .tower = settings.tower,
                    .pool = settings.pool,
                    .mask = settings.mask,
                    .shared_layers = el_shared_layers(backbone, settings.mask),
                    .exact = settings.precision == EL_PRECISION_F32,
                    .device = *device,
                    .heap = {.device = &m->device, .meter = meter}};
    opening o = {.m = m, .settings = settings, .err = err};
    if (!gg_guarded(start, &o, device->name, err) || !gg_check_against_cpu(m, settings, err)) {
        close_model(&m->base);
        return false;
    }
    gg_prepare_for_exit(gg_is_metal(device));
    *backend = &m->base;
    return true;
}
