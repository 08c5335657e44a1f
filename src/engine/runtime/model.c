/* Opening, describing and closing models. */
#include <inttypes.h>

#include "base/system.h"
#include "engine/backends/cpu/cpu.h"
#include "engine/runtime/engine.h"

/* For the memory estimate. The working bytes cover scratch and a pass over some thousands of
 * tokens. */
enum { WORKING_BYTES_PER_WIDTH = 128 << 10, BYTES_PER_TOKEN_OF_VOCABULARY = 100 };

/* The type that most of the weights have, and how many weights there are in the layers. */
static el_type commonest_weight_type(const el_backbone *b, uint64_t *total)
{
    uint64_t counts[EL_TYPE_COUNT] = {0};
    el_type commonest = EL_F32;
    *total = 0;
    for (size_t layer = 0; layer < b->layers.count; layer++) {
        const el_weight *parts = b->layers.at[layer].parts;
        for (const el_weight *w = parts; w < parts + EL_PART_COUNT; w++) {
            if (!w->tensor)
                continue;
            *total += w->rows * w->columns;
            counts[w->tensor->type] += w->rows * w->columns;
            if (counts[w->tensor->type] > counts[commonest])
                commonest = w->tensor->type;
        }
    }
    return commonest;
}

/* `requested` is the option max-pixels, or 0. */
static void describe_pixels(el_buffer *out, const el_media_rules *rules, size_t requested)
{
    const size_t side = rules->tiling.side;
    const bool below_a_tile =
        requested && rules->tiling.scheme == EL_TILES_BY_LONGER_EDGE && requested < side * side;
    el_put_member_count(out, "max_pixels",
                        requested && !below_a_tile ? requested : rules->max_pixels);
    if (below_a_tile)
        el_putf(out,
                ",\"notice\":\"sees a picture at no less than %zu x %zu pixels, so a lower "
                "max-pixels changes nothing\"",
                side, side);
}

/* Writes the model's info as a JSON object, without the closing brace. */
static bool describe(el_buffer *out, const el_model_spec *spec, const el_settings *settings,
                     el_error *err)
{
    static const char masks[][16] = {"causal", "prefix_bidir", "bidirectional"};
    static const char readouts[][12] = {"codes", "letters", "names", "head", "similarity"};
    const el_backbone *b = &spec->backbone;
    const size_t weights = el_cpu_layers_size(&b->layers, settings->precision) + spec->head_bytes;
    uint64_t identity = EL_HASH_START, parameters, file_bytes = 0;
    if (!el_checkpoint_fingerprint(&identity, &spec->checkpoint, err) ||
        !el_checkpoint_fingerprint(&identity, &spec->projector, err))
        return false;
    for (size_t i = 0; i < spec->checkpoint.file_count; i++)
        file_bytes += spec->checkpoint.files[i]->size;
    el_put(out, "{");
    el_put_member_text(out, "name", settings->name ? settings->name : spec->name);
    el_put_member_text(out, "family", spec->family->name);
    el_put_member_text(out, "architecture", b->architecture->name);
    el_putf(out, ",\"inputs\":[\"text\",\"json\"%s%s]", spec->tower ? ",\"image\"" : "",
            spec->tower && spec->media.max_frames ? ",\"video\"" : "");
    el_put_member_count(out, "context", spec->context);
    el_put_member_text(out, "attention", masks[spec->mask]);
    el_put(out, spec->joint ? ",\"joint\":true" : ",\"joint\":false");
    el_put_member_text(out, "readout", readouts[spec->readout]);
    el_put_member_count(out, "layers", b->layers.count);
    el_put_member_count(out, "width", b->width);
    el_put_member_count(out, "vocabulary", b->vocabulary);
    el_put_member_text(out, "weight_type", el_type_of(commonest_weight_type(b, &parameters))->name);
    el_put_member_count(out, "layer_parameters", parameters);
    el_put_member_text(out, "format", spec->checkpoint.gguf ? "gguf" : "safetensors");
    el_put_member_text(out, "path", spec->checkpoint.path);
    el_put_member_count(out, "file_bytes", file_bytes);
    el_putf(out, ",\"identity\":\"%016" PRIx64 "\"", identity);
    el_put_member_text(out, "precision", el_precision_name(settings->precision));
    el_put_member_count(out, "weight_bytes", weights);
    el_put_member_count(out, "memory_bytes",
                        weights + b->width * WORKING_BYTES_PER_WIDTH +
                            b->vocabulary * BYTES_PER_TOKEN_OF_VOCABULARY);
    el_put_member_count(out, "gpu_bytes", el_gpu_need(b, spec->tower));
    if (spec->feature_count)
        el_put_member_count(out, "features", spec->feature_count);
    if (spec->checkpoint.base)
        el_put_member_text(out, "base", spec->checkpoint.base);
    if (spec->projector.path)
        el_put_member_text(out, "mmproj", spec->projector.path);
    if (spec->tower) {
        el_put_member_count(out, "tower_bytes",
                            el_cpu_tower_size(spec->tower, settings->precision));
        describe_pixels(out, &spec->media, settings->max_pixels);
    }
    if (spec->notice)
        el_put_member_text(out, "notice", spec->notice);
    return true;
}

static bool describe_path(char **json, const char *path, const el_settings *settings, el_error *err)
{
    el_model_spec spec;
    el_buffer out = {0};
    bool ok = el_model_spec_open(&spec, path, settings->spec, err) &&
              describe(&out, &spec, settings, err);
    el_put(&out, "}");
    ok = ok && el_buffer_take(&out, json, err);
    el_buffer_free(&out);
    el_model_spec_close(&spec);
    return ok;
}

eligo_status eligo_describe(char **json, const char *path, const eligo_options *options,
                            eligo_error **error)
{
    const el_settings settings = el_settings_of(options);
    el_error err;
    fenv_t host;
    if (json)
        *json = NULL;
    el_float_enter(&host);
    const bool ok = json && path ? describe_path(json, path, &settings, &err) : el_fail_null(&err);
    el_float_leave(&host);
    return ok ? ELIGO_OK : el_error_export(&err, error);
}

typedef struct {
    el_model_spec *spec;
    el_error *err;
    bool ok;
} vocabulary_job;

static void load_vocabulary(void *context)
{
    vocabulary_job *job = context;
    job->ok = el_model_spec_load(job->spec, job->err);
}

static bool load(eligo_model *model, el_buffer *info, const char *path, const el_settings *settings,
                 el_error *err)
{
    eligo_runtime *runtime = model->runtime;
    el_model_spec *spec = &model->spec;
    if (!el_model_spec_open(spec, path, settings->spec, err) ||
        !describe(info, spec, settings, err))
        return false;
    model->confidence = settings->confidence;
    model->max_pixels = settings->max_pixels;
    model->name = el_copy(el_str_of(settings->name ? settings->name : spec->name));
    if (!model->name)
        return el_fail_memory(err);

    el_error fault;
    vocabulary_job job = {.spec = spec, .err = err};
    const el_cpu_settings cpu = {.kernels = &runtime->kernels,
                                 .pool = runtime->pool,
                                 .precision = settings->precision,
                                 .mask = spec->mask,
                                 .tower = spec->tower,
                                 .side_job = {load_vocabulary, &job}};
    el_ticket ticket = {0};
    el_scheduler_acquire(&ticket, &runtime->scheduler);
    const bool ok = el_open_backend(&model->backend, info, &spec->backbone, cpu, runtime->device,
                                    &runtime->meter, &fault);
    el_scheduler_release(&ticket);
    /* Reading a tensor makes some of its neighbours' pages resident too. */
    for (size_t i = 0; i < spec->checkpoint.file_count; i++)
        el_file_release(spec->checkpoint.files[i], 0, spec->checkpoint.files[i]->size);
    if (!ok)
        *err = fault;
    el_putf(info, ",\"runtime\":%s}", runtime->info);
    return ok && job.ok && el_buffer_take(info, &model->info, err);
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
    el_buffer info = {0};
    const bool ok = load(model, &info, path, settings, err);
    el_buffer_free(&info);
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
        el_scheduler_acquire(&ticket, &model->runtime->scheduler);
        el_prefix_cache_forget(&model->runtime->cache, model->backend);
        el_scheduler_release(&ticket);
        el_embedding_cache_forget(&model->runtime->embedding_cache, model->backend);
        el_embedding_cache_forget(&model->runtime->option_cache, model->backend);
        model->backend->close(model->backend);
    }
    el_model_spec_close(&model->spec);
    eligo_runtime_close(model->runtime);
    free(model->name);
    free(model->info);
    free(model);
}
