/* Finding ggml's devices. */
#include "base/system.h"
#include "engine/backends/ggml/model.h"

const char *el_ggml_version(void)
{
    return ggml_version();
}

static void say_nothing(enum ggml_log_level level, const char *text, void *context)
{
    (void)level, (void)text, (void)context;
}

/* ggml's registry belongs to the process, and has no lock. Left to find its plug-ins by itself, it
 * would load any from the working folder. */
static void load_once(void)
{
    enum { UNTOUCHED, LOADING, LOADED };
    static atomic_int state;
    int expected = UNTOUCHED;
    if (atomic_compare_exchange_strong(&state, &expected, LOADING)) {
        ggml_log_set(say_nothing, NULL);
        ggml_backend_load_all_from_path(EL_GGML_PLUGINS);
        state = LOADED;
    }
    while (state != LOADED)
        el_sleep(0.001);
}

/* Vulkan's software drivers report themselves as GPUs. */
static bool is_software(const char *description)
{
    static const char names[][16] = {"llvmpipe", "lavapipe", "SwiftShader", "Basic Render"};
    for (size_t i = 0; i < EL_COUNT(names); i++)
        if (strstr(description, names[i]))
            return true;
    return false;
}

size_t el_list_devices(el_device devices[EL_MAX_DEVICES])
{
    size_t count = 0;
    load_once();
    for (size_t i = 0; i < ggml_backend_dev_count() && count < EL_MAX_DEVICES; i++) {
        ggml_backend_dev_t handle = ggml_backend_dev_get(i);
        const enum ggml_backend_dev_type type = ggml_backend_dev_type(handle);
        const bool cpu = type == GGML_BACKEND_DEVICE_TYPE_CPU;
        if (!cpu && type != GGML_BACKEND_DEVICE_TYPE_GPU && type != GGML_BACKEND_DEVICE_TYPE_IGPU)
            continue;
        el_device *d = &devices[count++];
        *d = (el_device){.name = cpu ? "ggml-cpu" : ggml_backend_dev_name(handle),
                         .description = ggml_backend_dev_description(handle),
                         .handle = handle};
        /* Metal does not say that Apple's own chips share the machine's memory. */
        const bool shares = type == GGML_BACKEND_DEVICE_TYPE_IGPU ||
                            el_str_starts(el_str_of(d->description), "Apple ");
        if (cpu || is_software(d->description))
            d->kind = EL_SOFTWARE;
        else
            d->kind = shares ? EL_INTEGRATED : EL_DISCRETE;
        ggml_backend_dev_memory(handle, &d->free, &d->total);
    }
    return count;
}
