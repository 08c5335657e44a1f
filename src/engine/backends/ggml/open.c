/* Opening and closing the back end. */
#include "engine/backends/ggml/layout.h"

static void close_model(el_backend *backend)
{
    gg_model *m = (gg_model *)backend;
    gg_release_memory(m);
    gg_block_free(&m->weights, m);
    ggml_backend_free(m->stream);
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
                    .exact = settings.precision == EL_PRECISION_F32,
                    .device = *device,
                    .meter = meter,
                    .stream = ggml_backend_dev_init(device->handle, NULL)};
    if (m->stream)
        set_threads(m);
    else
        el_error_set(err, ELIGO_ERR_UNSUPPORTED, "%s does not start", device->name);
    if (!m->stream || !gg_load_weights(m, settings.pause, err) ||
        !gg_check_against_cpu(m, settings, err)) {
        close_model(&m->base);
        return false;
    }
    *backend = &m->base;
    return true;
}
