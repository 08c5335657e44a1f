#include "engine/runtime/devices.h"

#include <math.h>
#include <stdio.h>

#include "base/json.h"
#include "base/number.h"
#include "engine/runtime/gpu_plugin.h"

static bool wants(const el_device_list *list, const char *name)
{
    return el_str_is_nocase(el_str_of(list->wanted), name);
}

bool el_device_is_optional(const el_device_list *list)
{
    return wants(list, "auto");
}

/* Most integrated GPUs that Vulkan finds are small ones, which nobody chose for this work, so
 * "auto" does not presume that they beat the CPU. */
static bool is_eligible(const el_device_list *list, const el_device *d)
{
    if (wants(list, "auto"))
        return d->kind == EL_DISCRETE ||
               (d->kind == EL_INTEGRATED && strcmp(d->api, "Vulkan") != 0);
    return wants(list, "gpu") ? d->kind != EL_SOFTWARE : wants(list, d->name);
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

const el_device *el_choose_device(const el_device_list *list, size_t need)
{
    const el_device *best = NULL;
    for (const el_device *d = list->devices; d < list->devices + list->count; d++)
        if (is_eligible(list, d) && (!best || is_better(d, best, need)))
            best = d;
    return best;
}

static bool fail_missing(const el_device_list *list, el_error *err)
{
    const bool any = wants(list, "gpu");
    el_buffer names = {0};
    el_put(&names, "cpu");
    for (const el_device *d = list->devices; d < list->devices + list->count; d++)
        el_putf(&names, ", %s%s", d->name, d->kind == EL_SOFTWARE ? " (software)" : "");
    el_error_set(err, ELIGO_ERR_UNSUPPORTED, "this machine has no %s%.100s; its devices are %s%s%s",
                 any ? "GPU that Eligo can use" : "device ", any ? "" : list->wanted,
                 el_buffer_str(&names).data, *list->faults.message ? ". " : "",
                 list->faults.message);
    el_buffer_free(&names);
    return false;
}

bool el_find_devices(el_device_list *list, const char *wanted, el_error *err)
{
    *list = (el_device_list){0};
    snprintf(list->wanted, sizeof list->wanted, "%s", wanted);
    if (wants(list, "cpu"))
        return true;
    if (!el_load_gpu_plugin(&list->plugin, &list->faults)) {
        const el_error *fault = &list->faults;
        list->should_warn = fault->status != ELIGO_ERR_NOT_FOUND;
        if (fault->status == ELIGO_ERR_MEMORY)
            return el_fail_memory(err);
        return el_device_is_optional(list) ||
               el_fail(err, ELIGO_ERR_UNSUPPORTED, "%s", fault->message);
    }
    list->count = list->plugin->list_devices(list->devices);
    list->should_warn = list->plugin->explain_drivers(&list->faults);
    return el_device_is_optional(list) || el_choose_device(list, 0) || fail_missing(list, err);
}

/* ---- Describing them ---- */

static const char kinds[][12] = {"discrete", "integrated", "software"};

static const char *preferred(const el_device_list *list)
{
    const el_device *best = el_choose_device(list, 0);
    return best ? best->name : "cpu";
}

void el_put_devices(el_buffer *out, const el_device_list *found)
{
    el_put_member_text(out, "device", preferred(found));
    if (found->plugin)
        el_put_member_text(out, "ggml", found->plugin->ggml_version());
    if (*found->faults.message)
        el_put_member_text(out, "gpu_note", found->faults.message);
    el_put(out, ",\"devices\":[{\"name\":\"cpu\"}");
    for (const el_device *d = found->devices; d < found->devices + found->count; d++) {
        el_put(out, ",{");
        el_put_member_text(out, "name", d->name);
        el_put_member_text(out, "description", d->description);
        el_put_member_text(out, "kind", kinds[d->kind]);
        el_put_member_count(out, "free_bytes", d->free);
        el_put_member_count(out, "total_bytes", d->total);
        el_put_member_flag(out, "eligible", is_eligible(found, d));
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
    if (strcmp(path, "device") == 0)
        return preferred(found);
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
    if (d && el_str_is(key, "eligible"))
        return is_eligible(found, d);
    if (d && el_str_is(key, "free_bytes"))
        return (double)d->free;
    return d && el_str_is(key, "total_bytes") ? (double)d->total : NAN;
}
