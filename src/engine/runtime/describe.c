/* Describing a model from its headers, and the handle for that. */
#include <inttypes.h>
#include <math.h>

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

/* `requested` is the option max-pixels, or 0. False when out of memory. */
static bool describe_pixels(el_description *d, const el_media_rules *rules, size_t requested,
                            el_arena *arena)
{
    const size_t side = rules->tiling.side;
    const bool below_a_tile =
        requested && rules->tiling.scheme == EL_TILES_BY_LONGER_EDGE && requested < side * side;
    d->max_pixels = requested && !below_a_tile ? requested : rules->max_pixels;
    if (!below_a_tile)
        return true;
    d->notice = el_arena_format(arena,
                                "%s%ssees a picture at no less than %zu x %zu pixels, so a lower "
                                "max-pixels changes nothing",
                                d->notice ? d->notice : "", d->notice ? "; it " : "", side, side);
    return d->notice;
}

bool el_describe_model(eligo_description *out, const el_model_spec *spec,
                       const el_settings *settings, el_error *err)
{
    static const char masks[][16] = {"causal", "prefix_bidir", "bidirectional"};
    static const char readouts[][12] = {"codes", "letters", "names", "head", "similarity"};
    const el_backbone *b = &spec->backbone;
    const size_t weights = el_cpu_layers_size(&b->layers, settings->precision) + spec->head_bytes;
    if (!el_model_spec_fingerprint(&out->fingerprint, spec, err))
        return false;
    el_description d = {
        .name = settings->name ? settings->name : spec->name,
        .fingerprint = el_arena_format(&out->arena, "%016" PRIx64, out->fingerprint),
        .sees_images = spec->tower,
        .sees_video = spec->tower && spec->media.max_frames,
        .joint = spec->joint,
        .memory_bytes = weights + b->width * WORKING_BYTES_PER_WIDTH +
                        b->vocabulary * BYTES_PER_TOKEN_OF_VOCABULARY,
        .tower_bytes = spec->tower ? el_cpu_tower_size(spec->tower, settings->precision) : 0,
        .gpu_bytes = el_gpu_need(b, spec->tower),
        .family = spec->family->name,
        .architecture = b->architecture->name,
        .attention = masks[spec->mask],
        .readout = readouts[spec->readout],
        .precision = el_precision_name(settings->precision),
        .path = spec->checkpoint.path,
        .format = spec->checkpoint.gguf ? "gguf" : "safetensors",
        .base = spec->checkpoint.base,
        .mmproj = spec->projector.path,
        .context = spec->context,
        .layers = b->layers.count,
        .width = b->width,
        .vocabulary = b->vocabulary,
        .weight_bytes = weights,
        .features = spec->feature_count,
        .notice = spec->notice};
    d.weight_type = el_type_of(commonest_weight_type(b, &d.layer_parameters))->name;
    for (size_t i = 0; i < spec->checkpoint.file_count; i++)
        d.file_bytes += spec->checkpoint.files[i]->size;
    if (!d.fingerprint ||
        (spec->tower && !describe_pixels(&d, &spec->media, settings->max_pixels, &out->arena)))
        return el_fail_memory(err);
    return el_description_copy(&out->value, &d, &out->arena, err);
}

static bool describe_path(eligo_description *description, const char *path,
                          const el_settings *settings, el_error *err)
{
    el_model_spec spec;
    const bool ok = el_model_spec_open(&spec, path, settings->spec, err) &&
                    el_describe_model(description, &spec, settings, err);
    el_model_spec_close(&spec);
    return ok;
}

eligo_status eligo_description_open(eligo_description **out, const char *path,
                                    const eligo_options *options, eligo_error **error)
{
    const el_settings settings = el_settings_of(options);
    eligo_description *description = el_new(1, sizeof *description);
    el_error err;
    fenv_t host;
    el_float_enter(&host);
    const bool ok = ((out && path) || el_fail_null(&err)) &&
                    (description || el_fail_memory(&err)) &&
                    describe_path(description, path, &settings, &err);
    el_float_leave(&host);
    if (out)
        *out = ok ? description : NULL;
    if (ok)
        return ELIGO_OK;
    eligo_description_free(description);
    return el_error_export(&err, error);
}

eligo_status eligo_describe(char **json, const char *path, const eligo_options *options,
                            eligo_error **error)
{
    eligo_description *description = NULL;
    el_buffer out = {0};
    el_error err;
    if (json)
        *json = NULL;
    const eligo_status status =
        eligo_description_open(json ? &description : NULL, path, options, error);
    if (status != ELIGO_OK)
        return status;
    el_put(&out, "{");
    el_put_description(&out, &description->value);
    el_put(&out, "}");
    eligo_description_free(description);
    return el_string_export(json, &out, true, &err, error);
}

eligo_status eligo_check_headers(const char *path, const eligo_options *options, int as_base,
                                 eligo_error **error)
{
    el_error err;
    fenv_t host;
    el_float_enter(&host);
    const bool ok = path ? el_check_headers(path, el_settings_of(options).spec, as_base, &err)
                         : el_fail_null(&err);
    el_float_leave(&host);
    return ok ? ELIGO_OK : el_error_export(&err, error);
}

const char *eligo_description_text(const eligo_description *description, const char *key)
{
    return description && key ? el_description_text(&description->value, key) : NULL;
}

double eligo_description_number(const eligo_description *description, const char *key)
{
    return description && key ? el_description_number(&description->value, key) : NAN;
}

void eligo_description_free(eligo_description *description)
{
    if (description)
        el_arena_free(&description->arena);
    free(description);
}
