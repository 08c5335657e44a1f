#include "engine/runtime/devices.h"

#include <math.h>
#include <stdio.h>

#include "base/json.h"
#include "base/number.h"

/* GPU memory beyond the weights: for a pass over some thousands of tokens, and for the driver. */
enum { WORKING_BYTES_PER_WIDTH = 192 << 10, DRIVER_BYTES = 512 << 20 };

static bool is(const char *wanted, const char *name)
{
    return el_str_is_nocase(el_str_of(wanted), name);
}

static bool is_any(const char *wanted)
{
    return is(wanted, "auto") || is(wanted, "gpu");
}

static size_t list(el_device devices[EL_MAX_DEVICES], const char *wanted)
{
    return is(wanted, "cpu") ? 0 : el_list_devices(devices);
}

/* Prefers a GPU with `need` bytes free, then a discrete one, then the one with more free memory. */
static bool is_better(const el_device *a, const el_device *b, size_t need)
{
    if ((a->free >= need) != (b->free >= need))
        return a->free >= need;
    if (a->kind != b->kind)
        return a->kind < b->kind;
    return a->free > b->free;
}

/* The device that `wanted` names or, for "auto" and "gpu", the best GPU. NULL if there is none. */
static const el_device *choose(const el_device *devices, size_t count, const char *wanted,
                               size_t need)
{
    const el_device *best = NULL;
    for (const el_device *d = devices; d < devices + count; d++) {
        if (is(wanted, d->name))
            return d;
        if (!is_any(wanted) || d->kind == EL_SOFTWARE)
            continue;
        if (!best || is_better(d, best, need))
            best = d;
    }
    return best;
}

bool el_check_device(const char *wanted, el_error *err)
{
    el_device devices[EL_MAX_DEVICES];
    if (is(wanted, "auto") || is(wanted, "cpu"))
        return true;
    if (!el_ggml_version())
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "this build has no GPU support; set the device to cpu or auto");
    const size_t count = el_list_devices(devices);
    if (choose(devices, count, wanted, 0))
        return true;
    el_buffer names = {0};
    el_put(&names, "cpu");
    for (size_t i = 0; i < count; i++)
        el_putf(&names, ", %s%s", devices[i].name,
                devices[i].kind == EL_SOFTWARE ? " (software)" : "");
    el_error_set(err, ELIGO_ERR_UNSUPPORTED, "this machine has no %s%.100s; its devices are %s",
                 is_any(wanted) ? "GPU" : "device ", is_any(wanted) ? "" : wanted,
                 el_buffer_str(&names).data);
    el_buffer_free(&names);
    return false;
}

static const char kinds[][12] = {"discrete", "integrated", "software"};

void el_find_devices(el_device_list *found, const char *wanted)
{
    found->count = list(found->devices, wanted);
    const el_device *best = choose(found->devices, found->count, wanted, 0);
    found->preferred = best ? best->name : "cpu";
}

void el_put_devices(el_buffer *out, const el_device_list *found)
{
    el_put_member_text(out, "device", found->preferred);
    if (el_ggml_version())
        el_put_member_text(out, "ggml", el_ggml_version());
    el_put(out, ",\"devices\":[{\"name\":\"cpu\"}");
    for (const el_device *d = found->devices; d < found->devices + found->count; d++) {
        el_put(out, ",{");
        el_put_member_text(out, "name", d->name);
        el_put_member_text(out, "description", d->description);
        el_put_member_text(out, "kind", kinds[d->kind]);
        el_put_member_count(out, "free_bytes", d->free);
        el_put_member_count(out, "total_bytes", d->total);
        el_put(out, "}");
    }
    el_put(out, "]");
}

/* Leaves the member's name in *key. Number 0 is the CPU, which has nothing but its name. */
static const el_device *device_at(const el_device_list *found, el_str *key)
{
    uint64_t number;
    const bool listed = el_str_is(el_str_next(key, '.'), "devices") &&
                        el_parse_unsigned(el_str_next(key, '.'), &number) && number >= 1 &&
                        number <= found->count;
    return listed ? &found->devices[number - 1] : NULL;
}

const char *el_device_text(const el_device_list *found, const char *path)
{
    el_str key = el_str_of(path);
    const el_device *d = device_at(found, &key);
    if (!d)
        return strcmp(path, "devices.0.name") == 0 ? "cpu" : NULL;
    if (el_str_is(key, "name"))
        return d->name;
    if (el_str_is(key, "description"))
        return d->description;
    return el_str_is(key, "kind") ? kinds[d->kind] : NULL;
}

double el_device_number(const el_device_list *found, const char *path)
{
    el_str key = el_str_of(path);
    const el_device *d = device_at(found, &key);
    if (d && el_str_is(key, "free_bytes"))
        return (double)d->free;
    return d && el_str_is(key, "total_bytes") ? (double)d->total : NAN;
}

/* What the matrices grow by in the types that they have on a device. */
static size_t growth_of(const el_layers *layers)
{
    size_t bytes = 0;
    for (const el_layer *layer = layers->at; layer < layers->at + layers->count; layer++) {
        for (const el_weight *w = layer->parts; w < layer->parts + EL_PART_COUNT; w++) {
            if (!w->tensor)
                continue;
            const size_t there =
                el_type_size(el_device_type(w->tensor->type), w->rows * w->columns);
            bytes += there - el_min(there, el_type_size(w->tensor->type, w->rows * w->columns));
        }
    }
    return bytes;
}

size_t el_gpu_need(const el_backbone *b, const el_tower *tower)
{
    /* At f32, the CPU too keeps weights in their own type. */
    return el_cpu_layers_size(&b->layers, EL_PRECISION_F32) + growth_of(&b->layers) +
           (tower ? el_cpu_tower_size(tower, EL_PRECISION_F32) : 0) +
           b->width * WORKING_BYTES_PER_WIDTH + DRIVER_BYTES;
}

static void place(el_placement *placement, const char *device, const char *note)
{
    snprintf(placement->device, sizeof placement->device, "%s", device);
    snprintf(placement->note, sizeof placement->note, "%s", note);
}

bool el_open_backend(el_backend **backend, el_placement *placement, const el_backbone *backbone,
                     el_cpu_settings settings, const char *wanted, el_meter *meter, el_error *err)
{
    el_device devices[EL_MAX_DEVICES];
    const size_t need = el_gpu_need(backbone, settings.tower);
    const el_device *device = choose(devices, list(devices, wanted), wanted, need);
    const bool optional = is(wanted, "auto");
    if (device && optional && device->free < need) {
        el_error_set(err, ELIGO_ERR_MEMORY, "%s has %zu MB free, and the model needs %zu",
                     device->name, device->free / 1000000, need / 1000000);
    } else if (device && el_gpu_open(backend, backbone, settings, device, meter, err)) {
        place(placement, device->name, device->description);
        return true;
    } else if (device && !optional) {
        return false;
    }
    if (device)
        place(placement, "cpu", err->message);
    else
        place(placement, "cpu", optional && el_ggml_version() ? "there is no GPU" : "");
    if (settings.precision == EL_PRECISION_BF16 && !settings.kernels->has_bf16)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "the bf16 precision needs AVX-512 BF16 instructions, which %s on this CPU "
                       "lacks; use int8 or f32",
                       el_isa_name(settings.kernels->isa));
    return el_cpu_open(backend, backbone, settings, err);
}
