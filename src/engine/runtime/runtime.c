/* Runtimes: the threads, the kernels and the cache. */
#include <math.h>

#include "base/system.h"
#include "engine/runtime/engine.h"

enum { MIN_DECODERS = 4 };

/* The embeddings of options reveal nothing of a state, so they are cached even if cache-size is 0,
 * as in an evaluation. */
enum { OPTION_CACHE_BYTES = 32 << 20 };

const char *eligo_version(void)
{
    return ELIGO_VERSION;
}

char *eligo_string_new(const char *text, size_t length)
{
    return text ? el_copy((el_str){text, length}) : NULL;
}

void eligo_string_free(char *string)
{
    free(string);
}

static bool describe(eligo_runtime *runtime, el_error *err)
{
    el_buffer out = {0};
    el_put(&out, "{");
    el_put_member_count(&out, "threads", el_pool_size(runtime->cpu->pool));
    el_put_member_text(&out, "isa", el_isa_name(runtime->kernels.isa));
    el_put(&out, ",\"available_isas\":[\"scalar\"");
    for (el_isa isa = EL_ISA_SCALAR + 1; isa < EL_ISA_COUNT; isa++)
        if (el_isa_available(isa))
            el_putf(&out, ",\"%s\"", el_isa_name(isa));
    el_put(&out, "]");
    el_put_devices(&out, &runtime->devices);
    el_put_member_count(&out, "cache_size",
                        runtime->cpu->cache.budget + runtime->embedding_cache.budget);
    el_put(&out, "}");
    return el_buffer_take(&out, &runtime->info, err);
}

bool el_runtime_open(eligo_runtime **out, const el_settings *settings, el_error *err)
{
    const el_isa isa = settings->isa == EL_ISA_COUNT ? el_isa_best() : settings->isa;
    *out = NULL;
    if (!el_isa_available(isa))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED, "this CPU cannot run %s; the best it has is %s",
                       el_isa_name(isa), el_isa_name(el_isa_best()));
    eligo_runtime *runtime = el_new(1, sizeof *runtime);
    if (!runtime)
        return el_fail_memory(err);
    runtime->references = 1;
    el_embedding_cache_init(&runtime->embedding_cache, settings->cache_size / 4);
    el_embedding_cache_init(&runtime->option_cache, OPTION_CACHE_BYTES);
    el_kernels_init(&runtime->kernels, isa);
    const size_t threads = settings->threads ? settings->threads : el_available_cores();
    const size_t prefix_bytes = settings->cache_size - runtime->embedding_cache.budget;
    el_slots_init(&runtime->decoding, el_max(threads, MIN_DECODERS));
    if (!el_find_devices(&runtime->devices, settings->device, err) ||
        !el_lane_open(&runtime->cpu, threads, prefix_bytes, err) || !describe(runtime, err)) {
        eligo_runtime_close(runtime);
        return false;
    }
    *out = runtime;
    return true;
}

bool el_runtime_lane(el_lane **lane, eligo_runtime *runtime, const el_device *device, el_error *err)
{
    const el_device_list *list = &runtime->devices;
    size_t index = 0;
    while (index < list->count && list->devices[index].handle != device->handle)
        index++;
    if (index == list->count)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED, "%s did not answer at first", device->name);
    el_lane *opened, *none = NULL;
    if (!runtime->lanes[index]) {
        if (!el_lane_open(&opened, el_pool_size(runtime->cpu->pool), runtime->cpu->cache.budget,
                          err))
            return false;
        if (!atomic_compare_exchange_strong(&runtime->lanes[index], &none, opened))
            el_lane_close(opened); /* another thread was faster */
    }
    *lane = runtime->lanes[index];
    return true;
}

eligo_status eligo_runtime_open(eligo_runtime **runtime, const eligo_options *options,
                                eligo_error **error)
{
    const el_settings settings = el_settings_of(options);
    el_error err;
    const bool ok = runtime ? el_runtime_open(runtime, &settings, &err) : el_fail_null(&err);
    return ok ? ELIGO_OK : el_error_export(&err, error);
}

const char *eligo_runtime_info(const eligo_runtime *runtime)
{
    return runtime ? runtime->info : NULL;
}

const char *eligo_runtime_text(const eligo_runtime *runtime, const char *key)
{
    if (!runtime || !key)
        return NULL;
    if (strcmp(key, "isa") == 0)
        return el_isa_name(runtime->kernels.isa);
    return el_device_text(&runtime->devices, key);
}

double eligo_runtime_number(const eligo_runtime *runtime, const char *key)
{
    if (!runtime || !key)
        return NAN;
    if (strcmp(key, "threads") == 0)
        return (double)el_pool_size(runtime->cpu->pool);
    if (strcmp(key, "devices") == 0)
        return (double)(1 + runtime->devices.count);
    return el_device_number(&runtime->devices, key);
}

static size_t count_waiting(const eligo_runtime *runtime)
{
    size_t count = runtime->cpu->scheduler.waiting_count;
    for (size_t i = 0; i < runtime->devices.count; i++) {
        const el_lane *lane = runtime->lanes[i];
        count += lane ? lane->scheduler.waiting_count : 0;
    }
    return count;
}

uint64_t eligo_runtime_count(const eligo_runtime *runtime, eligo_count count)
{
    if (!runtime)
        return 0;
    switch (count) {
    case ELIGO_PASSES:
        return runtime->passes;
    case ELIGO_WAITING:
        return count_waiting(runtime);
    case ELIGO_PEAK_DEVICE_BYTES:
        return runtime->meter.peak;
    default:
        return 0;
    }
}

enum { PEAK_ROUNDS = 1 << 16, PEAK_TASKS_PER_THREAD = 32 };

static void peak_task(void *kernels, size_t task, size_t worker)
{
    (void)task, (void)worker;
    ((const el_kernels *)kernels)->peak(PEAK_ROUNDS);
}

double eligo_runtime_measure_peak(eligo_runtime *runtime)
{
    if (!runtime || !runtime->kernels.peak)
        return 0;
    const size_t tasks = PEAK_TASKS_PER_THREAD * el_pool_size(runtime->cpu->pool);
    double shortest = HUGE_VAL;
    el_ticket ticket = {0};
    el_scheduler_acquire(&ticket, &runtime->cpu->scheduler);
    for (const double end = el_now() + 0.3; el_now() < end || shortest == HUGE_VAL;) {
        const double start = el_now();
        el_pool_run(runtime->cpu->pool, tasks, peak_task, &runtime->kernels);
        shortest = fmin(shortest, el_now() - start);
    }
    const double peak = (double)(tasks * runtime->kernels.peak(1)) * PEAK_ROUNDS / shortest;
    el_scheduler_release(&ticket);
    return peak;
}

void eligo_runtime_close(eligo_runtime *runtime)
{
    if (!runtime || --runtime->references)
        return;
    el_lane_close(runtime->cpu);
    for (size_t i = 0; i < runtime->devices.count; i++)
        el_lane_close(runtime->lanes[i]);
    el_slots_destroy(&runtime->decoding);
    el_embedding_cache_destroy(&runtime->embedding_cache);
    el_embedding_cache_destroy(&runtime->option_cache);
    free(runtime->info);
    free(runtime);
}
