/* Opening and closing models. */
#include "base/system.h"
#include "engine/runtime/engine.h"

typedef struct {
    el_model_spec *spec;
    el_error *err;
    bool ok;
    el_thread thread;
} vocabulary_job;

static void load_vocabulary(void *context)
{
    vocabulary_job *job = context;
    fenv_t inherited;
    el_float_enter(&inherited);
    el_float_flush_denormals(); /* as on the pool's threads */
    job->ok = el_model_spec_load(job->spec, job->err);
    el_float_leave(&inherited);
}

/* It is one long step that cannot pause, so it runs beside the pool rather than in it. */
static void start_vocabulary(vocabulary_job *job, const el_pool *pool)
{
    el_error ignored;
    if (el_pool_size(pool) == 1 || !el_thread_start(&job->thread, load_vocabulary, job, &ignored))
        load_vocabulary(job);
}

static bool note_placement(eligo_description *description, const el_placement *placement,
                           el_error *err)
{
    el_description *d = &description->value;
    d->device = el_arena_copy(&description->arena, el_str_of(placement->device));
    if (*placement->note)
        d->device_note = el_arena_copy(&description->arena, el_str_of(placement->note));
    return (d->device && (d->device_note || !*placement->note)) || el_fail_memory(err);
}

static bool write_info(eligo_model *model, el_error *err)
{
    el_buffer info = {0};
    el_put(&info, "{");
    el_put_description(&info, &model->description.value);
    el_putf(&info, ",\"runtime\":%s}", model->runtime->info);
    return el_buffer_take(&info, &model->info, err);
}

static bool load(eligo_model *model, const char *path, const el_settings *settings, el_error *err)
{
    eligo_runtime *runtime = model->runtime;
    el_model_spec *spec = &model->spec;
    if (!el_model_spec_open(spec, path, settings->spec, err) ||
        !el_describe_model(&model->description, spec, settings, err))
        return false;
    model->confidence = settings->confidence;
    model->max_pixels = settings->max_pixels;

    el_error fault;
    el_placement placement;
    vocabulary_job job = {.spec = spec, .err = err};
    const el_network network = {.backbone = &spec->backbone,
                                .tower = spec->tower,
                                .mask = spec->mask,
                                .precision = settings->precision};
    start_vocabulary(&job, runtime->cpu->pool);
    const bool ok = el_place(&placement, runtime, network, &fault);
    model->backend = placement.backend;
    model->lane = placement.lane;
    el_thread_join(&job.thread);
    if (!ok)
        *err = fault;
    return el_check_files(model, err) && ok && job.ok &&
           note_placement(&model->description, &placement, err) && write_info(model, err);
}

static bool open_model(eligo_model **out, eligo_runtime *runtime, const char *path,
                       const el_settings *settings, el_error *err)
{
    eligo_model *model = el_new(1, sizeof *model);
    if (!model)
        return el_fail_memory(err);
    model->runtime = runtime;
    runtime->references++;
    fenv_t host;
    el_float_enter(&host);
    const bool ok = load(model, path, settings, err);
    el_float_leave(&host);
    if (ok)
        *out = model;
    else
        eligo_model_close(model);
    return ok;
}

eligo_status eligo_model_open_on(eligo_model **model, eligo_runtime *runtime, const char *path,
                                 const eligo_options *options, eligo_error **error)
{
    const el_settings settings = el_settings_of(options);
    el_error err;
    if (model)
        *model = NULL;
    const bool ok = model && runtime && path ? open_model(model, runtime, path, &settings, &err)
                                             : el_fail_null(&err);
    return ok ? ELIGO_OK : el_error_export(&err, error);
}

eligo_status eligo_model_open(eligo_model **model, const char *path, const eligo_options *options,
                              eligo_error **error)
{
    eligo_runtime *runtime;
    if (model)
        *model = NULL;
    eligo_status status = eligo_runtime_open(&runtime, options, error);
    if (status == ELIGO_OK)
        status = eligo_model_open_on(model, runtime, path, options, error);
    eligo_runtime_close(runtime);
    return status;
}

const char *eligo_model_info(const eligo_model *model)
{
    return model ? model->info : NULL;
}

const eligo_description *eligo_model_description(const eligo_model *model)
{
    return model ? &model->description : NULL;
}

eligo_runtime *eligo_model_runtime(const eligo_model *model)
{
    return model ? model->runtime : NULL;
}

void eligo_model_close(eligo_model *model)
{
    if (!model)
        return;
    if (model->backend) {
        el_ticket ticket = {0};
        el_scheduler_acquire(&ticket, &model->lane->scheduler);
        el_prefix_cache_forget(&model->lane->cache, model->backend);
        el_scheduler_release(&ticket);
        el_embedding_cache_forget(&model->runtime->embedding_cache, model->backend);
        el_embedding_cache_forget(&model->runtime->option_cache, model->backend);
        model->backend->close(model->backend);
    }
    el_model_spec_close(&model->spec);
    eligo_runtime_close(model->runtime);
    el_arena_free(&model->description.arena);
    free(model->info);
    free(model);
}
